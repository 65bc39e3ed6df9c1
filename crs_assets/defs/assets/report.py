"""The tables and figures for a paper."""

from crs_assets.defs.assets.adapt import training_loss
from crs_assets.defs.assets.audit import audit, clean_leaderboard, misses
from crs_assets.defs.assets.crag import crag_steps, crag_sweep, linking
from crs_assets.defs.assets.evaluate import leaderboard
from crs_assets.defs.assets.request_results import request_breakdown, request_summary
from crs_assets.defs.assets.retrieval import pool_quality, retriever_recall
from crs_assets.defs.assets.stability import stability
from crs_assets.defs.assets.summaries import (
    cells,
    consensus,
    outline_of,
    position_bias,
    significance,
)
from crs_assets.engine.step import Need, Partitioning, step, whatever_has_run
from crs_assets.engine.task import Task
from crs_assets.reporting import registry
from crs_assets.reporting.rendering import draw, render_chart
from crs_assets.reporting.results import Results
from crs_assets.reporting.typesetting import typeset
from crs_assets.storage.formats import Documents, Encoded

_SUMMARIES = (cells, significance, consensus, position_bias, audit, clean_leaderboard, misses)
_MEASURED = (leaderboard, stability, pool_quality, retriever_recall, training_loss)
_OF_SOME_STUDIES = (crag_sweep, crag_steps, linking, request_summary, request_breakdown)
GATHERED = (*_SUMMARIES, *_MEASURED, *_OF_SOME_STUDIES)
_RESULTS = [*map(Need, _SUMMARIES + _OF_SOME_STUDIES), *whatever_has_run(*_MEASURED)]


def results_of(task: Task) -> Results:
    return task.remember(
        "results", list(GATHERED), lambda: Results(task.study, *map(task.gather, GATHERED))
    )


@step(
    Documents((".csv", ".md", ".tex")),
    partitioning=Partitioning({"table": lambda study: list(registry.tables())}),
    needs=_RESULTS,
    settings=outline_of,
)
def tables(task: Task) -> Encoded:
    """The tables of the four research questions and more, as CSV, Markdown and LaTeX."""
    results = results_of(task)
    return typeset(task.part[0], registry.tables()[task.part[0]](results), results.notes)


@step(
    Documents((".html", ".png", ".pdf")),
    partitioning=Partitioning({"figure": lambda study: list(registry.figures())}),
    needs=_RESULTS,
    settings=outline_of,
)
def figures(task: Task) -> Encoded:
    """Figures of the research questions and more, as HTML, PNG and PDF."""
    return render_chart(draw(task.part[0], results_of(task)))
