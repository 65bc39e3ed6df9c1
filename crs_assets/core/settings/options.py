"""The settings that go with a user's code: a class's `options`, and a study's `assets`."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from tempfile import gettempdir
from typing import Annotated, Any

from pydantic import AfterValidator, JsonValue, PlainValidator, TypeAdapter, ValidationInfo

from crs_assets.core.settings.fields import (
    Locate,
    PossibleFolder,
    SourceFile,
    beside_study,
    distinct,
    folder_of,
    plain,
    source_file,
)
from crs_assets.core.settings.plugins import UserModule, source_of


def _options(written: Any, info: ValidationInfo) -> dict[str, Any]:
    def with_files(value: Any) -> Any:
        if isinstance(value, dict):
            return {str(key): with_files(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(with_files, value))
        if not isinstance(value, str):
            return value
        if PurePath(value).suffix or "/" in value:
            with suppress(OSError, ValueError):
                return source_file(value, info)
        with suppress(OSError, ValueError):
            return _as_possible_folder(value)
        return str(value)

    TypeAdapter(dict[str, JsonValue]).validate_python(plain(written))
    return dict(with_files(written))


def _as_possible_folder(value: str) -> str:
    """Mark text that may name a folder of data, unless that folder is hidden or shared."""
    path, shared = beside_study(value), (folder_of(value), Path(gettempdir()))
    is_hidden = any(part.startswith(".") and part != ".." for part in PurePath(value).parts)
    is_shared = any(folder.resolve().is_relative_to(path) for folder in shared)
    if is_hidden or is_shared:
        return str(value)
    path.is_dir()  # Raises for text that cannot be a path.
    text = PossibleFolder(value)
    text.path = path
    return text


Options = Annotated[dict[str, Any], PlainValidator(_options)]


def with_paths(value: Any, locate: Locate) -> Any:
    """Copy the options, with the absolute path of each file, and of each folder with a slash."""
    if isinstance(value, Mapping):
        return {key: with_paths(inner, locate) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_paths(inner, locate) for inner in value]
    if isinstance(value, PossibleFolder):
        return str(value.path if value.is_given_as_a_path else value)
    return str(locate(value)) if isinstance(value, SourceFile) else value


def module_named(written: str) -> UserModule:
    name = written.removesuffix(".py")
    return UserModule(name, source_of(name, folder_of(written)))


def _name_of_a_module(value: Any) -> str:
    """Validate a module's name, and return the same object, which remembers its study's folder."""
    if not isinstance(value, str) or not re.fullmatch(r"\w+(\.\w+)*", value):
        raise ValueError("must be the name of a module, such as my_assets")
    module_named(value)
    return value


AssetModules = Annotated[
    list[Annotated[str, PlainValidator(_name_of_a_module)]], AfterValidator(distinct)
]
