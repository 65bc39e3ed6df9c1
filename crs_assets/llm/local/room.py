"""The memory that a loaded model's keys and values take, and how many of them fit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from crs_assets.core.hardware import free_memory
from crs_assets.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

_SHARE_FOR_A_BATCH = 0.75  # The rest is for what a step computes on its way.


@dataclass(frozen=True)
class CacheLayer:
    """The size of what one layer of attention keeps of a text."""

    device: str
    bytes_per_token: int
    window: int | None

    @classmethod
    def of(cls, keys: "Tensor", values: "Tensor", window: int | None) -> Self:
        return cls(str(keys.device), (keys.nbytes + values.nbytes) // keys.shape[-2], window)


class Room:
    """The memory that is free now on each device that has a layer of the model."""

    def __init__(self, layers: Sequence[CacheLayer]) -> None:
        self._layers = layers
        self._free = {device: free_on(device) for device in {layer.device for layer in layers}}

    def fits(self, n_prompts: int, longest: int, n_written: int) -> bool:
        """Whether a batch fits that has these prompts, and writes this many tokens in all."""
        needed = self._needed(n_prompts, longest, n_written)
        return all(needed[device] <= _SHARE_FOR_A_BATCH * n for device, n in self._free.items())

    def require(self, model: str, n_read: int, n_written: int) -> None:
        """Refuse a prompt that does not fit even alone."""
        for device, needed in self._needed(1, n_read, n_written).items():
            if needed > (free := self._free[device]):
                raise InputError(
                    f"Beside its weights, '{model}' needs {needed / 1e9:,.1f} GB for a prompt of "
                    f"{n_read:,} tokens and an answer of {n_written:,}, and {device} has "
                    f"{free / 1e9:,.1f} GB free. Use a smaller pool, a lower `max_tokens` or "
                    "`thinking_tokens`, `dtype: bfloat16`, or a smaller model."
                )

    def _needed(self, n_prompts: int, longest: int, n_written: int) -> Counter[str]:
        needed: Counter[str] = Counter()
        for layer in self._layers:
            n_kept = n_prompts * min(longest, layer.window or longest) + n_written
            needed[layer.device] += n_kept * layer.bytes_per_token
        return needed


def free_on(device: str) -> int:
    """Count a device's free bytes, with those that torch holds for reuse."""
    if not device.startswith("cuda"):
        return free_memory()
    from torch import cuda

    unused = cuda.memory_reserved(device) - cuda.memory_allocated(device)
    return int(cuda.mem_get_info(device)[0] + unused)
