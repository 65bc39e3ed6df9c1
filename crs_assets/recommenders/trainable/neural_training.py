"""Trains the network of `neural`, fits the weights of its stack, and loads both from arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor

from crs_assets.catalog.dialogues import oldest_first
from crs_assets.catalog.embeddings import Encoder
from crs_assets.catalog.graph import KnowledgeGraph
from crs_assets.catalog.items import Catalog
from crs_assets.core.needs import Inputs
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.recommenders.trainable.hybrid import (
    WeightedSum,
    hybrid_arrays,
    in_batches,
    rows_in,
    weights_of,
)
from crs_assets.recommenders.trainable.hybrid_signals import (
    CollaborativeSignals,
    ContentSignals,
    Signals,
    common_words_of,
)
from crs_assets.recommenders.trainable.networks.dialogues import read_dialogues
from crs_assets.recommenders.trainable.networks.tensors import (
    Bags,
    EmbeddedTexts,
    arrays_of,
    padded,
    with_arrays,
)
from crs_assets.recommenders.trainable.networks.trainer import Stage, Trainer
from crs_assets.recommenders.trainable.neural import (
    Conversation,
    Neural,
    by_turn,
    masked,
    named_later,
    texts_of,
)
from crs_assets.recommenders.trainable.neural_network import (
    ConversationNetwork,
    ItemFeatures,
    NetworkScorer,
    Stack,
)
from crs_assets.study.components.assets import text_encoder
from crs_assets.study.components.learner import RECOMMEND
from crs_assets.study.components.training_data import TrainingData

_WARMUP_SHARE = 0.05
_HALF_LIVES = {"recommended lately": 0.15, "recommended very lately": 0.03}
"""The half-life of each recency signal, as a share of the number of training dialogues."""


def conversations_of(dialogues: pl.DataFrame, data: TrainingData) -> list[Conversation]:
    """Turn the dialogues that name an item into conversations, the oldest first."""
    read = read_dialogues(dialogues, data.catalog)
    places = {id: place for place, id in enumerate(oldest_first(dialogues["dialogue_id"]))}
    ordered = sorted(read, key=lambda dialogue: places[dialogue.dialogue_id])
    conversations = (by_turn(dialogue, data.catalog) for dialogue in ordered)
    return [conversation for conversation in conversations if conversation.slots]


def recommended_lately(conversations: Sequence[Conversation], n_items: int) -> Signals:
    recommended = [
        (age, item)
        for age, conversation in zip(_ages(len(conversations)), conversations, strict=True)
        for item in {
            item for slot in conversation.slots if not slot.by_seeker for item in slot.targets
        }
    ]
    ages, items = np.array(recommended).reshape(-1, 2).T
    signals = {}
    for name, half_life in _HALF_LIVES.items():
        counts = np.bincount(items.astype(int), 0.5 ** (ages / half_life), n_items)
        signals[name] = np.log1p(counts, dtype=np.float32)[None]
    return signals


def _ages(count: int) -> list[float]:
    """Give each of `count` dialogues an age, from nearly 1 for the oldest to 0 for the latest."""
    return [later / count for later in reversed(range(count))]


@dataclass(frozen=True)
class NeuralTraining:
    spec: Neural
    trainer: Trainer
    data: TrainingData
    items: ItemFeatures
    encoder: Encoder

    def network(
        self, stage: str, conversations: list[Conversation], epochs: int
    ) -> tuple[ConversationNetwork, int]:
        """Train and return a new network, with its best epoch. Later conversations count more."""
        spec, data = self.spec, self.data
        reads_ahead = not data.is_by_turn
        network = ConversationNetwork(self.items, spec.width, spec.dropout, reads_ahead)
        texts = EmbeddedTexts(texts_of(conversations), self.encoder)
        recency = [spec.weight_of_oldest**age for age in _ages(len(conversations))]

        def loss(batch: list[int]) -> Tensor:
            chosen = [conversations[n] for n in batch]
            if network.reads_ahead:
                random = Random(int(torch.randint(2**31, ())))
                chosen = [masked(conversation, random) for conversation in chosen]
            return self._loss(network, chosen, [recency[n] for n in batch], texts)

        def validation_ndcg() -> float:
            return data.judge(NetworkScorer([network], data.catalog, self.encoder))

        settings = replace(
            Stage.of(spec, stage, network, loss, len(conversations), epochs=epochs),
            weight_decay=spec.weight_decay,
            max_gradient_norm=1.0,
            warmup_share=_WARMUP_SHARE,
            validation_ndcg=validation_ndcg if stage == RECOMMEND else None,
        )
        return network, self.trainer.run(settings)

    def _loss(
        self,
        network: ConversationNetwork,
        batch: list[Conversation],
        recency: list[float],
        texts: EmbeddedTexts,
    ) -> Tensor:
        """Compute the cross-entropy of each slot's items and, weighted less, of later items."""
        weighted = zip(batch, recency, strict=True)
        slots = [(slot, weight) for conversation, weight in weighted for slot in conversation.slots]
        of_seeker = self.spec.weight_of_seeker
        weights = torch.tensor([w * (of_seeker if slot.by_seeker else 1) for slot, w in slots])
        chances: Tensor = network(batch, texts, network.items())
        targets = Bags.of([slot.targets for slot, _ in slots])
        of_targets = weights[targets.rows]
        loss = -chances[targets.rows, targets.members] @ of_targets / of_targets.sum()
        if network.reads_ahead:  # It has seen the later items.
            return loss
        later = Bags.of([items for conversation in batch for items in named_later(conversation)])
        shares = weights[later.rows] / later.rows.bincount()[later.rows] / weights.sum()
        return loss - self.spec.weight_of_later * chances[later.rows, later.members] @ shares


