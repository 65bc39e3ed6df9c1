"""Finds, merges and validates study files."""

from pathlib import Path

from pydantic import ValidationError

from crs_assets.errors import InputError, suggestion
from crs_assets.study.document import Document, read_document
from crs_assets.study.inheritance import extend
from crs_assets.study.model import Study
from crs_assets.study.problems import broken_references, describe_invalid

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("builtin/*.yaml"))}
SAMPLE = Path(__file__).with_name("sample")


def find_study(reference: str, folder: Path = Path()) -> Path:
    """The file of a built-in study's name, or of a path."""
    path = BUILT_IN.get(reference) or folder / Path(reference).expanduser()
    if not path.is_file():
        raise InputError(
            f"'{reference}' is neither a study file nor a built-in study. "
            + suggestion(reference, BUILT_IN)
        )
    return path


def load_study(reference: str) -> Study:
    document = _with_ancestors(find_study(reference), [])
    try:
        study = Study.model_validate(
            document.data, context={"folder": document.path.resolve().parent}
        )
    except ValidationError as invalid:
        # A misspelt key is also a missing one, and the misspelling is the better message.
        errors = sorted(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
        raise InputError(describe_invalid(document, errors[0])) from None
    for location, problem in broken_references(study):
        raise document.error(location, problem)
    return study


def _with_ancestors(path: Path, descendants: list[Path]) -> Document:
    document = read_document(path)
    reference = document.data.pop("extends", None)
    if reference is None:
        return extend(Document(path), document)
    try:
        parent = find_study(str(reference), path.parent)
    except InputError as error:
        raise document.error(("extends",), str(error)) from None
    chain = [*descendants, path.resolve()]
    if parent.resolve() in chain:
        raise document.error(("extends",), "these studies extend each other in a circle.")
    return extend(_with_ancestors(parent, chain), document)
