"""Finds, merges and validates study files."""

import os
from pathlib import Path
from typing import Any, cast

from pydantic import create_model

from crs_assets.core.readers.files import json_file
from crs_assets.core.settings.document import Document, read_document, validated
from crs_assets.errors import InputError, suggestion
from crs_assets.study.inheritance import extend
from crs_assets.study.problems import problems_of
from crs_assets.study.study import Study
from crs_assets.study.subjects import built_in_studies, study_classes, with_shorthands_expanded
from crs_assets.study.sweeps import expand_sweeps

BUILT_IN = built_in_studies()
SAMPLE = Path(__file__).with_name("sample")
# Later subjects come first, since one may be a subclass of an earlier one.
WholeStudy = cast(
    type[Study],
    create_model("WholeStudy", __base__=(*reversed(study_classes()), Study), __module__=__name__),
)
"""The class of every loaded study, which has the keys of all subjects."""


def find_study(reference: str, folder: Path = Path()) -> Path:
    """Find a study's file, given a built-in study's name or a path."""
    path = BUILT_IN.get(reference) or folder / Path(reference).expanduser()
    if not path.is_file():
        raise InputError(
            f"'{reference}' is neither a study file nor a built-in study. "
            + suggestion(reference, BUILT_IN)
        )
    return path


def announce(name: str, reference: str) -> None:
    """Record a study's file in the environment, so that child processes can find it by name."""
    path = find_study(reference).resolve()
    # A built-in study goes by name, since another machine may have the package in another place.
    is_built_in = name in BUILT_IN and path == BUILT_IN[name].resolve()
    os.environ[f"CRS_STUDY_{name}"] = name if is_built_in else str(path)


def reference_of(name: str) -> str | None:
    """Give the path or built-in name of a study that is announced or built in."""
    return os.environ.get(f"CRS_STUDY_{name}") or (name if name in BUILT_IN else None)


def load_study(reference: str) -> Study:
    """Read, merge and validate a study, given a built-in study's name or a path."""
    return study_in(_with_ancestors(find_study(reference), []))


def study_in(document: Document) -> Study:
    """Validate a study's settings, which must include all that it inherits."""
    document, variants = expand_sweeps(with_shorthands_expanded(document))
    study = validated(WholeStudy, document, variants=variants)
    for location, problem in problems_of(study):
        raise document.error(location, problem)
    return study


def settings_of(reference: str) -> dict[str, Any]:
    """Read a study's file with all that it inherits, and with its shorthands written out."""
    return with_shorthands_expanded(_with_ancestors(find_study(reference), [])).data


def _with_ancestors(path: Path, descendants: list[Path]) -> Document:
    document = _with_defaults_of_its_bundle(read_document(path))
    reference = document.data.pop("extends", None)
    if reference is None:
        return extend(Document(path), document, WholeStudy)
    try:
        parent = find_study(str(reference), path.parent)
    except InputError as error:
        raise document.error(("extends",), str(error)) from None
    chain = [*descendants, path.resolve()]
    if parent.resolve() in chain:
        raise document.error(("extends",), "these studies extend each other in a circle.")
    return extend(_with_ancestors(parent, chain), document, WholeStudy)


_DEFAULTS_OF_VERSION_1 = {
    "scoring": "strict",
    "sample": "first",
    "seen_items": "kept",
    "coverage": "trained",
    "wording": "plain",
    "ties": "catalog",
}


def _with_defaults_of_its_bundle(document: Document) -> Document:
    """Give the study of a version 1 bundle the defaults with which its answers were made.

    Packed answers are known by their cases' indexes, which another sample would change.
    """
    data: dict[str, Any] = document.data
    manifest = document.path.parent / str(data.get("bundle")) / "manifest.json"
    if "bundle" in data and manifest.is_file() and json_file(manifest).get("version") == 1:
        document.data = _DEFAULTS_OF_VERSION_1 | data
        if isinstance(tested := data.get("significance"), dict):
            document.data["significance"] = {"test": "wilcoxon"} | tested
        simulation = data.get("simulation")
        if isinstance(simulation, dict) and simulation.get("user") in (None, "attributes"):
            document.data["simulation"] = {"unsure": 0} | simulation
    return document
