"""Embeds texts with a pretrained model, and caches each vector on disk by the hash of its text."""

import hashlib
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from crs_assets.catalog.hub import file_on_disk, loading
from crs_assets.core.progress import Progress, silent, time_left
from crs_assets.core.settings.fields import Weights
from crs_assets.core.storage.files import hash_of, report_damage, write_atomically
from crs_assets.core.storage.formats import Arrays, NamedArrays
from crs_assets.core.storage.home import cache_folder

Vectors = NDArray[np.float32]
_TEXTS_PER_FILE = 256  # The most work that a killed run loses.
_MOST_REMEMBERED = 10_000
_OF_A_DOCUMENT = ("document", "passage", "corpus")
_PROMPTS = "prompts"


class Prompts(NamedTuple):
    """What an encoder wants before a query and before a document. Both are None if it has none."""

    query: str | None = None
    document: str | None = None

    @classmethod
    def of(cls, embedded: NamedArrays) -> "Prompts":
        """The prompts that go with stored vectors, which may be older than the encoder's own."""
        return cls(*embedded[_PROMPTS].tolist()) if _PROMPTS in embedded else cls()

    @property
    def arrays(self) -> NamedArrays:
        return {_PROMPTS: np.array(self)} if any(self) else {}


@dataclass(frozen=True)
class Encoder:
    """Embeds texts with a pretrained model, which is loaded only if the cache lacks a text."""

    weights: Weights
    progress: Progress = silent
    uses_cache: bool = True
    """Whether vectors are cached on disk. If not, as in a chat, they are kept only in memory."""
    subfolder: str = ""
    """A separate cache for a few texts, to avoid reading the main cache or waiting for a run."""
    prompt: str | None = None
    """What the model gets before each text. Each prompt has a cache of its own."""
    _known: dict[str, Vectors] = field(default_factory=dict)
    _files_read: set[Path] = field(default_factory=set)

    def declared_prompts(self) -> Prompts:
        """Read the model's prompts. It is loaded only if its settings are not on disk."""
        return prompts_on_disk(self.weights) or _among(self._model.prompts)

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return a float32 unit vector for each text."""
        if not self.uses_cache:
            return self._embed_in_memory(texts)
        with FileLock(self._folder / ".lock"):
            if missing := self.missing(texts):
                self._embed_into_the_cache(missing)
        return np.stack([self._known[_key(text)] for text in texts])

    def missing(self, texts: Sequence[str]) -> list[str]:
        """List the texts that are not cached, by length, so that batches need little padding."""
        self._read_new_files()
        return sorted({text for text in texts if _key(text) not in self._known}, key=_by_length)

    def _embed_in_memory(self, texts: Sequence[str]) -> Vectors:
        vectors = {text: self._known.get(_key(text)) for text in texts}
        if new := [text for text, vector in vectors.items() if vector is None]:
            vectors.update(zip(new, _embedded(self._model, new, self.prompt), strict=True))
        if len(self._known) > _MOST_REMEMBERED:
            self._known.clear()
        rows = [np.asarray(vectors[text]) for text in texts]
        self._known.update(zip(map(_key, texts), rows, strict=True))
        return np.stack(rows)

    def _embed_into_the_cache(self, texts: list[str]) -> None:
        self.progress(0, len(texts), "texts")
        model, started, n_letters = self._model, time.monotonic(), sum(map(len, texts)) + len(texts)
        for start in range(0, len(texts), _TEXTS_PER_FILE):
            batch = texts[start : start + _TEXTS_PER_FILE]
            self._keep(batch, _embedded(model, batch, self.prompt))
            done = texts[: start + _TEXTS_PER_FILE]
            share = (sum(map(len, done)) + len(done)) / n_letters
            self.progress(len(done), len(texts), f"texts, {time_left(started, share)}")

    def _keep(self, texts: list[str], vectors: Vectors) -> None:
        keys = [_key(text) for text in texts]
        content = Arrays().encode({"keys": np.array(keys), "vectors": vectors})[".npz"]
        write_atomically(self._folder / f"{hash_of(keys)[:16]}.npz", content)
        self._known.update(zip(keys, vectors, strict=True))

    def _read_new_files(self) -> None:
        for path in sorted({*self._folder.glob("*.npz")} - self._files_read):
            try:
                arrays = Arrays().decode({".npz": path.read_bytes()})
                self._known.update(zip(arrays["keys"].tolist(), arrays["vectors"], strict=True))
            except (BadZipFile, EOFError, KeyError, ValueError):
                report_damage(path, "Its texts are embedded again.")
                path.unlink(missing_ok=True)
                continue
            self._files_read.add(path)

    @cached_property
    def _folder(self) -> Path:
        model = quote(self.weights.identity, safe="")
        prompt = "" if self.prompt is None else f"prompt-{_key(self.prompt)}"
        return cache_folder() / "embeddings" / model / prompt / self.subfolder

    @cached_property
    def _model(self) -> Any:
        return sentence_model(self.weights)


def sentence_model(weights: Weights) -> Any:
    """Load a pretrained encoder as a new `SentenceTransformer`."""
    with loading(weights):
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(weights.location).float()


def prompts_on_disk(weights: Weights) -> Prompts | None:
    with suppress(OSError, ValueError):  # Loading the model reports a damaged file.
        if settings := file_on_disk(weights, "config_sentence_transformers.json"):
            return _among(json.loads(settings.read_bytes()).get("prompts") or {})
    return None


def _among(declared: dict[str, str | None]) -> Prompts:
    query = declared.get("query") or ""
    document = next(filter(None, map(declared.get, _OF_A_DOCUMENT)), "")
    return Prompts(query, document) if query or document else Prompts()


def _embedded(model: Any, texts: list[str], prompt: str | None) -> Vectors:
    vectors = model.encode(texts, prompt=prompt, normalize_embeddings=True, show_progress_bar=False)
    return np.asarray(vectors)


def _key(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _by_length(text: str) -> tuple[int, str]:
    return len(text), text
