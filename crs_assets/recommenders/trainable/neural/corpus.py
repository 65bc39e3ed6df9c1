"""What `neural` learns from, whole or up to some time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import inf
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from crs_assets.catalog.dialogues import CORPUS, oldest_first, own_dialogues
from crs_assets.catalog.items import Catalog
from crs_assets.recommenders.trainable.hybrid_signals import Signals
from crs_assets.recommenders.trainable.networks.dialogues import read_dialogues
from crs_assets.recommenders.trainable.neural.conversations import Conversation, ages, by_turn
from crs_assets.study.components.queries import Example
from crs_assets.study.components.training_data import TrainingData

_HALF_LIVES = {"recommended lately": 0.15, "recommended very lately": 0.03}
"""The half-life of each recency signal, as a share of the number of training dialogues."""
_MOST_EXAMPLES_OF_A_FOLD = 10_000


@dataclass(frozen=True)
class Corpus:
    """The training conversations that name an item, the oldest first."""

    further: list[Conversation]
    """Those of `also_learn_from`."""
    own: list[Conversation]

    @classmethod
    def of(cls, dialogues: pl.DataFrame, catalog: Catalog) -> Self:
        parts = dialogues.drop_nulls(CORPUS), own_dialogues(dialogues)
        return cls(*(_conversations_of(part, catalog) for part in parts))

    @property
    def whole(self) -> list[Conversation]:
        return self.further + self.own

    def recommended_lately(self, n_items: int) -> Signals:
        recommended = [
            (age, item)
            for age, (_, slots) in zip(ages(len(self.own)), self.own, strict=True)
            for item in {item for slot in slots if not slot.by_seeker for item in slot.targets}
        ]
        of_items, items = np.array(recommended).reshape(-1, 2).T
        half_lives = _HALF_LIVES | ({"recommended in this corpus": inf} if self.further else {})
        signals = {}
        for name, half_life in half_lives.items():
            counts = np.bincount(items.astype(int), 0.5 ** (of_items / half_life), n_items)
            signals[name] = np.log1p(counts, dtype=np.float32)[None]
        return signals


def _conversations_of(dialogues: pl.DataFrame, catalog: Catalog) -> list[Conversation]:
    places = {id: place for place, id in enumerate(oldest_first(dialogues["dialogue_id"]))}
    ordered = sorted(read_dialogues(dialogues, catalog), key=lambda each: places[each.dialogue_id])
    conversations = (by_turn(dialogue, catalog) for dialogue in ordered)
    return [conversation for conversation in conversations if conversation.slots]


class Fold(NamedTuple):
    """Some training examples, with all that came before their dialogues."""

    corpus: Corpus
    rows: pl.DataFrame
    examples: list[Example]


def folds_in_time(data: TrainingData, n_folds: int) -> Iterator[Fold]:
    """Cut the later half of the training dialogues into folds, the oldest first.

    What is learnt from a fold's past is as new to its examples as a model is to the test cases.
    A fold is left out if it has no past, or no target that its conversation has yet to name.
    """
    dialogues = data.train_dialogues
    ids = oldest_first(own_dialogues(dialogues)["dialogue_id"])
    for start, end in pairwise(np.linspace(len(ids) / 2, len(ids), n_folds + 1, dtype=int)):
        later, within = ids[start:], set(ids[start:end])
        users = [user for dialogue in later for user in data.users_of_dialogues[dialogue]]
        rows = data.rows_of_training.filter(~pl.col("user_id").is_in(users))
        corpus = Corpus.of(dialogues.filter(~pl.col("dialogue_id").is_in(later)), data.catalog)
        examples = [each for each in data.train if each.dialogue_id in within and new_targets(each)]
        if corpus.own and rows.height and examples:
            yield Fold(corpus, rows, examples[-_MOST_EXAMPLES_OF_A_FOLD:])


def new_targets(example: Example) -> list[str]:
    return [item for item in example.targets if item not in example.mentioned]
