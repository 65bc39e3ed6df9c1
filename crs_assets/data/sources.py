"""The table `sources`: finds a study's input files, downloads the pinned ones, and checks them."""

import hashlib
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any
from zipfile import ZipFile

import polars as pl
from filelock import FileLock

from crs_assets.columns import integer, text
from crs_assets.core.needs import Given, Observed
from crs_assets.core.progress import Progress, silent
from crs_assets.core.readers.files import json_lines
from crs_assets.core.settings.fields import SourceFile, files_in
from crs_assets.core.settings.pins import PINS, Pin
from crs_assets.core.step import step
from crs_assets.core.storage.files import (
    hash_of,
    hash_of_file,
    hash_of_path,
    keep_aside,
    report_damage,
    visible_files,
    write_atomically,
)
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.home import Home
from crs_assets.core.storage.store import Part
from crs_assets.data.datasets.redial import read_dialogues, read_titles
from crs_assets.errors import CrsError, InputError
from crs_assets.study.components.assets import InHome, Reporter
from crs_assets.study.components.queries import LABELS
from crs_assets.study.partitionings import BY_FILE
from crs_assets.study.study import Study

SOURCES = Table(
    "sources",
    "The input files, as they were checked and read.",
    {
        "name": text("The pinned name, or the path from the study file"),
        "url": text("Where a pinned file is published"),
        "sha256": text("SHA-256 of the file that was read"),
        "bytes": integer("Its size"),
    },
)


@dataclass(frozen=True)
class Sources:
    """The input files of the studies in one home."""

    home: Home

    def locate(self, file: SourceFile) -> Path:
        """Return the path at which a file is, or at which it will be once it is downloaded."""
        return file.path or self.home.source(file.name)

    def checksum(self, file: SourceFile) -> str | None:
        path = self.locate(file)
        return hash_of_path(path) if path.is_dir() or path.is_file() else None

    def obtain(self, file: SourceFile, progress: Progress = silent) -> dict[str, Any]:
        """Download and check a file if it is pinned, and return its row of `sources`."""
        pin = None if file.path else PINS[file.name]
        if pin:
            with FileLock(self.home.locks / "sources.lock"):
                self._obtain_pinned(file, pin, progress)
        files = visible_files(path) if (path := self.locate(file)).is_dir() else [path]
        return {
            "name": file.name,
            "url": pin.url if pin else None,
            "sha256": self.checksum(file),
            "bytes": sum(each.stat().st_size for each in files),
        }

    def _obtain_pinned(self, file: SourceFile, pin: Pin, progress: Progress) -> None:
        path, kept = self.locate(file), self.home.sources / file.name
        if path == kept and path.is_file() and not is_pinned_file(path, pin):
            report_damage(path, "It is downloaded again.")
            keep_aside(path)
        if not path.is_file():
            self._fetch(file, pin, progress)
        if not is_pinned_file(path, pin):
            raise InputError(
                f"{path} is not the pinned file: its checksum differs. Delete it to have it "
                f"downloaded from {pin.url}, or name it by its path in a study to use it as it is."
            )
        if path != kept:  # So that the home goes on working without CRS_SOURCES.
            self._keep(file.name, path.read_bytes())

    def _fetch(self, file: SourceFile, pin: Pin, progress: Progress) -> None:
        name = pin.git_blob or pin.sha256 or hash_of(pin.remote)
        partial = self.home.sources / "downloads" / f"{name}.partial"
        try:
            download(pin.download_url, partial, progress)
            if not is_pinned_download(partial, pin):
                partial.unlink()
                raise DownloadError("what arrived does not have the pinned checksum")
        except DownloadError as error:
            raise CrsError(self._how_to_supply(file, pin, error)) from None
        if pin.member:
            self._unpack(partial, pin)
        else:
            self._keep(file.name, partial.read_bytes())
        partial.unlink()

    def _unpack(self, archive: Path, pin: Pin) -> None:
        """Extract every pinned file of a downloaded zip, so that the zip is fetched only once."""
        with ZipFile(archive) as zipped:
            for name, other in PINS.items():
                if other.remote == pin.remote and other.member:
                    self._keep(name, zipped.read(other.member))

    def _keep(self, name: str, content: bytes) -> None:
        keep_aside(path := self.home.sources / name, content)
        if not path.exists():
            write_atomically(path, content)

    def _how_to_supply(self, file: SourceFile, pin: Pin, error: Exception) -> str:
        wanted = f"{pin.member} from {pin.url}" if pin.member else pin.url
        return (
            f"The source {file.name} could not be downloaded ({error}). Run this again to resume, "
            f"or put {wanted} at {self.home.sources / file.name}, or at {file.name} inside the "
            "folder that CRS_SOURCES names."
        )


