"""The tables `responses` and `rankings`: each model's answers, and the lists parsed from them.

A model with `seeds` also has its rows for each seed in `seed_responses` and `seed_rankings`.
Repeated answers to the same cases are in `stability_responses` and `stability_rankings`.
"""

import time
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import polars as pl

from crs_assets.columns import CASE, MODEL, POOL, SCORING, TEMPERATURE, TRIAL, integer
from crs_assets.core.needs import Derived, FromSetup, Given, Need, Resource, setting, skip
from crs_assets.core.step import Incomplete, Pick, step
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.store import Part
from crs_assets.recommenders.answers import (
    ANSWER_COLUMNS,
    OPTIONAL_ANSWER_COLUMNS,
    answers_table,
    failure_of,
)
from crs_assets.recommenders.own_class import OwnClass
from crs_assets.recommenders.pools import Pool, candidates
from crs_assets.recommenders.rankings import (
    NEAREST_NAMES,
    OPTIONAL_RANKING_COLUMNS,
    RANKING_COLUMNS,
    RANKINGS,
    rankings_table,
)
from crs_assets.study.components.assets import QUERIES, OwnInputs, Queries
from crs_assets.study.components.queries import Query
from crs_assets.study.components.ranker import Answer, Cell, Ranker, RankerSpec
from crs_assets.study.partitionings import (
    REPEATS,
    RUNS,
    repeat_cell,
    repeated_queries,
    run_cell,
    why_absent,
)
from crs_assets.study.study import Study
from crs_assets.text.nearest_names import NearestNames

CellAt = Callable[[Study, Part], Cell]
MaxFailed = Annotated[float, setting("max_failed")]
KeepsSeen = Annotated[bool, setting("keeps_seen_items")]
Names = Annotated[NearestNames | None, NEAREST_NAMES]
RESPONSES = Table(
    "responses",
    "Each model's answer to each case.",
    {**MODEL, **POOL, **CASE, **ANSWER_COLUMNS},
    OPTIONAL_ANSWER_COLUMNS,
)


def if_present(cell_at: CellAt, need_of: Callable[[Cell], Need[Any]] = lambda cell: cell) -> Pick:
    """Make a `Pick` of a cell's ranker or other need, which skips cells that the study lacks."""

    def pick(study: Study, part: Part) -> Need[Any]:
        cell = cell_at(study, part)
        return skip(reason) if (reason := why_absent(study, cell)) else need_of(cell)

    return pick


def checked(
    table: pl.DataFrame, answers: list[Answer], max_failed: float
) -> pl.DataFrame | Incomplete:
    """Return the table of these answers, marked as incomplete if too many calls have failed."""
    failure = failure_of(answers, max_failed)
    return Incomplete(table, failure) if failure else table


@step(RESPONSES, "evaluate", RUNS, version="1")
def responses(
    ranker: Annotated[Ranker, if_present(run_cell)],
    model: Annotated[RankerSpec, lambda study, part: Resource(lambda _: study.models[part[0]])],
    queries: Queries,
    max_failed: MaxFailed,
    inputs: OwnInputs,
) -> pl.DataFrame | Incomplete:
    # Calls run side by side and may be answered from the ledger, which has their own times.
    is_timed = isinstance(model, OwnClass) and not model.calls_a_model and not inputs.is_resumed
    started, answers = time.perf_counter(), ranker.rank(queries)
    if is_timed:
        inputs.machine.measured["seconds_per_case"] = (time.perf_counter() - started) / len(queries)
    if isinstance(model, OwnClass):
        inputs.machine.measured["parameters"] = inputs.get(model.recommender).n_parameters
    return checked(answers_table(answers).drop("trial"), answers, max_failed)


@step(RANKINGS, "evaluate", RUNS)
def rankings(
    responses: pl.DataFrame,
    pool: Annotated[Pool, if_present(run_cell, candidates)],
    keeps_seen: KeepsSeen,
    names: Names,
) -> pl.DataFrame:
    return rankings_table(responses, pool, keeps_seen, names)


def has_seeds(study: Study) -> bool:
    return any(model.seeds for model in study.models.values())


def by_seed(table: Table) -> Table:
    """Declare the table `seed_NAME`, which has the columns of `NAME` and the seed."""
    seed = {"seed": integer("The seed with which the model was trained")}
    description = f"`{table.name}` for each seed of the models that have `seeds`."
    columns = {**MODEL, **POOL, **seed, **table.columns}
    optional = tuple(name for name in table.optional if name != "new_item_ids")
    return Table(f"seed_{table.name}", description, columns, optional)


