"""Embeds texts once: vectors are kept by the hash of their text, in a cache that homes share."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from crs_assets.catalog.hub import loading
from crs_assets.progress import Progress, silent
from crs_assets.storage.files import hash_of, write_atomically
from crs_assets.storage.formats import Arrays
from crs_assets.storage.home import cache_folder
from crs_assets.study.fields import Weights

Vectors = NDArray[np.float32]
_TEXTS_PER_FILE = 256  # The most work that a killed run loses.


def embed(texts: Sequence[str], encoder: Weights, progress: Progress = silent) -> Vectors:
    """One float32 unit vector for each text."""
    folder = cache_folder() / "embeddings" / quote(encoder.identity, safe="")
    with FileLock(folder / ".lock"):
        known = _read_cache(folder)
        # Texts of like length go together, which wastes the least on padding.
        missing = sorted({text for text in texts if _key(text) not in known}, key=_by_length)
        model = _load(encoder) if missing else None
        for start in range(0, len(missing), _TEXTS_PER_FILE):
            progress(start, len(missing), "texts")
            known |= _embed_and_keep(model, missing[start : start + _TEXTS_PER_FILE], folder)
    return np.stack([known[_key(text)] for text in texts])


def _load(encoder: Weights) -> Any:
    with loading(encoder):
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(encoder.location).float()


def _embed_and_keep(model: Any, texts: list[str], folder: Path) -> dict[str, Vectors]:
    vectors = model.encode(texts, normalize_embeddings=True, show_progress_bar=False)
    keys = [_key(text) for text in texts]
    content = Arrays().encode({"keys": np.array(keys), "vectors": vectors})[".npz"]
    write_atomically(folder / f"{hash_of(keys)[:16]}.npz", content)
    return dict(zip(keys, vectors, strict=True))


def _read_cache(folder: Path) -> dict[str, Vectors]:
    known: dict[str, Vectors] = {}
    for path in sorted(folder.glob("*.npz")):
        arrays = Arrays().decode({".npz": path.read_bytes()})
        known |= zip(arrays["keys"].tolist(), arrays["vectors"], strict=True)
    return known


def _key(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _by_length(text: str) -> tuple[int, str]:
    return len(text), text
