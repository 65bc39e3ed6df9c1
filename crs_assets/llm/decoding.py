"""Batched decoding with a transformers model, in which the trials of a prompt share its reading.

`generate` cannot give each row its own seed, hand over an answer before its batch ends, or read a
prompt once for many trials, so the loop is here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

import torch
from transformers import Cache, DynamicCache, DynamicLayer

from crs_assets.llm.protocol import Sampling

_DROP_FINISHED_AT = 0.2  # Dropping rows copies the cache, so wait until this share has finished.


@dataclass(frozen=True)
class Reading:
    """The model's state after a prompt."""

    n_tokens: int
    layers: list[tuple[torch.Tensor, torch.Tensor]]
    logits: torch.Tensor


@dataclass
class Row:
    call_key: str
    reading: Reading
    random: Random
    tokens: list[int] = field(default_factory=list)
    finish_reason: str | None = None


@torch.inference_mode()
def read_prompt(model: Any, tokens: list[int]) -> Reading:
    """Prompts are read one at a time, so no work goes into padding."""
    cache = DynamicCache()
    prompt = torch.tensor([tokens], device=model.device)
    output = model(input_ids=prompt, cache=cache, use_cache=True, logits_to_keep=1)
    layers = [(layer.keys[0], layer.values[0]) for layer in cache.layers]
    return Reading(len(tokens), layers, output.logits[0, -1])


@torch.inference_mode()
def decode(model: Any, rows: list[Row], sampling: Sampling, stops: set[int]) -> Iterator[Row]:
    """Yield each row as it finishes."""
    batch = _Batch(model, [row.reading for row in rows], sampling.max_tokens)
    logits = torch.stack([row.reading.logits for row in rows])
    while True:
        chosen = _choose(logits, rows, sampling.temperature)
        for row, token in zip(rows, chosen.tolist(), strict=True):
            if row.finish_reason is None:
                row.tokens.append(token)
                if token in stops or len(row.tokens) == sampling.max_tokens:
                    row.finish_reason = "stop" if token in stops else "length"
                    yield row
        going = [index for index, row in enumerate(rows) if row.finish_reason is None]
        if not going:
            return
        if len(going) <= len(rows) * (1 - _DROP_FINISHED_AT):
            rows, chosen = [rows[index] for index in going], chosen[going]
            batch.keep(going)
        logits = batch.step(chosen)


def _choose(logits: torch.Tensor, rows: Sequence[Row], temperature: float) -> torch.Tensor:
    """Each row draws from its own generator, so its answer does not depend on its neighbours."""
    if temperature == 0:
        return logits.argmax(dim=-1)
    cumulative = torch.softmax(logits.float() / temperature, dim=-1).cumsum(dim=-1)
    draws = torch.tensor([[row.random.random()] for row in rows], device=logits.device)
    return torch.searchsorted(cumulative, draws * cumulative[:, -1:]).squeeze(-1)


class _Batch:
    """Readings side by side, padded on the left."""

    def __init__(self, model: Any, readings: Sequence[Reading], room: int) -> None:
        self.model = model
        self.positions = torch.tensor([[r.n_tokens] for r in readings], device=model.device)
        self.length = max(reading.n_tokens for reading in readings)
        columns = torch.arange(self.length + room, device=model.device)
        self.mask = columns >= self.length - self.positions
        by_layer = zip(*(reading.layers for reading in readings), strict=True)
        self.cache = Cache(layers=[_RoomyLayer(layer, self.length, room) for layer in by_layer])

    def step(self, tokens: torch.Tensor) -> torch.Tensor:
        self.length += 1
        output = self.model(
            input_ids=tokens[:, None],
            attention_mask=self.mask[:, : self.length],
            position_ids=self.positions,
            cache=self.cache,
            use_cache=True,
        )
        self.positions = self.positions + 1
        logits: torch.Tensor = output.logits[:, -1]
        return logits

    def keep(self, rows: list[int]) -> None:
        self.positions, self.mask = self.positions[rows], self.mask[rows]
        for layer in self.cache.layers:
            layer.keep(rows)


class _RoomyLayer(DynamicLayer):  # type: ignore[misc]
    """A cache that grows in place. The stock one copies all of itself for every token."""

    def __init__(
        self, readings: Sequence[tuple[torch.Tensor, torch.Tensor]], length: int, room: int
    ) -> None:
        super().__init__()
        self.stores = [_padded(states, length, room) for states in zip(*readings, strict=True)]
        self.device, self.is_initialized = self.stores[0].device, True
        self._show(length)

    def update(
        self, keys: torch.Tensor, values: torch.Tensor, *args: Any, **kwargs: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        start = self.get_seq_length()
        for store, new in zip(self.stores, (keys, values), strict=True):
            store[:, :, start : start + 1] = new
        self._show(start + 1)
        return self.keys, self.values

    def keep(self, rows: list[int]) -> None:
        self.stores = [store[rows] for store in self.stores]
        self._show(self.get_seq_length())

    def _show(self, length: int) -> None:
        self.keys, self.values = (store[:, :, :length] for store in self.stores)


def _padded(states: Sequence[torch.Tensor], length: int, room: int) -> torch.Tensor:
    heads, _, width = states[0].shape
    store = states[0].new_zeros((len(states), heads, length + room, width))
    for row, state in enumerate(states):
        store[row, :, length - state.shape[1] : length] = state
    return store
