"""The `options` of a user's class: plain data, in which the name of a file stands for that file."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Annotated, Any

from pydantic import JsonValue, PlainValidator, TypeAdapter, ValidationInfo

from crs_assets.settings.fields import Locate, SourceFile, plain, source_file


def _options(written: Any, info: ValidationInfo) -> dict[str, Any]:
    def with_files(value: Any) -> Any:
        if isinstance(value, dict):
            return {str(key): with_files(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(with_files, value))
        if isinstance(value, str) and (PurePath(value).suffix or "/" in value):
            try:
                return source_file(value, info)
            except (OSError, ValueError):
                pass  # It names no file, so it is just text.
        return str(value) if isinstance(value, str) else value

    TypeAdapter(dict[str, JsonValue]).validate_python(plain(written))
    return dict(with_files(written))


Options = Annotated[dict[str, Any], PlainValidator(_options)]


def with_paths(value: Any, locate: Locate) -> Any:
    """Copy the options, with each file's absolute path."""
    if isinstance(value, Mapping):
        return {key: with_paths(inner, locate) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_paths(inner, locate) for inner in value]
    return str(locate(value)) if isinstance(value, SourceFile) else value
