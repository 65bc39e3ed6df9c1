"""Everything about a catalogue's items that a condition can test, and that test."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache

import polars as pl

from crs_assets.catalog.attributes import attributes_of, column_of, long_text_columns
from crs_assets.catalog.graph import DECADE, Fact, KnowledgeGraph, graph_table
from crs_assets.catalog.items import Catalog
from crs_assets.text.bm25 import terms_of
from crs_assets.text.wishes.conditions import SUBJECT, YEAR, Condition, Option, Range

POPULARITY = "popularity"
_MOST_VALUES_OF_A_CHOICE = 40


class ItemIndex:
    """A catalogue's items by their values, their numbers and the words of their descriptions.

    Attributes go by their names as relations: "genre" and "battery hours", not `battery_hours`.
    """

    def __init__(
        self,
        catalog: Catalog,
        metadata: pl.DataFrame,
        graph: KnowledgeGraph | None = None,
        popularity: Mapping[str, int] | None = None,
    ) -> None:
        self.catalog, self.metadata, self.popularity = catalog, metadata, popularity or {}
        self.graph = graph or KnowledgeGraph(graph_table(catalog, metadata))
        self.attributes = {each.relation: each for each in attributes_of(metadata)}
        self.numbers: dict[str, Mapping[str, float]] = {YEAR: catalog.year_of}
        """For each attribute that is a number, the value of each item that has one."""
        self._choices: dict[str, dict[str, list[str]]] = {}
        for relation, attribute in self.attributes.items():
            if attribute.type == "number":
                self.numbers[relation] = column_of(metadata, attribute).values
            elif attribute.type != "text" and relation not in self.graph.relations:
                # An age rating or "in stock" is not in the graph, but can be wished for.
                cells = column_of(metadata, attribute).values
                names = {item: attribute.names_in(cell) for item, cell in cells.items()}
                if 0 < len(set().union(*names.values())) <= _MOST_VALUES_OF_A_CHOICE:
                    self._choices[relation] = names
        if any(self.popularity.values()):
            self.numbers[POPULARITY] = {item: self.popularity.get(item, 0) for item in catalog.ids}
        self.numbers = {name: values for name, values in self.numbers.items() if values}
        self._with = lru_cache(maxsize=256)(self._items_with)

    @cached_property
    def facts(self) -> dict[Fact, set[str]]:
        """The items of each value that is no number."""
        banded = {DECADE, *self.numbers}
        found = {f: items for f, items in self.graph.items.items() if f.relation not in banded}
        for relation, names in self._choices.items():
            for item, of_item in names.items():
                for name in of_item:
                    found.setdefault(Fact(relation, name), set()).add(item)
        return found

    @cached_property
    def relations(self) -> list[str]:
        """The attributes whose values are no numbers."""
        return list(dict.fromkeys(fact.relation for fact in self.facts))

    def values_of(self, item: str, relation: str) -> list[str]:
        """Give an item's values of an attribute that is no number. A cast has its lead first."""
        if relation in self._choices:
            return self._choices[relation].get(item, [])
        return self.graph.values_of(item, relation)

    def meets(self, item: str, condition: Condition) -> bool:
        """Test an item. If its value is unknown, it meets no condition on it, not even a refusal.

        Where most items have no value, as with awards, a blank is taken to mean none.
        """
        if any(item in self._with(option) for option in condition.options):
            return not condition.is_refused
        return condition.is_refused and all(self._knows(item, o) for o in condition.options)

    def meeting(self, conditions: Iterable[Condition]) -> set[str]:
        """Find the items that meet every condition."""
        found = set(self.catalog.ids)
        for condition in sorted(conditions, key=lambda condition: condition.is_refused):
            if condition.is_refused:
                found = {item for item in found if self.meets(item, condition)}
            else:
                found &= set[str]().union(*map(self._with, condition.options))
        return found

    @cached_property
    def has_descriptions(self) -> bool:
        return bool(self._descriptions)

    def describing(self, words: str) -> list[set[str]]:
        """For each telling one of some words, find the items whose description has its stem."""
        return [self._by_stem.get(stem, set()) for stem in terms_of([words])[0]]

    def _items_with(self, option: Option) -> set[str]:
        if isinstance(option, Range):
            numbers = self.numbers.get(option.relation, {})
            return {item for item, number in numbers.items() if option.holds(number)}
        if option.relation == SUBJECT:
            return set.intersection(*self.describing(option.value) or [set()])
        return self.facts.get(option, set())

    def _knows(self, item: str, option: Option) -> bool:
        if isinstance(option, Range):
            return item in self.numbers.get(option.relation, {})
        if option.relation == SUBJECT:
            return item in self._descriptions
        known = self._with_a_value.get(option.relation, ())
        return item in known or 2 * len(known) < len(self.catalog.ids)

    @cached_property
    def _with_a_value(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        for fact, items in self.facts.items():
            found[fact.relation] |= items
        return dict(found)

    @cached_property
    def _descriptions(self) -> dict[str, str]:
        rows = self.metadata["item_id", *long_text_columns(self.metadata)].rows()
        return {item: " ".join(filter(None, texts)) for item, *texts in rows if any(texts)}

    @cached_property
    def _by_stem(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        stems = terms_of(list(self._descriptions.values())) if self._descriptions else []
        for item, of_item in zip(self._descriptions, stems, strict=True):
            for stem in of_item:
                found[stem].add(item)
        return dict(found)
