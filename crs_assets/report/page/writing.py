"""Writes the HTML report from its template and a study's results."""

import gzip
import platform
from base64 import b64encode
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from crs_assets.catalog.attributes import Attribute, Kinds, attributes_of, column_of
from crs_assets.columns import SCORINGS
from crs_assets.core.builder import Builder
from crs_assets.core.part_inputs import Gathered
from crs_assets.core.settings.fields import as_written
from crs_assets.data.sources import sources
from crs_assets.evaluation.audit import audit
from crs_assets.evaluation.case_flags import case_flags, clean_leaderboard
from crs_assets.evaluation.cells import cells, notes
from crs_assets.evaluation.estimates import ALPHA, POWER
from crs_assets.evaluation.figures import distinct
from crs_assets.evaluation.misses import answer_flags, misses
from crs_assets.evaluation.paper_table import metric_heading
from crs_assets.evaluation.responses import rankings, responses
from crs_assets.evaluation.run_scores import FAMILY, RUN_SCORES
from crs_assets.evaluation.scores import scores, seed_scores
from crs_assets.evaluation.significance import about_stars
from crs_assets.evaluation.slices import slices
from crs_assets.evaluation.stability import stability
from crs_assets.evaluation.standings import STANDINGS
from crs_assets.evaluation.topic import Widget
from crs_assets.evaluation.verdicts import TEST, VERDICTS
from crs_assets.recommenders.retrieval import pools
from crs_assets.report.bibliography import bibtex, cited_by, finished_results
from crs_assets.report.page.case_browser import CaseBrowser, as_json
from crs_assets.report.page.findings import findings, headlines
from crs_assets.report.page.runs import Runs
from crs_assets.report.page.sections import sections
from crs_assets.report.page.weak_points import Audit
from crs_assets.study.components.assets import CATALOG, EXAMPLES, METADATA

_LIBRARIES = ("crs-assets", "dagster", "polars", "numpy", "scipy", "torch", "transformers")


def report_page(builder: Builder) -> str:
    """Write a study's HTML report, from the results that are up to date."""
    if not builder.study.has_cases:
        return _page_without_cases(builder)
    standings, cases = builder.get(STANDINGS), _case_browser(builder)
    study, runs = standings.study, Runs(standings, builder.get(RUN_SCORES))
    board = _leaderboard(runs, builder.gather(clean_leaderboard))
    audited = builder.gather(audit), builder.gather(stability), cases.case_flags, cases.answer_flags
    filled = sections(builder)
    widgets = [section.widget for section in filled if section.widget]
    others = runs.pieces() | {name: piece for w in widgets for name, piece in w.data.items()}
    pieces = chain(
        cases.pieces(standings.runs, runs.metrics_with_hits),
        ((name, as_json(piece)) for name, piece in others.items()),
    )
    template = _templates(widgets).get_template("report.html")
    return template.render(
        study=study,
        scope=standings.runs.row(0, named=True),
        n_items=len(cases.catalog.ids),
        attributes=_attributes(cases.metadata),
        kind=Kinds(cases.metadata).column,
        checks_makers=bool(cases.catalog.makers),
        notes=notes(study.notice, builder.gather(cells)),
        findings=findings(builder, runs),
        runs=runs,
        board=board,
        further_columns=_further_columns(board),
        scorings=SCORINGS,
        pools=distinct(standings.runs, "pool"),
        main_pool=standings.main_pool,
        testing={"verdicts": VERDICTS, "alpha": ALPHA, "power": POWER, "test": TEST},
        family=FAMILY,
        about_stars=about_stars(standings.significance),
        audit=list(Audit(runs, *audited).explained()),
        sections=filled,
        slices=distinct(cases.slices, "slice"),
        scripts=[widget.script.name for widget in widgets],
        packed={name: _packed(piece) for name, piece in pieces},
        **_provenance(builder),
    )


def _page_without_cases(builder: Builder) -> str:
    """Write the report of a study that ranks nothing, and so has only its subjects' sections."""
    filled = sections(builder)
    widgets = [section.widget for section in filled if section.widget]
    pieces = (each for widget in widgets for each in widget.data.items())
    template = _templates(widgets).get_template("without_cases.html")
    return template.render(
        study=builder.study,
        findings=list(headlines(builder)),
        sections=filled,
        scripts=[widget.script.name for widget in widgets],
        packed={name: _packed(as_json(piece)) for name, piece in pieces},
        **_provenance(builder),
    )


def _provenance(builder: Builder) -> dict[str, Any]:
    settings = {k: value for k, value in as_written(builder.study).items() if k != "published"}
    return {
        "bibtex": bibtex(cited_by(builder, finished_results(builder))),
        "sources": builder.gather(sources).to_dicts(),
        "settings": yaml.safe_dump(settings, sort_keys=False),
        "versions": {"Python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
        "written": datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
    }


def _templates(widgets: list[Widget]) -> Environment:
    of_widgets = (path.parent for widget in widgets for path in (widget.template, widget.script))
    loader = FileSystemLoader([Path(__file__).with_name("templates"), *of_widgets])
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    pages.filters |= {"metric": metric_heading, "count": "{:,}".format}
    return pages


def _attributes(metadata: pl.DataFrame) -> list[tuple[Attribute, int]]:
    """List the attributes that some item has, each with the number of such items."""
    counts = ((each, len(column_of(metadata, each).values)) for each in attributes_of(metadata))
    return [(attribute, count) for attribute, count in counts if count]


def _case_browser(builder: Builder) -> CaseBrowser:
    answers, lists, scored = (builder.get(Gathered(s)) for s in (responses, rankings, scores))
    tables = map(builder.gather, (seed_scores, case_flags, answer_flags, misses, slices))
    about = builder.get(CATALOG), builder.get(METADATA), builder.get(EXAMPLES)
    return CaseBrowser(*about, builder.gather(pools), answers, lists, scored, *tables)


def _leaderboard(runs: Runs, clean: pl.DataFrame) -> list[dict[str, Any]]:
    keys = ["model", "pool", "scoring"]
    tests = runs.standings.significance.select("model", "pool", "is_better", "scoring")
    clean = clean.select(*keys, clean=runs.metric)
    rows = runs.standings.leaderboard.join(tests, keys, "left").join(clean, keys, "left")
    places = {(run.model, run.pool): place for place, run in enumerate(runs.all)}
    placed = (row | {"place": places[row["model"], row["pool"]]} for row in rows.to_dicts())
    return sorted(placed, key=lambda row: (-(row[runs.metric] or 0), row["place"]))


def _further_columns(board: list[dict[str, Any]]) -> list[tuple[str, str, str]]:
    """List the name, heading and format of each optional column that is not all zero."""
    columns = [
        ("clean", "Clean cases", "%.4f"),
        ("n_failed", "Failed", "%d"),
        ("cost", "Cost, $", "%.3g"),
    ]
    return [column for column in columns if any(row[column[0]] for row in board)]


def _packed(text: str) -> str:
    """Compress a piece of data for the page, whose script unpacks it only when it is shown."""
    return b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
