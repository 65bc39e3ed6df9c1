"""Notices changes in the folders that a user's class reads, except the class's own writes."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crs_assets.core.storage.files import hash_of, hash_of_file, write_atomically
from crs_assets.core.storage.home import Home


@dataclass(frozen=True)
class WatchedFolder:
    """A folder that a user's class reads. Its files' hashes are cached by size and time."""

    home: Home
    path: Path

    def files(self) -> list[Path]:
        found = [self.path] if self.path.is_file() else sorted(_files_below(self.path, ()))
        return [file for file in found if not self.home.is_place_for_results(file)]

    def identity(self) -> str:
        """Return a hash of the folder's files, or an empty string if it has none.

        After a class's own writes, it is the hash from before them.
        """
        return self._identity_of(self._content())

    def note(self, identity: str) -> None:
        """Record an identity for the folder's present content, wherever that is moved."""
        content = self._content()
        if content and self._identity_of(content) != identity and not self.home.is_read_only:
            write_atomically(self._noted(content), json.dumps(identity).encode(), sync=False)

    def _identity_of(self, content: str) -> str:
        return str(_read(self._noted(content), default=content))

    def _content(self) -> str:
        """Hash the files as they are. Only those that have changed since the last time are read."""
        cached, found = _read(self._cache, default={}), {}
        for file in self.files():
            with suppress(FileNotFoundError):  # A class in another run may have removed it.
                name, status = file.relative_to(self.path).as_posix(), file.stat()
                state = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
                is_same = name in cached and cached[name][0] == state
                found[name] = cached[name] if is_same else [state, hash_of_file(file)]
        if found != cached and not self.home.is_read_only:
            write_atomically(self._cache, json.dumps(found).encode(), sync=False)
        return hash_of({name: hashed for name, (_, hashed) in found.items()}) if found else ""

    def _noted(self, content: str) -> Path:
        return self._record(["identity", self.path.name, content])

    @property
    def _cache(self) -> Path:
        return self._record(["hashes", str(self.path)])

    def _record(self, key: list[str]) -> Path:
        return self.home.data / "watched" / f"{hash_of(key)[:16]}.json"


@contextmanager
def ignoring_writes(folders: Iterable[WatchedFolder]) -> Iterator[None]:
    """Ignore the block's writes to these folders, so that logs and caches make nothing stale."""
    identities = {folder: folder.identity() for folder in folders}
    try:
        yield
    finally:
        for folder, identity in identities.items():
            folder.note(identity)


def _files_below(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Yield the files below a folder, except hidden ones. Follow links unless they form a cycle."""
    if folder.is_dir() and (real := folder.resolve()) not in above:
        for path in folder.glob("[!.]*"):
            yield from [path] if path.is_file() else _files_below(path, (*above, real))


def _read(record: Path, default: Any) -> Any:
    with suppress(FileNotFoundError, ValueError):
        return json.loads(record.read_bytes())
    return default
