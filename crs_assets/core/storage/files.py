"""Atomic writes, removals that spare other people's files, content hashes and damage reports."""

import hashlib
import json
import os
import sys
import time
import uuid
from collections.abc import Collection
from contextlib import suppress
from functools import cache, lru_cache
from itertools import count
from pathlib import Path
from typing import Any

_SECONDS_FOR_A_WRITE = 3600
_BYTES_HASHED_AT_ONCE = 2**24  # So many that a thread which hashes seldom waits for the others.


def write_atomically(path: Path, content: bytes, *, sync: bool = True) -> None:
    """Write a file so that readers see the old or the new one, even if the process is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with draft.open("wb") as file:
            file.write(content)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_if_changed(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        write_atomically(path, content)


def keep_aside(path: Path, replacement: bytes | None = None) -> None:
    """Rename a file that is in the way and that crs may not have written, and tell the user.

    A file that already holds the `replacement` stays, since writing that loses nothing.
    """
    if not os.path.lexists(path):
        return
    if replacement is not None and path.is_file() and path.read_bytes() == replacement:
        return
    names = (path.with_name(f"{path.name}.kept-{number}") for number in count(1))
    kept = path.rename(next(name for name in names if not os.path.lexists(name)))
    print(f"! {path} is not as crs wrote it, so it is kept as {kept.name}.", file=sys.stderr)


def remove_with_empty_folders(path: Path, top: Path) -> None:
    """Remove a file, and the folders below `top` that this leaves empty."""
    path.unlink(missing_ok=True)
    with suppress(OSError):  # The first folder that holds anything else ends it.
        for folder in path.relative_to(top).parents[:-1]:
            (top / folder).rmdir()


def remove_abandoned_drafts(folder: Path) -> None:
    for draft in folder.glob(f".{'[0-9a-f]' * 32}.draft"):
        with suppress(FileNotFoundError):
            if time.time() - draft.stat().st_mtime > _SECONDS_FOR_A_WRITE:
                draft.unlink()


def hash_of(value: Any) -> str:
    """The SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def hash_of_file(path: Path) -> str:
    status = path.stat()
    return _hash_of_version(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=8192)
def _hash_of_version(path: Path, *version: int) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(_BYTES_HASHED_AT_ONCE):
            digest.update(chunk)
    return digest.hexdigest()


def hash_of_folder(folder: Path, without: Collection[Path] = ()) -> str:
    files = [path for path in visible_files(folder) if path not in without]
    return hash_of({path.relative_to(folder).as_posix(): hash_of_file(path) for path in files})


def hash_of_path(path: Path) -> str:
    return hash_of_folder(path) if path.is_dir() else hash_of_file(path)


def visible_files(folder: Path) -> list[Path]:
    """All files below a folder, except hidden ones and those in hidden folders, such as `.git`."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(p.startswith(".") for p in path.relative_to(folder).parts)
    )


@cache
def report_damage(place: Path | str, consequence: str) -> None:
    """Warn once of a damaged file, on the standard error, which the UI and the workers also log."""
    print(f"! {place} is damaged. {consequence}", file=sys.stderr)
