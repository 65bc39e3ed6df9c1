"""Adds each Dagster op of the user's to the study's graph, so that the plan covers it too."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Annotated, Any
from uuid import uuid4

import dagster as dg

from crs_assets.core.builder import Builder
from crs_assets.core.checks import FINDINGS, Finding
from crs_assets.core.hardware import out_of_room
from crs_assets.core.needs import Given, Need, Observed, Ref
from crs_assets.core.part_inputs import Gathered
from crs_assets.core.settings.options import module_named
from crs_assets.core.step import UNDIVIDED, Incomplete, Partitioning, Step
from crs_assets.core.storage.store import WHOLE, Part
from crs_assets.core.tracebacks import keep_traceback
from crs_assets.defs.assets import assets_of, with_resources
from crs_assets.defs.claims import INTERRUPTIONS, claiming
from crs_assets.defs.keys import QUIET, STUDY_TAG, partitions, parts_among, steps_by_key
from crs_assets.defs.study_run import StudyRun
from crs_assets.defs.user_assets import hashes_of_files, ops_in, user_definitions
from crs_assets.errors import CrsError
from crs_assets.io_managers.managers import user_output
from crs_assets.runs.selection import UserOp

Op = dg.AssetsDefinition
_JOB = "your_assets"


def add_user_ops(builder: Builder, instance: dg.DagsterInstance) -> None:
    """Load the study's `assets`, and add a step for each of their ops to the builder's graph."""
    if builder.study.assets:
        builder.graph.add_followers(_UserOps(StudyRun(builder, instance)).steps.values())


class _UserOps:
    """The steps of the user's ops. Making a part of one is a Dagster run of just that op."""

    def __init__(self, run: StudyRun) -> None:
        self._run, self._builder, self._instance = run, run.builder, run.records.instance
        self._modules = list(map(module_named, run.builder.study.assets))
        self._built_in = steps_by_key(run.builder.graph)
        built_in = with_resources(assets_of(run.builder), run)
        users = user_definitions(run.builder, built_in)
        # Its jobs, sensors and schedules are for the UI, and may name the study's jobs.
        runnable = dg.Definitions(
            users.assets, asset_checks=users.asset_checks, resources=users.resources
        )
        self._definitions, self._ops = dg.Definitions.merge(built_in, runnable), ops_in(users)
        self.steps: dict[Op, Step] = {}
        for op in TopologicalSorter({op: self._parents(op) for op in self._ops}).static_order():
            self.steps[op] = self._step(op)

    def _step(self, op: Op) -> Step:
        def build(
            partition: Annotated[str, lambda study, part: Given("partition", part[0])],
            inputs: Annotated[None, lambda study, part: _All(self._needs(op, part[0]))],
        ) -> dict[str, Finding] | Incomplete:
            return self._execute(op, partition if op.partitions_def else None)

        build.__name__ = _title(op)
        keys = self._partition_keys(op.partitions_def) if op.partitions_def else list(WHOLE)
        if not keys:
            self._builder.notes.append(f"{_title(op)} has not run, since it has no partition yet.")
        for key in op.keys if keys and not self._builder.home.is_read_only else ():
            user_output(self._builder, key).keep_only(keys)
            user_output(self._builder, key).drop_if_damaged(keys)
        return UserOp(
            build,
            FINDINGS,
            "yours",
            Partitioning({"partition": lambda study: keys}) if op.partitions_def else UNDIVIDED,
            version="1",  # Its needs cover its code, so an upgrade alone does not run it again.
            is_asset=False,
            op_name=op.node_def.name,
            makes=tuple(key.path[-1] for key in op.keys),
            checks=tuple(key.asset_key.path[-1] for key in op.check_keys),
        )

    def _needs(self, op: Op, partition: str) -> tuple[Need[Any], ...]:
        """List all that makes a partition of an op stale: its code, its inputs and its outputs."""
        builder, parents = self._builder, sorted(self._parents(op), key=_title)
        # The version of an asset covers its code. A check has none.
        code = [module.identity for module in self._modules] if op.check_keys else []
        for check in op.check_specs:
            code += hashes_of_files(builder, check.metadata)
        code += sorted(spec.code_version or "" for spec in op.specs)
        needs: list[Need[Any]] = [Given("code", [builder.study.name, *code])]
        for step in (step for key, step in self._built_in.items() if key in _inputs(op)):
            if op.partitions_def and op.partitions_def == partitions(builder.graph, step):
                needs += (Ref(step.name, p) for p in parts_among(builder.graph, step, [partition]))
            else:
                needs.append(Gathered(step))
        for maker in [op, *parents]:
            is_alike = maker.partitions_def == op.partitions_def
            parts = [(partition,)] if is_alike else self.steps[maker].parts(builder.study)
            needs += (Ref(self.steps[maker].name, part) for part in parts if maker is not op)
            needs.append(Observed("outputs", self._digests, (maker, tuple(parts))))
        return tuple(needs)

    def _digests(self, study: Any, home: Any, op: Op, parts: Sequence[Part]) -> list[str | None]:
        outputs = (user_output(self._builder, key) for key in sorted(op.keys))
        return [output.digest(part[0]) for output in outputs for part in parts]

    def _execute(self, op: Op, partition: str | None) -> dict[str, Finding] | Incomplete:
        builder = self._builder
        for step in (step for key, step in self._built_in.items() if key in _inputs(op)):
            if not any(builder.fresh(step, part) for part in builder.graph.parts(step)):
                raise CrsError(f"It has not run, since {step.name} is missing or has failed.")
        builder.machine.release()
        assets = dg.AssetSelection.assets(*op.keys).without_checks()
        job = dg.define_asset_job(_JOB, assets | dg.AssetSelection.checks(*op.check_keys))
        definitions = dg.Definitions.merge(self._definitions, dg.Definitions(jobs=[job]))
        with claiming(builder.home, run_id := str(uuid4())):
            result = definitions.resolve_job_def(_JOB).execute_in_process(
                *(QUIET, self._instance, partition),
                raise_on_error=False,
                run_id=run_id,
                tags={STUDY_TAG: builder.study.name},
            )
        self._run.records.mark_incomplete_assets(run_id)
        findings = _findings(result.get_asset_check_evaluations())
        if result.success:
            return findings
        errors = (getattr(event.event_specific_data, "error", None) for event in result.all_events)
        error = next(filter(None, errors), None)
        if error is None or error.cls_name in INTERRUPTIONS:
            raise KeyboardInterrupt  # Dagster has turned Ctrl-C into a failed run.
        if exhausted := out_of_room(error.to_string()):
            raise exhausted
        return Incomplete(findings, self._describe(error))

    def _describe(self, error: Any) -> str:
        """Describe the error beneath Dagster's, with the user's last line through which it came."""
        while error.cause and error.cls_name.startswith("Dagster"):
            error = error.cause
        frames = re.findall(r'File "(.+)", line (\d+)', "".join(error.stack))
        sources = [module.source for module in self._modules]
        places = [f"{f}:{n}: " for f, n in frames if any(map(Path(f).is_relative_to, sources))]
        message = re.sub(r"^(crs_assets|dagster)\.[\w.]+: ", "", error.message.strip())
        described = "".join([*places[-1:], message])
        whole = "".join(["Traceback (most recent call last):\n", *error.stack, error.message])
        keep_traceback(described, whole)
        return described

    def _partition_keys(self, partitions: Any) -> list[str]:
        return list(
            map(str, partitions.get_partition_keys(dynamic_partitions_store=self._instance))
        )

    def _parents(self, op: Op) -> set[Op]:
        """Find the ops that make an op's inputs and, if it makes assets, their blocking checks."""
        inputs = _inputs(op)
        makers = {other for other in self._ops if inputs & set(other.keys)}
        guards = {
            other
            for other in self._ops
            for check in other.check_specs
            if op.keys and check.blocking and check.asset_key in inputs
        }
        return (makers | guards) - {op}


@dataclass(frozen=True)
class _All(Need[None]):
    """A need that only declares other needs. Its value is None."""

    declared: tuple[Need[Any], ...]

    def needs(self) -> Sequence[Need[Any]]:
        return self.declared

    def build(self, inputs: Any) -> None:
        return None


def _findings(evaluations: Sequence[dg.AssetCheckEvaluation]) -> dict[str, Finding]:
    findings = {}
    for evaluation in evaluations:
        asset, name = evaluation.asset_key.path[-1], evaluation.check_name
        summary = evaluation.description or ("Passed." if evaluation.passed else "Failed.")
        finding = Finding(summary, () if evaluation.passed else [f"({asset})"])
        findings[f"{name} of {asset}" if name in findings else name] = finding
    return findings


def _inputs(op: Op) -> set[dg.AssetKey]:
    return {*op.dependency_keys, *(check.asset_key for check in op.check_keys)} - op.keys


def _title(op: Op) -> str:
    names = [key.path[-1] for key in op.keys] or [key.name for key in op.check_keys]
    return ", ".join(sorted(names))
