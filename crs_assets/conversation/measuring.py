"""What the measurements of replies and of simulations share: their columns, tests and tables."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import polars as pl
from rich.console import Console

from crs_assets.columns import flag, integer, number, text, with_interval
from crs_assets.core.storage.store import Part
from crs_assets.evaluation.estimates import ALPHA, Measured
from crs_assets.evaluation.paper_table import (
    PaperTable,
    estimate_cell,
    number_cell,
    text_cell,
)
from crs_assets.evaluation.table_metrics import Values
from crs_assets.evaluation.topic import ReportSection
from crs_assets.evaluation.verdicts import TEST, Gap, Verdicts
from crs_assets.study.partitionings import only_if

FAMILY = "all pairs of the study's pipelines"
COST = number("What the calls behind it cost in US dollars; null if a price is unknown")
PAIR = {"a": text("One pipeline's key"), "b": text("The other's")}
COMPARISON = {
    **PAIR,
    "metric": text("The column that is compared"),
    "n_cases": integer("The cases, which are the same for both"),
    "value_a": number("The metric of a"),
    "value_b": number("The metric of b"),
    **with_interval("difference", "a minus b, paired by case"),
    "p_value": number("Two-sided. Null if a pipeline has a part of its own with one seed"),
    "p_holm": number("After Holm's correction over all pairs of pipelines in this metric"),
    "n_tests": integer("How many pairs that correction covers"),
    "conclusion": text("shown, if planned, not shown or one seed, as in `crs compare`"),
    "better": text("The pipeline that is shown to be better, if one is"),
}
STAND_IN_FLAGS = {
    "has_stand_in_items": flag("Whether the best known items stood in for the recommender's"),
    "has_stand_in_text": flag("Whether a fixed sentence stood in for the generator's reply"),
}
STAND_IN_COUNTS = {
    "n_replies": integer("The pipeline's replies that are scored"),
    "n_stand_in_items": integer("Those in which the best known items stood in for its own"),
    "n_stand_in_text": integer("Those in which a fixed sentence stood in for its generator's"),
}
IF_SEVERAL_PIPELINES = only_if(lambda study: len(study.pipelines) > 1)
REPLIES_SECTION = ReportSection("Replies", 50)
PAIR_LABELS = {"A": text_cell("a"), "B": text_cell("b")}
STAND_IN_CELLS = {
    "Stand-in items": text_cell("n_stand_in_items"),
    "Stand-in text": text_cell("n_stand_in_text"),
}
_STAND_IN_USES = {
    "n_stand_in_items": "popular items stood in for its own",
    "n_stand_in_text": "a fixed sentence stood in for its text",
}
_PAIRED = (
    f"Intervals are 95%, and not corrected. A pipeline is better at p < {ALPHA} ({TEST}; Holm's "
    f"correction for {FAMILY}). One seed: a part that only one of them has is trained at random."
)


def measured_columns(measures: Mapping[str, Measured]) -> dict[str, Any]:
    """Give each measure's value and the ends of its interval, by the names of their columns."""
    return {k: v for name, measured in measures.items() for k, v in measured.columns(name).items()}


def stand_in_counts(replies: pl.DataFrame) -> dict[str, Any]:
    return {
        "n_replies": replies.height,
        "n_stand_in_items": replies["has_stand_in_items"].sum(),
        "n_stand_in_text": replies["has_stand_in_text"].sum(),
    }


def about_stand_ins(rows: pl.DataFrame) -> str:
    """Write a sentence on each pipeline that needed stand-ins, given its row of counts."""
    sentences = []
    for row in rows.to_dicts():
        uses = [f"{what} in {row[name]:,}" for name, what in _STAND_IN_USES.items() if row[name]]
        if uses:
            whole = f"Of the {row['n_replies']:,} replies of {row['pipeline']}"
            sentences.append(f"{whole}, {', and '.join(uses)}.")
    return " ".join(sentences)


