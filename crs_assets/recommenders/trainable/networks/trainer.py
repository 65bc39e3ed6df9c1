"""Trains a network in stages, with early stopping, the best epoch's weights, and checkpoints."""

import io
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import ceil, isfinite
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile
from zlib import crc32

import torch
from torch import Tensor, nn

from crs_assets.core.progress import Progress
from crs_assets.core.storage.files import report_damage, write_atomically
from crs_assets.errors import InputError, WrongSettings
from crs_assets.recommenders.trainable.networks.trainable import NetworkLearner
from crs_assets.study.components.learner import RECOMMEND, Epoch, StageEpoch

SECONDS_BETWEEN_CHECKPOINTS = 30
"""The least time between checkpoints, since saving after every short epoch would cost too much."""
Loss = Callable[[list[int]], Tensor]
"""A function that returns the mean loss of the examples at the given indexes."""
_SETTINGS_OF_A_MODEL = "epochs", "patience", "batch_size", "learning_rate"


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One stage of training: a network and a loss. Without validation, the last epoch is kept."""

    name: str
    network: nn.Module
    loss: Loss
    n_examples: int
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    max_gradient_norm: float | None = None
    warmup_share: float | None = None
    """If given, the learning rate rises over this share of the steps, and then falls to zero."""
    validation_ndcg: Callable[[], float] | None = None
    validation_loss: Callable[[], float] | None = None
    patience: int | None = None

    @classmethod
    def of(
        cls, spec: NetworkLearner, name: str, network: nn.Module, loss: Loss, n: int, **others: Any
    ) -> "Stage":
        """Make a stage of `n` examples with the settings of `spec`, overridden by `others`."""
        usual = {key: getattr(spec, key) for key in _SETTINGS_OF_A_MODEL}
        return cls(name=name, network=network, loss=loss, n_examples=n, **(usual | others))

    @property
    def n_batches(self) -> int:
        return ceil(self.n_examples / self.batch_size)

    def rate_at(self, step: int) -> float:
        if self.warmup_share is None:
            return self.learning_rate
        done = (step + 0.5) / (self.epochs * self.n_batches)
        if done < self.warmup_share:
            return self.learning_rate * done / self.warmup_share
        return self.learning_rate * (1 - done) / (1 - self.warmup_share)


@dataclass
class Trainer:
    """Runs the stages of one training, and records each epoch."""

    folder: Path
    """Where each stage's state is kept until the whole training has ended."""
    seed: int
    progress: Progress
    curve: list[StageEpoch] = field(default_factory=list)
    stopped_by: str | None = None
    _trained: dict[int, Tensor] = field(default_factory=dict)

    @property
    def n_parameters(self) -> int:
        """How many weights the stages have trained. One that two stages share counts once."""
        return sum(weights.numel() for weights in self._trained.values())

    @property
    def epochs(self) -> list[Epoch]:
        return [Epoch(**dict(epoch)) for epoch in self.curve if epoch.stage == RECOMMEND]

    def aside(self) -> "Trainer":
        """Make a trainer for networks that are thrown away, and so count as no parameters."""
        return replace(self, _trained={})

    def run(self, stage: Stage) -> int:
        """Train a stage, leave its best weights in the network, and return that epoch's number."""
        if not stage.n_examples:
            raise InputError(
                f"The training dialogues give no example for the stage '{stage.name}'."
            )
        self._trained |= {
            id(each): each for each in stage.network.parameters() if each.requires_grad
        }
        run = _Run(stage, self.folder / f"{stage.name}.pt")
        saved = time.monotonic()
        while not run.is_over:
            self.reseed(stage.name, len(run.curve))
            run.train_epoch(self.progress)
            if run.is_over or time.monotonic() - saved >= SECONDS_BETWEEN_CHECKPOINTS:
                run.save()
                saved = time.monotonic()
        stage.network.load_state_dict(run.best_weights)
        stage.network.zero_grad()
        stage.network.eval()
        self.reseed(stage.name, "end")
        self.curve.extend(run.curve)
        if stage.name == RECOMMEND:
            self.stopped_by = "epochs" if len(run.curve) == stage.epochs else "validation"
        return run.best_epoch

    def reseed(self, *place: object) -> None:
        """Seed torch by the stage and epoch, so that neither a resume nor other stages matter."""
        torch.manual_seed(crc32(repr([self.seed, *place]).encode()))


