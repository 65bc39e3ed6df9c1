"""The automatic version of the assets that are cheap to make again."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

from crs_assets.storage.files import hash_of, hash_of_file

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = ("altair", "numpy", "polars", "rapidfuzz", "scipy", "vl-convert-python")


@cache
def source_version() -> str:
    """A hash of this package's code, and of the releases of the libraries that compute results."""
    files = [hash_of_file(path) for path in sorted(_PACKAGE.rglob("*.py"))]
    return hash_of([files, list(map(version, _LIBRARIES))])[:16]
