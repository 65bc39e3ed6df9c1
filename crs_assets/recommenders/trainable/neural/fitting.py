"""Fits the parts of `neural` one after another, and loads them from a checkpoint's arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import torch

from crs_assets.catalog.embeddings import Encoder, Vectors
from crs_assets.catalog.interactions import item_rows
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
from crs_assets.recommenders.trainable.networks.tensors import (
    EmbeddedTexts,
    arrays_of,
    as_array,
    with_arrays,
)
from crs_assets.recommenders.trainable.networks.trainer import Trainer
from crs_assets.recommenders.trainable.neural.conversations import texts_of
from crs_assets.recommenders.trainable.neural.corpus import Corpus, Fold, folds_in_time, new_targets
from crs_assets.recommenders.trainable.neural.details import Details
from crs_assets.recommenders.trainable.neural.encoder import (
    ENCODER,
    ItemTower,
    TunedEncoder,
    encoder_stage,
    next_turns,
    tunable_model,
)
from crs_assets.recommenders.trainable.neural.items import shared_facts, similar_items, talk_vectors
from crs_assets.recommenders.trainable.neural.memory import MEMORIES, memories_in, memory_arrays
from crs_assets.recommenders.trainable.neural.model import Neural
from crs_assets.recommenders.trainable.neural.network import (
    ConversationNetwork,
    ItemFeatures,
    NetworkScorer,
    vocabulary_of,
)
from crs_assets.recommenders.trainable.neural.ranker import (
    RANKER,
    Ranker,
    Sample,
    ranker_stage,
    samples_of,
)
from crs_assets.recommenders.trainable.neural.stack import Stack
from crs_assets.recommenders.trainable.neural.training import NetworkTraining
from crs_assets.study.components.assets import text_encoder
from crs_assets.study.components.learner import RECOMMEND
from crs_assets.study.components.training_data import TrainingData

_REFIT = "refit"
_LATELY, _NEIGHBOURS = "lately.", "neighbours."
_RANKER_SIGNALS = "ranker_signals"
_PENALTY = 2.0


@dataclass(frozen=True)
class _Parts:
    """Builds the parts of a model, from its arrays and from what it knows without training."""

    spec: Neural
    catalog: Catalog
    overviews: Vectors
    encoder: Encoder
    content: ContentSignals

    @classmethod
    def of(cls, spec: Neural, inputs: Inputs, common_words: list[str]) -> Self:
        catalog, metadata, embedded = map(inputs.get, spec.needs())
        encoder, overviews = text_encoder(spec.encoder, inputs, embedded), embedded["vectors"]
        content = ContentSignals(catalog, metadata, overviews, encoder, common_words)
        return cls(spec, catalog, overviews, encoder, content)

    def network(self, arrays: NamedArrays) -> ConversationNetwork:
        items = ItemFeatures(self._described(arrays), torch.tensor(arrays["facts"]))
        vocabulary = arrays["vocabulary"].tolist() if "vocabulary" in arrays else []
        spec, reads_ahead = self.spec, bool(arrays["reads_ahead"])
        return ConversationNetwork(items, spec.width, spec.dropout, reads_ahead, vocabulary)

    def tuned_encoder(self, arrays: NamedArrays, stack: Stack) -> TunedEncoder:
        items = ItemTower(self._described(arrays), stack.network.item_vectors[0])
        return TunedEncoder(self.spec, items, torch.tensor(stack.collaborative.popularity).float())

    def stack(
        self,
        arrays: NamedArrays,
        networks: Sequence[ConversationNetwork],
        collaborative: CollaborativeSignals,
    ) -> Stack:
        """Make a stack that has all but the tuned encoder and the ranker."""
        scorer = NetworkScorer(networks, self.catalog, self.encoder)
        memories = memories_in(arrays, self.overviews)
        stack = Stack(scorer, collaborative, self.content, _signals_in(arrays, _LATELY), memories)
        if not self.spec.folds:
            return stack
        learnt, popularity = as_array(scorer.item_vectors[0]), collaborative.popularity
        details = Details(self.catalog, self.overviews, arrays["facts"], learnt, popularity)
        neighbours = _signals_in(arrays, _NEIGHBOURS) or details.popularity_of_neighbours()
        return replace(stack, details=details, neighbours=neighbours)

    def remembered(self, corpus: Corpus) -> NamedArrays:
        n_items = len(self.overviews)
        kinds = (kind for kind in MEMORIES if getattr(self.spec, kind.name))
        lately = _as_arrays(corpus.recommended_lately(n_items), _LATELY)
        return lately | memory_arrays(kinds, corpus.whole, n_items)

    def _described(self, arrays: NamedArrays) -> torch.Tensor:
        return torch.tensor(self.overviews + arrays.get("talk", 0))


@dataclass(frozen=True)
class _Fitting:
    parts: _Parts
    trainer: Trainer
    data: TrainingData

    def prepared(
        self, corpus: Corpus, collaborative: CollaborativeSignals
    ) -> tuple[NamedArrays, NetworkTraining]:
        """Work out what a corpus tells before any training, and how its networks are trained."""
        parts, data, spec = self.parts, self.data, self.parts.spec
        facts = shared_facts(data.graph, data.catalog)
        arrays = {"facts": facts, "reads_ahead": np.array(not data.is_by_turn)}
        if spec.learns_words:
            arrays["vocabulary"] = np.array(vocabulary_of(texts_of(corpus.whole)), str)
        # A network that reads ahead would find its own input in the vector of its target.
        if spec.uses_talk and data.is_by_turn:
            texts = EmbeddedTexts(texts_of(corpus.whole), parts.encoder)
            arrays["talk"] = talk_vectors(corpus.whole, texts, len(facts))
        similar, network = (
            similar_items(parts.overviews, collaborative),
            partial(parts.network, arrays),
        )
        training = NetworkTraining(spec, self.trainer, data, network, parts.encoder, similar)
        return arrays | parts.remembered(corpus), training

    def ranker(self, epochs: int) -> Ranker | None:
        """Train the ranker out of fold, unless the dialogues are too few to give any fold."""
        folds = enumerate(folds_in_time(self.data, self.parts.spec.folds), 1)
        samples = [each for n, fold in folds for each in self._samples(f"fold {n}", fold, epochs)]
        if not samples:
            return None
        ranker = Ranker(samples[0].names)
        self.trainer.run(ranker_stage(ranker, samples))
        return ranker

    def _samples(self, stage: str, fold: Fold, epochs: int) -> Iterator[Sample]:
        catalog, n_done = self.data.catalog, 0
        collaborative = CollaborativeSignals(fold.rows, catalog)
        arrays, training = self.prepared(fold.corpus, collaborative)
        training = replace(training, trainer=self.trainer.aside())
        self.trainer.reseed(stage)
        network, _ = training.network(stage, fold.corpus, epochs)
        stack = self.parts.stack(arrays, [network], collaborative)
        for batch in in_batches(fold.examples):
            reading, is_target = stack.read(batch), item_rows(map(new_targets, batch), catalog)
            yield from samples_of(
                stack.for_ranker(reading), reading.is_named, is_target.toarray() > 0
            )
            n_done += len(batch)
            self.trainer.progress(n_done, len(fold.examples), f"examples of {stage}")


def fit(spec: Neural, trainer: Trainer, data: TrainingData, inputs: Inputs) -> NamedArrays:
    if tunes_encoder := spec.encoder_epochs > 0 and data.is_by_turn:
        tunable_model(spec)  # It is refused before the networks are trained, or not at all.
    words = common_words_of(data.train, data.catalog)
    fitting = _Fitting(parts := _Parts.of(spec, inputs, words), trainer, data)
    corpus = Corpus.of(data.train_dialogues, data.catalog)
    collaborative = CollaborativeSignals(data.rows_of_training, data.catalog)
    arrays, training = fitting.prepared(corpus, collaborative)

    first, best_epoch = training.network(RECOMMEND, corpus, spec.epochs)
    networks = {RECOMMEND: first}
    for stage in _stages(RECOMMEND, spec)[1:]:
        networks[stage], _ = training.network(stage, corpus, best_epoch)
    stack = parts.stack(arrays, list(networks.values()), collaborative)
    if tunes_encoder and (turns := next_turns(corpus.whole)):
        trainer.reseed(ENCODER)
        encoder = parts.tuned_encoder(arrays, stack)
        trainer.run(encoder_stage(encoder, turns, training.similar, spec.encoder_epochs))
        stack = replace(stack, encoder=encoder)
        arrays |= encoder.arrays()
    if ranker := fitting.ranker(best_epoch):
        stack = replace(stack, ranker=ranker)
        arrays[_RANKER_SIGNALS] = np.array(ranker.names)
        arrays |= arrays_of(ranker, RANKER) | _as_arrays(stack.neighbours or {}, _NEIGHBOURS)
    batches = ((batch, stack.of(batch)) for batch in in_batches(data.validation))
    weights = weights_of(batches, data.validation, data.catalog, _PENALTY, inputs.progress)

    if data.dialogues.height > data.train_dialogues.height:
        corpus = Corpus.of(data.dialogues, data.catalog)
        arrays |= parts.remembered(corpus)
        trainer.reseed(_REFIT)
        for stage in _stages(_REFIT, spec):
            networks[stage], _ = training.network(stage, corpus, best_epoch)
    for name, network in networks.items():
        arrays |= arrays_of(network, name)
    return arrays | hybrid_arrays(weights, data.rows_of_examples, words)


def load(spec: Neural, arrays: NamedArrays, inputs: Inputs) -> WeightedSum:
    parts = _Parts.of(spec, inputs, arrays["common_words"].tolist())
    networks = [
        with_arrays(parts.network(arrays), arrays, name)
        for name in (*_stages(RECOMMEND, spec), *_stages(_REFIT, spec))
        if f"{name}.bias" in arrays
    ]
    stack = parts.stack(arrays, networks, CollaborativeSignals(rows_in(arrays), parts.catalog))
    if f"{ENCODER}.prior" in arrays:
        stack = replace(stack, encoder=parts.tuned_encoder(arrays, stack).restored(arrays))
    if _RANKER_SIGNALS in arrays:
        ranker = Ranker(arrays[_RANKER_SIGNALS].tolist())
        stack = replace(stack, ranker=with_arrays(ranker, arrays, RANKER))
    return WeightedSum([stack], arrays)


def _stages(first: str, spec: Neural) -> list[str]:
    """Name a stage for each of the networks that are averaged."""
    return [first, *(f"{first} {number}" for number in range(2, spec.networks + 1))]


def _as_arrays(signals: Signals, prefix: str) -> NamedArrays:
    return {prefix + name: scores for name, scores in signals.items()}


def _signals_in(arrays: NamedArrays, prefix: str) -> Signals:
    return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
