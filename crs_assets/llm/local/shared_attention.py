"""An attention that holds a prompt's keys and values once, however many rows go on from it.

On a CPU, reading them from memory is most of a step's time. Transformers calls `attend` in place of
its own attention, with its own cache turned off.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention

from crs_assets.llm.local.decoding import PADDING, Prefill
from crs_assets.llm.local.room import CacheLayer

_QUERIES_AT_ONCE = 256


@dataclass(frozen=True)
class Rules:
    """A layer's settings for turning attention scores into weights."""

    scale: float
    window: int | None
    softcap: float | None

    def weights(self, scores: Tensor, hidden: Tensor) -> Tensor:
        scaled = scores * self.scale
        if self.softcap:
            scaled = torch.tanh(scaled / self.softcap) * self.softcap
        return scaled.masked_fill_(hidden, -torch.inf).softmax(-1, torch.float32).to(scores.dtype)


def attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, **given: Any
) -> tuple[Tensor, None]:
    scale = given.get("scaling") or query.shape[-1] ** -0.5
    rules = Rules(scale, given.get("sliding_window"), given.get("softcap"))
    output: Tensor = given["memory"].attend(module, query, key, value, rules)
    return output.transpose(1, 2).contiguous(), None


@dataclass
class PromptMemory:
    """Keeps each layer's keys and values while one prompt is read."""

    layers: dict[Any, tuple[Tensor, Tensor]] = field(default_factory=dict)
    sizes: list[CacheLayer] = field(default_factory=list)

    def attend(self, layer: Any, query: Tensor, key: Tensor, value: Tensor, rules: Rules) -> Tensor:
        n_sharing, length = query.shape[1] // key.shape[1], key.shape[2]
        reach = rules.window or length
        self.layers[layer] = _last_tokens(key[0], reach), _last_tokens(value[0], reach)
        self.sizes.append(CacheLayer.of(key, value, rules.window))
        key, value = (states.repeat_interleave(n_sharing, dim=1) for states in (key, value))
        if not rules.softcap and length <= reach:
            return scaled_dot_product_attention(
                query, key, value, is_causal=True, scale=rules.scale
            )
        # The scores or the mask of a whole prompt would grow with the square of its length.
        places, blocks = torch.arange(length, device=key.device), []
        for start in range(0, length, _QUERIES_AT_ONCE):
            asking = slice(start, start + _QUERIES_AT_ONCE)
            seen = slice(max(0, start - reach + 1), asking.stop)
            age = places[asking, None] - places[seen]
            block = query[:, :, asking], key[:, :, seen], value[:, :, seen]
            blocks.append(_masked_attention(*block, (age < 0) | (age >= reach), rules))
        return torch.cat(blocks, dim=2)


def _last_tokens(states: Tensor, n_tokens: int) -> Tensor:
    """Copy the end of a layer's keys or values. A view would keep all of them alive."""
    return states[:, -n_tokens:].clone(memory_format=torch.contiguous_format)


def _masked_attention(
    query: Tensor, key: Tensor, value: Tensor, hidden: Tensor, rules: Rules
) -> Tensor:
    if not rules.softcap:
        return scaled_dot_product_attention(query, key, value, ~hidden, scale=rules.scale)
    heads = zip(query[0], key[0], value[0], strict=True)  # One at a time, to spare memory.
    return torch.stack([rules.weights(q @ k.T, hidden) @ v for q, k, v in heads])[None]


