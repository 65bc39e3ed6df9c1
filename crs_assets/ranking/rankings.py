"""Answers as ranked lists, under each scoring."""

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.ranking.parsing import listed_titles, without_repeats
from crs_assets.retrieval.pools import Pool
from crs_assets.storage.tables.common import LIST_LENGTH

_STRINGS = pl.List(pl.String)


def rankings_table(responses: pl.DataFrame, pool: Pool) -> pl.DataFrame:
    """A raw and a strict row for each answer. A failed call gives an empty list."""
    keys = responses.select(name for name in ("case_index", "trial") if name in responses.columns)
    entries, n_dropped = _entries(responses, pool.catalog)
    case_indexes = responses["case_index"].gather(entries["answer"]).to_numpy()
    in_pool = pool.holds(case_indexes, pool.catalog.position_array(entries["item_ids"]))
    entries = entries.with_columns(in_pool=in_pool)
    strict = entries if pool.is_open else entries.filter("in_pool")
    answers = keys.with_columns(n_dropped=pl.Series(n_dropped)).with_row_index("answer")
    return pl.concat(
        _as_lists(answers, kept, pool).with_columns(scoring=pl.lit(scoring))
        for scoring, kept in {"raw": entries, "strict": strict}.items()
    )


def _entries(responses: pl.DataFrame, catalog: Catalog) -> tuple[pl.DataFrame, list[int]]:
    """One row for each listed title; and for each answer, how many lines were dropped."""
    numbers: list[int] = []
    titles: list[str] = []
    item_ids: list[str | None] = []
    n_dropped = []
    for number, (text, ranked_ids) in enumerate(responses.select("text", "item_ids").rows()):
        if ranked_ids is None:
            listed = listed_titles(text or "")
            distinct = without_repeats(listed)
            item_ids += map(catalog.id_of_key.get, distinct)
        else:
            listed = ranked_ids[:LIST_LENGTH]
            distinct = {catalog.scored_as[item]: catalog.title(item) for item in listed}
            item_ids += distinct
        numbers += [number] * len(distinct)
        titles += distinct.values()
        n_dropped.append(len(listed) - len(distinct))
    schema = {"answer": pl.UInt32, "titles": pl.String, "item_ids": pl.String}
    return pl.DataFrame([numbers, titles, item_ids], schema=schema, orient="col"), n_dropped


def _as_lists(answers: pl.DataFrame, entries: pl.DataFrame, pool: Pool) -> pl.DataFrame:
    lists = entries.group_by("answer").agg("titles", "item_ids", n_in_pool=pl.sum("in_pool"))
    n_in_pool = pl.lit(None) if pool.is_open else pl.col("n_in_pool").fill_null(0)
    return (
        answers.join(lists, on="answer", how="left", maintain_order="left")
        .with_columns(
            pl.col("titles", "item_ids").fill_null(pl.lit([], _STRINGS)),
            n_in_pool=n_in_pool.cast(pl.Int64),
        )
        .drop("answer")
    )
