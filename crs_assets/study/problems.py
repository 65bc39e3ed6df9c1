"""Turns what is wrong with a study into messages that name the line and the cure."""

from collections.abc import Iterator
from typing import Annotated, Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from crs_assets.components.metric_registry import leaderboard_schema
from crs_assets.errors import InputError, suggestion
from crs_assets.settings.document import Document, Location
from crs_assets.storage.tables import inputs, results
from crs_assets.study.adapters import PackedAdapter, TrainedAdapter
from crs_assets.study.baseline_problems import broken_baselines
from crs_assets.study.baselines import (
    BaselineSettings,
    RecBoleSpec,
)
from crs_assets.study.live_models import TransformersSpec, VllmSpec
from crs_assets.study.models import FusionSpec
from crs_assets.study.pipeline_parts import broken_pipelines
from crs_assets.study.protocol_problems import broken_protocol
from crs_assets.study.study import Study

Model = TypeVar("Model", bound=BaseModel)


def validated(model: type[Model], document: Document) -> Model:
    try:
        return model.model_validate(
            document.data, context={"folder": document.path.resolve().parent}
        )
    except ValidationError as invalid:
        # A misspelt key is also a missing one, and the misspelling is the better message.
        first = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
        raise InputError(_describe(model, document, first)) from None


def _describe(model: type[BaseModel], document: Document, error: ErrorDetails) -> str:
    location = _written_location(document.data, error)
    context = error.get("ctx", {})
    kind = str(context.get("discriminator", "")).strip("'")
    match error["type"]:
        case "extra_forbidden":
            known = _keys_at(model, error["loc"][:-1])
            problem = f"unknown key. {suggestion(str(location[-1]), known)}"
        case "missing":
            problem = "this key is required. Add it."
        case "union_tag_not_found":
            problem = f"add the key `{kind}`."
        case "union_tag_invalid":
            choices = context["expected_tags"].replace("'", "").split(", ")
            location = (*location, kind)
            problem = f"'{context['tag']}' is not known. {suggestion(context['tag'], choices)}"
        case "model_type" | "model_attributes_type" | "dict_type":
            problem = "must be a mapping of keys to values."
        case "too_short":
            problem = "needs at least one entry."
        case _:
            problem = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return document.describe(location, problem if problem[-1] in ".?" else f"{problem}.")


def broken_references(study: Study) -> Iterator[tuple[Location, str]]:
    for location, name, section in _references(study):
        known = getattr(study, section)
        if name not in known:
            yield location, f"'{name}' is not among the {section}. {suggestion(name, known)}"
    for key in study.stability_models:
        if key in study.models and not study.models[key].is_language_model:
            yield ("stability", "models"), f"'{key}' has no temperature. Take it out of this list."
    fusions = {key: model for key, model in study.models.items() if isinstance(model, FusionSpec)}
    for key in (key for key in fusions if any(each.model in fusions for each in fusions[key].of)):
        yield ("models", key, "of"), "a fusion cannot be a member. List its members instead."
    if (test := study.significance) and test.baseline in study.models:
        listed = study.models[test.baseline].pools
        if listed is not None and test.pool not in listed:
            yield ("significance", "pool"), f"add '{test.pool}' to the pools of '{test.baseline}'."
    yield from broken_protocol(study)
    yield from broken_baselines(study)
    yield from _broken_adapters(study)
    yield from broken_pipelines(study)
    yield from _broken_figures(study)


def _broken_adapters(study: Study) -> Iterator[tuple[Location, str]]:
    for key, model in study.models.items():
        name, given = study.adapter_of(key) or "", getattr(model, "adapter", None)
        if study.adapters and given and not (name or given.folder or "/" in given.name):
            hint = suggestion(given.name, study.adapters)
            yield ("models", key, "adapter"), f"'{given.name}' is not among the adapters. {hint}"
        if not isinstance(adapter := study.adapters.get(name), TrainedAdapter):
            continue
        if (pool := study.pools.get(adapter.pool)) is None:
            hint = suggestion(adapter.pool, study.pools)
            yield ("adapters", name, "pool"), f"'{adapter.pool}' is not among the pools. {hint}"
        elif pool.retriever not in ("semantic", "dense", "lexical"):
            problem = "choose a semantic, dense or lexical pool. A baseline has seen the targets."
            yield ("adapters", name, "pool"), problem
        assert isinstance(model, TransformersSpec | VllmSpec)
        if (model.model, model.revision) != (adapter.base, adapter.revision):
            problem = f"must be '{adapter.base.name}', at the revision that '{name}' is trained on."
            yield ("models", key, "model"), problem


def _references(study: Study) -> Iterator[tuple[Location, str, str]]:
    for key, model in study.models.items():
        yield from ((("models", key, "pools"), pool, "pools") for pool in model.pools or [])
        for member in model.of if isinstance(model, FusionSpec) else ():
            yield ("models", key, "of"), member.model, "models"
            yield from [(("models", key, "of"), member.pool, "pools")] if member.pool else []
    if study.stability:
        yield ("stability", "pool"), study.stability.pool, "pools"
        yield from ((("stability", "models"), key, "models") for key in study.stability_models)
    if study.significance:
        yield ("significance", "baseline"), study.significance.baseline, "models"
        yield ("significance", "pool"), study.significance.pool, "pools"


def _broken_figures(study: Study) -> Iterator[tuple[Location, str]]:
    for index, figures in enumerate(study.published.figures if study.published else []):
        location = ("published", "figures", index)
        tables = leaderboard_schema(), results.STABILITY, inputs.POOL_QUALITY
        known = {table.name: table.columns for table in tables}[figures.table]
        for metric in set(figures.metrics) - set(known):
            yield (*location, "metrics"), f"no column '{metric}'. {suggestion(metric, known)}"
        columns = figures.key_columns + figures.metrics
        for number, row in enumerate(figures.rows):
            values = row[len(figures.key_columns) :]
            if len(row) != len(columns) or any(isinstance(value, str) for value in values):
                yield (*location, "rows", number), f"a row is [{', '.join(columns)}]."


def _written_location(data: Any, error: ErrorDetails) -> Location:
    """Pydantic's location without the names that it gives to the branches of a union."""
    kept: list[str | int] = []
    for position, step in enumerate(error["loc"], start=1):
        if (isinstance(data, dict) and step in data) or (
            isinstance(data, list) and isinstance(step, int)
        ):
            data = data[step]  # type: ignore[index]
            kept.append(step)
        elif error["type"] == "missing" and position == len(error["loc"]):
            kept.append(step)
    return tuple(kept)


def _keys_at(annotation: Any, location: Location) -> list[str]:
    """The keys that the section at one of pydantic's locations accepts."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        if not location:
            keys = [field.alias or name for name, field in fields.items()]
            return [*keys, "extends"] if annotation is Study else keys
        if location[0] in fields:
            return _keys_at(fields[str(location[0])].annotation, location[1:])
        if annotation is BaselineSettings:
            return _keys_at(RecBoleSpec, location[1:])
        if location[0] == {TrainedAdapter: "trained", PackedAdapter: "packed"}.get(annotation):
            return _keys_at(annotation, location[1:])
        tag = fields.get("backend") or fields.get("format")
        matches = tag and get_args(tag.annotation) == location[:1]
        return _keys_at(annotation, location[1:]) if matches else []
    arguments = get_args(annotation)
    if get_origin(annotation) in (dict, list):
        return _keys_at(arguments[-1], location[1:])
    branches = arguments[:1] if get_origin(annotation) is Annotated else arguments
    return [key for branch in branches for key in _keys_at(branch, location)]
