"""The asset `pipelines`: each pipeline as a folder that can converse without its study."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import polars as pl

from crs_assets.conversation.generators.interface import trained_generator
from crs_assets.conversation.pipeline.local_paths import NAMES, PATHS, LocalPaths, named_path
from crs_assets.conversation.pipeline.saved import (
    CARD,
    SETTINGS,
    encoded,
    files_for_copy,
    source_file,
    with_settings,
)
from crs_assets.conversation.section import (
    ClassPipeline,
    FolderPipeline,
    PipelineSpec,
    require_in_graph,
)
from crs_assets.conversation.study import (
    BY_PIPELINE,
    ConversationStudy,
    cells_of,
    keys_used_in,
    live_models_of,
    pools_of,
    with_pool,
)
from crs_assets.core.needs import SOURCES, Given, Inputs, Need, Observed, Ref, Requirements
from crs_assets.core.settings.fields import as_written, files_in, folders_in, plugins_in
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Encoded, Folder
from crs_assets.core.storage.home import Home
from crs_assets.core.storage.store import Part, Store
from crs_assets.study.components.assets import (
    CATALOG,
    KNOWLEDGE_GRAPH,
    METADATA,
    POPULARITY,
    SAVED_TIE_ORDER,
    TIE_ORDER,
)
from crs_assets.text.wishes.tagger import TAGGER


class _Plan(NamedTuple):
    settings: dict[str, Any]
    """The content of `pipeline.yaml`."""
    entries: dict[str, Any]
    """The study's entries that the pipeline uses."""
    in_chat: Requirements
    paths: dict[str, Path]
    """The local models and the folders that the settings name."""


@dataclass(frozen=True)
class _Contents(Need[Encoded]):
    """Gathers the files that a saved pipeline needs in order to chat."""

    key: str

    def declare(self, requirements: Requirements) -> None:
        settings, entries, in_chat, paths = self._plan(requirements.setup)
        requirements.add_setting("pipeline", [settings, *plugins_in(entries), *files_in(entries)])
        requirements.folders.update(folders_in(entries))
        requirements.add(*in_chat.refs, POPULARITY, TIE_ORDER if "ties" in settings else None)
        if paths:
            described = partial(LocalPaths.of, paths, set(folders_in(entries)))
            requirements.add(_as_seen_from_its_folder(self.key, described))

    def build(self, inputs: Inputs) -> Encoded:
        settings, entries, in_chat, paths = self._plan(inputs.setup)
        values = {ref: inputs.get(ref) for ref in in_chat.refs if ref.asset != SOURCES}
        if isinstance(spec := entries["pipeline"], PipelineSpec) and (asks := spec.asks):
            relations = inputs.get(KNOWLEDGE_GRAPH).relations
            require_in_graph(f"pipelines.{self.key}.asks", asks, relations)
        counts = map(inputs.get(POPULARITY).__getitem__, values[METADATA]["item_id"])
        values[METADATA] = values[METADATA].with_columns(popularity=pl.Series(list(counts)))
        if "ties" in settings and (ties := inputs.get(TIE_ORDER)):
            values[SAVED_TIE_ORDER] = ties.as_table(inputs.get(CATALOG))
        described = LocalPaths.of(paths, set(folders_in(entries)), inputs.home)
        files = described.encoded(pipeline_folder(inputs.setup, inputs.home, self.key))
        for ref, value in values.items():
            files |= encoded(ref, value)
        for file in files_in(entries):
            files[f"/{source_file(file)}"] = inputs.locate(file).read_bytes()
        for plugin in plugins_in(entries):
            files |= {f"/{name}": path.read_bytes() for name, path in plugin.files_beside.items()}
        return with_settings(files, settings)

    def _plan(self, study: ConversationStudy) -> _Plan:
        spec, paths = study.pipelines[self.key], dict[str, Path]()
        cells, pool_keys, trained = [], [], []
        if isinstance(spec, PipelineSpec):
            spec = with_pool(study, spec)
            cells, pool_keys = cells_of(study, spec), pools_of(study, spec)
            trained = [spec.generator] if study.is_trained_generator(spec.generator) else []
        by_classes = keys_used_in(study, spec)
        pool_keys += [key for key in by_classes if key not in study.models]
        pools = {key: study.pools[key] for key in pool_keys}
        used = {*live_models_of(study, self.key), *(cell.model_key for cell in cells), *by_classes}
        models = {key: model for key, model in study.models.items() if key in used}
        adapters = {
            key: name for key, model in models.items() if (name := study.own_adapter(model))
        }
        needs = [*cells, *(pool.as_used for pool in pools.values())]
        needs += (Ref[Any]("adapters", (adapter,)) for adapter in adapters.values())
        needs += map(trained_generator, trained)
        needs += [TAGGER] if isinstance(spec, PipelineSpec) else []
        needs += [spec.speaker()] if isinstance(spec, ClassPipeline) else []
        fitted = {"tune": None, "checkpoint": None}
        baselines = {
            trainable.weights_name: trainable.model_copy(update=fitted)
            for trainable in study.trainables_of(*needs)
        }
        entries: dict[str, Any] = {"models": models, "pools": pools, "baselines": baselines}
        entries["pipeline"] = spec
        for key in trained:
            generator = study.generator(key).model_copy(update={"checkpoint": None})
            entries["generators"] = {key: generator}
        settings = {
            **{"study": study.name, "notice": study.dataset.notice, "budget": study.budget},
            **{"protocol": study.protocol, "pipeline": as_written(spec)},
            **as_written(
                entries, lambda file: f"./{source_file(file)}", partial(named_path, paths)
            ),
        }
        if paths:
            settings[NAMES] = list(paths)
        for entry in (
            settings["pipeline"],
            *settings["models"].values(),
            *settings["pools"].values(),
        ):
            entry.pop("label", None)  # A new label must not have the conversations held again.
        if not pools:
            del settings["pools"]
        if rankers := {cell.model_key for cell in cells if cell.model.calls_a_model}:
            is_trained = any(study.trains_adapter_of(models[key]) for key in rankers)
            wording = "plain" if is_trained else study.wording
            settings |= {"wording": wording, "item_kind": study.item_kind}
        for key, adapter in adapters.items():
            settings["models"][key]["adapter"] = f"./adapters/{adapter}"
        in_chat = Requirements(study, in_chat=True).add(CATALOG, METADATA, KNOWLEDGE_GRAPH, *needs)
        if study.ties != "catalog" and TIE_ORDER in in_chat.declared:
            settings["ties"] = study.ties
        return _Plan(settings, entries, in_chat, paths)


