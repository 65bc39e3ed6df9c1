"""These assets turn training dialogues into LoRA adapters."""

import json
from typing import Annotated

import polars as pl

from crs_assets.components.retriever import Retriever, RetrieverSpec
from crs_assets.components.training_data import TrainingData
from crs_assets.defs.assets.arguments import OwnInputs
from crs_assets.defs.assets.partitionings import BY_ADAPTER, BY_TRAINED_ADAPTER
from crs_assets.defs.assets.training import WITH_TEXT
from crs_assets.engine.needs import Given, Need, Ref
from crs_assets.engine.step import step
from crs_assets.errors import Skipped
from crs_assets.llm.lora.examples import examples_table
from crs_assets.llm.lora.folder import FOLDER, LOSSES
from crs_assets.llm.lora.training import train_adapter
from crs_assets.llm.lora.unpacking import unpack_adapter
from crs_assets.storage.formats import Encoded
from crs_assets.storage.store import Part
from crs_assets.storage.tables import training as tables
from crs_assets.study.adapters import AdapterSpec, PackedAdapter, TrainedAdapter
from crs_assets.study.study import Study


def _trained(study: Study, part: Part) -> Need[TrainedAdapter]:
    spec = study.trained_adapters[part[0]]
    return Given("adapter", spec, fact=spec.example_settings)


def _pool(study: Study, part: Part) -> RetrieverSpec:
    return study.pools[study.trained_adapters[part[0]].pool]


@step(tables.TRAINING_EXAMPLES, "adapt", BY_TRAINED_ADAPTER, version="1")
def training_examples(
    spec: Annotated[TrainedAdapter, _trained],
    data: Annotated[TrainingData, WITH_TEXT],
    retriever: Annotated[Retriever, _pool],
    size: Annotated[int, lambda study, part: Given("size", _pool(study, part).size)],
) -> pl.DataFrame:
    return examples_table(spec, data, retriever, size)


def _examples(study: Study, part: Part) -> Need[pl.DataFrame] | None:
    return Ref("training_examples", part) if part[0] in study.trained_adapters else None


@step(FOLDER, "adapt", BY_ADAPTER, version="1", is_trained=True, outlives_its_entry=True)
def adapters(
    spec: Annotated[AdapterSpec, lambda study, part: Given("adapter", study.adapter(part[0]))],
    examples: Annotated[pl.DataFrame, _examples],
    inputs: OwnInputs,
) -> Encoded:
    """Each LoRA adapter, as a PEFT folder with a model card."""
    if isinstance(spec, PackedAdapter):
        return unpack_adapter(spec, list(map(inputs.locate, spec.archive)))
    with inputs.machine.reserved():
        return train_adapter(spec, examples, inputs.home.checkpoints, inputs.progress)


@step(tables.TRAINING_LOSS, "adapt", BY_ADAPTER)
def training_loss(adapters: Encoded) -> pl.DataFrame:
    if not (losses := json.loads(adapters[LOSSES])):
        raise Skipped("This adapter is unpacked, not trained.")
    return tables.TRAINING_LOSS.frame(losses)
