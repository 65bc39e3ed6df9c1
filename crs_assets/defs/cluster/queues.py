"""Which queue a partition, or a whole run, goes to."""

from collections.abc import Iterable

import dagster as dg

from crs_assets.conversation.plans import models_called
from crs_assets.conversation.replies import replies
from crs_assets.conversation.simulation import simulated_turns
from crs_assets.conversation.study import (
    BY_GENERATOR,
    BY_REPLYING,
    BY_SIMULATED,
    ConversationStudy,
    language_models_of,
)
from crs_assets.core.step import Partitioning, Step
from crs_assets.core.storage.store import Part
from crs_assets.defs.keys import RUN_JOB, requested_parts
from crs_assets.finetuning.study import BY_ADAPTER
from crs_assets.judges.scoring import judgements
from crs_assets.judges.study import JudgedStudy
from crs_assets.judges.training import trained_judges
from crs_assets.recommenders.rehearsals import Rehearsal
from crs_assets.requests.generating import requests, reworder_of
from crs_assets.runs.graph import graph_of
from crs_assets.study.cluster import QUEUES
from crs_assets.study.components.ranker import Cell, RankerSpec
from crs_assets.study.partitionings import BY_BASELINE, repeat_cell, run_cell, why_absent
from crs_assets.study.study import Study
from crs_assets.study.subjects import defined_by_subjects

CPU, GATEWAY, GPU = QUEUES


def queue_of(study: Study, partitioning: Partitioning, part: Part) -> str:
    if models := _models_that_talk(study, partitioning, part):
        return _most_demanding(map(_of_model, models))
    if not partitioning.has_cells:
        uses_gpu = partitioning is BY_BASELINE and study.trainable(part[0]).uses_gpu
        return GPU if uses_gpu or partitioning in (BY_ADAPTER, BY_GENERATOR) else CPU
    cell_at = repeat_cell if "temperature" in partitioning.dimensions else run_cell
    return _of_cell(study, cell_at(study, part))


def queue_of_run(study: Study, run: dg.DagsterRun) -> str:
    graph, names = graph_of(study), {key.path[-1] for key in run.asset_selection or ()}
    steps = [
        step
        for step in graph.steps
        if (step.name in names if names else run.job_name in _jobs_with(step))
    ]
    queues = [
        queue_of(study, step.partitioning, part)
        for step in {step.partitioning: step for step in steps if step.partitioning.job}.values()
        for part in requested_parts(graph, step, run.tags)
    ]
    if judgements in steps or trained_judges in steps:
        queues += map(_of_model, _models_that_judge(JudgedStudy.of(study)))
    if not queues and requests in steps and (reworder := reworder_of(study)):
        return _of_model(reworder)
    return _most_demanding(queues)


def _jobs_with(step: Step) -> tuple[str | None, ...]:
    return step.partitioning.job, step.stage, RUN_JOB


def _models_that_talk(study: Study, partitioning: Partitioning, part: Part) -> list[RankerSpec]:
    """List the language models on both sides of a part's conversations, if it has any."""
    if step := {BY_REPLYING: replies, BY_SIMULATED: simulated_turns}.get(partitioning):
        # A pipeline that is a saved folder brings models that the study does not list.
        own = language_models_of(ConversationStudy.of(study), part[0]).values()
        return [*own, *(study.models[key] for key in models_called(study, step, part[0]))]
    return [
        study.models[key]
        for rehearsal in defined_by_subjects(Rehearsal)
        if rehearsal.step.partitioning is partitioning
        for key in rehearsal.models(study, part)
    ]


def _models_that_judge(study: JudgedStudy) -> list[RankerSpec]:
    return [study.models[key] for judge in study.judges for key in study.models_of_judge(judge)]


def _of_cell(study: Study, cell: Cell) -> str:
    """Choose a cell's queue. A fusion goes to its members' queue, as it may make their answers."""
    cells = [] if why_absent(study, cell) else [cell, *study.member_cells(cell)]
    return _most_demanding(_of_model(each.model) for each in cells)


def _of_model(model: RankerSpec) -> str:
    return GPU if model.is_local else GATEWAY if model.calls_a_model else CPU


def _most_demanding(queues: Iterable[str]) -> str:
    return max(queues, key=QUEUES.index, default=CPU)
