"""Works through a cell's calls to a served model, several at a time."""

import asyncio
from collections import deque
from dataclasses import replace

from crs_assets.errors import CrsError, Skipped
from crs_assets.llm.backend import Reply, Request, too_long
from crs_assets.llm.chat_template import without_system_role
from crs_assets.llm.choices import Choices, keeps_to, split_choices
from crs_assets.llm.hosted.faults import Fault, Kind
from crs_assets.llm.hosted.library import estimate_tokens, litellm
from crs_assets.llm.hosted.sending import Sender, Stopped

_OUTAGE = 20
"""This many prompts in a row that use up their retries mean that the server is down."""


class Unusable(CrsError):
    """No cell of this model can succeed."""


class Dispatcher:
    def __init__(self, sender: Sender, key_advice: str) -> None:
        self._sender, self._pending, self._key_advice = sender, sender.pending, key_advice
        self._waiting = deque(self._pending.requests)
        # At temperature 0 one request would give its trials one computation, and hide instability.
        self._max_choices = sender.spec.max_choices if self._pending.sampling.temperature else 1
        self._merges_system = False
        self._has_answers = False
        self._is_constrained = any(
            split_choices(r.messages())[1] for r in self._pending.requests[:1]
        )
        self._given_up_in_a_row: set[object] = set()
        self._error: Exception | None = None

    def run(self) -> None:
        litellm()  # Loading takes seconds, which must not count against the first timeout.
        asyncio.run(self._work())
        if self._error:
            raise self._error

    async def _work(self) -> None:
        """Send the requests. Whatever stops the cell, those under way are waited for and kept."""
        running: set[asyncio.Task[None]] = set()
        while running or (self._waiting and not self._error):
            while self._waiting and not self._error and len(running) < self._concurrency:
                running.add(asyncio.create_task(self._serve(self._next())))
            done, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
        await litellm().close_litellm_async_clients()
        litellm().in_memory_llm_clients_cache.flush_cache()

    @property
    def _concurrency(self) -> int:
        """How many requests may be under way.

        One request finds out whether the server keeps to a schema, before more are paid for.
        """
        is_probe = self._is_constrained and not self._has_answers
        return 1 if is_probe else self._sender.spec.concurrency

    def _next(self) -> Request:
        request = self._waiting.popleft()
        self._put_back(request, self._max_choices)
        return replace(request, call_keys=request.call_keys[: self._max_choices])

    def _put_back(self, request: Request, n_done: int) -> None:
        if rest := request.call_keys[n_done:]:
            self._waiting.appendleft(replace(request, call_keys=rest))

    async def _serve(self, request: Request) -> None:
        try:
            await self._ask(request)
        except Stopped:
            pass
        except Exception as error:
            self._error = self._error or error
            self._sender.stopped.set()

    async def _ask(self, request: Request) -> None:
        merged, messages = self._merges_system, request.messages()
        limit, sampling = self._sender.spec.context_length, self._pending.sampling
        if limit and (problem := too_long(estimate_tokens(messages), sampling.max_tokens, limit)):
            return self._fail(request, problem)
        try:
            sent = without_system_role(messages) if merged else messages
            replies = await self._sender.send(sent, request.call_keys)
        except Fault as fault:
            return self._handle(fault, request, merged)
        self._has_answers, self._given_up_in_a_row = True, set()
        replies = [_checked(reply, split_choices(messages)[1]) for reply in replies]
        for key, reply in zip(request.call_keys, replies, strict=False):
            self._pending.deliver(key, replace(reply, system_merged=merged))
        if any(reply.error for reply in replies):
            raise CrsError(
                f"'{self._sender.route.model}' ignores `response_format`, so the rest were not "
                "sent. Use a server with structured output, or remove `decoding: constrained`."
            )
        if len(replies) < len(request.call_keys):
            self._max_choices = len(replies)
            self._put_back(request, len(replies))
        return None

    def _handle(self, fault: Fault, request: Request, merged: bool) -> None:
        model = self._sender.route.model
        if fault.kind is Kind.CREDENTIALS:  # The server's own words often quote part of the key.
            raise Unusable(f"The key for '{model}' was refused (HTTP 401). {self._key_advice}")
        if fault.kind is Kind.FATAL:
            raise Unusable(f"'{model}' cannot be used: {fault.message}")
        if fault.kind is Kind.SYSTEM_ROLE and not merged:
            self._merges_system = True
            self._put_back(request, 0)
        elif fault.kind not in (Kind.TOO_LONG, Kind.LOST) and len(request.call_keys) > 1:
            # It may be `n` that the server objects to. An overload says nothing about the rest.
            self._max_choices = self._max_choices if fault.kind is Kind.TRANSIENT else 1
            self._waiting.extendleft(replace(request, call_keys=[k]) for k in request.call_keys)
        elif fault.kind is Kind.TEMPERATURE and not self._has_answers:
            temperature = self._pending.sampling.temperature
            raise Skipped(
                f"The model does not support temperature {temperature:g}: {fault.message}"
            )
        else:
            self._fail(request, fault.message)
            self._watch_for_outage(fault, request)

    def _fail(self, request: Request, reason: str) -> None:
        for key in request.call_keys:
            self._pending.deliver(key, Reply(error=reason))

    def _watch_for_outage(self, fault: Fault, request: Request) -> None:
        """Give up on the server when too many prompts fail in a row.

        A prompt that failed in an earlier run is likely at fault itself and does not count.
        """
        if fault.kind in (Kind.TRANSIENT, Kind.LOST) and not request.has_failed_before:
            self._given_up_in_a_row.add(request.messages)
        if len(self._given_up_in_a_row) >= _OUTAGE and self._waiting:
            raise Unusable(
                f"{_OUTAGE} prompts in a row to '{self._sender.route.model}' failed, so the rest "
                f"were not sent. The last said: {fault.message}"
            )


def _checked(reply: Reply, choices: Choices | None) -> Reply:
    """Mark a reply that ignores its constraint as failed. Its text and its cost stay on record."""
    if choices and not keeps_to(choices.titles, reply.text or "", reply.finish_reason == "length"):
        return replace(reply, error="The server ignored `response_format`.")
    return reply