@dataclass(frozen=True)
class _Copied(Need[Encoded]):
    """Copies a saved pipeline into a study, whose budget then pays for its calls."""

    key: str

    def declare(self, requirements: Requirements) -> None:
        study = requirements.setup
        source = study.pipelines[self.key].folder
        requirements.add(Given("study", study.name), Given("budget", study.budget))
        requirements.add(Given("folder", source))
        if (paths := LocalPaths.read(source.folder)).root:
            requirements.add(_as_seen_from_its_folder(self.key, lambda home: paths))

    def build(self, inputs: Inputs) -> Encoded:
        study = inputs.setup
        target = pipeline_folder(study, inputs.home, self.key)
        settings, files = files_for_copy(study.pipelines[self.key].folder.folder, target)
        return with_settings(files, settings | {"study": study.name, "budget": study.budget})


def _as_seen_from_its_folder(key: str, paths: Callable[[Home], LocalPaths]) -> Need[Any]:
    """Have a pipeline saved again when what it names has changed, or is moved apart from it."""

    def look(study: ConversationStudy, home: Home) -> Any:
        return paths(home).seen_from(pipeline_folder(study, home, key))

    return Observed("paths", look)


def pipeline_folder(study: ConversationStudy, home: Home, key: str) -> Path:
    return Store(home, study.name, pipelines.name, PIPELINE_FOLDER).path((key,), "")


def _contents(study: ConversationStudy, part: Part) -> Need[Encoded]:
    is_saved = isinstance(study.pipelines[part[0]], FolderPipeline)
    return _Copied(part[0]) if is_saved else _Contents(part[0])


PIPELINE_FOLDER = Folder((SETTINGS, CARD), "models", editable=(PATHS,))


@step(PIPELINE_FOLDER, "pipelines", BY_PIPELINE, outlives_its_entry=True)
def pipelines(files: Annotated[Encoded, _contents]) -> Encoded:
    """Each pipeline as a folder that `load_pipeline` opens, with no study and no Dagster."""
    return files
