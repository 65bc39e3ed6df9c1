"""Defines a study's Dagster assets and checks. Each op hands its parts to the executor."""

from collections.abc import Collection, Iterator
from itertools import product
from typing import Any

import dagster as dg

import crs_assets.dagster_internals as internals
from crs_assets.core.builder import Builder
from crs_assets.core.checks import Check
from crs_assets.core.graph import Graph
from crs_assets.core.step import Node, Step
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.store import WHOLE
from crs_assets.defs.keys import (
    RESOURCE,
    asset_key,
    edges_of,
    is_made_on_demand,
    partitions,
    requested_parts,
)
from crs_assets.defs.records import Recorder, Versions, up_to_date_spec
from crs_assets.defs.study_run import ProgressLog, StudyResource, StudyRun, raise_as_failure
from crs_assets.io_managers import metadata
from crs_assets.io_managers.managers import io_manager_key, resources
from crs_assets.runs.estimates import is_free
from crs_assets.runs.running import Errors, execute
from crs_assets.runs.scheduling import study_plan


def assets_of(builder: Builder) -> list[dg.AssetsDefinition]:
    """Define all the assets of a study. Those that share their partitions also share one op."""
    graph, versions = builder.graph, Versions(builder)
    # A run goes to one queue and one worker, so a cluster needs a run for each partition.
    is_cluster = builder.home.cluster_file.exists()
    policy = dg.BackfillPolicy.multi_run(1) if is_cluster else dg.BackfillPolicy.single_run()
    by_job: dict[str | None, dict[Step, dg.AssetSpec]] = {}
    for step, parents in edges_of(graph).items():
        spec = _spec(builder, step, parents, versions.declared(step))
        by_job.setdefault(step.partitioning.job, {})[step] = spec
    return [
        *(_whole_asset(graph, step, spec) for step, spec in by_job.pop(None).items()),
        *(_partitioned_assets(graph, specs, policy) for specs in by_job.values()),
    ]


def checks_of(graph: Graph) -> list[dg.AssetChecksDefinition]:
    """Define one op for all the checks of each asset, since an op costs more than a check."""
    by_asset: dict[Step, list[Check]] = {}
    for check in (step for step in graph.followers if isinstance(step, Check)):
        by_asset.setdefault(check.asset, []).append(check)
    return [_checks_op(graph, asset, checks) for asset, checks in by_asset.items()]


def with_resources(
    assets: list[dg.AssetsDefinition], study: StudyResource | StudyRun
) -> dg.Definitions:
    return dg.Definitions(
        assets=assets,
        resources={RESOURCE: study, **resources(RESOURCE)},
        # A process for each step would cost more than most steps do.
        executor=dg.in_process_executor,
    )


def _spec(builder: Builder, step: Step, parents: list[Step], version: str) -> dg.AssetSpec:
    graph = builder.graph

    def dependency(parent: Step) -> dg.AssetDep:
        are_partitioned = step.partitioning.job and parent.partitioning.job
        differ = are_partitioned and not step.shares_partitions_with(parent)
        mapping = dg.AllPartitionMapping() if differ else None
        return dg.AssetDep(asset_key(graph, parent), partition_mapping=mapping)

    return dg.AssetSpec(
        asset_key(graph, step),
        deps=list(map(dependency, parents)),
        description=_about_stale_partitions(builder, step) + metadata.description_of(graph, step),
        group_name=f"{graph.study.name}/{step.stage}",
        code_version=version,
        tags={"stage": step.stage},
        kinds={"parquet", "duckdb"} if isinstance(step.format, Table) else {"python"},
        metadata=metadata.of_definition(graph, step),
        partitions_def=partitions(graph, step),
        skippable=bool(step.partitioning.job),
    ).with_io_manager_key(io_manager_key(step))


def _about_stale_partitions(builder: Builder, step: Step) -> str:
    """Warn of stale partitions in the description, since the Catalog shows no check and no tag."""
    parts = builder.graph.parts(step) if step.partitioning.job else []
    n_stale = sum(builder.store(step).has(p) and not builder.fresh(step, p) for p in parts)
    return (
        f"⚠️ Out of date at the last reload: {n_stale} of {len(parts)} partitions. "
        if n_stale
        else ""
    )


def _whole_asset(graph: Graph, step: Step, spec: dg.AssetSpec) -> dg.AssetsDefinition:
    @dg.multi_asset(name=f"{graph.study.name}__{step.name}", specs=[spec])
    def build(
        context: dg.AssetExecutionContext, crs_study: dg.ResourceParam[StudyRun]
    ) -> dg.MaterializeResult[Any]:
        nodes = [(step, part) for part in graph.parts(step)]
        raise_as_failure(_make(context, crs_study, nodes, reported_by_the_op=[step]))
        return _as_output(crs_study.records.of_whole(step))

    return build


