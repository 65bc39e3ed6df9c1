"""KBRD's network, which represents a user by pooling the entities of the conversation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor, nn

from crs_assets.catalog.items import Catalog
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.recommenders.trainable.kbrd import Kbrd
from crs_assets.recommenders.trainable.networks.entity_graph import Entities, RelationalGraph
from crs_assets.recommenders.trainable.networks.layers import AttentionPooling
from crs_assets.recommenders.trainable.networks.tensors import (
    Bags,
    arrays_of,
    as_array,
    with_arrays,
)
from crs_assets.recommenders.trainable.networks.trainer import Stage, Trainer
from crs_assets.study.components.learner import RECOMMEND
from crs_assets.study.components.queries import Query
from crs_assets.study.components.training_data import Scores, TrainingData


class KbrdHead(nn.Module):
    """Scores every entity for each conversation, given the entities' vectors."""

    def __init__(self, n_entities: int, user_encoder: nn.Module) -> None:
        super().__init__()
        self.pooling = user_encoder
        self.bias = nn.Parameter(torch.zeros(n_entities))

    def forward(self, vectors: Tensor, contexts: Bags) -> Tensor:
        return nn.functional.linear(self.pooling(vectors, contexts), vectors, self.bias)


@dataclass(frozen=True)
class KbrdScorer:
    """A trained KBRD. It stores the graph layer's output, and so needs neither layer nor graph."""

    entities: Entities
    vectors: Tensor
    head: KbrdHead

    @classmethod
    def from_arrays(
        cls, arrays: NamedArrays, catalog: Catalog, user_encoder: nn.Module | None = None
    ) -> Self:
        if user_encoder is None:
            user_encoder = AttentionPooling(arrays["entity_vectors"].shape[1])
        head = with_arrays(KbrdHead(len(arrays["entity_vectors"]), user_encoder), arrays, "head")
        vectors = torch.tensor(arrays["entity_vectors"])
        return cls(Entities.from_arrays(arrays, catalog), vectors, head)

    @property
    def arrays(self) -> NamedArrays:
        vectors = {"entity_vectors": as_array(self.vectors)}
        return self.entities.arrays | vectors | arrays_of(self.head, "head")

    def scores(self, queries: Sequence[Query]) -> Scores:
        contexts = Bags.of([self.entities.of_query(query) for query in queries])
        return as_array(self.head(self.vectors, contexts)[:, : self.entities.n_items])


def train(spec: Kbrd, trainer: Trainer, data: TrainingData, graph: RelationalGraph) -> NamedArrays:
    encoder = spec.entity_encoder(graph)
    head = KbrdHead(len(graph.entities), spec.user_encoder())
    contexts = [graph.entities.of_query(example) for example in data.train]
    targets = [data.catalog.positions(example.targets) for example in data.train]

    def loss(batch: list[int]) -> Tensor:
        logits = head(encoder(), Bags.of([contexts[n] for n in batch]))
        return spec.loss(logits, Bags.of([targets[n] for n in batch]))

    def scorer() -> KbrdScorer:
        return KbrdScorer(graph.entities, encoder(), head)

    stage = Stage.of(spec, RECOMMEND, nn.ModuleList([encoder, head]), loss, len(contexts))
    trainer.run(replace(stage, validation_ndcg=lambda: data.judge(scorer())))
    return scorer().arrays
