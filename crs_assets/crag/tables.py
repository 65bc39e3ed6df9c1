"""CRAG's tables: accuracy by number of hints, how each step went, and the quality of linking."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, NamedTuple, TypeGuard

import polars as pl
from rich.console import Console

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import split_year
from crs_assets.columns import MODEL, POOL, integer, number, text, with_interval
from crs_assets.core.builder import Builder
from crs_assets.core.needs import Given, Need
from crs_assets.core.part_inputs import Gathered, Parts
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.store import Part
from crs_assets.crag.shorthand import CLASS
from crs_assets.crag.system import Crag
from crs_assets.evaluation.estimates import ratio
from crs_assets.evaluation.figures import Figure, chart_of, distinct, legend_of, lines
from crs_assets.evaluation.leaderboard import mean_scores
from crs_assets.evaluation.metrics import NDCG, RECALL
from crs_assets.evaluation.paper_table import MODEL_LABEL, PaperTable, number_cell, text_cell
from crs_assets.evaluation.responses import rankings, responses
from crs_assets.evaluation.topic import SummaryLines, Topic, require
from crs_assets.recommenders.accuracy import ranked_lists
from crs_assets.recommenders.rankers.python import PythonSpec
from crs_assets.study.components.assets import SCORED_DIALOGUES, Examples, Items, MainScoring
from crs_assets.study.components.metric import MetricColumn
from crs_assets.study.components.queries import Example
from crs_assets.study.components.ranker import RankerSpec
from crs_assets.study.partitionings import only_if
from crs_assets.study.study import Study
from crs_assets.text.languages import Language, language_of
from crs_assets.text.sentiment import Attitudes, attitudes_in
from crs_assets.text.title_finder import FINDER, TitleFinder

STEPS = ("link", "retrieve", "reflect", "recommend", "rerank")
CRAG_CUTOFFS = (5, 10, 15, 20)
OUTCOMES = {
    "ok": "Steps whose reply had the form that was asked for",
    "partial": "Those of which only a part could be read",
    "malformed": "Those of which nothing could be read",
    "failed": "Those whose call failed",
}
CRAG_SWEEP = Table(
    "crag_sweep",
    "Recall and NDCG of each CRAG model, over all cases.",
    {
        **MODEL,
        **POOL,
        "variant": text("Its key in the study file, and the steps that are off"),
        "k": integer("The most items that are retrieved as hints"),
        "cutoff": integer("How many items of the list are scored"),
        "n_cases": integer("Number of cases"),
        **with_interval(
            "recall", "Share of the targets found; under next-turn a mean over targets"
        ),
        **with_interval("ndcg", "Mean binary NDCG"),
    },
)
CRAG_STEPS = Table(
    "crag_steps",
    "How each step of each CRAG model went. `traces` has each case.",
    {
        **MODEL,
        **POOL,
        "step": text("link, match, retrieve, reflect, recommend or rerank"),
        **{f"n_{outcome}": integer(comment) for outcome, comment in OUTCOMES.items()},
        "mean_items": number("Mean number of items that the step found or judged"),
    },
)


class CragModel(NamedTuple):
    """One of a study's models that runs CRAG's class."""

    parent: str
    """The key under which the study file has the model."""
    off: list[str]
    """The steps that are turned off."""
    k: int

    @property
    def variant(self) -> str:
        """A label for this combination of steps, such as "crag without rerank"."""
        return f"{self.parent} without {', '.join(self.off)}" if self.off else self.parent

    @property
    def size(self) -> int:
        """The number of hints to retrieve, which is K in the paper."""
        return 0 if "retrieve" in self.off else self.k


def _runs_crag(model: RankerSpec) -> TypeGuard[PythonSpec]:
    return isinstance(model, PythonSpec) and str(model.plugin) == CLASS


def crag_models(study: Study) -> dict[str, CragModel]:
    found = {}
    for key, model in study.models.items():
        if _runs_crag(model):
            variant = study.variants.get(key)
            off = [step for step in STEPS if not model.options.get(step, True)]
            # Variants that differ in anything else, such as their model, stay apart.
            parent = variant.without("k", *STEPS).key if variant else key
            found[key] = CragModel(parent, off, model.options.get("k", Crag.k))
    return found


def _is_crag(study: Study, cell: Part) -> bool:
    return _runs_crag(study.models[cell[0]])


def _variants(study: Study, part: Part) -> Need[dict[str, CragModel]]:
    return Given("crag", crag_models(study))


IF_CRAG = only_if(crag_models)
Variants = Annotated[dict[str, CragModel], _variants]
Answers = Annotated[Parts, Gathered(responses, _is_crag)]


@step(CRAG_SWEEP, "report", IF_CRAG)
def crag_sweep(
    specs: Variants,
    lists: Annotated[Parts, Gathered(rankings, _is_crag)],
    examples: Examples,
    items: Items,
    scoring: MainScoring,
) -> pl.DataFrame:
    rows = [
        {"model": model, "pool": pool, "variant": specs[model].variant, "k": specs[model].size}
        | row
        for (model, pool), of_run in lists.items()
        for row in sweep_rows(of_run, examples, items, scoring)
    ]
    return CRAG_SWEEP.frame(rows)


def sweep_rows(
    rankings: pl.DataFrame, cases: Sequence[Example], catalog: Catalog, scoring: str
) -> Iterator[dict[str, Any]]:
    lists = ranked_lists(rankings.filter(scoring=scoring), cases, catalog)
    metrics = {"recall": RECALL, "ndcg": NDCG}
    for k in (k for k in CRAG_CUTOFFS if k <= cases[0].depth):
        per_case = {name: metric.measure(lists, k) for name, metric in metrics.items()}
        scores = pl.DataFrame(per_case | {"n_targets": lists.n_targets})
        columns = {name: MetricColumn(metric, k) for name, metric in metrics.items()}
        yield {"cutoff": k, "n_cases": len(cases), **mean_scores(scores, columns, cases)}


@step(CRAG_STEPS, "report", IF_CRAG)
def crag_steps(answers: Answers) -> pl.DataFrame:
    counts = {f"n_{outcome}": (pl.col("outcome") == outcome).sum() for outcome in OUTCOMES}
    rows = []
    for (model, pool), of_run in answers.items():
        by_step = steps_taken(of_run).group_by("step", maintain_order=True)
        totals = by_step.agg(**counts, mean_items=pl.col("item_ids").list.len().mean())
        rows += [{"model": model, "pool": pool, **row} for row in totals.to_dicts()]
    return CRAG_STEPS.frame(rows)


def steps_taken(responses: pl.DataFrame) -> pl.DataFrame:
    return responses.select("case_index", "steps").explode("steps").drop_nulls().unnest("steps")


NO_CRAG = "No CRAG model has run."
_ORDER = "variant", "k", "cutoff", "model"


def _sweep_table(crag_sweep: pl.DataFrame) -> PaperTable:
    rows = require(crag_sweep, NO_CRAG).sort(_ORDER)
    wide = rows.pivot("cutoff", index=["variant", "k", "model", "pool"], values=["recall", "ndcg"])
    columns = {"Variant": text_cell("variant"), "K": number_cell("k", 0)}
    for label in ("Recall", "NDCG"):
        columns |= {f"{label}@{k}": number_cell(f"{label.lower()}_{k}", 3) for k in rows["cutoff"]}
    caption = f"CRAG by its number of hints, K, over all {rows['n_cases'][0]} cases."
    return PaperTable(caption, wide, columns)


def _sweep_figure(crag_sweep: pl.DataFrame) -> Figure:
    import altair as alt

    rows = require(crag_sweep, NO_CRAG).sort(_ORDER)
    x = alt.X("k:Q", title="Hints, K").axis(values=distinct(rows, "k"), format="d").scale(padding=8)

    def panel(label: str, cutoff: int) -> Any:
        base = chart_of(rows.filter(cutoff=cutoff), "variant", "k", label.lower())
        y = alt.Y(f"{label.lower()}:Q", title=f"{label}@{cutoff}")
        return lines(base, legend_of(rows, "variant"), x, y).properties(width=150, height=140)

    grid = (
        alt.hconcat(*(panel(label, k) for k in distinct(rows, "cutoff"))).resolve_scale(y="shared")
        for label in ("Recall", "NDCG")
    )
    method = f"Over all {rows['n_cases'][0]} cases, with what the conversation names left out of "
    return alt.vconcat(*grid), f"{method}the lists. Variants that agree hide one another."


def _steps_table(crag_sweep: pl.DataFrame, crag_steps: pl.DataFrame) -> PaperTable:
    require(crag_sweep, NO_CRAG)
    columns = MODEL_LABEL | {"Step": text_cell("step")}
    columns |= {outcome.capitalize(): number_cell(f"n_{outcome}", 0) for outcome in OUTCOMES}
    rows = crag_steps.filter(pl.col("step") != "retrieve")
    return PaperTable("How the replies to each of CRAG's steps could be read.", rows, columns, 2)


def _print_steps(out: Console, builder: Builder) -> None:
    steps = builder.gather(crag_steps).filter(pl.col("step") != "retrieve")
    if (counts := steps.select(f"n_{name}" for name in OUTCOMES)).height:
        totals = (f"{n:,} {name}" for n, name in zip(counts.sum().row(0), OUTCOMES, strict=True))
        out.print(f"\nReplies to CRAG's steps, over all its models: {', '.join(totals)}.")


SWEEP_TOPIC = Topic(
    "crag_by_k", _sweep_table, _sweep_figure, "CRAG by its number of hints", place=230
)
STEPS_TOPIC = Topic("crag_steps", _steps_table, place=240)
SUMMARY = SummaryLines(details=_print_steps)


LINKING = Table(
    "linking",
    "Each linker against the dataset's own mentions and labels, on each dialogue's last case.",
    {
        "linker": text("rules, which needs no language model, or a CRAG model's key"),
        "text": text("as given; or as typed, with titles in lower case and without years"),
        "n_dialogues": integer("Number of dialogues"),
        "n_mentions": integer("Distinct items that the dataset says they mention"),
        "precision": number("Share of the linked items that are among those"),
        "recall": number("Share of those that are linked"),
        "n_liked": integer("Mentioned items that the seeker labelled as liked or accepted"),
        "n_disliked": integer("Those labelled as disliked or rejected"),
        "liked_recall": number("Share of the liked ones that are linked, and not as negative"),
        "disliked_recall": number("Share of the disliked ones that are linked as negative"),
    },
)


@step(LINKING, "report", IF_CRAG)
def linking(
    specs: Variants,
    answers: Answers,
    dialogues: Annotated[pl.DataFrame, SCORED_DIALOGUES],
    finder: Annotated[TitleFinder, FINDER],
    cases: Examples,
    catalog: Items,
) -> pl.DataFrame:
    """Measure the rules, and each CRAG model that links, on each dialogue's last case."""
    cells = {specs[cell[0]].parent: cell for cell in answers if "link" not in specs[cell[0]].off}
    last = list({case.dialogue_id: case for case in cases}.values())
    linked = {
        ("rules", "as given"): [attitudes_in(case.messages, finder) for case in last],
        ("rules", "as typed"): [attitudes_in(_as_typed(case, catalog), finder) for case in last],
        **{(name, "as given"): _linked_by(answers[cell], last) for name, cell in cells.items()},
    }
    truth = list(_true_attitudes(last, dialogues, catalog))
    rows = [
        {"linker": linker, "text": form, **_linking_metrics(found, truth, catalog)}
        for (linker, form), found in linked.items()
    ]
    if language_of(text for case in last for text in case.turns) is not Language.ENGLISH:
        for row in rows[:2]:  # The rules cannot read attitudes in this language.
            row |= {"liked_recall": None, "disliked_recall": None}
    return LINKING.frame(rows)


