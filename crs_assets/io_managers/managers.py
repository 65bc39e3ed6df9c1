"""The typed IO managers, which write every asset and load it again.

Dagster calls an IO manager when a user's asset returns a value. For a built-in asset, the builder
calls it for each part, while it holds that part's lock. Dagster would call it only once, after a
whole range of partitions, so a killed backfill would keep nothing.
"""

from collections.abc import Sequence
from typing import Any

import dagster as dg
import polars as pl

from crs_assets.core.builder import Builder, files_of
from crs_assets.core.part_inputs import missing
from crs_assets.core.step import Step
from crs_assets.core.storage.formats import Arrays, Encoded, Table
from crs_assets.core.storage.store import WHOLE, Part, Stamp, Store
from crs_assets.core.storage.user_outputs import UserOutput
from crs_assets.dagster_internals import output_context
from crs_assets.errors import InputError
from crs_assets.io_managers.metadata import of_frame

_PART, _STAMP = "crs/part", "crs/stamp"


class StoreIOManager(dg.IOManager):
    """The base class of the IO managers. A subclass stores one type of value."""

    def __init__(self, builder: Builder, is_in_run: bool = True) -> None:
        self.builder, self._is_in_run = builder, is_in_run

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        """Store one part of a built-in asset. The op's own output, which comes last, is empty."""
        if _STAMP in (given := context.definition_metadata or {}):
            store = self.builder.store(self.builder.graph.step(context.asset_key.path[-1]))
            self.save(store, given[_PART], obj, given[_STAMP])

    def save(self, store: Store, part: Part, value: Any, stamp: Stamp) -> None:
        """Check a value against the store's format, and write it. The caller holds the lock."""
        self.write(store, part, files_of(value, store.format), stamp)

    def write(self, store: Store, part: Part, files: Encoded, stamp: Stamp) -> None:
        store.write(part, files, stamp)

    def load_input(self, context: dg.InputContext) -> Any:
        keys = list(context.asset_partition_keys) if context.has_asset_partitions else []
        graph = self.builder.graph
        for step in graph.steps:
            if context.asset_key.path == [graph.study.name, step.name]:
                return self.joined(step, self._values_of(step, keys))
        return user_output(self.builder, context.asset_key).read(keys or WHOLE)

    def joined(self, step: Step, values: dict[str, Any]) -> Any:
        """Make one value of an asset's parts, which are given by name."""
        return values

    def _values_of(self, step: Step, keys: Sequence[str]) -> dict[str, Any]:
        """Read these partitions, or all parts. A run skips stale parts if any are up to date."""
        builder = self.builder
        parts = [part for part in builder.graph.parts(step) if not keys or "|".join(part) in keys]
        stamps = {part: stamp for part in parts if (stamp := builder.fresh(step, part))}
        if lacking := [part for part in parts if part not in stamps]:
            if not (stamps and self._is_in_run):
                raise missing(step, lacking[0])
            builder.notes.append(
                f"{step.name} was read without {len(lacking)} of its {len(parts)} parts, which "
                f"are missing or stale, such as {' × '.join(lacking[0])}."
            )
        return {
            "|".join(part): builder.read(step, part, stamp)
            for part, stamp in stamps.items()
            if not stamp.skipped
        }


class TableIOManager(StoreIOManager):
    """Stores Polars frames as Parquet, where a view in DuckDB shows them at once."""

    def write(self, store: Store, part: Part, files: Encoded, stamp: Stamp) -> None:
        store.write(part, store.unless_equal(part, files), stamp)

    def joined(self, step: Step, values: dict[str, Any]) -> pl.DataFrame:
        table = self.builder.graph.format(step)
        assert isinstance(table, Table)
        return table.joined(values.values())


class ArraysIOManager(StoreIOManager):
    """Stores named NumPy arrays, such as embeddings, in an `.npz` file for each part."""


class DocumentsIOManager(StoreIOManager):
    """Stores files as they are: typeset tables, figures, saved pipelines and findings."""


class WeightsIOManager(StoreIOManager):
    """Stores trained weights, and keeps a copy of the weights that they replace."""

    def write(self, store: Store, part: Part, files: Encoded, stamp: Stamp) -> None:
        if folder := store.set_aside(part, files):
            label = self.builder.graph.step(store.asset).label(part)
            self.builder.notes.append(f"The earlier weights of {label} are kept in {folder}.")
        store.write(part, files, stamp)


class DefaultIOManager(StoreIOManager):
    """Stores what a user's asset returns: a Polars frame as a table, and all else pickled."""

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        if not context.has_asset_key:
            raise InputError("This IO manager stores only assets. Give the op an `io_manager_key`.")
        if obj is None:
            return
        output, part = user_output(self.builder, context.asset_key), _only_part(context)
        value = obj.collect() if isinstance(obj, pl.LazyFrame) else obj
        store, is_table = output.store_for(value), isinstance(value, pl.DataFrame)
        manager = TableIOManager(self.builder) if is_table else self
        with store.lock(part):
            manager.save(store, part, value, Stamp("made by a user's asset"))
        if is_table:
            self.builder.notes += output.declare_view(context.asset_spec.description or "")
            context.add_output_metadata(of_frame(f"{output.study}.{output.name}", value))


BUILT_IN_MANAGERS: dict[str, type[StoreIOManager]] = {
    "table_io_manager": TableIOManager,
    "arrays_io_manager": ArraysIOManager,
    "weights_io_manager": WeightsIOManager,
    "documents_io_manager": DocumentsIOManager,
}
"""The IO managers of the built-in assets, by their keys among a study's resources."""


def io_manager_key(step: Step) -> str:
    if isinstance(step.format, Table):
        return "table_io_manager"
    if step.is_trained:
        return "weights_io_manager"
    return "arrays_io_manager" if isinstance(step.format, Arrays) else "documents_io_manager"


def write_part(builder: Builder, step: Step, part: Part, value: Any, stamp: Stamp) -> None:
    """Hand one part of a built-in asset to the asset's IO manager."""
    key = dg.AssetKey([builder.study.name, step.name])
    context = output_context(key, {_PART: part, _STAMP: stamp})
    BUILT_IN_MANAGERS[io_manager_key(step)](builder).handle_output(context, value)


def resources(study_key: str) -> dict[str, dg.IOManagerDefinition]:
    """Define the IO managers for Dagster. They take the builder from the resource of this key."""

    def definition(kind: type[StoreIOManager]) -> dg.IOManagerDefinition:
        def create(context: dg.InitResourceContext) -> StoreIOManager:
            return kind(getattr(context.resources, study_key).builder, bool(context.run))

        return dg.IOManagerDefinition(create, None, kind.__doc__, {study_key})

    kinds = BUILT_IN_MANAGERS | {"io_manager": DefaultIOManager}
    return {key: definition(kind) for key, kind in kinds.items()}


def user_output(builder: Builder, key: dg.AssetKey) -> UserOutput:
    """Return the store of a user's asset. Raises if a built-in asset has the same name."""
    name = key.path[-1]
    if name.lower() in {step.name for step in builder.graph.all_steps}:
        raise InputError(
            f"Your asset {key.to_user_string()} would be stored as {builder.study.name}.{name}, "
            "which is the name of a built-in asset. Give yours another name."
        )
    return UserOutput(builder.home, builder.study.name, name)


def _only_part(context: dg.OutputContext) -> Part:
    keys = context.asset_partition_keys if context.has_asset_partitions else WHOLE
    if len(keys) > 1:
        raise InputError(
            "One value cannot be stored for several partitions. Remove its `backfill_policy`."
        )
    return (keys[0],)
