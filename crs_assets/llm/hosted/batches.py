"""Buying a cell's calls in batches. Nothing here waits: a visit collects, submits and returns."""

import uuid
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from crs_assets.engine.machine import Machine
from crs_assets.errors import CrsError, Waiting
from crs_assets.llm.backend import PendingCalls, Reply, Request
from crs_assets.llm.budget import Budget
from crs_assets.llm.hosted.batch_record import BatchRecord
from crs_assets.llm.hosted.batch_service import BatchService
from crs_assets.llm.hosted.completions import Completions, cost_of
from crs_assets.llm.hosted.faults import Fault, Kind, fault_of_reply
from crs_assets.llm.hosted.pricing import BATCH
from crs_assets.llm.hosted.verdicts import Verdicts
from crs_assets.llm.ledger import Call, stored_prompt

_MOST_REQUESTS, _MOST_BYTES = 50_000, 190_000_000  # OpenAI's limits for one batch.
_ENDED = ("completed", "expired", "cancelled", "failed")
_QUEUE_IS_FULL = "token_limit_exceeded"
Outcome = list[Reply] | Fault


@dataclass
class _History:
    """What a run knows of a series' batches from its earlier visits."""

    verdicts: Verdicts
    attempts: Counter[str] = field(default_factory=Counter)
    given_up: dict[str, str] = field(default_factory=dict)
    """The error of each call that has failed for good, by its key."""
    most_requests: int = _MOST_REQUESTS
    in_the_queue: frozenset[str] = frozenset()
    """The run's batches that filled the provider's queue. One must end before the next is sent."""
    n_outages: int = 0


