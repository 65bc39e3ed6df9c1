"""The registry of subjects. A subject is a package that owns its settings, steps and figures."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:  # `crs --help` loads this module, and must stay quick.
    from crs_assets.core.settings.document import Document

Kind = TypeVar("Kind")

SUBJECTS = (
    "data",
    "recommenders",
    "evaluation",
    "crag",
    "requests",
    "finetuning",
    "conversation",
    "judges",
    "tau_rec",
    "leaderboard",
    "report",
)
"""The packages that add to a study. The `__init__.py` of each defines its `SUBJECT`."""


@dataclass(frozen=True)
class Subject:
    """What one package adds to a study, besides the study files in its folder `builtin`.

    Code is named by its path within the package, as `module` or `module:Class`, and is imported
    only when it is needed.
    """

    modules: tuple[str, ...]
    """The modules that define the subject's steps, its topics and its lines of the summary."""
    study: str | None = None
    """The subclass of `Study` with the subject's keys and checks, which loaded studies inherit."""
    shorthands: Mapping[str, str] = field(default_factory=dict)
    """The keys of a model that stand for further entries, each with the function that writes those.

    The function takes and returns the `Document` of a study or of a saved pipeline.
    """


def defined_by_subjects(kind: type[Kind]) -> list[Kind]:
    """List each value of this type that a subject's modules define, such as every `Step`."""
    modules = (
        import_module(f"crs_assets.{name}.{module}")
        for name, subject in _subjects()
        for module in subject.modules
    )
    values = (value for module in modules for value in vars(module).values())
    return list({id(value): value for value in values if isinstance(value, kind)}.values())


def study_classes() -> list[Any]:
    """Import each subject's subclass of `Study`."""
    return [
        resolve_name(f"crs_assets.{name}.{subject.study}")
        for name, subject in _subjects()
        if subject.study
    ]


def shorthand_keys() -> list[str]:
    return [key for _, subject in _subjects() for key in subject.shorthands]


def with_shorthands_expanded(document: "Document") -> "Document":
    for name, subject in _subjects():
        for path in subject.shorthands.values():
            document = resolve_name(f"crs_assets.{name}.{path}")(document)
    return document


def built_in_studies() -> dict[str, Path]:
    """Find the file of each built-in study, by its name."""
    package = Path(__file__).parents[1]
    files = (
        file for name in ("study", *SUBJECTS) for file in package.glob(f"{name}/builtin/*.yaml")
    )
    return dict(sorted((file.stem, file) for file in files))


def _subjects() -> Iterator[tuple[str, Subject]]:
    return ((name, import_module(f"crs_assets.{name}").SUBJECT) for name in SUBJECTS)
