"""`crs run`: a short sequence of Dagster runs, over just the parts that are missing or stale."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING
from uuid import uuid4

import dagster as dg

from crs_assets.defs.bench import Bench, Watcher, open_study, refresh_cells
from crs_assets.defs.checks import CHECKS, Check
from crs_assets.defs.claims import INTERRUPTIONS, claiming
from crs_assets.defs.cluster.services import require_redis
from crs_assets.defs.instance import open_instance
from crs_assets.defs.keys import asset_key
from crs_assets.defs.location import assets_and_resources
from crs_assets.defs.planning import check_models
from crs_assets.defs.second_core import helping_with
from crs_assets.defs.selection import Selection
from crs_assets.engine.builder import Builder
from crs_assets.engine.step import Node, Step
from crs_assets.errors import InputError
from crs_assets.metrics.integrity import Finding
from crs_assets.storage.store import Stamp
from crs_assets.study.cluster import load_cluster

if TYPE_CHECKING:
    from crs_assets.defs.cluster.sending import Workers

Stale = dict[Node, Stamp | None]
# Two runs, since Dagster skips what follows a partitioned asset in a run that names no partition.
_GROUNDWORK = {"prepare": ("data", "content", "training"), "retrieve": ("retrieval",)}
_JOBS = ("evaluate", "stability")
_REPORTED_ELSEWHERE = {"Failure", "DagsterAssetCheckFailedError"}
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass
class Outcome:
    notes: list[str]
    succeeded: bool = True
    findings: dict[str, Finding] = field(default_factory=dict)
    crashes: list[str] = field(default_factory=list)
    """Errors outside any part's own work, which the watcher has therefore not seen."""


def run_study(reference: str, builder: Builder, selection: Selection, watcher: Watcher) -> Outcome:
    wanted, rerun = selection.wanted(builder.graph), selection.to_rerun(builder.graph)
    if rerun and not any(step in rerun for step, _ in wanted):
        raise InputError("--rerun: that asset is outside what the other options select.")
    check_models(builder, wanted)
    with _runner(builder, wanted, watcher) as runner:
        if cluster := load_cluster(builder.home):
            from crs_assets.defs.cluster.sending import Workers

            require_redis(builder.home, cluster)
            runner.workers = Workers(reference, builder, runner.instance, watcher)
        for step, part in wanted:
            if step in rerun:
                builder.mark_for_rerun(step, part)
        refresh_cells(builder)
        runner.run_all()
    return runner.outcome


def build(builder: Builder, wanted: set[Node], watcher: Watcher) -> Outcome:
    """The wanted parts must include all that they need."""
    with _runner(builder, wanted, watcher) as runner:
        runner.run_all()
    return runner.outcome


@contextmanager
def _runner(builder: Builder, wanted: set[Node], watcher: Watcher) -> Iterator["_Runner"]:
    outcome = Outcome(open_study(builder))
    with open_instance(builder.home) as instance:
        try:
            yield _Runner(builder, wanted, instance, watcher, outcome)
        finally:
            builder.machine.release()
    refresh_cells(builder)


