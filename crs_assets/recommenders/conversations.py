"""Holds many conversations at once between a system and a user, with repeats and resumption.

A *script* is a plain function that holds one conversation. It decides how that opens, when it ends
and what its result is. Both speakers may use handles, as a class does in `rank`.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from crs_assets.core.progress import Progress, silent
from crs_assets.core.settings.plugins import FAILURES
from crs_assets.core.storage.files import hash_of
from crs_assets.core.storage.journal import Journal
from crs_assets.errors import CrsError
from crs_assets.llm.replies import total_cost
from crs_assets.recommenders.cases import Abandoned, Case, current_case
from crs_assets.recommenders.cases_at_once import ConcurrentCaller
from crs_assets.recommenders.dry_run import DryRun
from crs_assets.recommenders.trace import TracedStep, as_json, with_trace

Result = TypeVar("Result")
Message = dict[str, Any]
USER, ASSISTANT = "user", "assistant"
USUALLY_AT_ONCE = 128
_SEEN_BY_BOTH = ("role", "content", "items")


class TurnFailed(CrsError):
    """A speaker's class has raised an error or broken its contract, or one of its calls failed."""

    is_a_wrong_return = False

    @classmethod
    def by_returning(cls, speaker: str, what: str) -> "TurnFailed":
        failure = cls(f"{speaker} returned {what}.")
        failure.is_a_wrong_return = True
        return failure


class ContextOverflow(TurnFailed):
    """A speaker's prompt has outgrown its model's context."""


def _described(error: BaseException) -> str:
    return str(error) if isinstance(error, CrsError) else f"{type(error).__name__}: {error}"


@dataclass(frozen=True)
class Speaker:
    """One side of a conversation: an object with a method `reply`, or with a method `say`."""

    instance: Any
    name: str
    """What error messages call the speaker."""
    describe: Callable[[BaseException], str] = _described
    """A function that words an error of the instance."""


class Held(BaseModel):
    """A conversation that has ended."""

    case_index: int
    repeat: int
    messages: list[Message]
    steps: list[dict[str, Any]]
    """The fields of each `TracedStep`, with its `step_index`, `message_index` and `role`."""
    result: Any
    """What the script returned."""


class Conversation:
    """One conversation while its script holds it."""

    def __init__(self, case: Case, case_index: int, repeat: int = 0, seed: int = 0) -> None:
        self.case_index, self.repeat = case_index, repeat
        self.seed = int(hash_of([seed, case_index, repeat])[:8], 16)
        """A seed that differs by case and repeat, and is the same whichever system is tested."""
        self.messages: list[Message] = []
        self.heard_as: dict[int, str] = {}
        """For some messages, by their place, the text that the other side gets instead."""
        self._case, case.trial = case, repeat
        self._message_of_step: list[int] = []
        self._paid_for: set[str | None] = set()

    def add(self, role: str, content: str, /, **more: Any) -> Message:
        """Append a message. Its `cost` is that of the calls since the message before it."""
        steps = self._case.steps
        for at in range(first := len(self._message_of_step), len(steps)):
            # A speaker that keeps no state asks about the earlier messages again, at no cost.
            if steps[at].call_key and steps[at].call_key in self._paid_for:
                steps[at] = replace(steps[at], cost=0.0)
            self._paid_for.add(steps[at].call_key)
            self._message_of_step.append(len(self.messages))
        cost = total_cost([step.cost for step in steps[first:]])
        self.messages.append(message := {**more, "role": role, "content": content, "cost": cost})
        return message

    def user_says(self, user: Speaker, wanted: Any, **offers: Any) -> Message:
        """Append the result of `say(messages, wanted)`. It gets any of `offers` that it names."""
        return self._spoken(user, USER, "say", [deepcopy(wanted)], offers)

    def system_replies(self, system: Speaker, **offers: Any) -> Message:
        """Append the result of `reply(messages)`. It gets any of `offers` that it names."""
        return self._spoken(system, ASSISTANT, "reply", [], offers)

    def seen_by(self, role: str) -> list[Message]:
        """Copy the messages. Of the other side's, only the text and the items are shown."""
        seen = [
            {
                key: deepcopy(value)
                for key, value in message.items()
                if key in _SEEN_BY_BOTH or (message["role"] == role and key != "cost")
            }
            for message in self.messages
        ]
        for place, text in self.heard_as.items():
            if seen[place]["role"] != role:
                seen[place]["content"] = text
        return seen

    def turn(self, speaker: Speaker, speak: Callable[[], Result]) -> Result:
        """Run a function as a speaker's turn. Raises `TurnFailed` if it, or a call, fails."""
        case, problem = self._case, None
        case.times_asked.clear()  # A prompt of an earlier turn gets that turn's reply again.
        if not any(instance is speaker.instance for instance in case.instances):
            case.instances.append(speaker.instance)
        try:
            result = speak()
        except Abandoned:
            pass  # The case says why.
        except FAILURES as error:
            problem = None if case.failure or case.fatal else speaker.describe(error)
        if case.fatal:
            raise case.fatal
        if problem := case.failure or problem:
            kind = ContextOverflow if case.is_too_long else TurnFailed
            case.failure, case.is_too_long = None, False
            raise kind(f"{speaker.name} failed. {problem}")
        return result

    def ended(self, result: Any) -> Held:
        """Give the conversation's record, as plain data that is the same after a resumption."""
        last, roles = len(self.messages), [*(m["role"] for m in self.messages), None]
        places = self._message_of_step + [last] * len(self._case.steps)
        steps = [
            vars(step) | {"step_index": at, "message_index": place, "role": roles[place]}
            for at, (step, place) in enumerate(zip(self._case.steps, places, strict=False))
        ]
        record = {"messages": self.messages, "steps": steps, "result": result}
        plain = json.loads(as_json(record).encode(errors="replace"))
        return Held(case_index=self.case_index, repeat=self.repeat, **plain)

    def _spoken(
        self, speaker: Speaker, role: str, name: str, arguments: list[Any], offers: dict[str, Any]
    ) -> Message:
        method, steps = getattr(speaker.instance, name), self._case.steps
        offers, first = {"seed": self.seed, **offers}, len(steps)
        named = {key: offers[key] for key in offers.keys() & signature(method).parameters.keys()}
        returned = self.turn(speaker, partial(method, self.seen_by(role), *arguments, **named))
        try:
            fields = fields_returned(returned)
            steps[first:] = with_trace(steps[first:], fields.pop("trace", None))
        except ValueError as what:
            raise TurnFailed.by_returning(speaker.name, str(what)) from None
        return self.add(role, fields.pop("text"), **fields)


