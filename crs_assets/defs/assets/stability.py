"""Each model at each temperature: repeated answers, and how much they differ."""

import polars as pl

from crs_assets.defs.assets.answers import (
    answers_of,
    model_identity,
    needs_of_answers,
    pool_of_cell,
    settings_of_answers,
)
from crs_assets.defs.assets.cases import cases, cases_of
from crs_assets.defs.assets.content import embeddings
from crs_assets.defs.assets.data import catalog, catalog_of
from crs_assets.defs.assets.partitionings import REPEATS
from crs_assets.defs.assets.retrieval import pool_of
from crs_assets.engine.step import Need, step
from crs_assets.engine.task import Incomplete, Task
from crs_assets.metrics.accuracy import score
from crs_assets.metrics.stability import FirstChoices, case_stability, stability_rows
from crs_assets.recommenders.rankings import rankings_table
from crs_assets.storage.store import Part
from crs_assets.storage.tables import results as tables
from crs_assets.study.cells import Cell
from crs_assets.study.study import Study


def repeat_cell(study: Study, part: Part) -> Cell:
    return Cell.at_temperature(study, part[0], float(part[1]))


@step(
    tables.STABILITY_RESPONSES,
    partitioning=REPEATS,
    needs=needs_of_answers(repeat_cell),
    settings=settings_of_answers(repeat_cell),
    observe=model_identity(repeat_cell),
    version="5f4d9ef67033dfec",
)
def stability_responses(task: Task) -> pl.DataFrame | Incomplete:
    return answers_of(task, repeat_cell(task.study, task.part))


@step(
    tables.STABILITY_RANKINGS,
    partitioning=REPEATS,
    needs=[stability_responses, catalog, cases, pool_of_cell(repeat_cell)],
)
def stability_rankings(task: Task) -> pl.DataFrame:
    answers = task.read(stability_responses)
    lists = rankings_table(answers, pool_of(task))
    return lists.with_columns(pool=pl.lit(answers["pool"][0]))


def _encoder(study: Study, part: Part) -> list[Part]:
    """That of the stability pool, or else the study's first, if it has any."""
    pool = study.pools[repeat_cell(study, part).pool_key]
    names = [pool.encoder.name] if pool.retriever == "semantic" else list(study.encoders)
    return [(name,) for name in names[:1]]


@step(
    tables.STABILITY_SCORES,
    partitioning=REPEATS,
    needs=[stability_rankings, catalog, cases, Need(embeddings, _encoder)],
)
def stability_scores(task: Task) -> pl.DataFrame:
    def first_choices() -> FirstChoices:
        vectors = task.read(embeddings)["vectors"] if task.stamps(embeddings) else None
        return FirstChoices(catalog_of(task), vectors)

    lists = task.read(stability_rankings)
    ndcg = score(lists, cases_of(task), catalog_of(task))["ndcg_10"]
    return case_stability(lists, ndcg, task.remember("first", [catalog, embeddings], first_choices))


@step(tables.STABILITY, partitioning=REPEATS, needs=[stability_responses, stability_scores, cases])
def stability(task: Task) -> pl.DataFrame:
    per_case, answers = map(task.read, (stability_scores, stability_responses))
    return stability_rows(per_case, answers, task.read(cases)["dialogue_id"])
