"""Trains the network of `neural`, fits the weights of its stack, and loads both from arrays."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from random import Random
from typing import Self

import numpy as np
import polars as pl
import torch
from torch import Tensor

from crs_assets.catalog.dialogues import CORPUS, oldest_first, own_dialogues
from crs_assets.catalog.embeddings import Encoder, Vectors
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
    with_arrays,
)
from crs_assets.recommenders.trainable.networks.trainer import Stage, Trainer
from crs_assets.recommenders.trainable.neural import (
    Conversation,
    Neural,
    ages,
    by_turn,
    masked,
    named_later,
    texts_of,
)
from crs_assets.recommenders.trainable.neural_items import (
    SimilarItems,
    shared_facts,
    similar_items,
    talk_vectors,
)
from crs_assets.recommenders.trainable.neural_memory import MEMORIES, memories_in, memory_arrays
from crs_assets.recommenders.trainable.neural_network import (
    ConversationNetwork,
    ItemFeatures,
    NetworkScorer,
    Stack,
    vocabulary_of,
)
from crs_assets.study.components.assets import text_encoder
from crs_assets.study.components.learner import RECOMMEND
from crs_assets.study.components.training_data import TrainingData

_WARMUP_SHARE = 0.05
_SHARE_AFTER_PRETRAINING = 1 / 3
"""The share of the epochs and of the learning rate. With more, a network forgets what it learnt."""
_HALF_LIVES = {"recommended lately": 0.15, "recommended very lately": 0.03}
"""The half-life of each recency signal, as a share of the number of training dialogues."""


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


@dataclass(frozen=True)
class NeuralTraining:
    spec: Neural
    trainer: Trainer
    data: TrainingData
    new_network: Callable[[], ConversationNetwork]
    encoder: Encoder
    similar: SimilarItems

    def network(self, stage: str, corpus: Corpus, epochs: int) -> tuple[ConversationNetwork, int]:
        """Train and return a new network, with its best epoch."""
        network, rate = self.new_network(), self.spec.learning_rate
        if corpus.further:
            self._run(f"pretrain for {stage}", network, corpus.whole, self.spec.epochs, rate)
            rate *= _SHARE_AFTER_PRETRAINING
            epochs = min(epochs, max(1, round(self.spec.epochs * _SHARE_AFTER_PRETRAINING)))
        return network, self._run(stage, network, corpus.own, epochs, rate)

    def _run(
        self,
        stage: str,
        network: ConversationNetwork,
        conversations: list[Conversation],
        epochs: int,
        rate: float,
    ) -> int:
        """Run one stage, in which later conversations count more, and return its best epoch."""
        spec, data = self.spec, self.data
        texts = EmbeddedTexts(texts_of(conversations), self.encoder)
        recency = [spec.weight_of_oldest**age for age in ages(len(conversations))]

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
            learning_rate=rate,
            weight_decay=spec.weight_decay,
            max_gradient_norm=1.0,
            warmup_share=_WARMUP_SHARE,
            validation_ndcg=validation_ndcg if stage == RECOMMEND else None,
        )
        return self.trainer.run(settings)

    def _loss(
        self,
        network: ConversationNetwork,
        batch: list[Conversation],
        recency: list[float],
        texts: EmbeddedTexts,
    ) -> Tensor:
        """Compute the cross-entropy of each slot's items, and of similar and later ones."""
        weighted = zip(batch, recency, strict=True)
        slots = [(slot, weight) for conversation, weight in weighted for slot in conversation.slots]
        of_seeker = self.spec.weight_of_seeker
        weights = torch.tensor([w * (of_seeker if slot.by_seeker else 1) for slot, w in slots])
        chances: Tensor = network(batch, texts, network.items())
        targets = Bags.of([slot.targets for slot, _ in slots])
        similar, shares = (table[targets.members] for table in self.similar)
        of_similar = (chances[targets.rows[:, None], similar] * shares).sum(1)
        merits = chances[targets.rows, targets.members] + self.spec.weight_of_similar * of_similar
        of_targets = weights[targets.rows]
        loss = -merits @ of_targets / of_targets.sum()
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
    encoder, overviews = text_encoder(spec.encoder, inputs, embedded), embedded["vectors"]
    corpus, words = Corpus.of(data.train_dialogues, catalog), common_words_of(data.train, catalog)
    collaborative = CollaborativeSignals(data.rows_of_training, catalog)
    arrays = _what_networks_are_built_of(spec, data, corpus, encoder)
    new_network = partial(_new_network, spec, arrays, overviews)
    similar = similar_items(overviews, collaborative)
    training = NeuralTraining(spec, trainer, data, new_network, encoder, similar)

    first, best_epoch = training.network(RECOMMEND, corpus, spec.epochs)
    networks = {RECOMMEND: first}
    for stage in _stages(RECOMMEND, spec)[1:]:
        networks[stage], _ = training.network(stage, corpus, best_epoch)
    remembered = _remembered(spec, corpus, len(overviews))
    content = ContentSignals(catalog, metadata, overviews, encoder, words)
    scorer = NetworkScorer(list(networks.values()), catalog, encoder)
    stack = _stack(scorer, collaborative, content, remembered, overviews)
    batches = ((batch, stack.of(batch)) for batch in in_batches(data.validation))
    weights = weights_of(batches, data.validation, catalog, _PENALTY, inputs.progress)

    if data.dialogues.height > data.train_dialogues.height:
        corpus = Corpus.of(data.dialogues, catalog)
        remembered = _remembered(spec, corpus, len(overviews))
        for stage in _stages(_REFIT, spec):
            networks[stage], _ = training.network(stage, corpus, best_epoch)
    for name, network in networks.items():
        arrays |= arrays_of(network, name)
    return arrays | remembered | hybrid_arrays(weights, data.rows_of_examples, words)


