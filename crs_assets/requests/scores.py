"""The tables of requests: how well runs meet their conditions, and how the graph reads them.

The metrics are those of RecBench+.
"""

from collections.abc import Iterator
from typing import Annotated, Any

import polars as pl
from rich.console import Console

from crs_assets.catalog.graph import DECADE
from crs_assets.columns import CASE, MODEL, POOL, flag, integer, number, text, texts, with_intervals
from crs_assets.core.builder import Builder
from crs_assets.core.part_inputs import rows_of
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Column, Table
from crs_assets.evaluation.estimates import Measured, units_of
from crs_assets.evaluation.figures import Figure, chart_of, distinct, legend_of, points
from crs_assets.evaluation.paper_table import (
    RUN_LABELS,
    CellWriter,
    PaperTable,
    estimate_cell,
    number_cell,
    text_cell,
)
from crs_assets.evaluation.responses import rankings
from crs_assets.evaluation.topic import Headline, ReportSection, SummaryLines, Topic, grid, require
from crs_assets.recommenders.retrievers.graph import GRAPH_RETRIEVER, GraphRetriever, ParsedRequest
from crs_assets.requests.generating import KIND, N_CONDITIONS, PERSON
from crs_assets.requests.study import IF_REQUESTS
from crs_assets.study.components.assets import Examples, Items, Queries
from crs_assets.study.components.queries import WITH_HISTORY
from crs_assets.study.partitionings import only_if
from crs_assets.study.study import Study
from crs_assets.text.wishes.conditions import YEAR, Option, Range, described
from crs_assets.text.wishes.items import ItemIndex

_KEYS = ["model", "pool", "kind"]
_COPIED_COLUMNS = ("request_id", "user_id", "kind", "n_conditions", *PERSON)
REQUEST_METRICS = {
    "precision": "Share of the listed titles that are right answers; 0 for an empty list",
    "recall": "Share of the right answers that are listed",
    "condition_match_rate": "Share of the listed catalogue items that meet the conditions; "
    "null if none is listed",
    "fail_to_recommend_rate": "Whether no catalogue item is listed",
}
_HISTORY = {"history": flag("Whether the system is given the user's other liked items")}
_MEANS = {
    "n_cases": integer("Number of cases"),
    **with_intervals(REQUEST_METRICS, "Mean over cases. "),
}
REQUEST_SCORES = Table(
    "request_scores",
    "How each resolved list meets its request.",
    {
        **MODEL,
        **POOL,
        **CASE,
        "request_id": text("The request"),
        "user_id": text("Its user, by whom intervals resample"),
        **KIND,
        **N_CONDITIONS,
        **_HISTORY,
        **PERSON,
        **{name: number(comment) for name, comment in REQUEST_METRICS.items()},
    },
)
REQUEST_SUMMARY = Table(
    "request_summary",
    "Each run's means by kind of request, over the cases with and without history.",
    {**MODEL, **POOL, **KIND, **_MEANS},
)
REQUEST_BREAKDOWN = Table(
    "request_breakdown",
    "The same means within each kind, by history, number of conditions and demographic group.",
    {
        **MODEL,
        **POOL,
        **KIND,
        "dimension": text("history, n_conditions, gender, age or occupation"),
        "value": text("The group within that"),
        **_MEANS,
    },
)


@step(REQUEST_SCORES, "report", IF_REQUESTS)
def request_scores(
    all_lists: Annotated[pl.DataFrame, rows_of(rankings)],
    cases: Examples,
    requests: pl.DataFrame,
    catalog: Items,
) -> pl.DataFrame:
    same = catalog.scored_as
    by_id = {row["request_id"]: row for row in requests.to_dicts()}
    right = {
        key: [{same[item] for item in row[name]} for name in ("answers", "matching")]
        for key, row in by_id.items()
    }
    lists = all_lists.filter(scoring="resolved")["model", "pool", "case_index", "item_ids"]
    rows = []
    for model, pool, index, items in lists.rows():
        key = (case_id := cases[index].dialogue_id).removesuffix(WITH_HISTORY)
        row = {"model": model, "pool": pool, "case_index": index, "history": case_id != key}
        row |= {name: by_id[key][name] for name in _COPIED_COLUMNS}
        rows.append(row | request_metrics(items, *right[key]))
    return REQUEST_SCORES.frame(rows)


def request_metrics(
    listed: list[str | None], answers: set[str], matching: set[str]
) -> dict[str, Any]:
    """Measure one list, in which None stands for a title that is not in the catalogue."""
    resolved = set(filter(None, listed))
    return {
        "precision": len(resolved & answers) / max(1, len(listed)),
        "recall": len(resolved & answers) / len(answers),
        "condition_match_rate": len(resolved & matching) / len(resolved) if resolved else None,
        "fail_to_recommend_rate": float(not resolved),
    }


