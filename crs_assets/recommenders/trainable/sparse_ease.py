"""A sparse form of EASE, for catalogues too large for a weight between each pair of items."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crs_assets.core.needs import Inputs
from crs_assets.core.progress import Progress, silent
from crs_assets.core.settings.fields import Count, Positive
from crs_assets.recommenders.ranks import best
from crs_assets.recommenders.trainable.linear import (
    ClosedForm,
    count_matrix,
    with_sparse_weights,
)
from crs_assets.study.components.learner import Fitted
from crs_assets.study.components.training_data import TrainingData

_ITEMS_BETWEEN_REPORTS = 1000


class SparseEase(ClosedForm):
    """EASE in which each item has weights only from its nearest items.

    EASE is a ridge regression of each item on all others. This is the same regression on at most
    `neighbours` of the items that share a user with it.
    """

    citations = ("steck2019ease",)

    regularization: Positive = 100.0
    neighbours: Count = 100

    def fit(self, data: TrainingData, inputs: Inputs) -> Fitted:
        counts = count_matrix(data.interactions, data.catalog)
        weights = fit_sparse_ease(counts, self.regularization, self.neighbours, inputs.progress)
        return Fitted(with_sparse_weights(weights))


def fit_sparse_ease(
    counts: Any, regularization: float, n_neighbours: int, progress: Progress = silent
) -> Any:
    """Compute a compressed-row matrix whose column for an item has its regression's weights."""
    from scipy import sparse

    gram, n_items = _Gram(counts), counts.shape[1]
    # Divided by this, a shared count tells how much that neighbour alone would lower the loss.
    scale = np.sqrt(gram.diagonal + regularization)
    neighbours, weights = [], []
    for item in range(n_items):
        others, shared = gram.row(item)
        if len(others) > n_neighbours:
            chosen = np.sort(best(shared / scale[others], np.arange(len(others)), n_neighbours))
            others, shared = others[chosen], shared[chosen]
        neighbours.append(others)
        weights.append(np.linalg.solve(gram.among(others, regularization), shared))
        if item % _ITEMS_BETWEEN_REPORTS == 0:
            progress(item, n_items, "items")
    starts = np.cumsum([0, *map(len, neighbours)])
    stored = np.concatenate(weights, dtype=np.float32), np.concatenate(neighbours), starts
    return sparse.csc_array(stored, shape=(n_items, n_items)).tocsr()


class _Gram:
    """The products of each pair of items' counts, from which small dense blocks are cut.

    SciPy would read the whole row of each popular item for every block.
    """

    def __init__(self, counts: Any) -> None:
        from scipy import sparse

        self._matrix = sparse.csr_array(counts.T @ counts)
        self._matrix.sort_indices()
        self.diagonal, self._n_items = self._matrix.diagonal(), counts.shape[1]
        rows = np.repeat(np.arange(self._n_items, dtype=np.int64), np.diff(self._matrix.indptr))
        self._pairs = rows * self._n_items + self._matrix.indices

    def row(self, item: int) -> tuple[NDArray[Any], NDArray[np.float32]]:
        """Give the other items that share a user with this one, in order, and their products."""
        span = slice(*self._matrix.indptr[item : item + 2])
        is_other = self._matrix.indices[span] != item
        return self._matrix.indices[span][is_other], self._matrix.data[span][is_other]

    def among(self, items: NDArray[Any], ridge: float) -> NDArray[np.float64]:
        """Cut out the block of some items in rising order, and add `ridge` to its diagonal."""
        is_above = items[:, None] < items
        pairs = (items[:, None].astype(np.int64) * self._n_items + items)[is_above]
        # No pair lies beyond the last item's product with itself.
        places = self._pairs.searchsorted(pairs)
        block = np.zeros(is_above.shape)
        block[is_above] = np.where(self._pairs[places] == pairs, self._matrix.data[places], 0)
        return np.asarray(block + block.T + np.diag(self.diagonal[items] + np.float64(ridge)))
