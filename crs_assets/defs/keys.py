"""Steps and parts under the names that Dagster knows them by."""

from collections.abc import Mapping
from typing import Any

import dagster as dg

from crs_assets.engine.step import Axis, Step
from crs_assets.storage.store import Part
from crs_assets.study.model import Study

_KEY_TAG, _RANGE_TAG = "dagster/partition", "dagster/asset_partition_range"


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


def requested_parts(study: Study, axis: Axis, run_tags: Mapping[str, str]) -> list[Part]:
    """In a job's backfill over two dimensions, `context.partition_keys` has only the first key."""
    start, end = (run_tags.get(f"{_RANGE_TAG}_{edge}") for edge in ("start", "end"))
    if start and end and (defined := partitions(study, axis)):
        keys = defined.get_partition_keys_in_range(dg.PartitionKeyRange(start, end))
        return parts_among(study, axis, list(keys))
    if _KEY_TAG in run_tags:
        return parts_among(study, axis, [run_tags[_KEY_TAG]])
    return axis.parts(study)
