"""Generating requests from ReDial's users."""

import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Figure, crs


def requests(folder: Path) -> Iterator[Figure]:
    if not os.environ.get("CRS_SOURCES"):
        print("requests: skipped, since CRS_SOURCES is not set")
        return
    (study := folder / "many.yaml").write_text(
        "name: many\nextends: requests\nrequests: {count: 5000}"
    )
    usage = crs("run", str(study), "--select", "requests", CRS_HOME=str(folder))
    yield Figure("5,000 requests, from an empty home", usage.seconds, "s", at_most=60)
