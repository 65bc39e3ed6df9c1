"""Counts the calls of a class for `crs plan`, by running it with replies that cost nothing."""

import json
import socket
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from random import Random
from typing import Any

from crs_assets.columns import LIST_LENGTH
from crs_assets.core.storage.files import hash_of
from crs_assets.errors import InputError
from crs_assets.llm.asking import CallEstimate, CallQueue, Plan, Prompt
from crs_assets.llm.ledger import Call
from crs_assets.llm.prompts import numbered
from crs_assets.llm.replies import Reply
from crs_assets.recommenders.cases import Caller, Case, Postponed, Question, Work, current_case
from crs_assets.study.components.ranker import Repeats

METHOD = (
    "A class is counted by running it on every case, without calling a model. Where the ledger "
    "lacks a reply, the class gets that step's reply to another case, or else a made-up one. So "
    "the count is an estimate, and a better one after a run on a few cases."
)
_MOST_MADE_UP = 300
_RUN_A_FEW = "Run a few cases first, with `limit: 5`, so that the plan has real replies."


class _Endless(BaseException):
    """A case has asked for more made-up replies than any system would need."""


class _CallsOut(BaseException):
    """A class has tried to open a network connection during a dry run."""


class DryRun(Caller):
    """Runs a class on its cases without buying a reply, and keeps the calls that it asks for."""

    def __init__(
        self,
        plan: Plan,
        repeats: Repeats | None,
        titles: Sequence[str],
        made_up_text: str | None = None,
    ) -> None:
        """Set up the run. A made-up reply in words is `made_up_text`, or else some `titles`."""
        super().__init__(repeats)
        self.questions: list[Question] = []
        """Every call of every case. One that follows a guess has a key of its own."""
        self._plan, self._titles, self._text = plan, titles, made_up_text
        self._asked: list[Question] = []
        self._guessed: list[str] = []
        """The keys of the present case's calls whose replies were guessed."""
        self._examples: dict[tuple[str, str], list[Reply]] = {}
        """For each model and step, the stored replies of one case."""
        self._may_guess, self._is_ranking, self._is_countable = True, False, True
        self._is_postponed = False
        """Whether the present case lacks a reply, and so is counted in the second round."""

    def constructed(self, construct: Callable[[], Any]) -> Any:
        """Construct a class, and count the calls that its constructor makes."""
        made = self.done(lambda case: construct(), Case(self))
        self.questions += self._asked
        return made

    def rehearse(self, work: Sequence[Work[str | None]]) -> None:
        """Do the work on each case, which gives an error's message if the class fails."""
        _refuse_connections()
        self._is_ranking = True
        try:
            # Stored replies come first, since they are the best guesses for the other cases.
            self._may_guess = False
            unfinished = [each for each in work if not self._finishes(each)]
            self._may_guess = True
            errors = [error for each in unfinished if (error := self._error_of(each))]
        except _Endless:
            self._give_up(f"On made-up replies, the class does not stop asking. {_RUN_A_FEW}")
        except _CallsOut:
            self._give_up(
                "The class opens a network connection of its own, which a plan does not allow. "
                "What it calls there is outside the ledger and `budget`."
            )
        else:
            if errors:
                self._plan.warnings.append(
                    f"On guessed replies, {len(errors):,} of {len(work):,} cases failed, so their "
                    f"later calls are not counted. {_RUN_A_FEW} The first error: {errors[0]}"
                )
        self._is_ranking = False

    def estimate(self, used: str | None = None) -> CallEstimate:
        """Add up the calls, or those to the model with the key `used`.

        Their cost is unknown if the class could not be run to its end.
        """
        wanted: dict[CallQueue, list[tuple[Prompt, Call]]] = defaultdict(list)
        for question in (each for each in self.questions if used in (None, each.used)):
            wanted[question.queue].append((question.prompt.copy, question.call))
        parts = [queue.model.estimate_calls(calls, self._plan) for queue, calls in wanted.items()]
        total = CallEstimate.total([CallEstimate(), *parts])
        return total if self._is_countable else replace(total, cost=None)

    def reply(self, case: Case, question: Question) -> Reply:
        step, call = (question.used, question.step), question.call
        n_earlier = sum((asked.used, asked.step) == step for asked in self._asked)
        if not self._plan.is_new and (stored := question.queue.stored(call)):
            self._asked.append(question)
            if len(examples := self._examples.setdefault(step, [])) == n_earlier:
                examples.append(stored)
            return stored
        if not (self._may_guess or self._is_postponed):
            self._is_postponed = True  # A class that catches this and asks again gets guesses.
            raise Postponed
        if len(self._guessed) >= _MOST_MADE_UP:
            case.stop(_Endless())
        # Two prompts that are alike only because of a guess are not one call.
        key = hash_of([call.key, *self._guessed[-1:]]) if self._guessed else call.key
        self._asked.append(question._replace(call=replace(call, key=key)))
        self._guessed.append(key)
        if examples := self._examples.get(step, []):
            return examples[min(n_earlier, len(examples) - 1)]
        if self._text is not None and not (question.tools or question.schema):
            return Reply(self._text, "stop")
        return made_up_reply(question, self._titles)

    def _finishes(self, work: Work[str | None]) -> bool:
        with suppress(Postponed, _Endless):
            self._error_of(work)
        return not self._is_postponed

    def _error_of(self, work: Work[str | None]) -> str | None:
        self._asked, self._guessed, self._is_postponed = [], [], False
        case = Case(self)
        try:
            error = self.done(work, case)
        except InputError as wrong:  # A guess may well lead to an id that does not exist.
            if case.fatal or not (self._guessed or self._is_postponed):
                raise
            error = str(wrong)
        if not self._is_postponed:
            self.questions += self._asked
        return error

    def _give_up(self, reason: str) -> None:
        self._is_countable = False
        self._plan.warnings.append(f"Its calls cannot be counted. {reason}")