def load(spec: Neural, arrays: NamedArrays, inputs: Inputs) -> WeightedSum:
    catalog, metadata, embedded = map(inputs.get, spec.needs())
    encoder, overviews = text_encoder(spec.encoder, inputs, embedded), embedded["vectors"]
    networks = [
        with_arrays(_new_network(spec, arrays, overviews), arrays, name)
        for name in (*_stages(RECOMMEND, spec), *_stages(_REFIT, spec))
        if f"{name}.bias" in arrays
    ]
    content = ContentSignals(catalog, metadata, overviews, encoder, arrays["common_words"].tolist())
    collaborative = CollaborativeSignals(rows_in(arrays), catalog)
    scorer = NetworkScorer(networks, catalog, encoder)
    return WeightedSum([_stack(scorer, collaborative, content, arrays, overviews)], arrays)


def _stages(first: str, spec: Neural) -> list[str]:
    """Name a stage for each of the networks that are averaged."""
    return [first, *(f"{first} {number}" for number in range(2, spec.networks + 1))]


def _what_networks_are_built_of(
    spec: Neural, data: TrainingData, corpus: Corpus, encoder: Encoder
) -> NamedArrays:
    facts = shared_facts(data.graph, data.catalog)
    arrays = {"facts": facts, "reads_ahead": np.array(not data.is_by_turn)}
    if spec.learns_words:
        arrays["vocabulary"] = np.array(vocabulary_of(texts_of(corpus.whole)), str)
    # A network that reads ahead would find its own input in the vector of its target.
    if spec.uses_talk and data.is_by_turn:
        texts = EmbeddedTexts(texts_of(corpus.whole), encoder)
        arrays["talk"] = talk_vectors(corpus.whole, texts, len(facts))
    return arrays


def _new_network(spec: Neural, arrays: NamedArrays, overviews: Vectors) -> ConversationNetwork:
    described = torch.tensor(overviews + arrays.get("talk", 0))
    items = ItemFeatures(described, torch.tensor(arrays["facts"]))
    vocabulary = arrays["vocabulary"].tolist() if "vocabulary" in arrays else []
    reads_ahead = bool(arrays["reads_ahead"])
    return ConversationNetwork(items, spec.width, spec.dropout, reads_ahead, vocabulary)


def _remembered(spec: Neural, corpus: Corpus, n_items: int) -> NamedArrays:
    lately = {_LATELY + name: row for name, row in corpus.recommended_lately(n_items).items()}
    kinds = (kind for kind in MEMORIES if getattr(spec, kind.name))
    return lately | memory_arrays(kinds, corpus.whole, n_items)


def _stack(
    scorer: NetworkScorer,
    collaborative: CollaborativeSignals,
    content: ContentSignals,
    arrays: NamedArrays,
    overviews: Vectors,
) -> Stack:
    lately = {key.removeprefix(_LATELY): arrays[key] for key in arrays if key.startswith(_LATELY)}
    return Stack(scorer, collaborative, content, lately, memories_in(arrays, overviews))
