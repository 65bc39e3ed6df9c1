"""What was measured while a part was made, such as how long its training took.

Times differ from run to run, so they are kept apart from the part and its stamp, where they can
make nothing stale. They are filed under the part's fingerprint, which a copy in another study has
too.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from crs_assets.core.storage.files import write_atomically
from crs_assets.core.storage.home import Home
from crs_assets.core.storage.store import Stamp

Quantity = Literal["training_seconds", "seconds_per_case", "parameters"]
Measurements = dict[Quantity, float | None]


def keep_measurements(home: Home, stamp: Stamp, measured: Mapping[Quantity, float | None]) -> None:
    if known := {name: value for name, value in measured.items() if value is not None}:
        record = {"digest": stamp.digest} | {str(name): value for name, value in known.items()}
        write_atomically(_path(home, stamp), json.dumps(record).encode(), sync=False)


def measurement_of(home: Home, stamp: Stamp | None, quantity: Quantity) -> float | None:
    """Read one measurement of a stored part. Give None if it was not taken, or has been lost."""
    try:
        record = json.loads(_path(home, stamp).read_bytes()) if stamp else {}
        return float(record[quantity]) if stamp and record["digest"] == stamp.digest else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _path(home: Home, stamp: Stamp) -> Path:
    return home.journals / "measurements" / f"{stamp.fingerprint[:32]}.json"
