"""What every language-model backend provides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from crs_assets.llm.prompts import Messages


@dataclass(frozen=True)
class Sampling:
    temperature: float
    max_tokens: int


@dataclass(frozen=True)
class Request:
    """One prompt, and a call for each trial that is still wanted."""

    messages: Callable[[], Messages]
    """Written out on demand, since prompts over a whole catalogue are large."""
    call_keys: list[str]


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

    @property
    def status(self) -> str:
        if self.error is not None:
            return "failed"
        if self.finish_reason == "length":
            return "truncated"
        return "ok" if (self.text or "").strip() else "empty"


Deliver = Callable[[str, Reply], None]
"""Takes a call's key and its reply, and returns once that is safely on disk."""


class Backend(Protocol):
    @property
    def identity(self) -> dict[str, Any]:
        """All that decides an answer, besides the prompt and the sampling. Never a secret."""

    def answer(self, requests: Sequence[Request], sampling: Sampling, deliver: Deliver) -> None:
        """Deliver one reply for each call, as soon as it is there."""
