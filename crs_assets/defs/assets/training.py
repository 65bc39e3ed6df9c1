"""From the training split to fitted baselines."""

from typing import Any

import polars as pl

from crs_assets.components.checkpoint import Checkpoint
from crs_assets.components.training_data import TrainingData
from crs_assets.defs.assets.data import (
    catalog,
    catalog_of,
    dialogues,
    files_named_by,
    interactions,
    validation,
)
from crs_assets.defs.assets.partitionings import BY_BASELINE, BY_FAMILY, BY_TUNED
from crs_assets.engine.step import Need, Step, step
from crs_assets.engine.task import Task
from crs_assets.metrics.validation import judge_on
from crs_assets.recommenders.trainable.fitting import described, fit_baseline, restore_baseline
from crs_assets.recommenders.trainable.recbole.atomic_files import (
    SUFFIXES,
    build_atomic_files,
    read_atomic_files,
)
from crs_assets.recommenders.trainable.tuning import Search, best_choice
from crs_assets.sources.library import Sources
from crs_assets.storage.formats import Arrays, Documents, Encoded, NamedArrays
from crs_assets.storage.store import WHOLE, Part
from crs_assets.storage.tables import training as tables
from crs_assets.study.baselines import FitSpec, family_of
from crs_assets.study.study import Study


def _given_files(study: Study, part: Part) -> Any:
    return study.atomic_files(part[0])


@step(
    Documents(SUFFIXES, "files"),
    partitioning=BY_FAMILY,
    needs=[
        *(catalog, interactions, validation, files_named_by(_given_files)),
        Need(dialogues, lambda study, part: [] if _given_files(study, part) else [WHOLE]),
    ],
    settings=lambda study, part: (_given_files(study, part), study.dataset.has_order),
    version="6a8cb6aca9067662",
)
def atomic_files(task: Task) -> Encoded:
    """The split as RecBole reads it, for general and for sequential models."""
    (family,) = task.part
    data = TrainingData(catalog_of(task), task.read(interactions), task.read(validation))
    if given := _given_files(task.study, task.part):
        return read_atomic_files(family, list(map(Sources(task.home).locate, given)), data)
    return build_atomic_files(family, data, task.read(dialogues), task.study.dataset.has_order)


def _files_of_baseline(study: Study, part: Part) -> list[Part]:
    return [(family,)] if (family := family_of(part[0])) else []


TRAINING_DATA: list[Step | Need] = [
    *(catalog, interactions, validation),
    Need(atomic_files, _files_of_baseline),
]


def training_data_of(task: Task) -> TrainingData:
    files = task.read(atomic_files) if task.stamps(atomic_files) else {}
    return TrainingData(catalog_of(task), task.read(interactions), task.read(validation), files)


def _spec(study: Study, part: Part) -> FitSpec:
    return study.baselines.of(part[0])


@step(
    tables.TUNING_TRIALS,
    partitioning=BY_TUNED,
    needs=TRAINING_DATA,
    settings=_spec,
    version="34dd77b43108f6a5",
)
def tuning_trials(task: Task) -> pl.DataFrame:
    data, spec = training_data_of(task), _spec(task.study, task.part)
    search = Search(task.part[0], spec, data, judge_on(data), task.progress)
    return search.run(task.home.journals / "tuning")


@step(
    Arrays(are_weights=True),
    partitioning=BY_BASELINE,
    needs=[
        *TRAINING_DATA,
        files_named_by(_spec),
        Need(tuning_trials, lambda study, part: [part] if _spec(study, part).tune else []),
    ],
    settings=_spec,
    outlives_its_entry=True,
    version="176fdc4a2b48b283",
)
def baselines(task: Task) -> NamedArrays:
    """The checkpoint of each baseline: its weights, its configuration and its id mapping."""
    (name,), data, spec = task.part, training_data_of(task), _spec(task.study, task.part)
    if spec.checkpoint:
        return restore_baseline(name, spec, data, Sources(task.home).locate(spec.checkpoint)).stored
    if spec.tune:
        spec = spec.with_choice(best_choice(task.read(tuning_trials)))
    return fit_baseline(name, spec, data, judge_on(data), task.progress).stored


@step(tables.BASELINE_FITS, partitioning=BY_BASELINE, needs=[baselines])
def baseline_fits(task: Task) -> pl.DataFrame:
    card = Checkpoint.from_stored(task.read(baselines)).card
    return tables.BASELINE_FITS.frame([described(card)])
