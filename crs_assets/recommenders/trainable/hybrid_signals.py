"""The signals that the hybrid weighs, each of which scores every item for a conversation."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from crs_assets.catalog.attributes import Kinds, attributes_of, in_words, long_text_columns
from crs_assets.catalog.embeddings import Encoder, Vectors
from crs_assets.catalog.interactions import item_rows
from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import split_year
from crs_assets.recommenders.embeddings import passage_vectors
from crs_assets.recommenders.retrievers.semantic import direction
from crs_assets.recommenders.trainable.linear import count_matrix
from crs_assets.study.components.queries import Query
from crs_assets.study.components.training_data import Scores
from crs_assets.text.bm25 import Bm25, Terms, terms_of

Signals = dict[str, Scores]
"""Item scores by signal name. Each array has a row per case, or one row shared by all cases."""

_FACTORS = {"broad taste": 16, "fine taste": 64}
_FAINT_SUPPORT = 0.05


class CollaborativeSignals:
    """Signals from other users' interactions, computed without user ids or an item-item matrix."""

    def __init__(self, rows: pl.DataFrame, catalog: Catalog, seed: int = 0) -> None:
        from scipy import sparse

        self._catalog, self._seed = catalog, seed
        self._counts = count_matrix(rows, catalog)
        self._targets = count_matrix(rows, catalog, pl.col("is_target"))
        self.popularity = self._counts.sum(axis=0)
        self._by_length = sparse.diags_array(self._counts.sum(axis=1) ** -0.5)

    def of(self, queries: Sequence[Query]) -> Signals:
        liked = item_rows([query.liked for query in queries], self._catalog)
        other = item_rows(map(other_items, queries), self._catalog)
        signals = {
            "popularity": np.log1p(self.popularity)[None],
            "popularity as a target": np.log1p(self._targets.sum(axis=0))[None],
            "goes with the liked": self._from_neighbours(liked, self._counts),
            "is accepted after the liked": self._from_neighbours(liked, self._targets),
            "goes with the others mentioned": self._from_neighbours(other, self._counts),
            "is already mentioned": other.toarray(),
        }
        if queries[0].allows_repeats:  # All that is mentioned counts as liked, and may come again.
            latest = item_rows([query.liked[-1:] for query in queries], self._catalog)
            signals |= {
                "is already mentioned": liked.toarray(),
                "is the latest mentioned": latest.toarray(),
                "goes with the latest": self._from_neighbours(latest, self._counts),
            }
            del signals["goes with the others mentioned"]
        for name, n_factors in _FACTORS.items():
            signals[name] = closeness(liked + other, unit_rows(self.factors[:, :n_factors]))
        return signals

    def _from_neighbours(self, items: Any, votes: Any) -> Scores:
        """Score items by the votes of users with the same items, where rare items count more."""
        likeness = (items * (self.popularity + 1) ** -0.5) @ self._counts.T @ self._by_length
        return np.asarray(np.log1p((likeness @ votes).toarray() / _FAINT_SUPPORT))

    @cached_property
    def factors(self) -> Any:
        """A vector for each item, which is close to those of the items that go with it."""
        from sklearn.utils.extmath import randomized_svd

        damped = (self._by_length @ self._counts) * (self.popularity + 3) ** -0.5
        return randomized_svd(damped.tocsr(), max(_FACTORS.values()), random_state=self._seed)[2].T


def other_items(query: Query) -> list[str]:
    """List the items that a conversation names but that are not liked."""
    return sorted({*query.mentioned, *query.disliked, *query.rejected} - {*query.liked})


def closeness(items: Any, vectors: Any) -> Scores:
    """Compute the cosine between every item's vector and the mean vector of each row's items."""
    return np.asarray(unit_rows(items @ vectors) @ vectors.T)


def unit_rows(vectors: Any) -> Any:
    # Larger than rounding noise, which is all that the factors of an item without rows hold.
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-4)


def centred_units(vectors: Any) -> Any:
    """Make unit vectors without the mean, which makes any two embeddings look alike."""
    return unit_rows(vectors - vectors.mean(axis=0))


_SHARE_OF_A_COMMON_WORD, _FEWEST_USES = 0.03, 5
_USUAL_YEARS_APART = 9


