"""One request to a served model: within its limits and the budget, and tried again if need be."""

import asyncio
import math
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

from crs_assets.llm.backend import PendingCalls, Reply
from crs_assets.llm.budget import Reservation
from crs_assets.llm.choices import response_format, split_choices
from crs_assets.llm.hosted.faults import Fault, Kind, fault_of
from crs_assets.llm.hosted.library import estimate_tokens, litellm
from crs_assets.llm.hosted.routes import Route
from crs_assets.llm.hosted.settings import ServedModel
from crs_assets.llm.prompts import Messages
from crs_assets.rate_limits import Limits

_BACKOFF = wait_exponential(0.5, max=30) + wait_random(0, 0.5)
_LONGEST_RETRY_AFTER = 300
_TEMPLATE_TOKENS = 64
_STAGGER = 0.9  # Of the gap that full concurrency leaves between requests.
_SECONDS_BETWEEN_TRIES = 0.02


class Stopped(Exception):
    """Another request has ended the cell, so this one is not sent."""


@dataclass
class Sender:
    route: Route
    spec: ServedModel
    pending: PendingCalls
    limits: Limits
    cost: Callable[[int, int], float | None]
    fields_for: Callable[[str], dict[str, Any]]
    """What a backend adds to a request, given the key of its first call."""
    stopped: asyncio.Event = field(default_factory=asyncio.Event)
    _highest_cost: float = 0.0
    _quickest_reply: float | None = None
    _next_start: float = 0.0

    async def send(self, messages: Messages, keys: list[str]) -> list[Reply]:
        """Send a request, with retries, and return one reply up to one for each key.

        Raises Fault.
        """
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
        await self._stagger()
        async with self.limits.slot():
            await self._wait_for_turn(messages, len(keys))
            reservation = await self._reserve(self._worst_cost(messages, len(keys)))
            try:
                replies = await self._request(messages, keys)
            except Fault as fault:
                self._settle_failure(reservation, fault)
                raise
        # A reply that does not say what it used is taken to have used the most that it could.
        cost = reservation.amount if replies[0].cost is None else replies[0].cost * len(replies)
        self.pending.budget.settle(reservation, cost)
        self._highest_cost = max(self._highest_cost, cost)
        return replies

    async def _request(self, messages: Messages, keys: list[str]) -> list[Reply]:
        started, sampling = time.monotonic(), self.pending.sampling
        messages, choices = split_choices(messages)
        structured = {"response_format": response_format(choices.titles)} if choices else {}
        try:
            # A server that drips bytes would never trip LiteLLM's own timeout.
            async with asyncio.timeout(self.spec.timeout):
                response = await self._complete(
                    **self.fields_for(keys[0]) | self.route.arguments | structured,
                    messages=messages,
                    temperature=sampling.temperature,
                    max_tokens=sampling.max_tokens,
                    n=len(keys) if len(keys) > 1 else None,
                    timeout=self.spec.timeout,
                    max_retries=0,
                )
        except Exception as error:
            raise fault_of(error, self.route) from None
        response.choices = [choice for choice in response.choices if not _broke_off(choice)]
        if not response.choices:
            raise Fault(Kind.LOST, "The reply held no answer, or the server broke it off.")
        latency = time.monotonic() - started
        self._quickest_reply = min(latency, self._quickest_reply or latency)
        return self._replies(response, len(keys), latency)

    async def _complete(self, **request: Any) -> Any:
        if not self.pending.watch:
            return await litellm().acompletion(**request)
        chunks, text, usage = [], "", {"include_usage": True}
        stream = await litellm().acompletion(**request, stream=True, stream_options=usage)
        async for chunk in stream:
            chunks.append(chunk)
            if chunk.choices and (piece := chunk.choices[0].delta.content):
                self.pending.watch(text := text + piece)
        return litellm().stream_chunk_builder(chunks, request["messages"])

    async def _stagger(self) -> None:
        """Space out the starts, or requests would end together and then queue for the processor."""
        now = time.monotonic()
        start = max(now, self._next_start)
        self._next_start = start + _STAGGER * (self._quickest_reply or 0) / self.spec.concurrency
        await asyncio.sleep(start - now)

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
                (choice.message.content or "").encode(errors="replace").decode(),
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
        """Return the most that a request can cost. No tokenizer makes two tokens of one byte."""
        most = sum(len(message["content"].encode()) for message in messages) + _TEMPLATE_TOKENS
        cost = self.cost(most, n_choices * self.pending.sampling.max_tokens)
        return max(cost or 0.0, self._highest_cost)

    async def _reserve(self, amount: float) -> Reservation:
        seconds = 2 * self.spec.timeout
        self._check_not_stopped()
        while (reservation := self.pending.budget.reserve(amount, seconds)) is None:
            await self._sleep(_SECONDS_BETWEEN_TRIES)
        return reservation

    def _settle_failure(self, reservation: Reservation, fault: Fault) -> None:
        self.pending.budget.settle(
            reservation, reservation.amount if fault.kind is Kind.LOST else 0.0
        )
        if _is_worth_retrying(fault):
            self.limits.hold_off(fault.retry_after)

    async def _wait_for_turn(self, messages: Messages, n_choices: int) -> None:
        read = estimate_tokens(messages) if self.spec.tokens_per_minute else 0
        tokens = read + n_choices * self.pending.sampling.max_tokens
        while wait := self.limits.claim_turn(tokens, self._spacing_after):
            await self._sleep(wait)

    def _spacing_after(self, tokens: float) -> float:
        by_requests = 1 / (self.spec.requests_per_minute or math.inf)
        return 60 * max(by_requests, tokens / (self.spec.tokens_per_minute or math.inf))

    async def _sleep(self, seconds: float) -> None:
        try:
            await asyncio.wait_for(self.stopped.wait(), seconds)
        except TimeoutError:
            return
        raise Stopped

    def _check_not_stopped(self) -> None:
        if self.stopped.is_set():
            raise Stopped


def _broke_off(choice: Any) -> bool:
    """Whether the server aborted an answer. LiteLLM reports that as an ordinary stop."""
    native = (getattr(choice, "provider_specific_fields", None) or {}).get("native_finish_reason")
    return str(native).lower() in ("error", "abort")


def _is_worth_retrying(error: BaseException) -> bool:
    is_transient = isinstance(error, Fault) and error.kind in (Kind.TRANSIENT, Kind.LOST)
    return is_transient and getattr(error, "retry_after", 0) <= _LONGEST_RETRY_AFTER


def _pause(state: RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "retry_after", 0.0)
    return max(asked, _BACKOFF(state))
