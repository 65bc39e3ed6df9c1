"""Recommenders that are fitted on the training interactions: EASE and popularity."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crs_assets.catalog.items import Catalog
from crs_assets.datasets.cases import Case
from crs_assets.errors import InputError
from crs_assets.storage.formats import NamedArrays


@dataclass(frozen=True)
class Baseline:
    """An item's score is its `bias` plus its `weights` from each liked item.

    Weights are kept only between the `items` that have an interaction; the rest would be zero.
    """

    catalog: Catalog
    arrays: NamedArrays

    def scores(self, case: Case) -> NDArray[np.float32]:
        scores: NDArray[np.float32] = self.arrays["bias"].copy()
        rows = [
            self._rows[item] for item in self.catalog.positions(case.liked) if item in self._rows
        ]
        scores[self.arrays["items"]] += self.arrays["weights"][rows].sum(axis=0)
        return scores

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {item: row for row, item in enumerate(self.arrays["items"].tolist())}

    def best(self, case: Case, candidates: NDArray[np.intp], size: int) -> list[int]:
        """Ties go by catalogue order, so the order in which candidates come changes nothing."""
        scores = self.scores(case)[candidates]
        if len(candidates) > size:
            contenders = scores >= np.partition(scores, -size)[-size]
            candidates, scores = candidates[contenders], scores[contenders]
        return list(candidates[np.lexsort((candidates, -scores))][:size].tolist())

    def retrieve(self, cases: Sequence[Case], size: int) -> list[list[int]]:
        return [self.best(case, unseen(self.catalog, case), size) for case in cases]


def unseen(catalog: Catalog, case: Case) -> NDArray[np.intp]:
    return np.delete(np.arange(len(catalog.ids)), catalog.positions(case.known))


def fit_baseline(
    name: str, settings: dict[str, Any], interactions: pl.DataFrame, catalog: Catalog
) -> NamedArrays:
    if interactions.is_empty():
        raise InputError(f"The baseline '{name}' needs training interactions, and there are none.")
    users = interactions["user_id"].rank("dense").to_numpy() - 1
    items = np.array(catalog.positions(interactions["item_id"]))
    fit: Any = {"ease": _fit_ease, "popularity": _fit_popularity}[name]
    return {"item_ids": np.array(catalog.ids), **fit(users, items, len(catalog.ids), **settings)}


def _fit_popularity(users: NDArray[Any], items: NDArray[Any], n_items: int) -> NamedArrays:
    return {
        "bias": np.bincount(items, minlength=n_items).astype(np.float32),
        "items": np.zeros(0, np.intp),
        "weights": np.zeros((0, 0), np.float32),
    }


def _fit_ease(
    users: NDArray[Any], items: NDArray[Any], n_items: int, regularization: float
) -> NamedArrays:
    """Steck's closed form (WWW 2019). A repeated (user, item) row counts twice, as in RecBole."""
    from scipy import linalg, sparse

    active, columns = np.unique(items, return_inverse=True)
    counts = sparse.csr_array((np.ones(len(items), np.float32), (users, columns)))
    gram = (counts.T @ counts).toarray()
    gram[np.diag_indices_from(gram)] += regularization
    weights = linalg.inv(gram, overwrite_a=True, assume_a="pos")
    weights /= -np.diag(weights).copy()
    np.fill_diagonal(weights, 0)
    return {
        "bias": np.zeros(n_items, np.float32),
        "items": active,
        "weights": np.ascontiguousarray(weights),
    }
