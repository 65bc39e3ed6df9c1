"""Signals that `neural` looks up in its training conversations, and does not learn by gradients."""

from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import Any, ClassVar, Protocol

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from crs_assets.catalog.embeddings import Vectors
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.recommenders.trainable.hybrid_signals import Signals, centred_units
from crs_assets.recommenders.trainable.neural.conversations import (
    Conversation,
    ages,
    first_places,
    latest_first,
)
from crs_assets.text.bm25 import terms_of

Matrix = Any
"""A sparse array."""
_N_HASHES = 2**20


class Memory(Protocol):
    """Counts something in the training conversations, and scores items by those counts."""

    name: ClassVar[str]
    """The setting that turns it on, and the prefix of its arrays."""

    def __init__(self, counts: dict[str, Matrix], overviews: Vectors) -> None: ...

    @staticmethod
    def count(conversations: Sequence[Conversation], n_items: int) -> dict[str, Matrix]: ...

    def of(self, conversations: Sequence[Conversation]) -> Signals: ...


class _TfIdf:
    """Compares rows of term counts with some documents, by the cosine of their TF-IDF vectors."""

    def __init__(self, counts: Matrix) -> None:
        n_uses = np.bincount(counts.indices, minlength=counts.shape[1])
        rarity = np.log((1 + counts.shape[0]) / (1 + n_uses), dtype=np.float32) + 1
        self._rarity = rarity * (n_uses > 0)
        self._documents = self._weighted(_damped(counts)).T.tocsr()

    def cosines(self, rows: Matrix) -> Any:
        return (self._weighted(rows) @ self._documents).toarray()

    def _weighted(self, rows: Matrix) -> Matrix:
        return normalize(_with_values(rows, rows.data * self._rarity[rows.indices]))


class Talk:
    """Describes each item by the words that people use around its name."""

    name: ClassVar[str] = "uses_talk"
    _BEFORE, _AFTER, _DECAY = 1, 2, 0.9

    def __init__(self, counts: dict[str, Matrix], overviews: Vectors) -> None:
        self._index = _TfIdf(counts["words"])

    @classmethod
    def count(cls, conversations: Sequence[Conversation], n_items: int) -> dict[str, Matrix]:
        around = (
            (item, step.text, 1.0)
            for steps, _ in conversations
            for place, naming in enumerate(steps)
            for item in naming.items
            for step in steps[max(0, place - cls._BEFORE) : place + cls._AFTER + 1]
        )
        return {"words": _summed_terms(around, n_items)}

    def of(self, conversations: Sequence[Conversation]) -> Signals:
        near = (
            (row, step.text, self._DECAY ** min(abs(place - slot.place) for slot in slots))
            for row, (steps, slots) in enumerate(conversations)
            for place, step in enumerate(steps)
        )
        return {"words said of it": self._index.cosines(_summed_terms(near, len(conversations)))}


class Style:
    """Finds late conversations whose recommender writes alike, as people repeat their choices."""

    name: ClassVar[str] = "uses_style"
    _NEIGHBOURS, _SHARPNESS, _COMMON_SHARE, _FEWEST_USES = 30, 4, 0.1, 2
    _PHRASES = HashingVectorizer(
        lowercase=False,
        token_pattern=r"\w+|[^\w\s]+|  ",
        ngram_range=(1, 3),
        n_features=_N_HASHES,
        norm=None,
        alternate_sign=False,
        dtype=np.float32,
    )

    def __init__(self, counts: dict[str, Matrix], overviews: Vectors) -> None:
        self._index, self._recommended = _TfIdf(counts["phrases"]), counts["recommended"]
        self._recency = 0.5 ** np.array(ages(self._recommended.shape[0]), np.float32)

    @classmethod
    def count(cls, conversations: Sequence[Conversation], n_items: int) -> dict[str, Matrix]:
        phrases = cls._phrases(conversations)
        n_uses = np.bincount(phrases.indices)[phrases.indices]
        is_telling = (n_uses >= cls._FEWEST_USES) & (n_uses <= cls._COMMON_SHARE * phrases.shape[0])
        recommended = (
            (row, item, 1.0)
            for row, (steps, _) in enumerate(conversations)
            for item, place in first_places(steps).items()
            if not steps[place].by_seeker
        )
        return {
            "phrases": _with_values(phrases, phrases.data * is_telling),
            "recommended": _matrix(recommended, (len(conversations), n_items)),
        }

    def of(self, conversations: Sequence[Conversation]) -> Signals:
        cosines = self._index.cosines(_damped(self._phrases(conversations)))
        likeness = cosines * self._recency
        least = np.sort(likeness)[:, -self._NEIGHBOURS :][:, :1]
        votes = normalize(np.where(likeness >= least, likeness, 0), "max") ** self._SHARPNESS
        shares = (sparse.csr_array(normalize(votes, "l1")) @ self._recommended).toarray()
        return {"recommended in this style": np.log1p(100 * shares) * cosines.max(1, keepdims=True)}

    @classmethod
    def _phrases(cls, conversations: Sequence[Conversation]) -> Matrix:
        said = (" | ".join(s.text for s in steps if not s.by_seeker) for steps, _ in conversations)
        return sparse.csr_array(cls._PHRASES.transform(said))


