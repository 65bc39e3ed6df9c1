"""A language model's reply, and the sampling settings and seed with which it was asked for."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, TypedDict


@dataclass(frozen=True)
class Sampling:
    temperature: float | None
    """The temperature to ask for, or None to leave it to the model."""
    max_tokens: int
    thinking_tokens: int = 0
    """The tokens that the model may spend on thinking, on top of `max_tokens`."""

    @property
    def most_tokens(self) -> int:
        return self.max_tokens + self.thinking_tokens


CALL_ID_LENGTH = 9  # Mistral's templates refuse any other.
_TOO_LONG = "too_long"


class StoredToolCall(TypedDict):
    id: str | None
    name: str | None
    arguments: str


@dataclass(frozen=True)
class Reply:
    """The outcome of one call: an answer, or an `error` that says why there is none."""

    text: str | None = None
    finish_reason: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    latency: float | None = None
    cost: float | None = None
    error: str | None = None
    n_choices: int = 1
    """How many trials one request answered. They share its tokens and its cost evenly."""
    system_merged: bool = False
    thinking: str | None = None
    thinking_tokens: int | None = None
    cached_tokens: int | None = None
    service_tier: str | None = None
    prompt_is_cut: bool = False
    cache_write_tokens: int | None = None
    cost_is_reported: bool = False
    """Whether `cost` is the provider's own figure, and not worked out from a price."""
    tool_calls: list[StoredToolCall] | None = None
    """The tools that the model called. Their arguments are in `text` too, as its answer."""
    seed: int | None = None
    """The trial's seed, if the model's options give one."""
    probabilities: dict[str, float] | None = None
    """The likeliest first tokens of the answer, if they were asked for and the backend has them."""

    @classmethod
    def too_long(cls, error: str) -> "Reply":
        """The failure of a call whose prompt does not fit the model's context."""
        return cls(error=error, finish_reason=_TOO_LONG)

    @property
    def is_too_long(self) -> bool:
        return self.error is not None and self.finish_reason == _TOO_LONG

    @property
    def status(self) -> str:
        if self.error is not None:
            return "failed"
        if self.finish_reason == "content_filter":
            return "filtered"
        if self.prompt_is_cut:
            return "cut_prompt"
        if self.finish_reason == "length":
            return "truncated"
        return "ok" if (self.text or "").strip() else "empty"


def as_answer(calls: list[StoredToolCall]) -> str:
    """Return one call's arguments, or those of several calls as a JSON list."""
    arguments = [call["arguments"] for call in calls if call["arguments"].strip()]
    return f"[{', '.join(arguments)}]" if len(arguments) > 1 else "".join(arguments)


def with_arguments(words: str, calls: list[StoredToolCall]) -> str:
    """Write a reply's `text`: the model's own words, and then the arguments of its tool calls."""
    if not (arguments := as_answer(calls)):
        return words
    return f"{words}\n\n{arguments}" if words.strip() else arguments


def own_words(reply: Reply) -> str:
    """Return a reply's `text` without the arguments that `with_arguments` has added."""
    text, arguments = reply.text or "", as_answer(reply.tool_calls or [])
    return text.removesuffix(arguments).removesuffix("\n\n") if arguments else text


def split_thinking(text: str, begins_as_thinking: bool = False) -> tuple[str | None, str]:
    """Split a model's text into its thinking, if any, and its answer.

    Some chat templates write the opening mark themselves, and a cut-off text lacks the closing one.
    So a text with neither is all thinking if it `begins_as_thinking`.
    """
    thinking, mark, answer = text.rpartition("</think>")
    if not (mark or begins_as_thinking or text.lstrip().startswith("<think>")):
        return None, text
    thinking, answer = (thinking, answer.lstrip()) if mark else (text, "")
    return thinking.strip().removeprefix("<think>").strip() or None, answer


def total_cost(costs: Collection[float | None]) -> float | None:
    """Add up costs. The total is unknown if any of them is."""
    return None if None in costs else sum(filter(None, costs), 0.0)


_NAMES = ("seed", "random_seed")


def seed_in(options: dict[str, Any]) -> int | None:
    """Return the seed in the options or their `extra_body`. A negative one means "random"."""
    extra = options.get("extra_body")
    fields = options | extra if isinstance(extra, dict) else options
    seeds = (fields.get(name) for name in _NAMES)
    return next((seed for seed in seeds if isinstance(seed, int) and seed >= 0), None)


def with_seed(fields: dict[str, Any], seed: int) -> dict[str, Any]:
    """Return a copy of a request's fields in which every seed is replaced by this one."""
    changed = {name: seed for name in _NAMES if name in fields}
    extra = fields.get("extra_body")
    return fields | changed | ({"extra_body": with_seed(extra, seed)} if extra else {})
