"""Prunes and numbers the entity graph for a model, and finds its entities in a conversation."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crs_assets.catalog.items import Catalog
from crs_assets.core.needs import Inputs
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.recommenders.trainable.networks.dialogues import (
    Message,
    messages_of,
    read_dialogues,
)
from crs_assets.study.components.assets import ENTITIES, ENTITY_EDGES
from crs_assets.study.components.queries import Query
from crs_assets.study.components.training_data import TrainingData
from crs_assets.text.genres import genres_named
from crs_assets.text.title_names import name_of
from crs_assets.text.words import is_everyday

_WORD = re.compile(r"\w+(?:['\u2019](?!s\b)\w+)*")
_INSIDE_A_SENTENCE = re.compile(r"[\w,] +$")
_MOST_TEXTS_KEPT = 2**18


class EntityLinker:
    """Finds entities in a text: names of several words, capitalised single words, and items' kinds.

    An entity's number is its place in `names`. Of several with the same name, the first is taken.
    """

    def __init__(self, names: Sequence[str], kinds: Iterable[str]) -> None:
        self._entities: dict[tuple[str, ...], int] = {}
        for number, name in enumerate(names):
            self._entities.setdefault(_words_of(name), number)
        self._starts = {words[:n] for words in self._entities for n in range(1, len(words) + 1)}
        self._kinds = {
            kind: self._entities[words]
            for kind in kinds
            for words in (_words_of(kind), _words_of(f"{kind} film"))  # As DBpedia names a genre.
            if words in self._entities
        }
        self.entities_in = lru_cache(_MOST_TEXTS_KEPT)(self._entities_in)

    def _entities_in(self, text: str) -> tuple[int, ...]:
        found, rest = [], text
        for start, end, entity in self._names_in(text):
            found.append(entity)
            rest = rest[:start] + " " * (end - start) + rest[end:]
        found += sorted(self._kinds[kind] for kind in genres_named(rest, self._kinds))
        return tuple(dict.fromkeys(found))

    def _names_in(self, text: str) -> Iterator[tuple[int, int, int]]:
        """Yield each name's start, end and entity from left to right, preferring longer names."""
        words = list(_WORD.finditer(text))
        keys, first = tuple(_key(word[0]) for word in words), 0
        while first < len(words):
            end = first
            while end < len(words) and keys[first : end + 1] in self._starts:
                end += 1
            while end > first and not self._is_a_name(keys[first:end], words[first], text):
                end -= 1
            if end > first:
                yield words[first].start(), words[end - 1].end(), self._entities[keys[first:end]]
            first = max(end, first + 1)

    def _is_a_name(self, keys: tuple[str, ...], first: re.Match[str], text: str) -> bool:
        if keys not in self._entities or all(map(is_everyday, keys)):
            return False
        if len(keys) > 1:
            return keys[0] not in ("a", "an", "the") or len(keys) > 2 or first[0].istitle()
        is_inside = _INSIDE_A_SENTENCE.search(text, 0, first.start())
        is_capitalised = is_inside and first[0][0].isupper()
        return bool(is_capitalised and not genres_named(first[0], self._kinds))


def _words_of(name: str) -> tuple[str, ...]:
    return tuple(map(_key, _WORD.findall(name)))


@lru_cache(maxsize=2**17)
def _key(word: str) -> str:
    return name_of(word)


GRAPH_TABLES = [ENTITIES, ENTITY_EDGES]
_EDGES_OF_A_COMMON_RELATION, _SHARE_OF_A_COMMON_RELATION = 1000, 0.01


@dataclass(frozen=True)
class Entities:
    """The entities that a model knows. The catalogue's items come first, in its order."""

    catalog: Catalog
    names: list[str]
    """The names of the entities that follow the catalogue's items."""
    kinds: list[str]
    """The kinds of items, such as genres or categories. Checkpoints store them as `genres`."""

    @classmethod
    def from_arrays(cls, arrays: NamedArrays, catalog: Catalog) -> Self:
        return cls(catalog, arrays["entity_names"].tolist(), arrays["genres"].tolist())

    @property
    def arrays(self) -> NamedArrays:
        return {"entity_names": np.array(self.names, str), "genres": np.array(self.kinds, str)}

    @property
    def n_items(self) -> int:
        return len(self.catalog.ids)

    def __len__(self) -> int:
        return self.n_items + len(self.names)

    def of_query(self, query: Query) -> list[int]:
        """List the items and entities that a conversation names, except the disliked items."""
        disliked = self.catalog.positions(query.disliked)
        return [e for e in self.of_messages(messages_of(query, self.catalog)) if e not in disliked]

    def of_messages(self, messages: Sequence[Message]) -> list[int]:
        """List the distinct items and entities that messages name, in order of last use."""
        found: list[int] = []
        for message in messages:
            linked = self._linker.entities_in(message.without_titles())
            found += [*(self.n_items + e for e in linked), *self.catalog.positions(message.items)]
        return list(dict.fromkeys(reversed(found)))[::-1]

    @cached_property
    def _linker(self) -> EntityLinker:
        return EntityLinker(self.names, self.kinds)


