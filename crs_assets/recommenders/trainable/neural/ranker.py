"""The ranker of `neural`: a small network that scores an item by all of its signals at once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from crs_assets.recommenders.trainable.hybrid_signals import Signals
from crs_assets.recommenders.trainable.networks.quick_layers import quick_products
from crs_assets.recommenders.trainable.networks.tensors import NEVER
from crs_assets.recommenders.trainable.networks.trainer import Stage

RANKER = "ranker"
"""The name of its stage, and the prefix of its arrays."""
_WIDTH, _EPOCHS, _BATCH_SIZE, _LEARNING_RATE, _WEIGHT_DECAY = 128, 6, 32, 0.006, 0.3
_N_SAMPLED = 400
_TRUST_IN_NETWORK, _SPEED_OF_DIRECT = 0.75, 0.2


class Ranker(nn.Module):
    """Corrects the first signal, a network's log-probability, by what all the signals say."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self.names, n_signals = list(names), len(names)
        self.mean, self.spread = nn.Buffer(torch.zeros(n_signals)), nn.Buffer(torch.ones(n_signals))
        self.direct, last = nn.Linear(n_signals, 1), nn.Linear(_WIDTH // 4, 1)
        self.mixed = nn.Sequential(
            nn.Linear(n_signals, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, _WIDTH // 4), nn.ReLU(), last
        )
        nn.init.zeros_(self.direct.weight)
        nn.init.zeros_(last.weight)

    def forward(self, signals: Tensor) -> Tensor:
        """Compute the items' logits from their signals, which lie along the last axis."""
        scaled = (signals - self.mean) / self.spread
        # Matches of words are mostly zero, and then dozens of deviations high.
        damped = scaled.abs().log1p().copysign(scaled)
        with quick_products():
            correction: Tensor = self.mixed(damped) + _SPEED_OF_DIRECT * self.direct(damped)
        return _TRUST_IN_NETWORK * signals[..., 0] + correction[..., 0]

    def of(self, signals: Signals, is_named: Any) -> Tensor:
        """Compute the log-probabilities of the items that each conversation has not named."""
        known = {name: signals[name] for name in self.names}
        tables = (_table(known, row, is_named.shape) for row in range(len(is_named)))
        logits = torch.stack([self(torch.tensor(table).T) for table in tables])
        return logits.masked_fill(torch.tensor(is_named), NEVER).log_softmax(1)


class Sample(NamedTuple):
    """The items from which the ranker learns of one example, with a row for each."""

    names: list[str]
    """The signals' names, in the order of the columns."""
    signals: Any
    is_target: Any
    log_count: Any
    """The log of the number of items that each row stands for."""


def samples_of(signals: Signals, is_named: Any, is_target: Any) -> list[Sample]:
    """Draw each example's targets and some other new items, by priority sampling.

    An item is likely to be drawn if the network favours it, or if a signal of it stands out.
    """
    names, samples = list(signals), []
    for row, (named, wanted) in enumerate(zip(is_named, is_target, strict=True)):
        table = _table(signals, row, is_named.shape)
        heights = (table - table.mean(1, keepdims=True)) / (table.std(1, keepdims=True) + 1e-6)
        interest = np.exp(table[0] * _TRUST_IN_NETWORK), np.maximum(heights.max(0), 1) ** 3
        weights = sum(each / each.sum() for each in interest) * ~named
        priorities = np.where(
            wanted, np.inf, weights / (1 - torch.rand(len(named)).numpy(force=True))
        )
        order = np.argsort(-priorities)
        drawn, least = order[:_N_SAMPLED], priorities[order[_N_SAMPLED:]].max(initial=0)
        counts = np.where(wanted, 1, np.maximum(least / (weights + 1e-30), 1))[drawn]
        log_count = np.where(named[drawn], NEVER, np.log(counts)).astype(np.float32)
        samples.append(Sample(names, table.T[drawn].astype(np.float16), wanted[drawn], log_count))
    return samples


def ranker_stage(ranker: Ranker, samples: Sequence[Sample]) -> Stage:
    """Scale a new ranker to the samples' signals, and make the stage that trains it on them."""
    _, *columns = zip(*samples, strict=True)
    signals, is_target, log_count = (torch.as_tensor(np.stack(column)) for column in columns)
    spread, mean = torch.std_mean(signals[:: 1 + len(signals) // 2000].float(), (0, 1))
    ranker.mean.copy_(mean)
    ranker.spread.copy_(spread.where(spread > 1e-4, torch.inf))

    def loss(batch: list[int]) -> Tensor:
        chances: Tensor = (ranker(signals[batch].float()) + log_count[batch]).log_softmax(1)
        return -chances[is_target[batch]].mean()

    return Stage(
        name=RANKER,
        network=ranker,
        loss=loss,
        n_examples=len(samples),
        epochs=_EPOCHS,
        batch_size=_BATCH_SIZE,
        learning_rate=_LEARNING_RATE,
        weight_decay=_WEIGHT_DECAY,
        warmup_share=0.1,
    )


def _table(signals: Signals, row: int, shape: tuple[int, int]) -> Any:
    """Make a table of one conversation's signals, with a column for each item."""
    rows = [np.broadcast_to(scores, shape)[row] for scores in signals.values()]
    return np.stack(rows, dtype=np.float32)
