"""One request to a served model: within its limits and the budget, and tried again if need be."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    wait_exponential,
    wait_random,
)

from crs_assets.llm.budget import Hold
from crs_assets.llm.faults import Fault, Kind, fault_of
from crs_assets.llm.library import estimate_tokens, litellm
from crs_assets.llm.limits import Limits
from crs_assets.llm.prompts import Messages
from crs_assets.llm.protocol import Order, Reply
from crs_assets.llm.routes import Route
from crs_assets.study.models import ServedBase

_BACKOFF = wait_exponential(0.5, max=30) + wait_random(0, 0.5)
_LONGEST_RETRY_AFTER = 300
_TEMPLATE_TOKENS = 64
_SECONDS_BETWEEN_TRIES = 0.02


class Stopped(Exception):
    """Another request has ended the cell, so this one is not sent."""


@dataclass
class Sender:
    route: Route
    spec: ServedBase
    order: Order
    limits: Limits
    cost: Callable[[int, int], float | None]
    fields_for: Callable[[str], dict[str, Any]]
    """What a backend adds to a request, given the key of its first call."""
    stopped: asyncio.Event = field(default_factory=asyncio.Event)
    _dearest_call: float = 0.0

    async def send(self, messages: Messages, keys: list[str]) -> list[Reply]:
        """At least one reply, and at most one for each key. Raises Fault."""
        retrying = AsyncRetrying(
            sleep=self._sleep,
            retry=retry_if_exception(_is_worth_retrying),
            stop=lambda state: state.attempt_number > self.spec.retries,
            wait=_pause,
            reraise=True,
        )
        replies: list[Reply] = await retrying(self._attempt, messages, keys)
        return replies

    async def _attempt(self, messages: Messages, keys: list[str]) -> list[Reply]:
        async with self.limits.slot():
            hold = await self._set_aside(self._worst_cost(messages, len(keys)))
            try:
                await self.limits.wait_for_turn(self._spacing(messages, len(keys)))
                self._check_not_stopped()
                replies = await self._request(messages, keys)
            except (Fault, Stopped) as error:
                self._settle_failure(hold, error)
                raise
        # A reply that does not say what it used is taken to have used the most that it could.
        cost = hold.amount if replies[0].cost is None else replies[0].cost * len(replies)
        self.order.budget.settle(hold, cost)
        self._dearest_call = max(self._dearest_call, cost)
        return replies

    async def _request(self, messages: Messages, keys: list[str]) -> list[Reply]:
        started, sampling = time.monotonic(), self.order.sampling
        try:
            # A server that drips bytes would never trip LiteLLM's own timeout.
            async with asyncio.timeout(self.spec.timeout):
                response = await litellm().acompletion(
                    **self.fields_for(keys[0]) | self.route.arguments,
                    messages=messages,
                    temperature=sampling.temperature,
                    max_tokens=sampling.max_tokens,
                    n=len(keys) if len(keys) > 1 else None,
                    timeout=self.spec.timeout,
                    max_retries=0,
                )
        except Exception as error:
            raise fault_of(error, self.route) from None
        if not response.choices:
            raise Fault(Kind.PASSING, "The reply held no answer.")
        return self._replies(response, len(keys), time.monotonic() - started)

    def _replies(self, response: Any, wanted: int, latency: float) -> list[Reply]:
        choices, usage = response.choices[:wanted], getattr(response, "usage", None)
        is_counted = bool(usage and usage.prompt_tokens)
        cost = (
            self.cost(usage.prompt_tokens, usage.completion_tokens)
            if usage and is_counted
            else None
        )

        def share(kind: str, index: int) -> int | None:
            return (getattr(usage, kind) + index) // len(choices) if is_counted else None

        return [
            Reply(
                choice.message.content or "",
                choice.finish_reason,
                share("prompt_tokens", index),
                share("completion_tokens", index),
                latency,
                cost and cost / len(choices),
                n_choices=len(choices),
            )
            for index, choice in enumerate(choices)
        ]

    def _worst_cost(self, messages: Messages, n_choices: int) -> float:
        """No tokenizer makes more than one token of a byte."""
        most = sum(len(message["content"].encode()) for message in messages) + _TEMPLATE_TOKENS
        cost = self.cost(most, n_choices * self.order.sampling.max_tokens)
        return max(cost or 0.0, self._dearest_call)

    async def _set_aside(self, amount: float) -> Hold:
        seconds = self.spec.timeout + _LONGEST_RETRY_AFTER
        self._check_not_stopped()
        while (hold := self.order.budget.set_aside(amount, seconds)) is None:
            await self._sleep(_SECONDS_BETWEEN_TRIES)
        return hold

    def _settle_failure(self, hold: Hold, error: Exception) -> None:
        may_be_charged = isinstance(error, Fault) and error.kind is Kind.TIMEOUT
        self.order.budget.settle(hold, hold.amount if may_be_charged else 0.0)
        if isinstance(error, Fault) and _is_worth_retrying(error):
            self.limits.hold_off(error.retry_after)

    def _spacing(self, messages: Messages, n_choices: int) -> float:
        minutes = [1 / self.spec.requests_per_minute] if self.spec.requests_per_minute else [0.0]
        if self.spec.tokens_per_minute:
            tokens = estimate_tokens(messages) + n_choices * self.order.sampling.max_tokens
            minutes.append(tokens / self.spec.tokens_per_minute)
        return 60 * max(minutes)

    async def _sleep(self, seconds: float) -> None:
        try:
            await asyncio.wait_for(self.stopped.wait(), seconds)
        except TimeoutError:
            return
        raise Stopped

    def _check_not_stopped(self) -> None:
        if self.stopped.is_set():
            raise Stopped


def _is_worth_retrying(error: BaseException) -> bool:
    is_passing = isinstance(error, Fault) and error.kind in (Kind.PASSING, Kind.TIMEOUT)
    return is_passing and getattr(error, "retry_after", 0) <= _LONGEST_RETRY_AFTER


def _pause(state: RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "retry_after", 0.0)
    return max(asked, _BACKOFF(state))
