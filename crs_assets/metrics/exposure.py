"""Exposure is about which items a run lists: coverage, popularity, concentration and genres."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crs_assets.catalog.items import Catalog
from crs_assets.metrics.statistics import entropy, gini, ratio
from crs_assets.storage.tables.common import CUTOFFS

_TAIL = 0.1


class Exposure:
    """This measures a run's lists. As in the paper, only items with training interactions count."""

    def __init__(
        self, catalog: Catalog, interactions: pl.DataFrame, metadata: pl.DataFrame
    ) -> None:
        self._catalog = catalog
        listed = catalog.positions(catalog.scored_as[item] for item in interactions["item_id"])
        # The extra, last entry stands for an empty place or a title that is not in the catalogue.
        self._popularity = np.bincount(np.array(listed, np.intp), minlength=len(catalog.ids) + 1)
        counted = np.flatnonzero(self._popularity)
        by_popularity = counted[np.argsort(self._popularity[counted], kind="stable")]
        self._tail = by_popularity[: int(len(counted) * _TAIL)]
        genres = metadata["genres"].to_list()
        names = sorted({name for item in genres for name in item})
        self._genres = np.array([[name in item for name in names] for item in genres], np.float64)

    def measure(self, lists: pl.Series) -> dict[str, float | None]:
        positions = self._catalog.position_grid(lists)
        metrics: dict[str, float | None] = {}
        for k in CUTOFFS:
            n_listed = np.count_nonzero(self._times_listed(positions[:, :k]))
            metrics[f"coverage_{k}"] = ratio(n_listed, self._catalog.n_ids)
            metrics[f"popularity_{k}"] = self._mean_popularity(positions[:, :k])
        counts = self._times_listed(positions)
        genre_counts = counts @ self._genres
        return metrics | {
            "gini": gini(counts, self._catalog.n_ids),
            "item_entropy": entropy(counts),
            "tail_share": ratio(counts[self._tail].sum(), counts.sum()),
            "genre_coverage": ratio(np.count_nonzero(genre_counts), len(genre_counts)),
            "genre_entropy": entropy(genre_counts),
        }

    def _times_listed(self, positions: NDArray[np.intp]) -> NDArray[np.intp]:
        counted = positions[self._popularity[positions] > 0]
        return np.bincount(counted, minlength=len(self._catalog.ids))

    def _mean_popularity(self, positions: NDArray[np.intp]) -> float | None:
        popularity = self._popularity[positions]
        popularity = popularity[popularity.any(axis=1)]
        means = popularity.sum(axis=1) / np.count_nonzero(popularity, axis=1)
        return ratio(means.sum(), len(means))
