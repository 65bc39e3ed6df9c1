"""A note of each study's last complete run, which lets a run with nothing to do skip Dagster.

Loading Dagster and comparing its history with the disk would be most of such a run. The note holds
for as long as neither the study's parts nor that history change, and losing it costs only time.
"""

import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from crs_assets.defs.feedback import Outcome
from crs_assets.defs.selection import Selection
from crs_assets.defs.upkeep import prune, publish
from crs_assets.defs.versions import Versions
from crs_assets.engine.builder import Builder
from crs_assets.engine.code_version import source_version
from crs_assets.engine.step import Node
from crs_assets.metrics.integrity import Finding
from crs_assets.storage.files import hash_of, write_atomically
from crs_assets.storage.home import Home

_EVENTS = "history/runs/index.db"
_HISTORY = ("dagster.yaml", "history/runs.db", "history/runs.db-wal", _EVENTS, f"{_EVENTS}-wal")


def remember_outcome(builder: Builder, wanted: Collection[Node], outcome: Outcome) -> None:
    """Write the note, if the run has left nothing to do."""
    is_complete = outcome.succeeded and all(builder.fresh(*node) for node in wanted)
    if is_complete and _can_be_noted(builder):
        findings = {name: asdict(finding) for name, finding in outcome.findings.items()}
        note = {"key": _key(builder, wanted, findings), "findings": findings}
        write_atomically(_path(builder), json.dumps(note).encode(), sync=False)


def outcome_if_nothing_to_do(builder: Builder, selection: Selection) -> Outcome | None:
    """Give the last run's outcome, or None unless this run would only repeat it."""
    if selection.rerun or not _can_be_noted(builder):
        return None
    try:
        note = json.loads(_path(builder).read_bytes())
        key, findings = note["key"], note["findings"]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
    wanted = selection.wanted(builder.graph)
    prune(builder)  # A damaged part is stale from here on.
    if key != _key(builder, wanted, findings):
        return None
    found = {name: Finding(**fields) for name, fields in findings.items()}
    return Outcome(publish(builder), findings=found)


def _can_be_noted(builder: Builder) -> bool:
    """Only Dagster knows the state of a user's own assets, or of a history kept elsewhere."""
    home = builder.home
    is_local = (home.dagster / _EVENTS).exists() and not home.cluster_file.exists()
    return is_local and not builder.study.assets


def _key(builder: Builder, wanted: Collection[Node], findings: object) -> str:
    """Hash all that a run compares, and the findings too, so that a damaged note fits nothing."""
    graph, versions = builder.graph, Versions(builder)
    nodes = [(step, part) for step in graph.steps for part in graph.parts(step)]
    parts = [(node in wanted, (stamp := builder.fresh(*node)) and stamp.digest) for node in nodes]
    declared = list(map(versions.declared, graph.steps))
    return hash_of([source_version(), declared, parts, _history(builder.home), findings])


def _history(home: Home) -> dict[str, tuple[int, int]]:
    """The size and the time of each file that changes when Dagster records anything."""
    found = {}
    for name in _HISTORY:
        # A write-ahead log comes and goes with each connection, and stays empty while that reads.
        with suppress(FileNotFoundError):
            if (status := (home.dagster / name).stat()).st_size:
                found[name] = status.st_size, status.st_mtime_ns
    return found


def _path(builder: Builder) -> Path:
    return builder.home.dagster / "last_runs" / f"{builder.study.name}.json"
