"""Wraps a user's class that has `fit`, `save` and `load` as a trainable recommender."""

import errno
import io
import os
import random
import sys
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from inspect import Parameter, signature
from pathlib import Path, PurePosixPath
from shutil import disk_usage, rmtree
from tempfile import TemporaryDirectory, mkdtemp
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import polars as pl
from pydantic import Field, PlainValidator

from crs_assets.core.hardware import OutOfRoom, when_there_is_room
from crs_assets.core.needs import Given, Inputs, Need, Resource
from crs_assets.core.settings.fields import Key, Pretrained, Seed, files_in, plugin_named
from crs_assets.core.settings.options import Options, with_paths
from crs_assets.core.settings.plugins import FAILURES, FittedClass, Plugin
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.errors import InputError, WrongSettings, suggestion
from crs_assets.recommenders.epoch_log import EpochLog
from crs_assets.recommenders.handles import requiring_replies
from crs_assets.recommenders.offers import OFFERS, Arguments, constructed, with_encoder
from crs_assets.recommenders.plugin import PluginRecommender, request_of
from crs_assets.recommenders.uses import handles_for
from crs_assets.study.components.assets import CATALOG
from crs_assets.study.components.learner import Checkpoint, Choice, Fitted
from crs_assets.study.components.queries import Example
from crs_assets.study.components.trainable import Trainable
from crs_assets.study.components.training_data import TrainingData

_SAVED = "saved/"
"""The name prefix of the checkpoint arrays that hold the files written by the class's `save`."""
_BYTES_LEFT_WHEN_FULL = 1_000_000
DEFAULT_SEED = 42


def _fitted_class(written: Any) -> FittedClass:
    found = plugin_named(written)
    return FittedClass(found.module, found.source, found.name)


