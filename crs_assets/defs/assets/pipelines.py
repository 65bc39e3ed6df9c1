"""From a study's fitted parts to folders that can hold a conversation by themselves."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from crs_assets.catalog.interactions import popularity_of
from crs_assets.components.checkpoint import Checkpoint
from crs_assets.defs.assets.adapt import adapters
from crs_assets.defs.assets.content import (
    embeddings,
    hybrid_inputs,
    hybrid_weights,
    overview_embeddings,
)
from crs_assets.defs.assets.data import (
    catalog,
    catalog_of,
    dialogues,
    interactions,
    metadata,
    validation,
)
from crs_assets.defs.assets.partitionings import BY_PIPELINE
from crs_assets.defs.assets.training import atomic_files, baselines
from crs_assets.engine.step import Need, Step, step
from crs_assets.engine.task import Task
from crs_assets.pipelines import folder
from crs_assets.settings.fields import as_written, plugins_in
from crs_assets.storage.formats import Arrays, Encoded, Folder
from crs_assets.storage.store import WHOLE, Part
from crs_assets.study.baselines import HYBRID, family_of
from crs_assets.study.pipeline_parts import pool_of_pipeline, used_by
from crs_assets.study.study import Study

Files = Iterator[tuple[str, bytes]]


def _used(study: Study, part: Part) -> Study:
    return used_by(study, study.pipelines[part[0]])


def _need(needed: Step, keys: Callable[[Study], Iterable[str | None]]) -> Need:
    return Need(needed, lambda study, part: [(k,) for k in keys(_used(study, part)) if k])


def _if_hybrid(used: Study) -> Part:
    return WHOLE if HYBRID in used.scorer_names else ()


def _settings(study: Study, part: Part) -> dict[str, Any]:
    used, spec = _used(study, part), study.pipelines[part[0]]
    pool = {"pool": pool_of_pipeline(study, spec)} if spec.recommender in study.models else {}
    models = as_written(used.models)
    for key in filter(used.adapter_of, models):
        models[key]["adapter"] = f"./adapters/{used.adapter_of(key)}"
    return {
        **{"study": study.name, "notice": study.dataset.notice, "budget": study.budget},
        "is_by_turn": study.is_by_turn,
        "pipeline": as_written(spec) | pool,
        "models": models,
        "pools": as_written(used.pools),
        "hybrid_encoder": study.baselines.hybrid.encoder.location if _if_hybrid(used) else None,
    }


@step(
    Folder((folder.SETTINGS, folder.CARD), "models"),
    partitioning=BY_PIPELINE,
    needs=[
        *(catalog, metadata, interactions),
        *(_need(each, _if_hybrid) for each in (dialogues, validation, hybrid_weights)),
        _need(embeddings, lambda used: used.encoders),
        _need(overview_embeddings, lambda used: used.reading_encoders),
        _need(baselines, lambda used: used.baseline_names),
        _need(atomic_files, lambda used: map(family_of, used.baseline_names)),
        _need(adapters, lambda used: used.adapters_in_use),
    ],
    settings=lambda study, part: (_settings(study, part), list(plugins_in(_used(study, part)))),
    outlives_its_entry=True,
)
def pipelines(task: Task) -> Encoded:
    """Each pipeline as a folder that `load_pipeline` opens, with no study and no Dagster."""
    used = _used(task.study, task.part)
    kinds = _tables, _vectors, _baselines, _hybrid, _adapters_and_classes
    files = {name: content for kind in kinds for name, content in kind(task, used)}
    return folder.with_settings(files, _settings(task.study, task.part))


def _tables(task: Task, used: Study) -> Files:
    counts = popularity_of(task.read(interactions), items := catalog_of(task))
    popularity = pl.Series("popularity", [counts[item] for item in items.ids])
    yield folder.CATALOG, folder.parquet(task.read(catalog))
    yield folder.METADATA, folder.parquet(task.read(metadata).with_columns(popularity))


def _vectors(task: Task, used: Study) -> Files:
    for key, pool in used.pools.items():
        if pool.retriever == "semantic":
            yield folder.vectors_file(key), _npz(task.read(embeddings, (pool.encoder.name,)))
        elif pool.retriever == "dense":
            arrays = task.read(overview_embeddings, (pool.reading_encoder.name,))
            yield folder.vectors_file(key), _npz(arrays)


def _baselines(task: Task, used: Study) -> Files:
    for name in used.baseline_names:
        yield folder.baseline_file(name), _npz(stored := task.read(baselines, (name,)))
        if (family := family_of(name)) and not Checkpoint.from_stored(stored).is_linear:
            for suffix, content in task.read(atomic_files, (family,)).items():
                yield folder.baseline_file(name, suffix), content


def _hybrid(task: Task, used: Study) -> Files:
    if _if_hybrid(used):
        _, rows, vectors, words = hybrid_inputs(task)
        yield folder.HYBRID_ROWS, folder.parquet(rows)
        yield folder.HYBRID_WEIGHTS, folder.parquet(task.read(hybrid_weights))
        yield folder.HYBRID_ARRAYS, _npz({"vectors": vectors, "common_words": np.array(words, str)})


def _adapters_and_classes(task: Task, used: Study) -> Files:
    for key in used.adapters_in_use:
        for name, content in task.read(adapters, (key,)).items():
            yield f"/adapters/{key}{name}", content
    for plugin in plugins_in(used):
        yield folder.INTERACTIONS, folder.parquet(task.read(interactions))
        for path in plugin.files if not plugin.is_installed else ():
            yield f"/{path.relative_to(plugin.source.parent).as_posix()}", path.read_bytes()


def _npz(arrays: dict[str, Any]) -> bytes:
    return Arrays().encode(arrays)[".npz"]
