"""The Dagster definitions of one study: its assets, checks, jobs, sensor and resources."""

from typing import Any

import dagster as dg

import crs_assets.dagster_internals as internals
from crs_assets.core.builder import Builder
from crs_assets.core.graph import Graph
from crs_assets.core.step import Node
from crs_assets.core.storage.files import hash_of
from crs_assets.core.storage.home import Home
from crs_assets.defs.assets import assets_of, checks_of, with_resources
from crs_assets.defs.claims import fail_abandoned_runs
from crs_assets.defs.keys import STUDY_TAG, asset_key, steps_by_key
from crs_assets.defs.records import Records
from crs_assets.defs.shell import run_job
from crs_assets.defs.study_run import StudyResource
from crs_assets.defs.user_assets import user_definitions
from crs_assets.errors import CrsError
from crs_assets.runs.graph import builder_of
from crs_assets.study.loading import find_study, load_study

_JOBS = {
    "train": "Fit, tune or restore the chosen baselines.",
    "adapt": "Train or unpack the chosen adapters.",
    "generate": "Train the chosen generators.",
    "reply": "Compare the chosen pipelines' replies with people's.",
    "simulate": "Let the chosen pipelines talk to the simulated user.",
    "judge": "Have the judges score the replies and conversations that have been made.",
    "evaluate": "Run and score the chosen model × pool cells.",
    "stability": "Repeat and compare the chosen model × temperature cells.",
    "report": "Refresh the tables and figures from the cells that have run.",
}


def definitions_of(reference: str) -> dg.Definitions:
    """Define a study for Dagster: its assets, checks, jobs and sensor.

    Args:
        reference: the name of a built-in study, or the path of a study file.

    Example:
        In a Dagster project of your own::

            defs = dagster.Definitions.merge(definitions_of("demo"), my_definitions)
    """
    builder = builder_of(load_study(reference), Home.from_environment())
    graph, file = builder.graph, str(find_study(reference).absolute())
    jobs = {name: job for name in _JOBS if (job := _job(graph, name))}
    sensor = report_sensor(graph.study.name, file, builder.home, jobs["report"])
    built_in = dg.Definitions.merge(
        with_resources(assets_of(builder), StudyResource(study=file, home=str(builder.home.root))),
        dg.Definitions(
            asset_checks=checks_of(graph),
            jobs=[*jobs.values(), run_job(graph.study.name)],
            sensors=[sensor],
        ),
    )
    return dg.Definitions.merge(built_in, user_definitions(builder, built_in))


def definitions_for_the_ui(reference: str) -> dg.Definitions:
    """Load a study, and raise our errors as Dagster's, so that the UI shows the message first."""
    try:
        return definitions_of(reference)
    except CrsError as error:
        raise dg.DagsterInvalidDefinitionError(str(error)) from None


def _job(graph: Graph, name: str) -> Any:
    """Define a job. A partitioned job has its unpartitioned inputs, to run in an empty home."""
    chosen = {step for step in graph.steps if name in (step.partitioning.job, step.stage)}
    if not chosen:
        return None
    if any(step.partitioning.has_cells for step in chosen):
        # The report that follows needs these too.
        chosen |= {step for step in graph.steps if step.stage in ("data", "retrieval")}
    if name != "report":
        earlier = set().union(*map(graph.ancestors, chosen))
        chosen |= {step for step in earlier if not step.partitioning.job}
    keys = [asset_key(graph, step) for step in graph.steps if step in chosen]
    selection, tags = dg.AssetSelection.assets(*keys), {STUDY_TAG: graph.study.name}
    return dg.define_asset_job(name, selection, description=_JOBS[name], run_tags=tags)


_REQUESTED = "requested "
_UNFINISHED = [dg.DagsterRunStatus[name] for name in ("QUEUED", "STARTING", "STARTED", "CANCELING")]


def report_sensor(study: str, reference: str, home: Home, job: Any) -> dg.SensorDefinition:
    @dg.sensor(job=job, minimum_interval_seconds=10, default_status=dg.DefaultSensorStatus.RUNNING)
    def refresh_report(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Marks stale partitions, and refreshes the tables and figures once no run is going."""
        if not (home.stamps / study).exists():  # Working out its graph would be wasted.
            return dg.SensorResult(skip_reason="The study has not run yet.")
        builder = builder_of(load_study(reference), home)
        if busy := _work_in_progress(context, builder):
            return dg.SensorResult(skip_reason=f"Waiting for {busy[0]} to end.")
        nodes = builder.graph.nodes()
        records = Records(builder, context.instance)
        records.catch_up(nodes)
        records.check_partitions()
        state = _state_of_stale_report(builder, nodes)
        if state is None:
            return dg.SensorResult(skip_reason="There is nothing new to report.", cursor="idle")
        if context.cursor == state:
            return dg.SensorResult([dg.RunRequest()], cursor=_REQUESTED + state)
        if context.cursor == _REQUESTED + state:
            return dg.SensorResult(skip_reason="A refresh has been requested.")
        return dg.SensorResult(skip_reason="Waiting for the cells to settle.", cursor=state)

    return refresh_report


def _work_in_progress(context: dg.SensorEvaluationContext, builder: Builder) -> list[str]:
    """Name the study's backfills and runs that have not ended."""
    fail_abandoned_runs(builder.home, context.instance)
    keys = steps_by_key(builder.graph).keys()
    return [
        *(f"the backfill {name}" for name in internals.running_backfills(context, keys)),
        *(
            f"the run {run.run_id}"
            for run in context.instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED))
            if run.tags.get(STUDY_TAG) == builder.study.name or keys & (run.asset_selection or ())
        ),
    ]


def _state_of_stale_report(builder: Builder, nodes: list[Node]) -> str | None:
    """Give a hash of the report's inputs, if any partition has run and the report lags behind."""
    nodes = [node for node in nodes if node[0].is_asset]
    has_run = any(builder.fresh(*node) for node in nodes if node[0].partitioning.job)
    if not has_run or all(builder.fresh(*node) for node in nodes if node[0].stage == "report"):
        return None
    inputs = [builder.fresh(*node) for node in nodes if node[0].stage != "report"]
    return hash_of([stamp and stamp.digest for stamp in inputs])