class ContentSignals:
    """The signals from the items' descriptions, given a conversation's words and items.

    Stored weights go by the signals' names. In those, "genres" are the items' kinds, and "people"
    are all their other attributes.
    """

    def __init__(
        self,
        catalog: Catalog,
        metadata: pl.DataFrame,
        vectors: Vectors,
        encoder: Encoder,
        common_words: Sequence[str],
    ) -> None:
        self._catalog, self._vectors, self._encoder = catalog, vectors, encoder
        names = [split_year(title)[0] for title in catalog.titles]
        self._years = np.array(catalog.years, np.float32)
        kinds = Kinds(metadata)
        self._kinds = unit_rows(kinds.matrix().toarray())
        self._kind_words = Bm25([" ".join(of_item) for of_item in kinds.of_items])
        relations = (each.name for each in attributes_of(metadata) if each.is_a_relation)
        others = metadata[[name for name in relations if name != kinds.column]]
        self._title_words, self._other_words = Bm25(names), Bm25(_joined(others))
        self._overviews = Bm25(_joined(metadata[long_text_columns(metadata)]))
        self._common_words = set(common_words)

    def of(self, queries: Sequence[Query]) -> Signals:
        return self.of_embedded(queries, passage_vectors(queries, self._encoder))

    def of_embedded(self, queries: Sequence[Query], passages: Sequence[Vectors]) -> Signals:
        """Compute the signals, given the embeddings of each conversation's passages."""
        return self._of_items(queries) | self.of_text(queries, passages)

    def of_text(self, queries: Sequence[Query], passages: Sequence[Vectors]) -> Signals:
        """Compute the signals that go by what is said, and not by the items that are named."""
        return self._of_words(queries) | self._of_meaning(passages)

    def _of_items(self, queries: Sequence[Query]) -> Signals:
        liked = item_rows([query.liked for query in queries], self._catalog)
        named = [[*query.liked, *other_items(query)] for query in queries]
        newest = np.nan_to_num(self._years).max()
        return {
            "semantic likeness": closeness(liked, self._vectors),
            "shared genres": closeness(item_rows(named, self._catalog), self._kinds),
            "years apart": np.stack([self._years_apart(items) for items in named]),
            "age": np.nan_to_num(np.log1p(newest - self._years))[None],
            "has no year": np.isnan(self._years).astype(np.float32)[None],
        }

    def _of_words(self, queries: Sequence[Query]) -> Signals:
        free = _free_terms(queries, self._catalog)
        rare = [[term for term in terms if term not in self._common_words] for terms in free]
        return {
            "words of its title": self._title_words.scores(queries),
            "rare words of its title": self._title_words.match(rare),
            "names of its people": self._other_words.match(rare),
            "names of its genres": self._kind_words.match(free),
            "words of its overview": self._overviews.match(rare),
        }

    def _of_meaning(self, passages: Sequence[Vectors]) -> Signals:
        nearness = np.concatenate(passages) @ self._vectors.T
        starts = np.cumsum([0, *map(len, passages[:-1])])
        return {
            "dense, whole conversation": np.stack(list(map(direction, passages))) @ self._vectors.T,
            "dense, nearest passage": np.maximum.reduceat(nearness, starts),
        }

    def _years_apart(self, item_ids: list[str]) -> Scores:
        years = self._years[self._catalog.positions(item_ids)]
        known = years[~np.isnan(years)]
        gaps = np.abs(self._years - (known if len(known) else np.array([np.nan]))[:, None])
        return np.asarray(np.log1p(np.nan_to_num(gaps, nan=_USUAL_YEARS_APART)).mean(axis=0))


def common_words_of(training_cases: Sequence[Query], catalog: Catalog) -> list[str]:
    longest = list({query.dialogue_id: query for query in training_cases}.values())
    uses = Counter(term for terms in _free_terms(longest, catalog) for term in set(terms))
    least = max(_FEWEST_USES, _SHARE_OF_A_COMMON_WORD * len(longest))
    return sorted(term for term, count in uses.items() if count >= least)


def _free_terms(queries: Sequence[Query], catalog: Catalog) -> list[Terms]:
    """List each conversation's terms, without the titles of the items that it mentions."""
    texts = []
    for query in queries:
        text = query.text
        for title in sorted(map(catalog.title, query.mentioned), key=len, reverse=True):
            text = text.replace(title, " ")
        texts.append(text)
    return terms_of(texts)


def _joined(columns: pl.DataFrame) -> list[str]:
    return [" ".join(map(in_words, row)) for row in columns.rows()]
