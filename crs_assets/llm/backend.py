"""What every language-model backend provides."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from crs_assets.llm.budget import Budget
from crs_assets.llm.prompts import Messages

Watch = Callable[[str], None]
"""A callback that is given the text so far of an answer that is being written."""


@dataclass(frozen=True)
class Sampling:
    temperature: float
    max_tokens: int


@dataclass(frozen=True)
class Request:
    """One prompt, and a call for each trial that is still wanted."""

    messages: Callable[[], Messages]
    """A function that writes the prompt on demand, since one over a whole catalogue is large."""
    call_keys: list[str]
    has_failed_before: bool = False


@dataclass(frozen=True)
class Reply:
    """An answer, however poor, or else the `error` that says why there is none."""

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

    @property
    def status(self) -> str:
        if self.error is not None:
            return "failed"
        if self.finish_reason == "length":
            return "truncated"
        return "ok" if (self.text or "").strip() else "empty"


@dataclass(frozen=True)
class PendingCalls:
    """The calls that one cell still needs."""

    requests: Sequence[Request]
    sampling: Sampling
    deliver: Callable[[str, Reply], None]
    """Takes a call's key and its reply, and returns once that is safely on disk."""
    budget: Budget
    watch: Watch | None = None


class Backend(Protocol):
    @property
    def identity(self) -> dict[str, Any]:
        """All that decides an answer, besides the prompt and the sampling. Never a secret."""

    @property
    def context_length(self) -> int | None: ...

    def count_tokens(self, messages: Messages) -> int: ...

    def cost(self, prompt_tokens: int, completion_tokens: int) -> float | None:
        """Return a call's price in US dollars, or None if it is unknown."""

    def check_ready(self) -> None:
        """Raise InputError if something that a call needs is lacking. Calls nothing."""

    def answer(self, pending: PendingCalls) -> None:
        """Deliver one reply for each call, as soon as it is there.

        Raises Skipped if the model refuses the temperature, and CrsError if no call can succeed.
        """


def too_long(prompt_tokens: int, max_tokens: int, context_length: int | None) -> str | None:
    if context_length is None or prompt_tokens + max_tokens <= context_length:
        return None
    return (
        f"The prompt has {prompt_tokens:,} tokens and the answer may take {max_tokens:,}, but the "
        f"model's context is {context_length:,}. Use a smaller pool or another model."
    )


def total_cost(costs: Collection[float | None]) -> float | None:
    """Add up costs. The total is unknown if any of them is."""
    return None if None in costs else sum(filter(None, costs), 0.0)