class _Run:
    """The progress of one stage, which resumes from its checkpoint if there is one."""

    def __init__(self, stage: Stage, path: Path) -> None:
        self._stage, self._path = stage, path
        self._optimizer = torch.optim.AdamW(
            stage.network.parameters(), weight_decay=stage.weight_decay, fused=True
        )
        self.curve: list[StageEpoch] = []
        self.best_weights: dict[str, Tensor] = {}
        if path.exists() and _is_whole(path):
            state = torch.load(path, map_location="cpu", weights_only=True)
            self.curve, self.best_weights = [StageEpoch(**e) for e in state["curve"]], state["best"]
            if not self.is_over:
                stage.network.load_state_dict(state["weights"])
                self._optimizer.load_state_dict(state["optimizer"])

    @property
    def best_epoch(self) -> int:
        merits = [_merit(epoch, number) for number, epoch in enumerate(self.curve)]
        return merits.index(max(merits)) + 1 if merits else 0

    @property
    def is_over(self) -> bool:
        n_done, stage = len(self.curve), self._stage
        return n_done >= stage.epochs or n_done - self.best_epoch == stage.patience

    def train_epoch(self, progress: Progress) -> None:
        stage, started = self._stage, time.monotonic()
        stage.network.train()
        losses = []
        for step, loss in self._steps():
            losses.append(loss)
            epoch_so_far = f"epoch {len(self.curve) + 1}, loss {sum(losses) / len(losses):.4g}"
            detail = f"steps at most, {stage.name}, {epoch_so_far}{self._last_score}"
            progress(step + 1, stage.epochs * stage.n_batches, detail)
        stage.network.eval()
        with torch.no_grad():
            epoch = StageEpoch(
                stage=stage.name,
                loss=sum(losses) / len(losses),
                validation_loss=stage.validation_loss() if stage.validation_loss else None,
                validation_ndcg_10=stage.validation_ndcg() if stage.validation_ndcg else None,
                seconds=round(time.monotonic() - started, 2),
            )
        self.curve.append(epoch)
        if self.best_epoch == len(self.curve):
            self.best_weights = {k: v.clone() for k, v in stage.network.state_dict().items()}

    def save(self) -> None:
        state: dict[str, Any] = {"curve": list(map(dict, self.curve)), "best": self.best_weights}
        if not self.is_over:
            state["weights"] = self._stage.network.state_dict()
            state["optimizer"] = self._optimizer.state_dict()
        torch.save(state, content := io.BytesIO())
        write_atomically(self._path, content.getvalue())

    def _steps(self) -> Iterator[tuple[int, float]]:
        stage = self._stage
        batches = torch.randperm(stage.n_examples).split(stage.batch_size)
        for step, batch in enumerate(batches, len(self.curve) * stage.n_batches):
            self._optimizer.param_groups[0]["lr"] = stage.rate_at(step)
            self._optimizer.zero_grad()
            loss = stage.loss(batch.tolist())
            if not isfinite(loss.item()):
                raise WrongSettings(
                    f"In the stage '{stage.name}', the loss is no longer a number. Lower the "
                    "learning rate."
                )
            loss.backward()
            if stage.max_gradient_norm:
                nn.utils.clip_grad_norm_(stage.network.parameters(), stage.max_gradient_norm)
            self._optimizer.step()
            yield step, loss.item()

    @property
    def _last_score(self) -> str:
        score = self.curve[-1].validation_ndcg_10 if self.curve else None
        return "" if score is None else f", validation NDCG@10 {score:.4f}"


def mean_loss(loss: Loss, n_examples: int, batch_size: int) -> float:
    """Compute the mean loss over all examples, in batches."""
    batches = [batch.tolist() for batch in torch.arange(n_examples).split(batch_size)]
    return sum(loss(batch).item() * len(batch) for batch in batches) / n_examples


def _merit(epoch: StageEpoch, number: int) -> float:
    if epoch.validation_ndcg_10 is not None:
        return epoch.validation_ndcg_10
    return number if epoch.validation_loss is None else -epoch.validation_loss


def _is_whole(checkpoint: Path) -> bool:
    """Check a checkpoint's checksums, which torch writes but does not verify."""
    with suppress(BadZipFile), ZipFile(checkpoint) as archive:
        if archive.testzip() is None:
            return True
    report_damage(checkpoint, "That stage is trained from its start.")
    return False
