"""Spells out tools and a schema in the text of a prompt, for a model that would not see them.

A provider shows both to its model. An open model sees only what its chat template writes: never
the schema, and often no tools, or the tools but not its own earlier calls.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from crs_assets.llm.prompts import (
    SCHEMA,
    TOOLS,
    Messages,
    Tools,
    object_schema,
    split_prompt,
    wants_probabilities,
)
from crs_assets.llm.replies import StoredToolCall
from crs_assets.llm.schemas import moved_to

# Hermes' wording, on which Qwen, SmolLM3 and many other open models were trained.
_TOOLS = """\
You may call one or more functions to assist with the user query.

You are provided with function signatures within <tools></tools> XML tags:
<tools>
{tools}
</tools>

"""
_CALL_IN_TAGS = """\
For each function call, return a json object with function name and arguments within \
<tool_call></tool_call> XML tags:
<tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call>"""
_CALL_OR_ANSWER = """\
Reply with one JSON object. To call functions, write \
{"tool_calls": [{"name": <function-name>, "arguments": <args-json-object>}]}. \
To answer, write {"answer": <value>}, with a value that fits this JSON Schema:
"""
_ANSWER = "Reply with JSON that fits this JSON Schema:\n"
EXAMPLE_TOOL = "example_tool"
# In mid-reply, SmolLM3 puts its calls in the tags that held the tools' signatures.
_TAGGED = re.compile(r"<(?P<name>tool_call|tools)>\s*")
_CLOSING_TAG = re.compile(r"\s*(</(tool_call|tools)>|\Z)")


@dataclass(frozen=True)
class Spelling:
    """Rewrites the prompts for one open model, and reads the tool calls in its replies."""

    has_own_tools: Callable[[], bool]
    """Whether the model's template writes tools, calls and results, and its calls can be read."""

    def prompt(self, prompt: Messages) -> Messages:
        """Return the prompt to send. One without tools, calls or a schema stays as it is."""
        messages, tools, _ = split_prompt(prompt)
        schema = _schema_of(prompt)
        has_calls = any("tool_calls" in message for message in messages)
        if wants_probabilities(prompt):
            return [*self.prompt(messages), prompt[-1]]
        if not (tools or has_calls or schema is not None):
            return prompt
        if tools and schema is not None:
            # A grammar for the schema alone would leave the model no way to call a tool.
            instruction = _listed(tools) + _CALL_OR_ANSWER + _json(schema)
            turn = {"role": SCHEMA, "content": _json(_call_or_answer(tools, schema))}
            return [*_instructed(_as_text(messages, _calls_as_json), instruction), turn]
        if (tools or has_calls) and not self.has_own_tools():
            messages = _as_text(messages, _calls_in_tags)
            if tools:
                return _instructed(messages, _listed(tools) + _CALL_IN_TAGS)
        if schema is not None:
            return [*_instructed(messages, _ANSWER + _json(schema)), prompt[-1]]
        return [*messages, *(turn for turn in prompt if turn["role"] == TOOLS)]

    def read(self, prompt: Messages, text: str) -> tuple[str, list[StoredToolCall]]:
        """Split the reply to a prompt into the model's words and its spelled-out calls."""
        if not split_prompt(prompt).tools:
            return text, []
        if _schema_of(prompt) is not None:
            return _read_call_or_answer(text)
        return (text, []) if self.has_own_tools() else read_tagged_calls(text)


def example_with_tools(write: Callable[[Messages, Tools], str]) -> str | None:
    """Have a template write a tool, its call and its result. Returns None if it leaves one out."""
    about, argument, result = marks = ("0a1b2c", "3d4e5f", "6a7b8c")
    parameters = object_schema(text={"type": "string", "description": "Any text"})
    tool = {"name": EXAMPLE_TOOL, "description": about, "parameters": parameters}
    called = {"name": EXAMPLE_TOOL, "arguments": _json({"text": argument})}
    call = {"id": "123456789", "type": "function", "function": called}
    messages: Messages = [
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": result, "tool_call_id": call["id"]},
    ]
    text = write(messages, [{"type": "function", "function": tool}])
    return text if all(mark in text for mark in marks) else None


