"""A study's results as one HTML page that needs no other file and no network."""

import platform
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl
import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from crs_assets.errors import Skipped
from crs_assets.reporting.audit_tables import miss_causes
from crs_assets.reporting.case_browser import Browsed
from crs_assets.reporting.charts import CHARTS
from crs_assets.reporting.paper_tables import rq4_stability
from crs_assets.reporting.request_tables import OF_REQUESTS
from crs_assets.reporting.results import Results
from crs_assets.reporting.typesetting import PaperTable
from crs_assets.settings.fields import as_written
from crs_assets.storage.tables.common import TURN_CUTOFFS

_LIBRARIES = ("crs-assets", "dagster", "polars", "numpy", "scipy", "torch", "transformers")
_METRICS = {"NDCG@10": "ndcg_10", "Hit@10": "hit_10", "MRR@10": "mrr_10", "Recall@10": "recall_10"}
_METRICS_OF_TURNS = {"Recall@10": "recall_10"} | {
    f"Recall@{k}{label}": f"recall_{k}{ending}"
    for label, ending in (("", ""), (", new", "_no_repeats"))
    for k in TURN_CUTOFFS
}


def report_page(
    results: Results, figures: Mapping[str, bytes | str], browsed: Browsed, sources: pl.DataFrame
) -> str:
    """`figures` has each one's PNG, or why there is none."""
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    study, first = results.study, results.runs.row(0, named=True)
    settings = {key: value for key, value in as_written(study).items() if key != "published"}
    return pages.get_template("report.html").render(
        study=study,
        scope=first,
        notes=results.notes,
        metrics=_METRICS_OF_TURNS | {"NDCG@10": "ndcg_10"} if study.is_by_turn else _METRICS,
        runs=_leaderboard(results),
        pools=results.runs["pool"].unique(maintain_order=True).to_list(),
        main_pool=results.main_pool,
        figures={name: _figure(name, content) for name, content in figures.items()},
        causes=miss_causes(results),
        stability=rq4_stability(results) if results.stability.height else None,
        of_requests=list(_of_requests(results)),
        audit=results.audit.sort(pl.col("n_flagged") == 0, maintain_order=True).to_dicts(),
        n_clean=browsed.case_flags["is_clean"].sum(),
        packed=browsed.packed(results.runs),
        sources=sources.to_dicts(),
        settings=yaml.safe_dump(settings, sort_keys=False),
        versions={"Python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
        written=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
    )


def _leaderboard(results: Results) -> list[dict[str, Any]]:
    keys = ["model", "pool", "scoring"]
    tests = results.significance.select("model", "pool", "p_holm", scoring=pl.lit("strict"))
    clean = results.clean_leaderboard.select(*keys, clean="ndcg_10")
    rows = results.leaderboard.join(tests, keys, "left").join(clean, keys, "left")
    by = "recall_10" if results.study.is_by_turn else "ndcg_10"
    return rows.sort(-pl.col(by), *keys).to_dicts()


def _of_requests(results: Results) -> Iterator[PaperTable]:
    for table in OF_REQUESTS:
        with suppress(Skipped):
            yield table(results)


def _figure(name: str, content: bytes | str) -> dict[str, Any]:
    if isinstance(content, str):
        return {"title": CHARTS[name], "png": None, "reason": content}
    width = int.from_bytes(content[16:20]) // 2  # From the PNG's header; it has 200 dots an inch.
    return {"title": CHARTS[name], "png": b64encode(content).decode(), "width": width}
