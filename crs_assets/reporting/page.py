"""The report page shows a study's results in one HTML file that needs no network."""

import platform
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl
import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from crs_assets.errors import Skipped
from crs_assets.reporting.case_browser import CaseBrowser
from crs_assets.reporting.registry import TOPICS, tables
from crs_assets.reporting.results import Results
from crs_assets.reporting.tables import PaperTable
from crs_assets.settings.fields import as_written
from crs_assets.storage.tables.common import TURN_CUTOFFS

_LIBRARIES = ("crs-assets", "dagster", "polars", "numpy", "scipy", "torch", "transformers")
_METRICS = {"NDCG@10": "ndcg_10", "Hit@10": "hit_10", "MRR@10": "mrr_10", "Recall@10": "recall_10"}
_RECALLS = {f"Recall@{k}": f"recall_{k}" for k in (10, *TURN_CUTOFFS)}
_NEW = {f"Recall@{k}, new": f"recall_{k}_no_repeats" for k in TURN_CUTOFFS}
_OF_REPLIES = ("reply_quality", "reply_comparison", "preferences", "strategy_effects")
_OF_REQUESTS = ("request_summary", "request_conditions", "request_history", "request_groups")


def report_page(
    results: Results,
    figures: Mapping[str, bytes | str],
    cases: CaseBrowser,
    transcripts: Mapping[str, str],
    sources: pl.DataFrame,
) -> str:
    """Write the page. `figures` has each figure's PNG, or the reason why there is none."""
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    study = results.study
    settings = {key: value for key, value in as_written(study).items() if key != "published"}
    return pages.get_template("report.html").render(
        study=study,
        scope=results.runs.row(0, named=True),
        notes=results.notes(),
        metrics=_RECALLS | _NEW | {"NDCG@10": "ndcg_10"} if study.is_by_turn else _METRICS,
        runs=_leaderboard(results),
        pools=results.runs["pool"].unique(maintain_order=True).to_list(),
        main_pool=results.main_pool,
        figures={name: _figure(name, content) for name, content in figures.items()},
        causes=tables()["miss_causes"](results),
        stability=tables()["rq4_stability"](results) if results.stability.height else None,
        request_tables=list(_filled_tables(results, _OF_REQUESTS)),
        own_tables=list(_filled_tables(results, ("own_metrics", "seeds", "slices"))),
        audit=results.audit.sort(pl.col("n_flagged") == 0, maintain_order=True).to_dicts(),
        n_clean=cases.case_flags["is_clean"].sum(),
        reply_tables=list(_filled_tables(results, _OF_REPLIES)),
        simulation_tables=list(_filled_tables(results, ("simulation", "simulation_comparison"))),
        simulated=results.simulation["pipeline"].unique(maintain_order=True).to_list(),
        packed={**cases.packed(results.runs), **transcripts},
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


def _filled_tables(results: Results, names: Iterable[str]) -> Iterator[PaperTable]:
    for name in names:
        with suppress(Skipped):
            yield tables()[name](results)


def _figure(name: str, content: bytes | str) -> dict[str, Any]:
    if isinstance(content, str):
        return {"title": TOPICS[name].title, "png": None, "reason": content}
    width = int.from_bytes(content[16:20]) // 2  # From the PNG's header; it has 200 dots an inch.
    return {"title": TOPICS[name].title, "png": b64encode(content).decode(), "width": width}