def read_tagged_calls(text: str) -> tuple[str, list[StoredToolCall]]:
    """Take the tagged calls out of a text. One that is malformed stays in it."""
    words, calls, position = "", [], 0
    for tag in _TAGGED.finditer(text):
        if tag.start() < position:
            continue  # It is inside the arguments of the last call.
        try:
            written, end = json.JSONDecoder().raw_decode(text, tag.end())
        except (ValueError, RecursionError):
            continue
        if tag["name"] == "tools" and not (isinstance(written, dict) and "arguments" in written):
            continue  # The model only quotes a signature.
        if (call := stored_call(written)) and (closing := _CLOSING_TAG.match(text, end)):
            words, position = words + text[position : tag.start()], closing.end()
            calls.append(call)
    return ((words + text[position:]).strip(), calls) if calls else (text, [])


def stored_call(written: object) -> StoredToolCall | None:
    """Read a call's `name` and `arguments`, or return None if it is not laid out so."""
    if not isinstance(written, dict) or not isinstance(written.get("name"), str):
        return None
    given = written.get("arguments", written.get("parameters", {}))
    arguments = given if isinstance(given, str) else _json(given)
    return {"id": None, "name": written["name"], "arguments": arguments.strip() or "{}"}


def with_decoded_arguments(call: dict[str, Any]) -> dict[str, Any]:
    """Return a call's name and arguments, with the arguments as a value and not as JSON text."""
    function = call["function"]
    try:
        return {"name": function["name"], "arguments": json.loads(function["arguments"])}
    except ValueError:
        return dict(function)


def _schema_of(prompt: Messages) -> dict[str, Any] | None:
    return json.loads(prompt[-1]["content"]) if prompt[-1]["role"] == SCHEMA else None


def _listed(tools: Tools) -> str:
    return _TOOLS.format(tools="\n".join(map(_json, tools)))


def _instructed(messages: Messages, instruction: str) -> Messages:
    first, *rest = messages
    if first["role"] != "system":
        return [{"role": "system", "content": instruction}, *messages]
    return [{**first, "content": f"{first['content']}\n\n{instruction}"}, *rest]


def _as_text(messages: Messages, write_calls: Callable[[list[dict[str, Any]]], str]) -> Messages:
    """Write calls into the assistant's messages, and their results into one of the user's."""
    written: Messages = []
    for are_results, group in groupby(messages, key=lambda message: message["role"] == "tool"):
        if are_results:
            results = (f"<tool_response>\n{m['content']}\n</tool_response>" for m in group)
            written.append({"role": "user", "content": "\n".join(results)})
            continue
        for message in group:
            if calls := message.get("tool_calls"):
                pieces = [message["content"], write_calls(list(map(with_decoded_arguments, calls)))]
                message = {"role": "assistant", "content": "\n".join(filter(None, pieces))}
            written.append(message)
    return written


def _calls_in_tags(calls: list[dict[str, Any]]) -> str:
    return "\n".join(f"<tool_call>\n{_json(call)}\n</tool_call>" for call in calls)


def _calls_as_json(calls: list[dict[str, Any]]) -> str:
    return _json({"tool_calls": calls})


def _call_or_answer(tools: Tools, schema: dict[str, Any]) -> dict[str, Any]:
    """Make the schema of a reply that either calls these tools or fits this schema."""
    parts, calls = {"answer": schema}, []
    for number, function in enumerate(tool["function"] for tool in tools):
        parts[f"tool{number}"] = {"type": "object", **function.get("parameters", object_schema())}
        name, arguments = {"const": function["name"]}, {"$ref": f"#/$defs/tool{number}"}
        calls.append(object_schema(name=name, arguments=arguments))
    listed = {"type": "array", "items": {"anyOf": calls}, "minItems": 1}
    forms = [object_schema(tool_calls=listed), object_schema(answer={"$ref": "#/$defs/answer"})]
    moved = {name: moved_to(part, f"#/$defs/{name}") for name, part in parts.items()}
    return {"anyOf": forms, "$defs": moved}


def _read_call_or_answer(text: str) -> tuple[str, list[StoredToolCall]]:
    try:
        written = json.loads(text)
    except (ValueError, RecursionError):
        return text, []
    if isinstance(written, dict) and written.keys() == {"answer"}:
        return _json(written["answer"]), []
    listed = written.get("tool_calls") if isinstance(written, dict) else None
    calls = [stored_call(call) for call in listed] if isinstance(listed, list) else []
    return ("", list(filter(None, calls))) if calls and all(calls) else (text, [])


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