class PluginTrainable(Trainable):
    examples_need_likes: ClassVar[bool] = False
    added_settings: ClassVar[Choice] = {"encoder": None, "uses": {}}

    plugin: Annotated[Plugin, PlainValidator(_fitted_class)] = Field(alias="class")
    options: Options = Field(default={})
    seed: Seed = DEFAULT_SEED
    encoder: Pretrained | None = None
    uses: dict[str, Key] = Field(default={})

    @property
    def is_trained_at_random(self) -> bool:
        return not says_it_is_deterministic(self.plugin)

    @property
    def tunable_settings(self) -> Choice:
        return {key: value for key, value in self.options.items() if not any(files_in(value))}

    def with_choice(self, choice: Choice) -> Self:
        return super().with_choice({"options": self.options | choice})

    def needs(self) -> list[Need[Any]]:
        given = Given("class", self.plugin), Given("options", self.options)
        return [CATALOG, *self._arguments().needs(), *given]

    def training_needs(self) -> list[Need[Any]]:
        # Weights that were fitted on other rows than the baselines' lack this fact, so are stale.
        fact = Given("its `interactions`", "the rows that the baselines get")
        return [fact] if self.plugin.takes("interactions") else []

    def train(self, data: TrainingData, inputs: Inputs) -> Checkpoint:
        if not data.train:
            raise InputError(f"{self.plugin} needs training dialogues, and none gives an example.")
        card, fitted = self.card(data, inputs), self._fit_and_free_the_gpu(data, inputs)
        return Checkpoint(card.model_copy(update={"stages": fitted.stages}), fitted.arrays)

    def fit(self, data: TrainingData, inputs: Inputs) -> Fitted:
        arrays: NamedArrays = {}

        def interactions() -> pl.DataFrame:
            data.interactions.write_parquet(content := io.BytesIO())
            arrays["interactions"] = np.frombuffer(content.getvalue(), np.uint8)
            return data.interactions

        self.plugin.load()  # So that the libraries which it imports are there to be seeded.
        seed_libraries(self.seed)
        log = EpochLog(inputs.progress)
        instance = self._instance(inputs, interactions, log)
        log.begin(lambda: self._validation_ndcg(instance, data))
        started = time.monotonic()
        with requiring_replies(), self._blamed("could not be fitted"):
            instance.fit(as_plain_data(data.train), as_plain_data(data.validation))
        with self._blamed("could not be saved"):
            arrays |= when_there_is_room(lambda: _saved(instance), started, inputs.progress)
        if not any(name.startswith(_SAVED) for name in arrays):
            raise InputError(f"{self.plugin} wrote no file into the folder that `save` was given.")
        return Fitted(arrays, stages=log.curve)

    def _validation_ndcg(self, instance: Any, data: TrainingData) -> float:
        if not data.validation:
            raise InputError("There is no validation example. Raise `dataset.validation_share`.")
        return data.judge(PluginRecommender(self.plugin, instance, data.catalog))

    def load(self, checkpoint: Checkpoint, inputs: Inputs) -> PluginRecommender:
        arrays = checkpoint.arrays
        instance = self._instance(inputs, lambda: pl.read_parquet(arrays["interactions"].tobytes()))
        recommender = PluginRecommender(self.plugin, instance, inputs.get(CATALOG))
        # The files stay while it is in use, since a model may read them lazily.
        weakref.finalize(recommender, rmtree, folder := Path(mkdtemp()), ignore_errors=True)
        for name in (name for name in arrays if name.startswith(_SAVED)):
            if ".." in (parts := PurePosixPath(name).parts):
                raise InputError(f"This is not a whole checkpoint of {self.kind}.")
            (path := folder.joinpath(*parts[1:])).parent.mkdir(parents=True, exist_ok=True)
            arrays[name].tofile(path)
        with self._blamed("could not load what it saved"):
            instance.load(folder)
        return recommender

    def fault_in(self, key: str, value: Any) -> str | None:
        parameters = signature(self.plugin.load()).parameters
        takes_any = any(found.kind is Parameter.VAR_KEYWORD for found in parameters.values())
        known = [name for name in parameters if name not in (*OFFERS, *self.uses, "seed")]
        if key in known or takes_any:
            return None
        return f"{self.plugin} has no such option to tune. {suggestion(key, known)}"

    @property
    def _model_settings(self) -> dict[str, Any]:
        # `encoder` came later, and without one a checkpoint's identity stays as it was.
        return {k: v for k, v in super()._model_settings.items() if k != "encoder" or v}

    def _arguments(
        self, interactions: Callable[[], pl.DataFrame] = pl.DataFrame, log: EpochLog | None = None
    ) -> Arguments:
        """What the constructor asks for. Its `interactions` are the rows that it is fitted on."""
        extra = {
            **with_encoder(self.encoder),
            "log_epoch": Resource(lambda _: log or EpochLog()),
            "interactions": Resource(lambda _: interactions()),
            "seed": Resource(lambda _: self.seed),
        }
        seeds = [self.seed] if "seed" in self.model_fields_set else None
        return Arguments.of(self.plugin, self.options, extra, handles_for(self.uses, seeds))

    def _instance(
        self, inputs: Inputs, interactions: Callable[[], pl.DataFrame], log: EpochLog | None = None
    ) -> Any:
        offered = inputs.get(self._arguments(interactions, log))
        with requiring_replies():
            return constructed(self.plugin, offered | with_paths(self.options, inputs.locate))

    @contextmanager
    def _blamed(self, failure: str) -> Iterator[None]:
        try:
            yield
        except OutOfRoom:
            raise
        except FAILURES as error:
            raise WrongSettings(f"{self.plugin} {failure}. {self.plugin.describe(error)}") from None


def _saved(instance: Any) -> NamedArrays:
    with TemporaryDirectory() as name:
        try:
            instance.save(folder := Path(name))
        except Exception as error:
            # PyTorch and NumPy report a full disk without naming it.
            if disk_usage(name).free < _BYTES_LEFT_WHEN_FULL:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), name) from error
            raise
        return {
            _SAVED + path.relative_to(folder).as_posix(): np.fromfile(path, np.uint8)
            for path in sorted(filter(Path.is_file, folder.rglob("*")))
        }


def says_it_is_deterministic(plugin: Plugin) -> bool:
    """Whether a user's class has the attribute `deterministic = True`."""
    try:
        return getattr(plugin.load(), "deterministic", False) is True
    except InputError:
        return False  # Its own cells report this, and the others can run.


def as_plain_data(examples: Sequence[Example]) -> list[dict[str, Any]]:
    """Write examples as `fit` gets them: each is a request, with its `targets`."""
    return [request_of(e, None, e.depth) | {"targets": list(e.targets)} for e in examples]


def seed_libraries(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
