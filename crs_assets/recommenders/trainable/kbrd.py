"""KBRD (Chen et al., EMNLP 2019), which recommends from the entities of a conversation."""

from typing import TYPE_CHECKING, Any

from crs_assets.core.needs import Inputs, Need
from crs_assets.core.settings.fields import Count, Positive
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.recommenders.trainable.networks.entity_graph import (
    GRAPH_TABLES,
    RelationalGraph,
    training_graph,
)
from crs_assets.recommenders.trainable.networks.trainable import NetworkTrainable
from crs_assets.study.components.assets import CATALOG
from crs_assets.study.components.training_data import Scorer, TrainingData

if TYPE_CHECKING:
    from torch import Tensor, nn

    from crs_assets.recommenders.trainable.networks.tensors import Bags
    from crs_assets.recommenders.trainable.networks.trainer import Trainer


class Kbrd(NetworkTrainable):
    """KBRD. A subclass may replace `entity_encoder`, `user_encoder` or `loss`."""

    citations = ("chen2019kbrd",)

    epochs: Count = 30
    patience: Count = 5
    batch_size: Count = 1024
    learning_rate: Positive = 0.003
    width: Count = 128
    bases: Count = 8
    prune: bool = True

    def entity_encoder(self, graph: RelationalGraph) -> "nn.Module":
        """Make the module that takes no argument, and gives a row of `width` for each entity."""
        from crs_assets.recommenders.trainable.networks.layers import EntityEncoder

        return EntityEncoder(graph, self.width, self.bases)

    def user_encoder(self) -> "nn.Module":
        """Make the module that gives a row of `width` for each conversation.

        It is called with the entities' vectors, and the `Bags` of each conversation's entities.
        """
        from crs_assets.recommenders.trainable.networks.layers import AttentionPooling

        return AttentionPooling(self.width)

    def loss(self, logits: "Tensor", targets: "Bags") -> "Tensor":
        """Give a batch's loss, from a row of logits over all entities for each example."""
        from crs_assets.recommenders.trainable.networks.tensors import cross_entropy

        return cross_entropy(logits, targets)

    def training_needs(self) -> list[Need[Any]]:
        return [*GRAPH_TABLES]

    def train_stages(self, trainer: "Trainer", data: TrainingData, inputs: Inputs) -> NamedArrays:
        from crs_assets.recommenders.trainable.kbrd_network import train

        return train(self, trainer, data, training_graph(data, inputs, self.prune))

    def scorer(self, arrays: NamedArrays, inputs: Inputs) -> Scorer:
        from crs_assets.recommenders.trainable.kbrd_network import KbrdScorer

        return KbrdScorer.from_arrays(arrays, inputs.get(CATALOG), self.user_encoder())
