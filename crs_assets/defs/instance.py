"""The Dagster instance of a home, which the shell, the UI and any workers share."""

from pathlib import Path
from typing import Any

import dagster as dg
import yaml
from filelock import FileLock

from crs_assets.defs.claims import fail_abandoned_runs
from crs_assets.defs.cluster.services import instance_settings
from crs_assets.defs.internals import NO_OUTPUT_CAPTURE
from crs_assets.storage.files import write_atomically, write_if_changed
from crs_assets.storage.home import Home
from crs_assets.study.cluster import load_cluster

_SETTINGS = "dagster.yaml"


def open_instance(home: Home) -> dg.DagsterInstance:
    """Open the instance. Other processes can too, with its `root_directory` as DAGSTER_HOME."""
    with FileLock(home.locks / "dagster.lock"):  # Two first runs would both create its tables.
        folder, settings = home.dagster, _users_settings(home)
        if cluster := load_cluster(home):
            folder, settings = folder / "cluster", instance_settings(home, cluster, settings)
            write_if_changed(folder / _SETTINGS, yaml.safe_dump(settings).encode())
        # Capturing the output for the UI would take the terminal away from the progress bar.
        instance = dg.DagsterInstance.local_temp(str(folder), {"compute_logs": NO_OUTPUT_CAPTURE})
    fail_abandoned_runs(home, instance)
    return instance


def _users_settings(home: Home) -> dict[str, Any]:
    if not (path := home.dagster / _SETTINGS).exists():
        write_atomically(path, Path(__file__).with_name(_SETTINGS).read_bytes())
    return yaml.safe_load(path.read_bytes()) or {}
