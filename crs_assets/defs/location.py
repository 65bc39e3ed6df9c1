"""The Dagster definitions of one study."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import dagster as dg

from crs_assets.defs.assets.graph import builder_of, graph_of, steps_of
from crs_assets.defs.bench import Bench, open_study
from crs_assets.defs.checks import checks_of
from crs_assets.defs.claims import claiming
from crs_assets.defs.factory import assets_of
from crs_assets.defs.io_manager import StoreIOManager
from crs_assets.defs.keys import asset_key
from crs_assets.defs.sensor import report_sensor
from crs_assets.engine.step import Step
from crs_assets.storage.home import Home
from crs_assets.study.loading import load_study
from crs_assets.study.study import Study

_JOBS = {
    "train": "Fit, tune or restore the chosen baselines.",
    "adapt": "Train or unpack the chosen adapters.",
    "evaluate": "Run and score the chosen model × pool cells.",
    "stability": "Repeat and compare the chosen model × temperature cells.",
    "report": "Refresh the tables and figures from the cells that have run.",
}


def definitions_of(reference: str) -> dg.Definitions:
    """`reference` is the name of a built-in study, or the path of a study file."""
    home, study = Home.from_environment(), load_study(reference)

    @dg.resource
    def bench(context: dg.InitResourceContext) -> Iterator[Bench]:
        builder = builder_of(study, home)
        with ExitStack() as during_the_run:
            if context.run and context.log:
                during_the_run.enter_context(claiming(home, context.run.run_id))
                for note in open_study(builder):
                    context.log.warning(note)
            during_the_run.callback(builder.machine.release)
            yield Bench(builder)

    jobs = {name: job for name in _JOBS if (job := _job(study, name))}
    return dg.Definitions.merge(
        assets_and_resources(study, home, bench),
        dg.Definitions(
            jobs=list(jobs.values()), sensors=[report_sensor(reference, home, jobs["report"])]
        ),
    )


def assets_and_resources(
    study: Study, home: Home, bench: dg.ResourceDefinition, shell_runs: set[Step] | None = None
) -> dg.Definitions:
    @dg.io_manager(required_resource_keys={"bench"})
    def store(context: dg.InitResourceContext) -> StoreIOManager:
        return StoreIOManager(context.resources.bench.builder)

    # A run goes to one queue and one worker, so a cluster needs one for each partition.
    is_cluster = home.cluster_file.exists()
    policy = dg.BackfillPolicy.multi_run(1) if is_cluster else dg.BackfillPolicy.single_run()
    return dg.Definitions(
        assets=assets_of(study, policy, shell_runs),
        asset_checks=[checks for step in steps_of(study) for checks in checks_of(study, step)],
        resources={"bench": bench, "io_manager": store},
        # A process for each step would cost more than most steps do.
        executor=dg.in_process_executor,
    )


def _job(study: Study, name: str) -> Any:
    """A partitioned job includes the ancestors that it can, so that it runs from a clean start."""
    steps = steps_of(study)
    chosen = {step for step in steps if name in (step.partitioning.job, step.stage)}
    if not chosen:
        return None
    if any(step.partitioning.has_cells for step in chosen):
        chosen |= {step for step in steps if step.stage == "retrieval"}
    if name != "report":
        chosen |= {
            earlier
            for step in chosen
            for earlier in graph_of(study).ancestors(step)
            if not earlier.partitioning.job
        }
    keys = [asset_key(study, step) for step in steps if step in chosen]
    return dg.define_asset_job(name, dg.AssetSelection.assets(*keys), description=_JOBS[name])
