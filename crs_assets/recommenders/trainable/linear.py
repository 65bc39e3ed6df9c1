"""EASE and popularity: models in which an item's score is a bias plus a weight from each like."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.core.hardware import require_memory
from crs_assets.core.needs import Inputs, Need
from crs_assets.core.settings.fields import Positive
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.study.components.assets import CATALOG
from crs_assets.study.components.learner import Checkpoint, Fitted
from crs_assets.study.components.queries import Query
from crs_assets.study.components.trainable import MayLearnValidation
from crs_assets.study.components.training_data import Scorer, Scores, TrainingData


@dataclass(frozen=True)
class Linear:
    """The scorer of a linear model. Dense weights are stored only for items with training rows."""

    catalog: Catalog
    arrays: NamedArrays

    def scores(self, queries: Sequence[Query]) -> Scores:
        scores: Scores = np.tile(self.arrays["bias"], (len(queries), 1))
        for row, query in zip(scores, queries, strict=True):
            liked = self.catalog.positions(query.liked)
            known = [self._rows[item] for item in liked if item in self._rows]
            if "columns" in self.arrays:
                self._add_sparse_rows(row, known)
            else:
                row[self.arrays["items"]] += self.arrays["weights"][known].sum(axis=0)
        return scores

    def _add_sparse_rows(self, scores: Scores, rows: list[int]) -> None:
        weights, columns, starts = (self.arrays[n] for n in ("weights", "columns", "row_starts"))
        for row in rows:
            span = slice(starts[row], starts[row + 1])
            scores[columns[span]] += weights[span]

    @property
    def n_parameters(self) -> int:
        """The stored weights. A model that has none has a bias for each item."""
        return int(self.arrays["weights"].size or self.arrays["bias"].size)

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {item: row for row, item in enumerate(self.arrays["items"].tolist())}


def with_bias(bias: Any) -> NamedArrays:
    """Make the arrays of a linear model that gives every query the same scores."""
    return {
        "bias": np.asarray(bias, np.float32),
        "items": np.zeros(0, np.intp),
        "weights": np.zeros((0, 0), np.float32),
    }


def with_sparse_weights(weights: Any) -> NamedArrays:
    """Make the arrays of a linear model from a compressed-row matrix over the catalogue."""
    return {
        "bias": np.zeros(weights.shape[0], np.float32),
        "items": np.arange(weights.shape[0]),
        "weights": weights.data.astype(np.float32),
        "columns": weights.indices,
        "row_starts": weights.indptr,
    }


def count_matrix(interactions: pl.DataFrame, catalog: Catalog, counted: Any = True) -> Any:
    """Count interactions in a sparse matrix of users by titles. Repeats count, as in RecBole."""
    from scipy import sparse

    users = interactions["user_id"].rank("dense").to_numpy() - 1
    items = catalog.positions(interactions["item_id"])
    shape = interactions["user_id"].n_unique(), len(catalog.ids)
    counts = interactions.with_columns(counted=counted)["counted"].to_numpy().astype(np.float32)
    return sparse.csr_array((counts, (users, items)), shape=shape)


class ClosedForm(MayLearnValidation):
    """A linear model that is computed from the interactions in one step."""

    reads_text = False
    origin = "closed form"

    def needs(self) -> list[Need[Any]]:
        return [CATALOG]

    def load(self, checkpoint: Checkpoint, inputs: Inputs) -> Scorer:
        return Linear(inputs.get(CATALOG), checkpoint.arrays)


def require_dense_room(model: str, n_items: int, bytes_for_a_pair: int) -> None:
    require_memory(
        n_items**2 * bytes_for_a_pair,
        f"{model} has a weight for every pair of {n_items:,} items, and so",
        "Use a model that grows with the items alone, such as sparse_ease, bpr or sasrec.",
    )


_BYTES_FOR_A_PAIR = 12  # The matrix in float32, and two copies of it while it is stored.


class Ease(ClosedForm):
    """EASE (Steck, WWW 2019): a weight between each pair of items, in closed form."""

    citations = ("steck2019ease",)

    regularization: Positive = 100.0

    def fit(self, data: TrainingData, inputs: Inputs) -> Fitted:
        return Fitted(fit_ease(count_matrix(data.interactions, data.catalog), self.regularization))


def fit_ease(counts: Any, regularization: float) -> NamedArrays:
    """Compute EASE's weights by a Cholesky inverse, over the items that have training rows."""
    from scipy import linalg

    active = np.unique(counts.indices).astype(np.intp)
    require_dense_room("EASE", len(active), _BYTES_FOR_A_PAIR)
    gram = (counts[:, active].T @ counts[:, active]).toarray()
    gram[np.diag_indices_from(gram)] += regularization
    weights = linalg.inv(gram, overwrite_a=True, assume_a="pos")
    weights /= -np.diag(weights).copy()
    np.fill_diagonal(weights, 0)
    return {
        "bias": np.zeros(counts.shape[1], np.float32),
        "items": active,
        "weights": np.ascontiguousarray(weights),
    }


class Popularity(ClosedForm):
    """The popularity baseline: the items with the most training rows come first."""

    @property
    def ranks_all_alike(self) -> bool:
        return True

    def fit(self, data: TrainingData, inputs: Inputs) -> Fitted:
        return Fitted(with_bias(count_matrix(data.interactions, data.catalog).sum(axis=0)))