_REFIT = "refit"
_LATELY = "lately."
_PENALTY = 2.0


def train(spec: Neural, trainer: Trainer, data: TrainingData, inputs: Inputs) -> NamedArrays:
    catalog, metadata, embedded = map(inputs.get, spec.needs())
    encoder, n_items = text_encoder(spec.encoder, inputs, embedded), len(catalog.ids)
    facts, words = shared_facts(data.graph, catalog), common_words_of(data.train, catalog)
    training = NeuralTraining(spec, trainer, data, _features(embedded, facts), encoder)

    conversations = conversations_of(data.train_dialogues, data)
    first, best_epoch = training.network(RECOMMEND, conversations, spec.epochs)
    networks = {RECOMMEND: first}
    stack = Stack(
        NetworkScorer([first], catalog, encoder),
        CollaborativeSignals(data.rows_of_training, catalog),
        ContentSignals(catalog, metadata, embedded["vectors"], encoder, words),
        recommended_lately(conversations, n_items),
    )
    batches = ((batch, stack.of(batch)) for batch in in_batches(data.validation))
    weights = weights_of(batches, data.validation, catalog, _PENALTY, inputs.progress)

    if data.dialogues.height > data.train_dialogues.height:
        conversations = conversations_of(data.dialogues, data)
        networks[_REFIT], _ = training.network(_REFIT, conversations, best_epoch)
    arrays = hybrid_arrays(weights, data.rows_of_examples, words)
    for name, network in networks.items():
        arrays |= arrays_of(network, name)
    lately = {_LATELY + k: v for k, v in recommended_lately(conversations, n_items).items()}
    return arrays | lately | {"facts": facts, "reads_ahead": np.array(not data.is_by_turn)}


def load(spec: Neural, arrays: NamedArrays, inputs: Inputs) -> WeightedSum:
    catalog, metadata, embedded = map(inputs.get, spec.needs())
    encoder, items = (
        text_encoder(spec.encoder, inputs, embedded),
        _features(embedded, arrays["facts"]),
    )
    settings = spec.width, spec.dropout, bool(arrays["reads_ahead"])
    networks = [
        with_arrays(ConversationNetwork(items, *settings), arrays, name)
        for name in (RECOMMEND, _REFIT)
        if f"{name}.bias" in arrays
    ]
    words = arrays["common_words"].tolist()
    stack = Stack(
        NetworkScorer(networks, catalog, encoder),
        CollaborativeSignals(rows_in(arrays), catalog),
        ContentSignals(catalog, metadata, embedded["vectors"], encoder, words),
        {key.removeprefix(_LATELY): arrays[key] for key in arrays if key.startswith(_LATELY)},
    )
    return WeightedSum([stack], arrays)


def shared_facts(graph: KnowledgeGraph, catalog: Catalog) -> Any:
    """Make an array with a row per item, of the ids of the facts it shares with other items."""
    shared = sorted(fact for fact, items in graph.items.items() if len(items) > 1)
    numbers = {fact: number for number, fact in enumerate(shared, 1)}
    rows: Sequence[list[int]] = [
        [numbers[fact] for fact in graph.facts_of(item) if fact in numbers] for item in catalog.ids
    ]
    return padded(rows).cpu().numpy()


def _features(embedded: NamedArrays, facts: Any) -> ItemFeatures:
    return ItemFeatures(torch.tensor(embedded["vectors"]), torch.tensor(facts))
