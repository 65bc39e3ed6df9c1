"""Asking a language model through the ledger, so that only missing answers are bought."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, fields, replace
from threading import Lock, RLock
from typing import Any

from filelock import Timeout

from crs_assets.core.machine import Machine
from crs_assets.core.progress import Progress, silent
from crs_assets.errors import InputError, Skipped
from crs_assets.llm.backend import (
    TRIAL_CALLS,
    Backend,
    FollowUps,
    PendingCalls,
    Request,
    Trial,
    Watch,
    too_long,
)
from crs_assets.llm.budget import Budget
from crs_assets.llm.ledger import Call, Series, keep_prompt, prompt_hash
from crs_assets.llm.prompts import Messages
from crs_assets.llm.replies import Reply, Sampling, total_cost
from crs_assets.llm.tally import Tally

Prompt = Callable[[], Messages]


@dataclass(frozen=True)
class CallEstimate:
    """The number, tokens and highest possible cost of the calls that the ledger lacks."""

    calls: int = 0
    stored: int = 0
    too_long: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = 0.0

    @classmethod
    def total(cls, parts: Sequence["CallEstimate"]) -> "CallEstimate":
        columns = [[getattr(part, field.name) for part in parts] for field in fields(cls)]
        sums: list[Any] = [None if None in column else sum(column) for column in columns]
        return cls(*sums)


@dataclass(frozen=True)
class Plan:
    """The state that the estimates of one `crs plan` share."""

    counted: set[str]
    """The keys of the calls that earlier cells will make. Each estimate adds its calls' keys."""
    is_new: bool
    """Whether the model's weights are about to change, so that the ledger is no help."""
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class LiveModel:
    """A language model with its sampling and budget. It reuses the answers in the ledger."""

    backend: Backend
    sampling: Sampling
    machine: Machine
    budget: Budget
    purpose: str = "main"
    watch: Watch | None = None
    remark: str | None = None
    """A note to show whenever this model's calls are planned or made."""

    @property
    def series(self) -> Series:
        return Series(self.machine.home, self.backend.identity, self.sampling, self.purpose)

    @property
    def is_paid(self) -> bool:
        """Whether a call may cost money. An unknown price counts as a cost."""
        return self.backend.cost(1, 1) != 0

    def at_usual_temperature(self) -> "LiveModel":
        """Drop the default temperature if the model is known to refuse it.

        The temperature stays if the ledger has calls with it, since some gateways accept it.
        """
        temperature = self.sampling.temperature
        if temperature is None or self.series.has_begun:
            return self
        if not self.backend.why_refused(temperature):
            return self
        remark = (
            f"'{self.backend.identity['model']}' takes only its own default temperature, so none "
            "is sent, as with `temperature: default`. Its answers are sampled, and not greedy."
        )
        return replace(self, sampling=replace(self.sampling, temperature=None), remark=remark)

    def check_ready(self) -> None:
        self.check_price()
        self.backend.check_ready()

    def check_price(self) -> None:
        if self.budget.cap is not None and self.backend.cost(1, 1) is None:
            raise InputError(
                f"The study has a `budget`, but the price of '{self.backend.identity['model']}' is "
                "unknown. Give that model `price: {input: …, output: …}`, in US dollars for a "
                "million tokens."
            )

    def ask(
        self, prompts: Sequence[Prompt], trials: int, progress: Progress
    ) -> list[tuple[Call, Reply]]:
        """Return a call and its reply for each trial of each prompt, in that order."""
        queue = CallQueue(self)
        replies = [(call, queue.add(p, call)) for p, call in _calls(self.series, prompts, trials)]
        queue.send(progress)
        queue.close()
        return [(call, reply.result()) for call, reply in replies]

    def estimate(self, prompts: Sequence[Prompt], trials: int, plan: Plan) -> CallEstimate:
        return self.estimate_calls(_calls(self.series, prompts, trials), plan)

    def estimate_calls(self, wanted: Sequence[tuple[Prompt, Call]], plan: Plan) -> CallEstimate:
        max_tokens, stored = self.sampling.most_tokens, {} if plan.is_new else self.series.answers()
        missing = [(prompt, call) for prompt, call in wanted if call.key not in stored]
        requests = _requests([pair for pair in missing if pair[1].key not in plan.counted], ())
        plan.counted.update(call.key for _, call in missing)
        n_stored = len(wanted) - len(missing)
        if not requests:
            return CallEstimate(stored=n_stored)
        with self.advising_on_temperature():
            self.check_temperature()
        plan.warnings.extend(filter(None, [self.remark, *self.backend.warnings(missing[0][0]())]))
        context = self.backend.context_length
        sizes: list[int] = []
        for request in requests:
            sizes += [self.backend.count_tokens(request.messages())] * len(request.call_keys)
        n_too_long = sum(bool(too_long(size, max_tokens, context)) for size in sizes)
        cost = total_cost([self.backend.cost(size, max_tokens) for size in sizes])
        return CallEstimate(
            len(sizes), n_stored, n_too_long, sum(sizes), max_tokens * len(sizes), cost
        )

    def check_temperature(self) -> None:
        temperature = self.sampling.temperature
        if temperature is None or self.series.has_begun:
            return
        if reason := self.backend.why_refused(temperature):
            raise Skipped(f"The model does not support temperature {temperature:g}: {reason}")

    @contextmanager
    def advising_on_temperature(self) -> Iterator[None]:
        try:
            yield
        except Skipped as refusal:
            if self.purpose == "stability":
                raise
            cure = "Set `temperature: default` to leave it to the model."
            raise Skipped(f"{refusal} {cure}") from None


