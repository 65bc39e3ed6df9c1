"""The ways in which assets are divided into parts, and the cells that those parts stand for."""

from collections.abc import Callable, Sequence
from typing import Any

from crs_assets.core.needs import Need
from crs_assets.core.settings.fields import files_in
from crs_assets.core.step import Partitioning
from crs_assets.core.storage.store import WHOLE, Part
from crs_assets.errors import Skipped
from crs_assets.study.components.queries import Query, sampled
from crs_assets.study.components.ranker import Cell, Repeats
from crs_assets.study.study import Study, temperature_key


def run_cell(study: Study, part: Part) -> Cell:
    """Give the cell for a part that is keyed by a model and a pool."""
    return study.cell(part[0], part[1])


def repeat_cell(study: Study, part: Part) -> Cell:
    """Give the cell for a part that is keyed by a model and a temperature."""
    assert study.stability
    repeats = Repeats(float(part[1]), study.stability.trials)
    return study.cell(part[0], study.stability.pool, repeats)


def why_absent(study: Study, cell: Cell) -> str | None:
    """Say why the study's file rules a cell out, or return None if it does not."""
    listed, highest = cell.model.pools, cell.model.max_temperature
    if not cell.repeats and listed is not None and cell.pool_key not in listed:
        return "The model does not list this pool."
    if reason := cell.model.unsupported(cell, study):
        return reason
    if any(why_absent(study, member) for member in study.member_cells(cell)):
        return "One of the fusion's members has no cell on this pool."
    if cell.repeats and highest is not None and cell.repeats.temperature > highest:
        return f"The model does not support temperatures above {highest:g}."
    return None


def repeated_queries(
    queries: Sequence[Query], wanted: int | list[int], seed: int | None = None
) -> Sequence[Query]:
    """The queries that `stability.cases` chooses: a sample of that size, or the listed ones."""
    if isinstance(wanted, int):
        chosen = [queries[at] for at in sampled([q.dialogue_id for q in queries], wanted, seed)]
    else:
        chosen = [query for query in queries if query.number in wanted]
    if not chosen:
        raise Skipped(f"None of `stability.cases` is among the study's {len(queries)} cases.")
    return chosen


def seeds_of_model(study: Study, cell: Cell) -> int | None:
    """The number of seeds behind a cell's model, or None if none of it is trained at random.

    The cell's own pool is not counted. A fusion uses only each member's first seed.
    """
    if any(
        seeds_of_model(study, member)
        or (member.pool_key != cell.pool_key and seeds_of_pool(study, member.pool_key))
        for member in study.member_cells(cell)
    ):
        return 1
    if cell.model.why_deterministic(study):
        return None
    return len(cell.model.seeds) if cell.model.seeds else 1


def seeds_of_pool(study: Study, key: str) -> int | None:
    """1 if a pool's retriever is trained at random, since a pool uses one seed. Otherwise None."""
    return None if study.pools[key].why_deterministic(study) else 1


def random_parts_of_run(study: Study, run: Part) -> frozenset[str]:
    """Name the pieces of a run, such as its model or pool, that are trained with just one seed.

    Two runs on one pool share its retriever, unless one answers with that retriever's order.
    """
    cell, parts = run_cell(study, run), set()
    if seeds_of_model(study, cell) == 1:
        parts.add(f"model {cell.model_key} on {cell.pool_key}")
    if seeds_of_pool(study, cell.pool_key):
        parts.add(f"pool {cell.pool_key}")
        if cell.model.backend == "pool":
            parts.add(f"order of {cell.pool_key}")
    # Two studies may train different weights under one key.
    return frozenset(f"{study.name}: {part}" for part in parts)


def only_if(condition: Callable[[Any], object]) -> Partitioning:
    """Give an asset one part in the studies that meet the condition, and none in others."""
    return Partitioning({"part": lambda study: WHOLE if condition(study) else ()})


def is_learnt_from(study: Study, need: Need[Any]) -> bool:
    """Whether any of the study's trainable recommenders lists `need` among its training needs."""
    return any(need in study.trainable(name).training_needs() for name in study.baseline_names)


def as_needed(dimension: str, asset: str, job: str | None = None) -> Partitioning:
    """Give an asset just the parts that the study's models and pools ask for."""
    return Partitioning({dimension: lambda study: list(study.parts_needed(asset))}, job)


def _temperatures(study: Study) -> list[str]:
    return list(map(temperature_key, study.stability.temperatures if study.stability else []))


def _tuned(study: Study) -> list[str]:
    used = map(study.trainable, study.baseline_names)
    return list(dict.fromkeys(model.weights_name for model in used if model.tune))


BY_FILE = Partitioning({"file": lambda study: sorted({file.name for file in files_in(study)})})
BY_TUNED = Partitioning({"baseline": _tuned})
BY_BASELINE = as_needed("baseline", "baselines", job="train")
BY_RETRIEVER = Partitioning({"retriever": lambda study: list(study.retrievers)})
BY_POOL = Partitioning({"pool": lambda study: study.pool_keys})
RUNS = Partitioning(
    {"model": lambda study: list(study.models), **BY_POOL.dimensions}, job="evaluate"
)
REPEATS = Partitioning(
    {"model": lambda study: study.stability_models, "temperature": _temperatures}, job="stability"
)