def fields_returned(returned: Any) -> dict[str, Any]:
    """Check what a speaker returned. Raises ValueError, with words that can follow "returned"."""
    if not isinstance(returned, str | Mapping):
        raise ValueError(f"{type(returned).__name__}, and not text or a dictionary with `text`")
    fields = {"text": returned} if isinstance(returned, str) else dict(returned)
    if not isinstance(fields.get("text"), str):
        raise ValueError("a dictionary without a string as its `text`")
    if (items := fields.pop("items", None)) is not None:
        if not isinstance(items, Iterable) or isinstance(items, str | set | Mapping):
            raise ValueError("`items` that are not a list of ids")
        fields["items"] = list(map(str, items))
    return {str(key): value for key, value in fields.items() if key not in ("role", "content")}


def note_step(step: TracedStep) -> None:
    """Add a step that no handle takes, such as the call of a tool, to the current conversation."""
    if case := current_case():
        case.steps.append(step)


def awaited(future: Future[Result]) -> Result:
    """Wait for work that another thread does, and let other conversations go on meanwhile."""
    return case.caller.outcome(case, future) if (case := current_case()) else future.result()


Script = Callable[[Conversation], Any]
"""A function that holds one conversation, and returns its result as data that JSON can hold."""


def hold(
    script: Script,
    cases: Iterable[int],
    *,
    repeats: int = 1,
    seed: int = 0,
    at_once: int = USUALLY_AT_ONCE,
    journal: Path | None = None,
    progress: Progress = silent,
) -> list[Held]:
    """Hold each case's conversation `repeats` times, and return them by case and then by repeat.

    A repeat is the ledger's trial, so it shares no reply with another. The `journal` keeps each
    conversation that ends, and those are not held again. After a `TurnFailed` that the script does
    not catch, the open conversations are finished, and then this raises one too.
    """
    wanted, kept = list(product(cases, range(repeats))), journal and Journal(journal, Held)
    records = map(Held.model_validate, kept.new_records()) if kept else ()
    ended = {(held.case_index, held.repeat): held for held in records}
    failures: list[str] = []

    def hold_one(case_index: int, repeat: int, case: Case) -> None:
        if failures:
            return
        talk = Conversation(case, case_index, repeat, seed)
        try:
            ended[case_index, repeat] = held = talk.ended(script(talk))
        except TurnFailed as failure:
            failures.append(f"In case {case_index}, {failure}")
        else:
            if kept:
                kept.append(held.model_dump(), sync=False)

    def report(done: int, total: int, detail: str = "") -> None:
        progress(len(ended), len(wanted), detail.replace("cases", "conversations"))

    left = [partial(hold_one, *pair) for pair in wanted if pair not in ended]
    ConcurrentCaller(at_once, None, report).run(left)
    if failures:
        rest = f"{len(ended):,} of {len(wanted):,} conversations are kept for the next run."
        raise TurnFailed(f"{failures[0]} {rest}" if kept and ended else failures[0])
    return [ended[pair] for pair in wanted]


def rehearse(
    script: Script, cases: Iterable[int], dry_run: DryRun, *, repeats: int = 1, seed: int = 0
) -> None:
    """Run a script as `hold` would, only to count its calls."""

    def error_of(case_index: int, repeat: int, case: Case) -> str | None:
        try:
            script(Conversation(case, case_index, repeat, seed))
        except TurnFailed as failure:
            return str(failure)
        return None

    dry_run.rehearse([partial(error_of, *pair) for pair in product(cases, range(repeats))])
