"""Getting a cell's answers from its ranker, for the main runs and the stability repeats alike."""

from collections.abc import Callable
from typing import Any

import polars as pl

from crs_assets.catalog.interactions import popularity_of
from crs_assets.defs.assets.adapt import adapters
from crs_assets.defs.assets.cases import OF_THE_GRAPH, cases, cases_of, graph_retriever_of
from crs_assets.defs.assets.data import catalog, catalog_of, files_named_by, interactions
from crs_assets.defs.assets.own import brought_lists_of, needs_of_own, own_class_of
from crs_assets.defs.assets.retrieval import item_ranks, pool_of, pools, prompts, ranks_of
from crs_assets.defs.assets.training import baselines
from crs_assets.engine.code_version import source_version
from crs_assets.engine.machine import Machine
from crs_assets.engine.step import Need, Observe, Settings, Step
from crs_assets.engine.task import Incomplete, Task
from crs_assets.llm.prompts import own_prompts
from crs_assets.recommenders.answers import Ranker, answers_table, failure_of
from crs_assets.recommenders.rankers.archive import ArchiveRanker
from crs_assets.recommenders.rankers.baseline import BaselineRanker
from crs_assets.recommenders.rankers.crag.ranker import Collaborative, CragRanker
from crs_assets.recommenders.rankers.file import ClassRanker, FileRanker
from crs_assets.recommenders.rankers.fusion import FusionRanker
from crs_assets.recommenders.rankers.llm import LiveRanker
from crs_assets.recommenders.rankers.pool import by_graph, in_pool_order
from crs_assets.recommenders.trainable.linear import Linear
from crs_assets.sources.library import Sources
from crs_assets.storage.home import Home
from crs_assets.storage.store import WHOLE, Part
from crs_assets.study.cells import Cell
from crs_assets.study.live_models import LiveSpec
from crs_assets.study.models import (
    ArchiveSpec,
    BaselineSpec,
    FileSpec,
    GraphSpec,
    PoolOrderSpec,
    PythonSpec,
    StoredAnswers,
)
from crs_assets.study.study import Study

CellAt = Callable[[Study, Part], Cell]


def needs_of_answers(cell_at: CellAt) -> list[Step | Need]:
    """Each kind of ranker depends only on what it reads."""

    def need(step: Step, parts: Callable[[Cell], list[Part]]) -> Need:
        def pick(study: Study, part: Part) -> list[Part]:
            cell = cell_at(study, part)
            return [] if cell.why_absent else parts(cell)

        return Need(step, pick)

    return [
        catalog,
        cases,
        files_named_by(lambda study, part: cell_at(study, part).settings),
        need(pools, lambda c: [] if isinstance(c.model, StoredAnswers) else [(c.pool_key,)]),
        need(item_ranks, lambda c: [(c.model.model,)] if isinstance(c.model, BaselineSpec) else []),
        need(prompts, lambda c: [WHOLE] if c.is_live else []),
        need(adapters, lambda c: [(c.adapter,)] if c.adapter else []),
        need(baselines, lambda c: [("ease",)] if c.is_crag else []),
        need(interactions, lambda c: [WHOLE] if c.is_crag else []),
        *(need(each, lambda c: [WHOLE] * (c.model.backend == "graph")) for each in OF_THE_GRAPH),
        *needs_of_own(lambda study, part: study.models[part[0]]),
    ]


def settings_of_answers(cell_at: CellAt) -> Settings:
    """Fusing and CRAG parse answers. All other answers must outlast a change in the parser."""

    def settings(study: Study, part: Part) -> Any:
        cell = cell_at(study, part)
        fuses = cell.members or getattr(cell.model, "consensus", None)
        return cell.settings, [source_version()] if fuses or cell.is_crag else []

    return settings


def pool_of_cell(cell_at: CellAt) -> Need:
    def pick(study: Study, part: Part) -> list[Part]:
        cell = cell_at(study, part)
        return [] if cell.why_absent else [(cell.pool_key,)]

    return Need(pools, pick)


def answers_of(task: Task, cell: Cell) -> pl.DataFrame | Incomplete:
    chosen = cell.choose(cases_of(task))
    answers = ranker_of(task, cell).rank(chosen, cell.repeats)
    table = answers_table(answers).with_columns(pool=pl.lit(cell.pool_key))
    table = table if cell.repeats else table.drop("trial")
    failure = failure_of(answers, task.study.max_failed)
    return Incomplete(table, failure) if failure else table


def ranker_of(task: Task, cell: Cell) -> Ranker:
    model, study = cell.model, task.study
    if isinstance(model, ArchiveSpec):
        return ArchiveRanker(model, study.pools[cell.pool_key], Sources(task.home).locate)
    if isinstance(model, BaselineSpec):
        return BaselineRanker(ranks_of(task), pool_of(task))
    if isinstance(model, GraphSpec):
        return by_graph(graph_retriever_of(task), pool_of(task))
    if isinstance(model, PoolOrderSpec):
        return in_pool_order(pool_of(task))
    if isinstance(model, FileSpec):
        lists = brought_lists_of(task, model.path, model.missing)
        lists.require_pools_among(study.pools)
        return FileRanker(lists, cell.pool_key, catalog_of(task))
    if isinstance(model, PythonSpec):
        own = own_class_of(task, model.plugin, model.options)
        return ClassRanker(own, pool_of(task), task.progress)
    if members := cell.members:
        stored = [(task.read_own((c.model_key, c.pool_key)), w) for c, w in members]
        return FusionRanker(stored, pool_of(task))
    return live_ranker_of(task, cell)


def live_ranker_of(task: Task, cell: Cell) -> LiveRanker | CragRanker:
    model, spec = cell.live_model(task.builder.machine), cell.model
    assert isinstance(spec, LiveSpec)
    if spec.crag:
        return CragRanker(spec.crag, model, _collaborative(task), task.progress)
    wording = task.read(prompts)
    if cell.needs_own_wording:
        wording = own_prompts(task.read(cases), catalog_of(task))
    return LiveRanker(model, wording, pool_of(task), task.progress, spec.decoding, spec.consensus)


def _collaborative(task: Task) -> Collaborative:
    def make() -> Collaborative:
        items = catalog_of(task)
        popularity = popularity_of(task.read(interactions), items)
        return Collaborative.of(items, Linear(items, task.read(baselines)), popularity)

    return task.remember("collaborative", [catalog, baselines, interactions], make)


def model_identity(cell_at: CellAt) -> Observe:
    """A variable can send the same settings to another gateway."""

    def observe(study: Study, part: Part, home: Home) -> Any:
        cell = cell_at(study, part)
        return cell.live_model(Machine(home)).backend.identity if cell.is_live else None

    return observe
