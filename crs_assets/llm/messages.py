"""Checks and copies the messages and tools that a user's class writes in OpenAI's layout."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from crs_assets.errors import InputError
from crs_assets.llm.prompts import Messages, Tools
from crs_assets.llm.schemas import as_json, schema_text

_OF_A_CONVERSATION = ("items", "strategy")
"""The keys that a pipeline's messages have besides, and that no model reads."""
_KEYS_BY_ROLE = {
    "system": ("name",),
    "user": ("name",),
    "assistant": ("name", "tool_calls"),
    "tool": ("name", "tool_call_id"),
}
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_TOOL_LAYOUT = '{"type": "function", "function": {"name": …, "description": …, "parameters": …}}'
_CALL_LAYOUT = '{"id": …, "type": "function", "function": {"name": …, "arguments": …}}'


def checked_messages(messages: object) -> Messages:
    """Copy one string, or a list of messages, as plain JSON. Raises InputError for any other."""
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    if not _is_list(messages):
        raise InputError(
            f"`messages` must be one string or a list of messages, and not {_kind(messages)}."
        )
    assert isinstance(messages, Sequence)
    checked = [_message(message, f"messages[{index}]") for index, message in enumerate(messages)]
    if all(message["role"] == "system" for message in checked):
        raise InputError("`messages` has nothing to answer. Add a message with the role `user`.")
    _check_results(checked)
    return checked


def checked_tools(tools: object) -> Tools:
    """Copy a list of tools as plain JSON. Raises InputError for any other layout."""
    if not _is_list(tools):
        raise InputError(f"`tools` must be a list of {_TOOL_LAYOUT}, and not {_kind(tools)}.")
    assert isinstance(tools, Sequence)
    checked = [_tool(tool, f"tools[{index}]") for index, tool in enumerate(tools)]
    names = [tool["function"]["name"] for tool in checked]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two tools are named '{repeated[0]}'. Give each a name of its own.")
    return checked


def _message(message: object, place: str) -> dict[str, Any]:
    if not isinstance(message, Mapping):
        raise InputError(
            f"{place} must be a dict with `role` and `content`, and not {_kind(message)}. "
            "To add a model's reply to the messages, append its `message`."
        )
    role = message.get("role")
    if not isinstance(role, str) or role not in _KEYS_BY_ROLE:
        raise InputError(f"{place} has the role {role!r}. Use system, user, assistant or tool.")
    # OpenAI's client writes out the fields that a reply does not use, as None or [].
    given = {key: value for key, value in message.items() if not _is_unset(value)}
    given = {key: value for key, value in given.items() if key not in _OF_A_CONVERSATION}
    _check_keys(given, ("role", "content", *_KEYS_BY_ROLE[role]), place)
    may_be_silent = "tool_calls" in given and "content" not in given
    content = None if may_be_silent else _content(given.get("content"), place)
    checked: dict[str, Any] = {"role": str(role), "content": content}
    if "name" in given:
        checked["name"] = _text(given["name"], f"The `name` of {place}")
    if role == "tool":
        what = f"The `tool_call_id` of {place}, the id of the call that it answers,"
        checked["tool_call_id"] = _text(given.get("tool_call_id"), what)
    if "tool_calls" in given:
        if not _is_list(calls := given["tool_calls"]):
            raise InputError(f"The `tool_calls` of {place} must be a list, not {_kind(calls)}.")
        checked["tool_calls"] = [_call(call, f"A tool call in {place}") for call in calls]
    return checked


def _content(content: Any, place: str) -> str:
    if _is_list(content) and all(isinstance(part, Mapping) and "type" in part for part in content):
        if any(part["type"] != "text" or part.keys() != {"type", "text"} for part in content):
            raise InputError(f"{place} has a part that is not plain text. Only text can be sent.")
        return "\n".join(_text(part["text"], f"A part of {place}") for part in content)
    cure = " Write data as text, as with `json.dumps`." if content is not None else ""
    return _text(content, f"The `content` of {place}", cure)


def _call(call: object, what: str) -> dict[str, Any]:
    if not isinstance(call, Mapping) or not isinstance(function := call.get("function"), Mapping):
        raise InputError(f"{what} is not laid out as {_CALL_LAYOUT}.")
    _check_keys(call, ("id", "type", "function"), what)
    _check_keys(function, ("name", "arguments"), what)
    arguments = function.get("arguments", "{}")
    if isinstance(arguments, Mapping):
        arguments = as_json(dict(arguments), what)
    name = _text(function.get("name"), f"{what} has a `name` that")
    arguments = _text(arguments, f"{what} has `arguments` that")
    call_id = _text(call.get("id"), f"{what} has an `id` that")
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _check_results(messages: Messages) -> None:
    """Check that each call has its result, and each result its call. Providers refuse all else."""
    unanswered: list[str] = []
    for index, message in enumerate(messages):
        if message["role"] != "tool":
            _check_answered(unanswered)
            unanswered = [call["id"] for call in message.get("tool_calls", ())]
        elif message["tool_call_id"] in unanswered:
            unanswered.remove(message["tool_call_id"])
        else:
            raise InputError(
                f"messages[{index}] answers the call '{message['tool_call_id']}', but no such call "
                "is open. Append the reply's `message` first, and then one result for each call."
            )
    _check_answered(unanswered)


def _check_answered(unanswered: list[str]) -> None:
    if unanswered:
        raise InputError(
            f"The tool call '{unanswered[0]}' has no result. Follow it with "
            '{"role": "tool", "tool_call_id": call.id, "content": …}.'
        )


def _tool(tool: object, place: str) -> dict[str, Any]:
    is_function = isinstance(tool, Mapping) and tool.get("type") == "function"
    if not (
        is_function and isinstance(tool, Mapping) and isinstance(tool.get("function"), Mapping)
    ):
        raise InputError(f"{place} is not laid out as {_TOOL_LAYOUT}.")
    function = dict(tool["function"])
    _check_keys(tool, ("type", "function"), place)
    _check_keys(function, ("name", "description", "parameters", "strict"), place)
    if not isinstance(name := function.get("name"), str) or not _TOOL_NAME.fullmatch(name):
        raise InputError(f"{place} has the name {name!r}. Use up to 64 letters, digits, _ and -.")
    if "description" in function:
        _text(function["description"], f"The `description` of the tool '{name}'")
    if not isinstance(function.get("strict", False), bool):
        raise InputError(f"`strict` of the tool '{name}' must be True or False.")
    if "parameters" in function:
        what = f"`parameters` of the tool '{name}'"
        function["parameters"] = json.loads(schema_text(function["parameters"], what))
        if function["parameters"].get("type", "object") != "object":
            raise InputError(f"{what} must have the type `object`, with a field for each argument.")
    return {"type": "function", "function": function}


def _check_keys(given: Collection[Any], known: Sequence[str], what: str) -> None:
    if unknown := [key for key in given if key not in known]:
        raise InputError(f"{what} has the key {unknown[0]!r}. Its keys can be: {', '.join(known)}.")


def _text(value: object, what: str, cure: str = "") -> str:
    if not isinstance(value, str):
        raise InputError(f"{what} must be a string, and not {_kind(value)}.{cure}")
    try:
        return value.encode().decode()
    except UnicodeEncodeError:
        raise InputError(f"{what} has half of a surrogate pair, which cannot be sent.") from None


def _is_list(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def _is_unset(value: object) -> bool:
    return value is None or (isinstance(value, list | tuple) and not value)


def _kind(value: object) -> str:
    return "None" if value is None else type(value).__name__
