"""Sends a cell's requests to a server, several at a time, within its limits and the budget."""

import asyncio
import math
import sys
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    wait_exponential,
    wait_random,
)

from crs_assets.core.interrupts import interrupts_deferred, is_cancelled
from crs_assets.core.network import Limits
from crs_assets.errors import CrsError
from crs_assets.llm.backend import FollowUps, PendingCalls, Request
from crs_assets.llm.budget import Reservation
from crs_assets.llm.hosted.completions import Completions, Form, Transport, cost_of
from crs_assets.llm.hosted.fault_handling import FaultHandler
from crs_assets.llm.hosted.faults import Fault, FaultKind, fault_of
from crs_assets.llm.hosted.order import SlotOrder
from crs_assets.llm.hosted.routes import estimate_tokens, litellm
from crs_assets.llm.hosted.settings import ServedModel
from crs_assets.llm.hosted.transports import open_transport
from crs_assets.llm.prompts import Messages, split_choices
from crs_assets.llm.replies import Reply

_BACKOFF = wait_exponential(0.5, max=30) + wait_random(0, 0.5)
_STAGGER = 0.9  # Of the gap that full concurrency leaves between requests.
_SECONDS_BETWEEN_TRIES = 0.02
_MOST_TIMEOUTS = 2  # One may be a stall. A second means that the model takes that long.
_LONG_WAIT = 60.0
"""A failure after this many seconds is taken for the timeout of a gateway or a proxy."""


class Stopped(Exception):
    """Another request has ended the cell, so this one is not sent."""


@dataclass
class Sender:
    completions: Completions
    spec: ServedModel
    pending: PendingCalls
    limits: Limits
    stopped: asyncio.Event = field(default_factory=asyncio.Event)
    _quickest_reply: float | None = None
    _next_start: float = 0.0

    @property
    def timeout(self) -> float:
        return self.spec.timeout_for(self.completions.bound.most_tokens)

    async def send(
        self, transport: Transport, prompt: Messages, keys: list[str], form: Form
    ) -> list[Reply]:
        """Send a request, with retries. Returns up to one reply for each key, or raises Fault."""
        timeouts: list[Fault] = []

        def is_worth_retrying(error: BaseException) -> bool:
            if not isinstance(error, Fault):
                return False
            if error.timed_out:
                timeouts.append(error)
            return error.is_worth_retrying and len(timeouts) < _MOST_TIMEOUTS

        retrying = AsyncRetrying(
            sleep=self._sleep,
            retry=retry_if_exception(is_worth_retrying),
            stop=lambda state: state.attempt_number > self.spec.retries,
            wait=_pause,
            reraise=True,
        )
        replies: list[Reply] = await retrying(self._attempt, transport, prompt, keys, form)
        return replies

    async def _attempt(
        self, transport: Transport, prompt: Messages, keys: list[str], form: Form
    ) -> list[Reply]:
        await self._stagger()
        async with self.limits.slot():
            await self._wait_for_turn(prompt, len(keys))
            reservation = await self._reserve(prompt, len(keys))
            try:
                replies = await self._request(transport, prompt, keys, form)
            except Fault as fault:
                self._settle_failure(reservation, fault)
                raise
        self.pending.budget.settle(reservation, cost_of(replies, reservation.amount))
        return replies

    async def _request(
        self, transport: Transport, prompt: Messages, keys: list[str], form: Form
    ) -> list[Reply]:
        started, calls = time.monotonic(), [self.pending.calls[key] for key in keys]
        try:
            # A server that drips bytes would never trip an HTTP library's own timeout.
            async with asyncio.timeout(self.timeout):
                completion = await transport(prompt, calls, form)
        except Exception as error:
            fault = error if isinstance(error, Fault) else fault_of(error, self.completions.route)
            if fault.is_worth_retrying and time.monotonic() - started >= _LONG_WAIT:
                fault = replace(fault, kind=FaultKind.LOST, timed_out=True)
            raise fault from None
        latency = time.monotonic() - started
        replies = self.completions.replies(completion, prompt, calls, form, latency=latency)
        self._quickest_reply = min(latency, self._quickest_reply or latency)
        return replies

    async def _stagger(self) -> None:
        """Space out requests, so that their replies do not all arrive at once."""
        now = time.monotonic()
        start = max(now, self._next_start)
        self._next_start = start + _STAGGER * (self._quickest_reply or 0) / self.spec.concurrency
        await asyncio.sleep(start - now)

    async def _reserve(self, prompt: Messages, n_choices: int) -> Reservation:
        while True:
            if self.stopped.is_set() or is_cancelled():
                raise Stopped
            amount = self.completions.bound.of(prompt, n_choices)  # A reply may have raised it.
            if reservation := self.pending.budget.reserve(amount, 2 * self.timeout):
                return reservation
            await self._sleep(_SECONDS_BETWEEN_TRIES)

    def _settle_failure(self, reservation: Reservation, fault: Fault) -> None:
        cost = reservation.amount if fault.kind is FaultKind.LOST else 0.0
        self.pending.budget.settle(reservation, cost)
        if fault.is_worth_retrying:
            self.limits.hold_off(fault.retry_after)

    async def _wait_for_turn(self, prompt: Messages, n_choices: int) -> None:
        read = estimate_tokens(prompt) if self.spec.tokens_per_minute else 0
        tokens = read + n_choices * self.pending.sampling.most_tokens
        while seconds := self.limits.claim_turn(tokens, self._spacing_after):
            await self._sleep(seconds)

    def _spacing_after(self, tokens: float) -> float:
        by_requests = 1 / (self.spec.requests_per_minute or math.inf)
        return 60 * max(by_requests, tokens / (self.spec.tokens_per_minute or math.inf))

    async def _sleep(self, seconds: float) -> None:
        try:
            await asyncio.wait_for(self.stopped.wait(), seconds)
        except TimeoutError:
            return
        raise Stopped


