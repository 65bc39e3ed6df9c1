"""Where a saved pipeline finds the models and the folders that it names and does not hold.

Its settings call each by a name such as `local:./base`. Their paths are in a file of their own,
which is left out of the pipeline's digest, so that a move makes no conversation stale. No path is
absolute, since the folder may be shared. A relative one may lead elsewhere after a copy, so the
file also says how to recognise what was meant.
"""

import os
from collections.abc import Collection, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import RootModel

from crs_assets.core.settings.document import Document, read_document, validated
from crs_assets.core.settings.fields import Section
from crs_assets.core.settings.numbers import yaml_text
from crs_assets.core.storage.files import hash_of_path
from crs_assets.core.storage.formats import Encoded
from crs_assets.core.storage.home import Home
from crs_assets.core.storage.watched_folders import WatchedFolder
from crs_assets.errors import InputError

PATHS = "/paths.yaml"
NAMES = "local_paths"
"""The key of a pipeline's settings that lists the names for which it needs a path."""


class LocalPath(Section):
    """An entry of `paths.yaml`."""

    path: Path
    sha256: str | None = None
    """The hash of what was there when the pipeline was saved. Without it, anything is accepted."""
    inode: int | None = None
    """Only for a class's folder. The class may write there, so the same folder is accepted too."""

    @classmethod
    def of(cls, path: Path, is_of_a_class: bool, home: Home) -> "LocalPath":
        if not is_of_a_class:
            return cls(path=path, sha256=hash_of_path(path))
        return cls(path=path, sha256=WatchedFolder(home, path).identity(), inode=path.stat().st_ino)

    def problem(self, home: Home) -> str | None:
        """Say why the pipeline must not use what is at the path, if it must not."""
        if not self.path.exists():
            return f"there is no {self.path}. Correct `path`, which starts at this file's folder."
        if self.sha256 is None or (self.inode and self.inode == self.path.stat().st_ino):
            return None
        if self.of(self.path, self.inode is not None, home).sha256 == self.sha256:
            return None
        return (
            f"{self.path} has other files than the pipeline was saved with. Correct `path`, or run "
            "the study again. To use these files all the same, delete the line `sha256`."
        )

    def seen_from(self, folder: Path) -> str:
        """The path from a pipeline's folder, or from `~` if that one would name the user's home."""
        user, folder = Path.home().resolve(), folder.resolve()
        if self.path.is_relative_to(user) and not folder.is_relative_to(user):
            return f"~/{self.path.relative_to(user)}"
        return os.path.relpath(self.path, folder)


class LocalPaths(RootModel[dict[str, LocalPath]]):
    """The absolute path of each name that a pipeline's settings use."""

    @classmethod
    def of(
        cls, named: Mapping[str, Path], of_classes: Collection[Path], home: Home
    ) -> "LocalPaths":
        return cls({name: LocalPath.of(at, at in of_classes, home) for name, at in named.items()})

    @classmethod
    def read(cls, folder: Path) -> "LocalPaths":
        if not (file := folder / PATHS[1:]).is_file():
            return cls({})
        found = {}
        for name, entry in validated(cls, read_document(file)).root.items():
            # Links are not followed, since a model's shards lie beside the link to the first.
            written = os.path.expanduser(entry.path)  # noqa: PTH111
            path = Path(os.path.normpath(folder.resolve() / written))
            found[name] = entry.model_copy(update={"path": path})
        return cls(found)

    def seen_from(self, folder: Path) -> dict[str, tuple[str, str | None]]:
        return {name: (entry.seen_from(folder), entry.sha256) for name, entry in self.root.items()}

    def encoded(self, folder: Path) -> Encoded:
        """Write the file for a pipeline in this folder, unless it names nothing."""
        entries = {
            name: entry.model_dump(exclude_none=True) | {"path": entry.seen_from(folder)}
            for name, entry in self.root.items()
        }
        return {PATHS: yaml_text(entries).encode()} if entries else {}


def named_path(named: dict[str, Path], written: str, path: Path) -> str:
    """Add a path, and return its name. Two study files may mean two paths by the same text."""
    short = path.name if Path(written).is_absolute() else written
    names = (f"local:{short}" + (f" ({n})" if n > 1 else "") for n in count(1))
    return next(name for name in names if named.setdefault(name, path) == path)


def with_local_paths(settings: Document, home: Home) -> dict[str, Any]:
    """Copy a pipeline's settings, with the path of what it was saved with in place of each name."""
    data, folder = dict(settings.data), settings.path.parent
    if not (names := data.pop(NAMES, None)):
        return data
    if not isinstance(names, list):
        raise settings.error((NAMES,), "must be a list of names.")
    if not (file := folder / PATHS[1:]).is_file():
        raise InputError(f"{folder} lacks {file.name}. Copy the whole folder.")
    entries = LocalPaths.read(folder).root
    for name in map(str, names):
        if problem := entries[name].problem(home) if name in entries else "add its `path`.":
            raise read_document(file).error((name,), problem)
    return dict(_filled(data, entries))


def _filled(value: Any, entries: Mapping[str, LocalPath]) -> Any:
    if isinstance(value, Mapping):
        return {key: _filled(inner, entries) for key, inner in value.items()}
    if isinstance(value, list):
        return [_filled(inner, entries) for inner in value]
    return str(entries[value].path) if isinstance(value, str) and value in entries else value
