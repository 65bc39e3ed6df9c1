"""Field types that the sections of a study file share."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError

from crs_assets.core.readers.files import require_readable_size
from crs_assets.core.readers.typed_tables import is_saved_dataset
from crs_assets.core.settings.numbers import WrittenNumber, keys_for_numbers, with_numbers
from crs_assets.core.settings.pins import PINS
from crs_assets.core.settings.plugins import Plugin
from crs_assets.core.storage.files import hash_of_folder
from crs_assets.errors import InputError, suggestion

Locate = Callable[["SourceFile"], Path]
"""A function that gives the local path of a file that a setting names."""
PINNED = "pinned:"


class Section(BaseModel):
    """A mapping in a study file. An unknown key is an error, and `null` stands for the default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
    misplaced: ClassVar[dict[str, str]] = {}
    """The error message for each key that users write in this section but belongs elsewhere."""
    filled_in: ClassVar[set[str]] = set()
    """The keys that only the package itself writes, and that no message suggests."""
    defined_by: ClassVar[Plugin | None] = None
    """The user's or the installed code that the section's class comes from, if it is not ours."""
    citations: ClassVar[Sequence[str]] = ()
    """What a paper that uses this should cite: BibTeX entries, or the keys of built-in ones."""

    @classmethod
    def known_keys(cls) -> list[str]:
        return [each.alias or name for name, each in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _keys_are_known(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = cls.known_keys()
        for key in (key for key in data if key not in known):
            offered = [name for name in known if name not in cls.filled_in]
            hint = cls.misplaced.get(key) or suggestion(str(key), offered)
            raise invalid_at((key,), f"unknown key. {hint}")
        numeric = keys_for_numbers(cls)
        given = {key: value for key, value in data.items() if value is not None}
        return {k: with_numbers(value) if k in numeric else value for k, value in given.items()}


def _label(value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or not value.isprintable():
        raise ValueError('must be one line of text in quotes, such as "Ours (w/o text)"')
    return value.strip()


Label = Annotated[str, PlainValidator(_label)]


class Labelled(Section):
    """A section that tables and figures for a paper call by its `label`, and else by its key."""

    label: Label | None = None
    """It changes no result, so it is in no fingerprint but those of tables and figures."""


def told_apart(labels: dict[str, str | None]) -> dict[str, str]:
    """Keep the labels that are given. One that two entries would be called by gets its key too."""
    counts = Counter(label or key for key, label in labels.items())
    return {
        key: label if counts[label] == 1 else f"{label} ({key})"
        for key, label in labels.items()
        if label
    }


def deciding_fields(section: BaseModel) -> dict[str, Any]:
    """A section's values by key, without its label."""
    is_labelled = isinstance(section, Labelled)
    return {key: value for key, value in section if not (is_labelled and key == "label")}


def invalid_at(location: tuple[str | int, ...], problem: str) -> ValidationError:
    """Make the error that a validator raises about a key below the one that it validates."""
    error = PydanticCustomError("invalid", "{problem}", {"problem": problem})
    return ValidationError.from_exception_data("", [{"type": error, "loc": location, "input": 0}])


class Written(str):
    """Text that remembers the folder of the study file in which it was written."""

    folder: Path


class _NumberOrText(Written, WrittenNumber):
    """A value such as 1e3, which is a path or a name if its key takes one."""


class PossibleFolder(str):
    """The text of an option that may name a folder. It does if a folder exists at `path`."""

    path: Path

    @property
    def is_given_as_a_path(self) -> bool:
        """Whether a class gets the absolute path, and not the text."""
        return "/" in self and self.path.is_dir()


@dataclass(frozen=True)
class SourceFile:
    """A pinned download, or a file of the user's own if it has a path."""

    name: str
    path: Path | None = None
    written: str = field(default="", compare=False, repr=False)
    """The file's path as it is written in the study file."""
    encoding: str | None = field(default=None, repr=False)
    """The encoding that the study names for its text. Readers find it on `path` too."""


@dataclass(frozen=True)
class Weights:
    """A model on the Hugging Face hub, or in a folder of the user's own."""

    name: str
    folder: Path | None = None
    known_as: str | None = None
    """An identity that replaces the folder's hash, for a folder in which only some files matter."""

    @property
    def location(self) -> str:
        return str(self.folder or self.name)

    @property
    def identity(self) -> str:
        """The model's name, or its folder's hash, which a move keeps and an edit changes."""
        if self.known_as:
            return self.known_as
        return f"sha256:{hash_of_folder(self.folder)}" if self.folder else self.name


def written_in(folder: Path, text: str, is_number: bool = False) -> Written:
    written = _NumberOrText(text) if is_number else Written(text)
    written.folder = folder
    return written


def folder_of(written: object) -> Path:
    """The folder of the study file in which a value was written."""
    return written.folder if isinstance(written, Written) else Path.cwd()


def beside_study(written: str) -> Path:
    # Unlike pathlib's, this leaves the name of an unknown user as it is.
    return (folder_of(written) / os.path.expanduser(written)).resolve()  # noqa: PTH111


def source_file(value: Any, info: ValidationInfo, is_table: bool = False) -> SourceFile:
    if not isinstance(value, str):
        raise ValueError("must be the path of a file")
    if value.startswith(PINNED):
        name = value.removeprefix(PINNED)
        if name not in PINS:
            raise ValueError(f"'{name}' is not a pinned file. {suggestion(name, PINS)}")
        return SourceFile(name)
    path = beside_study(value)
    if is_table and path.is_dir() and not is_saved_dataset(path):
        raise ValueError(f"{path} is a folder, and not one that `save_to_disk` wrote. Name a file")
    if not (path.is_file() or (is_table and path.is_dir())):
        raise ValueError(f"there is no file {path}. Paths are relative to the study file")
    name = "./" + os.path.relpath(path, (info.context or {}).get("folder", "."))
    return SourceFile(name, path, str(value))


def _file_to_parse(value: Any, info: ValidationInfo) -> SourceFile:
    """Validate the path of a data file, and refuse a huge one before it is even hashed."""
    if (file := source_file(value, info, is_table=True)).path:
        try:
            require_readable_size(file.path)
        except InputError as error:
            raise ValueError(str(error)) from None
    return file


def plugin_named(value: Any) -> Plugin:
    if isinstance(value, Plugin):
        return value
    return Plugin.find(str(value), folder_of(value))


def _weights(value: Any) -> Weights:
    if isinstance(value, Weights):
        return value
    if not isinstance(value, str) or not value:
        raise ValueError("must be the name of a model on the hub, or the path of a folder")
    if (folder := beside_study(value)).is_dir():
        return Weights(str(value), folder)
    if value.startswith((".", "/", "~")):
        raise ValueError(f"there is no folder {folder}. Paths are relative to the study file")
    return Weights(str(value))


def _key(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}", value):
        raise ValueError(
            "a key starts with a letter or digit, and has at most 80 letters, digits, "
            "dots, hyphens and underscores"
        )
    return value


def server_address(value: str) -> str:
    """Validate a server's address. No message quotes the value, which may hold a password."""
    url = urlsplit(value)
    if url.scheme not in ("http", "https") or not url.hostname:
        raise ValueError("must be an address such as http://127.0.0.1:8000/v1")
    if url.username or url.password or url.query:
        raise ValueError("must hold no password or query. Keys belong in variables")
    return value.rstrip("/")


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def distinct(values: list[Any]) -> list[Any]:
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise ValueError(f"{repeated[0]} is listed twice")
    return values


def named_after_themselves(written: Any) -> Any:
    """Turn a list of names into a mapping of each name to itself."""
    is_list = isinstance(written, list) and all(isinstance(name, str) for name in written)
    return {name: name for name in written} if is_list else written


File = Annotated[SourceFile, PlainValidator(lambda value, info: source_file(value, info))]
"""A path relative to the study file. An edit of the file makes results stale."""
Directory = Annotated[
    Path, PlainValidator(lambda value: beside_study(value if isinstance(value, str) else ""))
]
DataFile = Annotated[SourceFile, PlainValidator(_file_to_parse)]
ImportPath = Annotated[Plugin, PlainValidator(plugin_named)]
Pretrained = Annotated[Weights, PlainValidator(_weights)]
"""A model's name on the Hugging Face hub, or a folder."""
Address = Annotated[str, AfterValidator(server_address)]
Key = Annotated[str, AfterValidator(_key)]
Keys = Annotated[list[Key], AfterValidator(distinct)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_not_boolean)]
"""A whole number from 1."""
RepeatCount = Annotated[Count, Field(le=1000)]
"""A number of trials, samples or layers. It is capped, since all are set up at once."""
Index = Annotated[int, Field(ge=0), BeforeValidator(_not_boolean)]
Seed = Annotated[Index, Field(lt=2**32)]
"""A whole number from 0, below 2³²."""
Amount = Annotated[float, Field(ge=0), BeforeValidator(_not_boolean)]
"""A number from 0."""
Positive = Annotated[float, Field(gt=0), BeforeValidator(_not_boolean)]
"""A number above 0."""


def files_in(value: Any) -> Iterator[SourceFile]:
    """Every file that a study, or any piece of one, names."""
    return _found_in(value, SourceFile)


def folders_in(value: Any) -> Iterator[Path]:
    """Yield the path of each option that may name a folder, in a study or a section of one."""
    return (text.path for text in _found_in(value, PossibleFolder))


def plugins_in(value: Any) -> Iterator[Plugin]:
    return _found_in(value, Plugin)


def weights_in(value: Any) -> Iterator[Weights]:
    return _found_in(value, Weights)


def _found_in(value: Any, kind: type[Any]) -> Iterator[Any]:
    if isinstance(value, kind):
        yield value
    elif isinstance(value, BaseModel | dict):
        code = value.defined_by if isinstance(value, Section) else None
        yield from _found_in([code, *dict(value).values()], kind)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _found_in(inner, kind)


def as_written(
    value: Any,
    name_of: Callable[[SourceFile], str] = lambda file: file.name,
    name_of_local: Callable[[str, Path], str] = lambda written, path: written,
) -> Any:
    """The settings that were given, as plain data that a study file could hold.

    `name_of` names each file, and `name_of_local` each local model and each folder of data.
    """
    write = partial(as_written, name_of=name_of, name_of_local=name_of_local)
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        given = ((key, inner) for key, inner in value if key in value.model_fields_set)
        return {(key in fields and fields[key].alias) or key: write(v) for key, v in given}
    if isinstance(value, dict):
        return {str(key): write(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(write, value))
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, SourceFile):
        return name_of(value)
    if isinstance(value, Weights):
        return name_of_local(value.name, value.folder) if value.folder else value.name
    if isinstance(value, PossibleFolder) and value.is_given_as_a_path:
        return name_of_local(str(value), value.path)
    return str(value) if isinstance(value, str | Plugin) else value


def plain(value: Any) -> Any:
    """Settings as JSON data, with nothing in them that depends on where files lie."""
    if isinstance(value, SourceFile):
        return f"{value.name} in {value.encoding}" if value.encoding else value.name
    if isinstance(value, Weights | Plugin):
        return value.identity
    if isinstance(value, BaseModel):
        value = deciding_fields(value)
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    return value


def without_defaults(value: Any) -> Any:
    """Like `plain`, but drop keys at their default, so that a new key makes nothing stale."""
    if isinstance(value, BaseModel):
        fields, given = sorted(type(value).model_fields.items()), deciding_fields(value)
        value = {k: given[k] for k, each in fields if k in given and given[k] != each.default}
    if isinstance(value, dict):
        return {str(key): without_defaults(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(without_defaults, value))
    return plain(value)


def keys_among(*known: str) -> AfterValidator:
    """A validator for a mapping that may have only these keys."""

    def validate(mapping: dict[str, Any]) -> dict[str, Any]:
        for key in (key for key in mapping if key not in known):
            raise invalid_at((key,), f"'{key}' is not known. {suggestion(key, known)}")
        return mapping

    return AfterValidator(validate)
