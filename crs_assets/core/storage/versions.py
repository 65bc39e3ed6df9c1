"""The versions of the stored formats, and of the installed code.

Raising a format's version takes a migration from every earlier one.
"""

from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Final

from crs_assets.core.storage.files import hash_of, hash_of_file
from crs_assets.errors import InputError

TABLE = 1
STAMP = 2
RECORD = 1
"""The version of the records in the ledger, the chats and the journals."""
CHECKPOINT = 1
PIPELINE = 2
BUNDLE = 2
RESULT: Final = 1
"""The version of the leaderboard's stored results."""


def refuse_newer(found: object, known: int, source: Path | str) -> None:
    if isinstance(found, int) and found > known:
        raise InputError(
            f"{source} was written by a newer crs-assets: its format is version {found}, and this "
            f"release knows up to {known}. Upgrade to open it."
        )


_PACKAGE = Path(__file__).parents[2]
LIBRARIES = (
    *("altair", "bm25s", "duckdb", "jinja2", "numpy", "pandas", "polars"),
    *("pystemmer", "rapidfuzz", "sacrebleu", "scikit-learn", "scipy", "statsmodels", "tabulate"),
    *("vl-convert-python", "wordfreq", "icu4py"),
)
"""The libraries that can decide a cheap result. Those that run models count under no version."""
_SUFFIXES = {".py", ".yaml", ".html", ".css", ".js"}


@cache
def source_version() -> str:
    """A hash of this package's code, studies and templates, and of the libraries' releases."""
    paths = sorted(path for path in _PACKAGE.rglob("*.*") if path.suffix in _SUFFIXES)
    return hash_of([list(map(hash_of_file, paths)), list(map(version, LIBRARIES))])[:16]
