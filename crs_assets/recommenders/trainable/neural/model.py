"""The settings of `neural`. This module loads without torch."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field

from crs_assets.core.needs import Inputs, Need
from crs_assets.core.settings.fields import Amount, Count, Index, Positive, Pretrained
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.recommenders.embeddings import PASSAGE_ENCODER
from crs_assets.recommenders.trainable.networks.trainable import NetworkTrainable
from crs_assets.study.components.assets import CATALOG, METADATA, overview_embeddings
from crs_assets.study.components.learner import Choice
from crs_assets.study.components.trainable import MayLearnValidation
from crs_assets.study.components.training_data import Scorer, TrainingData

if TYPE_CHECKING:
    from crs_assets.recommenders.trainable.networks.trainer import Trainer


class Neural(NetworkTrainable, MayLearnValidation):
    added_settings: ClassVar[Choice] = MayLearnValidation.added_settings | {
        "networks": 1,
        "weight_of_similar": 0.0,
        "learns_words": False,
        "uses_talk": False,
        "uses_style": False,
        "uses_order": False,
        "encoder_epochs": 0,
        "context_tokens": 128,
        "folds": 0,
    }
    former_defaults: ClassVar[Choice] = {"weight_of_later": 0.5}

    epochs: Count = 10
    patience: Count = 5
    batch_size: Count = 64
    learning_rate: Positive = 0.003
    weight_decay: Amount = 0.1
    dropout: Annotated[Amount, Field(lt=1)] = 0.45
    width: Count = 128
    weight_of_oldest: Positive = 0.3
    weight_of_seeker: Positive = 0.5
    weight_of_later: Amount = 0.15
    weight_of_similar: Amount = 0.5
    encoder: Pretrained = PASSAGE_ENCODER
    networks: Count = 2
    learns_words: bool = True
    uses_talk: bool = True
    uses_style: bool = True
    uses_order: bool = True
    encoder_epochs: Index = 1
    context_tokens: Annotated[Count, Field(ge=8)] = 128
    folds: Index = 3

    def needs(self) -> list[Need[Any]]:
        return [CATALOG, METADATA, overview_embeddings(self.encoder)]

    def train_stages(self, trainer: "Trainer", data: TrainingData, inputs: Inputs) -> NamedArrays:
        from crs_assets.recommenders.trainable.neural.fitting import fit

        return fit(self, trainer, data, inputs)

    def scorer(self, arrays: NamedArrays, inputs: Inputs) -> Scorer:
        from crs_assets.recommenders.trainable.neural.fitting import load

        return load(self, arrays, inputs)
