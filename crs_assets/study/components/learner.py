"""The base class of all that a study fits, and the checkpoint in which the result is stored.

A checkpoint is one `.npz` file, with the weights, the items' ids and a card in JSON.
"""

import json
from abc import abstractmethod
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal, Self
from zipfile import BadZipFile

import numpy as np
from pydantic import BaseModel, Field, JsonValue

from crs_assets.core.hardware import free_gpu_memory, with_gpu_memory_explained
from crs_assets.core.needs import Inputs, Need, Requirements
from crs_assets.core.settings.fields import File, plain
from crs_assets.core.storage import versions
from crs_assets.core.storage.formats import Arrays, NamedArrays
from crs_assets.errors import CrsError, InputError
from crs_assets.study.components.component import Component
from crs_assets.study.components.dataset import DatasetSpec
from crs_assets.study.components.training_data import TrainingData

Origin = Literal["closed form", "trained", "restored"]
RECOMMEND = "recommend"
"""The name of the stage of a training whose best epoch gives the weights."""


class Epoch(BaseModel):
    """One pass over the training data."""

    loss: float
    """The loss on the training data."""
    validation_ndcg_10: float
    """What `TrainingData.judge` gave after the epoch."""
    seconds: float
    """How long the epoch took."""


class StageEpoch(BaseModel):
    """One epoch of a training in stages, with its validation loss or NDCG if it has one."""

    stage: str
    loss: float
    validation_loss: float | None = None
    validation_ndcg_10: float | None = None
    seconds: float


class Card(BaseModel):
    """A checkpoint's metadata: which baseline it holds, and how that was fitted."""

    version: int = versions.CHECKPOINT
    baseline: str
    origin: Origin
    fitted_on: str
    settings: dict[str, JsonValue] = Field(default={})
    seed: int = 0
    serves_new_users: bool = True
    knows_whole_catalog: bool = True
    """Whether the model scores all items, or only those in RecBole's files, in their order."""
    epochs: list[Epoch] = Field(default=[])
    """The epochs of the stage in which it learns to recommend."""
    stopped_by: str | None = None
    stages: list[StageEpoch] = Field(default=[], exclude_if=lambda epochs: not epochs)
    """The epochs of all stages, for a model that is trained in stages."""

    @property
    def curve(self) -> list[StageEpoch]:
        return self.stages or [StageEpoch(stage=RECOMMEND, **dict(epoch)) for epoch in self.epochs]

    @property
    def best_epoch(self) -> int | None:
        """The epoch whose weights were kept, counted from 1."""
        scores = [epoch.validation_ndcg_10 for epoch in self.epochs]
        return scores.index(max(scores)) + 1 if scores else None

    @property
    def row(self) -> dict[str, Any]:
        """The checkpoint's row in the table `baseline_fits`."""
        best = self.epochs[self.best_epoch - 1] if self.best_epoch else None
        return {
            "origin": self.origin,
            "settings": json.dumps(self.settings),
            "serves_new_users": self.serves_new_users,
            "n_epochs": sum(epoch.stage == RECOMMEND for epoch in self.curve) or None,
            "best_epoch": self.best_epoch,
            "stopped_by": self.stopped_by,
            "validation_ndcg_10": best and best.validation_ndcg_10,
            "seconds": sum(epoch.seconds for epoch in self.curve) if self.curve else None,
            "epochs": [epoch.model_dump() for epoch in self.epochs],
            "stages": [epoch.model_dump() for epoch in self.stages] or None,
        }


@dataclass(frozen=True)
class Checkpoint:
    """A fitted model as it is stored: its card and its arrays."""

    card: Card
    arrays: NamedArrays
    """The arrays that `fit` returned, by their names."""

    @classmethod
    def from_stored(cls, stored: NamedArrays, source: Path | str = "A checkpoint") -> "Checkpoint":
        fields: dict[str, Any] = json.loads(str(stored["card"]))
        versions.refuse_newer(fields["version"], versions.CHECKPOINT, source)
        arrays = {name: array for name, array in stored.items() if name != "card"}
        return cls(Card.model_validate(fields), arrays)

    @property
    def stored(self) -> NamedArrays:
        return {"card": np.array(self.card.model_dump_json()), **self.arrays}


def read_checkpoint(path: Path, name: str, fitted_on: str) -> Checkpoint:
    try:
        checkpoint = Checkpoint.from_stored(Arrays().decode({".npz": path.read_bytes()}), path)
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{path} is not a whole checkpoint. Take one from a folder in models/STUDY/."
        ) from None
    if checkpoint.card.baseline != name:
        raise InputError(f"{path} holds {checkpoint.card.baseline}, not {name}.")
    if checkpoint.card.fitted_on != fitted_on:
        raise checkpoint_mismatch(
            path, "it was fitted on another catalogue or training split, or on other weights"
        )
    return checkpoint


