"""The key `encoding`, by which a section says that its files are not in UTF-8."""

from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import PlainValidator, ValidationInfo, field_validator, model_validator

from crs_assets.core.readers.files import EncodedPath, suffix_of
from crs_assets.core.settings.fields import Section, SourceFile, invalid_at
from crs_assets.errors import suggestion

_NOT_COVERED_BY_ONE_NAME = (".json", ".jsonl", ".parquet")
"""JSON is UTF-8 by its standard, so beside a table in another encoding it nearly always is."""


def _known_encoding(name: Any) -> str:
    try:
        "a".encode(name)
    except (LookupError, TypeError, ValueError):
        raise ValueError(
            f"'{name}' is no encoding. Write one such as gbk, cp1252 or utf-16"
        ) from None
    return str(name)


def _encodings(written: Any) -> str | dict[str, str]:
    if isinstance(written, dict):
        return {str(key): _known_encoding(name) for key, name in written.items()}
    return _known_encoding(written)


class NamesTextFiles(Section):
    """A section whose own keys name files of text, and which can say how they are encoded."""

    encoding: Annotated[str | dict[str, str], PlainValidator(_encodings)] | None = None
    """The encoding of all its files but JSON ones, or that of each file by the key that names it.

    As a base class's field, it is validated before the fields that name the files.
    """

    @field_validator("*")
    @classmethod
    def _a_file_gets_its_encoding(cls, file: Any, info: ValidationInfo) -> Any:
        if not (isinstance(file, SourceFile) and file.path and file.path.is_file()):
            return file
        name = info.data.get("encoding")
        if isinstance(name, dict):
            name = name.get(info.field_name)
        elif suffix_of(file.path) in _NOT_COVERED_BY_ONE_NAME:
            return file
        return replace(file, path=EncodedPath.of(file.path, name), encoding=name) if name else file

    @model_validator(mode="after")
    def _each_encoding_has_a_file(self) -> Self:
        files = {key: file for key, file in self if isinstance(file, SourceFile) and file.path}
        encoded = [key for key, file in files.items() if file.encoding]
        if self.encoding and not files:
            raise invalid_at(("encoding",), "no file of your own is named beside it. Remove it")
        if isinstance(self.encoding, str) and not encoded:
            example = f"encoding: {{{next(iter(files))}: {self.encoding}}}"
            raise invalid_at(("encoding",), f"one name covers no JSON file. Write `{example}`")
        for key in self.encoding if isinstance(self.encoding, dict) else ():
            if key not in encoded:
                hint = suggestion(key, files.keys() - {key})
                raise invalid_at(("encoding", key), f"this key names no text file of yours. {hint}")
        return self
