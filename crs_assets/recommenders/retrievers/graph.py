"""The graph retriever. It reads what the seeker wrote, and neither their likes nor any label."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from crs_assets.catalog.graph import Graph
from crs_assets.catalog.items import Catalog
from crs_assets.components.assets import CATALOG, KNOWLEDGE_GRAPH, POPULARITY
from crs_assets.components.queries import Query
from crs_assets.components.retriever import Retriever, RetrieverSpec
from crs_assets.engine.inputs import Inputs
from crs_assets.engine.needs import Derived, Need
from crs_assets.language.constraints import ConditionReader, ParsedRequest


class GraphRetriever(Retriever):
    def __init__(self, graph: Graph, catalog: Catalog, popularity: Mapping[str, int]) -> None:
        self.reader, self._graph, self._catalog = (
            ConditionReader(graph, catalog, popularity),
            graph,
            catalog,
        )
        self._popular = sorted(catalog.ids, key=lambda item: -popularity.get(item, 0))
        self._place = {item: place for place, item in enumerate(self._popular)}

    def matches(self, query: Query) -> list[str]:
        """All items that meet every condition, the most popular first."""
        parsed = self._parsed(query)
        found = self._graph.items_matching(parsed.conditions).difference(parsed.named, query.known)
        return sorted(found, key=self._place.__getitem__)

    def retrieve(self, queries: Sequence[Query], size: int) -> list[list[int]]:
        """Fills a pool up with the items that meet the most conditions."""
        return [self._catalog.positions(self._nearest(query)[:size]) for query in queries]

    def _nearest(self, query: Query) -> list[str]:
        conditions, named = self._parsed(query)
        met = Counter(item for fact in set(conditions) for item in self._graph.items.get(fact, ()))
        left_out = named.union(query.known)
        return sorted((i for i in self._popular if i not in left_out), key=lambda item: -met[item])

    def _parsed(self, query: Query) -> ParsedRequest:
        """Parse the seeker's latest message that has a condition."""
        said = (each["content"] for each in reversed(query.messages) if each["role"] == "user")
        parses = map(self.reader.read, said)
        return next((each for each in parses if each.conditions), ParsedRequest((), frozenset()))


GRAPH_RETRIEVER = Derived(GraphRetriever, KNOWLEDGE_GRAPH, CATALOG, POPULARITY)


class ByGraph(RetrieverSpec):
    def needs(self) -> list[Need[Any]]:
        return [GRAPH_RETRIEVER]

    def build(self, inputs: Inputs) -> Retriever:
        return inputs.get(GRAPH_RETRIEVER)
