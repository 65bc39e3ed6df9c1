"""UniCRS (Wang et al., KDD 2022), which learns prompts for a frozen language model."""

from typing import TYPE_CHECKING, Any

from crs_assets.core.needs import Inputs, Need
from crs_assets.core.settings.fields import Count, Index, Positive, Pretrained, RepeatCount, Weights
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.recommenders.trainable.networks.entity_graph import GRAPH_TABLES, training_graph
from crs_assets.recommenders.trainable.networks.trainable import NetworkTrainable
from crs_assets.study.components.assets import CATALOG
from crs_assets.study.components.training_data import Scorer, TrainingData

if TYPE_CHECKING:
    from crs_assets.recommenders.trainable.networks.trainer import Trainer


class UniCrs(NetworkTrainable):
    citations = ("wang2022unicrs",)

    language_model: Pretrained = Weights("microsoft/DialoGPT-small")
    layers: RepeatCount | None = None
    encoder: Pretrained = Weights("FacebookAI/roberta-base")
    context_tokens: Count = 200
    entity_width: Count = 384
    bases: Count = 8
    prune: bool = False
    embedding_scale: Positive = 1.0
    normalize_state: bool = False

    pretrain_epochs: Index = 5
    pretrain_learning_rate: Positive = 5e-4
    pretrain_examples: Count | None = None

    generate_epochs: Index = 10
    generate_learning_rate: Positive = 1e-4
    generate_batch_size: Count = 8
    reply_tokens: Count = 183

    epochs: Count = 5
    patience: Count = 5
    batch_size: Count = 64
    learning_rate: Positive = 1e-4

    def training_needs(self) -> list[Need[Any]]:
        return [*GRAPH_TABLES]

    def train_stages(self, trainer: "Trainer", data: TrainingData, inputs: Inputs) -> NamedArrays:
        from crs_assets.recommenders.trainable.unicrs_frozen import FrozenModels
        from crs_assets.recommenders.trainable.unicrs_network import UniCrsTraining

        frozen, graph = FrozenModels(self), training_graph(data, inputs, self.prune)
        return UniCrsTraining(self, trainer, data, graph, frozen).run()

    def scorer(self, arrays: NamedArrays, inputs: Inputs) -> Scorer:
        from crs_assets.recommenders.trainable.unicrs_frozen import FrozenModels
        from crs_assets.recommenders.trainable.unicrs_network import UniCrsScorer

        return UniCrsScorer.from_arrays(arrays, inputs.get(CATALOG), FrozenModels(self))
