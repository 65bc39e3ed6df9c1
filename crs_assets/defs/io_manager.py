"""Dagster's handle on the stored assets, each in its step's typed format."""

from typing import Any

import dagster as dg
import polars as pl

from crs_assets.defs import metadata
from crs_assets.defs.assets.graph import STEPS
from crs_assets.defs.keys import parts_among
from crs_assets.engine.builder import Builder
from crs_assets.engine.step import Step
from crs_assets.engine.task import missing
from crs_assets.storage.formats import Table
from crs_assets.storage.store import Part, Stamp


class StoreIOManager(dg.IOManager):
    """Parts are written as each is finished, since Dagster calls here only after all of them."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder

    def handle_output(self, context: dg.OutputContext, obj: dict[Part, Stamp]) -> None:
        context.add_output_metadata(
            metadata.of_result(self._builder, _step(context.asset_key), obj)
        )

    def load_input(self, context: dg.InputContext) -> pl.DataFrame | dict[str, Any]:
        """A table as one frame; arrays and documents by the name of their part."""
        step, builder = _step(context.asset_key), self._builder
        parts = step.partitioning.parts(builder.study)
        if context.has_asset_partitions:
            parts = parts_among(
                builder.study, step.partitioning, list(context.asset_partition_keys)
            )
        values = {}
        for part in parts:
            if (stamp := builder.fresh(step, part)) is None:
                raise missing(step, part)
            if not stamp.skipped:
                values["|".join(part)] = builder.read(step, part, stamp)
        if isinstance(step.format, Table):
            return pl.concat([step.format.frame([]), *values.values()])
        return values


def _step(key: dg.AssetKey) -> Step:
    return next(step for step in STEPS if step.name == key.path[-1])
