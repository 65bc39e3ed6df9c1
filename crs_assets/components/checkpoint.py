"""A fitted baseline in one `.npz` file: its weights, its id mapping and a card in JSON."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from zipfile import BadZipFile

import numpy as np
from pydantic import BaseModel, Field

from crs_assets.components.training_data import TrainingData
from crs_assets.errors import InputError
from crs_assets.storage import versions
from crs_assets.storage.formats import Arrays, NamedArrays
from crs_assets.study.baselines import Setting


class Epoch(BaseModel):
    loss: float
    validation_ndcg_10: float
    seconds: float


class Card(BaseModel):
    version: int = versions.CHECKPOINT
    baseline: str
    origin: Literal["closed form", "trained", "restored"]
    fitted_on: str
    settings: dict[str, Setting] = Field(default={})
    seed: int = 0
    serves_new_users: bool = True
    knows_whole_catalog: bool = True
    """Or else only the items of the three atomic files, in the order in which they come there."""
    epochs: list[Epoch] = Field(default=[])
    stopped_by: str | None = None

    @property
    def best_epoch(self) -> int | None:
        """Counted from 1. These are the weights that were kept."""
        scores = [epoch.validation_ndcg_10 for epoch in self.epochs]
        return scores.index(max(scores)) + 1 if scores else None


@dataclass(frozen=True)
class Checkpoint:
    card: Card
    arrays: NamedArrays

    @classmethod
    def from_stored(cls, stored: NamedArrays, source: Path | str = "A checkpoint") -> "Checkpoint":
        fields: dict[str, Any] = json.loads(str(stored["card"]))
        versions.refuse_newer(fields["version"], versions.CHECKPOINT, source)
        arrays = {name: array for name, array in stored.items() if name != "card"}
        return cls(Card.model_validate(fields), arrays)

    @property
    def is_linear(self) -> bool:
        """Or else it is a network of RecBole's, which is rebuilt on its atomic files."""
        return "bias" in self.arrays

    @property
    def stored(self) -> NamedArrays:
        return {"card": np.array(self.card.model_dump_json()), **self.arrays}


def read_checkpoint(path: Path, name: str, data: TrainingData) -> Checkpoint:
    try:
        checkpoint = Checkpoint.from_stored(Arrays().decode({".npz": path.read_bytes()}), path)
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{path} is not a whole checkpoint. Take one from models/STUDY/baselines/."
        ) from None
    if checkpoint.card.baseline != name:
        raise InputError(f"{path} holds {checkpoint.card.baseline}, not {name}.")
    if checkpoint.card.fitted_on != data.identity:
        raise misfit(path, "it was fitted on another catalogue or training split")
    return checkpoint


def misfit(source: Path | str, reason: str) -> InputError:
    return InputError(
        f"{source} does not fit this study's data: {reason}. Remove `checkpoint` to fit anew."
    )
