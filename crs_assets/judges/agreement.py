"""The table `judge_agreement`: how far each judge agrees with people, beside two controls."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import polars as pl
from rich.console import Console

from crs_assets.columns import integer, number, text, with_intervals
from crs_assets.core.builder import Builder
from crs_assets.core.needs import LOCATE, Given, Need
from crs_assets.core.part_inputs import rows_of
from crs_assets.core.settings.fields import Locate
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.store import Part
from crs_assets.evaluation.estimates import units_of
from crs_assets.evaluation.paper_table import PaperTable, estimate_cell, number_cell, text_cell
from crs_assets.evaluation.topic import (
    Headline,
    ReportSection,
    SummaryLines,
    Topic,
    print_table,
    require,
)
from crs_assets.judges import correlations
from crs_assets.judges.arena import texts_at
from crs_assets.judges.aspects import ASPECTS
from crs_assets.judges.correlations import Pairs, estimated
from crs_assets.judges.labels import Labels, read_labels
from crs_assets.judges.scoring import JUDGE, judgements
from crs_assets.judges.section import JudgeSpec
from crs_assets.judges.study import IF_JUDGED, JudgedStudy, class_of, is_trained
from crs_assets.judges.texts import JudgedText
from crs_assets.judges.training import labelled_conversations

ALL = "all"
JUDGES_SECTION = ReportSection("Judges", 70, needs_cases=False)
JUDGE_AGREEMENT = Table(
    "judge_agreement",
    "How far each judge agrees with people's labels. Intervals are over conversations.",
    {
        **JUDGE,
        "aspect": text("The aspect of CRSArena-Eval that it grades, if it names one"),
        "subset": text("all, or in CRSArena-Eval also each half: redial and opendialkg"),
        "n": integer("The distinct texts that have both a score and a label"),
        "n_conversations": integer("The conversations or dialogues that they are from"),
        "n_systems": integer("The pipelines or systems that they are from"),
        "n_unscored": integer("Labelled texts that the judge gave no score, and that are left out"),
        "n_unmatched": integer("Labels in the file that are about no text that was judged"),
        **with_intervals(
            {
                "pearson": "Pearson's correlation of scores and labels",
                "spearman": "Spearman's correlation",
                "kappa": "Cohen's kappa with quadratic weights, on whole grades",
                "words_pearson": "A control: Pearson's, with the words in a reply as its score",
                "within_pearson": "A control: Pearson's, without each system's mean on both sides",
                "words_within_pearson": "The same for counting words",
            }
        ),
        "systems_pearson": number("Pearson's between the systems' means, given three or more"),
        "caveat": text("For a judge that learns: how it was kept apart from these labels"),
    },
)


def _specs(study: JudgedStudy, part: Part) -> Need[Mapping[str, JudgeSpec]]:
    facts = {key: [s.human, s.aspect, s.scale, s.plugin] for key, s in study.judges.items()}
    return Given("judges", study.judges, facts)


def _arena(study: JudgedStudy, part: Part) -> Need[list[JudgedText]] | None:
    return labelled_conversations(study) if study.tests_judges else None


@step(JUDGE_AGREEMENT, "report", IF_JUDGED, needs_cases=False)
def judge_agreement(
    scored: Annotated[pl.DataFrame, rows_of(judgements)],
    specs: Annotated[Mapping[str, JudgeSpec], _specs],
    arena: Annotated[list[JudgedText] | None, _arena],
    locate: Annotated[Locate, LOCATE],
) -> pl.DataFrame:
    rows = []
    for key, spec in specs.items():
        if (own := scored.filter(judge=key)).is_empty() or not (spec.human or arena):
            continue
        if spec.human:
            labels, scale = read_labels(locate(spec.human), own, key, spec.scale), spec.scale
        else:
            labels, scale = _arena_labels(arena or [], own, spec), ASPECTS[str(spec.aspect)].scale
        stretch = (scale[1] - scale[0]) / (spec.scale[1] - spec.scale[0])
        own = own.with_columns(
            score=scale[0] + (pl.col("score") - spec.scale[0]) * stretch,  # Kappa needs one scale.
            label=pl.Series(labels.values, dtype=pl.Float64),
        )
        named = {"judge": key, "aspect": spec.aspect, "n_unmatched": labels.n_unmatched}
        named["caveat"] = _about_learning(spec) if arena else None
        rows += [named | row for row in _of_each_subset(own.drop_nulls("label"))]
    return JUDGE_AGREEMENT.frame(rows)


def _about_learning(spec: JudgeSpec) -> str | None:
    if not (spec.plugin and is_trained(spec)):
        return None
    own = getattr(class_of(spec.plugin), "caveat", "")
    return f"A judge that learns is fitted without the system that it scores. {own}".rstrip()


def _arena_labels(arena: Sequence[JudgedText], rows: pl.DataFrame, spec: JudgeSpec) -> Labels:
    known = {(t.dialogue_id, t.turn): t.labels for t in texts_at(arena, spec.level)}
    return Labels([known[key].get(str(spec.aspect)) for key in rows["dialogue_id", "turn"].rows()])


def _of_each_subset(labelled: pl.DataFrame) -> Iterator[dict[str, Any]]:
    yield {"subset": ALL, **agreement_of(labelled)}
    for name in labelled["subset"].drop_nulls().unique().sort(descending=True):
        yield {"subset": name, **agreement_of(labelled.filter(subset=name))}


def agreement_of(labelled: pl.DataFrame) -> dict[str, Any]:
    """Measure the agreement of the columns `score` and `label`, in rows of `judgements`."""
    rows = labelled.drop_nulls(["score", "mean_words"])
    scores, labels, words = (rows[name].to_numpy() for name in ("score", "label", "mean_words"))
    units, systems = units_of(rows["dialogue_id"]), units_of(rows["pipeline"])
    judged, counted = Pairs(scores, labels, systems), Pairs(words, labels, systems)
    measures = {
        "pearson": (correlations.pearson, judged),
        "spearman": (correlations.spearman, judged),
        "kappa": (correlations.kappa, judged),
        "words_pearson": (correlations.pearson, counted),
        "within_pearson": (correlations.within_systems, judged),
        "words_within_pearson": (correlations.within_systems, counted),
    }
    row: dict[str, Any] = {
        "n": rows.height,
        "n_conversations": len(np.unique(units)),
        "n_systems": len(np.unique(systems)),
        "n_unscored": labelled.height - rows.height,
        "systems_pearson": correlations.between_systems(judged),
    }
    for name, (measure, pairs) in measures.items():
        found = estimated(measure, pairs, units) if rows.height else (None, None, None)
        row |= zip((name, f"{name}_low", f"{name}_high"), found, strict=True)
    return row


def about_agreement(agreement: pl.DataFrame, key: str, name: str) -> str:
    """Write the sentence that goes with a judge's scores wherever they are shown."""
    if not (rows := agreement.filter(judge=key, subset=ALL).to_dicts()):
        return f"The judge {name} has no measured agreement with people on these texts."
    row = rows[0]
    if row["pearson"] is None:
        return (
            f"The judge {name} has no measured agreement with people: on the {row['n']:,} labelled "
            "texts that it scored, the scores or the labels do not vary."
        )
    pearson = estimate_cell("pearson", 2)(row)
    words, within = (number_cell(f"{name}_pearson", 2)(row) for name in ("words", "within"))
    return (
        f"The agreement of {name} with people is Pearson {pearson} on {row['n']:,} labelled texts "
        f"(counting words: {words}; within each system: {within})."
    )


