"""The `models` section of a study file: one class for each backend."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from crs_assets.study.fields import Amount, Count, File, Index, Keys, Pretrained, Section
from crs_assets.study.pools import BaselineName


class ModelBase(Section):
    is_language_model: ClassVar[bool] = True
    operational: ClassVar[set[str]] = {"pools", "max_temperature"}
    """Keys that decide which cells run and how fast, but not what any answer is."""

    pools: Keys | None = None
    max_temperature: Amount | None = None

    @property
    def answer_settings(self) -> dict[str, Any]:
        return {key: value for key, value in self if key not in self.operational}


class ArchiveSpec(ModelBase):
    backend: Literal["archive"]
    model: str
    answers: list[File] = Field(default_factory=list)
    stability_answers: list[File] = Field(default_factory=list)
    case_order: File | None = None


class BaselineSpec(ModelBase):
    is_language_model: ClassVar[bool] = False

    backend: Literal["baseline"]
    model: Annotated[BaselineName, BeforeValidator(lambda name: str(name).lower())]


class LiveBase(ModelBase):
    temperature: Amount = 0.0
    max_tokens: Count = 256


class TransformersSpec(LiveBase):
    operational: ClassVar[set[str]] = LiveBase.operational | {"device", "batch_size"}

    backend: Literal["transformers"]
    model: Pretrained
    revision: str | None = None
    dtype: Literal["float32", "bfloat16", "float16"] = "float32"
    seed: Index = 42
    device: str | None = None
    batch_size: Count = 32


LiveSpec = TransformersSpec
ModelSpec = Annotated[ArchiveSpec | BaselineSpec | LiveSpec, Field(discriminator="backend")]
