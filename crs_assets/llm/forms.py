"""What a user's class asks a language model, as a prompt, and what it gets back."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from crs_assets.core.storage.files import hash_of
from crs_assets.errors import InputError
from crs_assets.llm.messages import checked_messages, checked_tools
from crs_assets.llm.prompts import PROBABILITIES, SCHEMA, TOOLS, Messages, Tools
from crs_assets.llm.replies import CALL_ID_LENGTH, Reply, own_words
from crs_assets.llm.schemas import Schema, misfit, parse, schema_text

GivenMessages = str | Sequence[Mapping[str, Any]]
GivenTools = Sequence[Mapping[str, Any]]


class ToolCall(dict[str, Any]):
    """A model's call of a tool: a dict in OpenAI's layout, with `id`, `name` and `arguments`."""

    problem: str | None = None
    """Why the call cannot be made: the tool is unknown, or the arguments do not fit it."""

    @property
    def id(self) -> str:
        """The call's id, which the message with the tool's result repeats."""
        return str(self["id"])

    @property
    def name(self) -> str:
        """The tool's name."""
        return str(self["function"]["name"])

    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments by name. Raises ValueError if the model did not write a JSON object."""
        written = self["function"]["arguments"]
        try:
            arguments = json.loads(written)
        except (ValueError, RecursionError):
            arguments = None
        if not isinstance(arguments, dict):
            raise ValueError(f"The arguments of '{self.name}' are no JSON object: {written}")
        return arguments


@dataclass(frozen=True)
class ModelReply:
    """A language model's reply to `ask`."""

    text: str
    """The model's own words, without its thinking and without the arguments of its tool calls."""
    tool_calls: list[ToolCall] = field(default_factory=list)
    """The tools that the model wants to call, if it was given any."""
    parsed: Any = None
    """Given a schema, the checked value or the pydantic instance. None if it does not fit."""
    problem: str | None = None
    """Why `parsed` is None, or why the call failed."""
    status: str = "ok"
    """One of ok, empty, truncated, filtered, cut_prompt and failed."""
    probabilities: dict[str, float] | None = None
    """The likeliest first tokens of `text`, if they were asked for and the backend has them."""

    @property
    def message(self) -> dict[str, Any]:
        """The reply as an assistant's message, to append to the messages for the next turn.

        Arguments that are no JSON object become an empty one, since servers refuse them there.
        """
        if not self.tool_calls:
            return {"role": "assistant", "content": self.text}
        calls = list(map(_for_a_prompt, self.tool_calls))
        return {"role": "assistant", "content": self.text or None, "tool_calls": calls}


def _for_a_prompt(call: ToolCall) -> dict[str, Any]:
    function = dict(call["function"])
    try:
        _ = call.arguments
    except ValueError:
        function["arguments"] = "{}"
    return {**call, "function": function}


def prompt_of(
    messages: GivenMessages,
    tools: GivenTools | None = None,
    schema: Schema | None = None,
    probabilities: bool = False,
) -> Messages:
    """Check what a user's class asks, and copy it into one prompt. Raises InputError.

    The tools and the schema become turns that no model reads, so that the call's key covers them.
    """
    prompt = checked_messages(messages)
    if probabilities and (tools or schema is not None):
        raise InputError("`probabilities` is for a plain answer. Remove `tools` and `schema`.")
    if probabilities:
        prompt.append(dict(PROBABILITIES))
    if offered := _offered(tools):
        prompt.append({"role": TOOLS, "content": json.dumps(offered, ensure_ascii=False)})
    if schema is not None:
        prompt.append({"role": SCHEMA, "content": schema_text(schema, "`schema`")})
    return prompt


def read_reply(
    reply: Reply, tools: GivenTools | None = None, schema: Schema | None = None
) -> ModelReply:
    """Turn a stored reply into what a user's class gets, given the tools and schema it sent."""
    text, calls = own_words(reply), _tool_calls(reply, _offered(tools))
    parsed, problem = None, reply.error
    # A number that is cut off would be valid JSON, but another number.
    if schema is not None and reply.status == "truncated" and text[-1:].isdigit():
        problem = _why_no_answer(reply)
    if schema is not None and problem is None:
        try:
            parsed = parse(text, schema)
        except ValueError as error:
            problem = _why_no_answer(reply) or str(error)
    probabilities = dict(reply.probabilities) if reply.probabilities else None
    return ModelReply(text, calls, parsed, problem, reply.status, probabilities)


def _offered(tools: GivenTools | None) -> Tools:
    return [] if tools is None else checked_tools(tools)


def _tool_calls(reply: Reply, offered: Tools) -> list[ToolCall]:
    calls = []
    for index, stored in enumerate(reply.tool_calls or ()):
        function = {"name": stored["name"] or "", "arguments": stored["arguments"].strip() or "{}"}
        # The id goes into the next prompt, so one that a server leaves out must not be random.
        call_id = stored["id"] or hash_of([index, function, reply.prompt_tokens])[:CALL_ID_LENGTH]
        calls.append(call := ToolCall(id=call_id, type="function", function=function))
        call.problem = _call_problem(call, offered) if offered else None
    return calls


def _call_problem(call: ToolCall, offered: Tools) -> str | None:
    functions = {tool["function"]["name"]: tool["function"] for tool in offered}
    if call.name not in functions:
        return f"There is no tool '{call.name}'. The tools are: {', '.join(functions)}."
    try:
        problem = misfit(call.arguments, functions[call.name].get("parameters", {}))
    except ValueError as error:
        return str(error)
    return problem and f"The arguments do not fit '{call.name}': {problem}"


def _why_no_answer(reply: Reply) -> str | None:
    if reply.status == "truncated":
        return "The reply was cut off before its JSON ended. Raise the model's `max_tokens`."
    if reply.status == "filtered":
        return "The provider's content filter withheld the answer."
    return "The model called a tool, and has not answered yet." if reply.tool_calls else None
