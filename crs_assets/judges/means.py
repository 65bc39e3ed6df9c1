"""The tables `judge_scores` and `judge_comparison`: each pipeline's mean score, and their tests."""

from collections.abc import Mapping
from typing import Annotated, Any

import polars as pl
from rich.console import Console

from crs_assets.columns import integer, number, text, with_interval
from crs_assets.conversation.measuring import (
    COMPARISON,
    COST,
    differences_table,
    lead_of_the_best,
    paired_rows,
)
from crs_assets.conversation.study import RandomParts, random_parts_of_pipeline
from crs_assets.core.builder import Builder
from crs_assets.core.needs import Given, Need, setting
from crs_assets.core.part_inputs import rows_of
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.store import WHOLE, Part
from crs_assets.evaluation.estimates import Measured, units_of
from crs_assets.evaluation.paper_table import PaperTable, estimate_cell, text_cell
from crs_assets.evaluation.topic import Headline, SummaryLines, Topic, print_table, require
from crs_assets.judges.agreement import JUDGES_SECTION, about_agreement, judge_agreement
from crs_assets.judges.aspects import Scale
from crs_assets.judges.scoring import JUDGE, JUDGEMENTS, judgements
from crs_assets.judges.study import JudgedStudy
from crs_assets.llm.replies import total_cost
from crs_assets.study.partitionings import only_if

JUDGE_SCORES = Table(
    "judge_scores",
    "The mean score that each judge gives each pipeline.",
    {
        **JUDGE,
        "pipeline": JUDGEMENTS.columns["pipeline"],
        "scale": text("The judge's lowest and highest grade"),
        **with_interval("score", "The mean over the texts that have a score"),
        "score_at_least": number("The mean if each text without a score had the lowest grade"),
        "score_at_most": number("And if each had the highest"),
        "n_texts": integer("The replies or conversations that the judge was given"),
        "n_by_probabilities": integer("Those scored by the probabilities of the grades"),
        "n_by_text": integer("Those scored by the grade that a model wrote"),
        "n_unscored": integer("Those without a score, which are left out of the mean"),
        "cost": COST,
    },
)
JUDGE_COMPARISON = Table(
    "judge_comparison", "Each two pipelines compared by each judge, which is `metric`.", COMPARISON
)
_IF_PIPELINES_ARE_JUDGED = only_if(lambda study: study.judges and study.pipelines)
_LABELLED = ("judge", "pipeline")
_ALLOWED = "A test of two pipelines allows for any grade where only one of them has a score."
Labels = Mapping[str, Mapping[str, str]]
AllLabels = Annotated[Labels, setting("labels")]
Scored = Annotated[pl.DataFrame, rows_of(judgements)]
Scales = Annotated[
    Mapping[str, Scale],
    lambda study, part: Given("scales", {key: spec.scale for key, spec in study.judges.items()}),
]


def measured_by(rows: pl.DataFrame, scale: Scale) -> dict[str, Measured]:
    """Measure each pipeline on the same cases, given one judge's rows of `judgements`."""
    keys = ["case_index", "repeat"]
    cases = rows.select(*keys, "dialogue_id").unique().sort(keys)
    units, perfect = units_of(cases["dialogue_id"]), float(scale[1]) if scale[0] >= 0 else None
    measures = {}
    for (pipeline,), own in rows.group_by("pipeline", maintain_order=True):
        scores = cases.join(own, keys, "left", maintain_order="left")["score"]
        measures[str(pipeline)] = Measured.mean(
            scores.to_numpy(), units, perfect=perfect, unknown_within=scale
        )
    return measures


def random_parts_of(study: JudgedStudy, key: str) -> RandomParts:
    return {
        pipeline: random_parts_of_pipeline(study, pipeline) for pipeline in study.judged_by(key)
    }


def _random_parts(study: JudgedStudy, part: Part) -> Need[dict[str, RandomParts]]:
    parts = {key: random_parts_of(study, key) for key in study.judges}
    facts = {key: {name: sorted(own[name]) for name in own} for key, own in parts.items()}
    return Given("random parts", parts, facts)


@step(JUDGE_SCORES, "report", _IF_PIPELINES_ARE_JUDGED)
def judge_scores(scored: Scored, scales: Scales) -> pl.DataFrame:
    rows = [row for key in scales for row in score_rows(scored.filter(judge=key), key, scales[key])]
    return JUDGE_SCORES.frame(rows)


def score_rows(scored: pl.DataFrame, key: str, scale: Scale) -> list[dict[str, Any]]:
    """Sum up one judge's rows of `judgements` for each pipeline."""
    rows = []
    for pipeline, measured in measured_by(scored, scale).items():
        own = scored.filter(pipeline=pipeline)
        named = {"judge": key, "pipeline": pipeline, "scale": "{} to {}".format(*scale)}
        least, most = (own["score"].fill_null(grade).mean() for grade in scale)
        bounds = {"score_at_least": least, "score_at_most": most}
        rows.append(named | _within(measured.columns("score"), scale) | bounds | _counts(own))
    return rows


