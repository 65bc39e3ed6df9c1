"""Runs a class on many cases at once, so that servers stay busy and local models get batches.

Each case has a thread, but the threads take turns: a case runs until it asks a model, and then the
next one does. So a class that was written for one case needs no locks.
"""

import time
from collections import Counter, deque
from collections.abc import Sequence
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from threading import Semaphore, Thread, current_thread
from typing import Any

from crs_assets.core.progress import Progress
from crs_assets.llm.asking import CallQueue
from crs_assets.llm.replies import Reply
from crs_assets.recommenders.cases import (
    Caller,
    Case,
    Postponed,
    Question,
    Result,
    Work,
    stepping_aside,
)
from crs_assets.study.components.ranker import Repeats

_SECONDS_BETWEEN_REPORTS = 0.25


class _CaseThread(Thread):
    """The thread of one case, which runs only while the caller's thread waits for it."""

    def __init__(self, caller: "ConcurrentCaller", number: int, work: Work[Any]) -> None:
        super().__init__(name=f"case {number}", daemon=True)
        self.number, self.case = number, Case(caller)
        self.awaits: CallQueue | None = None
        """The queue of the call that the case awaits, or None if it awaits other work."""
        self.result: Any = None
        self.error: BaseException | None = None
        self.is_paused = self.has_ended = self._is_dropped = False
        self._work = partial(copy_context().run, caller.done, work, self.case)
        self._turn, self._turn_ended = Semaphore(0), Semaphore(0)

    def run(self) -> None:
        try:
            self.result = self._work()
        except BaseException as error:
            self.error = error
        self.has_ended = True
        self._turn_ended.release()

    def take_turn(self) -> None:
        """Let the case run until it awaits a reply, or ends."""
        if self.is_paused:
            self.is_paused = False
            self._turn.release()
        else:
            self.start()
        self._turn_ended.acquire()

    def pause(self) -> None:
        if not self._is_dropped:
            with stepping_aside(self.case):
                self.is_paused = True
                self._turn_ended.release()
                self._turn.acquire()
        if self._is_dropped:
            self.case.stop(Postponed())

    def drop(self) -> None:
        """End the case at the call that it awaits, or else at its next one."""
        self._is_dropped = True
        if self.is_paused:
            self.take_turn()


class ConcurrentCaller(Caller):
    """Keeps up to `most_cases` open, and sends their calls to one model at a time.

    While a server is being asked, a case's next call to it goes out at once. A local model gets the
    calls of all open cases together. A provider's batch gets one call of every case: such a case is
    postponed, and starts again from its stored replies.
    """

    def __init__(self, most_cases: int, repeats: Repeats | None, progress: Progress) -> None:
        super().__init__(repeats, progress)
        self._most_cases, self._thread = most_cases, current_thread()
        self._work: Sequence[Work[Any]] = ()
        self._results: dict[int, Any] = {}
        self._unstarted, self._postponed = deque[int](), list[int]()
        self._open: set[_CaseThread] = set()
        self._answered = SimpleQueue[_CaseThread]()
        self._n_awaiting = Counter[CallQueue | None]()
        self._n_calls, self._reported = 0, 0.0

    def run(self, work: Sequence[Work[Result]]) -> list[Result]:
        self._work, self._unstarted = work, deque(range(len(work)))
        try:
            self._give_turns()
            while len(self._results) < len(work):
                # No open case awaits a provider's batch, which therefore goes last and is whole.
                queue = max(self._queues.values(), key=lambda q: (self._n_awaiting[q], q.n_unsent))
                queue.send(self._report, meanwhile=partial(self._give_turns, queue))
                self._unstarted += self._postponed
                self._postponed.clear()
                self._give_turns()
        finally:
            for thread in self._open:
                thread.drop()
        self._close()
        self.progress(len(work), len(work), "cases")
        return [self._results[number] for number in range(len(work))]

    def reply(self, case: Case, question: Question) -> Reply:
        thread = current_thread()
        if not (isinstance(thread, _CaseThread) and thread.case is case):
            return super().reply(case, question)  # The case keeps its turn for its own threads.
        reply = question.queue.add(question.prompt.copy, question.call)
        if not reply.done():
            if question.goes_in_a_batch:
                case.stop(Postponed())
            self._pause_for(reply, thread, question.queue)
        return reply.result()

    def outcome(self, case: Case, future: Future[Result]) -> Result:
        if isinstance(thread := current_thread(), _CaseThread) and thread.case is case:
            self._pause_for(future, thread, None)
        return future.result()

    def _pause_for(self, future: Future[Any], thread: _CaseThread, queue: CallQueue | None) -> None:
        thread.awaits = queue
        future.add_done_callback(lambda _: self._answered.put(thread))
        thread.pause()

    def _give_turns(self, sending: CallQueue | None = None) -> None:
        """Run every case that can go on, and wait for all but those whose calls are unsent."""
        self._sending = sending
        while True:
            if self._unstarted and len(self._open) < self._most_cases:
                number = self._unstarted.popleft()
                self._open.add(thread := _CaseThread(self, number, self._work[number]))
            elif not self._answered.empty() or self._n_awaiting[sending] or self._n_awaiting[None]:
                thread = self._answered.get()
                self._n_awaiting[thread.awaits] -= 1
                self._n_calls += thread.awaits is not None
            else:
                return
            thread.take_turn()
            self._after_turn(thread)

    def _after_turn(self, thread: _CaseThread) -> None:
        if not thread.has_ended:
            self._n_awaiting[thread.awaits] += 1
            return
        self._open.remove(thread)
        if isinstance(thread.error, Postponed):
            self._postponed.append(thread.number)
        elif thread.error:
            raise thread.error
        else:
            self._results[thread.number] = thread.result
            self._report()

    def _report(self, done: int = 0, total: int = 0, detail: str = "") -> None:
        """Show the progress in cases. A queue calls this too, at times from another thread."""
        now = time.monotonic()
        if current_thread() is not self._thread or now - self._reported < _SECONDS_BETWEEN_REPORTS:
            return
        self._reported = now
        calls = ""
        if self._queues and (n_answered := self._n_calls + self._answered.qsize()):
            budget = next(iter(self._queues.values())).model.budget
            calls = f", {n_answered:,} calls made, {budget.described} spent"
        self.progress(len(self._results), len(self._work), f"cases{calls}")
