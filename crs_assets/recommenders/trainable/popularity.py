"""The popularity baseline: the items with the most training rows come first."""

from crs_assets.components.trainable import Fitted
from crs_assets.components.training_data import TrainingData
from crs_assets.engine.inputs import Inputs
from crs_assets.recommenders.trainable.linear import ClosedForm, count_matrix, with_bias


class Popularity(ClosedForm):
    @property
    def ranks_all_alike(self) -> bool:
        return True

    def fit(self, data: TrainingData, inputs: Inputs) -> Fitted:
        return Fitted(with_bias(count_matrix(data.interactions, data.catalog).sum(axis=0)))
