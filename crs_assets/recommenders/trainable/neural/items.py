"""What `neural` knows of each item before it is trained: its facts, talk, and similar items."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from crs_assets.catalog.embeddings import Vectors
from crs_assets.catalog.graph import KnowledgeGraph
from crs_assets.catalog.items import Catalog
from crs_assets.recommenders.trainable.hybrid_signals import (
    CollaborativeSignals,
    centred_units,
    unit_rows,
)
from crs_assets.recommenders.trainable.networks.tensors import Bags, EmbeddedTexts, as_array, padded
from crs_assets.recommenders.trainable.neural.conversations import Conversation

_MESSAGES_OF_TALK = 3
"""How many messages describe an item, from the one that names it. The network sees none of them."""
_SCALE_OF_TALK, _SHRINKAGE_OF_TALK = 2, 10
_N_SIMILAR, _ITEMS_AT_ONCE = 30, 512
_OF_OVERVIEWS, _OF_TASTES, _OF_POPULARITY = 6.4, 3.6, 0.7
"""The weights by which a similar item's logit is made of two cosines and its log popularity."""


def shared_facts(graph: KnowledgeGraph, catalog: Catalog) -> Any:
    """Make an array with a row per item, of the ids of the facts it shares with other items."""
    shared = sorted(fact for fact, items in graph.items.items() if len(items) > 1)
    numbers = {fact: number for number, fact in enumerate(shared, 1)}
    rows: Sequence[list[int]] = [
        [numbers[fact] for fact in graph.facts_of(item) if fact in numbers] for item in catalog.ids
    ]
    return padded(rows).cpu().numpy()


def talk_vectors(
    conversations: Sequence[Conversation], texts: EmbeddedTexts, n_items: int
) -> Vectors:
    """Compute how the messages about each item differ from those about all, shrunk if few."""
    said: list[list[str]] = [[] for _ in range(n_items)]
    for steps, _ in conversations:
        for place, step in enumerate(steps):
            for item in step.items:
                said[item] += [each.text for each in steps[place : place + _MESSAGES_OF_TALK]]
    sums = torch.stack([texts.vectors(of_item).sum(0) for of_item in said])
    counts = torch.tensor([[len(of_item)] for of_item in said])
    differences = sums - counts * sums.sum(0) / counts.sum()
    return as_array(_SCALE_OF_TALK * differences / (counts + _SHRINKAGE_OF_TALK))


class SimilarItems(NamedTuple):
    """Soft labels: for each item, a row of the items that could as well have been named."""

    items: Tensor
    shares: Tensor

    def merits(self, chances: Tensor, targets: Bags, weight: float) -> Tensor:
        """Add to each target's log-probability that of its similar items, with some weight."""
        similar, shares = self.items[targets.members], self.shares[targets.members]
        of_similar = (chances[targets.rows[:, None], similar] * shares).sum(1)
        return chances[targets.rows, targets.members] + weight * of_similar


def similar_items(overviews: Vectors, collaborative: CollaborativeSignals) -> SimilarItems:
    """Find the popular items that have a like overview, and that go with the same other items."""
    meanings = torch.tensor(centred_units(overviews)) * _OF_OVERVIEWS**0.5
    tastes = torch.tensor(unit_rows(collaborative.factors)) * _OF_TASTES**0.5
    vectors = torch.cat([meanings, tastes], 1).float()
    priors = torch.tensor(_OF_POPULARITY * np.log1p(collaborative.popularity)).float()
    found = []
    for items in torch.arange(len(vectors)).split(_ITEMS_AT_ONCE):
        logits = (vectors[items] @ vectors.T + priors).scatter(1, items[:, None], -torch.inf)
        found.append(logits.topk(min(_N_SIMILAR, len(vectors) - 1)))
    logits, items = map(torch.cat, zip(*found, strict=True))
    return SimilarItems(items, logits.softmax(1))
