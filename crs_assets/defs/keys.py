"""Steps and parts under the names that Dagster knows them by."""

from typing import Any

import dagster as dg

from crs_assets.engine.step import Axis, Step
from crs_assets.storage.store import Part
from crs_assets.study.model import Study


def asset_key(study: Study, step: Step) -> dg.AssetKey:
    return dg.AssetKey([study.name, step.name])


def partitions(study: Study, axis: Axis) -> dg.PartitionsDefinition[Any] | None:
    if not axis.job:
        return None
    each = {name: dg.StaticPartitionsDefinition(of(study)) for name, of in axis.dimensions.items()}
    return dg.MultiPartitionsDefinition(each) if len(each) > 1 else each.popitem()[1]


def partition_key(axis: Axis, part: Part) -> str:
    keys = dict(zip(axis.dimensions, part, strict=True))
    return dg.MultiPartitionKey(keys) if len(keys) > 1 else part[0]


def parts_among(study: Study, axis: Axis, partition_keys: list[str]) -> list[Part]:
    return [part for part in axis.parts(study) if partition_key(axis, part) in partition_keys]
