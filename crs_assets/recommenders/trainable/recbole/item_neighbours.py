"""RecBole's ItemKNN, without its table of every user's score for every item."""

from typing import Any

import numpy as np
import torch
from recbole.model.abstract_recommender import GeneralRecommender
from recbole.model.general_recommender.itemknn import ComputeSimilarity, ItemKNN


class ItemNeighbours(ItemKNN):  # type: ignore[misc]
    """Computes only the similarities `w`, from which a linear model scores any history.

    RecBole's own constructor also scores all training users, which takes most of the memory.
    """

    def __init__(self, config: Any, dataset: Any) -> None:
        GeneralRecommender.__init__(self, config, dataset)
        rows = dataset.inter_matrix(form="csr").astype(np.float32)
        similarity = ComputeSimilarity(rows, topk=config["k"], shrink=config["shrink"])
        _, self.w = similarity.compute_similarity("item")
        self.fake_loss = torch.nn.Parameter(torch.zeros(1))  # The trainer's optimiser needs one.
