"""Batched decoding, in which the trials of a prompt share one prefill.

`generate` cannot give each row its own seed, hand over an answer before its batch ends, or read a
prompt once for many trials, so the loop is here. It also writes the tokens that a constraint forces
without asking the model, which then reads several of them in one step.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from crs_assets.llm.local.room import CacheLayer
from crs_assets.llm.probabilities import N_LIKELIEST
from crs_assets.llm.replies import Sampling

_DROP_FINISHED_AT = 0.1  # Dropping rows copies their state, so wait until this share has finished.
_TOKENS_PER_STEP = 64  # Up to about here, a step's time goes to reading the weights.
PADDING = -1


@dataclass(eq=False)
class Prefill:
    """The model's state after a prompt."""

    n_tokens: int
    state: dict[Any, Any]
    logits: torch.Tensor
    is_needed_again: bool = True
    """Whether another batch may follow the next one. If not, that batch takes the state over."""

    def take(self, part: Any) -> Any:
        """Get a part of the state for a batch, which is then its only holder if it is the last."""
        return self.state[part] if self.is_needed_again else self.state.pop(part)


class Batch(Protocol):
    def step(self, tokens: torch.Tensor) -> torch.Tensor:
        """Give each row its next tokens, padded on the left, and get the logits that follow."""

    def keep(self, rows: list[int]) -> None: ...


class Runner(Protocol):
    """Runs a model over a prompt, and starts batches that continue from prompts."""

    most_rows: int
    longest_in_a_batch: int
    """The most tokens that a row can have without changing the others of its batch."""
    cache_layers: list[CacheLayer]
    """What each layer keeps of a text. It is known once a prompt has been read."""

    def prefill(self, tokens: list[int]) -> Prefill: ...

    def start(self, prefills: Sequence[Prefill], room: int) -> Batch:
        """Start a batch with a row for each prefill, and room for that many more tokens."""


class Constraint(Protocol):
    """Tracks which tokens may come next in one answer."""

    @property
    def allowed(self) -> list[int] | NDArray[np.int64]: ...

    @property
    def is_done(self) -> bool: ...

    def advance(self, token: int) -> None: ...


@dataclass
class Row:
    """One answer that is being decoded, as a row of a batch."""

    call_key: str
    prefill: Prefill
    random: Random
    constraint: Constraint | None = None
    tokens: list[int] = field(default_factory=list)
    finish_reason: str | None = None
    watch: Callable[[list[int]], None] | None = None
    n_read: int = 0
    """How many of the row's tokens the model has been given."""
    likeliest: list[list[tuple[int, float]]] | None = None
    """If it is a list, it gains the likeliest tokens of each place, and their log-probabilities."""

    @property
    def needs_a_choice(self) -> bool:
        return self.finish_reason is None and self.n_read == len(self.tokens)

    def write(self, token: int, most_tokens: int, stops: set[int]) -> None:
        """Add this token, and those after it for which the constraint leaves no choice."""
        self._add(token, most_tokens, stops)
        while self.constraint and not self.finish_reason and len(self.constraint.allowed) == 1:
            self.random.random()  # Each token takes a draw, so that a seed gives one answer.
            self._add(int(self.constraint.allowed[0]), most_tokens, stops)

    def read(self, width: int) -> list[int]:
        """Take up to this many of the tokens that the model has not been given, with padding."""
        unread = self.tokens[self.n_read :][:width]
        self.n_read += len(unread)
        return [PADDING] * (width - len(unread)) + unread

    def _add(self, token: int, most_tokens: int, stops: set[int]) -> None:
        self.tokens.append(token)
        if self.watch:
            self.watch(self.tokens)
        if self.constraint:
            self.constraint.advance(token)
        is_whole = self.constraint.is_done if self.constraint else token in stops
        if is_whole or len(self.tokens) == most_tokens:
            self.finish_reason = "stop" if is_whole else "length"


@torch.inference_mode()
def decode(runner: Runner, rows: list[Row], sampling: Sampling, stops: set[int]) -> Iterator[Row]:
    """Yield each row as it finishes."""
    batch = runner.start([row.prefill for row in rows], sampling.most_tokens)
    logits = torch.stack([row.prefill.logits for row in rows])
    while True:
        indexes = [index for index, row in enumerate(rows) if row.needs_a_choice]
        choosing = [rows[index] for index in indexes]
        chosen = _choose(_constrained(logits[indexes], choosing), choosing, sampling.temperature)
        for index, row, token in zip(indexes, choosing, chosen.tolist(), strict=True):
            if row.likeliest is not None:
                best = logits[index].float().log_softmax(-1).topk(N_LIKELIEST)
                row.likeliest.append(
                    [*zip(best.indices.tolist(), best.values.tolist(), strict=True)]
                )
            row.write(token, sampling.most_tokens, stops)
            if row.finish_reason:
                yield row
        going = [index for index, row in enumerate(rows) if row.finish_reason is None]
        if not going:
            return
        most_unread = max(len(rows[index].tokens) - rows[index].n_read for index in going)
        if len(going) <= len(rows) * (1 - _DROP_FINISHED_AT):
            rows = [rows[index] for index in going]
            batch.keep(going)
        width = min(most_unread, max(1, _TOKENS_PER_STEP // len(rows)))
        logits = batch.step(torch.tensor([row.read(width) for row in rows], device=logits.device))


def _constrained(logits: torch.Tensor, rows: Sequence[Row]) -> torch.Tensor:
    for scores, row in zip(logits, rows, strict=True):
        if row.constraint:
            allowed = torch.as_tensor(row.constraint.allowed, device=scores.device)
            kept = scores[allowed]
            scores.fill_(-torch.inf)[allowed] = kept
    return logits


def _choose(logits: torch.Tensor, rows: Sequence[Row], temperature: float | None) -> torch.Tensor:
    """Choose each row's next token, with its own generator, so that no other row affects it."""
    if not temperature:
        return logits.argmax(dim=-1)
    cumulative = torch.softmax(logits.float() / temperature, dim=-1).cumsum(dim=-1)
    draws = torch.tensor([row.random.random() for row in rows], device=logits.device)
    return torch.searchsorted(cumulative, draws[:, None] * cumulative[:, -1:]).squeeze(-1)


@torch.inference_mode()
def log_likelihoods(
    runner: Runner, prefill: Prefill, texts: Sequence[list[int]], batch_size: int
) -> list[float]:
    """Score each text as a continuation of one prefill. Texts of like length share a batch."""
    order = sorted(range(len(texts)), key=lambda n: len(texts[n]))
    size = min(batch_size, runner.most_rows)
    totals: dict[int, float] = {}
    for start in range(0, len(order), size):
        numbers = order[start : start + size]
        totals |= zip(numbers, _of_batch(runner, prefill, [texts[n] for n in numbers]), strict=True)
    return [totals[number] for number in range(len(texts))]


def _of_batch(runner: Runner, prefill: Prefill, texts: list[list[int]]) -> list[float]:
    longest, device = max(map(len, texts)), prefill.logits.device
    tokens = torch.tensor([text + [0] * (longest - len(text)) for text in texts], device=device)
    lengths = torch.tensor(list(map(len, texts)), device=device)
    batch = runner.start([prefill] * len(texts), longest)
    logits = prefill.logits.expand(len(texts), -1)
    totals = torch.zeros(len(texts), device=device)
    for place in range(longest):
        if place:
            logits = batch.step(tokens[:, place - 1, None])
        of_token = logits.float().log_softmax(-1).gather(1, tokens[:, place, None])[:, 0]
        totals += of_token.where(place < lengths, 0)
    return list(totals.tolist())
