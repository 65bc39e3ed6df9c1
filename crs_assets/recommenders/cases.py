"""A case while a class works on it, and the plainest way to get it replies: one at a time."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn, TypeVar

from crs_assets.core.progress import Progress, silent
from crs_assets.errors import CallFailed, InputError
from crs_assets.llm.asking import CallQueue, LiveModel
from crs_assets.llm.ledger import Call
from crs_assets.llm.prompts import Messages
from crs_assets.llm.replies import Reply
from crs_assets.recommenders.answers import as_asked
from crs_assets.recommenders.case_state import CaseState
from crs_assets.recommenders.trace import TracedStep
from crs_assets.study.components.ranker import Repeats

Result = TypeVar("Result")
Work = Callable[["Case"], Result]
"""A function that has a class answer one case."""


class Question(NamedTuple):
    """One call that a class asks for."""

    used: str
    """The model's key in the study."""
    step: str
    queue: CallQueue
    prompt: Messages
    call: Call
    goes_in_a_batch: bool
    tools: Sequence[Any] | None
    schema: Any


class Postponed(BaseException):
    """Ends the work on a case for now. It is no `Exception`, which a class might well catch."""


class Abandoned(BaseException):
    """Ends a class's loop of retries, once its case has a `failure` or a `fatal` error."""


@dataclass(eq=False)
class Case:
    """The state of one case while a class works on it."""

    caller: "Caller"
    trial: int = 0
    steps: list[TracedStep] = field(default_factory=list)
    times_asked: Counter[Hashable] = field(default_factory=Counter)
    """How often the case has put each prompt to each model."""
    instances: list[Any] = field(default_factory=list)
    """The objects of the user's classes that are at work on the case."""
    failure: str | None = None
    """Why a call failed. That fails the case, even if the class catches the error."""
    is_too_long: bool = False
    """Whether that call failed because its prompt does not fit the model's context."""
    fatal: BaseException | None = None
    """What leaves the case without an answer, such as a spent budget, even if it is caught."""
    n_refused: int = 0
    """How often the class has asked again after a `failure` or a `fatal` error."""

    def stop(self, reason: BaseException) -> NoReturn:
        """Raise an error so that it counts even if the class has a bare `except:`."""
        self.fatal = self.fatal or reason
        raise reason


_CURRENT = ContextVar[Case | None]("case", default=None)
_at_work: list[Case] = []
"""The cases that have their turn, for the threads that a class starts itself."""


def current_case() -> Case | None:
    """The case for which a handle is being used, if it is used for any."""
    return _CURRENT.get() or (_at_work[-1] if _at_work else None)


def enclosing_case() -> Case | None:
    """The case on whose behalf this thread runs a class that another class uses."""
    return _CURRENT.get()


@contextmanager
def on_behalf_of(case: Case | None) -> Iterator[None]:
    token = _CURRENT.set(case)
    try:
        yield
    finally:
        _CURRENT.reset(token)


@contextmanager
def working_on(case: Case) -> Iterator[None]:
    """Make a case the one to which handles add their steps."""
    _at_work.append(case)
    try:
        with on_behalf_of(case):
            yield
    finally:
        _at_work.remove(case)


@contextmanager
def stepping_aside(case: Case) -> Iterator[None]:
    """Let other cases work, and then give the class back the attributes that this case left."""
    states = list(map(CaseState, case.instances))
    _at_work.remove(case)
    try:
        yield
    finally:
        _at_work.append(case)
        for state in states:
            state.restore()
    for state in states:
        state.check_lists()


class Caller:
    """Works through cases in turn, on the calling thread, and makes each call when it is asked."""

    def __init__(self, repeats: Repeats | None = None, progress: Progress = silent) -> None:
        self.repeats, self.progress = repeats, progress
        self._queues: dict[Hashable, CallQueue] = {}
        self._known: dict[int, tuple[LiveModel, CallQueue]] = {}
        """Each model's queue by the model's id, which is not given anew while the model is kept."""
        self._sending: CallQueue | None = None
        """The queue that holds its ledger's lock while cases take their turns."""

    def run(self, work: Sequence[Work[Result]]) -> list[Result]:
        """Do the work on each case, and return the results in the same order."""
        if case := enclosing_case():  # A second caller could wait for a lock that the first holds.
            return [each(case) for each in work]
        results = []
        for each in work:
            results.append(self.done(each, Case(self)))
            self.progress(len(results), len(work), "cases")
        self._close()
        return results

    def reply(self, case: Case, question: Question) -> Reply:
        """Get the reply to a question. This runs in the thread that asks."""
        queue, call = question.queue, question.call
        is_bought = not queue.stored(call) and queue.model.machine.replayed is None
        if question.goes_in_a_batch and is_bought and queue.series.purpose != "chat":
            raise InputError(
                f"'{question.used}' has `batch: true`, so only `rank` can ask it, from its own "
                "thread and in a run. Use a model without batches here."
            )
        return queue.wait_for(question.prompt.copy, call, during=self._sending)

    def outcome(self, case: Case, future: Future[Result]) -> Result:
        """Wait for work that is no call of a model, such as a request to a service."""
        return future.result()

    def queue_of(self, model: LiveModel) -> CallQueue:
        """Give a model's queue. Handles of equal models share one, so no call is made twice."""
        if id(model) not in self._known:
            asked = as_asked(model, self.repeats)
            if (key := (asked.series.key, asked.sampling)) not in self._queues:
                self._queues[key] = CallQueue(asked)
            self._known[id(model)] = model, self._queues[key]
        return self._known[id(model)][1]

    def done(self, work: Work[Result], case: Case) -> Result:
        """Do the work on one case."""
        try:
            with working_on(case):
                result = work(case)
        except Abandoned:
            raise case.fatal or CallFailed(case.failure) from None
        if case.fatal:
            raise case.fatal
        return result

    def _close(self) -> None:
        for queue in self._queues.values():
            queue.close()
