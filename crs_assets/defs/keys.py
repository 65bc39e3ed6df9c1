"""Steps and parts under the names that Dagster knows them by."""

import dagster as dg

from crs_assets.engine.step import Axis, Step
from crs_assets.storage.store import Part
from crs_assets.study.model import Study


def asset_key(study: Study, step: Step) -> dg.AssetKey:
    return dg.AssetKey([study.name, step.name])


def partitions(study: Study, axis: Axis) -> dg.MultiPartitionsDefinition | None:
    if not axis.job:
        return None
    return dg.MultiPartitionsDefinition(
        {name: dg.StaticPartitionsDefinition(keys(study)) for name, keys in axis.dimensions.items()}
    )


def partition_key(axis: Axis, part: Part) -> dg.MultiPartitionKey:
    return dg.MultiPartitionKey(dict(zip(axis.dimensions, part, strict=True)))


def parts_among(study: Study, axis: Axis, partition_keys: list[str]) -> list[Part]:
    return [part for part in axis.parts(study) if partition_key(axis, part) in partition_keys]
