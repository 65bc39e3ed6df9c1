"""The built-in metrics of a ranked list: its accuracy, and its items' novelty and diversity."""

from functools import partial
from itertools import combinations

import numpy as np

from crs_assets.catalog.attribute_cells import attribute_name
from crs_assets.catalog.attributes import has_values
from crs_assets.catalog.roles import kind_among
from crs_assets.columns import CUTOFFS, LIST_LENGTH, LONGEST_LIST, TURN_CUTOFFS
from crs_assets.errors import InputError, suggestion
from crs_assets.study.components.metric import Flags, Metric, Numbers, RankedLists

_RANKS = np.arange(1, LONGEST_LIST + 1)
_DISCOUNTS = 1 / np.log2(_RANKS + 1)
IDEAL_GAINS = np.concatenate([[0], _DISCOUNTS.cumsum()])
"""NDCG's ideal gain by number of targets: the discounted gain of a list that has them all first."""


def _ndcg(lists: RankedLists, k: int) -> Numbers:
    gains = (lists.is_target[:, :k] * _DISCOUNTS[:k]).cumsum(axis=1)  # Summed as ideal gains are.
    return np.asarray(gains[:, -1] / IDEAL_GAINS[np.minimum(lists.n_targets, k)])


def _recall_without_repeats(lists: RankedLists, k: int) -> Numbers:
    n_new = np.where(lists.n_new_targets, lists.n_new_targets, np.nan)
    return np.asarray(lists.is_new_target[:, :k].sum(axis=1) / n_new)


def _one(k: int) -> float:
    return 1.0


HIT = Metric(
    "Whether a target is among the first {k}",
    lambda lists, k: np.minimum(lists.n_found(k), 1.0),
    perfect=_one,
    needs_only_ranks=True,
)
MRR = Metric(
    "Reciprocal rank of the first target among the first {k}",
    lambda lists, k: (lists.is_target[:, :k] / _RANKS[:k]).max(axis=1),
    perfect=_one,
    needs_only_ranks=True,
)
PRECISION = Metric(
    "Targets among the first {k}, over {k}",
    lambda lists, k: lists.n_found(k) / k,
    perfect=lambda k: 1 / k,
    needs_only_ranks=True,
)
RECALL = Metric(
    "Share of the targets that are among the first {k}",
    lambda lists, k: lists.n_found(k) / lists.n_targets,
    cutoffs=(*CUTOFFS, LONGEST_LIST),
    weighted_by="n_targets",
    perfect=_one,
    needs_only_ranks=True,
)
F1 = Metric(
    "Harmonic mean of precision and recall at {k}",
    lambda lists, k: 2 * lists.n_found(k) / (k + lists.n_targets),
    perfect=lambda k: 2 / (k + 1),
    needs_only_ranks=True,
)
NDCG = Metric(
    "Binary normalised discounted cumulative gain at {k}",
    _ndcg,
    perfect=_one,
    needs_only_ranks=True,
)
RECALL_WITHOUT_REPEATS = Metric(
    "Recall at {k} once the items that earlier turns name have left the list and the targets; "
    "null unless next-turn and a target is left",
    _recall_without_repeats,
    cutoffs=TURN_CUTOFFS,
    next_turn_only=True,
    weighted_by="n_new_targets",
    perfect=_one,
    needs_only_ranks=True,
)


def _novelty(lists: RankedLists, k: int) -> Numbers:
    assert lists.facts is not None
    counts = lists.facts["popularity"].to_numpy() + 1
    surprise = np.append(np.log2(counts.sum() / counts), 0)
    return _mean_where(surprise[lists.items[:, :k]], lists.is_item[:, :k])


def _diversity(attribute: str | None, lists: RankedLists, k: int) -> Numbers:
    assert lists.facts is not None
    attribute = attribute or kind_among(each.name for each in lists.facts if has_values(each))
    if attribute is None:
        return np.full(len(lists.items), np.nan)
    name = attribute if attribute in lists.facts.columns else attribute_name(attribute)
    if name not in lists.facts.columns:
        hint = suggestion(attribute, lists.facts.columns)
        raise InputError(f"metrics: the catalogue has no attribute `{attribute}`. {hint}")
    cells = [*lists.facts[name].to_list(), None]
    values = [set(cell if isinstance(cell, list) else [cell]) - {None} for cell in cells]
    distances = np.zeros((len(lists.items), k * (k - 1) // 2))
    is_known = np.zeros(distances.shape, bool)
    for row, items in enumerate(lists.items[:, :k].tolist()):
        for column, (a, b) in enumerate(combinations(map(values.__getitem__, items), 2)):
            if a and b:
                distances[row, column], is_known[row, column] = 1 - len(a & b) / len(a | b), True
    return _mean_where(distances, is_known)


def _mean_where(values: Numbers, counts: Flags) -> Numbers:
    n_counted = counts.sum(axis=1)
    return np.asarray((values * counts).sum(axis=1) / np.where(n_counted, n_counted, np.nan))


NOVELTY = Metric(
    "Mean of -log2 of an item's share of the training rows, over the first {k}. Every item is "
    "given one more row",
    _novelty,
    perfect=lambda k: 20.0,  # An item with one row in a million.
    cutoffs=(LIST_LENGTH,),
)


def _diversity_of(attribute: str | None) -> Metric:
    return Metric(
        f"Intra-list diversity: mean Jaccard distance of the {attribute or 'kinds'} of two of the "
        "first {k} items",
        partial(_diversity, attribute),
        perfect=lambda k: 1.0,
        cutoffs=(LIST_LENGTH,),
        for_attribute=_diversity_of,
    )


DIVERSITY = _diversity_of(None)
