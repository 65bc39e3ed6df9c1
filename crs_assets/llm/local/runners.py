"""The two ways to run a transformers model, and the choice between them."""

import copy
import inspect
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers import AttentionInterface

from crs_assets.core.hardware import free_memory
from crs_assets.llm.local.decoding import Prefill, Runner
from crs_assets.llm.local.room import CacheLayer
from crs_assets.llm.local.shared_attention import PromptMemory, SharedBatch, attend

_SHARED_ATTENTION = "crs_shared_prompt"
_PROBE = [5, 17, 3, 42, 8, 23, 11, 30]
_PLAIN_LAYERS = {"full_attention", "sliding_attention"}
_SHARE_FOR_A_COPY = 0.5  # Of the free memory. The rest is for the batches.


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
        shared = SharedRunner(model, longest_in_a_batch=_unscaled_length(model))
        error = (_probe(shared) - expected).norm() / expected.norm()
        if error < max(1e-4, 8 * torch.finfo(model.dtype).eps):
            return shared
    except torch.OutOfMemoryError:
        raise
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
    cache_layers: list[CacheLayer] = field(default_factory=list)

    @torch.inference_mode()
    def prefill(self, tokens: list[int]) -> Prefill:
        """Run the model over one prompt. Taking one at a time spends no work on padding."""
        memory, prompt = PromptMemory(), torch.tensor([tokens], device=self.model.device)
        output = self.model(prompt, use_cache=False, logits_to_keep=1, memory=memory)
        if not memory.layers:
            raise ValueError("The model does not use transformers' attention interface.")
        if _needs_a_window(self.model) and not any(size.window for size in memory.sizes):
            raise ValueError("The model applies its window only through a mask.")
        self.cache_layers = memory.sizes
        return Prefill(len(tokens), memory.layers, output.logits[0, -1])

    def start(self, prefills: Sequence[Prefill], room: int) -> SharedBatch:
        return SharedBatch(self.model, prefills, room)


class OwnCacheRunner:
    """Runs any architecture, such as a recurrent one, with its own cache and one row at a time."""

    most_rows = 1
    longest_in_a_batch = sys.maxsize

    def __init__(self, model: Any) -> None:
        self._model, self._cache_name = model, cache_argument(model)
        self.cache_layers: list[CacheLayer] = []

    @torch.inference_mode()
    def prefill(self, tokens: list[int]) -> Prefill:
        # Logits for every token of a long prompt would take more memory than the model.
        can_skip = "logits_to_keep" in inspect.signature(self._model.forward).parameters
        prompt = torch.tensor([tokens], device=self._model.device)
        output = self._model(prompt, use_cache=True, **({"logits_to_keep": 1} if can_skip else {}))
        cache = getattr(output, self._cache_name)
        self.cache_layers = [
            CacheLayer.of(layer.keys, layer.values, getattr(layer, "sliding_window", None))
            for layer in getattr(cache, "layers", ())
            # A recurrent layer has no keys, and its state does not grow with the text.
            if isinstance(getattr(layer, "keys", None), torch.Tensor) and layer.keys.numel()
        ]
        return Prefill(len(tokens), {self._cache_name: cache}, output.logits[0, -1].clone())

    def start(self, prefills: Sequence[Prefill], room: int) -> "OwnCacheRow":
        (prefill,) = prefills
        cache = prefill.take(self._cache_name)
        own = copy.deepcopy(cache) if prefill.is_needed_again else cache  # Each step changes it.
        return OwnCacheRow(self._model, {self._cache_name: own})


@dataclass
class OwnCacheRow:
    """A batch of one row, which goes on from the model's own cache."""

    model: Any
    cache: dict[str, Any]
    """The cache, under the name by which the model takes it."""

    def step(self, tokens: torch.Tensor) -> torch.Tensor:
        for token in tokens.split(1, dim=1):  # Some recurrent models go on by one token only.
            output = self.model(token, use_cache=True, **self.cache)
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
    """Lay the weights out for oneDNN beforehand, which halves its time over a few rows.

    That is a second copy, since some models read a layer's `weight` without calling the layer.
    So it is made only where memory is ample.
    """
    layers = [layer for layer in model.modules() if type(layer) is torch.nn.Linear]
    fits = sum(layer.weight.nbytes for layer in layers) <= _SHARE_FOR_A_COPY * free_memory()
    has_avx = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if fits and has_avx and torch.backends.mkldnn.is_available():
        for layer in layers:
            layer.forward = _PackedLinear(layer)  # type: ignore[method-assign]


class _PackedLinear:
    def __init__(self, layer: torch.nn.Linear) -> None:
        self._weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 16)
        self._bias = layer.bias

    def __call__(self, input: torch.Tensor) -> torch.Tensor:
        multiply = torch.ops.mkldnn._linear_pointwise
        output: torch.Tensor = multiply(input, self._weight, self._bias, "none", [], "")
        return output
