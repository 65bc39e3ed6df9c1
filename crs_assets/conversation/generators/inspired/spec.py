"""The settings and needs of INSPIRED's generator. The defaults are the paper's recipe."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field

from crs_assets.conversation.generators.interface import Writer
from crs_assets.conversation.generators.network import NetworkGenerator
from crs_assets.core.needs import Inputs, Need
from crs_assets.core.settings.fields import Count, Index, Positive, Pretrained, RepeatCount, Weights
from crs_assets.core.storage.files import hash_of
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.study.components.assets import CATALOG, KNOWLEDGE_GRAPH
from crs_assets.study.components.training_data import TrainingData

if TYPE_CHECKING:
    from crs_assets.recommenders.trainable.networks.trainer import Trainer


class InspiredReplies(NetworkGenerator):
    """An entry of `generators` for INSPIRED's generator."""

    # A saved pipeline holds these, so they change its replies without a new training.
    citations = ("hayati2020inspired",)

    operational: ClassVar[set[str]] = {"candidates", "choice", "top_k", "top_p", "reply_tokens"}

    strategies: bool = True
    language_model: Pretrained = Weights("openai-community/gpt2")
    epochs: Count = 10
    patience: Count = 3
    batch_size: Count = 1
    learning_rate: Positive = 3e-5
    warmup_steps: Index = 100

    classifier: Pretrained = Weights("google-bert/bert-base-uncased")
    classifier_epochs: Count = 3
    classifier_learning_rate: Positive = 5e-5
    classifier_balanced: bool = False
    """Whether the rarer class weighs as much in the classifier's loss as the other."""

    candidates: RepeatCount = 3
    choice: Literal["random", "longest"] = "random"
    top_k: Count = 400
    top_p: Annotated[Positive, Field(le=1)] = 0.9
    reply_tokens: Annotated[Count, Field(le=256)] = 60

    @property
    def takes_a_strategy(self) -> bool:
        return self.strategies

    def needs(self) -> list[Need[Any]]:
        return [CATALOG, KNOWLEDGE_GRAPH]

    def fitted_on(self, data: TrainingData, inputs: Inputs) -> str:
        labels = data.train_dialogues["strategies"].to_list()
        return hash_of([super().fitted_on(data, inputs), labels])

    def train_stages(self, trainer: "Trainer", data: TrainingData, inputs: Inputs) -> NamedArrays:
        from crs_assets.conversation.generators.inspired.writer import train

        return train(self, trainer, *self.dialogues(data), inputs)

    def writer(self, arrays: NamedArrays, inputs: Inputs) -> Writer:
        from crs_assets.conversation.generators.inspired.writer import InspiredWriter

        return InspiredWriter.from_arrays(self, arrays, inputs)