class Order:
    """Scores items by those named last: what was named near them, and what resembles them."""

    name: ClassVar[str] = "uses_order"
    _DECAY, _WEIGHT_OF_EARLIER, _SHRINKAGE = 0.6, 0.5, 5

    def __init__(self, counts: dict[str, Matrix], overviews: Vectors) -> None:
        damping = sparse.diags_array((counts["named"].sum(axis=0) + self._SHRINKAGE) ** -0.5)
        self._follows = damping @ counts["follows"] @ damping
        self._overviews = centred_units(overviews)

    @classmethod
    def count(cls, conversations: Sequence[Conversation], n_items: int) -> dict[str, Matrix]:
        orders = [list(first_places(steps)) for steps, _ in conversations]
        pairs = (
            (item, other, cls._DECAY ** (abs(a - b) - 1) * (1 if b > a else cls._WEIGHT_OF_EARLIER))
            for order in orders
            for (a, item), (b, other) in permutations(enumerate(order), 2)
        )
        named = ((0, item, 1.0) for order in orders for item in order)
        return {
            "follows": _matrix(pairs, (n_items, n_items)),
            "named": _matrix(named, (1, n_items)),
        }

    def of(self, conversations: Sequence[Conversation]) -> Signals:
        weighted = (
            (row, item, self._DECAY**rank)
            for row, (steps, _) in enumerate(conversations)
            for rank, item in enumerate(latest_first(steps))
        )
        named = _matrix(weighted, (len(conversations), len(self._overviews)))
        latest = _with_values(named, named.data == 1) @ self._overviews
        return {
            "is named near the latest": np.log1p(30 * (named @ self._follows).toarray()),
            "resembles the latest": np.maximum(latest @ self._overviews.T, 0),
        }


MEMORIES: tuple[type[Memory], ...] = Talk, Style, Order
_PARTS = "rows", "columns", "values", "shape"


def memory_arrays(
    kinds: Iterable[type[Memory]], conversations: Sequence[Conversation], n_items: int
) -> NamedArrays:
    """Count what each kind of memory needs, and return that as a checkpoint's arrays."""
    arrays: NamedArrays = {}
    for kind in kinds:
        for name, counts in kind.count(conversations, n_items).items():
            table = counts.tocoo()
            parts = *(axis.astype(np.int32) for axis in table.coords), table.data, table.shape
            for part, values in zip(_PARTS, parts, strict=True):
                arrays[f"{kind.name}.{name}.{part}"] = np.asarray(values)
    return arrays


def memories_in(arrays: NamedArrays, overviews: Vectors) -> list[Memory]:
    """Load the memories that a checkpoint has. One of an earlier release has none."""
    counts: dict[str, dict[str, Matrix]] = {kind.name: {} for kind in MEMORIES}
    for key in arrays:
        if key.endswith(".shape") and (place := key.split("."))[0] in counts:
            kind, name, _ = place
            rows, columns, values, shape = (arrays[f"{kind}.{name}.{part}"] for part in _PARTS)
            counts[kind][name] = sparse.csr_array((values, (rows, columns)), tuple(shape))
    return [kind(counts[kind.name], overviews) for kind in MEMORIES if counts[kind.name]]


def _matrix(entries: Iterable[tuple[int, int, float]], shape: tuple[int, int]) -> Matrix:
    """Make a sparse array of rows, columns and values. Values in one place are added up."""
    table = np.fromiter(entries, [("row", "i4"), ("column", "i4"), ("value", "f4")])
    return sparse.csr_array((table["value"], (table["row"], table["column"])), shape)


def _summed_terms(texts: Iterable[tuple[int, str, float]], n_rows: int) -> Matrix:
    """Add up the distinct terms of texts, each of which comes with its row and its weight."""
    numbers = {"": 0}
    entries = [(row, numbers.setdefault(text, len(numbers)), weight) for row, text, weight in texts]
    hasher = FeatureHasher(_N_HASHES, input_type="string", dtype=np.float32, alternate_sign=False)
    terms = sparse.csr_array(hasher.transform(map(set, terms_of(list(numbers)))))
    return _matrix(entries, (n_rows, len(numbers))) @ terms


def _damped(counts: Matrix) -> Matrix:
    return _with_values(counts, 1 + np.log(counts.data))


def _with_values(matrix: Matrix, values: Any) -> Matrix:
    changed = matrix.copy()
    changed.data[:] = values
    changed.eliminate_zeros()
    return changed