def is_pinned_file(path: Path, pin: Pin) -> bool:
    if pin.parses_to:
        return parsed_hash(path) == pin.parses_to
    if pin.n_records:
        return has_records(path, pin.n_records)
    return is_pinned_download(path, pin)


def is_pinned_download(path: Path, pin: Pin) -> bool:
    if pin.git_blob:
        content = path.read_bytes()
        return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest() == pin.git_blob
    if pin.n_records and not pin.sha256:
        return has_records(path, pin.n_records)
    return pin.is_piece or hash_of_file(path) == pin.sha256


def has_records(path: Path, n_records: int) -> bool:
    """Whether a file is whole JSON lines, and has this many."""
    try:
        return sum(1 for _ in json_lines(path)) == n_records
    except InputError:
        return False


def parsed_hash(path: Path) -> str:
    """Hash the titles or the cases that are read from one of ReDial's files."""
    if path.suffix == ".csv":
        return hash_of(list(read_titles(path).items()))
    cases = (row for row in read_dialogues(path, "test") if row["targets"] and row["liked"])
    labels = [[case["dialogue_id"], *(sorted(case[name]) for name in LABELS)] for case in cases]
    return hash_of(labels)


_PAUSES = (0.5, 2.0)


class DownloadError(CrsError):
    """A download failed, or its content is not what was pinned."""


def download(url: str, partial: Path, progress: Progress) -> None:
    """Download a URL into the file `partial`, resuming after what that file already holds."""
    import httpx

    partial.parent.mkdir(parents=True, exist_ok=True)
    for pause in (*_PAUSES, None):
        try:
            return _fetch_rest(url, partial, progress)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else 0
            if pause is None or (0 < status < 500 and status != 429):
                raise DownloadError(f"HTTP {status}" if status else str(error)) from None
            time.sleep(pause)
    return None


def _fetch_rest(url: str, partial: Path, progress: Progress) -> None:
    import httpx

    have = partial.stat().st_size if partial.exists() else 0
    # Byte ranges count the encoded body, so it must not be compressed.
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=30) as response:
        if response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # Nothing is left to fetch; the checksum has the last word.
        response.raise_for_status()
        if response.status_code != httpx.codes.PARTIAL_CONTENT:
            have = 0
        total = have + int(response.headers.get("Content-Length", 0))
        with partial.open("ab" if have else "wb") as file:
            for chunk in response.iter_bytes():
                have += file.write(chunk)
                progress(have, max(total, have), "bytes")


def _file(study: Study, part: Part) -> SourceFile:
    return next(file for file in files_in(study) if (file.name,) == part)


def _checksum(study: Study, home: Home, part: Part) -> str | None:
    return Sources(home).checksum(_file(study, part))


@step(SOURCES, "data", BY_FILE, needs_cases=False)
def sources(
    file: Annotated[SourceFile, lambda study, part: Given("file", _file(study, part), fact=None)],
    checksum: Annotated[str | None, lambda study, part: Observed("checksum", _checksum, (part,))],
    home: InHome,
    progress: Reporter,
) -> pl.DataFrame:
    return SOURCES.frame([Sources(home).obtain(file, progress)])
