"""Lets any retriever or ranker of a study serve a conversation."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.columns import LIST_LENGTH, LONGEST_LIST
from crs_assets.conversation.pipeline.interfaces import Conversation
from crs_assets.conversation.pipeline.saved import ForMessage, SavedPipeline
from crs_assets.conversation.pipeline.understanding.own_words import still_asked
from crs_assets.conversation.pipeline.understanding.state import State
from crs_assets.conversation.section import PipelineSpec
from crs_assets.conversation.study import cells_of
from crs_assets.errors import CrsError
from crs_assets.recommenders.answers import answers_table, listing
from crs_assets.recommenders.pools import Pool, pool_table
from crs_assets.recommenders.rankings import rankings_table
from crs_assets.study.components.queries import Query
from crs_assets.study.components.ranker import Cell
from crs_assets.study.components.retriever import NoCandidates, Retriever

_FEWEST_KEPT, _ONE_KEPT_IN = 100, 6


@dataclass(frozen=True)
class StudyRecommender:
    """A pipeline's recommender that passes the conversation to a study's model or pool."""

    saved: SavedPipeline
    spec: PipelineSpec
    state: State
    is_preview: bool = False
    """Whether a slow ranker is replaced by its quick `preview_ranker`."""

    @property
    def is_slow(self) -> bool:
        return any(cell.model.preview_ranker for cell in cells_of(self.saved.manifest, self.spec))

    @property
    def reads_anything(self) -> bool:
        """Whether the recommender may understand words that the catalogue lacks."""
        models = [cell.model for cell in cells_of(self.saved.manifest, self.spec)]
        return any(model.calls_a_model or model.runs_users_code for model in models)

    @property
    def has_something_to_go_on(self) -> bool:
        """Whether the person has said enough for a ranking to mean anything."""
        state = self.state
        has_other_words = (state.unmet or state.reading.occasions) and self.reads_anything
        return bool(state.has_a_taste or state.wishes.conditions or has_other_words)

    @property
    def needs_a_like(self) -> bool:
        """Whether the recommender reads text, but was trained only on dialogues with a like.

        Given a conversation without one, such a model puts obscure items first.
        """
        return self._is_trained_on_text and not self.saved.manifest.evaluation.is_by_turn

    @property
    def _is_trained_on_text(self) -> bool:
        manifest = self.saved.manifest
        return any(manifest.trainable(n).reads_text for n in manifest.parts_needed("baselines"))

    def recommend(
        self, messages: Conversation, attitudes: Mapping[str, int], excluded: Set[str]
    ) -> list[str]:
        if self._is_trained_on_text and not self.has_something_to_go_on:
            return []
        if self.needs_a_like and not self.state.has_a_like:
            excluded = {*excluded, *self._little_known(excluded)}
        manifest, query = self.saved.manifest, self._query(messages, attitudes, excluded)
        if cells := cells_of(manifest, self.spec):
            return self._ranked(cells[0], query)
        return [self._catalog.ids[at] for at in self._retrieved(self.spec.recommender, query)]

    def _little_known(self, excluded: Set[str]) -> list[str]:
        left = [item for item in self.saved.knowledge.by_popularity if item not in excluded]
        return left[max(_FEWEST_KEPT, len(left) // _ONE_KEPT_IN) :]

    def _query(
        self, messages: Conversation, attitudes: Mapping[str, int], excluded: Set[str]
    ) -> Query:
        protocol = self.saved.manifest.evaluation
        return Query(
            index=0,
            dialogue_id="chat",
            liked=[item for item, attitude in attitudes.items() if attitude > 0],
            disliked=[item for item, attitude in attitudes.items() if attitude < 0],
            mentioned=[i for i in attitudes if attitudes[i] or i not in self.state.all_offered],
            turns=list(self.state.written_out),
            roles=[message["role"] for message in messages],
            turn=len(messages) if protocol.is_by_turn else None,
            depth=protocol.depth,
            allows_repeats=protocol.allows_repeats,
            excluded=sorted(excluded),
            is_live=True,
        )

    @property
    def _catalog(self) -> Catalog:
        return self.saved.knowledge.catalog

    def _preferences(self, query: Query) -> Query:
        """Say only what the seeker still asks for, since a retriever would follow any words."""
        state = self.state
        said = still_asked(state.clauses, query.liked, state.wishes, self.saved.knowledge)
        return replace(query, turns=said, roles=["user"] * len(said))

    def _retrieved(self, pool_key: str, query: Query) -> list[int]:
        pool = self.saved.manifest.pools[pool_key]
        retriever = self.saved.remember(pool, lambda: self.saved.get(pool.as_used))
        size = self.spec.candidates or pool.size or LIST_LENGTH
        return retriever.retrieve([self._preferences(query)], size)[0]

    def _ranked(self, cell: Cell, query: Query) -> list[str]:
        member_cells = self.saved.manifest.member_cells(cell)
        members = [self._as_answers(member, query) for member in member_cells]
        if members:  # Each member has had its own pool.
            cell = replace(cell, pool=NoCandidates())
        if self.is_preview and (preview_ranker := cell.model.preview_ranker):
            cell = replace(cell, model=preview_ranker)
            if preview_ranker.unsupported(cell, self.saved.setup):
                return []
        found = self._retrieved(cell.pool_key, query) if cell.pool.is_shortlist else None
        if found == []:
            return []
        spec = cell.pool
        if cell.model.works_like_a_retriever:
            query = replace(self._preferences(query), depth=LONGEST_LIST)
            spec = spec.model_copy(update={"order": "ranked"})
        table = pool_table(spec, [query], self._catalog, _Found(found) if found else None)
        pool = Pool(spec, table, [query], self._catalog)
        excluded = set(query.excluded)
        return [item for item in self._answered(cell, pool, members) if item not in excluded]

    def _as_answers(self, cell: Cell, query: Query) -> pl.DataFrame:
        items = self._ranked(cell, query)[:LIST_LENGTH]
        return answers_table([listing(0, 0, items, self._catalog, 0.0)])

    def _answered(self, cell: Cell, pool: Pool, members: list[pl.DataFrame]) -> list[str]:
        ranker = self.saved.for_message(ForMessage(pool, members, self.spec.candidates)).get(cell)
        if cell.model.calls_a_model:
            (answer,) = self.saved.thread.run(lambda: ranker.rank(pool.queries))
        else:
            (answer,) = ranker.rank(pool.queries)
        if answer.error:
            raise CrsError(f"'{cell.model_key}' failed. {answer.error}")
        if cell.model.works_like_a_retriever and answer.item_ids is not None:
            return answer.item_ids
        lists = rankings_table(answers_table([answer]), pool).filter(scoring="resolved")
        return list(lists["item_ids"][0].drop_nulls())


@dataclass(frozen=True)
class _Found(Retriever):
    """A retriever that returns a list which has been retrieved already."""

    positions: list[int]

    def retrieve(self, queries: Sequence[Query], size: int) -> list[list[int]]:
        return [self.positions]
