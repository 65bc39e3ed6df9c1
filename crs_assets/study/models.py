"""The `models` section of a study file, and the backends that call no language model."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, JsonValue, field_validator

from crs_assets.settings.fields import Count, DataFile, File, ImportPath, Key, Positive, Section
from crs_assets.study.baselines import BaselineName
from crs_assets.study.live_models import LiveSpec
from crs_assets.study.model_base import ModelBase


class StoredAnswers(ModelBase):
    operational: ClassVar[set[str]] = ModelBase.operational | {"context_length"}

    context_length: Count | None = None
    """Where the program that got these answers cut its prompts. Only the audit reads it."""


class FileSpec(StoredAnswers):
    backend: Literal["file"]
    path: DataFile
    missing: Literal["error", "empty"] = "error"


class PythonSpec(ModelBase):
    is_language_model: ClassVar[bool] = False
    runs_users_code: ClassVar[bool] = True

    backend: Literal["python"]
    plugin: ImportPath = Field(alias="class")
    options: dict[str, JsonValue] = Field(default={})


class ArchiveSpec(StoredAnswers):
    backend: Literal["archive"]
    model: str
    answers: list[File] = Field(default_factory=list)
    stability_answers: list[File] = Field(default_factory=list)
    case_order: File | None = None


class BaselineSpec(ModelBase):
    is_language_model: ClassVar[bool] = False

    backend: Literal["baseline"]
    model: BaselineName


class GraphSpec(ModelBase):
    is_language_model: ClassVar[bool] = False

    backend: Literal["graph"]


class PoolOrderSpec(ModelBase):
    """Answers with the pool as it is, which puts any retriever on the leaderboard."""

    is_language_model: ClassVar[bool] = False

    backend: Literal["pool"]


class Member(Section):
    model: Key
    pool: Key | None = None
    """By default that of the fusion's cell."""
    weight: Positive = 1.0


class FusionSpec(ModelBase):
    is_language_model: ClassVar[bool] = False

    backend: Literal["fusion"]
    of: Annotated[list[Member], Field(min_length=2)]

    @property
    def members(self) -> list[Member]:
        return self.of

    @field_validator("of", mode="before")
    @classmethod
    def _a_key_stands_for_its_model(cls, members: Any) -> Any:
        if not isinstance(members, list):
            return members
        return [{"model": each} if isinstance(each, str) else each for each in members]


ModelSpec = Annotated[
    ArchiveSpec
    | BaselineSpec
    | FileSpec
    | FusionSpec
    | GraphSpec
    | PoolOrderSpec
    | PythonSpec
    | LiveSpec,
    Field(discriminator="backend"),
]
