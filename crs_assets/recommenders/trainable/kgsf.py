"""KGSF (Zhou et al., KDD 2020), which fuses a graph of entities with a graph of words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crs_assets.catalog.items import Catalog
from crs_assets.core.needs import Inputs, Need
from crs_assets.core.settings.fields import Amount, Count, Index, Positive
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.errors import InputError
from crs_assets.recommenders.trainable.networks.dialogues import Message, messages_of
from crs_assets.recommenders.trainable.networks.entity_graph import GRAPH_TABLES, training_graph
from crs_assets.recommenders.trainable.networks.trainable import NetworkTrainable
from crs_assets.study.components.assets import CATALOG, WORD_EDGES
from crs_assets.study.components.dataset import DatasetSpec
from crs_assets.study.components.queries import Query
from crs_assets.study.components.training_data import Scorer, TrainingData
from crs_assets.text.bm25 import english_stop_words

if TYPE_CHECKING:
    from crs_assets.recommenders.trainable.networks.trainer import Trainer


_WORD = re.compile(r"\w+")
_TURNS, _TOKENS = 5, 256


@dataclass(frozen=True)
class Vocabulary:
    """The words of KGSF's word graph, each with its number."""

    catalog: Catalog
    words: list[str]

    def of_query(self, query: Query) -> list[int]:
        return self.of_messages(messages_of(query, self.catalog))

    def of_messages(self, messages: Sequence[Message]) -> list[int]:
        """List the numbers of the known words in the last turns, leaving out titles."""
        return [self._numbers[word] for word in _last_words(messages) if word in self._numbers]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}


@dataclass(frozen=True)
class WordGraph:
    vocabulary: Vocabulary
    edges: NDArray[np.int64]
    """The edges in both directions, as a row of sources and a row of targets."""


def word_graph(table: pl.DataFrame, data: TrainingData, prune: bool) -> WordGraph:
    """Index the word graph without stop words. `prune` keeps only the edges of training words."""
    stop_words = english_stop_words()
    said = {
        word for example in data.train for word in _last_words(messages_of(example, data.catalog))
    }
    pairs = [pair for pair in table["head", "tail"].rows() if stop_words.isdisjoint(pair)]
    if not (used := [pair for pair in pairs if not said.isdisjoint(pair)]):
        raise InputError(
            "No word of `dataset.word_graph` is in a training dialogue. Choose another."
        )
    pairs = used if prune else pairs
    numbers = {word: n for n, word in enumerate(sorted({w for pair in pairs for w in pair}))}
    edges = {(numbers[a], numbers[b]) for pair in pairs for a, b in (pair, pair[::-1])}
    return WordGraph(Vocabulary(data.catalog, list(numbers)), np.array(sorted(edges), np.int64).T)


def _last_words(messages: Sequence[Message]) -> list[str]:
    by_speaker = groupby(messages, lambda message: message.role)
    turns = [list(turn) for _, turn in by_speaker][-_TURNS:]
    text = " ".join(message.without_titles(" ") for turn in turns for message in turn)
    return _WORD.findall(text.lower())[-_TOKENS:]


class Kgsf(NetworkTrainable):
    citations = ("zhou2020kgsf",)

    epochs: Count = 30
    patience: Count = 3
    batch_size: Count = 512
    learning_rate: Positive = 0.003
    width: Count = 128
    bases: Count = 8
    prune: bool = True
    alignment_epochs: Index = 3
    alignment_weight: Amount = 0.025

    def training_needs(self) -> list[Need[Any]]:
        return [*GRAPH_TABLES, WORD_EDGES]

    def unfit_for(self, dataset: DatasetSpec) -> str | None:
        if dataset.word_graph:
            return None
        return (
            "kgsf needs a graph of words. For English, add to the dataset "
            "`word_graph: pinned:conceptnet/conceptnet_one_hop_edges.txt`."
        )

    def train_stages(self, trainer: "Trainer", data: TrainingData, inputs: Inputs) -> NamedArrays:
        from crs_assets.recommenders.trainable.kgsf_network import train

        graph = training_graph(data, inputs, self.prune)
        words = word_graph(inputs.get(WORD_EDGES), data, self.prune)
        return train(self, trainer, data, graph, words)

    def scorer(self, arrays: NamedArrays, inputs: Inputs) -> Scorer:
        from crs_assets.recommenders.trainable.kgsf_network import KgsfScorer

        return KgsfScorer.from_arrays(arrays, inputs.get(CATALOG))
