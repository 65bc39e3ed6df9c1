"""Trains the networks of `neural`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

import torch
from torch import Tensor

from crs_assets.catalog.embeddings import Encoder
from crs_assets.recommenders.trainable.networks.tensors import Bags, EmbeddedTexts
from crs_assets.recommenders.trainable.networks.trainer import Stage, Trainer
from crs_assets.recommenders.trainable.neural.conversations import (
    Conversation,
    ages,
    masked,
    named_later,
    texts_of,
)
from crs_assets.recommenders.trainable.neural.corpus import Corpus
from crs_assets.recommenders.trainable.neural.items import SimilarItems
from crs_assets.recommenders.trainable.neural.model import Neural
from crs_assets.recommenders.trainable.neural.network import ConversationNetwork, NetworkScorer
from crs_assets.study.components.learner import RECOMMEND
from crs_assets.study.components.training_data import TrainingData

_WARMUP_SHARE = 0.05
_SHARE_AFTER_PRETRAINING = 1 / 3
"""The share of the epochs and of the learning rate. With more, a network forgets what it learnt."""


@dataclass(frozen=True)
class NetworkTraining:
    """Trains any number of networks that are built alike."""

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
        merits = self.similar.merits(chances, targets, self.spec.weight_of_similar)
        of_targets = weights[targets.rows]
        loss = -merits @ of_targets / of_targets.sum()
        if network.reads_ahead:  # It has seen the later items.
            return loss
        later = Bags.of([items for conversation in batch for items in named_later(conversation)])
        shares = weights[later.rows] / later.rows.bincount()[later.rows] / weights.sum()
        return loss - self.spec.weight_of_later * chances[later.rows, later.members] @ shares
