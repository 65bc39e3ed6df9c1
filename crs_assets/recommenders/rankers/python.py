"""The backend `python`: a class as a ranker, which may use live models and recommenders."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

from crs_assets.core.needs import Inputs, Need, Precomputed, Resource
from crs_assets.errors import InputError
from crs_assets.recommenders.answers import calls
from crs_assets.recommenders.dry_run import DryRun
from crs_assets.recommenders.own_class import OwnClass
from crs_assets.recommenders.plugin import Asked, PluginRecommender
from crs_assets.recommenders.pools import Pool, candidates
from crs_assets.recommenders.rankers.baseline import BaselineSpec, PoolOrderSpec
from crs_assets.study.components.queries import Query
from crs_assets.study.components.ranker import Answer, Cell, RankerSpec, Repeats
from crs_assets.study.study import Study

_N_CANDIDATES = Precomputed[int | None](
    in_study=Resource(lambda inputs: None),
    in_chat=Resource(lambda inputs: inputs.message.n_candidates),
)


class PythonSpec(OwnClass, RankerSpec):  # type: ignore[override]
    """The backend `python`, which asks a class. It is run as the live models that it uses are."""

    version = "2"
    operational: ClassVar[set[str]] = RankerSpec.operational | {"fit", "cases_at_once"}

    @property
    def own_weights(self) -> str | None:
        return self.weights

    def needs(self, cell: Cell) -> list[Need[Any]]:
        return [self.recommender, candidates(cell)]

    def build(self, inputs: Inputs, cell: Cell) -> "PluginRanker":
        pool = inputs.get(candidates(cell))
        return PluginRanker(self.ready(inputs), pool, inputs.get(_N_CANDIDATES))

    def unsupported(self, cell: Cell, study: Study) -> str | None:
        with suppress(InputError):  # Its cells report this.
            takes = getattr(self.plugin.load(), "takes_candidates", None)
            if takes is not None and takes != bool(cell.pool.retriever):
                return _NEEDS_CANDIDATES if takes else _FINDS_ITS_OWN
        for highest in (model.max_temperature for model in self.live_models):
            if cell.repeats and highest is not None and cell.repeats.temperature > highest:
                return f"A model that it uses does not support temperatures above {highest:g}."
        return None

    @property
    def calls_a_model(self) -> bool:  # type: ignore[override]
        return bool(self.live_models)

    @property
    def is_language_model(self) -> bool:  # type: ignore[override]
        return bool(self.live_models)

    @property
    def uses_batches(self) -> bool:
        return any(model.uses_batches for model in self.live_models)

    @property
    def is_local(self) -> bool:
        return any(model.is_local for model in self.live_models)

    @property
    def preview_ranker(self) -> RankerSpec | None:
        baselines = (entry for entry in self._used if isinstance(entry, BaselineSpec))
        return next(baselines, PoolOrderSpec(backend="pool")) if self.live_models else None


_NEEDS_CANDIDATES = "The class ranks candidates, and this pool has none."
_FINDS_ITS_OWN = "The class finds candidates of its own, so it runs only where there is no pool."


@dataclass(frozen=True)
class PluginRanker:
    plugin: PluginRecommender
    pool: Pool
    n_candidates: int | None = None

    def rank(self, queries: Sequence[Query], repeats: Repeats | None = None) -> list[Answer]:
        asked = self._asked(queries, repeats)
        return [
            answer.as_answer(each.query, each.trial, self.pool.catalog)
            for each, answer in zip(asked, self.plugin.answers(asked, repeats), strict=True)
        ]

    def rehearse(self, queries: Sequence[Query], dry_run: DryRun) -> None:
        self.plugin.rehearse(self._asked(queries, dry_run.repeats), dry_run)

    def _asked(self, queries: Sequence[Query], repeats: Repeats | None) -> list[Asked]:
        shown = None if self.pool.is_open else self._shown
        return [
            Asked(query, shown, query.n_wanted, trial, self.n_candidates)
            for query, trial in calls(queries, repeats)
        ]

    def _shown(self, query: Query) -> list[str]:
        return [self.pool.catalog.ids[at] for at in self.pool.shown(query)]
