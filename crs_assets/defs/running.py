"""`crs run`: a short sequence of Dagster runs, over just the parts that are missing or stale."""

from dataclasses import dataclass, field
from typing import Any

import dagster as dg

from crs_assets.defs.assets.graph import steps_of
from crs_assets.defs.bench import Bench, Watcher, open_study
from crs_assets.defs.checks import CHECKS, Check
from crs_assets.defs.instance import claim_tags, open_instance
from crs_assets.defs.keys import asset_key
from crs_assets.defs.location import graph_of
from crs_assets.defs.second_core import helping_with
from crs_assets.engine.lab import Lab
from crs_assets.engine.selection import Selection
from crs_assets.engine.step import Ref
from crs_assets.metrics.integrity import Finding
from crs_assets.storage.store import Stamp

Stale = dict[Ref, Stamp | None]
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass
class Outcome:
    notes: list[str]
    succeeded: bool = True
    findings: dict[str, Finding] = field(default_factory=dict)
    crashes: list[str] = field(default_factory=list)
    """Errors outside any part's own work, which the watcher has therefore not seen."""


def run_study(lab: Lab, selection: Selection, watcher: Watcher) -> Outcome:
    steps = steps_of(lab.study)
    wanted, rerun = selection.wanted(lab.study, steps), selection.to_rerun(lab.study, steps)
    outcome = Outcome(open_study(lab))
    for step, part in wanted:
        if step in rerun:
            lab.mark_for_rerun(step, part)
    with open_instance(lab.home) as instance:
        runner = _Runner(lab, wanted, instance, watcher, outcome)
        runner.run("prepare", runner.stale("data", "retrieval"), ("data", "retrieval"))
        if outcome.succeeded:
            cells = {job: runner.stale(job) for job in ("evaluate", "stability")}
            with helping_with(lab, cells["evaluate"] | cells["stability"]):
                for job, stale in cells.items():
                    runner.run(job, stale)
            runner.run("report", runner.stale("report"), ("report",))
    return outcome


@dataclass
class _Runner:
    lab: Lab
    wanted: set[Ref]
    instance: dg.DagsterInstance
    watcher: Watcher
    outcome: Outcome

    def stale(self, *stages: str) -> Stale:
        return {
            (step, part): self.lab.shelf(step).stamp(part)
            for step, part in self.wanted
            if step.stage in stages and not self.lab.fresh(step, part)
        }

    def run(self, name: str, stale: Stale, checked_stages: tuple[str, ...] = ()) -> None:
        steps = {step for step, _ in self.wanted if step.stage in checked_stages}
        checks = [check for check in CHECKS if check.step in steps]
        due = [check for check in checks if self._is_due(check, stale)]
        if stale or due:
            self._execute(name, stale, due)
        for check in checks:
            if (finding := self._last_finding(check)) and self._is_current(check):
                self.outcome.findings[check.find.__name__] = finding

    def _is_due(self, check: Check, stale: Stale) -> bool:
        if any(step is check.step for step, _ in stale):
            return True
        finding = self._last_finding(check)
        return finding is None or (check.blocks and not finding.passed)

    def _is_current(self, check: Check) -> bool:
        return all(self.lab.fresh(*ref) for ref in self.wanted if ref[0] is check.step)

    def _execute(self, name: str, stale: Stale, checks: list[Check]) -> None:
        study = self.lab.study
        steps = {step for step, _ in stale}
        # These runs name no partition, and without one Dagster cannot look up a cell's parent.
        steps |= {a for s in steps for a in s.ancestors if s.axis.job and a.axis is s.axis}
        assets = dg.AssetSelection.assets(*(asset_key(study, step) for step in steps))
        selection = assets.without_checks() | dg.AssetSelection.checks(
            *(c.key(study) for c in checks)
        )
        bench = dg.ResourceDefinition.hardcoded_resource(Bench(self.lab, stale, self.watcher))
        job = dg.Definitions(jobs=[dg.define_asset_job(name, selection)])
        result = (
            dg.Definitions.merge(graph_of(study, bench), job)
            .resolve_job_def(name)
            .execute_in_process(
                _QUIET,
                self.instance,
                raise_on_error=False,
                tags={"study": study.name, **claim_tags()},
            )
        )
        self.outcome.succeeded &= result.success
        for event in result.get_step_failure_events():
            failure = event.step_failure_data
            if (
                failure.error
                and not failure.user_failure_data
                and not _is_failed_check(failure.error)
            ):
                self.outcome.crashes.append(failure.error.to_string())

    def _last_finding(self, check: Check) -> Finding | None:
        record = self.instance.get_latest_asset_check_evaluation_record(check.key(self.lab.study))
        evaluation: Any = record and record.evaluation
        if not hasattr(evaluation, "passed"):  # It never ran, or its last run did not reach it.
            return None
        return Finding(evaluation.description or "", evaluation.metadata["offenders"].value)


def _is_failed_check(error: object) -> bool:
    return getattr(error, "cls_name", "") == "DagsterAssetCheckFailedError"