@dataclass
class _Runner:
    builder: Builder
    wanted: set[Node]
    instance: dg.DagsterInstance
    watcher: Watcher
    outcome: Outcome
    workers: "Workers | None" = None

    def run_all(self) -> None:
        if self.prepare():
            self.run_stages("adapt", ("adapt",))
            self.run("assemble", self.stale("pipelines"))
            self.run_cells_and_report()

    def prepare(self) -> bool:
        for name, stages in _GROUNDWORK.items():
            if self.outcome.succeeded:
                self.run_stages(name, stages)
        return self.outcome.succeeded

    def run_stages(self, name: str, stages: tuple[str, ...]) -> None:
        """In these, the partitions come last. On a cluster, the rest is made here beforehand."""
        stale = self.stale(*stages)
        if not (self.workers and self.workers.share_of(stale)):
            self.run(name, stale, stages)
        elif self.run(
            name, {ref: old for ref, old in stale.items() if not ref[0].partitioning.job}, stages
        ):
            self.run(name, self._after_the_workers(self.stale(*stages)))

    def _after_the_workers(self, stale: Stale) -> Stale:
        """What is left for this process, once any workers have had their share."""
        if not self.workers or not (sent := set(self.workers.share_of(stale))):
            return stale
        self.outcome.succeeded &= self.workers.make(sent)
        return {ref: old for ref, old in stale.items() if ref not in sent}

    def run_cells_and_report(self) -> None:
        """A local model goes through both jobs before the next, so that it is loaded once."""
        stale = self._after_the_workers(self.stale(*_JOBS))
        models = self.builder.study.models
        local = [key for key, model in models.items() if model.is_local]
        fusions = {key for key, model in models.items() if model.members}
        groups = [set(models) - {*local, *fusions}, *({key} for key in local), fusions]
        report = {
            ref: self.builder.store(ref[0]).stamp(ref[1]) for ref in self._wanted_of("report")
        }
        with helping_with(self.builder, stale, report):
            for group, job in product(groups, _JOBS):
                chosen = [(s, part) for s, part in stale if s.stage == job and part[0] in group]
                self.run(job, {ref: stale[ref] for ref in chosen})
            self.builder.machine.release()
            # What the helper has made is fresh by now, but Dagster has yet to hear of it.
            new = {
                ref: old
                for ref, old in report.items()
                if not old or self.builder.fresh(*ref) != old
            }
            self.run("report", new, ("report",))

    def _wanted_of(self, *stages: str) -> list[Node]:
        return [(step, part) for step, part in self.wanted if step.stage in stages]

    def stale(self, *stages: str) -> Stale:
        return {
            (step, part): self.builder.store(step).stamp(part)
            for step, part in self._wanted_of(*stages)
            if not self.builder.fresh(step, part)
        }

    def run(self, name: str, stale: Stale, checked_stages: tuple[str, ...] = ()) -> bool:
        steps = {step for step, _ in self._wanted_of(*checked_stages)}
        checks = [check for check in CHECKS if check.step in steps]
        due = [check for check in checks if self._is_due(check, stale)]
        succeeded = not (stale or due) or self._execute(name, stale, due)
        for check in checks:
            if finding := check.last_finding(self.builder, self.instance):
                self.outcome.findings[check.find.__name__] = finding
        return succeeded

    def _is_due(self, check: Check, stale: Stale) -> bool:
        if any(step is check.step for step, _ in stale):
            return True
        finding = check.last_finding(self.builder, self.instance)
        return finding is None or (check.blocks and not finding.passed)

    def _execute(self, name: str, stale: Stale, checks: list[Check]) -> bool:
        study, steps = self.builder.study, self._steps_for(stale)
        assets = dg.AssetSelection.assets(*(asset_key(study, step) for step in steps))
        checked = dg.AssetSelection.checks(*(check.key(study) for check in checks))
        bench = dg.ResourceDefinition.hardcoded_resource(Bench(self.builder, stale, self.watcher))
        job = dg.Definitions(jobs=[dg.define_asset_job(name, assets.without_checks() | checked)])
        graph = assets_and_resources(study, self.builder.home, bench, steps)
        resolved = dg.Definitions.merge(graph, job).resolve_job_def(name)
        with claiming(self.builder.home, run_id := str(uuid4())):
            result = resolved.execute_in_process(
                _QUIET,
                self.instance,
                raise_on_error=False,
                run_id=run_id,
                tags={"study": study.name},
            )
        self.outcome.succeeded &= result.success
        self.outcome.crashes += _crashes(result)
        return result.success

    def _steps_for(self, stale: Stale) -> set[Step]:
        """Also those in between, through which Dagster knows the order.

        And a cell's parents, which Dagster cannot look up in a run that names no partition.
        """
        steps = {step for step, _ in stale}
        earlier = {
            step
            for step, _ in self.wanted
            if any(step in self.builder.graph.ancestors(s) for s in steps)
        }
        jobs = {step.partitioning.job for step in steps} - {None}
        between = {
            s
            for s in earlier
            if self.builder.graph.ancestors(s) & steps and not s.partitioning.has_cells
        }
        return steps | between | {step for step in earlier if step.partitioning.job in jobs}


def _crashes(result: dg.ExecuteInProcessResult) -> Iterator[str]:
    """Dagster turns Ctrl-C into a failed run. It must end the whole command."""
    for event in result.all_events:
        error = getattr(event.event_specific_data, "error", None)
        if event.event_type is dg.DagsterEventType.RUN_CANCELED or (
            error and error.cls_name in INTERRUPTIONS
        ):
            raise KeyboardInterrupt
        if event.is_step_failure and error and error.cls_name not in _REPORTED_ELSEWHERE:
            yield error.to_string()
