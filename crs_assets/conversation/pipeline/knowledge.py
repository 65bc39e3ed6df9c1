"""What a pipeline knows of its catalogue: each item's facts, and how to find them in a text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

from crs_assets.catalog.attributes import (
    FILM_COLUMNS,
    further_attributes,
    in_words,
    long_text_columns,
    relation_named,
)
from crs_assets.catalog.graph import DIRECTOR
from crs_assets.catalog.items import Catalog
from crs_assets.conversation.pipeline.interfaces import Conversation, Recommendation, Understanding
from crs_assets.core.needs import Inputs
from crs_assets.recommenders.trainable.networks.dialogues import Message, Naming
from crs_assets.study.components.assets import CATALOG, KNOWLEDGE_GRAPH, METADATA, POPULARITY
from crs_assets.text.title_finder import FINDER, TitleFinder, TitleMention
from crs_assets.text.wishes.items import ItemIndex
from crs_assets.text.wishes.lexicon import Lexicon
from crs_assets.text.wishes.reader import WishReader
from crs_assets.text.wishes.reading import Context, Reading
from crs_assets.text.wishes.tagger import TAGGER

_MOST_READINGS = 10_000


def _read(understanding: Understanding, text: str, context: Context) -> Reading:
    return understanding.read(text, context)


class Knowledge:
    """A pipeline's view of its catalogue. Each table and index is loaded when first needed."""

    def __init__(self, inputs: Inputs, has_graph: bool) -> None:
        self._inputs, self._has_graph = inputs, has_graph
        self.reading_of: Callable[..., Reading] = lru_cache(_MOST_READINGS)(_read)
        """Returns a message's `Reading`, cached because each turn rereads the conversation."""

    def card(self, item: str, reason: str = "") -> Recommendation:
        return Recommendation(title=self.catalog.title(item), reason=reason, **self.facts[item])

    def by_title(self, attitudes: Mapping[str, int]) -> dict[str, int]:
        return {self.catalog.title(item): value for item, value in attitudes.items()}

    def with_duplicates(self, items: Iterable[object]) -> set[str]:
        """Give the known ones of some items, and any others with their titles."""
        titles = map(self.catalog.title, known := self.catalog.known(items))
        return set(known).union(*map(self.finder.duplicates_of, titles))

    def written_out(self, text: str, mentions: Sequence[TitleMention]) -> str:
        """Replace each mention of a title by its full form."""
        for start, end, items in reversed(mentions):
            text = text[:start] + self.catalog.title(items[0]) + text[end:]
        return text

    def relations_for(self, topic: str) -> list[str]:
        """Give the attributes that answer a question's topic. A shop's `director` is its brand."""
        if topic == "plot":
            return list(map(relation_named, long_text_columns(self.index.metadata)))
        return self.lexicon.relations_of(topic) or (
            self.lexicon.makers if topic == DIRECTOR else []
        )

    def values_of(self, item: str, relation: str) -> list[str]:
        """Write an item's values of any attribute."""
        if relation in self.index.numbers:
            return list(filter(None, [in_words(self.index.numbers[relation].get(item))]))
        if relation in self.index.relations or relation not in self.index.attributes:
            return self.index.values_of(item, relation)
        attribute, facts = self.index.attributes[relation], self.facts[item]
        cell = facts.get("attributes", {}).get(attribute.name, facts.get(attribute.name))
        return attribute.names_in(cell or None)

    @cached_property
    def catalog(self) -> Catalog:
        return self._inputs.get(CATALOG)

    @cached_property
    def facts(self) -> dict[str, dict[str, Any]]:
        metadata = self._inputs.get(METADATA)
        facts = {row["item_id"]: row for row in metadata["item_id", *FILM_COLUMNS].to_dicts()}
        if further := further_attributes(metadata):
            shown = [each for each in further if each.describes or each.type == "number"]
            for known, row in zip(facts.values(), metadata.iter_rows(named=True), strict=True):
                said = {each.label: in_words(row[each.name]) for each in shown}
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
    def has_popularity(self) -> bool:
        return any(self._inputs.get(POPULARITY).values())

    @cached_property
    def index(self) -> ItemIndex:
        get = self._inputs.get
        graph = get(KNOWLEDGE_GRAPH) if self._has_graph else None
        return ItemIndex(self.catalog, get(METADATA), graph, get(POPULARITY))

    @cached_property
    def reader(self) -> WishReader:
        return WishReader(self.index, self.finder, self._inputs.get(TAGGER))

    @property
    def lexicon(self) -> Lexicon:
        return self.reader.lexicon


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
