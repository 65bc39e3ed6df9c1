"""The function with which a user's class records each epoch of its training."""

import time
from collections.abc import Callable
from math import isfinite
from typing import SupportsFloat

from crs_assets.core.progress import Progress, silent
from crs_assets.errors import InputError, WrongSettings
from crs_assets.study.components.learner import RECOMMEND, StageEpoch


class EpochLog:
    """Records the epochs of `fit`. A constructor gets it as `log_epoch`."""

    def __init__(self, progress: Progress = silent) -> None:
        self.curve: list[StageEpoch] = []
        self._progress, self._last_ended = progress, 0.0
        self._validate: Callable[[], float] | None = None

    def begin(self, validate: Callable[[], float]) -> None:
        self._validate, self._last_ended = validate, time.monotonic()

    def __call__(
        self,
        loss: SupportsFloat,
        validation_loss: SupportsFloat | None = None,
        *,
        validate: bool = False,
        stage: str = RECOMMEND,
    ) -> float | None:
        """Record that an epoch has ended.

        Args:
            loss: the epoch's loss on the training data.
            validation_loss: its loss on the validation data, if you have one.
            validate: call `rank` on the validation examples, and record and return its NDCG@10.
            stage: the name of the stage, for a model that is trained in several.
        """
        if self._validate is None:
            raise InputError("`log_epoch` can be called only during `fit`.")
        losses = float(loss), None if validation_loss is None else float(validation_loss)
        if not all(isfinite(each) for each in losses if each is not None):
            raise WrongSettings("The loss is no longer a number. Lower the learning rate.")
        ndcg = self._validate() if validate else None
        began, self._last_ended = self._last_ended, time.monotonic()
        epoch = StageEpoch(
            stage=stage,
            loss=losses[0],
            validation_loss=losses[1],
            validation_ndcg_10=ndcg,
            seconds=round(self._last_ended - began, 2),
        )
        self.curve.append(epoch)
        score = "" if ndcg is None else f", validation NDCG@10 {ndcg:.4f}"
        n_done = len(self.curve)
        self._progress(n_done, n_done + 1, f"epochs or more, {stage}, loss {epoch.loss:.4g}{score}")
        return ndcg
