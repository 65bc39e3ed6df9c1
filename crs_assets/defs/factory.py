"""Makes Dagster assets of steps."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from crs_assets.defs import metadata
from crs_assets.defs.assets.graph import steps_of
from crs_assets.defs.bench import Bench
from crs_assets.defs.edges import differ_in_partitions, edges_of, is_fitted_for
from crs_assets.defs.keys import asset_key, partition_key, partitions, requested_parts
from crs_assets.engine.step import Partitioning, Step
from crs_assets.errors import CrsError
from crs_assets.storage.files import hash_of
from crs_assets.storage.formats import Table
from crs_assets.storage.store import Part, Stamp
from crs_assets.study.study import Study


def assets_of(
    study: Study, policy: dg.BackfillPolicy, shell_runs: set[Step] | None = None
) -> list[dg.AssetsDefinition]:
    steps = steps_of(study)
    edges = edges_of(study, steps, shell_runs)
    specs = {step: _spec(study, step, edges[step]) for step in steps}
    return [
        *(_whole_asset(study, step, specs[step]) for step in steps if not step.partitioning.job),
        *(
            _partitioned_assets(
                study,
                partitioning,
                policy,
                {step: specs[step] for step in steps if step.partitioning is partitioning},
            )
            for partitioning in dict.fromkeys(
                step.partitioning for step in steps if step.partitioning.job
            )
        ),
    ]


def _whole_asset(study: Study, step: Step, spec: dg.AssetSpec) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=f"{study.name}__{step.name}",
        outs={
            step.name: dg.AssetOut.from_spec(spec.replace_attributes(deps=[]), dagster_type=dict)
        },
        deps=spec.deps,
        required_resource_keys={"bench"},
    )
    def build(context: dg.AssetExecutionContext) -> dg.MaterializeResult[Any]:
        bench: Bench = context.resources.bench
        parts = [part for part in step.partitioning.parts(study) if bench.includes(step, part)]
        outcomes: dict[str, Any] = {}
        for part in parts:
            if _make_what_is_missing(context, step, part, outcomes):
                outcomes[step.label(part)] = bench.materialize(step, part, context.log)
        _raise_failures(outcomes)
        current = {part: bench.builder.fresh(step, part) for part in step.partitioning.parts(study)}
        stamps = {part: stamp for part, stamp in current.items() if stamp}
        version = hash_of([stamp.digest for stamp in stamps.values()])
        return dg.MaterializeResult(value=stamps, data_version=dg.DataVersion(version))

    return build


def _make_what_is_missing(
    context: dg.AssetExecutionContext, step: Step, part: Part, failures: dict[str, Any]
) -> bool:
    """A job cannot hold the partitions of baselines or adapters too, yet must run from nothing.

    Nor need a fusion's members have run before it.
    """
    if context.resources.bench.only is not None:
        return True  # The shell has had its runs for those, and would only fail a second time.
    builder, n_failures = context.resources.bench.builder, len(failures)
    for needed, key in builder.graph.inputs(step, part):
        is_made_here = is_fitted_for(step, needed) or needed is step
        if is_made_here and not builder.fresh(needed, key) and needed.label(key) not in failures:
            chain = [
                each for each in builder.graph.steps if each.partitioning is needed.partitioning
            ]
            for event in _materialize_chain(context, chain, key, failures):
                context.log_event(event)
    return len(failures) == n_failures


def _materialize_chain(
    context: dg.AssetExecutionContext, steps: list[Step], part: Part, failures: dict[str, Any]
) -> Iterator[dg.AssetMaterialization]:
    bench: Bench = context.resources.bench
    for step in (step for step in steps if bench.includes(step, part)):
        if step.label(part) in failures or not _make_what_is_missing(context, step, part, failures):
            return
        outcome = bench.materialize(step, part, context.log)
        if isinstance(outcome, Exception):
            failures[step.label(part)] = outcome
            return
        yield _materialization(bench, step, part, outcome)


def _partitioned_assets(
    study: Study,
    partitioning: Partitioning,
    policy: dg.BackfillPolicy,
    specs: dict[Step, dg.AssetSpec],
) -> dg.AssetsDefinition:
    """One op takes each partition through all its assets, so a failed one holds up no other."""

    @dg.multi_asset(
        name=f"{study.name}__{partitioning.job}_cells",
        specs=list(specs.values()),
        can_subset=True,
        backfill_policy=policy,
        required_resource_keys={"bench"},
    )
    def build(context: dg.AssetExecutionContext) -> Iterator[dg.AssetMaterialization]:
        selected = [step for step, spec in specs.items() if spec.key in context.selected_asset_keys]
        failures: dict[str, Any] = {}
        for part in requested_parts(study, partitioning, context.run.tags):
            yield from _materialize_chain(context, selected, part, failures)
        _raise_failures(failures)

    return build


def _spec(study: Study, step: Step, parents: list[Step]) -> dg.AssetSpec:
    return dg.AssetSpec(
        asset_key(study, step),
        deps=[_dependency(study, step, parent) for parent in parents],
        description=" ".join(filter(None, [step.description, study.notice])),
        group_name=study.name,
        tags={"stage": step.stage},
        kinds={"parquet", "duckdb"} if isinstance(step.format, Table) else {"python"},
        metadata=metadata.of_definition(study, step),
        code_version=step.code_version,
        partitions_def=partitions(study, step.partitioning),
        skippable=bool(step.partitioning.job),
    )


def _dependency(study: Study, step: Step, parent: Step) -> dg.AssetDep:
    mapping = dg.AllPartitionMapping() if differ_in_partitions(step, parent) else None
    return dg.AssetDep(asset_key(study, parent), partition_mapping=mapping)


def _materialization(bench: Bench, step: Step, part: Part, stamp: Stamp) -> dg.AssetMaterialization:
    """An event of its own, where an output would give a whole range one version and one fate."""
    return dg.AssetMaterialization(
        asset_key(bench.builder.study, step),
        partition=partition_key(step.partitioning, part),
        metadata=metadata.of_result(bench.builder, step, {part: stamp}),
        tags={"dagster/data_version": stamp.digest},
    )


def _raise_failures(outcomes: dict[str, Any]) -> None:
    errors = {label: error for label, error in outcomes.items() if isinstance(error, Exception)}
    if errors:
        unexpected = next((e for e in errors.values() if not isinstance(e, CrsError)), None)
        description = "\n".join(f"{label}: {error}" for label, error in errors.items())
        status = max(getattr(error, "exit_status", 1) for error in errors.values())
        raise dg.Failure(description, {"exit_status": status}, False) from unexpected
