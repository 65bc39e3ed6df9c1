"""A file of JSON records that is only ever appended to."""

import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from crs_assets.storage import versions

_SYNCS = ThreadPoolExecutor(max_workers=1)


class Journal:
    """An append-only JSON Lines file.

    Writers must take turns. A record that a kill or a full disk tore is passed over.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._read_up_to = 0

    def append(self, record: dict[str, Any], *, sync: bool = True) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps({"version": versions.RECORD, **record}, ensure_ascii=False)
        line = text.encode(errors="replace") + b"\n"
        with self.path.open("a+b") as file:
            size = file.seek(0, os.SEEK_END)
            is_torn = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
            file.write(b"\n" + line if is_torn else line)
        # From here on it survives a kill. Surviving a power cut takes the disk a moment more.
        if sync:
            _SYNCS.submit(_sync, self.path)

    def new_records(self) -> Iterator[dict[str, Any]]:
        """Yield the records that this object has not yielded before."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            file.seek(self._read_up_to)
            for line in file:
                self._read_up_to += len(line)
                try:
                    record = json.loads(line)
                except ValueError:
                    continue
                versions.refuse_newer(record.pop("version"), versions.RECORD, self.path)
                yield record


def _sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
