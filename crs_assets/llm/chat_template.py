"""A Hugging Face model's own way of writing out messages, and its context length."""

import json
import re
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Annotated, Any

from pydantic import AfterValidator, JsonValue

from crs_assets.catalog.hub import loading
from crs_assets.core.settings.fields import Weights
from crs_assets.core.storage.files import hash_of, write_atomically
from crs_assets.core.storage.home import Home
from crs_assets.errors import InputError
from crs_assets.llm.adapter_tokenizer import TokenizerFiles, tokenizer_files
from crs_assets.llm.prompts import Messages, Tools
from crs_assets.llm.spelling import example_with_tools, with_decoded_arguments

_OWN_ARGUMENTS = {"tokenize", "add_generation_prompt", "conversation", "messages", "truncation"}


def _not_our_own(arguments: dict[str, JsonValue]) -> dict[str, JsonValue]:
    for name in sorted(arguments.keys() & _OWN_ARGUMENTS):
        raise ValueError(f"`{name}` would overrule the study, so it cannot be set")
    return arguments


TemplateArguments = Annotated[dict[str, JsonValue], AfterValidator(_not_our_own)]
"""Variables for a model's chat template, such as `enable_thinking`."""
_TODAY = datetime(2026, 1, 1)
"""The date for templates that write today's, so that a stored call stands for one prompt."""
_DATE_IN_A_TEMPLATE = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_PROBE = [{"role": "system", "content": "0a1b2c"}, {"role": "user", "content": "Hello"}]


@dataclass(frozen=True)
class ChatTemplate:
    weights: Weights
    revision: str | None
    arguments: TemplateArguments = field(default_factory=dict)
    adapter: Weights | None = None
    """An adapter, whose own template and tokens replace the model's if it has any."""
    _unavailable: list[InputError] = field(default_factory=list, compare=False)
    """Why the adapter could not be compared with the model. It then rules out every call."""

    @cached_property
    def tokenizer(self) -> Any:
        own = self.adapters_tokenizer
        tokenizer = self._models_tokenizer if own is None else own
        if not tokenizer.chat_template:
            raise InputError(
                f"The model '{self.weights.name}' has no chat template. Use its instruct version."
            )
        return tokenizer

    @cached_property
    def adapters_files(self) -> TokenizerFiles | None:
        return tokenizer_files(self.adapter) if self.adapter else None

    @cached_property
    def adapters_tokenizer(self) -> Any:
        """The adapter's tokenizer, or None if it has no template or tokens of its own."""
        if self._unavailable:
            raise self._unavailable[0]
        files = self.adapters_files
        return files.own_tokenizer(self._models_tokenizer) if files else None

    def adapters_identity(self, home: Home) -> dict[str, str]:
        """Give what an adapter's own template and tokens add to the identity of its calls.

        Comparing two tokenizers takes seconds, so the outcome is kept beside the ledger.
        """
        try:
            if self._unavailable or not (files := self.adapters_files):
                return {}
            compared = hash_of([self.weights.identity, self.revision, files.digest])
            record = home.ledger / "adapters" / compared
            of_model = None if record.exists() else self._models_tokenizer
        except InputError as error:
            # Plans are made and bundles are read where the hub, or a gated model, cannot be had.
            self._unavailable.append(error)
            return {}
        if of_model is not None:
            write_atomically(record, b"same" if self.adapters_tokenizer is None else b"own")
        return {} if record.read_bytes() == b"same" else {"adapter_tokenizer": files.digest}

    @cached_property
    def _models_tokenizer(self) -> Any:
        with loading(self.weights):
            from transformers import AutoTokenizer

            return AutoTokenizer.from_pretrained(self.weights.location, revision=self.revision)

    @cached_property
    def config(self) -> Any:
        """The model's configuration, or that of its part for text."""
        with loading(self.weights):
            from transformers import AutoConfig

            config = AutoConfig.from_pretrained(self.weights.location, revision=self.revision)
        return config.get_text_config()

    @property
    def context_length(self) -> int | None:
        return getattr(self.config, "max_position_embeddings", None)

    def adapt(self, messages: Messages) -> Messages:
        """Move the system text into the first user turn, if the template has no system role."""
        return messages if self.has_system_role else without_system_role(messages)

    def tokens(self, messages: Messages, tools: Tools | None = None) -> list[int]:
        return self.tokenize([self._write(self.adapt(messages), tools)])[0]

    def text_with_tags(self, tokens: list[int]) -> str:
        """Decode tokens without the special ones, except for those that mark a tool call."""
        tokenizer = self.tokenizer
        added = tokenizer.added_tokens_decoder.items()
        left_out = {n for n, token in added if token.special and "tool_call>" not in token.content}
        return str(tokenizer.decode([token for token in tokens if token not in left_out]))

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        return list(self.tokenizer(texts, add_special_tokens=False)["input_ids"])

    def answer_tokens(self, messages: Messages, answer: str) -> list[int]:
        """Tokenize what follows the prompt: the answer, and the mark that ends the turn."""
        adapted = self.adapt(messages)
        turns = [*adapted, {"role": "assistant", "content": answer}]
        whole = str(self.tokenizer.apply_chat_template(turns, tokenize=False))
        return self.tokenize([whole[whole.rindex(answer) :].rstrip()])[0]

    def _write(self, messages: Messages, tools: Tools | None = None) -> str:
        arguments: dict[str, Any] = self.arguments | ({"tools": tools} if tools else {})
        chosen = (arguments.get("chat_template"), arguments.get("tools"))
        arguments["chat_template"] = with_fixed_date(self.tokenizer.get_chat_template(*chosen))
        turns, write = list(map(_for_a_template, messages)), self.tokenizer.apply_chat_template
        return str(write(turns, tokenize=False, add_generation_prompt=True, **arguments))

    @cached_property
    def example_with_tools(self) -> str | None:
        """A chat with a tool, its call and its result, or None if the template leaves one out."""
        from jinja2 import TemplateError

        try:
            return example_with_tools(self._write)
        except (TemplateError, TypeError):
            return None

    @property
    def highest_own_token(self) -> int:
        """The highest token that the template itself writes around a chat's messages."""
        return max(self.tokens(_PROBE))

    @cached_property
    def opens_thinking(self) -> bool:
        """Whether the prompt ends in `<think>`, so that the model writes no such mark itself."""
        return self._write(_PROBE[1:]).rstrip().endswith("<think>")

    @cached_property
    def has_system_role(self) -> bool:
        from jinja2 import TemplateError

        try:  # Some templates refuse the role, and some drop it without a word.
            return _PROBE[0]["content"] in self._write(_PROBE)
        except TemplateError:
            return False


def with_fixed_date(template: str) -> str:
    """Rewrite a template's text so that it writes the same date every day."""
    return _DATE_IN_A_TEMPLATE.sub(lambda call: json.dumps(_TODAY.strftime(call[2])), template)


def _for_a_template(message: dict[str, Any]) -> dict[str, Any]:
    """Lay out tool calls as templates expect them: with a content, and arguments as a dict."""
    if "tool_calls" not in message:
        return message
    calls = [call | {"function": with_decoded_arguments(call)} for call in message["tool_calls"]]
    return message | {"content": message["content"] or "", "tool_calls": calls}


def without_system_role(messages: Messages) -> Messages:
    if messages[0]["role"] != "system":
        return messages
    system, first, *rest = messages
    return [{**first, "content": f"{system['content']}\n\n{first['content'] or ''}"}, *rest]
