"""What is scored: the test dialogues, or the requests that are made from their users."""

from typing import Any

import polars as pl

from crs_assets.catalog.interactions import popularity_of
from crs_assets.components.queries import Example, read_examples
from crs_assets.datasets.case_tables import cases_table
from crs_assets.datasets.movielens import demographics
from crs_assets.defs.assets.data import (
    catalog,
    catalog_of,
    dialogues,
    interactions,
    knowledge_graph,
    knowledge_graph_of,
)
from crs_assets.defs.assets.partitionings import IF_REQUESTS
from crs_assets.engine.machine import Machine
from crs_assets.engine.step import step
from crs_assets.engine.task import Task
from crs_assets.recommenders.retrievers.graph import GraphRetriever
from crs_assets.requests.dataset import as_dialogues, evaluated_users, other_users
from crs_assets.requests.generating import requests_table
from crs_assets.requests.rewording import reworded
from crs_assets.requests.wording import templates_file
from crs_assets.storage.files import hash_of_file
from crs_assets.storage.home import Home
from crs_assets.storage.store import Part
from crs_assets.storage.tables.inputs import CASES
from crs_assets.storage.tables.requests import REQUESTS
from crs_assets.study.cells import Cell
from crs_assets.study.study import Study

OF_THE_GRAPH = [catalog, knowledge_graph, interactions]


def graph_retriever_of(task: Task) -> GraphRetriever:
    def make() -> GraphRetriever:
        popularity = popularity_of(task.read(interactions), items := catalog_of(task))
        return GraphRetriever(knowledge_graph_of(task), items, popularity)

    return task.remember("graph retriever", OF_THE_GRAPH, make)


def reworder_of(study: Study) -> Cell | None:
    key = study.requests and study.requests.reworder
    return Cell(study, key, next(iter(study.pools))) if key else None


def _beyond_the_settings(study: Study, part: Part, home: Home) -> Any:
    assert study.requests
    series = (cell := reworder_of(study)) and cell.live_model(Machine(home)).series.key
    return hash_of_file(templates_file(study.requests.templates)), series


def from_templates(task: Task) -> pl.DataFrame:
    assert task.study.requests
    people = demographics() if task.study.dataset.format == "movielens-demo" else {}
    users = evaluated_users(task.read(dialogues), people, items := catalog_of(task))
    others = other_users(task.read(interactions), people, items)
    return requests_table(task.study.requests, users, others, knowledge_graph_of(task), items)


@step(
    REQUESTS,
    partitioning=IF_REQUESTS,
    needs=[dialogues, *OF_THE_GRAPH],
    settings=lambda study, part: study.requests,
    observe=_beyond_the_settings,
    version="d0d9be535da0c0c7",
)
def requests(task: Task) -> pl.DataFrame:
    if not (cell := reworder_of(task.study)):
        return from_templates(task)
    model, reader = cell.live_model(task.builder.machine), graph_retriever_of(task).reader
    return reworded(from_templates(task), model, reader, task.progress)


def scored_dialogues(task: Task) -> pl.DataFrame:
    """For a step that needs `dialogues` and `requests`."""
    spec = task.study.requests
    return as_dialogues(task.read(requests), spec.history) if spec else task.read(dialogues)


def _case_settings(study: Study, part: Part) -> tuple[int | None, bool, bool]:
    return study.limit, study.is_by_turn, study.dataset.cases_need_likes and not study.requests


@step(
    CASES,
    needs=[catalog, dialogues, requests],
    settings=lambda study, part: (_case_settings(study, part), study.requests),
)
def cases(task: Task) -> pl.DataFrame:
    settings = _case_settings(task.study, task.part)
    return cases_table(scored_dialogues(task), catalog_of(task), *settings)


def cases_of(task: Task) -> list[Example]:
    return task.remember("cases", [cases], lambda: read_examples(task.read(cases)))
