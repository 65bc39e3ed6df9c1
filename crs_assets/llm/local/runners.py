"""The two ways to run a transformers model, and the choice between them.

The batched one holds a prompt's keys and values once, however many rows go on from it. On a CPU,
reading them from memory is most of a step's time. Transformers then calls `attend` in place of its
own attention, with its own cache turned off.
"""

import copy
import inspect
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface

from crs_assets.llm.local.decoding import PADDING, Prefill, Runner

_SHARED_ATTENTION = "crs_shared_prompt"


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
    has_window: bool = False

    def attend(self, layer: Any, query: Tensor, key: Tensor, value: Tensor, rules: Rules) -> Tensor:
        self.layers[layer] = key[0], value[0]
        self.has_window |= rules.window is not None
        n_sharing, length = query.shape[1] // key.shape[1], key.shape[2]
        key, value = (states.repeat_interleave(n_sharing, dim=1) for states in (key, value))
        if not rules.softcap and length <= (rules.window or length):
            return scaled_dot_product_attention(
                query, key, value, is_causal=True, scale=rules.scale
            )
        places = torch.arange(length, device=key.device)
        age = places[:, None] - places
        hidden = (age < 0) | (age >= (rules.window or length))
        heads = zip(query[0], key[0], value[0], strict=True)  # One at a time, to spare memory.
        return torch.stack([rules.weights(q @ k.T, hidden) @ v for q, k, v in heads])[None]


class SharedBatch:
    """A batch of rows that go on from shared prompts.

    Distinct prompts lie side by side, padded on the left. Each row holds only what it wrote.
    """

    def __init__(self, model: Any, prefills: Sequence[Prefill], room: int) -> None:
        distinct = list(dict.fromkeys(prefills))
        self._model, self._room, self._n_written = model, room, 0
        self._length = max(prefill.n_tokens for prefill in distinct)
        self._n_tokens = torch.tensor([[r.n_tokens] for r in prefills], device=model.device)
        self._positions = self._n_tokens + torch.arange(-self._length, 0, device=model.device)
        """The position in its row's text of each key, or a negative number for padding."""
        self._prompts = {
            layer: [self._side_by_side([r.state[layer][n] for r in distinct]) for n in (0, 1)]
            for layer in distinct[0].state
        }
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
        weights = rules.weights(scores.unflatten(2, (-1, query.shape[2])), hidden).flatten(2, 3)
        of_prompt, of_own = weights.split([self._length, self._n_written], -1)
        output: Tensor = self._times(of_prompt, prompt_values) + of_own @ own_values
        return output.reshape(*query.shape[:3], -1)

    def _times(self, of_rows: Tensor, of_prompts: Tensor) -> Tensor:
        """Multiply each row's matrices by its prompt's matrices, in one product for each prompt."""
        _, heads, height, width = of_rows.shape
        (n_prompts, n_slots), slots = self._grid, (self._prompt_of_row, slice(None), self._slots)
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

    def _side_by_side(self, states: list[Tensor]) -> Tensor:
        return torch.stack([pad(each, (0, 0, self._length - each.shape[1], 0)) for each in states])


def _select(by_layer: dict[Any, list[Tensor]], indexes: list[int]) -> None:
    for layer, stores in by_layer.items():
        by_layer[layer] = [store[indexes] for store in stores]


_PROBE = [5, 17, 3, 42, 8, 23, 11, 30]
_PLAIN_LAYERS = {"full_attention", "sliding_attention"}


def runner_for(model: Any) -> Runner:
    """Choose the batched runner, provided that it gives what the model's own code gives."""
    own, stock_attention = OwnCacheRunner(model), model.config._attn_implementation
    expected = _probe(own)
    if model.device.type == "cpu" and model.dtype == torch.float32:
        _pack_linear_layers(model)
    if not set(getattr(model.config.get_text_config(), "layer_types", None) or []) <= _PLAIN_LAYERS:
        return own
    AttentionInterface.register(_SHARED_ATTENTION, attend)
    try:
        model.set_attn_implementation(_SHARED_ATTENTION)
        error = (_probe(SharedRunner(model)) - expected).norm() / expected.norm()
        if error < max(1e-4, 8 * torch.finfo(model.dtype).eps):
            return SharedRunner(model, longest_in_a_batch=_unscaled_length(model))
    except (KeyError, RuntimeError, TypeError, ValueError):
        pass  # Its attention is of another kind.
    model.set_attn_implementation(stock_attention)
    return own


