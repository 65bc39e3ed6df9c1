"""Stored parts of assets, each with a stamp that says what it was made from."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import BaseFileLock, FileLock

from crs_assets.errors import CrsError
from crs_assets.storage import versions
from crs_assets.storage.files import hash_of, remove_abandoned_drafts, write_atomically
from crs_assets.storage.formats import Encoded, Format
from crs_assets.storage.home import Home

_LONGEST_NAME = 180

Part = tuple[str, ...]
"""A piece of an asset that is built and stored by itself, such as (model, pool)."""
WHOLE: Part = ("all",)
"""The only part of an asset that is not divided."""


@dataclass(frozen=True)
class Stamp:
    fingerprint: str
    """Of the inputs, the settings and the code."""
    digest: str = ""
    """Of the content. Later assets depend on this, so an unchanged result stops a rerun."""
    sizes: dict[str, int] = field(default_factory=dict)
    rows: int | None = None
    skipped: str | None = None
    failure: str | None = None
    version: int = versions.STAMP


@dataclass(frozen=True)
class Store:
    """The stored parts of one asset of one study."""

    home: Home
    study: str
    asset: str
    format: Format[Any]

    @property
    def folder(self) -> Path:
        return self.format.folder(self.home, self.study, self.asset)

    def path(self, part: Part, suffix: str) -> Path:
        return self.folder / (_file_name(part) + suffix)

    def lock(self, part: Part) -> BaseFileLock:
        return FileLock(self.home.locks / self.study / self.asset / f"{_file_name(part)}.lock")

    def stamp(self, part: Part) -> Stamp | None:
        """None unless the part is stored whole."""
        stamp = self._recorded_stamp(part)
        try:
            whole = stamp and all(
                self.path(part, suffix).stat().st_size == size
                for suffix, size in stamp.sizes.items()
            )
        except FileNotFoundError:
            return None
        return stamp if whole else None

    def read(self, part: Part, stamp: Stamp) -> Encoded:
        paths = {suffix: self.path(part, suffix) for suffix in stamp.sizes}
        files = {suffix: path.read_bytes() for suffix, path in paths.items() if path.exists()}
        if _digest(files, stamp) != stamp.digest:
            if self._recorded_stamp(part) == stamp:
                self._stamp_path(part).unlink()
            raise CrsError(
                f"{self.path(part, '.*')} has changed since it was made. Run this again."
            )
        return files

    def write(self, part: Part, files: Encoded, stamp: Stamp) -> Stamp:
        sizes = {suffix: len(content) for suffix, content in files.items()}
        stamp = replace(stamp, digest=_digest(files, stamp), sizes=sizes)
        earlier = self._recorded_stamp(part)
        # This stamp fits nothing, so a kill from here on only leaves the part stale.
        self.put_stamp(part, Stamp("being written"))
        for suffix in {*self.format.suffixes, *(earlier.sizes if earlier else ())} - set(files):
            self.path(part, suffix).unlink(missing_ok=True)
        for suffix, content in files.items():
            write_atomically(self.path(part, suffix), content)
        self.put_stamp(part, stamp)
        return stamp

    def put_stamp(self, part: Part, stamp: Stamp) -> None:
        # A stamp that a power cut loses only makes its part stale.
        write_atomically(self._stamp_path(part), json.dumps(asdict(stamp)).encode(), sync=False)

    def remove(self, part: Part) -> None:
        self._remove_named(_file_name(part))

    def keep_only(self, parts: Iterable[Part]) -> None:
        """Remove other parts and what killed runs left. A user's files have no stamp, and stay."""
        stamped = {path.stem for path in self._stamp_folder.glob("*.json")}
        for name in stamped - set(map(_file_name, parts)):
            self._remove_named(name)
        remove_abandoned_drafts(self.folder)

    def _remove_named(self, name: str) -> None:
        for suffix in self.format.suffixes:
            (self.folder / f"{name}{suffix}").unlink(missing_ok=True)
        (self._stamp_folder / f"{name}.json").unlink(missing_ok=True)

    def in_other_studies(self) -> Iterator["Store"]:
        for folder in sorted(self.home.stamps.glob(f"*/{self.asset}")):
            if folder.parent.name != self.study:
                yield Store(self.home, folder.parent.name, self.asset, self.format)

    @property
    def _stamp_folder(self) -> Path:
        return self.home.stamps / self.study / self.asset

    def _stamp_path(self, part: Part) -> Path:
        return self._stamp_folder / f"{_file_name(part)}.json"

    def _recorded_stamp(self, part: Part) -> Stamp | None:
        path = self._stamp_path(part)
        try:
            fields = json.loads(path.read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        versions.refuse_newer(fields["version"], versions.STAMP, path)
        return Stamp(**fields)


def _digest(files: Encoded, stamp: Stamp) -> str:
    hashes = {suffix: hashlib.sha256(content).hexdigest() for suffix, content in files.items()}
    return hash_of([hashes, stamp.skipped])


def _file_name(part: Part) -> str:
    """Never one that starts with a dot, which hides it, or with an underscore, as our own do."""
    name = "+".join(quote(key, safe="") for key in part)
    if len(name) > _LONGEST_NAME:
        name = f"{name[: _LONGEST_NAME - 17]}-{hash_of(part)[:16]}"
    return f"%{ord(name[0]):X}{name[1:]}" if name[0] in "._" else name
