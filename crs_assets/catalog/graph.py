"""The knowledge graph: each item's decade, its describing attributes, and any other relations."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import polars as pl

from crs_assets.catalog.attributes import AttributeColumn, attributes_of, column_of, in_words
from crs_assets.catalog.items import Catalog
from crs_assets.catalog.roles import kind_among
from crs_assets.columns import integer, text
from crs_assets.core.storage.formats import Table

DIRECTOR, CAST, GENRE, DECADE = "director", "cast", "genre", "decade"
AUTHOR = "author"
OF_THE_METADATA = DIRECTOR, CAST, GENRE, DECADE
Edge = tuple[str, str, str]
"""An item's id, a relation and a value."""
_N_BANDS, _MOST_SINGLE_NUMBERS = 4, 8
KNOWLEDGE_GRAPH = Table(
    "knowledge_graph",
    "One edge for each item and each of its attributes.",
    {
        "item_id": text("The item"),
        "relation": text("decade, an attribute such as genre, or one of the dataset's `relations`"),
        "value": text("A name, a range of numbers, or a decade such as 1990s"),
        "place": integer("Its place among the item's values, from 1. Cast 1 is the lead"),
    },
)


class Fact(NamedTuple):
    """One attribute of an item, such as ("director", "Ridley Scott")."""

    relation: str
    value: str


def graph_table(
    catalog: Catalog,
    metadata: pl.DataFrame,
    further: Iterable[Edge] = (),
    left_out: Collection[str] = (),
) -> pl.DataFrame:
    """Make the table `knowledge_graph` from the metadata, followed by any further edges.

    The attributes whose names are `left_out` give no edges.
    """
    # The order of an item's relations numbers the entities of trained networks.
    facts: dict[str, dict[str, list[str]]] = {
        item: {relation: [] for relation in OF_THE_METADATA} for item in catalog.ids
    }
    for item, year in catalog.year_of.items():
        facts[item][DECADE].append(f"{year // 10}0s")
    for attribute in attributes_of(metadata):
        if attribute.is_a_relation and attribute.name not in left_out:
            for item, names in _names_by_item(column_of(metadata, attribute)).items():
                facts[item].setdefault(attribute.relation, []).extend(names)
    for item, relation, value in further:
        facts[catalog.ids[catalog.position[item]]].setdefault(relation, []).append(value)
    rows = [
        {"item_id": item, "relation": relation, "value": value, "place": place}
        for item, item_facts in facts.items()
        for relation, values in item_facts.items()
        for place, value in enumerate(dict.fromkeys(filter(None, values)), 1)
    ]
    return KNOWLEDGE_GRAPH.frame(rows)


def _names_by_item(column: AttributeColumn) -> dict[str, list[str]]:
    values = _in_bands(column.values) if column.attribute.type == "number" else column.values
    return {item: column.attribute.names_in(value) for item, value in values.items()}


def _in_bands(numbers: Mapping[str, float]) -> dict[str, str]:
    """Name each number by the range of its quarter, such as "10 to 25", so that items share it."""
    if len(set(ordered := sorted(numbers.values()))) <= _MOST_SINGLE_NUMBERS:
        return {item: in_words(number) for item, number in numbers.items()}
    highs = sorted({ordered[len(ordered) * n // _N_BANDS - 1] for n in range(1, _N_BANDS + 1)})
    lows = [ordered[0], *(ordered[bisect_right(ordered, high)] for high in highs[:-1])]
    names = [
        " to ".join(dict.fromkeys(map(in_words, ends))) for ends in zip(lows, highs, strict=True)
    ]
    return {item: names[bisect_left(highs, number)] for item, number in numbers.items()}


class KnowledgeGraph:
    """The knowledge graph as a look-up: the facts of each item, and the items of each fact."""

    def __init__(self, table: pl.DataFrame) -> None:
        facts: dict[str, list[Fact]] = defaultdict(list)
        items: dict[Fact, set[str]] = defaultdict(set)
        for item, relation, value in table["item_id", "relation", "value"].rows():
            facts[item].append(Fact(relation, value))
            items[Fact(relation, value)].add(item)
        self._facts, self.items = dict(facts), dict(items)
        self.relations = list(dict.fromkeys(fact.relation for fact in items))
        self.kind = kind_among(self.relations)
        """The relation that sorts the items into kinds, such as genre or category, if any does."""

    def facts_of(self, item: str) -> list[Fact]:
        """Return the facts of the item with this id. Each has a `relation` and a `value`."""
        return self._facts.get(item, [])

    def values_of(self, item: str, relation: str) -> list[str]:
        """Return an item's values for one relation. The cast is in the order of billing."""
        return [fact.value for fact in self.facts_of(item) if fact.relation == relation]

    def all_values(self, relation: str) -> list[str]:
        return [fact.value for fact in self.items if fact.relation == relation]

    def all_kinds(self) -> list[str]:
        return self.all_values(self.kind) if self.kind else []

    def items_matching(self, conditions: Iterable[Fact]) -> set[str]:
        """Return the items that meet every condition, or none if there are no conditions."""
        sets = sorted((self.items.get(fact, set()) for fact in conditions), key=len)
        return set.intersection(*sets) if sets else set()
