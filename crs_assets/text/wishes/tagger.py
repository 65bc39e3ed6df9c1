"""The tagger, which marks a message's act, signals and spans, and the need for a study's tagger.

The package ships a trained one. A study may train its own from that.
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel, JsonValue

from crs_assets.core.needs import Derived, FromSetup, Given, Need, Ref
from crs_assets.core.settings.fields import Weights
from crs_assets.core.storage.files import hash_of_file
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.core.storage.versions import refuse_newer
from crs_assets.errors import InputError
from crs_assets.text.wishes.features import windows
from crs_assets.text.wishes.hints import Hint
from crs_assets.text.wishes.tags import Tagged, joined

if TYPE_CHECKING:
    from crs_assets.text.wishes.network import TaggerNetwork

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SHIPPED = Path(__file__).with_name("weights")
_WEIGHTS, _CARD = "tagger.safetensors", "card.json"
_FORMAT = 1
"""Raise it when stored weights no longer fit the network, its features or the tags."""


class TaggerEpoch(BaseModel):
    """One epoch of a tagger's training."""

    loss: float
    """The mean loss of a training message, in nats."""
    validation_exact: float
    """The share of the validation messages in which every tag is right."""


class TaggerCard(BaseModel):
    """What a tagger has learnt from, and how."""

    version: int = _FORMAT
    encoder: str = ENCODER
    encoder_checksum: int
    started_from: str | None = None
    """The digest of the shipped weights, if the training went on from those."""
    learnt_from: dict[str, int]
    """How many messages of each source an epoch had."""
    settings: dict[str, JsonValue]
    epochs: list[TaggerEpoch]
    command: str | None = None
    """The command that trains the shipped tagger again."""


class Tagger:
    """Tags messages, on the CPU. Threads may share it, and its first message loads the network."""

    def __init__(self, card: TaggerCard, weights: NamedArrays) -> None:
        refuse_newer(card.version, _FORMAT, "The tagger")
        self.card, self.weights = card, weights
        self._network: TaggerNetwork | None = None
        self._lock = Lock()

    def tag(self, text: str, hints: Iterable[Hint] = ()) -> Tagged:
        """Tag a message of any length, given the hints that `hints_in` finds in it."""
        with self._lock:
            if self._network is None:
                self._network = self.new_network().finished()
        return tagged_by(self._network, text, hints)

    def new_network(self) -> "TaggerNetwork":
        """Load the encoder, and put this tagger's weights on it."""
        import torch

        from crs_assets.text.wishes.network import TaggerNetwork

        # A caller may be training on a GPU, with random numbers that it means to repeat.
        with torch.random.fork_rng([]), torch.device("cpu"):
            network = TaggerNetwork(Weights(self.card.encoder))
        if network.encoder_checksum != self.card.encoder_checksum:
            raise InputError(
                f"The tagger was trained on other weights of {self.card.encoder} than those in the "
                "hub's cache. Delete that model from the cache, so that it is downloaded again."
            )
        network.restore(self.weights)
        return network

    @property
    def stored(self) -> NamedArrays:
        """The tagger as a study stores it."""
        return {"card": np.array(self.card.model_dump_json()), **self.weights}

    @classmethod
    def from_stored(cls, stored: NamedArrays) -> "Tagger":
        weights = {name: array for name, array in stored.items() if name != "card"}
        return cls(TaggerCard.model_validate_json(str(stored["card"])), weights)

    def save(self, folder: Path) -> None:
        """Write the tagger as the package ships it."""
        from safetensors.numpy import save_file

        folder.mkdir(parents=True, exist_ok=True)
        save_file(self.weights, folder / _WEIGHTS)
        (folder / _CARD).write_text(self.card.model_dump_json(indent=2) + "\n")

    @classmethod
    def load(cls, folder: Path) -> "Tagger":
        from safetensors.numpy import load_file

        card = TaggerCard.model_validate_json((folder / _CARD).read_bytes())
        return cls(card, load_file(folder / _WEIGHTS))


def tagged_by(network: "TaggerNetwork", text: str, hints: Iterable[Hint]) -> Tagged:
    """Tag a message window by window. One without words has the act `other`."""
    words = network.splitter.words(text, hints)
    if not (pieces := [network.tagged(text, window) for window in windows(text, words)]):
        return Tagged(text, "other")
    whole = joined([Tagged("", piece.act, piece.signals) for piece in pieces])
    return Tagged(text, whole.act, whole.signals, tuple(s for each in pieces for s in each.spans))


@cache
def shipped_tagger() -> Tagger:
    return Tagger.load(SHIPPED)


@cache
def shipped_digest() -> str:
    return hash_of_file(SHIPPED / _WEIGHTS)


def _shipped(setup: Any) -> Need[Tagger]:
    return Derived(_with_digest, Given("shipped tagger", shipped_digest()))


def _with_digest(digest: str) -> Tagger:
    return shipped_tagger()


def _own_or_shipped(setup: Any) -> Need[Tagger]:
    return Derived(Tagger.from_stored, Ref("tagger")) if setup.has_own_tagger else SHIPPED_TAGGER


SHIPPED_TAGGER = FromSetup(_shipped)
"""The need for the package's tagger. What is made with it is stale when its weights change."""
TAGGER = FromSetup(_own_or_shipped)
"""The need for the tagger of a study or a saved pipeline: its own, or else the package's."""
