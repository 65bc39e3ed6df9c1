"""Batched decoding, in which the trials of a prompt share one prefill.

`generate` cannot give each row its own seed, hand over an answer before its batch ends, or read a
prompt once for many trials, so the loop is here.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, Protocol

import torch

from crs_assets.llm.backend import Sampling
from crs_assets.llm.local.constrained_decoding import TitleConstraint

_DROP_FINISHED_AT = 0.1  # Dropping rows copies their state, so wait until this share has finished.


@dataclass(frozen=True, eq=False)
class Prefill:
    """The model's state after a prompt."""

    n_tokens: int
    state: Any
    logits: torch.Tensor


class Batch(Protocol):
    def step(self, tokens: torch.Tensor) -> torch.Tensor:
        """Give each row its next token, and get the logits of the one after."""

    def keep(self, rows: list[int]) -> None: ...


class Runner(Protocol):
    """A way to run a model."""

    most_rows: int

    def prefill(self, tokens: list[int]) -> Prefill: ...

    def start(self, prefills: Sequence[Prefill], room: int) -> Batch:
        """Start a batch with a row for each prefill, and room for that many more tokens."""


@dataclass
class Row:
    """One answer that is being decoded, as a row of a batch."""

    call_key: str
    prefill: Prefill
    random: Random
    constraint: TitleConstraint | None = None
    tokens: list[int] = field(default_factory=list)
    finish_reason: str | None = None
    watch: Callable[[list[int]], None] | None = None


@torch.inference_mode()
def decode(runner: Runner, rows: list[Row], sampling: Sampling, stops: set[int]) -> Iterator[Row]:
    """Yield each row as it finishes."""
    batch = runner.start([row.prefill for row in rows], sampling.most_tokens)
    logits = torch.stack([row.prefill.logits for row in rows])
    while True:
        chosen = _choose(_constrained(logits, rows), rows, sampling.temperature or 0)
        for row, token in zip(rows, chosen.tolist(), strict=True):
            if row.finish_reason is None:
                row.tokens.append(token)
                if row.watch:
                    row.watch(row.tokens)
                if row.constraint:
                    row.constraint.advance(token)
                is_whole = row.constraint.is_done if row.constraint else token in stops
                if is_whole or len(row.tokens) == sampling.most_tokens:
                    row.finish_reason = "stop" if is_whole else "length"
                    yield row
        going = [index for index, row in enumerate(rows) if row.finish_reason is None]
        if not going:
            return
        if len(going) <= len(rows) * (1 - _DROP_FINISHED_AT):
            rows, chosen = [rows[index] for index in going], chosen[going]
            batch.keep(going)
        logits = batch.step(chosen)


def _constrained(logits: torch.Tensor, rows: Sequence[Row]) -> torch.Tensor:
    for scores, row in zip(logits, rows, strict=True):
        if row.constraint and row.finish_reason is None:
            allowed = row.constraint.allowed
            kept = scores[allowed]
            scores.fill_(-torch.inf)[allowed] = kept
    return logits


def _choose(logits: torch.Tensor, rows: Sequence[Row], temperature: float) -> torch.Tensor:
    """Choose each row's next token, with its own generator, so that no other row affects it."""
    if temperature == 0:
        return logits.argmax(dim=-1)
    cumulative = torch.softmax(logits.float() / temperature, dim=-1).cumsum(dim=-1)
    draws = torch.tensor([[row.random.random()] for row in rows], device=logits.device)
    return torch.searchsorted(cumulative, draws * cumulative[:, -1:]).squeeze(-1)
