"""A run's ticket names its study. A worker that cannot see it does not share the home."""

from pathlib import Path

from crs_assets.storage.home import Home


def ticket_of(home: Home, run_id: str) -> Path:
    return home.dagster / "cluster" / "tickets" / run_id
