"""Steps and parts under the names that Dagster knows them by."""

from collections.abc import Mapping
from typing import Any

import dagster as dg

from crs_assets.engine.step import Partitioning, Step
from crs_assets.storage.store import Part
from crs_assets.study.study import Study

_KEY_TAG, _RANGE_TAG = "dagster/partition", "dagster/asset_partition_range"


def asset_key(study: Study, step: Step) -> dg.AssetKey:
    return dg.AssetKey([study.name, step.name])


def partitions(study: Study, partitioning: Partitioning) -> dg.PartitionsDefinition[Any] | None:
    if not partitioning.job:
        return None
    each = {
        name: dg.StaticPartitionsDefinition(of(study))
        for name, of in partitioning.dimensions.items()
    }
    return dg.MultiPartitionsDefinition(each) if len(each) > 1 else each.popitem()[1]


def partition_key(partitioning: Partitioning, part: Part) -> str:
    keys = dict(zip(partitioning.dimensions, part, strict=True))
    return dg.MultiPartitionKey(keys) if len(keys) > 1 else part[0]


def parts_among(study: Study, partitioning: Partitioning, partition_keys: list[str]) -> list[Part]:
    return [
        part
        for part in partitioning.parts(study)
        if partition_key(partitioning, part) in partition_keys
    ]


def requested_parts(
    study: Study, partitioning: Partitioning, run_tags: Mapping[str, str]
) -> list[Part]:
    """In a job's backfill over two dimensions, `context.partition_keys` has only the first key."""
    start, end = (run_tags.get(f"{_RANGE_TAG}_{edge}") for edge in ("start", "end"))
    if start and end and (defined := partitions(study, partitioning)):
        keys = defined.get_partition_keys_in_range(dg.PartitionKeyRange(start, end))
        return parts_among(study, partitioning, list(keys))
    if _KEY_TAG in run_tags:
        return parts_among(study, partitioning, [run_tags[_KEY_TAG]])
    return partitioning.parts(study)
