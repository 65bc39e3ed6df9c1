"""How `crs run` has partitions made by workers, with one run for each."""

import sys
import time
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import dagster as dg
from dagster._core.code_pointer import ModuleCodePointer
from dagster._core.origin import JobPythonOrigin, RepositoryPythonOrigin

from crs_assets.defs.assets.graph import STEPS
from crs_assets.defs.bench import Watcher
from crs_assets.defs.cluster.failures import error_of
from crs_assets.defs.cluster.launcher import launcher_of
from crs_assets.defs.cluster.queues import CPU, queue_of
from crs_assets.defs.cluster.services import Outage, outages_named
from crs_assets.defs.cluster.sweeping import sweep
from crs_assets.defs.cluster.tickets import open_runs
from crs_assets.defs.keys import asset_key, partition_key
from crs_assets.defs.location import definitions_of
from crs_assets.engine.builder import Builder
from crs_assets.engine.step import Node, Partitioning, Step
from crs_assets.errors import CrsError
from crs_assets.storage.store import Part
from crs_assets.study.loading import announce

_SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_ROLL_CALLS = 0.5, 10
_DISAGREES = (
    "A worker finished it, but here it counts as stale. Give every machine the same release of "
    "crs-assets, the same files and the same LITELLM_ENDPOINT."
)


@dataclass
class _Errand:
    steps: list[Step]
    part: Part
    queue: str
    is_made: bool = False


@dataclass
class Workers:
    reference: str
    builder: Builder
    instance: dg.DagsterInstance
    watcher: Watcher
    _served: Collection[str] | None = None
    _last_roll_call: float = 0.0

    def share_of(self, stale: Collection[Node]) -> list[Node]:
        """Not the cells that need no model, which take less time than sending them would."""
        return [
            (step, part)
            for step, part in stale
            if step.partitioning.job and self._is_worth_sending(step.partitioning, part, stale)
        ]

    def make(self, refs: Collection[Node]) -> bool:
        """Returns whether all were made. Ctrl-C cancels the runs that are still out."""
        out: dict[str, _Errand] = {}
        errands = self._errands(refs)
        self._last_roll_call = time.monotonic() - _SECONDS_BETWEEN_ROLL_CALLS + 3
        with outages_named():
            try:
                for errand in errands:
                    self._send(errand, out)
                while out:
                    time.sleep(_SECONDS_BETWEEN_LOOKS)
                    state = self._look(out)
                    self.watcher.awaiting(len(errands) - len(out), len(errands), state)
            finally:
                for run_id in out:
                    launcher_of(self.instance).terminate(run_id)
        return all(errand.is_made for errand in errands)

    def _look(self, out: dict[str, _Errand]) -> str:
        """Takes in the runs that are over, and says what the others wait for."""
        try:
            with outages_named():
                sweep(self.builder.home, self.instance)
                over = out.keys() - open_runs(self.builder.home)
                runs = {r.run_id: r for r in self.instance.get_runs(dg.RunsFilter(run_ids=[*out]))}
                for run_id in [run_id for run_id in out if run_id in over]:
                    self._receive(runs.get(run_id), out[run_id])
                    del out[run_id]
                return self._state([runs[run_id] for run_id in out if run_id in runs], out)
        except Outage as outage:
            return f"runs, waiting: {outage}"

    def _is_worth_sending(
        self, partitioning: Partitioning, part: Part, stale: Collection[Node]
    ) -> bool:
        first = next(step for step in STEPS if step.partitioning is partitioning)
        if (first, part) not in stale:
            return False
        backend = self.builder.study.models[part[0]].backend if partitioning.has_cells else None
        is_live = backend != "fusion" and queue_of(self.builder.study, partitioning, part) != CPU
        return is_live or backend in (None, "python")

    def _errands(self, refs: Collection[Node]) -> list[_Errand]:
        """Cells of one model share a lock in the ledger, so the models take turns in a queue."""
        errands = []
        for partitioning in dict.fromkeys(
            step.partitioning for step in STEPS if step.partitioning.job
        ):
            for part in sorted(partitioning.parts(self.builder.study), key=lambda part: part[1:]):
                if steps := [
                    s for s in STEPS if s.partitioning is partitioning and (s, part) in refs
                ]:
                    errands.append(
                        _Errand(steps, part, queue_of(self.builder.study, partitioning, part))
                    )
        return errands

    def _send(self, errand: _Errand, out: dict[str, _Errand]) -> None:
        study, partitioning = self.builder.study, errand.steps[0].partitioning
        assert partitioning.job
        keys = {asset_key(study, step) for step in errand.steps}
        job = self._definitions.resolve_job_def(partitioning.job).get_subset(asset_selection=keys)
        tags = job.get_tags_for_partition_key(partition_key(partitioning, errand.part), keys)
        pointer = ModuleCodePointer("crs_assets.definitions", study.name, None)
        run = self.instance.create_run_for_job(
            job,
            tags={**tags, "study": study.name},
            asset_selection=keys,
            job_code_origin=JobPythonOrigin(
                partitioning.job, RepositoryPythonOrigin(sys.executable, pointer)
            ),
        )
        out[run.run_id] = errand
        self.instance.launch_run(run.run_id, None)  # type: ignore[arg-type]

    def _receive(self, run: dg.DagsterRun | None, errand: _Errand) -> None:
        error = CrsError(_DISAGREES if run else "Its run was deleted.")
        if run and not run.is_success:
            error = error_of(self.instance, run)
        self.builder.forget()
        for step in errand.steps:
            stamp = self.builder.fresh(step, errand.part)
            self.watcher.started(step, errand.part)
            self.watcher.finished(step, errand.part, stamp or error)
            if not stamp:
                return
        errand.is_made = True

    def _state(self, runs: Collection[dg.DagsterRun], out: dict[str, _Errand]) -> str:
        waiting = Counter(
            out[run.run_id].queue for run in runs if run.status is dg.DagsterRunStatus.STARTING
        )
        if waiting and time.monotonic() - self._last_roll_call > _SECONDS_BETWEEN_ROLL_CALLS:
            self._served = launcher_of(self.instance).served_queues()
            self._last_roll_call = time.monotonic()
        notes = [
            f"{n} waiting for {queue}"
            if self._served is None or queue in self._served
            else f"{n} waiting for `crs worker --queue {queue}` to be started"
            for queue, n in sorted(waiting.items())
        ]
        return ", ".join(["runs", *notes])

    @cached_property
    def _definitions(self) -> dg.Definitions:
        announce(self.builder.study.name, self.reference)
        return definitions_of(self.reference)