def _unscaled_length(model: Any) -> int:
    """Find the length past which LongRoPE rescales the positions of a whole batch."""
    rope = getattr(model.config.get_text_config(), "rope_parameters", None) or {}
    kinds = [rope, *(of_layers for of_layers in rope.values() if isinstance(of_layers, dict))]
    scaled = (kind for kind in kinds if kind.get("rope_type") == "longrope")
    return min((kind["original_max_position_embeddings"] for kind in scaled), default=sys.maxsize)


def _needs_a_window(model: Any) -> bool:
    """Whether some layer sees only the last tokens, at a length that the model can take."""
    config = model.config.get_text_config()
    layers = getattr(config, "layer_types", None) or ["sliding_attention"]
    window = getattr(config, "sliding_window", None) if "sliding_attention" in layers else None
    return bool(window and window < getattr(config, "max_position_embeddings", sys.maxsize))


def cache_argument(model: Any) -> str:
    """The name by which a model takes its cache, which differs by architecture and by release."""
    known = inspect.signature(model.forward).parameters
    return next((name for name in ("cache", "cache_params") if name in known), "past_key_values")


@dataclass
class SharedRunner:
    """Runs a model in batches whose rows share their prompt's keys and values."""

    model: Any
    most_rows: int = sys.maxsize
    longest_in_a_batch: int = sys.maxsize

    @torch.inference_mode()
    def prefill(self, tokens: list[int]) -> Prefill:
        """Run the model over one prompt. Taking one at a time spends no work on padding."""
        memory, prompt = PromptMemory(), torch.tensor([tokens], device=self.model.device)
        output = self.model(prompt, use_cache=False, logits_to_keep=1, memory=memory)
        if not memory.layers:
            raise ValueError("The model does not use transformers' attention interface.")
        if _needs_a_window(self.model) and not memory.has_window:
            raise ValueError("The model applies its window only through a mask.")
        return Prefill(len(tokens), memory.layers, output.logits[0, -1])

    def start(self, prefills: Sequence[Prefill], room: int) -> SharedBatch:
        return SharedBatch(self.model, prefills, room)


class OwnCacheRunner:
    """Runs any architecture, such as a recurrent one, with its own cache and one row at a time."""

    most_rows = 1
    longest_in_a_batch = sys.maxsize

    def __init__(self, model: Any) -> None:
        self._model, self._cache, self._cache_name = model, None, cache_argument(model)

    @torch.inference_mode()
    def prefill(self, tokens: list[int]) -> Prefill:
        # Logits for every token of a long prompt would take more memory than the model.
        can_skip = "logits_to_keep" in inspect.signature(self._model.forward).parameters
        prompt = torch.tensor([tokens], device=self._model.device)
        output = self._model(prompt, use_cache=True, **({"logits_to_keep": 1} if can_skip else {}))
        return Prefill(len(tokens), getattr(output, self._cache_name), output.logits[0, -1].clone())

    def start(self, prefills: Sequence[Prefill], room: int) -> "OwnCacheRunner":
        self._cache = copy.deepcopy(prefills[0].state)
        return self

    def step(self, tokens: torch.Tensor) -> torch.Tensor:
        for token in tokens.split(1, dim=1):  # Some recurrent models go on by one token only.
            output = self._model(token, use_cache=True, **{self._cache_name: self._cache})
        logits: torch.Tensor = output.logits[:, -1]
        return logits

    def keep(self, rows: list[int]) -> None:
        """Do nothing, since the only row is never dropped."""


@torch.inference_mode()
def _probe(runner: Runner) -> torch.Tensor:
    prefill = runner.prefill(_PROBE[:-3])
    batch = runner.start([prefill], 3)
    tokens = torch.tensor([_PROBE], device=prefill.logits.device)
    batch.step(tokens[:, -3:-2])
    return batch.step(tokens[:, -2:]).float()


def _pack_linear_layers(model: Any) -> None:
    """Lay the weights out for oneDNN beforehand, which halves its time over a few rows."""
    if not torch.backends.mkldnn.is_available():
        return
    if torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        for layer in model.modules():
            if type(layer) is torch.nn.Linear:
                layer.forward = _PackedLinear(layer)  # type: ignore[method-assign]


class _PackedLinear:
    def __init__(self, layer: torch.nn.Linear) -> None:
        self._weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 16)
        self._bias = layer.bias

    def __call__(self, input: torch.Tensor) -> torch.Tensor:
        multiply = torch.ops.mkldnn._linear_pointwise
        output: torch.Tensor = multiply(input, self._weight, self._bias, "none", [], "")
        return output