def _as_typed(case: Example, catalog: Catalog) -> list[dict[str, str]]:
    """Lower-case a case's titles and drop their years, since full titles are too easy to link."""
    messages = case.messages
    for title in sorted(map(catalog.title, case.mentioned), key=len, reverse=True):
        for message in messages:
            message["content"] = message["content"].replace(title, split_year(title)[0].lower())
    return messages


def _linked_by(responses: pl.DataFrame, cases: Sequence[Example]) -> list[Attitudes]:
    found: dict[int, Attitudes] = {case.index: {} for case in cases}
    steps = steps_taken(responses).filter(pl.col("step").is_in(["link", "match"]))
    for index, items, values in steps["case_index", "item_ids", "values"].rows():
        found.get(index, {}).update(zip(items, values, strict=True))
    return list(found.values())


def _true_attitudes(
    cases: Sequence[Example], dialogues: pl.DataFrame, catalog: Catalog
) -> Iterator[Attitudes]:
    """Label each case's mentioned items: 1 is positive, -1 negative, and 0 is unlabelled."""
    labelled = {row["dialogue_id"]: row for row in dialogues.filter(split="test").to_dicts()}
    signs = {"liked": 1, "targets": 1, "disliked": -1, "rejected": -1}
    for case in cases:
        labels, same = labelled[case.dialogue_id], catalog.scored_as
        known = {same[item]: sign for label, sign in signs.items() for item in labels[label]}
        yield {same[item]: known.get(same[item], 0) for item in case.mentioned}


