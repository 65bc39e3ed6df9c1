"""Helpers for tensors: the device, seeding, batches of uneven lists, and weights as arrays."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from crs_assets.catalog.embeddings import Encoder
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.errors import InputError

Network = TypeVar("Network", bound=nn.Module)
NEVER = -1e4
"""The logit of an item that is ruled out. Minus infinity would give NaN when weighted by 0."""


def on_device() -> AbstractContextManager[Any]:
    """Make new tensors and layers on the GPU, if there is one."""
    return torch.device("cuda") if torch.cuda.is_available() else nullcontext()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch, and on the CPU use deterministic algorithms, so that training is repeatable."""
    deterministic: Any = torch.utils.deterministic
    before = torch.are_deterministic_algorithms_enabled(), deterministic.fill_uninitialized_memory
    torch.use_deterministic_algorithms(not torch.cuda.is_available())
    deterministic.fill_uninitialized_memory = False
    try:
        with on_device():
            torch.manual_seed(seed)
            yield
    finally:
        torch.use_deterministic_algorithms(before[0])
        deterministic.fill_uninitialized_memory = before[1]


class Bags(NamedTuple):
    """Lists of numbers of any lengths, laid end to end in one tensor."""

    members: Tensor
    """The numbers of all the lists."""
    rows: Tensor
    """The list that each member is in."""
    n_rows: int
    """The number of lists, with the empty ones."""

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]]) -> Self:
        members = [member for numbers in lists for member in numbers]
        rows = np.repeat(np.arange(len(lists)), [len(numbers) for numbers in lists])
        return cls(torch.tensor(members, dtype=torch.long), torch.tensor(rows), len(lists))


def padded(lists: Sequence[Sequence[int]], width: int | None = None, filler: int = 0) -> Tensor:
    """Make a tensor with a row for each list, padded on the left."""
    width = width or max(1, *map(len, lists))
    rows = [[filler] * (width - len(numbers)) + list(numbers) for numbers in lists]
    return torch.tensor(rows, dtype=torch.long)


def packed(rows: Tensor, lengths: list[int]) -> PackedSequence:
    """Pack sequences that lie end to end, for a recurrent layer."""
    table = rows.new_zeros(len(lengths), max(lengths), rows.shape[1])
    table[places_in(lengths)] = rows
    return pack_padded_sequence(table, torch.tensor(lengths, device="cpu"), True, False)


def places_in(lengths: list[int]) -> Tensor:
    """Make the mask of a padded table whose rows have these lengths."""
    return torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]


def cross_entropy(logits: Tensor, targets: Bags) -> Tensor:
    """The mean loss over all targets, of which a row may have several."""
    return -logits.log_softmax(1)[targets.rows, targets.members].mean()


def as_array(tensor: Tensor) -> NDArray[Any]:
    return tensor.detach().cpu().numpy().copy()


def arrays_of(network: nn.Module, name: str) -> NamedArrays:
    return {f"{name}.{key}": as_array(value) for key, value in network.state_dict().items()}


def with_arrays(network: Network, arrays: NamedArrays, name: str) -> Network:
    """Load the weights that `arrays_of` stored into a network, and put it in evaluation mode."""
    weights = {
        key.removeprefix(f"{name}."): arrays[key] for key in arrays if key.startswith(f"{name}.")
    }
    try:
        network.load_state_dict({key: torch.tensor(value) for key, value in weights.items()})
    except RuntimeError:
        raise InputError(
            "The checkpoint's weights do not fit its settings. Remove `checkpoint` to fit anew."
        ) from None
    return network.eval()


class EmbeddedTexts:
    """A table of the embeddings of distinct texts, since dialogues share many of their messages."""

    def __init__(self, texts: Iterable[str], encoder: Encoder) -> None:
        self._rows = {text: row for row, text in enumerate(dict.fromkeys(["", *texts]))}
        # Loading the encoder may draw numbers, and whether it is loaded depends on the cache.
        with torch.random.fork_rng():
            self._vectors = torch.as_tensor(encoder.embed(list(self._rows)))

    @property
    def width(self) -> int:
        return self._vectors.shape[1]

    def vectors(self, texts: Iterable[str]) -> Tensor:
        return self._vectors[[self._rows[text] for text in texts]]