@dataclass(frozen=True)
class RelationalGraph:
    """A graph of numbered entities, with each edge both ways, and self-loops as relation 0."""

    entities: Entities
    """The entities, whose length is their number. The items come first."""
    edges: NDArray[np.int64]
    """The edges, as a row of sources, a row of targets and a row of relations."""

    @property
    def n_relations(self) -> int:
        """The number of relations, with the self-loop and each one's reverse."""
        return int(self.edges[2].max()) + 1


def training_graph(data: TrainingData, inputs: Inputs, prune: bool) -> RelationalGraph:
    """Number the study's graph.

    Pruning keeps entities that join two items or are named in training.
    """
    table, edge_table = map(inputs.get, GRAPH_TABLES)
    catalog, kinds = data.catalog, sorted(data.graph.all_kinds())
    items = table.drop_nulls("item_id")
    others = best_connected_first(table.filter(pl.col("item_id").is_null()), edge_table)
    numbers = dict(zip(items["entity_id"], catalog.positions(items["item_id"]), strict=True))
    if prune:
        joining = _joining_items(edge_table, numbers)
        named = _named(Entities(catalog, others["name"].to_list(), kinds), data)
        others = others.filter(
            [id in joining or n in named for n, id in enumerate(others["entity_id"])]
        )
    numbers |= {id: number for number, id in enumerate(others["entity_id"], len(catalog.ids))}
    entities = Entities(catalog, others["name"].to_list(), kinds)
    return RelationalGraph(entities, _numbered_edges(edge_table, numbers, len(entities)))


def best_connected_first(entities: pl.DataFrame, edges: pl.DataFrame) -> pl.DataFrame:
    """Sort entities by their number of edges, so that a shared name links to the likeliest one."""
    degrees = Counter([*edges["head"], *edges["tail"]])
    degree = pl.Series([degrees[id] for id in entities["entity_id"]], dtype=pl.Int64)
    ordered = entities.with_columns(pl.col("name").fill_null(""), degree=degree)
    return ordered.sort("degree", descending=True, maintain_order=True)


def _joining_items(edges: pl.DataFrame, items: dict[str, int]) -> set[str]:
    pairs = [*edges["head", "tail"].rows(), *edges["tail", "head"].rows()]
    neighbours = {(entity, items[other]) for entity, other in pairs if other in items}
    return {entity for entity, count in Counter(e for e, _ in neighbours).items() if count > 1}


def _named(entities: Entities, data: TrainingData) -> set[int]:
    """Find the entities that a training dialogue names, by their places in `Entities.names`."""
    dialogues = read_dialogues(data.train_dialogues, data.catalog)
    found = (entities.of_messages(dialogue.messages) for dialogue in dialogues)
    return {entity - entities.n_items for named in found for entity in named}


def _numbered_edges(table: pl.DataFrame, numbers: dict[str, int], n_entities: int) -> Any:
    edges = {
        (numbers[source], numbers[target], relation)
        for head, relation, tail in table.rows()
        if head in numbers and tail in numbers
        for source, target in ((head, tail), (tail, head))
    }
    counts = Counter(relation for *_, relation in edges)
    least = min(_EDGES_OF_A_COMMON_RELATION, _SHARE_OF_A_COMMON_RELATION * len(edges))
    common = sorted(relation for relation, count in counts.items() if count > least)
    kinds = {relation: number for number, relation in enumerate(common, 1)}
    kept = [(source, target, kinds[kind]) for source, target, kind in edges if kind in kinds]
    return np.array(sorted([*kept, *((n, n, 0) for n in range(n_entities))]), np.int64).T