def _linking_metrics(
    found: list[Attitudes], truth: list[Attitudes], catalog: Catalog
) -> dict[str, Any]:
    found = [{catalog.scored_as[item]: value for item, value in links.items()} for links in found]
    pairs = [
        (true[id], links.get(id)) for links, true in zip(found, truth, strict=True) for id in true
    ]
    n_right = sum(value is not None for _, value in pairs)
    liked, disliked = ([value for true, value in pairs if true == sign] for sign in (1, -1))
    return {
        "n_dialogues": len(truth),
        "n_mentions": len(pairs),
        "precision": ratio(n_right, sum(map(len, found))),
        "recall": ratio(n_right, len(pairs)),
        "n_liked": len(liked),
        "n_disliked": len(disliked),
        "liked_recall": ratio(sum(v is not None and v >= 0 for v in liked), len(liked)),
        "disliked_recall": ratio(sum(v is not None and v < 0 for v in disliked), len(disliked)),
    }


def _table(crag_sweep: pl.DataFrame, linking: pl.DataFrame) -> PaperTable:
    require(crag_sweep, NO_CRAG)
    columns = {
        "Linker": text_cell("linker"),
        "Text": text_cell("text"),
        "Mentions": number_cell("n_mentions", 0),
        "Precision": number_cell("precision", 3),
        "Recall": number_cell("recall", 3),
        "Likes found": number_cell("liked_recall", 3),
        "Dislikes found": number_cell("disliked_recall", 3),
    }
    caption = "Linking by itself, against the dataset's own mentions and labels."
    return PaperTable(caption, linking, columns, 2)


TOPIC = Topic("linking", _table, place=250)
