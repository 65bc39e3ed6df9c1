"""From training dialogues to LoRA adapters."""

import json
from typing import Any

import polars as pl

from crs_assets.components.training_data import TrainingData
from crs_assets.defs.assets.data import (
    catalog_of,
    dialogues,
    files_named_by,
    interactions,
    validation,
)
from crs_assets.defs.assets.partitionings import BY_ADAPTER, BY_TRAINED_ADAPTER
from crs_assets.defs.assets.retrieval import needs_of_retriever, retriever_of
from crs_assets.engine.step import Need, step
from crs_assets.engine.task import Task
from crs_assets.errors import Skipped
from crs_assets.llm.lora.examples import examples_table, usable_dialogues
from crs_assets.llm.lora.folder import FOLDER, LOSSES
from crs_assets.llm.lora.training import train_adapter
from crs_assets.llm.lora.unpacking import unpack_adapter
from crs_assets.sources.library import Sources
from crs_assets.storage.formats import Encoded
from crs_assets.storage.store import Part
from crs_assets.storage.tables import training as tables
from crs_assets.study.adapters import AdapterSpec, PackedAdapter, TrainedAdapter
from crs_assets.study.pools import RetrieverSpec
from crs_assets.study.study import Study


def _spec(study: Study, part: Part) -> AdapterSpec:
    return study.adapters[part[0]]


def _trained(study: Study, part: Part) -> TrainedAdapter:
    spec = _spec(study, part)
    assert isinstance(spec, TrainedAdapter)
    return spec


def _pool(study: Study, part: Part) -> RetrieverSpec:
    return study.pools[_trained(study, part).pool]


def _example_settings(study: Study, part: Part) -> Any:
    pool = _pool(study, part)
    return (
        _trained(study, part).example_settings,
        pool.retriever_settings,
        pool.size,
        study.protocol,
    )


@step(
    tables.TRAINING_EXAMPLES,
    partitioning=BY_TRAINED_ADAPTER,
    needs=[dialogues, interactions, validation, *needs_of_retriever(_pool)],
    settings=_example_settings,
    version="63d2cfd5a706c325",
)
def training_examples(task: Task) -> pl.DataFrame:
    spec, pool = _trained(task.study, task.part), _pool(task.study, task.part)
    data = TrainingData(catalog_of(task), task.read(interactions), task.read(validation))
    usable = usable_dialogues(task.read(dialogues), data, task.study.is_by_turn)
    retriever = retriever_of(task, pool)
    assert retriever and pool.size
    return examples_table(spec, usable, data.catalog, retriever, pool.size)


def _own_examples(study: Study, part: Part) -> list[Part]:
    return [part] if isinstance(_spec(study, part), TrainedAdapter) else []


@step(
    FOLDER,
    partitioning=BY_ADAPTER,
    needs=[Need(training_examples, _own_examples), files_named_by(_spec)],
    settings=_spec,
    outlives_its_entry=True,
    version="c6f9b6c6f6009a60",
)
def adapters(task: Task) -> Encoded:
    """Each LoRA adapter, as a PEFT folder with a model card."""
    spec = _spec(task.study, task.part)
    if isinstance(spec, PackedAdapter):
        return unpack_adapter(spec, list(map(Sources(task.home).locate, spec.archive)))
    with task.builder.machine.reserved():
        examples = task.read(training_examples)
        return train_adapter(spec, examples, task.home.checkpoints, task.progress)


@step(tables.TRAINING_LOSS, partitioning=BY_ADAPTER, needs=[adapters])
def training_loss(task: Task) -> pl.DataFrame:
    if not (losses := json.loads(task.read(adapters)[LOSSES])):
        raise Skipped("This adapter is unpacked, not trained.")
    return tables.TRAINING_LOSS.frame(losses)