@step(REQUEST_SUMMARY, "report", IF_REQUESTS)
def request_summary(request_scores: pl.DataFrame) -> pl.DataFrame:
    return REQUEST_SUMMARY.frame(list(_means(request_scores, _KEYS)))


@step(REQUEST_BREAKDOWN, "report", IF_REQUESTS)
def request_breakdown(request_scores: pl.DataFrame) -> pl.DataFrame:
    labelled = (
        request_scores.drop_nulls(name).with_columns(
            dimension=pl.lit(name), value=pl.col(name).cast(pl.String)
        )
        for name in ("history", "n_conditions", *PERSON)
    )
    keys = [*_KEYS, "dimension", "value"]
    return REQUEST_BREAKDOWN.frame([row for rows in labelled for row in _means(rows, keys)])


def _means(scores: pl.DataFrame, keys: list[str]) -> Iterator[dict[str, Any]]:
    """Average each group's metrics. One user's requests are alike, so intervals count users."""
    ordered = scores.sort(*keys, "user_id", "case_index")
    for values, rows in ordered.group_by(keys, maintain_order=True):
        users, means = units_of(rows["user_id"]), dict[str, float | None]()
        for name in REQUEST_METRICS:
            means |= Measured.mean(rows[name].to_numpy(), users, perfect=1.0).columns(name)
        yield dict(zip(keys, values, strict=True)) | {"n_cases": rows.height} | means


_SECTION = ReportSection("Requests", 40)
_METRICS = {
    "Condition match": "condition_match_rate",
    "Precision": "precision",
    "Recall": "recall",
    "No recommendation": "fail_to_recommend_rate",
}


def _by_kind(request_summary: pl.DataFrame) -> pl.DataFrame:
    rows = require(request_summary, "It takes `requests`.")
    return rows.sort("kind", -pl.col("condition_match_rate").fill_null(-1), "model", "pool")


def _table(caption: str, rows: pl.DataFrame, more_labels: dict[str, CellWriter]) -> PaperTable:
    labels = RUN_LABELS | {"Kind": text_cell("kind")} | more_labels
    columns = labels | {"Cases": number_cell("n_cases", 0)}
    columns |= {heading: estimate_cell(name) for heading, name in _METRICS.items()}
    method = "Resolved scoring. Intervals are 95%, over users."
    return PaperTable(f"{caption} {method}", rows, columns, len(labels))


def _summary_table(request_summary: pl.DataFrame) -> PaperTable:
    return _table("By kind of request.", _by_kind(request_summary), {})


def _summary_figure(request_summary: pl.DataFrame) -> Figure:
    import altair as alt

    rows = _by_kind(request_summary).with_columns(run=pl.format("{} × {}", "model", "pool"))
    metric, legend, runs = "condition_match_rate", legend_of(rows, "kind"), distinct(rows, "run")
    base = chart_of(rows, "run", "kind", metric, f"{metric}_low", f"{metric}_high").encode(
        y=alt.Y("run:N", sort=runs, title=None).axis(labelLimit=260), yOffset="kind:N"
    )
    low = alt.X(f"{metric}_low:Q", title="Condition match rate").scale(domain=[0, 1])
    bars = base.mark_rule().encode(x=low, x2=f"{metric}_high:Q", color=legend["color"])
    chart = bars + points(base, legend, 55, x=f"{metric}:Q")
    chart = chart.properties(width=400, height=14 * rows["kind"].n_unique() * len(runs))
    return chart, "Over the requests that got a recommendation, with 95% intervals."


def _breakdown(name: str, caption: str, heading: str, *dimensions: str, place: int) -> Topic:
    def table(request_breakdown: pl.DataFrame) -> PaperTable:
        rows = request_breakdown.filter(pl.col("dimension").is_in(dimensions))
        require(rows, "It takes `requests`, and for groups a dataset with demographics.")
        label = "{dimension}: {value}" if len(dimensions) > 1 else "{value}"
        return _table(caption, rows, {heading: label.format_map})

    return Topic(name, table, section=_SECTION, place=place)


def _headline(request_summary: pl.DataFrame) -> str | None:
    rate, failed = pl.col("condition_match_rate"), pl.col("fail_to_recommend_rate")
    by_run = request_summary.group_by("model", "pool", maintain_order=True)
    if (means := by_run.agg(rate.mean(), failed.mean()).drop_nulls()).is_empty():
        return None
    model, _, met, unanswered = means.sort(rate, descending=True, maintain_order=True).row(0)
    return (
        f"Of the recommendations of {model}, {met:.0%} meet a request's conditions, as a mean "
        f"over the kinds of request. It leaves {unanswered:.0%} unanswered. No run has a "
        "higher share, but shares are not tested against one another."
    )


