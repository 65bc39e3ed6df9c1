"""Scores documents against a conversation's words with BM25."""

import sys
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from crs_assets.catalog.scripts import search_terms
from crs_assets.study.components.queries import Query
from crs_assets.study.components.training_data import Scores

Terms = list[str]


@cache
def _bm25s() -> Any:
    """Import bm25s without JAX, which it would start, and which takes 75% of a GPU's memory."""
    users_own = sys.modules.get("jax.lax")
    sys.modules["jax.lax"] = None  # type: ignore[assignment]
    try:
        import bm25s
    finally:
        sys.modules.pop("jax.lax", None)
        if users_own:
            sys.modules["jax.lax"] = users_own
    return bm25s


def english_stop_words() -> set[str]:
    return set(_bm25s().stopwords.STOPWORDS_EN_PLUS)


def terms_of(texts: Sequence[str]) -> list[Terms]:
    """Split each text into terms. English words are stemmed, and its stop words left out."""
    import Stemmer

    stemmer = Stemmer.Stemmer("english")
    terms = _bm25s().tokenize(
        [" ".join(search_terms(text)) for text in texts],
        token_pattern=r"\S+",
        stopwords="en_plus",
        stemmer=stemmer,
        return_ids=False,
        show_progress=False,
    )
    return [list(filter(None, stems)) for stems in terms]


class Bm25:
    """A BM25 index over some documents, such as one for each item."""

    def __init__(self, documents: Sequence[str]) -> None:
        self._n_documents, terms = len(documents), terms_of(documents)
        self._index = _bm25s().BM25() if any(terms) else None
        if self._index:
            self._index.index(terms, show_progress=False)

    def match(self, queries: Sequence[Terms]) -> Scores:
        """Score each document for each query. A word counts once, however often it is said."""
        scores = np.zeros((len(queries), self._n_documents), np.float32)
        for row, terms in zip(scores, queries, strict=True):
            if self._index and (known := self._index.get_tokens_ids(sorted(set(terms)))):
                row[:] = self._index.get_scores_from_ids(known)
        return scores

    def scores(self, queries: Sequence[Query]) -> Scores:
        return self.match(terms_of([query.text for query in queries]))
