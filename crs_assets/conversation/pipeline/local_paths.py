"""Where a saved pipeline finds the models and the folders that it names and does not hold.

Its settings call each by a name such as `local:./base`. Their paths are in a file of their own,
which is left out of the pipeline's digest, so that a move makes no conversation stale.
"""

import os
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, RootModel

from crs_assets.core.settings.document import read_document, validated
from crs_assets.core.settings.numbers import yaml_text
from crs_assets.core.storage.formats import Encoded

PATHS = "/paths.yaml"


class _Paths(RootModel[dict[str, Annotated[list[str], Field(min_length=1)]]]):
    """The paths at which each name is looked for, in order."""


class LocalPaths(dict[str, Path]):
    """The absolute path of each name that a pipeline's settings use."""

    @classmethod
    def read(cls, folder: Path) -> "LocalPaths":
        """Take each name's first path that exists. If none does, errors will name the last."""
        if not (file := folder / PATHS[1:]).is_file():
            return cls()
        found = cls()
        for name, written in validated(_Paths, read_document(file)).root.items():
            # Links are not followed, since a model's shards lie beside the link to the first.
            paths = [Path(os.path.normpath(folder.resolve() / each)) for each in written]
            found[name] = next((path for path in paths if path.exists()), paths[-1])
        return found

    def add(self, written: str, path: Path) -> str:
        """Return a path's name. Two study files may mean two paths by what they have written."""
        names = (f"local:{written}" + (f" ({n})" if n > 1 else "") for n in count(1))
        return next(name for name in names if self.setdefault(name, path) == path)

    def seen_from(self, folder: Path) -> dict[str, str]:
        return {name: os.path.relpath(path, folder.resolve()) for name, path in self.items()}

    def encoded(self, folder: Path) -> Encoded:
        """Write the file for a pipeline in this folder, unless it names nothing.

        The relative path serves when the project is moved, and the absolute one when only the
        pipeline is.
        """
        paths = {name: [near, str(self[name])] for name, near in self.seen_from(folder).items()}
        return {PATHS: yaml_text(paths).encode()} if paths else {}

    def filled_into(self, value: Any) -> Any:
        """Copy a pipeline's settings, with the path in place of each name."""
        if isinstance(value, Mapping):
            return {key: self.filled_into(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(self.filled_into, value))
        return str(self[value]) if isinstance(value, str) and value in self else value