def _partitioned_assets(
    graph: Graph, specs: dict[Step, dg.AssetSpec], policy: dg.BackfillPolicy
) -> dg.AssetsDefinition:
    """Define one op that takes each partition through all its assets in turn."""
    first = next(iter(specs))

    @dg.multi_asset(
        name=f"{graph.study.name}__{first.partitioning.job}_cells",
        specs=list(specs.values()),
        check_specs=[up_to_date_spec(graph, step) for step in specs],
        can_subset=True,
        backfill_policy=policy,
    )
    def build(
        context: dg.AssetExecutionContext, crs_study: dg.ResourceParam[StudyRun]
    ) -> Iterator[dg.AssetMaterialization | dg.MaterializeResult[Any] | dg.AssetCheckResult]:
        builder, records = crs_study.builder, crs_study.records
        steps = [step for step, spec in specs.items() if spec.key in context.selected_asset_keys]
        parts = requested_parts(graph, first, context.run.tags)
        is_single = context.has_partition_key and len(parts) == 1
        awaited = internals.awaited_assets(context)
        outputs = [step for step in steps if is_single or specs[step].key in awaited]
        errors = _make(context, crs_study, list(product(steps, parts)), outputs)
        events = [
            records.of_partition(step, part, stamp)
            for step, part in product(outputs, parts)
            if (stamp := builder.fresh(step, part))
        ]
        if is_single:
            yield from map(_as_output, events)
        else:
            # An output gives a whole range one version, so each partition's own event comes last.
            if not errors:
                yield from (dg.MaterializeResult(asset_key=specs[step].key) for step in outputs)
            yield from events
        if checked := {key.asset_key for key in context.selected_asset_check_keys}:
            builder.forget()  # Other runs of a backfill have made partitions meanwhile.
            yield from (records.up_to_date(step) for step in specs if specs[step].key in checked)
        raise_as_failure(errors)

    return build


def _checks_op(graph: Graph, asset: Step, checks: list[Check]) -> dg.AssetChecksDefinition:
    key = asset_key(graph, asset)

    @dg.multi_asset_check(
        name=f"{graph.study.name}__{asset.name}_checks",
        specs=[
            dg.AssetCheckSpec(name, asset=key, description=description, blocking=check.blocks)
            for check in checks
            for name, description in check.descriptions.items()
        ],
        can_subset=True,
        required_resource_keys={RESOURCE},
    )
    def run(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        study: StudyRun = getattr(context.resources, RESOURCE)
        names = {key.name for key in context.selected_asset_check_keys}
        for check in (check for check in checks if names & check.descriptions.keys()):
            errors = _make(context, study, [(check, WHOLE)], [check])
            if not (results := study.records.of_check(check)):
                raise_as_failure(errors)
            yield from (result for result in results if result.check_name in names)

    return run


def _make(
    context: Any, run: StudyRun, nodes: list[Node], reported_by_the_op: Collection[Step]
) -> Errors:
    """Make an op's parts and report each to Dagster, except the steps in `reported_by_the_op`."""
    plan = study_plan(run.builder.graph, _with_inputs_on_demand(run.builder, nodes))
    left_out = {node for node in nodes if node[0] in reported_by_the_op}
    with Recorder(run.records, plan, context.op_execution_context.log_event, left_out) as recorder:
        return execute(run.builder, plan, [recorder, ProgressLog(context.log)])


def _with_inputs_on_demand(builder: Builder, nodes: list[Node]) -> set[Node]:
    """Add to these parts the stale inputs that the op must make, as its job cannot hold them.

    Those are baselines, adapters and a fusion's members, and for the report whatever is free.
    """
    graph, wanted, waiting = builder.graph, set(nodes), list(nodes)
    while waiting:
        step, part = waiting.pop()
        found: set[Node] = set()
        for needed, key in graph.inputs(step, part):
            is_on_demand = needed is step or is_made_on_demand(step, needed)
            if is_on_demand and step.is_asset and not builder.fresh(needed, key):
                found |= {(s, key) for s in graph.steps if s.shares_partitions_with(needed)}
        if step.stage == "report":
            needed_nodes = graph.with_inputs(builder.gaps(step, part))
            free = (n for n in needed_nodes if is_free(builder.graph, n) and not n[0].is_trained)
            found |= {node for node in free if not builder.fresh(*node)}
        waiting += found - wanted
        wanted |= found
    return wanted


def _as_output(event: dg.AssetMaterialization) -> dg.MaterializeResult[Any]:
    version = internals.data_version_in(event.tags or {})
    assert version
    return dg.MaterializeResult(
        asset_key=event.asset_key,
        metadata=event.metadata,
        data_version=dg.DataVersion(version),
        tags=event.tags,
    )
