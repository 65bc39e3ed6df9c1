"""The names that installed packages add to study files, by their entry points."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import EntryPoint, distributions
from importlib.util import find_spec
from pathlib import Path

from crs_assets.core.settings.plugins import Plugin

GROUP = "crs_assets.{}"
"""The name of the group of entry points for one kind of component, such as `retrievers`."""
_PLAIN_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")


@dataclass(frozen=True)
class Installed(Plugin):
    """A class or a function that an installed package offers under a short name."""

    release: str
    """The package's name and version."""

    @property
    def is_installed(self) -> bool:
        return True

    @property
    def code_version(self) -> str:
        # A release may change its data files or what it requires, and none of its code.
        return f"{self.release} {super().code_version}"


def installed_names(kinds: Sequence[str]) -> list[str]:
    return [point.name.lower() for point in _entry_points_of(kinds)]


def installed(name: str, kinds: Sequence[str], is_built_in: bool = False) -> Installed | None:
    """Find what an installed package offers under a name, without running any of its code."""
    points = [point for point in _entry_points_of(kinds) if point.name.lower() == name]
    if len(points) + is_built_in > 1:
        owners = ["crs-assets"] * is_built_in + sorted(map(_release_of, points))
        paths = " or ".join(sorted(point.value for point in points))
        raise ValueError(
            f"'{name}' is a name in {' and in '.join(owners)}. Uninstall one package, or write "
            f"{paths} in its place"
        )
    return _as_plugin(points[0]) if points else None


def _as_plugin(point: EntryPoint) -> Installed:
    release = _release_of(point)
    blamed = f"the entry point '{point.name}' of {release}"
    if not _PLAIN_NAME.fullmatch(point.name.lower()):
        raise ValueError(f"{blamed} must be named with at most 40 letters, digits, - and _")
    if not (parts := re.fullmatch(r"([\w.]+)\s*:\s*(\w+)\s*(\[.*\])?", point.value)):
        raise ValueError(f"{blamed} is {point.value}, and not of the form module:Name")
    if not (spec := find_spec(top := parts[1].partition(".")[0])):
        raise ValueError(f"{blamed} names the module {top}, which is missing. Install it again")
    source = Path(next(iter(spec.submodule_search_locations or ()), spec.origin or ""))
    return Installed(parts[1], source, parts[2], release)


def _release_of(point: EntryPoint) -> str:
    return f"{point.dist.name} {point.dist.version}" if point.dist else point.value


def _entry_points_of(kinds: Sequence[str]) -> list[EntryPoint]:
    groups = [GROUP.format(kind) for kind in kinds]
    return (
        [point for point in _ours(_state_of_the_path()) if point.group in groups] if kinds else []
    )


def _state_of_the_path() -> frozenset[tuple[str, int]]:
    """When each folder of modules last changed, so that a notebook sees what pip has just done."""
    state = set()
    for folder in sys.path:
        with suppress(OSError):
            state.add((folder, Path(folder).stat().st_mtime_ns))
    return frozenset(state)


@lru_cache(maxsize=1)
def _ours(state: object) -> list[EntryPoint]:
    """Find the entry points in our groups. Those of other packages are not even parsed."""
    by_package: dict[str, Sequence[EntryPoint]] = {}
    for package in distributions():
        if GROUP.format("") in (package.read_text("entry_points.txt") or ""):
            by_package.setdefault(
                package.name, list(package.entry_points)
            )  # The first is imported.
    return [point for points in by_package.values() for point in points]
