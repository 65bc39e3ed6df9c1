"""The JSON schemas that a user gives for an answer or for a tool's arguments."""

import copy
import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, PydanticUserError, ValidationError

from crs_assets.errors import InputError

Schema = Mapping[str, Any] | type[BaseModel]
"""A JSON schema, or a pydantic model that stands for one."""

_FIELDS = 'Write fields as {"type": "object", "properties": {NAME: {"type": …}}}.'
_FENCED = re.compile(r"```(?:json)?\s*(.*?)\s*```", re.DOTALL)
_NAMED_PARTS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_LISTED_PARTS = ("anyOf", "oneOf", "allOf", "prefixItems")
_SINGLE_PARTS = ("items", "additionalProperties", "contains", "not", "if", "then", "else")
_STRICT_KEYWORDS = {
    *("type", "title", "description", "enum", "const", "anyOf", "$ref", "$defs", "definitions"),
    *("properties", "required", "additionalProperties", "items", "minItems", "maxItems"),
    *("pattern", "minLength", "maxLength", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
}
"""The keywords that OpenAI's strict mode takes, whatever their values."""


def schema_text(schema: object, what: str) -> str:
    """Check a schema, and write it as JSON. The order of its fields is kept, as models follow it.

    `what` names the schema in an error.
    """
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        return _text_of_model(schema)
    if not isinstance(schema, Mapping):
        raise InputError(
            f"{what} must be a JSON Schema as a dict, or a pydantic model's class, "
            f"and not {type(schema).__name__}."
        )
    text = as_json(dict(schema), what)
    if problem := _schema_problem(text):
        raise InputError(f"{what} is no valid JSON Schema: {problem}")
    return text


def as_json(value: object, what: str) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} cannot be written as JSON: {error}.") from None


def parse(text: str, schema: Schema) -> Any:
    """Read an answer as the value that a schema describes, or raise ValueError with the reason."""
    fenced = _FENCED.fullmatch(text := text.strip())
    text = fenced[1] if fenced else text
    try:
        value = json.loads(text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"The reply is not JSON: {error}.") from None
    if isinstance(schema, Mapping):
        if problem := misfit(value, schema):
            raise ValueError(f"The reply does not fit the schema: {problem}")
        return value
    try:
        return schema.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(["$", *map(str, first["loc"])])
        raise ValueError(f"The reply does not fit the schema: {place}: {first['msg']}.") from None


def misfit(value: Any, schema: Mapping[str, Any]) -> str | None:
    """Say where and why a value does not fit a schema, or return None if it fits."""
    from jsonschema.exceptions import best_match

    error = best_match(_validator_class(schema)(dict(schema)).iter_errors(value))
    return None if error is None else f"{error.json_path}: {error.message}."


def is_strict(schema: dict[str, Any]) -> bool:
    """Whether OpenAI's strict mode takes this schema. It refuses a request with any other."""
    return schema.get("type") == "object" and all(map(_is_strict_part, parts_of(schema)))


def moved_to(schema: dict[str, Any], pointer: str) -> dict[str, Any]:
    """Copy a schema for a place inside another, so that its references still find their parts."""
    moved = copy.deepcopy(schema)
    for keyword in ("$id", "$schema"):
        moved.pop(keyword, None)
    for part in parts_of(moved):
        if (reference := part.get("$ref", "")) == "#" or reference.startswith("#/"):
            part["$ref"] = pointer + reference[1:]
    return moved


def _is_strict_part(part: dict[str, Any]) -> bool:
    if not _STRICT_KEYWORDS.issuperset(part) or part.keys().isdisjoint(("type", "anyOf", "$ref")):
        return False
    if "$ref" in part:
        return len(part) == 1
    kinds = part.get("type", ())
    if "array" in kinds and not isinstance(part.get("items"), dict):
        return False
    needs_all = set(part.get("required", ())) == set(part.get("properties", ()))
    return "object" not in kinds or (needs_all and part.get("additionalProperties") is False)


@lru_cache(maxsize=256)
def _text_of_model(model: type[BaseModel]) -> str:
    """Write a model's schema so that an answer has every field and no other, for strict mode."""
    try:
        schema = model.model_json_schema()
    except PydanticUserError as error:
        raise InputError(f"{model.__name__} has no JSON Schema: {error.message}") from None
    for part in parts_of(schema):
        part.pop("default", None)
        if "properties" in part:
            part["required"] = list(part["properties"])
            part.setdefault("additionalProperties", False)
    return as_json(schema, f"The schema of {model.__name__}")


@lru_cache(maxsize=256)
def _schema_problem(text: str) -> str | None:
    from jsonschema import SchemaError
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    schema = json.loads(text)
    try:
        _validator_class(schema).check_schema(schema)
    except SchemaError as error:
        return f"{error.json_path}: {error.message}."
    # A dict of fields and their types is a valid schema too, but one that anything fits.
    if schema and schema.keys().isdisjoint(_validator_class(schema).VALIDATORS):
        return f"'{next(iter(schema))}' is no keyword that limits a value. {_FIELDS}"
    # This registry is empty, so a reference to another file is refused, and never fetched.
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
    for reference in (part["$ref"] for part in parts_of(schema) if "$ref" in part):
        try:
            resolver.lookup(reference)
        except Unresolvable:
            return f"`$ref` names {reference!r}, which is not in the schema. Put it under `$defs`."
    return None


def _validator_class(schema: Mapping[str, Any]) -> Any:
    from jsonschema import Draft202012Validator, validators

    names_a_draft = isinstance(schema.get("$schema"), str)
    return validators.validator_for(schema if names_a_draft else {}, Draft202012Validator)


def parts_of(schema: object) -> Iterator[dict[str, Any]]:
    """Yield a schema and every schema inside it."""
    if not isinstance(schema, dict):
        return
    yield schema
    inner = [schema.get(keyword) for keyword in _SINGLE_PARTS]
    inner += [part for keyword in _LISTED_PARTS for part in schema.get(keyword, ())]
    inner += [part for keyword in _NAMED_PARTS for part in schema.get(keyword, {}).values()]
    for part in inner:
        yield from parts_of(part)


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is no JSON value")
