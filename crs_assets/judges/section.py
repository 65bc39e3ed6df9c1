"""An entry of the study file's section `judges`."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from crs_assets.core.settings.fields import (
    Count,
    DataFile,
    File,
    ImportPath,
    Key,
    Keys,
    Labelled,
    invalid_at,
)
from crs_assets.core.settings.options import Options
from crs_assets.errors import suggestion
from crs_assets.judges.aspects import ASPECTS, Level, Scale, aspect_named, rubric_of

_KEYS_BY_KIND = {
    "model": ("prompt", "probabilities", "cases_at_once"),
    "class": ("uses", "options", "cases_at_once", "learns_from"),
    "scores": (),
}


def _aspect(written: str) -> str:
    if (name := aspect_named(written)) not in ASPECTS:
        raise ValueError(f"'{written}' is not an aspect. {suggestion(written, ASPECTS)}")
    return name


def _two_ends(written: Any) -> Any:
    are_whole = isinstance(written, list | tuple) and all(type(end) is int for end in written)
    if not are_whole or len(written) != 2 or not 0 < written[1] - written[0] <= 100:
        raise ValueError("must be the lowest and the highest grade, such as [0, 2] or [1, 100]")
    return written


class JudgeSpec(Labelled):
    """A judge: a language `model` with a rubric, a `class`, or a file of `scores`."""

    model: Key | None = None
    prompt: File | None = None
    probabilities: bool = True
    plugin: ImportPath | None = Field(None, alias="class")
    uses: dict[str, Key] = Field(default={})
    options: Options = Field(default={})
    cases_at_once: Annotated[Count, Field(le=1024)] | None = None
    learns_from: DataFile | None = None
    """The labelled conversations for a class that has `fit`. The study fills in the default."""
    scores: DataFile | None = None
    aspect: Annotated[str, AfterValidator(_aspect)] | None = None
    """One of CRSArena-Eval's. It gives the level, the scale, a rubric and labels to learn from."""
    level: Level
    scale: Annotated[Scale, BeforeValidator(_two_ends)]
    human: DataFile | None = None
    pipelines: Keys | None = None

    @model_validator(mode="before")
    @classmethod
    def _an_aspect_gives_level_and_scale(cls, data: Any) -> Any:
        name = aspect_named(str(data.get("aspect"))) if isinstance(data, dict) else None
        if name not in ASPECTS:
            return data
        level, scale = ASPECTS[name]
        if data.get("level") not in (None, level):
            raise invalid_at(("level",), f"{name} is an aspect of a {level}. Remove this key")
        return data | {"level": level, "scale": data.get("scale") or list(scale)}

    @model_validator(mode="after")
    def _keys_fit_the_kind(self) -> Self:
        given = {"class" if key == "plugin" else key for key in self.model_fields_set}
        if len(kinds := [kind for kind in _KEYS_BY_KIND if kind in given]) != 1:
            raise ValueError("a judge needs exactly one of `model`, `class` and `scores`")
        others = {key for keys in _KEYS_BY_KIND.values() for key in keys}
        for key in sorted(given & others - set(_KEYS_BY_KIND[kinds[0]])):
            raise invalid_at((key,), f"it is not for a judge with `{kinds[0]}`. Remove this key")
        if self.model and not (self.prompt or self.aspect):
            raise ValueError("add the rubric as `prompt`, or an `aspect` for a built-in rubric")
        if self.prompt and not self.prompt.path:
            raise invalid_at(("prompt",), "must be the path of a prompt file")
        is_rescaled = self.aspect and self.scale != ASPECTS[self.aspect].scale
        if is_rescaled and self.model and not self.prompt:
            raise invalid_at(("scale",), "the built-in rubric has its own. Remove this key")
        return self

    @property
    def citations(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("joko2026face",) if self.aspect else ()

    @property
    def rubric(self) -> Path | None:
        if not self.model:
            return None
        return self.prompt.path if self.prompt else rubric_of(str(self.aspect))

    @property
    def used_keys(self) -> list[str]:
        """The keys of the models and pools on which the judge gets handles."""
        return [self.model] if self.model else list(self.uses.values())
