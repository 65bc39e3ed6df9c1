"""The finer signals that only the ranker of `neural` gets, since a weighted sum gains little."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from crs_assets.catalog.embeddings import Vectors
from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import split_year
from crs_assets.recommenders.trainable.hybrid_signals import Signals, centred_units, unit_rows
from crs_assets.recommenders.trainable.neural.conversations import (
    MessageStep,
    first_places,
    latest_first,
)
from crs_assets.text.bm25 import terms_of

_DECAY = 0.75
_WAYS = "the latest", "the nearest", "the seeker's", "the recommender's"
_ITEMS_AT_ONCE, _SHRINKAGE = 512, 0.3


class Details:
    """Compares every item with those that a conversation names, in several respects."""

    def __init__(
        self, catalog: Catalog, overviews: Vectors, facts: Any, learnt: Vectors, popularity: Any
    ) -> None:
        titles = terms_of([split_year(title)[0] for title in catalog.titles])
        self._spaces = {
            "overview": centred_units(overviews),
            "learnt vector": unit_rows(learnt),
            "facts": _tf_idf([row[row > 0].tolist() for row in facts]),
            "title": _tf_idf(titles),
        }
        self._years = np.array(catalog.years, np.float32)
        self._popularity = popularity

    def of(self, contexts: Sequence[Sequence[MessageStep]]) -> Signals:
        rows = [self._of_one(steps) for steps in contexts]
        return {name: np.stack([row[name] for row in rows], dtype=np.float32) for name in rows[0]}

    def _of_one(self, steps: Sequence[MessageStep]) -> dict[str, Any]:
        named, places = latest_first(steps), first_places(steps)
        by_seeker = np.array([steps[places[item]].by_seeker for item in named], bool)
        nearness = _DECAY ** np.arange(len(named), dtype=np.float32)
        shares = np.stack([nearness == 1, nearness * by_seeker, nearness * ~by_seeker])
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-30)
        likeness = {name: _cosines(vectors, named) for name, vectors in self._spaces.items()}
        likeness["year"] = np.nan_to_num(1 / (1 + abs(self._years[named, None] - self._years) / 5))
        signals: dict[str, Any] = {}
        for name, table in likeness.items():
            latest, *of_speakers = shares @ table
            ways = latest, table.max(axis=0, initial=0), *of_speakers
            signals |= {f"{name} like {way}": row for way, row in zip(_WAYS, ways, strict=True)}
        return signals

    def popularity_of_neighbours(self) -> Signals:
        """Estimate each item's popularity from that of the others that resemble it."""
        known, signals = np.sqrt(self._popularity, dtype=np.float32), {}
        for name, power in (("overview", 4), ("facts", 2)):
            means = []
            for start in range(0, len(known), _ITEMS_AT_ONCE):
                items = np.arange(len(known))[start : start + _ITEMS_AT_ONCE]
                votes = np.maximum(_cosines(self._spaces[name], items), 0) ** power
                votes[np.arange(len(items)), items] = 0
                means.append(votes @ known / (votes.sum(axis=1) + _SHRINKAGE))
            signals[f"popularity of items with like {name}"] = np.log1p(np.concatenate(means))[None]
        return signals


def _tf_idf(terms: Sequence[list[Any]]) -> Any:
    if not any(terms):
        return np.zeros((len(terms), 1), np.float32)
    return sparse.csr_array(TfidfVectorizer(analyzer=list, dtype=np.float32).fit_transform(terms))


def _cosines(vectors: Any, items: Any) -> Any:
    found = vectors @ vectors[items].T
    return (found.toarray() if sparse.issparse(found) else found).T
