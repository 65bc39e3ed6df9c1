"""Decides what a server's fault leads to: another form of request, a failed call, or a stop."""

import re
from dataclasses import dataclass, field

from crs_assets.errors import CrsError, Skipped
from crs_assets.llm.backend import TRIAL_CALLS, PendingCalls, Request, Unusable
from crs_assets.llm.hosted.completions import IGNORED_SCHEMA, Form
from crs_assets.llm.hosted.faults import Fault, FaultKind
from crs_assets.llm.prompts import split_choices, wants_probabilities
from crs_assets.llm.replies import Reply

_LOGPROBS = re.compile(r"log[ _]?prob", re.IGNORECASE)
_OUTAGE = 20
"""The number of prompts in a row that must use up their retries for the server to count as down."""
_ALIKE = 10
"""The number of prompts in a row that must get the same refusal for the cell to stop."""


@dataclass
class FaultHandler:
    """Judges the faults of one cell, and learns which form of request the server takes."""

    model: str
    key_advice: str
    form: Form
    _given_up_in_a_row: set[object] = field(default_factory=set)
    _refusals_in_a_row: list[str] = field(default_factory=list)
    _timeouts_in_a_row: int = 0

    def note_replies(self, replies: list[Reply], request: Request) -> None:
        self._given_up_in_a_row.clear()
        self._refusals_in_a_row.clear()
        self._timeouts_in_a_row = 0
        if any(reply.error == IGNORED_SCHEMA for reply in replies):
            raise CrsError(
                f"'{self.model}' ignores `response_format`, so the rest were not sent. Use a "
                "server with structured output, or remove `decoding: constrained` or a "
                "pipeline's `understanding`."
            )
        if len(replies) < len(request.call_keys):
            self.form = self.form._replace(max_choices=len(replies))

    def deserves_another_form(
        self, fault: Fault, request: Request, sent: Form, pending: PendingCalls
    ) -> bool:
        """Tell whether to send the request again in another form. Raises if the cell must stop."""
        if fault.kind is FaultKind.CREDENTIALS:
            # The server's own words often quote part of the key.
            raise Unusable(f"The key for '{self.model}' was refused (HTTP 401). {self.key_advice}")
        is_about_logprobs = _LOGPROBS.search(fault.message) and not fault.is_passing
        if is_about_logprobs and sent.takes_logprobs and wants_probabilities(request.messages()):
            self.form = self.form._replace(takes_logprobs=False)  # Its replies show the lack.
            return True
        if fault.kind is FaultKind.FATAL:
            raise Unusable(f"'{self.model}' cannot be used: {fault.message}")
        temperature = pending.sampling.temperature
        is_temperature_untried = temperature is not None and not pending.trial.has_passed
        if fault.kind is FaultKind.SYSTEM_ROLE and not sent.merges_system:
            self.form = self.form._replace(merges_system=True)
        elif fault.kind is FaultKind.TOKEN_FIELD and sent.token_field == "max_tokens":
            self.form = self.form._replace(token_field="max_completion_tokens")
        elif fault.kind not in (FaultKind.TOO_LONG, FaultKind.LOST) and len(request.call_keys) > 1:
            # It may be `n` that the server objects to. An overload says nothing about the rest.
            if fault.kind is not FaultKind.TRANSIENT:
                self.form = self.form._replace(max_choices=1)
        elif fault.kind is FaultKind.TEMPERATURE and is_temperature_untried:
            problem = f"The model does not support temperature {temperature:g}"
            raise Skipped(f"{problem}: {fault.message}")
        else:
            return False
        return True

    def note_failure(self, fault: Fault, request: Request, pending: PendingCalls) -> None:
        """Count a request that has failed for good, and raise if the next ones would fail too.

        A prompt that failed in an earlier run is likely at fault itself, and does not count.
        """
        if request.has_failed_before:
            return
        if fault.timed_out:
            self._note_timeout(fault, pending)
            return
        if fault.is_passing:
            self._given_up_in_a_row.add(request.messages)
            if len(self._given_up_in_a_row) >= _OUTAGE:
                raise Unusable(
                    f"{_OUTAGE} prompts in a row to '{self.model}' failed, so the rest were not "
                    f"sent. The last said: {fault.message}"
                )
            return
        pending.trial.refusals.append(fault.message)
        _, choices = split_choices(request.messages())
        if choices and not pending.trial.has_passed and fault.kind is FaultKind.REFUSED:
            cure = "Use a smaller pool, or remove `decoding: constrained`."
            cure = "Use a model that has structured output." if choices.schema else cure
            raise CrsError(
                f"'{self.model}' refused the request with its schema, so the rest were not sent. "
                f"{cure} It said: {fault.message}"
            )
        if fault.kind is not FaultKind.TOO_LONG:
            self._watch_for_a_run(fault, _ALIKE if pending.trial.has_passed else TRIAL_CALLS)

    def _note_timeout(self, fault: Fault, pending: PendingCalls) -> None:
        """Count a timeout. A few of them stop the cell, since each may have been charged for."""
        pending.trial.refusals.append(fault.message)
        self._timeouts_in_a_row += 1
        if self._timeouts_in_a_row >= TRIAL_CALLS:
            raise Unusable(
                f"{TRIAL_CALLS} prompts in a row to '{self.model}' got no answer in time, so the "
                "rest were not sent. Raise `timeout` and any gateway's own, or have the model "
                f"think less. The last said: {fault.message}"
            )

    def _watch_for_a_run(self, fault: Fault, longest: int) -> None:
        # A message can hold a time or the id of its request.
        self._refusals_in_a_row.append(re.sub(r"\S*\d\S*", "", fault.message))
        last = self._refusals_in_a_row[-longest:]
        if len(last) == longest and len(set(last)) == 1:
            raise Unusable(
                f"{longest} calls in a row to '{self.model}' got the same refusal, so the rest "
                f"were not sent: {fault.message}"
            )