def _print_match_rates(out: Console, builder: Builder) -> None:
    if (rows := builder.gather(request_summary)).height:
        match = number_cell("condition_match_rate", 3)
        fail = number_cell("fail_to_recommend_rate", 2)
        shown = pl.Series([f"{match(row)} ({fail(row)})" for row in rows.to_dicts()])
        runs = pl.format("{} × {}", "model", "pool")
        out.print("\nCondition match rate by kind (and the share that got no recommendation)")
        out.print(grid(rows.with_columns(model=runs, column="kind", shown=shown)))


BY_KIND = Topic(
    "request_summary",
    _summary_table,
    _summary_figure,
    "How many recommendations meet the conditions",
    section=_SECTION,
    place=260,
)
BY_CONDITIONS = _breakdown(
    "request_conditions", "By number of conditions.", "Conditions", "n_conditions", place=270
)
BY_HISTORY = _breakdown(
    "request_history", "With and without the user's history.", "History", "history", place=280
)
BY_GROUP = _breakdown(
    "request_groups", "By the group of the user who asks.", "Group", *PERSON, place=290
)
HEADLINE = Headline(_headline, _SECTION, place=10)
SUMMARY = SummaryLines(below_leaderboard=_print_match_rates)


READINGS = Table(
    "readings",
    "What the graph retriever has read in each case, and what it could not read or meet.",
    {
        **CASE,
        "outcome": text("met; unmet; unread, if a wish gave no condition; or no condition"),
        "conditions": Column(
            pl.List(pl.List(pl.Struct({"relation": pl.String, "value": pl.String}))),
            "What is wanted. Of each inner list, one is enough",
        ),
        "described": text("Those in words, with what is refused"),
        "corrected": texts("The values that the text gives a title, but that the graph does not"),
        "problems": texts("Why a condition was not read, or is not met"),
        "n_matching": integer("The items that meet every condition"),
    },
)


def _uses_the_graph(study: Study) -> bool:
    entries = *study.models.values(), *study.pools.values()
    return any(entry.kind == "graph" for entry in entries)


@step(READINGS, "report", only_if(_uses_the_graph))
def readings(
    queries: Queries, retriever: Annotated[GraphRetriever, GRAPH_RETRIEVER]
) -> pl.DataFrame:
    rows = []
    for query in queries:
        parsed, n_matching = retriever.parsed(query), len(retriever.matches(query))
        wanted = [condition for condition in parsed.conditions if not condition.is_refused]
        outcome, problems = (
            _outcome(parsed, n_matching),
            [*_problems(parsed, retriever.reader.index)],
        )
        if outcome == "unmet" and not problems:
            problems = ["No other item meets all of the conditions at once."]
        rows.append(
            {
                "case_index": query.index,
                "outcome": outcome,
                "conditions": [list(map(_as_a_fact, each.options)) for each in wanted],
                "described": described(parsed.conditions),
                "corrected": list(parsed.last.corrected),
                "problems": problems,
                "n_matching": n_matching,
            }
        )
    return READINGS.frame(rows)


def _as_a_fact(option: Option) -> dict[str, str]:
    """Write an option so that a decade can be compared with the graph's and the requests'."""
    is_a_decade = isinstance(option, Range) and option.relation == YEAR and option.value[-1] == "s"
    return {"relation": DECADE if is_a_decade else option.relation, "value": option.value}


def _outcome(parsed: ParsedRequest, n_matching: int) -> str:
    if not parsed.is_whole:
        return "unread"
    return "met" if n_matching else "unmet" if parsed.conditions else "no condition"


def _problems(parsed: ParsedRequest, index: ItemIndex) -> Iterator[str]:
    for wish in (wish for wish in parsed.last.unmet if wish.kind != "title"):
        yield f"“{wish.words}” is not met, since {wish.reason}."
    for subject in parsed.last.subjects:
        yield f"“{subject}” is not searched for, since it is no value of an attribute."
    for condition in (each for each in parsed.conditions if not index.meeting([each])):
        yield f"No item meets the condition: {condition.described}."


def _print_outcomes(out: Console, builder: Builder) -> None:
    if counts := builder.gather(readings)["outcome"].value_counts().sort("outcome").rows():
        outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in counts)
        out.print(f"The graph retriever's cases: {outcomes}. The table `readings` says why.")


READINGS_SUMMARY = SummaryLines(below_leaderboard=_print_outcomes)
