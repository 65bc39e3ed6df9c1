"""A YAML file that remembers where each key was written, so that errors can name the line."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from crs_assets.core.settings.fields import written_in
from crs_assets.core.settings.numbers import looks_like_a_number
from crs_assets.core.settings.yaml_slips import slip_in, syntax_error
from crs_assets.errors import InputError

Location = tuple[str | int, ...]
_MOST_VALUES, _MOST_CHARACTERS, _MOST_LEVELS = 100_000, 10_000_000, 100


@dataclass
class Document:
    path: Path
    data: dict[str, Any] = field(default_factory=dict)
    places: dict[Location, str] = field(default_factory=dict)

    def describe(self, location: Location, problem: str) -> str:
        """Prefix a problem with its file, line and key, or the nearest key that was written."""
        written = (location[:length] for length in range(len(location), 0, -1))
        place = next((self.places[key] for key in written if key in self.places), str(self.path))
        key = ".".join(map(str, location))
        return f"{place}: {key}: {problem}" if key else f"{place}: {problem}"

    def error(self, location: Location, problem: str) -> InputError:
        return InputError(self.describe(location, problem))


def read_document(path: Path) -> Document:
    document = Document(path)
    try:
        root = yaml.compose(bounded_yaml(path), yaml.CSafeLoader)
        if not isinstance(root, yaml.MappingNode):
            raise InputError(f"{path}: it must be a mapping, such as `key: value`.")
        document.data = _convert(root, (), document)
    except yaml.MarkedYAMLError as error:
        raise syntax_error(path, error) from None
    except yaml.YAMLError:
        raise InputError(f"{path}: this is not readable text. Save it as UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path}: its aliases are nested too deeply.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    return document


def bounded_yaml(path: Path) -> bytes:
    """Read a YAML file, unless it would be huge with its aliases and merges written out.

    It adds up sizes from the parser's events, so nothing is expanded to find that out.
    """
    with path.open("rb") as file:
        content = file.read(_MOST_CHARACTERS + 1)
    if len(content) > _MOST_CHARACTERS:
        raise InputError(f"{path}: it has more than {_MOST_CHARACTERS:,} bytes, the limit.")
    n_values = n_characters = 0
    anchored: dict[str | None, tuple[int, int]] = {}
    opened: list[tuple[str | None, int, int]] = []
    for event in yaml.parse(content, yaml.CSafeLoader):
        problem = None
        if isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, *_ in opened):
                problem = "this value contains itself"
            values, characters = anchored.get(event.anchor, (0, 0))
            n_values, n_characters = n_values + values, n_characters + characters
        elif isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor], problem = (1, len(event.value)), slip_in(event)
            n_values, n_characters = n_values + 1, n_characters + len(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, n_values, n_characters))
            n_values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values, characters = opened.pop()
            anchored[anchor] = n_values - values, n_characters - characters
        if n_values > _MOST_VALUES:
            problem = f"it expands to more than {_MOST_VALUES:,} keys and values, the limit"
        elif n_characters > _MOST_CHARACTERS:
            problem = f"it expands to more than {_MOST_CHARACTERS:,} characters, the limit"
        elif len(opened) > _MOST_LEVELS:
            problem = f"it is nested more than {_MOST_LEVELS} levels deep, the limit"
        if problem and event.start_mark:
            raise InputError(f"{path}:{event.start_mark.line + 1}: {problem}.")
    return content


def _convert(node: yaml.Node, location: Location, document: Document) -> Any:
    if isinstance(node, yaml.MappingNode):
        return _convert_mapping(node, location, document)
    if isinstance(node, yaml.SequenceNode):
        return [_child(item, item, (*location, n), document) for n, item in enumerate(node.value)]
    if node.tag.endswith((":str", ":timestamp")):
        is_number = not getattr(node, "style", None) and looks_like_a_number(node.value)
        return written_in(document.path.resolve().parent, node.value, is_number)
    try:
        return yaml.constructor.SafeConstructor().construct_object(node)
    except (ValueError, KeyError):
        raise document.error(location, f"cannot read '{node.value}'.") from None


def _convert_mapping(node: yaml.MappingNode, location: Location, document: Document) -> Any:
    merged: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key, value in node.value:
        name = str(key.value)  # As written, so that `no` and `4.10` stay names.
        if ":" in name:  # An import path, such as a key of `baselines`.
            name = written_in(document.path.resolve().parent, name)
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


Model = TypeVar("Model", bound=BaseModel)


def validated(model: type[Model], document: Document, **context: Any) -> Model:
    """Validate a document. Validators find its folder, and any further `context`, in theirs."""
    try:
        context["folder"] = document.path.resolve().parent
        return model.model_validate(document.data, context=context)
    except ValidationError as invalid:
        # A misspelt key may also cause other errors, and the misspelling is the better message.
        first = min(invalid.errors(), key=lambda error: "unknown key" not in error["msg"])
        raise InputError(_describe(document, first)) from None


def _describe(document: Document, error: ErrorDetails) -> str:
    match error["type"]:
        case "missing":
            problem = "this key is required. Add it."
        case "model_type" | "model_attributes_type" | "dict_type":
            problem = "must be a mapping of keys to values."
        case "too_short":
            problem = "needs at least one entry."
        case _:
            problem = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    location = _written_location(document.data, error)
    return document.describe(location, problem if problem[-1] in ".?" else f"{problem}.")


def _written_location(data: Any, error: ErrorDetails) -> Location:
    """Pydantic's location without the names that it gives to the branches of a union."""
    kept: list[str | int] = []
    for position, step in enumerate(error["loc"], start=1):
        is_key = isinstance(data, dict) and step in data
        if is_key or (isinstance(data, list) and isinstance(step, int)):
            data = data[step]
            kept.append(step)
        elif error["type"] == "missing" and position == len(error["loc"]):
            kept.append(step)
    return tuple(kept)