def for_each_seed(rows: pl.DataFrame, make: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
    """Apply a function to the rows of each seed, and join the results into one table."""
    groups = rows.group_by("seed", maintain_order=True)
    return pl.concat(with_seed(make(group.drop("seed")), seed) for (seed,), group in groups)


def with_seed(rows: pl.DataFrame, seed: object) -> pl.DataFrame:
    return rows.with_columns(seed=pl.lit(seed, pl.Int64))


def _with_each_seed(cell: Cell) -> Need[dict[int, Ranker]]:
    seeds = cell.model.seeds or []
    return Derived(_by_seed, Given("seeds", seeds), *map(cell.with_seed, seeds))


def _by_seed(seeds: list[int], *rankers: Ranker) -> dict[int, Ranker]:
    return dict(zip(seeds, rankers, strict=True))


@step(by_seed(RESPONSES), "evaluate", RUNS, version="1", exists_in=has_seeds)
def seed_responses(
    responses: pl.DataFrame,
    rankers: Annotated[dict[int, Ranker], if_present(run_cell, _with_each_seed)],
    queries: Queries,
    max_failed: MaxFailed,
) -> pl.DataFrame | Incomplete:
    if not rankers:
        return with_seed(responses.clear(), None)
    first, *others = rankers
    answers = {seed: rankers[seed].rank(queries) for seed in others}
    rows = [with_seed(answers_table(found).drop("trial"), seed) for seed, found in answers.items()]
    table = pl.concat([with_seed(responses, first), *rows], how="diagonal")
    failures = (failure_of(found, max_failed) for found in answers.values())
    failure = next(filter(None, failures), None)
    return Incomplete(table, failure) if failure else table


@step(by_seed(RANKINGS), "evaluate", RUNS, exists_in=has_seeds)
def seed_rankings(
    seed_responses: pl.DataFrame,
    pool: Annotated[Pool, if_present(run_cell, candidates)],
    keeps_seen: KeepsSeen,
    names: Names,
) -> pl.DataFrame:
    if seed_responses.is_empty():
        return by_seed(RANKINGS).frame([])
    return for_each_seed(seed_responses, lambda rows: rankings_table(rows, pool, keeps_seen, names))


STABILITY_RESPONSES = Table(
    "stability_responses",
    "Repeated answers to the same request, at each temperature.",
    {**MODEL, **POOL, **TEMPERATURE, **CASE, **TRIAL, **ANSWER_COLUMNS},
    OPTIONAL_ANSWER_COLUMNS,
)
STABILITY_RANKINGS = Table(
    "stability_rankings",
    "The repeated answers, parsed into ranked lists under each scoring.",
    {**MODEL, **POOL, **TEMPERATURE, **SCORING, **CASE, **TRIAL, **RANKING_COLUMNS},
    optional=OPTIONAL_RANKING_COLUMNS,
)


def _repeated(study: Study) -> Need[Sequence[Query]]:
    assert study.stability
    wanted = Given("stability.cases", study.stability.cases)
    if isinstance(study.stability.cases, list) or study.sampling_seed is None:
        return Derived(repeated_queries, QUERIES, wanted)
    return Derived(repeated_queries, QUERIES, wanted, Given("sample_seed", study.sampling_seed))


REPEATED_QUERIES = FromSetup(_repeated)


@step(STABILITY_RESPONSES, "stability", REPEATS, version="1")
def stability_responses(
    ranker: Annotated[Ranker, if_present(repeat_cell)],
    cell: Annotated[Cell, lambda study, part: Given("cell", repeat_cell(study, part), fact=None)],
    queries: Annotated[Sequence[Query], REPEATED_QUERIES],
    max_failed: MaxFailed,
) -> pl.DataFrame | Incomplete:
    answers = ranker.rank(queries, cell.repeats)
    table = answers_table(answers).with_columns(pool=pl.lit(cell.pool_key))
    return checked(table, answers, max_failed)


@step(STABILITY_RANKINGS, "stability", REPEATS)
def stability_rankings(
    stability_responses: pl.DataFrame,
    pool: Annotated[Pool, if_present(repeat_cell, candidates)],
    keeps_seen: KeepsSeen,
    names: Names,
) -> pl.DataFrame:
    lists = rankings_table(stability_responses, pool, keeps_seen, names)
    return lists.with_columns(pool=pl.lit(stability_responses["pool"][0]))
