"""What a pipeline knows of its catalogue: each item's facts, and how to find them in a text."""

from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from typing import Any

from crs_assets.catalog.attributes import (
    FILM_COLUMNS,
    further_attributes,
    in_words,
    long_text_columns,
)
from crs_assets.catalog.graph import KnowledgeGraph, graph_table
from crs_assets.catalog.items import Catalog
from crs_assets.conversation.pipeline.interfaces import (
    Conversation,
    Reading,
    Recommendation,
    Referents,
    Understanding,
)
from crs_assets.core.needs import Inputs
from crs_assets.recommenders.embeddings import item_documents
from crs_assets.recommenders.trainable.networks.dialogues import Message, Naming
from crs_assets.study.components.assets import CATALOG, KNOWLEDGE_GRAPH, METADATA, POPULARITY
from crs_assets.text.bm25 import terms_of
from crs_assets.text.condition_reader import ConditionReader
from crs_assets.text.title_finder import FINDER, TitleFinder

_MOST_READINGS = 10_000


def _read(understanding: Understanding, text: str, context: Referents) -> Reading:
    return understanding.read(text, context)


class Knowledge:
    """A pipeline's view of its catalogue. Each table and index is loaded when first needed."""

    def __init__(self, inputs: Inputs, has_graph: bool) -> None:
        self._inputs, self._has_graph = inputs, has_graph
        self.reading_of: Callable[..., Reading] = lru_cache(_MOST_READINGS)(_read)
        """Returns a message's `Reading`, cached because each turn rereads the conversation."""

    def known(self, items: Iterable[object]) -> tuple[str, ...]:
        """Map items to the ids under which they are scored, dropping unknown and repeated ones."""
        same = self.catalog.scored_as
        return tuple(dict.fromkeys(same[item] for item in map(str, items) if item in same))

    def card(self, item: str, reason: str = "") -> Recommendation:
        return Recommendation(title=self.catalog.title(item), reason=reason, **self.facts[item])

    @cached_property
    def catalog(self) -> Catalog:
        return self._inputs.get(CATALOG)

    @cached_property
    def facts(self) -> dict[str, dict[str, Any]]:
        metadata = self._inputs.get(METADATA)
        facts = {row["item_id"]: row for row in metadata["item_id", *FILM_COLUMNS].to_dicts()}
        if further := further_attributes(metadata):
            for known, row in zip(facts.values(), metadata.iter_rows(named=True), strict=True):
                said = {each.label: in_words(row[each.name]) for each in further if each.describes}
                known["attributes"] = {each.name: row[each.name] for each in further}
                known["details"] = {label: words for label, words in said.items() if words}
        return facts

    @cached_property
    def by_popularity(self) -> list[str]:
        popularity = self._inputs.get(POPULARITY)
        return sorted(self.catalog.ids, key=lambda item: -popularity.get(item, 0))

    @cached_property
    def finder(self) -> TitleFinder:
        return self._inputs.get(FINDER)

    @cached_property
    def graph(self) -> KnowledgeGraph:
        if self._has_graph:
            return self._inputs.get(KNOWLEDGE_GRAPH)
        return KnowledgeGraph(graph_table(self.catalog, self._inputs.get(METADATA)))

    @cached_property
    def reader(self) -> ConditionReader:
        return ConditionReader(self.graph, self.catalog, self._inputs.get(POPULARITY))

    @cached_property
    def terms(self) -> set[str]:
        """The stems of the words that describe the items, or none without running text."""
        metadata = self._inputs.get(METADATA)
        if not any(any(metadata[name]) for name in long_text_columns(metadata)):
            return set()
        return set[str]().union(*terms_of(item_documents(metadata)))

    def has_any(self, column: str) -> bool:
        """Whether some item has a value in this column of the metadata."""
        return any(facts[column] for facts in self.facts.values())


def with_namings(messages: Conversation, finder: TitleFinder) -> list[Message]:
    """Mark the titles in each message. Among namesakes, prefer an item that the message offered."""
    marked = []
    for message in messages:
        offered, text = message.get("items") or (), message["content"]
        namings = tuple(
            Naming(start, end, next((item for item in items if item in offered), items[0]))
            for start, end, items in finder.mentions(text)
        )
        marked.append(Message(message["role"], text, namings, message.get("strategy")))
    return marked
