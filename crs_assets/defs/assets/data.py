"""From source files to cases."""

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.datasets.cases import Case, cases_table, read_cases
from crs_assets.datasets.protocol import Dataset
from crs_assets.datasets.registry import open_dataset
from crs_assets.defs.assets.axes import BY_FILE
from crs_assets.engine.step import Need, Settings, step
from crs_assets.engine.task import Task
from crs_assets.sources.library import Sources
from crs_assets.storage.store import Part
from crs_assets.storage.tables import inputs as tables
from crs_assets.study.fields import SourceFile, files_in
from crs_assets.study.model import Study


def _file(study: Study, part: Part) -> SourceFile:
    return next(file for file in files_in(study) if (file.name,) == part)


@step(
    tables.SOURCES,
    axis=BY_FILE,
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
    tables.METADATA,
    needs=[catalog, files_named_by(_dataset_settings("metadata"))],
    settings=_dataset_settings("metadata"),
)
def metadata(task: Task) -> pl.DataFrame:
    return _dataset(task).metadata(catalog_of(task))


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
    settings=_dataset_settings("interactions"),
)
def interactions(task: Task) -> pl.DataFrame:
    return _dataset(task).interactions(catalog_of(task), task.read(dialogues))


@step(
    tables.VALIDATION,
    needs=[catalog, dialogues, interactions, files_named_by(_dataset_settings("validation"))],
    settings=_dataset_settings("validation"),
)
def validation(task: Task) -> pl.DataFrame:
    return _dataset(task).validation(catalog_of(task), *map(task.read, (dialogues, interactions)))


@step(tables.CASES, needs=[catalog, dialogues], settings=lambda study, part: study.limit)
def cases(task: Task) -> pl.DataFrame:
    return cases_table(task.read(dialogues), catalog_of(task), task.study.limit)


def cases_of(task: Task) -> list[Case]:
    return task.remember("cases", [cases], lambda: read_cases(task.read(cases)))