def pipelines_in(
    metric: str,
    measures: Mapping[str, Mapping[str, Measured]],
    random_parts: Mapping[str, frozenset[str]],
) -> dict[str, Measured | None]:
    """Give one metric of each pipeline in `random_parts`, or None for one without results."""
    return {
        key: replace(measures[key][metric], random_parts=parts) if key in measures else None
        for key, parts in random_parts.items()
    }


def tested_values(
    metric: str,
    measures: Mapping[str, Mapping[str, Measured]],
    random_parts: Mapping[str, frozenset[str]],
    about: str,
) -> Values:
    """Give one metric of the pipelines with its verdicts, for `crs table` and `crs compare`."""
    systems = pipelines_in(metric, measures, random_parts)
    return Values.tested(Verdicts[Part]({(key,): m for key, m in systems.items()}), FAMILY, about)


def paired_rows(
    measures: Mapping[str, Mapping[str, Measured]], random_parts: Mapping[str, frozenset[str]]
) -> list[dict[str, Any]]:
    """Compare each two pipelines that have `measures`, in each metric that both have.

    `random_parts` has every pipeline of the study, and Holm's correction covers all their pairs.
    """
    verdicts = {
        metric: Verdicts(pipelines_in(metric, measures, random_parts))
        for metric in next(iter(measures.values()), ())
    }
    return [
        {"a": a, "b": b, "metric": metric, "n_cases": found.n_cases}
        | {"value_a": found.mean_a, "value_b": found.mean_b, "difference": found.difference}
        | {"difference_low": found.low, "difference_high": found.high}
        | {"p_value": found.p_value, "p_holm": found.p_holm, "n_tests": found.n_tests}
        | {"conclusion": found.conclusion, "better": {"a": a, "b": b}.get(found.winner)}
        for a, b in combinations(measures, 2)
        for metric in verdicts
        if (found := verdicts[metric].compare(a, b))
    ]


def _better(row: dict[str, Any]) -> str:
    return str(row["better"] or ("one seed" if row["conclusion"] == "one seed" else "not shown"))


def differences_table(caption: str, rows: pl.DataFrame) -> PaperTable:
    columns = PAIR_LABELS | {"Metric": text_cell("metric"), "Of A": number_cell("value_a", 3)}
    columns |= {"Of B": number_cell("value_b", 3), "A − B": estimate_cell("difference")}
    columns |= {"Corrected p": text_cell("p_holm", ".2g"), "Better": _better}
    return PaperTable(f"{caption.rstrip()} {_PAIRED}", rows, columns, 3)


class Lead(NamedTuple):
    best: str
    value: float
    sentence: str


def lead_of_the_best(rows: pl.DataFrame, pairs: pl.DataFrame, metric: str) -> Lead | None:
    """Find the pipeline with the highest value, and quote its test against the next.

    `rows` has one row for each pipeline, and `pairs` is the table that compares them.
    """
    ranked = rows.drop_nulls(metric).sort(-pl.col(metric), "pipeline")
    names = ranked["pipeline"][:2].to_list()
    is_between_them = pl.all_horizontal(pl.col("a", "b").is_in(names))
    for pair in pairs.filter(is_between_them, metric=metric).to_dicts():
        lead, low, high = pair["difference"], pair["difference_low"], pair["difference_high"]
        if pair["a"] != names[0]:
            lead, (low, high) = -lead, (None, None) if low is None else (-high, -low)
        gap = Gap(pair["conclusion"], lead, low, high, pair["p_holm"])
        return Lead(names[0], ranked[metric][0], gap.as_lead_over(f"the next, {names[1]},"))
    return None


def print_verdicts(
    out: Console, rows: pl.DataFrame, pairs: pl.DataFrame, metric: str, heading: str
) -> None:
    if lead := lead_of_the_best(rows, pairs, metric):
        out.print(f"The highest {heading} is that of {lead.best}. {lead.sentence}")
    if stand_ins := about_stand_ins(rows):
        out.print(stand_ins, style="yellow")
