"""Keeps the tables and figures in step with the cells, which a backfill alone would not."""

from typing import Any

import dagster as dg

from crs_assets.defs.assets.graph import builder_of, steps_of
from crs_assets.engine.builder import Builder
from crs_assets.storage.files import hash_of
from crs_assets.storage.home import Home
from crs_assets.study.loading import load_study

_REQUESTED = "requested "


def report_sensor(reference: str, home: Home, job: Any) -> dg.SensorDefinition:
    @dg.sensor(job=job, minimum_interval_seconds=10, default_status=dg.DefaultSensorStatus.RUNNING)
    def refresh_report(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Refreshes the tables and figures once the cells have stopped changing."""
        state = _state_of_stale_report(builder_of(load_study(reference), home))
        if state is None:
            return dg.SensorResult(skip_reason="There is nothing new to report.", cursor="idle")
        if context.cursor == state:
            return dg.SensorResult([dg.RunRequest()], cursor=_REQUESTED + state)
        if context.cursor == _REQUESTED + state:
            return dg.SensorResult(skip_reason="A refresh has been requested.")
        return dg.SensorResult(skip_reason="Waiting for the cells to settle.", cursor=state)

    return refresh_report


def _state_of_stale_report(builder: Builder) -> str | None:
    """A hash of the cells, if any has run and the report lags behind them."""
    refs = [
        (step, part)
        for step in steps_of(builder.study)
        for part in step.partitioning.parts(builder.study)
    ]
    cells = [builder.fresh(step, part) for step, part in refs if step.partitioning.has_cells]
    if not any(cells) or all(builder.fresh(*ref) for ref in refs if ref[0].stage == "report"):
        return None
    inputs = [builder.fresh(*ref) for ref in refs if ref[0].stage != "report"]
    return hash_of([stamp and stamp.digest for stamp in inputs])