@cache
def _refuse_connections() -> None:
    """From now on, stop a class that connects to a server during a dry run: that may cost money."""

    def check(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "socket.connect" or arguments[0].family == socket.AF_UNIX:
            return
        case = current_case()
        is_rehearsed = case and isinstance(case.caller, DryRun) and case.caller._is_ranking
        if case and is_rehearsed and not _is_download():
            case.stop(_CallsOut())

    sys.addaudithook(check)


def _is_download() -> bool:
    """Whether this thread is fetching a model from the hub."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None)]
    of_the_hub = [module for module in modules if module.startswith("huggingface_hub")]
    return bool(of_the_hub) and not any(".inference" in module for module in of_the_hub)


def made_up_reply(question: Question, titles: Sequence[str]) -> Reply:
    """Make up a reply of a likely form: a tool call, a value of the schema, or a list of titles."""
    has_used_a_tool = any(message["role"] == "tool" for message in question.prompt)
    if question.tools and not has_used_a_tool:
        function = question.tools[0]["function"]
        arguments = json.dumps(example_of(function.get("parameters") or {"type": "object"}))
        called = [{"id": "call_0", "name": function["name"], "arguments": arguments}]
        return Reply(arguments, "tool_calls", tool_calls=called)  # type: ignore[arg-type]
    if schema := question.schema:
        schema = schema if isinstance(schema, Mapping) else schema.model_json_schema()
        return Reply(json.dumps(example_of(schema)), "stop")
    chosen = Random(question.call.key).sample(list(titles), min(LIST_LENGTH, len(titles)))
    return Reply(numbered(chosen), "stop")


def example_of(schema: Any, root: Any = None, depth: int = 0) -> Any:
    """Make a simple value that fits a JSON Schema of the usual kind."""
    root = root or schema
    if not isinstance(schema, Mapping) or depth > 8:
        return None
    if reference := schema.get("$ref"):
        target = root
        for name in reference.split("/")[1:]:
            target = target.get(name, {})
        return example_of(target, root, depth + 1)
    if "const" in schema or schema.get("enum"):
        return schema["const"] if "const" in schema else schema["enum"][0]
    if alternatives := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return example_of(alternatives[0], root, depth + 1)
    kind = schema.get("type", "object")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            fields = schema.get("properties", {}).items()
            return {name: example_of(field, root, depth + 1) for name, field in fields}
        case "array":
            length = min(schema.get("minItems") or 1, schema.get("maxItems", LIST_LENGTH))
            return [example_of(schema.get("items"), root, depth + 1)] * length
        case "integer" | "number":
            return schema.get("minimum", min(1, schema.get("maximum", 1)))
        case other:
            return {"string": "example", "boolean": True}.get(other)