def checkpoint_mismatch(source: Path | str, reason: str) -> InputError:
    return InputError(
        f"{source} does not fit this study's data: {reason}. Remove `checkpoint` to fit anew."
    )


Choice = dict[str, Any]
"""A value for each of some settings, as one trial of a search has them."""


@dataclass(frozen=True)
class Fitted:
    """What fitting gives: named arrays, and for a model that is trained in epochs, each of them."""

    arrays: NamedArrays
    """The weights, as NumPy arrays of numbers or text, by any names."""
    epochs: list[Epoch] = field(default_factory=list)
    """The record of each epoch, for the training curve."""
    stopped_by: str | None = None
    stages: list[StageEpoch] = field(default_factory=list)


class Learner(Component, Need[Any]):
    """A component that is fitted, stored as a checkpoint, and restored from one."""

    reads_text: ClassVar[bool] = True
    """Whether the model learns from more than interactions. If not, text edits cause no refit."""
    examples_need_likes: ClassVar[bool] = True
    """Whether training skips the whole dialogues in which the seeker likes nothing."""
    uses_gpu: ClassVar[bool] = False
    """Whether fitting reserves the whole machine, and on a cluster goes to the GPU queue."""
    origin: ClassVar[Origin] = "trained"
    cure_for_gpu_memory: ClassVar[str] = "Use smaller batches, or a smaller model."
    """What the user is told to do if fitting runs out of memory on the GPU."""

    checkpoint: File | None = None

    @abstractmethod
    def fit(self, data: TrainingData, inputs: Inputs) -> Fitted:
        """Fit the model, and return its weights as named arrays.

        Args:
            data: all that the model may learn from.
            inputs: gives the value of each need that `needs` or `training_needs` lists.

        Raises:
            WrongSettings: the settings cannot work. A tuning search goes on with others.
        """

    @property
    def reserves_the_machine(self) -> bool:
        """Whether fitting takes the lock of this machine's GPUs, and frees them afterwards."""
        return self.uses_gpu

    def training_needs(self) -> list[Need[Any]]:
        """What `fit` needs beyond `needs`. A saved pipeline does not hold these."""
        return []

    def unfit_for(self, dataset: DatasetSpec) -> str | None:
        """Say why the model cannot be fitted on a dataset and what to do, or return None."""
        return None

    @property
    def tunable_settings(self) -> Choice:
        """The model's settings that are plain values, which a checkpoint records."""
        return {key: value for key, value in self._model_settings.items() if plain(value) == value}

    def fitted_on(self, data: TrainingData, inputs: Inputs) -> str:
        """Hash the training data and input files. A checkpoint is restored only if this matches."""
        others = {k: v for k, v in self._model_settings.items() if k not in self.tunable_settings}
        return data.identity(repr(plain(others)) if others else "")

    def card(self, data: TrainingData, inputs: Inputs) -> Card:
        return Card(
            baseline=self.kind,
            origin=self.origin,
            fitted_on=self.fitted_on(data, inputs),
            settings=self.tunable_settings,
            seed=getattr(self, "seed", 0),
        )

    def train(self, data: TrainingData, inputs: Inputs) -> Checkpoint:
        """Fit the model, and return it as a checkpoint."""
        card, fitted = self.card(data, inputs), self._fit_and_free_the_gpu(data, inputs)
        if not isinstance(fitted, Fitted):
            returned = type(fitted).__name__
            raise CrsError(f"{self.kind}.fit returned {returned}. Return `Fitted(arrays)`.")
        for name, array in fitted.arrays.items():
            if np.asarray(array).dtype == object:
                problem = "which is no array of numbers or text"
                raise CrsError(f"{self.kind} has fitted '{name}', {problem}.")
        card.epochs, card.stopped_by, card.stages = fitted.epochs, fitted.stopped_by, fitted.stages
        return Checkpoint(card, {"item_ids": np.array(data.catalog.ids)} | fitted.arrays)

    def restore(self, path: Path, data: TrainingData, inputs: Inputs) -> Checkpoint:
        checkpoint = read_checkpoint(path, self.kind, self.fitted_on(data, inputs))
        checkpoint.card.origin = "restored"
        return checkpoint

    def declare(self, requirements: Requirements) -> None:
        self.declare_settings(requirements)
        requirements.add(*self.needs(), *self.training_needs())

    def build(self, inputs: Inputs) -> Self:
        return self

    def _fit_and_free_the_gpu(self, data: TrainingData, inputs: Inputs) -> Fitted:
        try:
            fit = partial(self.fit, data, inputs)
            return with_gpu_memory_explained(fit, self.kind, self.cure_for_gpu_memory)
        finally:
            if self.reserves_the_machine:
                free_gpu_memory()

    @property
    def _model_settings(self) -> dict[str, Any]:
        shared = {"checkpoint", "tune", *self.operational}
        return {key: value for key, value in self if key not in shared}
