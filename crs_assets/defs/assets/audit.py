"""How far the results can be trusted. Like the report, it uses the cells that are up to date."""

from typing import Any

import polars as pl

from crs_assets.defs.assets.cases import cases, cases_of, requests, scored_dialogues
from crs_assets.defs.assets.data import catalog, catalog_of, dialogues, files_named_by, interactions
from crs_assets.defs.assets.evaluate import rankings, responses, scores
from crs_assets.defs.assets.retrieval import pool_of, pools, prompts
from crs_assets.defs.assets.stability import stability_scores
from crs_assets.defs.assets.summaries import significance
from crs_assets.engine.step import Need, step, whatever_has_run
from crs_assets.engine.task import Task
from crs_assets.metrics.audit import Evidence, audit_table
from crs_assets.metrics.case_flags import case_flags_table
from crs_assets.metrics.clean_leaderboard import CLEAN_LEADERBOARD, clean_leaderboard_table
from crs_assets.metrics.misses import Run, Targets
from crs_assets.recommenders.trainable.recbole.atomic_files import listed_histories
from crs_assets.settings.fields import SourceFile
from crs_assets.sources.library import Sources
from crs_assets.storage.formats import Table
from crs_assets.storage.store import Part
from crs_assets.storage.tables import audit as tables
from crs_assets.study.baselines import family_of
from crs_assets.study.study import Study


def _test_sequences(study: Study, part: Part) -> tuple[SourceFile, ...]:
    has_reader = "sequential" in map(family_of, study.baseline_names)
    return study.atomic_files("sequential")[-1:] if has_reader else ()


@step(
    tables.CASE_FLAGS,
    needs=[
        catalog,
        dialogues,
        requests,
        interactions,
        cases,
        prompts,
        files_named_by(_test_sequences),
    ],
    settings=_test_sequences,
)
def case_flags(task: Task) -> pl.DataFrame:
    items, histories = catalog_of(task), {}
    for file in _test_sequences(task.study, task.part):
        histories = listed_histories(
            Sources(task.home).locate(file), task.read(interactions), items
        )
    talks, wording = scored_dialogues(task), task.read(prompts)
    return case_flags_table(cases_of(task), talks, wording, histories, items)


_OF_RUNS = [*map(Need, (catalog, cases, prompts)), *whatever_has_run(pools, responses, rankings)]


def _runs(task: Task) -> dict[Part, Run]:
    """Kept, since two assets are made from them."""

    def read() -> dict[Part, Run]:
        done = task.finished(rankings)
        targets = {
            p: Targets(pool_of(task, (p,)), task.read(prompts)) for p in {p for _, p in done}
        }
        return {
            cell: Run.of(task.read(responses, cell), task.read(rankings, cell), targets[cell[1]])
            for cell in done
        }

    return task.remember("runs", [need.step for need in _OF_RUNS], read)


def _of_all_runs(table: Table, rows: dict[Part, pl.DataFrame]) -> pl.DataFrame:
    keyed = (each.with_columns(model=pl.lit(m), pool=pl.lit(p)) for (m, p), each in rows.items())
    return pl.concat([table.frame([]), *keyed], how="diagonal")


def _context_lengths(study: Study, part: Part) -> dict[str, int | None]:
    """A live model's prompts are never cut."""
    stored = ((key, m) for key, m in study.models.items() if m.backend in ("archive", "file"))
    return {key: getattr(model, "context_length", None) for key, model in stored}


@step(tables.ANSWER_FLAGS, needs=_OF_RUNS, settings=_context_lengths)
def answer_flags(task: Task) -> pl.DataFrame:
    lengths = _context_lengths(task.study, task.part)
    flags = {cell: run.flags(lengths.get(cell[0])) for cell, run in _runs(task).items()}
    return _of_all_runs(tables.ANSWER_FLAGS, flags)


@step(tables.MISSES, needs=_OF_RUNS)
def misses(task: Task) -> pl.DataFrame:
    return _of_all_runs(tables.MISSES, {cell: run.misses() for cell, run in _runs(task).items()})


@step(CLEAN_LEADERBOARD, needs=[cases, case_flags, *whatever_has_run(scores)])
def clean_leaderboard(task: Task) -> pl.DataFrame:
    return clean_leaderboard_table(task.gather(scores), task.read(case_flags), cases_of(task))


def _audit_settings(study: Study, part: Part) -> Any:
    return study.pools, {key: model.backend for key, model in study.models.items()}


@step(
    tables.AUDIT,
    needs=[case_flags, answer_flags, significance, *whatever_has_run(stability_scores)],
    settings=_audit_settings,
)
def audit(task: Task) -> pl.DataFrame:
    read = case_flags, answer_flags, significance, stability_scores
    return audit_table(Evidence(task.study, *map(task.gather, read)))
