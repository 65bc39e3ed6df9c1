"""Writes a model's chat-completion requests, and parses its replies and tool calls."""

import copy
import json
import math
import re
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import filterfalse
from typing import Any, NamedTuple

from crs_assets.llm.chat_template import without_system_role
from crs_assets.llm.hosted.faults import Fault, FaultKind
from crs_assets.llm.hosted.pricing import CostBound, Pricing, Usage, reported_cost
from crs_assets.llm.hosted.routes import Route, known_secrets, redacted
from crs_assets.llm.hosted.stand_ins import StandIns, with_stand_ins
from crs_assets.llm.ledger import Call
from crs_assets.llm.probabilities import N_LIKELIEST, opening_probabilities, tokens_in
from crs_assets.llm.prompts import (
    SCHEMA,
    Choices,
    Messages,
    keeps_to,
    response_format,
    split_prompt,
    wants_probabilities,
)
from crs_assets.llm.replies import (
    Reply,
    Sampling,
    StoredToolCall,
    as_answer,
    seed_in,
    split_thinking,
    with_arguments,
    with_seed,
)
from crs_assets.llm.spelling import Spelling

IGNORED_SCHEMA = "The server ignored `response_format`."
_WORD_OR_MARK = re.compile(r"\w+|[^\w\s]+")
_SMALLEST_CONTEXT = 512
_LEAST_TOKENS_FOR_A_WORD = 0.8


class Form(NamedTuple):
    """The form of request that a server has turned out to want."""

    max_choices: int
    merges_system: bool = False
    token_field: str = "max_tokens"
    seeds_each_trial: bool = False
    takes_logprobs: bool = True


Transport = Callable[[Messages, list[Call], Form], Awaitable[Any]]
"""Sends a prompt for these calls, and gives the completion as JSON in OpenAI's layout."""
OpenTransport = Callable[["Completions"], AbstractAsyncContextManager[Transport]]


