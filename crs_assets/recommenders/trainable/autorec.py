"""ReDial's own recommender (Li et al., NeurIPS 2018): a sentiment classifier and an autoencoder."""

from typing import TYPE_CHECKING, Any

from crs_assets.core.needs import Inputs, Need
from crs_assets.core.settings.fields import Count, Positive, Pretrained
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.data.datasets.movielens import MovieLensDemo
from crs_assets.recommenders.embeddings import PASSAGE_ENCODER
from crs_assets.recommenders.trainable.networks.trainable import NetworkTrainable
from crs_assets.study.components.assets import CATALOG, OPINIONS, text_encoder
from crs_assets.study.components.dataset import DatasetSpec
from crs_assets.study.components.training_data import Scorer, TrainingData

if TYPE_CHECKING:
    from crs_assets.recommenders.trainable.networks.trainer import Trainer


class AutoRec(NetworkTrainable):
    citations = ("li2018redial",)

    epochs: Count = 50
    patience: Count = 3
    batch_size: Count = 256
    learning_rate: Positive = 0.001
    width: Count = 1000
    movielens: bool = False
    encoder: Pretrained = PASSAGE_ENCODER
    sentiment_width: Count = 128
    sentiment_epochs: Count = 5

    def training_needs(self) -> list[Need[Any]]:
        return [OPINIONS]

    def unfit_for(self, dataset: DatasetSpec) -> str | None:
        if self.movielens and isinstance(dataset, MovieLensDemo):
            return "MovieLens holds this dataset's test targets. Remove `movielens`."
        return None

    def train_stages(self, trainer: "Trainer", data: TrainingData, inputs: Inputs) -> NamedArrays:
        from crs_assets.recommenders.trainable.autorec_network import train

        return train(self, trainer, data, inputs.get(OPINIONS), text_encoder(self.encoder, inputs))

    def scorer(self, arrays: NamedArrays, inputs: Inputs) -> Scorer:
        from crs_assets.recommenders.trainable.autorec_network import AutoRecScorer

        encoder = text_encoder(self.encoder, inputs)
        return AutoRecScorer.from_arrays(arrays, inputs.get(CATALOG), encoder)