class Batches:
    def __init__(
        self,
        pending: PendingCalls,
        completions: Completions,
        verdicts: Verdicts,
        machine: Machine,
        retries: int,
    ) -> None:
        self._pending, self._completions, self._retries = pending, completions, retries
        self._service = BatchService(completions.route)
        self._history: _History = machine.memory.setdefault(pending.series.key, _History(verdicts))
        self._open_in_this_run: set[str] = machine.memory.setdefault("open batches", set())
        self._request_of = {
            key: request for request in pending.requests for key in request.call_keys
        }
        self._answered: set[str] = set()
        self._n_done_at_the_provider = 0

    def advance(self, may_submit: bool) -> list[Request]:
        """Collect and submit what can be, and return the rest. Raises Waiting while any is open."""
        try:
            records = BatchRecord.all_of(self._pending.series.batches.glob("*.json"))
            own = [record for record in records if not record.keys.isdisjoint(self._request_of)]
            busy = {key for record in own if not self._collect(record) for key in record.keys}
            left = list(self._requests_without({*busy, *self._answered, *self._history.given_up}))
            if left or self._pending.trial.n_cut_off:
                self._pending.trial.check()
            if left and may_submit and (self._pending.trial.has_passed or not busy):
                self._submit(left)
            self._history.n_outages = 0
        except Fault as fault:
            self._history.n_outages += 1
            if not fault.is_worth_retrying or self._history.n_outages > self._retries:
                raise self._broken(fault) from None
            raise self._waiting(f"calls; the provider's last reply was: {fault.message}") from None
        if busy or (left and may_submit):
            raise self._waiting("calls are in a batch. It goes on if you stop this command")
        for key in self._history.given_up.keys() & self._request_of.keys():
            self._pending.deliver(key, Reply(error=self._history.given_up[key]))
        return left

    def _waiting(self, detail: str) -> Waiting:
        done = len(self._answered) + self._n_done_at_the_provider
        return Waiting(min(done, len(self._request_of)), len(self._request_of), detail)

    def _broken(self, fault: Fault) -> CrsError:
        model, folder = self._completions.route.model, self._pending.series.batches
        cure = "Check that the server has one, or remove `batch`."
        if any(folder.glob("*.json")):
            cure = (
                f"The same command goes on. To give up an open batch, delete its file in {folder}."
            )
        if fault.kind is Kind.CREDENTIALS:
            fault = replace(
                fault, message=f"The key was refused. {self._history.verdicts.key_advice}"
            )
        return CrsError(f"The batch interface of '{model}' failed: {fault.message} {cure}")

    def _requests_without(self, keys: Collection[str]) -> Iterator[Request]:
        most = self._history.verdicts.form.max_choices
        for request in self._pending.requests:
            left = [key for key in request.call_keys if key not in keys]
            for start in range(0, len(left), most):
                yield replace(request, call_keys=left[start : start + most])

    def _submit(self, requests: list[Request]) -> None:
        """Submit as many as the trial, the budget and one batch have room for."""
        pending, form = self._pending, self._history.verdicts.form
        if self._history.in_the_queue and self._history.in_the_queue <= self._open_in_this_run:
            return
        available, cost, size, n_calls = pending.budget.available, 0.0, 0, 0
        lines: list[bytes] = []
        for request in requests[: self._history.most_requests]:
            prompt, keys = request.messages(), request.call_keys
            line = self._service.line(keys[0], self._completions.body(prompt, keys, form))
            worst = self._completions.worst_cost(prompt, len(keys), BATCH)
            if cost + worst > available and not lines and self._open_in_this_run:
                return  # What the open batches have reserved and do not use may be enough.
            is_trial_full = not pending.trial.has_passed and n_calls >= pending.trial.room
            if lines and (
                is_trial_full or cost + worst > available or size + len(line) > _MOST_BYTES
            ):
                break
            lines.append(line)
            cost, size, n_calls = cost + worst, size + len(line), n_calls + len(keys)
        # It counts as spent until it is collected, so that no other run waits a day for it.
        if (reservation := pending.budget.reserve(cost, seconds=0)) is None:
            return
        try:
            file_id = self._service.upload(b"".join(lines))
        except BaseException:
            pending.budget.settle(reservation, 0.0)
            raise
        calls = [[pending.calls[key] for key in each.call_keys] for each in requests[: len(lines)]]
        path = pending.series.batches / f"{uuid.uuid4().hex}.json"
        study, allowance = pending.budget.study, pending.sampling.thinking_tokens
        record = BatchRecord(path, study, reservation, form, calls, file_id, allowance)
        record.write()
        self._create(record)

    def _create(self, record: BatchRecord) -> None:
        try:
            record.batch_id = self._service.create(record.file_id)
        except Fault as fault:
            if not fault.is_worth_retrying:  # After any other fault, the batch may exist.
                self._budget_of(record).settle(record.reservation, 0.0)
                record.path.unlink()
            raise
        record.write()
        self._open_in_this_run.add(record.path.name)

    def _collect(self, record: BatchRecord) -> bool:
        """Put a batch's replies into the ledger if it has ended, and tell whether it has."""
        if record.batch_id is None:
            if (found := self._service.find(record.file_id)) is None:
                self._create(record)
                return False
            record.batch_id = found
            record.write()
        batch = self._service.state(record.batch_id)
        if batch.status not in _ENDED:
            self._n_done_at_the_provider += getattr(batch.request_counts, "completed", 0)
            self._open_in_this_run.add(record.path.name)
            return False
        lines = {line["custom_id"]: line for line in self._service.results(batch)}
        outcomes = [
            self._outcome(calls, lines.get(calls[0].key), record) for calls in record.requests
        ]
        self._keep(record, outcomes)
        self._open_in_this_run.discard(record.path.name)
        if batch.status in ("failed", "cancelled"):
            self._after_an_early_end(batch, record)
        else:
            self._history.most_requests = min(2 * self._history.most_requests, _MOST_REQUESTS)
            self._judge(record, outcomes)
        if record.thinking_tokens != self._pending.sampling.thinking_tokens:
            raise self._waiting("calls; a batch with another allowance for thinking is collected")
        return True

    def _outcome(self, calls: list[Call], line: Any, record: BatchRecord) -> Outcome:
        line = line or {"error": "The batch ended without it."}
        response, route = line.get("response") or {}, self._completions.route
        if (status := response.get("status_code") or 500) != 200:
            return fault_of_reply(status, response.get("body") or line, {}, route)
        prompt = stored_prompt(self._pending.series.home, calls[0].prompt_hash) or []
        try:
            return self._completions.replies(
                response.get("body"), prompt, len(calls), record.form, service_tier=BATCH
            )
        except Fault as fault:
            return fault

    def _keep(self, record: BatchRecord, outcomes: list[Outcome]) -> None:
        """Each of these steps can be repeated, so a kill between two of them loses nothing."""
        sampling = replace(self._pending.sampling, thinking_tokens=record.thinking_tokens)
        series = replace(self._pending.series, sampling=sampling)
        stored = series.answers()
        answered = [
            (calls, outcome)
            for calls, outcome in zip(record.requests, outcomes, strict=True)
            if not isinstance(outcome, Fault)
        ]
        cost = sum(
            cost_of(replies, self._worst_cost(calls, replies)) for calls, replies in answered
        )
        self._budget_of(record).settle(record.reservation, cost)
        for calls, replies in answered:
            for call, reply in zip(calls, replies, strict=False):
                if call.key in self._request_of and sampling == self._pending.sampling:
                    self._pending.deliver(call.key, reply)
                    self._answered.add(call.key)
                elif call.key not in stored:  # The study has changed, but it is paid for.
                    series.record(call, reply, record.study)
        record.path.unlink()

    def _worst_cost(self, calls: list[Call], replies: list[Reply]) -> float:
        if replies[0].cost is not None:
            return 0.0
        prompt = stored_prompt(self._pending.series.home, calls[0].prompt_hash) or []
        return self._completions.worst_cost(prompt, len(calls), BATCH)

    def _judge(self, record: BatchRecord, outcomes: list[Outcome]) -> None:
        history, pending = self._history, self._pending
        for calls, outcome in zip(record.requests, outcomes, strict=True):
            if not (asked := self._request_of.get(first := calls[0].key)):
                continue
            request = replace(asked, call_keys=[call.key for call in calls])
            if not isinstance(outcome, Fault):
                history.verdicts.note_replies(outcome, request)
            elif outcome.is_worth_retrying and history.attempts[first] < self._retries:
                history.attempts[first] += 1
            elif outcome.is_worth_retrying or not history.verdicts.deserves_another_form(
                outcome, request, record.form, pending
            ):
                history.given_up |= dict.fromkeys(request.call_keys, outcome.message)
                if not pending.trial.has_passed:
                    history.verdicts.note_failure(outcome, request, pending)

    def _after_an_early_end(self, batch: Any, record: BatchRecord) -> None:
        errors = getattr(batch.errors, "data", None) or []
        if any(error.code == _QUEUE_IS_FULL for error in errors):
            self._history.in_the_queue = frozenset(self._open_in_this_run)
            if self._open_in_this_run:
                return
            if len(record.requests) > 1:
                self._history.most_requests = len(record.requests) // 2
                return
        why = self._completions.cleaned(f": {errors[0].message}") if errors else "."
        ended = "failed" if batch.status == "failed" else "was cancelled"
        raise CrsError(
            f"The batch {record.batch_id} {ended}{why} Any answers are kept, and the same command "
            "submits the rest."
        )

    def _budget_of(self, record: BatchRecord) -> Budget:
        return Budget(self._pending.series.home, record.study, None)