_COLUMNS = {
    "Judge": text_cell("judge"),
    "Subset": text_cell("subset"),
    "n": text_cell("n", ","),
    "Pearson": estimate_cell("pearson", 2),
    "Spearman": estimate_cell("spearman", 2),
    "Kappa": estimate_cell("kappa", 2),
    "Within systems": estimate_cell("within_pearson", 2),
    "Words": estimate_cell("words_pearson", 2),
    "Words, within": number_cell("words_within_pearson", 2),
    "Unscored": text_cell("n_unscored", ","),
}


def _notes(rows: pl.DataFrame) -> str:
    unmatched = rows.filter(pl.col("n_unmatched") > 0, subset=ALL)["judge", "n_unmatched"]
    lost = (f"{n:,} labels for {key} fit no text that it judged." for key, n in unmatched.rows())
    return " ".join([*rows["caveat"].drop_nulls().unique(maintain_order=True), *lost])


def _table(judge_agreement: pl.DataFrame) -> PaperTable:
    rows = require(judge_agreement, "No judge has people's labels.")
    caption = (
        "Agreement of each judge with people, on n texts. Kappa has quadratic weights. The "
        "controls are Pearson's correlation without each system's mean, and that of counting the "
        f"words in a reply. Intervals are 95%, over conversations. {_notes(rows)}"
    )
    return PaperTable(caption.rstrip(), rows, _COLUMNS, 2)


def _headline(judge_agreement: pl.DataFrame, judge_scores: pl.DataFrame) -> str | None:
    if judge_scores.height:
        return None  # The finding on the pipelines gives each judge's agreement.
    rows = judge_agreement.filter(subset=ALL)
    if (overall := rows.filter(aspect="overall")).height:
        rows = overall
    opening = "These judges grade overall quality. " if overall.height else ""
    sentences = [about_agreement(rows, key, key) for key in rows["judge"]]
    return f"{opening}{' '.join(sentences)} {_notes(rows)}".rstrip() if sentences else None


def _print(out: Console, builder: Builder) -> None:
    if (rows := builder.gather(judge_agreement)).is_empty():
        return
    columns = {
        "judge": text_cell("judge"),
        "n": text_cell("n", ","),
        "Pearson": estimate_cell("pearson", 2),
        "Spearman": number_cell("spearman", 2),
        "kappa": number_cell("kappa", 2),
        "within": number_cell("within_pearson", 2),
        "words": number_cell("words_pearson", 2),
    }
    print_table(out, "Judges against people", rows.filter(subset=ALL), columns)
    out.print("Controls: Pearson's within each system, and that of counting a reply's words.")
    if notes := _notes(rows):
        out.print(notes, style="yellow")


TOPIC = Topic("judge_agreement", _table, cells=False, section=JUDGES_SECTION, place=400)
HEADLINE = Headline(_headline, JUDGES_SECTION, place=60)
SUMMARY = SummaryLines(results=_print)
