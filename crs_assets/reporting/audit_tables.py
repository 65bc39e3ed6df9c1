"""The tables that say what to trust: the audit, the clean cases, the misses and the next turn."""

from operator import itemgetter

import polars as pl

from crs_assets.reporting.results import Results
from crs_assets.reporting.table_parts import LABELS, interval, number, scope_of
from crs_assets.reporting.typesetting import Cell, PaperTable
from crs_assets.storage.tables.audit import CAUSES
from crs_assets.storage.tables.common import TURN_CUTOFFS


def audit(results: Results) -> PaperTable:
    columns: dict[str, Cell] = {
        "Weak point": itemgetter("weak_point"),
        "Found": lambda row: f"{row['n_flagged']:,} of {row['n_total']:,} {row['unit']}",
        "Those": itemgetter("finding"),
    }
    return PaperTable("The known weak points, counted in this study.", results.audit, columns, 3)


def clean_leaderboard(results: Results) -> PaperTable:
    clean = results.clean_leaderboard.filter(scoring="strict")
    whole = results.runs.select("model", "pool", ndcg_10_all="ndcg_10")
    columns = {
        "All cases": number("ndcg_10_all"),
        "No target named": number("ndcg_10_without_names_target"),
        "No later like": number("ndcg_10_without_sees_future"),
        "Clean": number("ndcg_10"),
        "95% interval": interval("ndcg_10_low", "ndcg_10_high"),
    }
    rows = whole.join(clean, ["model", "pool"], maintain_order="left")
    caption = f"NDCG@10 without flagged cases. {clean['n_cases'].max()!s} cases have no flag."
    return PaperTable(f"{caption} {scope_of(results)}", rows, LABELS | columns, 2)


def miss_causes(results: Results) -> PaperTable:
    rows = results.causes().with_columns(found=pl.col("n_targets") - pl.sum_horizontal(CAUSES))
    columns = {name.capitalize(): number(name, 0) for name in ("found", *CAUSES)}
    caption = "How many targets each run has among its first ten, and why it lacks the others."
    return PaperTable(f"{caption} {scope_of(results)}", rows, LABELS | columns, 2)


def next_turn(results: Results) -> PaperTable:
    recalls = {
        f"R@{k}{label}": f"recall_{k}{ending}"
        for ending, label in (("", ""), ("_no_repeats", ", new"))
        for k in TURN_CUTOFFS
    }
    ends = [name + end for name in recalls.values() for end in ("", "_low", "_high")]
    rows = results.turn_recalls().select("model", "pool", "mean_length", *ends)
    columns = {heading: number(name, 3) for heading, name in recalls.items()} | {
        "95% interval of R@10": interval("recall_10_low", "recall_10_high"),
        "Titles": number("mean_length", 0),
    }
    caption = (
        "Recall over all targets, and over the new ones that no earlier turn names. Intervals "
        "resample dialogues."
    )
    return PaperTable(f"{caption} {scope_of(results)}", rows, LABELS | columns, 2)
