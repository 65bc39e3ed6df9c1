"""How far down a run's lists go. A metric at a deeper cut-off would only repeat a shallower one."""

from collections.abc import Mapping

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.storage.store import Part
from crs_assets.storage.tables.common import LIST_LENGTH
from crs_assets.study.study import Study


def columns_out_of_reach(
    study: Study, catalog: Catalog, rankings: Mapping[Part, pl.DataFrame], run: Part
) -> list[str]:
    """The metrics whose cut-off the run's lists do not reach. Every system is asked for ten."""
    deep = {name: each.k for name, each in study.metric_columns.items() if each.k > LIST_LENGTH}
    if study.models[run[0]].calls_a_model or not deep:
        return [name for name, k in deep.items() if k > study.list_length]
    if study.evaluation.depth < min(*deep.values(), len(catalog.ids)):
        return list(deep)  # No list is kept to that depth, so none has to be read.
    longest = max(rankings[run].filter(scoring="raw")["titles"].list.len())
    return [name for name, k in deep.items() if longest < min(k, len(catalog.ids))]


def within_reach(
    study: Study, catalog: Catalog, rankings: Mapping[Part, pl.DataFrame], rows: pl.DataFrame
) -> pl.DataFrame:
    """Blank those metrics in the leaderboard's rows, so that they are printed as dashes."""
    runs = [rows.clear()]
    for (model, pool), own in rows.group_by("model", "pool", maintain_order=True):
        names = columns_out_of_reach(study, catalog, rankings, (str(model), str(pool)))
        blank = [name + end for name in names for end in ("", "_low", "_high", "_sd")]
        runs.append(own.with_columns(pl.lit(None, pl.Float64).alias(name) for name in blank))
    return pl.concat(runs)