@dataclass
class Completions:
    route: Route
    sampling: Sampling
    pricing: Pricing
    fields_for: Callable[[str], dict[str, Any]]
    """A function that gives a backend's extra fields for a request, from its first call's key."""
    spelling: Spelling | None = None
    """For an open model's server, what writes the tools and schemas that it would not show."""
    own_transport: OpenTransport | None = None
    """A backend's way to get a completion, if that is not one request for a chat completion."""
    opens_thinking: Callable[[], bool] = lambda: False
    """Whether the server's template writes `<think>`, and the server does not tell that apart."""
    _mapped: dict[tuple[str, int], dict[str, Any]] = field(default_factory=dict)

    @cached_property
    def bound(self) -> CostBound:
        return CostBound(self.pricing, self.sampling.most_tokens)

    def arguments(self, prompt: Messages, calls: list[Call], form: Form) -> dict[str, Any]:
        """Write a request as arguments for LiteLLM."""
        fields = self.route.arguments | self._settings(form, len(calls))
        # LiteLLM changes messages in place for some providers.
        return self._request(fields, copy.deepcopy(prompt), calls[0], form)

    def body(self, prompt: Messages, calls: list[Call], form: Form) -> dict[str, Any]:
        """Write a request in OpenAI's protocol. LiteLLM maps the settings, once for all of them."""
        if (kind := (form.token_field, len(calls))) not in self._mapped:
            fields = self.route.mapped(**self._settings(form, len(calls)))
            fields.pop("stream", None)
            extra = fields.pop("extra_body", None) or {}
            self._mapped[kind] = {"model": self.route.name_and_provider[0]} | fields | extra
        return self._request(self._mapped[kind], prompt, calls[0], form)

    def replies(
        self, completion: Any, prompt: Messages, calls: list[Call], form: Form, **known: Any
    ) -> list[Reply]:
        """Read at least one reply and at most one for each call from JSON, or raise Fault."""
        known |= {"system_merged": form.merges_system, "seed": self._seed(calls[0], form)}
        try:
            replies = self._replies(completion, prompt, len(calls), known)
        except (AttributeError, KeyError, TypeError):
            problem = "The reply is not laid out like a chat completion."
            raise Fault(FaultKind.LOST, problem) from None
        self.bound.learn(replies)
        return replies

    def cleaned(self, text: str) -> str:
        """Remove secrets and unpaired surrogates from a model's text."""
        return redacted(text, self._secrets).encode(errors="replace").decode()

    def _request(
        self, fields: dict[str, Any], prompt: Messages, first: Call, form: Form
    ) -> dict[str, Any]:
        if (seed := self._seed(first, form)) is not None:
            fields = with_seed(fields, seed)
        prompt = self.spelling.prompt(prompt) if self.spelling else prompt
        return self.fields_for(first.key) | fields | self._asking(prompt, form)

    def _asking(self, prompt: Messages, form: Form) -> dict[str, Any]:
        messages, tools, choices = split_prompt(prompt)
        messages = without_system_role(messages) if form.merges_system else messages
        fields: dict[str, Any] = {"messages": messages}
        fields |= {"response_format": self._sent_schema(choices).response_format} if choices else {}
        if form.takes_logprobs and wants_probabilities(prompt):
            fields |= {"logprobs": True, "top_logprobs": N_LIKELIEST}
        return fields | ({"tools": tools} if tools else {})

    def _sent_schema(self, choices: Choices) -> StandIns:
        asked = response_format(choices)
        return with_stand_ins(asked) if self.route.may_reach_openai else StandIns(asked, {})

    def _seed(self, call: Call, form: Form) -> int | None:
        seed = seed_in(self.route.options) if form.seeds_each_trial else None
        return None if seed is None else seed + call.trial

    def _settings(self, form: Form, n_choices: int) -> dict[str, Any]:
        settings = {
            "temperature": self.sampling.temperature,
            form.token_field: self.sampling.most_tokens,
            "n": n_choices if n_choices > 1 else None,
        }
        return {name: value for name, value in settings.items() if value is not None}

    def _replies(
        self, completion: dict[str, Any], prompt: Messages, wanted: int, known: dict[str, Any]
    ) -> list[Reply]:
        choices = list(filterfalse(_broke_off, completion["choices"] or ()))[:wanted]
        if not choices:
            raise Fault(FaultKind.LOST, "The reply held no answer, or the server broke it off.")
        usage = Usage.read(given := completion.get("usage") or {})
        served = completion.get("service_tier") or given.get("service_tier")
        tier = known.setdefault("service_tier", served or self.pricing.asked_tier)
        cost, reported = self.pricing.cost(usage, tier) if usage else None, reported_cost(given)
        # A gateway reports 0 for a model whose price it lacks.
        if reported or (reported == 0 and cost is None):
            cost, known["cost_is_reported"] = reported, True
        messages = split_prompt(prompt).messages
        known |= {"cost": cost and cost / len(choices), "n_choices": len(choices)}
        known |= {"prompt_is_cut": _is_cut(messages, usage.prompt_tokens if usage else 0)}
        tokens, replies = usage.token_counts if usage else {}, []
        for index, choice in enumerate(choices):
            shares = {kind: (n + index) // len(choices) for kind, n in tokens.items()}
            replies.append(replace(self._reply(choice, prompt), **{**shares, **known}))
        return replies

    def _reply(self, choice: dict[str, Any], prompt: Messages) -> Reply:
        message, (_, tools, choices) = choice["message"], split_prompt(prompt)
        thinking, text = _thinking_and_answer(message)
        reason = "content_filter" if message.get("refusal") else choice.get("finish_reason")
        if reason == "length" and not (thinking or choices) and self.opens_thinking():
            thinking, text = split_thinking(text, begins_as_thinking=True)
        tool_calls = tool_calls_in(message)
        if self.spelling and not tool_calls:
            text, tool_calls = self.spelling.read(prompt, text)
        tool_calls = [self._cleaned_call(call, bool(tools)) for call in tool_calls]
        # A reply that misses a class's own schema is kept, and the class is told why it does.
        allowed = choices if choices and choices.decoding != SCHEMA else None
        text = (allowed and as_answer(tool_calls)) or with_arguments(self.cleaned(text), tool_calls)
        if choices and (allowed or not tool_calls):
            text = self._sent_schema(choices).restored(text)
        # A free answer must not pass for a constrained one. Its text and cost stay on record.
        is_free = allowed and not keeps_to(allowed, text, reason == "length")
        tokens = tokens_in(choice) if wants_probabilities(prompt) else []
        return Reply(
            self.cleaned(text),
            reason,
            thinking=thinking and self.cleaned(thinking),
            error=IGNORED_SCHEMA if is_free else None,
            tool_calls=tool_calls or None,
            probabilities=opening_probabilities(tokens, text),
        )

    def _cleaned_call(self, call: StoredToolCall, was_offered: bool) -> StoredToolCall:
        # With no arguments at all, a reply that only calls a tool would count as empty.
        is_bare = was_offered and not call["arguments"].strip()
        return {
            "id": call["id"] and self.cleaned(str(call["id"])),
            "name": call["name"] and self.cleaned(call["name"]),
            "arguments": "{}" if is_bare else self.cleaned(call["arguments"]),
        }

    @cached_property
    def _secrets(self) -> list[str]:
        return known_secrets(self.route.key)


def cost_of(replies: list[Reply], worst: float) -> float:
    """Return a request's cost, or its highest possible cost if it reports no usage."""
    return worst if replies[0].cost is None else math.fsum(reply.cost or 0 for reply in replies)


def _thinking_and_answer(message: dict[str, Any]) -> tuple[str | None, str]:
    """Split a message into thinking and answer, in any of the layouts that servers use."""
    content = message.get("content") or ""
    parts = content if isinstance(content, list) else []
    apart = message.get("reasoning_content") or message.get("reasoning")
    others = (part for part in parts if part["type"] != "text")
    in_parts = [part.get("thinking") or part.get("text") for part in others]
    marked, answer = split_thinking(_text_of(content))
    return "\n".join(map(_text_of, filter(None, [apart, *in_parts, marked]))) or None, answer


def _text_of(content: str | list[dict[str, Any]]) -> str:
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part["type"] == "text")


def _is_cut(messages: Messages, n_read: int) -> bool:
    """Tell whether the server has read fewer tokens than any tokenizer would make of the prompt."""
    if n_read < _SMALLEST_CONTEXT:
        return False
    n_words = sum(len(_WORD_OR_MARK.findall(message["content"] or "")) for message in messages)
    return n_read < _LEAST_TOKENS_FOR_A_WORD * n_words


def _broke_off(choice: dict[str, Any]) -> bool:
    """Whether an answer broke off with an error, which LiteLLM reports as an ordinary stop."""
    native = (choice.get("provider_specific_fields") or {}).get("native_finish_reason")
    return str(native or choice.get("finish_reason")).lower() in ("error", "abort")


def tool_calls_in(message: dict[str, Any]) -> list[StoredToolCall]:
    """Read a message's calls of functions or of custom tools, or its older `function_call`."""
    calls = message.get("tool_calls") or []
    if not calls and message.get("function_call"):
        calls = [{"function": message["function_call"]}]
    found: list[StoredToolCall] = []
    for call in calls:
        tool = call.get("function") or call.get("custom") or {}
        given = tool.get("arguments") or tool.get("input") or ""
        arguments = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
        found.append({"id": call.get("id"), "name": tool.get("name"), "arguments": arguments})
    return found
