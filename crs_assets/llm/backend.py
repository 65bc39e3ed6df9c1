"""The interface of a language-model backend, and the trial that stops a hopeless cell."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from crs_assets.errors import CrsError
from crs_assets.llm.budget import Budget
from crs_assets.llm.ledger import Call, Series
from crs_assets.llm.prompts import Messages
from crs_assets.llm.replies import Reply, Sampling

TRIAL_CALLS = 5


class Unusable(CrsError):
    """An error that rules out every cell of a model, such as a refused key."""


@dataclass
class Trial:
    """Watches a cell's first calls, so that a cell that gets no answers stops spending money.

    One real answer passes the trial.
    """

    model: str
    sampling: Sampling
    size: int = TRIAL_CALLS
    has_passed: bool = False
    n_cut_off: int = 0
    """How many replies ran out of tokens before their first word."""
    refusals: list[str] = field(default_factory=list)

    @property
    def room(self) -> int:
        """How many more calls may be sent before the trial has an outcome."""
        return self.size - self.n_cut_off - len(self.refusals)

    def note(self, reply: Reply) -> None:
        if reply.status == "filtered":
            self.refusals.append("The provider's content filter withheld the answer.")
        elif self._has_run_out(reply) and not (reply.text or "").strip():
            self.n_cut_off += 1
        elif reply.error is None:
            self.has_passed = True

    def check(self) -> None:
        """Stop a hopeless cell, with the cause and the cure."""
        if self.has_passed or self.room > 0:
            return
        if self.n_cut_off >= len(self.refusals):
            raise Unusable(
                f"The first {self.n_cut_off} replies of '{self.model}' used up their "
                f"{self.sampling.most_tokens:,} tokens before the answer began, so no more were "
                "asked for. The model thinks first. Give it `thinking_tokens: "
                f"{max(8192, 2 * self.sampling.thinking_tokens)}`, or have it think less, as with "
                "`options: {reasoning_effort: low}` or, for a local model, "
                "`template_arguments: {enable_thinking: false}`."
            )
        raise CrsError(
            f"The first {len(self.refusals)} calls to '{self.model}' were all refused, so no more "
            f"were sent. Mend the model's settings or its pool. The last said: {self.refusals[-1]}"
        )

    def _has_run_out(self, reply: Reply) -> bool:
        """Whether a reply used up its tokens. Some servers say `stop` even then."""
        n_written = reply.completion_tokens or 0
        return reply.finish_reason == "length" or n_written >= self.sampling.most_tokens


Watch = Callable[[str], None]
"""A callback that is given the text so far of an answer that is being written."""


@dataclass(frozen=True)
class Request:
    """One prompt, with the key of each call that is still needed for it."""

    messages: Callable[[], Messages]
    """A function that writes the prompt on demand, since one over a whole catalogue is large."""
    call_keys: list[str]
    has_failed_before: bool = False


@dataclass(frozen=True)
class FollowUps:
    """The requests that are only written while earlier ones are answered.

    A backend that takes them keeps its server busy. One that ignores them gets them afterwards.
    """

    write: Callable[[Callable[[Request], None]], None]
    """A function that hands further requests to its argument, and returns when there are none."""
    on_end: Callable[[BaseException | None], None]
    """A function to call when no more replies will come, with the error that caused that."""


@dataclass(frozen=True)
class PendingCalls:
    """The calls that one cell still needs."""

    requests: Sequence[Request]
    calls: Mapping[str, Call]
    series: Series
    deliver: Callable[[str, Reply], None]
    """A function that stores a call's reply under its key, and returns once it is on disk."""
    budget: Budget
    trial: Trial
    watch: Watch | None = None
    stored: Collection[Reply] = ()
    """The replies that the ledger already has for this series."""
    follow_ups: FollowUps | None = None

    @property
    def sampling(self) -> Sampling:
        return self.series.sampling

    def deliver_to_all(self, request: Request, reply: Reply) -> None:
        for key in request.call_keys:
            self.deliver(key, reply)


class Backend(ABC):
    """A way to get a language model's answers."""

    @property
    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """The settings that decide an answer, besides the prompt and the sampling. No secrets."""

    @property
    @abstractmethod
    def context_length(self) -> int | None: ...

    @abstractmethod
    def count_tokens(self, messages: Messages) -> int: ...

    @abstractmethod
    def cost(self, prompt_tokens: int, completion_tokens: int) -> float | None:
        """Return the most that such a call costs in US dollars, or None if that is unknown."""

    @abstractmethod
    def check_ready(self) -> None:
        """Raise InputError if something that a call needs is lacking. Calls nothing."""

    @abstractmethod
    def answer(self, pending: PendingCalls) -> None:
        """Deliver one reply for each call, as soon as it is there.

        Raises Skipped if the model refuses the temperature, CrsError if no call can succeed, and
        Waiting if the replies are still to come from a batch.
        """

    @property
    def usual_thinking_tokens(self) -> int:
        """The tokens allowed for thinking if the study sets no `thinking_tokens`."""
        return 0

    def why_refused(self, temperature: float) -> str | None:
        """Give the reason, if the model is known to refuse this temperature."""
        return None

    def warnings(self, prompt: Messages) -> list[str]:
        """List what a plan should say about sending a prompt like this one."""
        return []


def too_long(prompt_tokens: int, max_tokens: int, context_length: int | None) -> str | None:
    if context_length is None or prompt_tokens + max_tokens <= context_length:
        return None
    return (
        f"The prompt has {prompt_tokens:,} tokens and the answer may take {max_tokens:,}, but the "
        f"model's context is {context_length:,}. Use a smaller pool or another model."
    )
