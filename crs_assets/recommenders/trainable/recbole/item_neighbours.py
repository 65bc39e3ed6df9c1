"""RecBole's ItemKNN, with the same weights, in time and memory that grow with the interactions."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from recbole.model.abstract_recommender import GeneralRecommender
from recbole.model.general_recommender.itemknn import ItemKNN
from scipy import sparse

_ITEMS_AT_ONCE = 500


class ItemNeighbours(ItemKNN):  # type: ignore[misc]
    """Computes only the similarities `w`, from which a linear model scores any history.

    RecBole's own constructor also scores all training users, which takes most of the memory.
    """

    def __init__(self, config: Any, dataset: Any) -> None:
        GeneralRecommender.__init__(self, config, dataset)
        rows = dataset.inter_matrix(form="csr").astype(np.float32)
        self.w = similarities(rows, config["k"], config["shrink"])
        self.fake_loss = torch.nn.Parameter(torch.zeros(1))  # The trainer's optimiser needs one.


def similarities(rows: Any, k: int, shrink: float) -> Any:
    """Make a matrix with a column for each item, which has the cosines of its `k` nearest items.

    It equals RecBole's, which is computed from dense blocks of all users by a hundred items.
    """
    if k < 1 or shrink < 0:
        raise ValueError("`k` must be at least 1, and `shrink` at least 0")
    by_item, n_items = sparse.csr_array(rows.T), rows.shape[1]
    norms = np.sqrt(np.asarray(rows.power(2).sum(axis=0)).ravel())
    neighbours, cosines = [], []
    for first in range(0, n_items, _ITEMS_AT_ONCE):
        shared = sparse.csr_array(by_item[first : first + _ITEMS_AT_ONCE] @ rows)
        ends = shared.indptr.tolist()
        for item, start, end in zip(range(first, n_items), ends, ends[1:], strict=False):
            is_other = shared.indices[start:end] != item
            others, counts = shared.indices[start:end][is_other], shared.data[start:end][is_other]
            values = counts * (1 / (norms[item] * norms[others] + shrink + 1e-6))
            others, values = _nearest(others, values, k, n_items)
            neighbours.append(others)
            cosines.append(values)
    starts = np.cumsum([0, *map(len, neighbours)])
    stored = np.concatenate(cosines), np.concatenate(neighbours), starts
    return sparse.csc_matrix(stored, shape=(n_items, n_items), dtype=np.float32).sorted_indices()


def _nearest(
    items: NDArray[Any], cosines: NDArray[Any], k: int, n_items: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    if len(items) <= k:
        return items, cosines
    if (is_near := cosines >= np.partition(cosines, -k)[-k]).sum() == k:
        return items[is_near], cosines[is_near]
    # Some tie for the last place. RecBole's choice among them depends on the whole column.
    column = np.zeros(n_items, cosines.dtype)
    column[items] = cosines
    chosen = (-column).argpartition(k - 1)[:k].copy()
    return chosen, column[chosen]
