"""The settings that are shared by all backends that call a server."""

import re
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from crs_assets.core.needs import Given, Need
from crs_assets.core.settings.fields import Address, Amount, Count, Index, Positive, Section
from crs_assets.llm.language_model import LanguageModel
from crs_assets.llm.replies import seed_in
from crs_assets.study.components.ranker import Cell

_OWN_FIELDS = {
    *("model", "messages", "temperature", "max_tokens", "max_completion_tokens", "n", "stream"),
    *("api_base", "base_url", "timeout", "max_retries", "num_retries", "caching", "mock_response"),
    *("drop_params", "additional_drop_params", "truncate_prompt_tokens"),
}
_SECRET_OPTION = re.compile(r"(api|access)_key|secret|password|credentials|headers|(^|_)token$")
_SLOWEST_TOKENS_A_SECOND = 10
_SECONDS_IN_FLEX_QUEUE = 900.0


class Price(Section):
    """A model's price, in US dollars for a million tokens."""

    input: Amount
    output: Amount
    cached_input: Amount | None = None
    cache_write: Amount | None = None
    batch_share: Amount = 0.5
    """The share of these prices that a call in a batch costs."""


def variable_name(name: str) -> str:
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


class ServedModel(LanguageModel):
    calls_a_server = True
    seconds_in_queue: ClassVar[float] = 120.0
    """The part of the default timeout that does not depend on the length of the answer."""
    slots_keep_prompts: ClassVar[bool] = False
    """Whether the server reuses the start of a prompt only in the slot that has read it."""
    operational: ClassVar[set[str]] = LanguageModel.operational | {
        *("api_key_env", "concurrency", "requests_per_minute", "tokens_per_minute"),
        *("retries", "timeout", "max_choices", "price"),
    }

    api_base: Address | None = None
    api_key_env: Annotated[str, AfterValidator(variable_name)] | None = None
    options: Annotated[dict[str, JsonValue], AfterValidator(_safe_options)] = Field(default={})
    context_length: Count | None = None
    price: Price | None = None
    concurrency: Annotated[Count, Field(le=256)] = 8
    requests_per_minute: Positive | None = None
    tokens_per_minute: Positive | None = None
    retries: Index = 5
    timeout: Positive | None = None
    max_choices: Count = 20

    @property
    def calls_at_once(self) -> int:
        return self.concurrency

    @property
    def request_fields(self) -> dict[str, Any]:
        """The request fields that are set in `options` or in `options.extra_body`."""
        extra = self.options.get("extra_body")
        return self.options | (extra if isinstance(extra, dict) else {})

    @property
    def known_context(self) -> int | None:
        """The context length against which prompts are checked before they are sent."""
        return self.context_length

    def option(self, name: str) -> Any:
        return self.request_fields.get(name)

    def timeout_for(self, most_tokens: int) -> float:
        """Return the seconds for one attempt: `timeout`, or enough for a slow server to finish."""
        is_flex = self.option("service_tier") == "flex"
        queueing = _SECONDS_IN_FLEX_QUEUE if is_flex else self.seconds_in_queue
        return self.timeout or queueing + most_tokens / _SLOWEST_TOKENS_A_SECOND

    def needs(self, cell: Cell) -> list[Need[Any]]:
        # This makes results stale whose trials all had one seed.
        has_trials = cell.repeats or (self.consensus and not self.consensus.shuffle)
        is_seeded = has_trials and seed_in(self.options) is not None
        return [*super().needs(cell), *([Given("seed of each trial", True)] if is_seeded else [])]

    @model_validator(mode="after")
    def _one_response_format(self) -> Self:
        if self.decoding == "constrained" and "response_format" in self.options:
            raise ValueError("`decoding: constrained` sets `response_format`. Remove that option")
        return self
