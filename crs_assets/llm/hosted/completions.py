"""Writing one model's chat-completion requests and reading its replies, however they travel."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from crs_assets.llm.backend import Reply, Sampling, split_thinking
from crs_assets.llm.chat_template import without_system_role
from crs_assets.llm.choices import keeps_to, response_format, split_choices
from crs_assets.llm.hosted.faults import Fault, Kind
from crs_assets.llm.hosted.pricing import Pricing
from crs_assets.llm.hosted.routes import Route, known_secrets, redacted
from crs_assets.llm.prompts import Messages

IGNORED_SCHEMA = "The server ignored `response_format`."
_TEMPLATE_TOKENS = 64
_WORD_OR_MARK = re.compile(r"\w+|[^\w\s]+")
_SMALLEST_CONTEXT = 512
_LEAST_TOKENS_FOR_A_WORD = 0.8


class Form(NamedTuple):
    """The form of request that a server has turned out to want."""

    max_choices: int
    merges_system: bool = False
    token_field: str = "max_tokens"


@dataclass
class Completions:
    route: Route
    sampling: Sampling
    pricing: Pricing
    fields_for: Callable[[str], dict[str, Any]]
    """What a backend adds to a request, given the key of its first call."""
    _mapped: dict[tuple[str, int], dict[str, Any]] = field(default_factory=dict)

    def arguments(self, prompt: Messages, keys: list[str], form: Form) -> dict[str, Any]:
        """Write a request as arguments for LiteLLM."""
        settings = self._settings(form, len(keys))
        return self.fields_for(keys[0]) | self.route.arguments | settings | _asking(prompt, form)

    def body(self, prompt: Messages, keys: list[str], form: Form) -> dict[str, Any]:
        """Write a request in OpenAI's protocol. LiteLLM maps the settings, once for all of them."""
        if (kind := (form.token_field, len(keys))) not in self._mapped:
            fields = self.route.mapped(**self._settings(form, len(keys)))
            fields.pop("stream", None)
            extra = fields.pop("extra_body", None) or {}
            self._mapped[kind] = {"model": self.route.name_and_provider[0]} | fields | extra
        return self.fields_for(keys[0]) | self._mapped[kind] | _asking(prompt, form)

    def worst_cost(self, prompt: Messages, n_choices: int, tier: str | None) -> float:
        """Give the most that a request can cost. No tokenizer makes more than a token of a byte."""
        most = sum(len(message["content"].encode()) for message in prompt) + _TEMPLATE_TOKENS
        return self.pricing.cost(most, n_choices * self.sampling.most_tokens, tier) or 0.0

    def replies(
        self, completion: Any, prompt: Messages, wanted: int, form: Form, **known: Any
    ) -> list[Reply]:
        """Read at least one reply and at most `wanted` from a server's JSON, or raise Fault."""
        try:
            return self._replies(
                completion, prompt, wanted, known | {"system_merged": form.merges_system}
            )
        except (AttributeError, KeyError, TypeError):
            raise Fault(Kind.LOST, "The reply is not laid out like a chat completion.") from None

    def cleaned(self, text: str) -> str:
        """Strike any secret from a model's text, and any half of a character."""
        return redacted(text, self._secrets).encode(errors="replace").decode()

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
        choices = [each for each in completion["choices"] or () if not _broke_off(each)][:wanted]
        if not choices:
            raise Fault(Kind.LOST, "The reply held no answer, or the server broke it off.")
        tokens, cost = _tokens_in(completion.get("usage") or {}), None
        reported = completion.get("service_tier") or self.pricing.asked_tier
        tier = known.setdefault("service_tier", reported)
        if read := tokens.get("prompt_tokens", 0):
            written, cached = tokens.get("completion_tokens", 0), tokens.get("cached_tokens", 0)
            cost = self.pricing.cost(read, written, tier, cached)
        messages, allowed = split_choices(prompt)
        known |= {"cost": cost and cost / len(choices), "n_choices": len(choices)}
        known |= {"prompt_is_cut": _is_cut(messages, read)}
        replies = []
        for index, choice in enumerate(choices):
            thinking, text = _thinking_and_answer(choice["message"])
            reason = (
                "content_filter"
                if choice["message"].get("refusal")
                else choice.get("finish_reason")
            )
            # A free answer must not pass for a constrained one. Its text and cost stay on record.
            is_free = allowed and not keeps_to(allowed, text, reason == "length")
            shares: dict[str, Any] = {
                kind: (n + index) // len(choices) for kind, n in tokens.items()
            }
            replies.append(
                Reply(
                    self.cleaned(text),
                    reason,
                    thinking=thinking and self.cleaned(thinking),
                    error=IGNORED_SCHEMA if is_free else None,
                    **shares | known,
                )
            )
        return replies

    @cached_property
    def _secrets(self) -> list[str]:
        return known_secrets(self.route.key)


def cost_of(replies: list[Reply], worst: float) -> float:
    """Give a request's cost. One that does not say what it used is taken to have used the most."""
    return worst if replies[0].cost is None else math.fsum(each.cost or 0 for each in replies)


def _asking(prompt: Messages, form: Form) -> dict[str, Any]:
    messages, choices = split_choices(prompt)
    schema = {"response_format": response_format(choices)} if choices else {}
    return {"messages": without_system_role(messages) if form.merges_system else messages} | schema


def _tokens_in(usage: dict[str, Any]) -> dict[str, int]:
    counts = {
        "prompt_tokens": usage.get("prompt_tokens"),
        "completion_tokens": usage.get("completion_tokens"),
        "cached_tokens": (usage.get("prompt_tokens_details") or {}).get("cached_tokens"),
        "thinking_tokens": (usage.get("completion_tokens_details") or {}).get("reasoning_tokens"),
    }
    return {kind: n for kind, n in counts.items() if n is not None and counts["prompt_tokens"]}


def _thinking_and_answer(message: dict[str, Any]) -> tuple[str | None, str]:
    """Servers give thinking in a field of its own, as parts of the content, or between marks."""
    content = message.get("content") or ""
    parts = content if isinstance(content, list) else []
    apart = message.get("reasoning_content") or message.get("reasoning")
    in_parts = [
        part.get("thinking") or part.get("text") for part in parts if part["type"] != "text"
    ]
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
    n_words = sum(len(_WORD_OR_MARK.findall(message["content"])) for message in messages)
    return n_read < _LEAST_TOKENS_FOR_A_WORD * n_words


def _broke_off(choice: dict[str, Any]) -> bool:
    """LiteLLM reports these as an ordinary stop, and keeps the server's word for it aside."""
    native = (choice.get("provider_specific_fields") or {}).get("native_finish_reason")
    return str(native or choice.get("finish_reason")).lower() in ("error", "abort")