class SharedBatch:
    """A batch of rows that go on from shared prompts.

    Distinct prompts lie side by side, padded on the left. Each row holds only what it wrote.
    A layer's keys and values stay on that layer's device, which need not be the model's first.
    """

    def __init__(self, model: Any, prefills: Sequence[Prefill], room: int) -> None:
        distinct = list(dict.fromkeys(prefills))
        self._model, self._room, self._n_written = model, room, 0
        longest = max(prefill.n_tokens for prefill in distinct)
        self._n_tokens = torch.tensor([[r.n_tokens] for r in prefills], device=model.device)
        self._positions = self._n_tokens + torch.arange(-longest, 0, device=model.device)
        """The position in its row's text of each key, or a negative number for padding."""
        self._prompts: dict[Any, list[Tensor]] = {}
        for layer in list(distinct[0].state):
            keys, values = zip(*(prefill.take(layer) for prefill in distinct), strict=True)
            self._prompts[layer] = [_side_by_side(keys), _side_by_side(values)]
        self._written: dict[Any, list[Tensor]] = {}
        self._assign_slots([distinct.index(prefill) for prefill in prefills])

    def step(self, tokens: Tensor) -> Tensor:
        is_real = tokens != PADDING
        positions = self._n_tokens + is_real.cumsum(1) - 1
        self._n_tokens, self._n_written = positions[:, -1:] + 1, self._n_written + tokens.shape[1]
        self._positions = torch.cat([self._positions, positions.where(is_real, PADDING)], dim=1)
        of_keys = self._positions[:, None, None, None, :]
        self._age = positions[:, None, None, :, None] - of_keys
        self._is_unseen = (of_keys < 0) | (self._age < 0)
        output = self._model(
            tokens.clamp(min=0),
            position_ids=positions,
            use_cache=False,
            logits_to_keep=1,
            memory=self,
        )
        logits: Tensor = output.logits[:, -1]
        return logits

    def keep(self, rows: list[int]) -> None:
        prompts = self._prompt_of_row[rows].tolist()
        used = sorted(set(prompts))
        _select(self._written, rows)
        if len(used) < self._grid[0]:
            _select(self._prompts, used)
        self._n_tokens, self._positions = self._n_tokens[rows], self._positions[rows]
        self._assign_slots([used.index(prompt) for prompt in prompts])

    def attend(self, layer: Any, query: Tensor, key: Tensor, value: Tensor, rules: Rules) -> Tensor:
        prompt_keys, prompt_values = self._prompts[layer]
        own_keys, own_values = self._write(layer, key, value)
        queries = query.reshape(*key.shape[:2], -1, query.shape[-1])  # By the key head they share.
        scores = torch.cat([self._times(queries, prompt_keys.mT), queries @ own_keys.mT], dim=-1)
        hidden = self._is_unseen | (self._age >= rules.window) if rules.window else self._is_unseen
        hidden = hidden[..., -scores.shape[-1] :].to(key.device)  # A window keeps the last keys.
        weights = rules.weights(scores.unflatten(2, (-1, query.shape[2])), hidden).flatten(2, 3)
        of_prompt, of_own = weights.split([prompt_keys.shape[2], self._n_written], -1)
        output: Tensor = self._times(of_prompt, prompt_values) + of_own @ own_values
        return output.reshape(*query.shape[:3], -1)

    def _times(self, of_rows: Tensor, of_prompts: Tensor) -> Tensor:
        """Multiply each row's matrices by its prompt's matrices, in one product for each prompt."""
        _, heads, height, width = of_rows.shape
        (n_prompts, n_slots), device = self._grid, of_rows.device
        slots = self._prompt_of_row.to(device), slice(None), self._slots.to(device)
        by_slot = of_rows.new_zeros(n_prompts, heads, n_slots, height, width)
        by_slot[slots] = of_rows
        return (by_slot.flatten(2, 3) @ of_prompts).unflatten(2, (n_slots, height))[slots]  # type: ignore[no-any-return]

    def _write(self, layer: Any, *new: Tensor) -> list[Tensor]:
        stores = self._written.get(layer) or [each[:, :, :0] for each in new]
        while stores[0].shape[2] < self._n_written:  # Padding takes room too.
            stores = self._written[layer] = [pad(each, (0, 0, 0, self._room)) for each in stores]
        for store, each in zip(stores, new, strict=True):
            store[:, :, self._n_written - each.shape[2] : self._n_written] = each
        return [store[:, :, : self._n_written] for store in stores]

    def _assign_slots(self, prompt_of_row: list[int]) -> None:
        taken: Counter[int] = Counter()
        slots = []
        for prompt in prompt_of_row:
            slots.append(taken[prompt])
            taken[prompt] += 1
        self._grid = len(taken), max(taken.values())
        self._prompt_of_row = torch.tensor(prompt_of_row, device=self._model.device)
        self._slots = torch.tensor(slots, device=self._model.device)


def _side_by_side(states: Sequence[Tensor]) -> Tensor:
    if len(states) == 1:
        return states[0][None]  # No copy, since its prefill may be kept for another batch.
    longest = max(each.shape[1] for each in states)
    return torch.stack([pad(each, (0, 0, longest - each.shape[1], 0)) for each in states])


def _select(by_layer: dict[Any, list[Tensor]], indexes: list[int]) -> None:
    for layer, stores in by_layer.items():
        by_layer[layer] = [store[indexes] for store in stores]
