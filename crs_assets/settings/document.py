"""A YAML file as plain data that remembers where each key was written."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from crs_assets.errors import InputError
from crs_assets.settings.fields import Written

Location = tuple[str | int, ...]
_MOST_VALUES = 100_000


@dataclass
class Document:
    path: Path
    data: dict[str, Any] = field(default_factory=dict)
    places: dict[Location, str] = field(default_factory=dict)

    def describe(self, location: Location, problem: str) -> str:
        """Name the file, the line and the key, going by the nearest key that was written."""
        written = (location[:length] for length in range(len(location), 0, -1))
        place = next((self.places[key] for key in written if key in self.places), str(self.path))
        key = ".".join(map(str, location))
        return f"{place}: {key}: {problem}" if key else f"{place}: {problem}"

    def error(self, location: Location, problem: str) -> InputError:
        return InputError(self.describe(location, problem))


def read_document(path: Path) -> Document:
    document = Document(path)
    try:
        root = yaml.compose(path.read_bytes(), yaml.CSafeLoader)
        if not isinstance(root, yaml.MappingNode):
            raise InputError(f"{path}: it must be a mapping, such as `key: value`.")
        document.data = _convert(root, (), document)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}:{line}: this is not valid YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: this is not readable text. Save it as UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path}: it is nested too deeply, or contains itself.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    return document


def _convert(node: yaml.Node, location: Location, document: Document) -> Any:
    if len(document.places) > _MOST_VALUES:
        raise InputError(f"{document.path}: it expands to more than {_MOST_VALUES:,} values.")
    if isinstance(node, yaml.MappingNode):
        return _convert_mapping(node, location, document)
    if isinstance(node, yaml.SequenceNode):
        return [_child(item, item, (*location, n), document) for n, item in enumerate(node.value)]
    if node.tag.endswith((":str", ":timestamp")):
        written = Written(node.value)
        written.folder = document.path.resolve().parent
        return written
    try:
        return yaml.constructor.SafeConstructor().construct_object(node)
    except (ValueError, KeyError):
        raise document.error(location, f"cannot read '{node.value}'.") from None


def _convert_mapping(node: yaml.MappingNode, location: Location, document: Document) -> Any:
    merged: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key, value in node.value:
        name = str(key.value)  # As written, so that `no` and `4.10` stay names.
        if name == "<<":
            for other in value.value[::-1] if isinstance(value, yaml.SequenceNode) else [value]:
                if not isinstance(other, yaml.MappingNode):
                    raise document.error(location, "`<<` can only merge a mapping.")
                merged |= _convert(other, location, document)
            continue
        converted = _child(key, value, (*location, name), document)
        if name in own:
            raise document.error((*location, name), "this key is given twice. Keep one.")
        own[name] = converted
    return merged | own


def _child(start: yaml.Node, node: yaml.Node, location: Location, document: Document) -> Any:
    document.places[location] = f"{document.path}:{start.start_mark.line + 1}"
    return _convert(node, location, document)
