"""The backends that call a language model, as a study file sets them."""

import re
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    ValidationInfo,
    field_validator,
    model_validator,
)

from crs_assets.settings.fields import (
    Address,
    Amount,
    Count,
    Index,
    Positive,
    Pretrained,
    Section,
    Weights,
)
from crs_assets.study.crag import CragSpec
from crs_assets.study.model_base import ModelBase

Dtype = Literal["float32", "bfloat16", "float16"]

_OWN_FIELDS = {
    *("model", "messages", "temperature", "max_tokens", "max_completion_tokens", "n", "stream"),
    *("api_base", "base_url", "timeout", "max_retries", "num_retries", "caching", "mock_response"),
    *("drop_params", "additional_drop_params", "truncate_prompt_tokens"),
}
_SECRET_OPTION = re.compile(r"(api|access)_key|secret|password|credentials|headers|(^|_)token$")


class Consensus(Section):
    samples: Annotated[Count, Field(ge=2)] = 5
    shuffle: bool = False


class LiveBase(ModelBase):
    calls_a_model: ClassVar[bool] = True

    temperature: Amount = 0.0
    max_tokens: Count = 256
    decoding: Literal["free", "constrained", "likelihood"] = "free"
    consensus: Consensus | None = None
    crag: CragSpec | None = None

    @model_validator(mode="after")
    def _likelihoods_need_the_weights(self) -> Self:
        if self.decoding == "likelihood" and isinstance(self, ServedBase):
            raise ValueError("`decoding: likelihood` needs `backend: transformers`")
        if self.decoding == "likelihood" and self.consensus:
            raise ValueError("likelihoods are the same every time, so remove `consensus`")
        if self.decoding == "constrained" and "response_format" in getattr(self, "options", {}):
            raise ValueError("`decoding: constrained` sets `response_format`. Remove that option")
        if self.crag and (self.decoding != "free" or self.consensus):
            raise ValueError("`crag` has prompts of its own. Remove `decoding` and `consensus`")
        return self

    @property
    def needs_candidates(self) -> bool:
        return self.decoding != "free" or bool(self.consensus and self.consensus.shuffle)

    @property
    def sees_pool_in_order(self) -> bool:
        return self.decoding != "likelihood" and not (self.consensus and self.consensus.shuffle)


class TransformersSpec(LiveBase):
    operational: ClassVar[set[str]] = LiveBase.operational | {"device", "batch_size"}

    backend: Literal["transformers"]
    model: Pretrained
    revision: str | None = None
    adapter: Pretrained | None = None
    dtype: Dtype = "float32"
    seed: Index = 42
    device: str | None = None
    batch_size: Count = 32

    @property
    def is_local(self) -> bool:
        return True


class Price(Section):
    """In US dollars for a million tokens."""

    input: Amount
    output: Amount


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("must be the name of a variable, such as MY_API_KEY, and not a key")
    return name


def _safe_options(options: dict[str, JsonValue]) -> dict[str, JsonValue]:
    for name, value in options.items():
        if name in _OWN_FIELDS or "fallback" in name:
            raise ValueError(f"`{name}` would overrule the study, so it cannot be an option")
        if _SECRET_OPTION.search(name):
            raise ValueError(f"options are stored, so `{name}` cannot be one. Use `api_key_env`")
        if isinstance(value, dict) and name == "extra_body":
            _safe_options(value)
    return options


class ServedBase(LiveBase):
    operational: ClassVar[set[str]] = LiveBase.operational | {
        *("api_key_env", "concurrency", "requests_per_minute", "tokens_per_minute"),
        *("retries", "timeout", "max_choices", "price"),
    }

    api_base: Address | None = None
    api_key_env: Annotated[str, AfterValidator(_variable_name)] | None = None
    options: Annotated[dict[str, JsonValue], AfterValidator(_safe_options)] = Field(default={})
    context_length: Count | None = None
    price: Price | None = None
    concurrency: Annotated[Count, Field(le=256)] = 8
    requests_per_minute: Positive | None = None
    tokens_per_minute: Positive | None = None
    retries: Index = 5
    timeout: Positive = 120.0
    max_choices: Count = 20


class LitellmSpec(ServedBase):
    backend: Literal["litellm"]
    model: Annotated[str, Field(min_length=1)]


class VllmSpec(ServedBase):
    operational: ClassVar[set[str]] = ServedBase.operational | {
        *("tensor_parallel", "prefix_caching", "gpu_memory", "startup_timeout")
    }

    backend: Literal["vllm"]
    model: Pretrained
    seed: Index = 42
    concurrency: Annotated[Count, Field(le=256)] = 64
    timeout: Positive = 600.0
    revision: str | None = None
    adapter: Pretrained | None = None
    quantization: str | None = None
    dtype: Dtype | None = None
    tensor_parallel: Count = 1
    prefix_caching: bool = True
    gpu_memory: Annotated[Positive, Field(le=1)] | None = None
    startup_timeout: Positive = 3600.0

    @field_validator("model", mode="wrap")
    @classmethod
    def _a_running_servers_name_is_no_path(
        cls, name: Any, validate: Callable[[Any], Weights], info: ValidationInfo
    ) -> Weights:
        is_served = info.data.get("api_base") and isinstance(name, str)
        return Weights(str(name)) if is_served else validate(name)

    @model_validator(mode="after")
    def _a_running_server_takes_no_flags(self) -> Self:
        if "seed" in self.options:
            raise ValueError("as an option, `seed` would make all trials alike. Move it up a level")
        flags = set(VllmSpec.model_fields) - {*ServedBase.model_fields, "backend", "model", "seed"}
        if self.api_base and (given := sorted(flags & self.model_fields_set)):
            raise ValueError(
                f"`{given[0]}` is for a server that is started for you. With `api_base`, remove "
                "it, and let `model` be a name that the server has, such as an adapter's"
            )
        return self

    @property
    def is_local(self) -> bool:
        return self.api_base is None


LiveSpec = TransformersSpec | LitellmSpec | VllmSpec
