"""A bundle's manifest, the paths of a study's files in the bundle, and the replay of results."""

import json
import re
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Self
from zipfile import BadZipFile, ZipFile

from pydantic import AfterValidator, BaseModel, ValidationError

from crs_assets.core.builder import Builder, Migration
from crs_assets.core.readers.files import json_file
from crs_assets.core.settings.fields import Written, beside_study, files_in, plugins_in, weights_in
from crs_assets.core.settings.options import module_named
from crs_assets.core.settings.plugins import UserModule
from crs_assets.core.step import Step
from crs_assets.core.storage import versions
from crs_assets.core.storage.files import hash_of, hash_of_file, visible_files, write_atomically
from crs_assets.core.storage.home import Home
from crs_assets.core.storage.store import Part
from crs_assets.errors import InputError, Skipped
from crs_assets.llm.ledger import adopt_calls, keep_prompt
from crs_assets.study.study import Study

FOLDER = "bundle"
"""The folder beside `study.yaml` that holds what the study has made."""
MANIFEST = "manifest.json"


def _inside(name: str) -> str:
    if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
        raise ValueError("leads out of the bundle")
    return name


Inside = Annotated[str, AfterValidator(_inside)]


class StoredPart(BaseModel):
    """A bundled part of an expensive asset: its files by suffix, or why it is skipped."""

    asset: str
    part: tuple[str, ...]
    files: dict[Annotated[str, AfterValidator(lambda s: _inside(f"x{s}")[1:])], Inside]
    skipped: str | None = None


class BundleManifest(BaseModel):
    version: int = versions.BUNDLE
    study: str
    versions: dict[str, str]
    """The releases of Python and of the packages with which the results were made."""
    pinned: list[dict[str, str | None]]
    """The published files that the study names, which a run fetches."""
    checksums: dict[Inside, str]
    """The SHA-256 of every file in the bundle except the manifest."""
    parts: list[StoredPart]

    @classmethod
    def read(cls, folder: Path) -> Self:
        written = json_file(path := folder / MANIFEST)
        versions.refuse_newer(written.get("version"), versions.BUNDLE, path)
        try:
            return cls.model_validate(written)
        except ValidationError:
            raise InputError(f"{path} is damaged. Unzip the bundle again.") from None


def is_bundle(path: Path) -> bool:
    """Whether a file is a bundle to which nothing has been added."""
    name = f"{FOLDER}/{MANIFEST}"
    try:
        with ZipFile(path) as archive:
            return {*archive.namelist()} == {name, *json.loads(archive.read(name))["checksums"]}
    except (BadZipFile, KeyError, ValueError, TypeError):
        return False


STUDY_FILE = "study.yaml"
_CREDENTIALS = re.compile(r"(\.env|/\.env\.[^/]+|/\.netrc|/\.pgpass|/\.git/config)$|/\.(ssh|aws)/")


def places_in_bundle(study: Study, folder: Path) -> dict[Path, str]:
    """Choose the path in the bundle of each file and folder that the study names.

    One that lies beside the study file keeps its relative path.
    """
    files = [file.path for file in files_in(study) if file.path]
    places = {}
    for path in [*files, *(weights.folder for weights in weights_in(study) if weights.folder)]:
        name = path.relative_to(folder).as_posix() if path.is_relative_to(folder) else STUDY_FILE
        is_free = name != STUDY_FILE and name.partition("/")[0] != FOLDER
        places[path] = name if is_free else f"files/{hash_of(str(path))[:8]}/{path.name}"
    return places


def with_places(value: Any, places: dict[Path, str]) -> Any:
    """Copy a study's settings as plain data, with the bundle's paths."""
    if isinstance(value, dict):
        return {str(key): with_places(inner, places) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_places(inner, places) for inner in value]
    if not isinstance(value, Written):
        return value
    is_path = "\0" not in value and "\n" not in value and len(value) < 1000
    place = places.get(beside_study(value)) if is_path else None
    return f"./{place}" if place and place != value else value


def named_files(places: dict[Path, str]) -> dict[str, Path]:
    """List the files to pack. A folder's hidden files are left out, as they are from its hash."""
    files = {}
    for path, place in places.items():
        if _CREDENTIALS.search(path.as_posix()):
            raise InputError(
                f"The study names {path}, and such a file holds keys, so nothing was packed. Pass "
                "keys through environment variables."
            )
        for file in [path] if path.is_file() else visible_files(path):
            files[(Path(place) / file.relative_to(path)).as_posix()] = file
    return files


def modules_of(study: Study) -> list[UserModule]:
    return [*plugins_in(study), *map(module_named, study.assets)]


def code_files(study: Study) -> dict[str, Path]:
    return {name: path for m in modules_of(study) for name, path in m.files_beside.items()}


class FromBundle(Migration):
    """Supplies parts from a bundle, as long as the study's files are those that were packed.

    Fingerprints cannot decide that, since another machine rounds embeddings and scores differently.
    """

    def __init__(self, folder: Path) -> None:
        self._root, self._manifest = folder.parent, BundleManifest.read(folder)

    def has(self, step: Step, part: Part) -> bool:
        return (step.name, part) in self._parts

    def converted(self, builder: Builder, step: Step, part: Part) -> Any:
        if self._changed and step.version:
            builder.notes.append(
                f"{self._changed[0]} is not as it was packed, so the bundle's weights and answers "
                "are not used. To build on them, run it unchanged first."
            )
        if (stored := self._parts.get((step.name, part))) is None:
            return None
        if stored.skipped:
            raise Skipped(stored.skipped)
        files = {suffix: self._checked(name) for suffix, name in stored.files.items()}
        return builder.graph.format(step).decode(files)

    def bring_calls(self, home: Home) -> None:
        """Add the bundle's calls to the home's ledger, once."""
        done = home.ledger / "bundles" / hash_of_file(self._root / FOLDER / MANIFEST)
        if done.exists():
            return
        for name in self._manifest.checksums:
            if name == f"{FOLDER}/prompts.jsonl":
                for line in self._checked(name).splitlines():
                    keep_prompt(home, json.loads(line)["messages"])
            elif name == f"{FOLDER}/calls.jsonl":
                adopt_calls(home, map(json.loads, self._checked(name).splitlines()))
        write_atomically(done, b"")

    @cached_property
    def _parts(self) -> dict[tuple[str, Part], StoredPart]:
        parts = [] if self._changed else self._manifest.parts
        return {(stored.asset, stored.part): stored for stored in parts}

    @cached_property
    def _changed(self) -> list[str]:
        of_study = (name for name in self._manifest.checksums if not name.startswith(f"{FOLDER}/"))
        return [name for name in of_study if not self._is_as_packed(name)]

    def _is_as_packed(self, name: str) -> bool:
        path = self._root / name
        return path.is_file() and hash_of_file(path) == self._manifest.checksums.get(name)

    def _checked(self, name: str) -> bytes:
        if not self._is_as_packed(name):
            raise InputError(f"{self._root / name} is missing or damaged. Unzip the bundle again.")
        return (self._root / name).read_bytes()
