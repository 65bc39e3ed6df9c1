"""Gathers the signals that `neural` weighs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import logsumexp

from crs_assets.catalog.embeddings import Vectors
from crs_assets.catalog.interactions import item_rows
from crs_assets.recommenders.trainable.hybrid_signals import (
    CollaborativeSignals,
    ContentSignals,
    Signals,
)
from crs_assets.recommenders.trainable.networks.tensors import NEVER, as_array
from crs_assets.recommenders.trainable.neural.conversations import Conversation, texts_of
from crs_assets.recommenders.trainable.neural.details import Details
from crs_assets.recommenders.trainable.neural.encoder import TunedEncoder
from crs_assets.recommenders.trainable.neural.memory import Memory
from crs_assets.recommenders.trainable.neural.network import NetworkScorer
from crs_assets.recommenders.trainable.neural.ranker import Ranker
from crs_assets.study.components.queries import Query
from crs_assets.study.components.training_data import Scores

_LAST_MESSAGES = 2


class Reading(NamedTuple):
    """Some queries as the networks read them, with their scores and the plain signals."""

    queries: Sequence[Query]
    conversations: list[Conversation]
    messages: list[Vectors]
    is_named: Any
    of_network: Scores
    chance_of_new: Scores
    """The log of the networks' probability that the next item has not been named."""
    signals: Signals


@dataclass(frozen=True)
class Stack:
    """The networks' signal, the hybrid's, the remembered ones, the encoder's and the ranker's."""

    network: NetworkScorer
    collaborative: CollaborativeSignals
    content: ContentSignals
    lately: Signals
    memories: Sequence[Memory]
    details: Details | None = None
    neighbours: Signals | None = None
    ranker: Ranker | None = None
    encoder: TunedEncoder | None = None

    def of(self, queries: Sequence[Query]) -> Signals:
        reading, learnt = self.read(queries), {}
        with torch.no_grad():
            if self.encoder:
                learnt["tuned encoder"] = self.encoder.of(reading.conversations)
            if self.ranker:
                learnt["ranker"] = self.ranker.of(self.for_ranker(reading), reading.is_named)
        others = {name: as_array(each) + reading.chance_of_new for name, each in learnt.items()}
        is_named, of_network = reading.is_named, reading.of_network
        # They say how well a new item fits, which tells nothing of whether one is named again.
        of_new = {k: np.where(is_named, 0, v) for k, v in (reading.signals | others).items()}
        of_named = {
            "network, if named": of_network * is_named,
            "is named": is_named.astype(np.float32),
        }
        return of_new | of_named | {"network, if new": of_network * ~is_named}

    def read(self, queries: Sequence[Query]) -> Reading:
        conversations, texts = self.network.read(queries)
        of_network = self.network.of_read(conversations, texts)
        messages = [as_array(texts.vectors(texts_of([one]) or [""])) for one in conversations]
        named = item_rows([each.mentioned for each in queries], self.network.catalog)
        is_named = named.toarray() > 0
        chance_of_new = logsumexp(np.where(is_named, NEVER, of_network), 1)[:, None]
        content = self.content.of_embedded(queries, messages)
        signals = self.collaborative.of(queries) | content | self.lately
        for memory in self.memories:
            signals |= memory.of(conversations)
        return Reading(
            queries, conversations, messages, is_named, of_network, chance_of_new, signals
        )

    def for_ranker(self, reading: Reading) -> Signals:
        """Add the finer signals to the plain ones. The networks' comes first."""
        assert self.details and self.neighbours
        last = [replace(each, turns=each.turns[-_LAST_MESSAGES:]) for each in reading.queries]
        of_last = self.content.of_text(last, [each[-_LAST_MESSAGES:] for each in reading.messages])
        return (
            {"network": reading.of_network - reading.chance_of_new}
            | reading.signals
            | {f"{name}, of the last messages": scores for name, scores in of_last.items()}
            | self.details.of([steps for steps, _ in reading.conversations])
            | self.neighbours
        )
