"""The graph retriever. It reads what the seeker wrote, and neither their likes nor any label."""

from collections import Counter
from collections.abc import Mapping, Sequence

from crs_assets.catalog.graph import Graph
from crs_assets.catalog.items import Catalog
from crs_assets.components.queries import Example
from crs_assets.language.constraints import ConditionReader, Reading


class GraphRetriever:
    def __init__(self, graph: Graph, catalog: Catalog, popularity: Mapping[str, int]) -> None:
        self.reader, self._graph, self._catalog = (
            ConditionReader(graph, catalog, popularity),
            graph,
            catalog,
        )
        self._popular = sorted(catalog.ids, key=lambda item: -popularity.get(item, 0))
        self._place = {item: place for place, item in enumerate(self._popular)}

    def matches(self, case: Example) -> list[str]:
        """All items that meet every condition, the most popular first."""
        reading = self._reading(case)
        found = self._graph.meeting(reading.conditions).difference(reading.named, case.known)
        return sorted(found, key=self._place.__getitem__)

    def retrieve(self, cases: Sequence[Example], size: int) -> list[list[int]]:
        """A pool is filled up with those that meet the most conditions."""
        return [self._catalog.positions(self._nearest(case)[:size]) for case in cases]

    def _nearest(self, case: Example) -> list[str]:
        conditions, named = self._reading(case)
        met = Counter(item for fact in set(conditions) for item in self._graph.items.get(fact, ()))
        left_out = named.union(case.known)
        return sorted((i for i in self._popular if i not in left_out), key=lambda item: -met[item])

    def _reading(self, case: Example) -> Reading:
        """Of the seeker's latest message that has a condition."""
        said = (each["content"] for each in reversed(case.messages) if each["role"] == "user")
        readings = map(self.reader.read, said)
        return next((each for each in readings if each.conditions), Reading((), frozenset()))
