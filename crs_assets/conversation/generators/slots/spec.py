"""The settings and needs of the generators that share one encoder-decoder."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, Any, Self
from zlib import crc32

from pydantic import Field, model_validator

from crs_assets.conversation.generators.interface import Writer
from crs_assets.conversation.generators.network import NetworkGenerator
from crs_assets.core.needs import Inputs, Need, Ref
from crs_assets.core.settings.fields import Amount, Count, Positive, RepeatCount
from crs_assets.core.storage.files import hash_of
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.study.components.assets import CATALOG
from crs_assets.study.components.training_data import TrainingData

if TYPE_CHECKING:
    from crs_assets.conversation.generators.slots.conditioning import Conditioning
    from crs_assets.conversation.generators.slots.tokens import Tokens
    from crs_assets.recommenders.trainable.networks.trainer import Trainer


class SlotGenerator(NetworkGenerator):
    """The base class of generators that write a slot for each title.

    A subclass says how the state of its recommender enters the decoder.
    """

    epochs: Count = 2
    patience: Count = 2
    batch_size: Count = 64
    learning_rate: Positive = 0.003
    max_examples: Count | None = None
    width: Count = 128
    layers: RepeatCount = 2
    heads: Count = 2
    dropout: Annotated[Amount, Field(lt=1)] = 0.0
    vocabulary: Annotated[Count, Field(ge=300)] = 3000
    context_tokens: Count = 48
    reply_tokens: Count = 40

    @abstractmethod
    def conditioning(self, tokens: "Tokens", inputs: Inputs) -> "Conditioning": ...

    def needs(self) -> list[Need[Any]]:
        return [CATALOG, self.recommender]

    @property
    def recommender(self) -> Need[NamedArrays]:
        """The need for the frozen weights of the recommender that has this generator's name."""
        return Ref("baselines", (self.model,))

    def fitted_on(self, data: TrainingData, inputs: Inputs) -> str:
        """Hash the training data and the recommender's weights, to which a checkpoint is tied."""
        stored = inputs.get(self.recommender) if self.recommender in self.needs() else {}
        sums = {name: crc32(array.tobytes()) for name, array in stored.items() if name != "card"}
        return hash_of([super().fitted_on(data, inputs), sums])

    def train_stages(self, trainer: "Trainer", data: TrainingData, inputs: Inputs) -> NamedArrays:
        from crs_assets.conversation.generators.slots.writer import train

        return train(self, trainer, *self.dialogues(data), inputs)

    def writer(self, arrays: NamedArrays, inputs: Inputs) -> Writer:
        from crs_assets.conversation.generators.slots.writer import SlotWriter

        return SlotWriter.from_arrays(self, arrays, inputs)

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError("`width` must be a multiple of `heads`")
        return self


class RedialReplies(SlotGenerator):
    citations = ("li2018redial",)

    def needs(self) -> list[Need[Any]]:
        return [CATALOG]

    def conditioning(self, tokens: "Tokens", inputs: Inputs) -> "Conditioning":
        from crs_assets.conversation.generators.slots.conditioning import Switch

        return Switch(self.width)


class KbrdReplies(SlotGenerator):
    citations = ("chen2019kbrd",)

    def conditioning(self, tokens: "Tokens", inputs: Inputs) -> "Conditioning":
        from crs_assets.conversation.generators.slots.conditioning import VocabularyBias
        from crs_assets.recommenders.trainable.kbrd_network import KbrdScorer

        kbrd = KbrdScorer.from_arrays(inputs.get(self.recommender), inputs.get(CATALOG))
        return VocabularyBias(kbrd, len(tokens))


class KgsfReplies(SlotGenerator):
    citations = ("zhou2020kgsf",)

    def conditioning(self, tokens: "Tokens", inputs: Inputs) -> "Conditioning":
        from crs_assets.conversation.generators.slots.conditioning import GraphAttention
        from crs_assets.recommenders.trainable.kgsf_network import KgsfScorer

        kgsf = KgsfScorer.from_arrays(inputs.get(self.recommender), inputs.get(CATALOG))
        return GraphAttention(kgsf, tokens, self.width)


class UniCrsReplies(SlotGenerator):
    citations = ("wang2022unicrs",)

    def conditioning(self, tokens: "Tokens", inputs: Inputs) -> "Conditioning":
        from crs_assets.conversation.generators.slots.conditioning import FusedPrompt
        from crs_assets.recommenders.trainable.networks.entity_graph import Entities

        arrays = inputs.get(self.recommender)
        entities = Entities.from_arrays(arrays, inputs.get(CATALOG))
        return FusedPrompt(entities, arrays["recommend_entities"], self.width)
