"""The rankers that answer with ids without a language model: `baseline`, `pool` and `graph`."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import PlainValidator

from crs_assets.core.needs import Inputs, Need
from crs_assets.recommenders.answers import ListRanker, n_listed
from crs_assets.recommenders.pools import candidates
from crs_assets.recommenders.ranks import Ranks, searcher_of
from crs_assets.recommenders.retrievers.graph import GRAPH_RETRIEVER
from crs_assets.recommenders.stored_ranks import ranks_by
from crs_assets.study.baseline_settings import UsesBaseline
from crs_assets.study.components.component import seeded
from crs_assets.study.components.kinds import TRAINABLES
from crs_assets.study.components.outside import as_name
from crs_assets.study.components.queries import Query
from crs_assets.study.components.ranker import Cell, Problems, Ranker, RankerSpec
from crs_assets.study.components.retriever import Retriever
from crs_assets.study.study import Study


class BaselineSpec(UsesBaseline, RankerSpec):
    """Any trainable recommender as a ranker, of the whole catalogue or of a pool."""

    version = "2"
    works_like_a_retriever = True

    model: Annotated[str, PlainValidator(lambda name: TRAINABLES.known_name(as_name(name)))]
    leave_out_named: bool = False

    @property
    def baseline(self) -> str:
        return self.model

    @property
    def own_weights(self) -> str:
        return self.weights_name

    def needs(self, cell: Cell) -> list[Need[Any]]:
        return [self._ranks, candidates(cell)]

    @property
    def _ranks(self) -> Need[Ranks]:
        return ranks_by(seeded(self.weights_name, self.seeds), self.leave_out_named)

    def searcher(self, seeds: Sequence[int] | None) -> Need[Retriever]:
        return searcher_of(seeded(self.weights_name, seeds or self.seeds))

    def build(self, inputs: Inputs, cell: Cell) -> Ranker:
        ranks, pool = inputs.get(self._ranks), inputs.get(candidates(cell))

        def ranked(query: Query) -> list[int]:
            if pool.spec.is_shortlist:
                return ranks.best(query, pool.members(query), n_listed(query))
            return ranks.retrieve([query], n_listed(query))[0]

        return ListRanker(ranked, pool.catalog)

    def why_deterministic(self, study: Study) -> str | None:
        is_random = study.trainable(self.weights_name).is_trained_at_random
        return None if is_random else f"fitting {self.model} draws nothing"

    def problems(self, key: str, study: Study) -> Problems:
        if self.seeds and study.trainable(self.weights_name).checkpoint:
            cure = f"Remove this key, or give {self.model} `checkpoint: null` to train it."
            yield ("models", key, "seeds"), f"a checkpoint holds the weights of one seed. {cure}"


class PoolOrderSpec(RankerSpec):
    """A ranker that answers with the pool itself, which puts a retriever on the leaderboard."""

    version = "2"
    works_like_a_retriever = True

    def needs(self, cell: Cell) -> list[Need[Any]]:
        return [candidates(cell)]

    def build(self, inputs: Inputs, cell: Cell) -> Ranker:
        pool = inputs.get(candidates(cell))
        return ListRanker(pool.shown, pool.catalog)

    def unsupported(self, cell: Cell, study: Study) -> str | None:
        return None if cell.pool.is_shortlist else "This pool has no order to answer with."


class GraphSpec(RankerSpec):
    """A ranker that lists only the items that meet every condition, and so may list none."""

    version = "5"
    works_like_a_retriever = True

    def needs(self, cell: Cell) -> list[Need[Any]]:
        return [GRAPH_RETRIEVER, candidates(cell)]

    def searcher(self, seeds: Sequence[int] | None) -> Need[Retriever]:
        return GRAPH_RETRIEVER

    def build(self, inputs: Inputs, cell: Cell) -> Ranker:
        retriever, pool = inputs.get(GRAPH_RETRIEVER), inputs.get(candidates(cell))

        def ranked(query: Query) -> list[int]:
            found = retriever.matches(query)
            offered = pool.offered_among(query.index, found) if pool.spec.is_shortlist else found
            return pool.catalog.positions(offered)

        return ListRanker(ranked, pool.catalog)
