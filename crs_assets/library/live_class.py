"""A class that is already in this process, such as a notebook's, as an entry of `models`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from pydantic import JsonValue, TypeAdapter, ValidationError

from crs_assets.core.settings.plugins import Plugin
from crs_assets.errors import InputError, suggestion
from crs_assets.recommenders.rankers.python import PythonSpec
from crs_assets.study.components.trainable import Trainable
from crs_assets.study.study import Study


@dataclass(frozen=True)
class LiveClass(Plugin):
    """A class that needs no import, and whose exceptions are not turned into messages."""

    made: type[Any]

    def __str__(self) -> str:
        return self.name

    @property
    def identity(self) -> str:
        return self.name

    @property
    def files(self) -> list[Path]:
        return []

    def load(self) -> Any:
        return self.made

    def describe(self, error: BaseException) -> NoReturn:
        """Raise the error again, so that its caller gets the traceback and can debug it."""
        raise error


def entry_for(
    made: type[Any], options: Mapping[str, Any] | None, uses: Mapping[str, str] | None, study: Study
) -> PythonSpec:
    """Make and check the entry that a study's file would have for a class."""
    if made is str:
        raise InputError("Give the class or an object, and not a name. `run` scores a study's own.")
    if not (hasattr(made, "rank") or hasattr(made, "rank_batch")):
        raise InputError(f"A recommender needs a method `rank`, and {made.__name__} has none.")
    plugin = LiveClass(made.__module__, Path(), made.__name__, made)
    written = {"backend": "python", "class": plugin, "uses": uses}
    try:
        entry = PythonSpec.model_validate(written)
    except ValidationError:
        raise InputError("`uses` must give the key of a model or a pool for each name.") from None
    # They are Python's values already, so no text in them is taken for a file of the study.
    entry = entry.model_copy(update={"options": dict(options or {})})
    for argument, key in entry.uses.items():
        if key not in study.entries:
            hint = suggestion(key, study.entries)
            raise InputError(f"uses.{argument}: '{key}' is not among the models or pools. {hint}")
    for location, problem in entry.problems_with_uses(study):
        raise InputError(f"{'.'.join(map(str, location))}: {problem}")
    return entry


def trainable_for(entry: PythonSpec) -> Trainable | None:
    """Give the entry of `baselines` that a study would add for a class, if it would fit it."""
    trainables, options = dict[str, Trainable](), dict(entry.options)
    seed = {"seed": options.pop("seed")} if "seed" in options else {}
    try:
        entry.model_copy(update={"options": seed}).with_weights("class", [], trainables)
        if trainables:
            TypeAdapter(dict[str, JsonValue]).validate_python(options)
    except ValidationError as invalid:
        raise InputError(
            f"options.{invalid.errors()[0]['loc'][0]}: a class that is fitted takes only what a "
            "study's file could give it. For other values, use `construct` and call `fit` yourself."
        ) from None
    as_given = {"plugin": entry.plugin, "options": options}
    return next((each.model_copy(update=as_given) for each in trainables.values()), None)