class CallQueue:
    """The calls that are wanted of one model, each with the future of its reply.

    Stored calls are answered at once, and `send` buys the rest. Calls may be added from any thread,
    and while earlier ones are under way.
    """

    def __init__(self, model: LiveModel) -> None:
        self.model, self.series, self._machine = model, model.series, model.machine
        self._journal, self._stored = self.series.journal, dict[str, Reply]()
        self._replies: dict[str, Future[Reply]] = {}
        self._unsent: dict[str, tuple[Prompt, Call]] = {}
        self._forward: Callable[[Prompt, Call], None] | None = None
        """While a server takes follow-ups, the function that sends it one more call."""
        self._error: BaseException | None = None
        self._mutex, self._sending = RLock(), Lock()
        # An answer to a cut prompt is asked for again, but not while its cell awaits a batch.
        self._cut: dict[str, Reply] = self._machine.memory.setdefault(
            f"received of {self.series.key}", {}
        )
        self._read_ledger()

    @property
    def n_unsent(self) -> int:
        return len(self._unsent)

    def stored(self, call: Call) -> Reply | None:
        """The reply that the ledger had for a call when it was last read."""
        return self._cut.get(call.key) or self._stored.get(call.key)

    def add(self, prompt: Prompt, call: Call) -> Future[Reply]:
        """Ask for a call's reply. A call that is added twice is made once."""
        with self._mutex:
            if self._error:
                raise self._error
            if (reply := self._replies.get(call.key)) is None:
                reply = self._replies[call.key] = Future()
                self._place(prompt, call)
        return reply

    def wait_for(self, prompt: Prompt, call: Call, during: "CallQueue | None" = None) -> Reply:
        """Make one call now. It can be used inside an event loop, as in a notebook.

        `during` is a queue whose `send` cannot end before this call does.
        """
        reply = self.add(prompt, call)
        if call.key in self._unsent:
            # Locks are awaited only in the order of their keys, or two runs could block each other.
            may_wait = during is None or during.series.key < self.series.key
            self.send(silent, lambda: None, may_wait)
        return reply.result()

    def send(
        self, progress: Progress, meanwhile: Callable[[], None] | None = None, may_wait: bool = True
    ) -> None:
        """Make the calls that were added, and return when all have their replies.

        If the model is on a server, `meanwhile` runs during that, and the calls that it adds go
        out at once. Otherwise it is not called. Without `may_wait`, the calls are made even while
        another run holds the ledger's lock.
        """
        with self._sending:
            if not self._unsent:
                return self._trial(has_more=False).check()
            try:
                with ExitStack() as locks:
                    if may_wait:
                        locks.enter_context(self._machine.holding(self.series.lock()))
                    else:
                        with suppress(Timeout):
                            locks.enter_context(self.series.lock().acquire(blocking=False))
                    self._send(progress, meanwhile)
            except BaseException as error:
                self._end(error)
                raise

    def close(self) -> None:
        """Tell the user of any prompts that the server cut short, and forget their answers."""
        if cut := [self._cut.pop(key) for key in self._replies if key in self._cut]:
            self._machine.notes.append(
                f"The server of '{self._name}' cut {len(cut):,} prompts short, "
                f"one of them to {cut[0].prompt_tokens:,} tokens. Their answers have the status "
                "`cut_prompt`. Raise its context length, and ask again with `--rerun responses`."
            )

    @property
    def _name(self) -> str:
        return str(self.series.identity["model"])

    def _read_ledger(self) -> None:
        is_replay = self._machine.replayed is not None
        self._stored |= self.series.new_answers(self._journal, with_outdated=is_replay)

    def _place(self, prompt: Prompt, call: Call) -> None:
        reply = self.stored(call)
        if self._machine.replayed is not None:
            self._machine.replayed.add(call.key)
            reply = reply or Reply(error="It is not in the ledger.")
        if reply:
            self._replies[call.key].set_result(reply)
        elif self._forward:
            self._forward(prompt, call)
        else:
            self._unsent[call.key] = prompt, call

    def _trial(self, has_more: bool) -> Trial:
        """Start a trial from the replies that have been given so far."""
        # One reply proves little, and so is taken as it is.
        trial = Trial(self._name, self.model.sampling, min(TRIAL_CALLS, max(len(self._replies), 2)))
        for reply in (future.result() for future in [*self._replies.values()] if future.done()):
            if not (has_more and reply.status == "filtered"):  # A filter may pass later ones.
                trial.note(reply)
            if trial.has_passed:
                break
        return trial

    def _send(self, progress: Progress, meanwhile: Callable[[], None] | None) -> None:
        model, machine = self.model, self._machine
        with self._mutex:
            self._read_ledger()  # Another run may have bought some of them.
            added, self._unsent = self._unsent, {}
            for prompt, call in added.values():
                self._place(prompt, call)
            missing, self._unsent = list(self._unsent.values()), {}
            trial = self._trial(has_more=bool(missing))
        trial.check()
        if not missing:
            return
        with model.advising_on_temperature():
            model.check_temperature()
            if machine.before_buying and model.is_paid:
                machine.before_buying(len(missing), self._name)
            model.check_ready()
            if model.remark and model.remark not in machine.notes:
                machine.notes.append(model.remark)
            model.backend.answer(pending := self._pending(missing, trial, progress, meanwhile))
        assert all(self._replies[key].done() for key in pending.calls), "a call got no reply"

    def _pending(
        self,
        missing: list[tuple[Prompt, Call]],
        trial: Trial,
        progress: Progress,
        meanwhile: Callable[[], None] | None,
    ) -> PendingCalls:
        model, series, calls = self.model, self.series, {call.key: call for _, call in missing}
        tally, failed = Tally(len(calls), model.budget, progress), series.failed_prompts()

        def requests_of(pairs: list[tuple[Prompt, Call]]) -> list[Request]:
            for request in (requests := _requests(pairs, failed)):
                keep_prompt(series.home, request.messages())
            return requests

        def deliver(key: str, reply: Reply) -> None:
            series.record(calls[key], reply, model.budget.study)
            trial.note(reply)
            tally.add(reply)
            if reply.status == "cut_prompt":
                self._cut[key] = reply
            self._replies[key].set_result(reply)

        def write(send: Callable[[Request], None]) -> None:
            def forward(prompt: Prompt, call: Call) -> None:
                calls[call.key] = call
                tally.total += 1
                send(*requests_of([(prompt, call)]))

            self._forward = forward
            try:
                assert meanwhile
                meanwhile()
            finally:
                with self._mutex:
                    self._forward = None

        progress(0, len(calls), "calls")
        follow_ups = FollowUps(write, self._end) if meanwhile else None
        return PendingCalls(
            *(requests_of(missing), calls, series, deliver, model.budget, trial, model.watch),
            stored=list(self._stored.values()),
            follow_ups=follow_ups,
        )

    def _end(self, error: BaseException | None) -> None:
        """After an error, pass it on to everyone who waits for a reply, or asks for another."""
        with self._mutex:
            self._error = self._error or error
            for reply in self._replies.values() if error else ():
                if not reply.done():
                    reply.set_exception(error)


def _calls(series: Series, prompts: Sequence[Prompt], trials: int) -> list[tuple[Prompt, Call]]:
    hashed = [(prompt, prompt_hash(prompt())) for prompt in prompts]
    return [(prompt, series.call(key, trial)) for prompt, key in hashed for trial in range(trials)]


def _requests(missing: list[tuple[Prompt, Call]], failed: Collection[str]) -> list[Request]:
    """Make one request for each distinct prompt. `failed` has the prompts that failed before."""
    by_prompt: dict[str, dict[str, Prompt]] = defaultdict(dict)
    for prompt, call in missing:
        by_prompt[call.prompt_hash][call.key] = prompt
    return [
        Request(next(iter(calls.values())), list(calls), key in failed)
        for key, calls in by_prompt.items()
    ]