def about_unscored(scores: pl.DataFrame, labels: Labels) -> str:
    """Write a sentence on each row of `judge_scores` whose mean lacks some texts."""
    sentences = [
        "{judge} gave no score to {n_unscored:,} of the {n_texts:,} texts of {pipeline}, whose "
        "mean with them would be {score_at_least:.2f} to {score_at_most:.2f}.".format_map(
            row | {name: labels.get(name, {}).get(row[name], row[name]) for name in _LABELLED}
        )
        for row in scores.filter(pl.col("n_unscored") > 0).to_dicts()
    ]
    return " ".join([*(f"The judge {each}" for each in sentences), _ALLOWED]) if sentences else ""


def _within(values: Mapping[str, float | None], scale: Scale) -> dict[str, Any]:
    return {n: v if v is None else min(max(v, scale[0]), scale[1]) for n, v in values.items()}


def _counts(rows: pl.DataFrame) -> dict[str, Any]:
    methods = rows.filter(status="scored")["method"]
    return {
        "n_texts": rows.height,
        "n_by_probabilities": (methods == "probabilities").sum(),
        "n_by_text": (methods == "text").sum(),
        "n_unscored": rows.height - len(methods),
        "cost": total_cost(rows["cost"].to_list()),
    }


@step(JUDGE_COMPARISON, "report", _IF_PIPELINES_ARE_JUDGED)
def judge_comparison(
    scored: Scored, scales: Scales, parts: Annotated[dict[str, RandomParts], _random_parts]
) -> pl.DataFrame:
    rows = []
    for key, scale in scales.items():
        measures = measured_by(scored.filter(judge=key), scale)
        rows += paired_rows({name: {key: each} for name, each in measures.items()}, parts[key])
    return JUDGE_COMPARISON.frame(rows)


def _about_judges(keys: pl.Series, agreement: pl.DataFrame, names: Mapping[str, str]) -> str:
    distinct = keys.unique(maintain_order=True)
    return " ".join(about_agreement(agreement, key, names.get(key, key)) for key in distinct)


def _scores_table(
    judge_scores: pl.DataFrame, judge_agreement: pl.DataFrame, labels: AllLabels
) -> PaperTable:
    rows = require(judge_scores, "No pipeline has been judged.")
    columns = {
        "Judge": text_cell("judge"),
        "Pipeline": text_cell("pipeline"),
        "Scale": text_cell("scale"),
        "Score": estimate_cell("score", 2),
        "Texts": text_cell("n_texts", ","),
        "By probabilities": text_cell("n_by_probabilities", ","),
        "By written grade": text_cell("n_by_text", ","),
        "Unscored": text_cell("n_unscored", ","),
    }
    about = _about_judges(rows["judge"], judge_agreement, labels.get("judge", {}))
    caption = f"Each judge's mean score. Intervals are 95%, over dialogues. {about}"
    return PaperTable(f"{caption} {about_unscored(rows, labels)}".rstrip(), rows, columns, 3)


def _comparison_table(
    judge_comparison: pl.DataFrame,
    judge_scores: pl.DataFrame,
    judge_agreement: pl.DataFrame,
    labels: AllLabels,
) -> PaperTable:
    rows = require(judge_comparison, "It takes two pipelines that one judge has scored.")
    about = _about_judges(rows["metric"], judge_agreement, labels.get("judge", {}))
    about += f" {about_unscored(judge_scores, labels)}"
    return differences_table(f"Differences between the pipelines' judged scores. {about}", rows)


def _leads(
    judge_scores: pl.DataFrame, judge_comparison: pl.DataFrame, judge_agreement: pl.DataFrame
) -> str | None:
    """Say which pipeline each judge favours, and how far that judge can be trusted."""
    sentences = []
    for key in judge_scores["judge"].unique(maintain_order=True):
        rows = judge_scores.filter(judge=key).select("pipeline", score="score")
        pairs = judge_comparison.filter(metric=key).with_columns(metric=pl.lit("score"))
        if lead := lead_of_the_best(rows, pairs, "score"):
            sentences += [f"By {key}, {lead.best} scores highest, {lead.value:.2f}.", lead.sentence]
        sentences.append(about_unscored(judge_scores.filter(judge=key), {}))
        sentences.append(about_agreement(judge_agreement, key, key))
    return " ".join(filter(None, sentences)) or None


def _print(out: Console, builder: Builder) -> None:
    tables = [builder.gather(each) for each in (judge_scores, judge_comparison, judge_agreement)]
    if tables[0].is_empty():
        return
    columns = {name: text_cell(name) for name in ("judge", "pipeline", "scale")}
    columns |= {"score": estimate_cell("score", 2), "texts": text_cell("n_texts", ",")}
    print_table(out, "Judged scores", tables[0], columns | {"unscored": text_cell("n_unscored")})
    if builder.fresh(judge_agreement, WHOLE):  # Or new labels would seem to be none.
        out.print(_leads(*tables))


SCORES_TOPIC = Topic("judge_scores", _scores_table, cells=False, section=JUDGES_SECTION, place=380)
COMPARISON_TOPIC = Topic(
    "judge_comparison", _comparison_table, cells=False, section=JUDGES_SECTION, place=390
)
HEADLINE = Headline(_leads, JUDGES_SECTION, place=55)
SUMMARY = SummaryLines(results=_print)
