"""Reads the tool calls that a local model writes in its own format."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from crs_assets.llm.chat_template import ChatTemplate
from crs_assets.llm.prompts import Tools
from crs_assets.llm.replies import StoredToolCall, split_thinking
from crs_assets.llm.spelling import EXAMPLE_TOOL, read_tagged_calls, stored_call


@dataclass(frozen=True)
class CallReader:
    """Reads calls with the tokenizer's response template, or TRL's, or else from Hermes' tags."""

    template: ChatTemplate

    @cached_property
    def knows_the_format(self) -> bool:
        """Whether the chat template writes tools and calls, in a format that can be read back."""
        if (example := self.template.example_with_tools) is None:
            return False
        # The last one, since the instructions may show a call too.
        names = [call["name"] for call in read_tagged_calls(example)[1]]
        return self._has_response_template or names[-1:] == [EXAMPLE_TOOL]

    def read(
        self, written: list[int], prompt: list[int], tools: Tools, is_thinking: bool = False
    ) -> tuple[str | None, str, list[StoredToolCall]]:
        """Split the tokens that follow a prompt into thinking, words and calls."""
        tokenizer = self.template.tokenizer
        if self._has_response_template:
            from trl.chat_template_utils import parse_response

            message = parse_response(tokenizer, written, prompt, tools)
            thinking, words = split_thinking(message["content"])
            thinking = message.get("reasoning_content") or message.get("thinking") or thinking
            calls = (stored_call(call["function"]) for call in message.get("tool_calls") or ())
            return thinking, words.strip(), list(filter(None, calls))
        thinking, text = split_thinking(self.template.text_with_tags(written), is_thinking)
        return thinking, *read_tagged_calls(text)

    @cached_property
    def _has_response_template(self) -> bool:
        tokenizer = self.template.tokenizer
        if tokenizer.response_template is None:
            from trl.chat_template_utils import add_response_schema

            with suppress(ValueError):  # It knows no such chat template.
                add_response_schema(tokenizer)
        return tokenizer.response_template is not None