def _pause(state: RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "retry_after", 0.0)
    return max(asked, _BACKOFF(state))


_INTERRUPTED = "The run was interrupted."


class Dispatcher:
    """Sends a cell's requests concurrently. If the cell stops, open requests are still stored."""

    def __init__(self, sender: Sender, handler: FaultHandler) -> None:
        self._sender, self._handler, self._pending = sender, handler, sender.pending
        self._waiting = deque(self._pending.requests)
        self._is_constrained = any(split_choices(r.messages())[1] for r in [*self._waiting][:1])
        self._under_way: dict[asyncio.Task[None], Request] = {}
        self._order = SlotOrder(sender.spec.concurrency) if sender.spec.slots_keep_prompts else None
        self._last: Request | None = None
        """The request that has just ended, until another takes its slot."""
        self._error: Exception | None = None
        self._loop = asyncio.new_event_loop()
        self._expects_more = self._pending.follow_ups is not None
        self._events: asyncio.Queue[asyncio.Task[None] | None] = asyncio.Queue()
        """Each request that has ended, and None for any other change that `_work` must see."""
        # Under a budget, one request shows what the provider really charges before more are sent.
        self._is_cost_untried = self._pending.budget.cap is not None and not self._pending.stored

    def run(self) -> None:
        litellm()  # Loading takes seconds, which must not count against the first timeout.
        with interrupts_deferred(lambda: self._soon(self._wind_down)):
            if follow_ups := self._pending.follow_ups:
                self._run_beside(follow_ups)
            else:
                self._run_loop()
        if self._error:
            raise self._error

    def _run_loop(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._work())

    def _run_beside(self, follow_ups: FollowUps) -> None:
        """Send from another thread, so that writing further requests holds up no reply."""
        with ThreadPoolExecutor(max_workers=1) as thread:
            sending = thread.submit(self._run_loop)
            sending.add_done_callback(
                lambda _: follow_ups.on_end(self._error or sending.exception())
            )
            try:
                try:
                    follow_ups.write(lambda request: self._soon(self._add, request))
                except Exception as error:
                    self._soon(self._stop, error)
                    wait([sending])
                    raise
                self._soon(self._close)
                sending.result()
            finally:
                self._soon(self._drop_requests)  # After a second Ctrl-C.

    def _soon(self, function: Callable[..., None], *arguments: object) -> None:
        """Have the event loop call a function, from any thread, unless the loop has ended."""
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(function, *arguments)

    def _add(self, request: Request) -> None:
        self._waiting.append(request)
        self._events.put_nowait(None)

    def _close(self) -> None:
        self._expects_more = False
        self._events.put_nowait(None)

    def _drop_requests(self) -> None:
        for task in asyncio.all_tasks(self._loop):
            task.cancel()

    async def _work(self) -> None:
        sender = self._sender
        async with open_transport(sender.completions, sender.timeout, self._pending.watch) as to:
            while self._under_way or ((self._waiting or self._expects_more) and not self._error):
                while self._waiting and not self._error and self._has_room:
                    request = self._next()
                    task = asyncio.create_task(self._serve(to, request))
                    task.add_done_callback(self._events.put_nowait)
                    self._under_way[task] = request
                if ended := await self._events.get():
                    self._last = self._under_way.pop(ended)
                    self._is_cost_untried = False
                    ended.result()

    @property
    def _has_room(self) -> bool:
        if self._is_cost_untried:
            return not self._under_way
        if (trial := self._pending.trial).has_passed:
            return len(self._under_way) < self._sender.spec.concurrency
        # One request finds out whether the server keeps to a schema, before more are paid for.
        room = 1 if self._is_constrained else min(max(trial.room, 1), self._sender.spec.concurrency)
        return sum(len(request.call_keys) for request in self._under_way.values()) < room

    def _next(self) -> Request:
        last, self._last, under_way = self._last, None, self._under_way.values()
        place = self._order.choose(self._waiting, last, under_way) if self._order else 0
        request, most = self._waiting[place], self._handler.form.max_choices
        del self._waiting[place]
        self._put_back(request, most)
        return replace(request, call_keys=request.call_keys[:most])

    def _put_back(self, request: Request, n_done: int) -> None:
        if rest := request.call_keys[n_done:]:
            self._waiting.appendleft(replace(request, call_keys=rest))

    def _stop(self, error: Exception) -> None:
        self._error = self._error or error
        self._sender.stopped.set()
        self._events.put_nowait(None)

    def _wind_down(self) -> None:
        self._stop(CrsError(_INTERRUPTED))
        print(
            f"Waiting for the requests under way ({len(self._under_way)}), to keep their answers. "
            "Ctrl-C again drops them.",
            file=sys.stderr,
            flush=True,
        )

    async def _serve(self, transport: Transport, request: Request) -> None:
        try:
            await self._ask(transport, request)
            if self._waiting or self._pending.trial.n_cut_off:
                self._pending.trial.check()
        except Stopped:
            self._stop(CrsError(_INTERRUPTED))
        except Exception as error:
            self._stop(error)

    async def _ask(self, transport: Transport, request: Request) -> None:
        form, prompt = self._handler.form, request.messages()
        try:
            replies = await self._sender.send(transport, prompt, request.call_keys, form)
        except Fault as fault:
            if not self._handler.deserves_another_form(fault, request, form, self._pending):
                return self._fail(request, fault)
            if fault.kind is FaultKind.TRANSIENT:
                self._waiting.extendleft(replace(request, call_keys=[k]) for k in request.call_keys)
                return None
            return self._put_back(request, 0)
        for key, reply in zip(request.call_keys, replies, strict=False):
            self._pending.deliver(key, reply)
        self._handler.note_replies(replies, request)
        return self._put_back(request, len(replies))

    def _fail(self, request: Request, fault: Fault) -> None:
        is_too_long = fault.kind is FaultKind.TOO_LONG
        failure = Reply.too_long(fault.message) if is_too_long else Reply(error=fault.message)
        self._pending.deliver_to_all(request, failure)
        if self._waiting:  # Or there is nothing to save, and the failures speak for themselves.
            self._handler.note_failure(fault, request, self._pending)
