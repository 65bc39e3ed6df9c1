"""The tables of CRAG and of linking."""

from operator import itemgetter

import polars as pl

from crs_assets.reporting.results import Results
from crs_assets.reporting.table_parts import LABELS, number
from crs_assets.reporting.typesetting import Cell, PaperTable
from crs_assets.storage.tables.crag import OUTCOMES


def crag_by_k(results: Results) -> PaperTable:
    rows = results.crag_variants()
    index = ["variant", "k", "model", "pool"]
    wide = rows.pivot("cutoff", index=index, values=["recall", "ndcg"])
    columns: dict[str, Cell] = {"Variant": itemgetter("variant"), "K": number("k", 0)}
    for label in ("Recall", "NDCG"):
        columns |= {f"{label}@{k}": number(f"{label.lower()}_{k}", 3) for k in rows["cutoff"]}
    caption = f"CRAG by its number of hints, K, over all {rows['n_cases'][0]} cases."
    return PaperTable(caption, wide, columns)


def crag_steps(results: Results) -> PaperTable:
    results.crag_variants()
    columns: dict[str, Cell] = {"Model": LABELS["Model"], "Step": itemgetter("step")}
    columns |= {outcome.capitalize(): number(f"n_{outcome}", 0) for outcome in OUTCOMES}
    rows = results.crag_steps.filter(pl.col("step") != "retrieve")
    return PaperTable("How the replies to each of CRAG's steps could be read.", rows, columns, 2)


def linking(results: Results) -> PaperTable:
    results.crag_variants()
    columns: dict[str, Cell] = {
        "Linker": itemgetter("linker"),
        "Text": itemgetter("text"),
        "Mentions": number("n_mentions", 0),
        "Precision": number("precision", 3),
        "Recall": number("recall", 3),
        "Likes found": number("liked_recall", 3),
        "Dislikes found": number("disliked_recall", 3),
    }
    caption = "Linking by itself, against the dataset's own mentions and labels."
    return PaperTable(caption, results.linking, columns, 2)
