"""Numbers such as 1e-3, which YAML 1.1 and so PyYAML take for text.

A document keeps one as a `WrittenNumber`, which is text. A section makes it a number unless its key
takes text, so that an id or a revision such as 12e4 stays as it was written.
"""

import math
import re
from functools import cache
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import yaml
from pydantic import BaseModel, JsonValue

_NUMBER = re.compile(r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)[eE][-+]?[0-9]{1,3}|\.[0-9]+)")


class WrittenNumber(str):
    """Text without quotes that is a number in YAML 1.2, as it is in Python and JSON."""


def looks_like_a_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text)) and math.isfinite(float(text))


def with_numbers(value: Any) -> Any:
    """Copy a setting, with a float in place of each `WrittenNumber`."""
    if isinstance(value, dict):
        return {key: with_numbers(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(with_numbers, value))
    return float(value) if isinstance(value, WrittenNumber) else value


@cache
def keys_for_numbers(section: type[BaseModel]) -> set[str]:
    """The keys whose values may hold numbers. A section inside one decides for its own keys."""
    fields = section.model_fields.items()
    return {each.alias or name for name, each in fields if _takes_numbers(each.annotation)}


def _takes_numbers(annotation: Any) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _takes_numbers(arguments[0])
    if origin in (Union, UnionType, list, tuple):
        return any(map(_takes_numbers, arguments))
    if arguments:  # A mapping's keys are always text.
        return _takes_numbers(arguments[-1])
    return annotation in (int, float, Any, JsonValue, dict, list)


class _Dumper(yaml.SafeDumper):
    """Writes text that looks like a number in quotes, and a `WrittenNumber` without."""

    def text(self, text: str) -> yaml.Node:
        needs_quotes = looks_like_a_number(text) and not isinstance(text, WrittenNumber)
        style = "'" if needs_quotes else None
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), style)


_Dumper.add_multi_representer(str, _Dumper.text)
_Dumper.add_representer(str, _Dumper.text)


def yaml_text(settings: Any, allow_unicode: bool = False) -> str:
    """Write settings as YAML that this package reads back with the same types."""
    return yaml.dump(settings, Dumper=_Dumper, sort_keys=False, allow_unicode=allow_unicode)
