"""Any retriever or ranker of a study, serving one conversation as if it were a case."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from crs_assets.components.queries import LABELS, Example
from crs_assets.components.retriever import Retriever
from crs_assets.errors import CrsError
from crs_assets.language.bm25 import terms_of
from crs_assets.language.genres import genres_named
from crs_assets.llm.prompts import own_prompts
from crs_assets.pipelines.exclusions import without_unwanted
from crs_assets.pipelines.interfaces import Conversation
from crs_assets.pipelines.parts import Parts, WithEvidence
from crs_assets.progress import silent
from crs_assets.recommenders.answers import Answer, answers_table
from crs_assets.recommenders.passages import conversation
from crs_assets.recommenders.pools import Pool, pool_table
from crs_assets.recommenders.rankers.crag.ranker import CragRanker
from crs_assets.recommenders.rankers.file import ClassRanker
from crs_assets.recommenders.rankers.fusion import fuse
from crs_assets.recommenders.rankers.llm import LiveRanker
from crs_assets.recommenders.rankings import rankings_table
from crs_assets.recommenders.ranks import best
from crs_assets.storage.tables.common import LIST_LENGTH
from crs_assets.study.live_models import LiveSpec
from crs_assets.study.models import BaselineSpec, FusionSpec, GraphSpec, PoolOrderSpec, PythonSpec
from crs_assets.study.pipelines import PipelineSpec


@dataclass(frozen=True)
class StudyRecommender:
    parts: Parts
    spec: PipelineSpec
    is_preview: bool = False
    """Then a language model is not asked, and its candidates stand for its answer."""

    @property
    def is_slow(self) -> bool:
        models = self.parts.blueprint.models
        model = models.get(self.spec.recommender)
        members = [models[each.model] for each in model.of] if isinstance(model, FusionSpec) else []
        return any(isinstance(each, LiveSpec) for each in (model, *members))

    def recommend(
        self, messages: Conversation, attitudes: Mapping[str, int], excluded: Set[str]
    ) -> list[str]:
        key, case = self.spec.recommender, self._case(messages, attitudes)
        if self.parts.blueprint.hybrid_encoder and not self._has_a_lead(case):
            return []
        if key not in self.parts.blueprint.models:
            return self._retrieved(key, case, excluded)
        assert self.spec.pool
        return self._ranked(key, self.spec.pool, case, excluded)

    def _has_a_lead(self, case: Example) -> bool:
        """The hybrid would make something even of a greeting."""
        said = conversation(_as_read(case))
        return bool(case.liked or genres_named(said, self.parts.genres) or terms_of([said])[0][1:])

    def _case(self, messages: Conversation, attitudes: Mapping[str, int]) -> Example:
        liked = [item for item, attitude in attitudes.items() if attitude > 0]
        disliked = [item for item, attitude in attitudes.items() if attitude < 0]
        return Example(
            *(0, "chat", liked, disliked, [], []),
            mentioned=list(attitudes),
            turns=[self._written_out(message["content"]) for message in messages],
            roles=[message["role"] for message in messages],
            turn=len(messages) if self.parts.blueprint.is_by_turn else None,
        )

    def _written_out(self, text: str) -> str:
        """With whole titles, as in the dialogues on which the recommender was measured."""
        for start, end, items in reversed(self.parts.detector.mentions(text)):
            text = text[:start] + self.parts.catalog.title(items[0]) + text[end:]
        return text

    def _ranked(self, key: str, pool_key: str, case: Example, excluded: Set[str]) -> list[str]:
        model, pool = self.parts.blueprint.models[key], self.parts.blueprint.pools[pool_key]
        if isinstance(model, FusionSpec):
            lists = [self._ranked(m.model, m.pool or pool_key, case, excluded) for m in model.of]
            return _fused(lists, [member.weight for member in model.of])
        shortlist = self._retrieved(pool_key, case, excluded) if pool.is_shortlist else None
        if shortlist == []:
            return []
        if isinstance(model, PoolOrderSpec):
            return shortlist or []
        if isinstance(model, GraphSpec):
            found = self.parts.by_graph.matches(_as_read(case))
            return [i for i in found if i not in excluded and (not shortlist or i in shortlist)]
        if isinstance(model, BaselineSpec):
            return self._by_baseline(model.model, shortlist, case, excluded)
        if self.is_preview and isinstance(model, LiveSpec):
            hints = self._by_baseline("ease", None, case, excluded) if model.crag else []
            return shortlist or hints
        if isinstance(model, LiveSpec) and model.crag:  # So that no hint is wasted.
            case = replace(case, mentioned=sorted(excluded))
        given = _Given(self.parts.catalog.positions(shortlist)) if shortlist else None
        table = pool_table(pool, [case], self.parts.catalog, given)
        listed = self._answered(key, Pool(pool, table, [case], self.parts.catalog))
        return [item for item in listed if item not in excluded]

    def _retrieved(self, pool_key: str, case: Example, excluded: Set[str]) -> list[str]:
        pool = self.parts.blueprint.pools[pool_key]
        if pool.retriever == "semantic" and not case.liked:
            return []
        size = self.spec.candidates or pool.size or LIST_LENGTH
        return self._best(self.parts.retriever(pool_key), case, excluded, size)

    def _by_baseline(
        self, name: str, shortlist: list[str] | None, case: Example, excluded: Set[str]
    ) -> list[str]:
        scorer, catalog = self.parts.scorer(name), self.parts.catalog
        if shortlist is None:
            return self._best(WithEvidence(scorer), case, excluded, LIST_LENGTH)
        (scores,), offered = scorer.scores([_as_read(case)]), np.array(catalog.positions(shortlist))
        return [catalog.ids[at] for at in best(scores[offered], offered, LIST_LENGTH)]

    def _best(
        self, retriever: Retriever, case: Example, excluded: Set[str], size: int
    ) -> list[str]:
        (found,) = retriever.retrieve([_as_read(case)], size + len(excluded))
        items = (self.parts.catalog.ids[at] for at in found)
        return [item for item in items if item not in excluded][:size]

    def _answered(self, key: str, pool: Pool) -> list[str]:
        model = self.parts.blueprint.models[key]
        if isinstance(model, PythonSpec):
            (answer,) = ClassRanker(self.parts.own_class(model), pool).rank(pool.cases)
        else:
            (answer,) = self.parts.thread.run(lambda: self._asked(key, pool))
        if answer.error:
            raise CrsError(f"'{key}' failed. {answer.error}")
        lists = rankings_table(answers_table([answer]), pool).filter(scoring="resolved")
        return list(lists["item_ids"][0].drop_nulls())

    def _asked(self, key: str, pool: Pool) -> list[Answer]:
        spec, model, (case,) = (
            self.parts.blueprint.models[key],
            self.parts.live_model(key),
            pool.cases,
        )
        assert isinstance(spec, LiveSpec)
        if crag := spec.crag:
            crag = crag.model_copy(update={"k": [self.spec.candidates or crag.k[0]]})
            return CragRanker(crag, model, self.parts.collaborative).rank([case])
        row = {name: getattr(case, name) for name in (*LABELS, "messages", "turn")}
        prompts = own_prompts(pl.DataFrame([{"case_index": 0, **row}]), pool.catalog)
        return LiveRanker(model, prompts, pool, silent, spec.decoding, spec.consensus).rank([case])


@dataclass(frozen=True)
class _Given:
    positions: list[int]

    def retrieve(self, cases: Sequence[Example], size: int) -> list[list[int]]:
        return [self.positions]


def _as_read(case: Example) -> Example:
    """Retrievers get only the seeker's wishes, or they would follow their own earlier replies."""
    own = [text for role, text in zip(case.roles, case.turns, strict=True) if role == "user"]
    return replace(case, turns=list(map(without_unwanted, own)), roles=["user"] * len(own))


def _fused(lists: list[list[str]], weights: list[float]) -> list[str]:
    entries = pl.Series([each[:LIST_LENGTH] for each in lists], dtype=pl.List(pl.String))
    votes = pl.DataFrame({"entries": entries, "weight": weights, "group": 0})
    return list(fuse(votes, ["group"])["entries"][0])
