"""The graph retriever, which finds the items that meet the conditions in the seeker's words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from crs_assets.core.needs import Derived, Inputs, Need
from crs_assets.study.components.queries import Query
from crs_assets.study.components.retriever import Retriever, RetrieverSpec
from crs_assets.text.wishes.conditions import Conditions, applied
from crs_assets.text.wishes.reader import READER, WishReader
from crs_assets.text.wishes.reading import Context, Reading


class ParsedRequest(NamedTuple):
    """What the seeker's messages ask for."""

    conditions: Conditions
    named: frozenset[str]
    """The items that they name, which they are therefore not asking for."""
    last: Reading

    @property
    def is_whole(self) -> bool:
        """Whether every wish that an answer depends on has become a condition."""
        return not any(wish.is_essential for wish in self.last.unmet)


class GraphRetriever(Retriever):
    """Retrieves from the knowledge graph by what the seeker wrote, without likes or labels."""

    def __init__(self, reader: WishReader) -> None:
        self.reader, self._index, self._catalog = reader, reader.index, reader.index.catalog
        popularity = reader.index.popularity
        self._popular = sorted(self._catalog.ids, key=lambda item: -popularity.get(item, 0))
        self._place = {item: place for place, item in enumerate(self._popular)}

    def matches(self, query: Query) -> list[str]:
        """List the items that meet every condition, the most popular first.

        The list is empty if a wish could not be turned into a condition.
        """
        parsed = self.parsed(query)
        if not (parsed.conditions and parsed.is_whole):
            return []
        found = self._index.meeting(parsed.conditions).difference(parsed.named, query.known)
        return sorted(found, key=self._place.__getitem__)

    def retrieve(self, queries: Sequence[Query], size: int) -> list[list[int]]:
        """Fill each query's pool with the items that meet the most conditions."""
        return [self._catalog.positions(self._nearest(query)[:size]) for query in queries]

    def _nearest(self, query: Query) -> list[str]:
        conditions, named, _ = self.parsed(query)
        binding = [each for each in conditions if each.rules_out]
        wanted = (each for each in conditions if each not in binding)
        met = Counter(item for each in wanted for item in self._index.meeting([each]))
        allowed = self._index.meeting(binding).difference(named, query.known)
        return sorted((i for i in self._popular if i in allowed), key=lambda item: -met[item])

    def parsed(self, query: Query) -> ParsedRequest:
        """Read the seeker's messages. If nothing meets all wishes, the earlier ones give way."""
        context, named, reading = Context(), frozenset[str](), Reading("other")
        for message in query.messages:
            context, said = self.reader.followed(message, context)
            if not said:
                continue
            reading = said
            titles = map(self._catalog.title, reading.named)
            named = named.union(reading.named, *map(self.reader.finder.duplicates_of, titles))
            if reading.conditions and not self._index.meeting(context.conditions) - named:
                binding = (each for each in context.conditions if each.rules_out)
                context = replace(context, conditions=applied(binding, reading.edits))
        return ParsedRequest(context.conditions, named, reading)


GRAPH_RETRIEVER = Derived(GraphRetriever, READER)


class ByGraph(RetrieverSpec):
    version = "4"
    is_unsupervised = True
    takes_tie_order = False

    def needs(self) -> list[Need[Any]]:
        return [GRAPH_RETRIEVER]

    def build(self, inputs: Inputs) -> Retriever:
        return inputs.get(GRAPH_RETRIEVER)
