"""Keeps the whole tracebacks of failures in a user's code, which messages give in one line.

They go through files, since the code may run in another process. They are stored with no result.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from shutil import rmtree
from tempfile import gettempdir

from crs_assets.core.storage.files import hash_of
from crs_assets.core.terminal import escaped
from crs_assets.errors import CrsError

_FOLDER = "CRS_TRACEBACK_FOLDER"
_HINT = "For the whole traceback, run again with --traceback (in Python, `traceback=True`)."


def keep_traceback(origin: str, text: str) -> None:
    """Keep a traceback for the end of the run, unless one of the same origin is kept already.

    `origin` is how the one-line message starts: the user's file and line, and the type of error.
    """
    if folder := os.environ.get(_FOLDER):
        with suppress(OSError):  # The short message must get through, even on a full disk.
            Path(folder).mkdir(mode=0o700, exist_ok=True)
            with Path(folder, hash_of(origin)[:16]).open("xb") as file:
                file.write(f"{origin}\0{text}".encode(errors="replace"))


@contextmanager
def tracebacks_collected(are_shown: bool) -> Iterator[None]:
    """Print the tracebacks of a run at its end, or else have its error say how to get them."""
    folder = Path(gettempdir(), f"crs-tracebacks-{token_hex(8)}")
    os.environ[_FOLDER] = str(folder)
    try:
        yield
    except CrsError as error:
        if not are_shown and any(origin in str(error) for origin in _kept(folder)):
            error.args = (f"{error}\n{_HINT}",)
        raise
    finally:
        os.environ.pop(_FOLDER, None)
        for text in _kept(folder).values() if are_shown else ():
            print("", *map(escaped, text.splitlines()), sep="\n", file=sys.stderr)
        rmtree(folder, ignore_errors=True)


def _kept(folder: Path) -> dict[str, str]:
    files = sorted(folder.glob("*"), key=lambda path: path.stat().st_mtime_ns)
    parts = (path.read_bytes().decode(errors="replace").partition("\0") for path in files)
    return {origin: text for origin, _, text in parts if text}
