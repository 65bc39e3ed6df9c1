"""What spans cells. Each asset uses the cells that are up to date, and tolerates gaps."""

from typing import Any

import polars as pl

from crs_assets.defs.assets.adapt import training_loss
from crs_assets.defs.assets.data import cases
from crs_assets.defs.assets.evaluate import leaderboard, responses, run_cell, scores
from crs_assets.defs.assets.retrieval import pool_quality, retriever_recall
from crs_assets.defs.assets.stability import repeat_cell, stability, stability_responses
from crs_assets.engine.step import Axis, Need, step, whatever_has_run
from crs_assets.engine.task import Task
from crs_assets.metrics.agreement import agreement_table
from crs_assets.metrics.significance import significance_table
from crs_assets.ranking.cell import cells_table
from crs_assets.reporting import charts, paper_tables
from crs_assets.reporting.rendering import render_chart
from crs_assets.reporting.results import Results, outline
from crs_assets.reporting.typesetting import typeset
from crs_assets.storage.formats import Documents, Encoded
from crs_assets.storage.home import Home
from crs_assets.storage.store import Part, Shelf
from crs_assets.storage.tables import summaries
from crs_assets.study.model import Study


def _outline(study: Study, part: Part) -> Any:
    return outline(study)


def _failures(study: Study, part: Part, home: Home) -> dict[str, str]:
    """Why the answers of a cell were last found wanting, by its label."""
    return {
        answers.label(cell): stamp.failure
        for answers in (responses, stability_responses)
        for cell in answers.axis.parts(study)
        if (stamp := Shelf(home, study.name, answers.name, answers.format).stamp(cell))
        and stamp.failure
    }


@step(
    summaries.CELLS,
    needs=whatever_has_run(leaderboard, stability),
    settings=_outline,
    observe=_failures,
)
def cells(task: Task) -> pl.DataFrame:
    failures = _failures(task.study, task.part, task.home)
    chains = ((responses, leaderboard, run_cell), (stability_responses, stability, repeat_cell))
    return cells_table(
        (cell_at(task.study, part), stamp, failures.get(answers.label(part)))
        for answers, last, cell_at in chains
        for part, stamp in task.stamps(last).items()
    )


@step(summaries.SIGNIFICANCE, needs=whatever_has_run(scores), settings=_outline)
def significance(task: Task) -> pl.DataFrame:
    return significance_table(task.study, task.gather(scores))


@step(
    summaries.AGREEMENT,
    needs=[cases, *whatever_has_run(leaderboard, stability, pool_quality)],
    settings=lambda study, part: study.published,
)
def agreement(task: Task) -> pl.DataFrame:
    computed = {table.name: task.gather(table) for table in (leaderboard, stability, pool_quality)}
    return agreement_table(task.study.published, task.read(cases).height, computed)


_MEASURED = (leaderboard, stability, pool_quality, retriever_recall, training_loss)
_GATHERED = (cells, significance, *_MEASURED)
_RESULTS = [Need(cells), Need(significance), *whatever_has_run(*_MEASURED)]


def _results(task: Task) -> Results:
    return task.remember(
        "results", list(_GATHERED), lambda: Results(task.study, *map(task.gather, _GATHERED))
    )


@step(
    Documents((".csv", ".md", ".tex")),
    axis=Axis({"table": lambda study: list(paper_tables.TABLES)}),
    needs=_RESULTS,
    settings=_outline,
)
def tables(task: Task) -> Encoded:
    """The tables of the four research questions and more, as CSV, Markdown and LaTeX."""
    results = _results(task)
    return typeset(task.part[0], paper_tables.TABLES[task.part[0]](results), results.notes)


@step(
    Documents((".html", ".png", ".pdf")),
    axis=Axis({"figure": lambda study: list(charts.CHARTS)}),
    needs=_RESULTS,
    settings=_outline,
)
def figures(task: Task) -> Encoded:
    """Figures of the research questions, the retrievers and training, as HTML, PNG and PDF."""
    return render_chart(charts.draw(task.part[0], _results(task)))
