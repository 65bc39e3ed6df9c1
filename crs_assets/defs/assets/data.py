"""From source files to cases."""

from typing import Any

import polars as pl

from crs_assets.catalog.graph import Graph, graph_table
from crs_assets.catalog.interactions import popularity_of, without_test_users
from crs_assets.catalog.items import Catalog
from crs_assets.datasets.protocol import Dataset
from crs_assets.datasets.registry import open_dataset
from crs_assets.defs.assets.partitionings import BY_FILE, IF_TMDB
from crs_assets.engine.step import Need, Settings, step
from crs_assets.engine.task import Task
from crs_assets.language.mention_detection import MentionDetector
from crs_assets.settings.fields import SourceFile, files_in
from crs_assets.sources.library import Sources
from crs_assets.sources.tmdb_client import open_tmdb
from crs_assets.sources.tmdb_matching import fetched_metadata, match_catalog
from crs_assets.storage.store import Part
from crs_assets.storage.tables import inputs as tables
from crs_assets.storage.tables.requests import KNOWLEDGE_GRAPH
from crs_assets.study.study import Study


def _file(study: Study, part: Part) -> SourceFile:
    return next(file for file in files_in(study) if (file.name,) == part)


@step(
    tables.SOURCES,
    partitioning=BY_FILE,
    observe=lambda study, part, home: Sources(home).checksum(_file(study, part)),
)
def sources(task: Task) -> pl.DataFrame:
    described = Sources(task.home).obtain(_file(task.study, task.part), task.progress)
    return tables.SOURCES.frame([described])


def files_named_by(settings: Settings) -> Need:
    return Need(sources, lambda study, part: [(f.name,) for f in files_in(settings(study, part))])


def _dataset_settings(table: str) -> Settings:
    return lambda study, part: study.dataset.settings_for(table)


def _dataset(task: Task) -> Dataset:
    return open_dataset(task.study.dataset, Sources(task.home).locate)


@step(
    tables.CATALOG,
    needs=[files_named_by(_dataset_settings("catalog"))],
    settings=_dataset_settings("catalog"),
)
def catalog(task: Task) -> pl.DataFrame:
    return _dataset(task).catalog()


def catalog_of(task: Task) -> Catalog:
    return task.remember("catalog", [catalog], lambda: Catalog(task.read(catalog)))


@step(
    tables.TMDB_MATCHES,
    partitioning=IF_TMDB,
    needs=[catalog],
    settings=lambda study, part: study.dataset.tmdb and study.dataset.tmdb.what_is_fetched,
    version="dd3746056fac3e85",
)
def tmdb_matches(task: Task) -> pl.DataFrame:
    assert task.study.dataset.tmdb
    with open_tmdb(task.study.dataset.tmdb, task.home) as tmdb:
        return match_catalog(catalog_of(task), tmdb, task.progress)


def _metadata_settings(study: Study, part: Part) -> Any:
    tmdb = study.dataset.tmdb
    return tmdb.what_is_fetched if tmdb else study.dataset.settings_for("metadata")


@step(
    tables.METADATA,
    needs=[catalog, tmdb_matches, files_named_by(_metadata_settings)],
    settings=_metadata_settings,
)
def metadata(task: Task) -> pl.DataFrame:
    if (spec := task.study.dataset.tmdb) is None:
        return _dataset(task).metadata(catalog_of(task))
    with open_tmdb(spec, task.home) as tmdb:
        return fetched_metadata(catalog_of(task), task.read(tmdb_matches), tmdb, task.progress)


@step(
    tables.DIALOGUES,
    needs=[catalog, files_named_by(_dataset_settings("dialogues"))],
    settings=_dataset_settings("dialogues"),
)
def dialogues(task: Task) -> pl.DataFrame:
    return _dataset(task).dialogues(catalog_of(task))


@step(
    tables.INTERACTIONS,
    needs=[catalog, dialogues, files_named_by(_dataset_settings("interactions"))],
    settings=lambda study, part: (
        study.dataset.settings_for("interactions"),
        study.fits_on_test_users,
    ),
)
def interactions(task: Task) -> pl.DataFrame:
    rows = _dataset(task).interactions(catalog_of(task), task.read(dialogues))
    return rows if task.study.fits_on_test_users else without_test_users(rows, task.read(dialogues))


@step(
    tables.VALIDATION,
    needs=[catalog, dialogues, interactions, files_named_by(_dataset_settings("validation"))],
    settings=_dataset_settings("validation"),
)
def validation(task: Task) -> pl.DataFrame:
    return _dataset(task).validation(catalog_of(task), *map(task.read, (dialogues, interactions)))


@step(KNOWLEDGE_GRAPH, needs=[catalog, metadata])
def knowledge_graph(task: Task) -> pl.DataFrame:
    return graph_table(catalog_of(task), task.read(metadata))


def knowledge_graph_of(task: Task) -> Graph:
    return task.remember("graph", [knowledge_graph], lambda: Graph(task.read(knowledge_graph)))


def detector_of(task: Task) -> MentionDetector:
    items = catalog_of(task)
    return MentionDetector(items, popularity_of(task.read(interactions), items))
