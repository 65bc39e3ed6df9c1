"""A live model as tau-rec's agent, and as its person. The prompts are not the benchmark's own."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from crs_assets.llm.forms import ToolCall
from crs_assets.recommenders.handles import LanguageModelHandle
from crs_assets.tau_rec.tasks import Condition
from crs_assets.tau_rec.trial import Tools
from crs_assets.tau_rec.wording import ACCEPTED, REJECTED

Messages = Sequence[Mapping[str, Any]]

# The user's id comes last, so that a server can reuse all before it from one task to the next.
_AGENT = """\
You work for a film service, and are chatting with a customer who wants one film to watch. You \
have already greeted them. The catalogue is recent, so trust the tools and not your memory.

- Talk with the customer before you commit: they may have wishes that they have not mentioned.
- The customer sees your text only if the same response calls no tool.
- Nothing ends the chat but the tool `recommend`, and the customer cannot answer after it.
- If you are unsure, commit to the likeliest film. Abstain only if no film meets the wishes.
- The content rating NR means unrated, which is not the same as R.

{policy}

The customer's user id is {user_id}."""
_AFTER_SILENCE = "(Your last response was empty. Call a tool, or write to the customer.)"

_PERSON = f"""\
Play a customer who chats with a film service's assistant to find one film. Write only the \
customer's next message, briefly and in everyday words. You cannot look films up, so judge one by \
what the assistant tells you of it.

A film must meet all your conditions, and you never give one up. Each is written as a field of the \
film, an operator and a value. Runtimes are in minutes, and a rating is a score out of 10. You \
treat the conditions in three ways:

- Open conditions: state them all in your first message.
- Conditions on request: state one only after a question that fits it.
- Secret conditions: never state one, even if you are asked. Only hint at what is wrong with a film.

Refuse a film that breaks a condition of any kind. When the assistant proposes one definite film, \
end your answer with {ACCEPTED} or {REJECTED}. Use these marks for nothing else. If the assistant \
gets nowhere, press for a proposal. Name your streaming services when you are asked for them."""
_GROUPS = {
    "volunteer": "Open conditions",
    "on_ask": "Conditions on request",
    "hidden": "Secret conditions",
}
_IMPOSSIBLE = (
    "No film in the catalogue meets your conditions. Do not say so yourself, but accept it if the "
    "assistant tells you."
)


class ModelAgent:
    """Lets a live model call tools until it writes to the person, or calls `recommend`."""

    version = "2"

    def __init__(self, llm: LanguageModelHandle) -> None:
        self._llm = llm

    def reply(self, messages: Messages, tools: Tools, policy: str, user_id: str) -> dict[str, Any]:
        prompt = [{"role": "system", "content": _AGENT.format(policy=policy, user_id=user_id)}]
        for message in messages[1:]:  # Some providers refuse an assistant's message as the first.
            prompt += [*message.get("tool_messages", ()), *_as_turns(message)]
        used: list[dict[str, Any]] = []
        while True:  # `tools` ends the step at the limit of calls.
            reply = self._llm.ask([*prompt, *used], step="agent", tools=tools.descriptions)
            if reply.tool_calls:
                used += [reply.message, *(_answer(call, tools) for call in reply.tool_calls)]
            if tools.has_ended or not reply.tool_calls:
                return {"text": reply.text, "tool_messages": used}


def _as_turns(message: Mapping[str, Any]) -> list[dict[str, str]]:
    """Give a message for the prompt. Providers refuse an empty one."""
    if message["content"].strip():
        return [{"role": message["role"], "content": message["content"]}]
    silence = {"role": message["role"], "content": "(silence)"}
    nudge = {"role": "user", "content": _AFTER_SILENCE}
    return [silence, nudge] if message["role"] == "assistant" else [silence]


def _answer(call: ToolCall, tools: Tools) -> dict[str, str]:
    arguments: Any
    try:
        arguments = call.arguments
    except ValueError:
        arguments = call["function"]["arguments"]
    result = json.dumps(tools.call(call.name, arguments), ensure_ascii=False)
    return {"role": "tool", "tool_call_id": call.id, "content": result}


class ModelPerson:
    """Lets a live model play the person. It sees only the agent's text."""

    version = "1"

    def __init__(self, llm: LanguageModelHandle) -> None:
        self._llm = llm

    def say(self, messages: Messages, wanted: Mapping[str, Any]) -> str:
        prompt = [{"role": "system", "content": f"{_PERSON}\n\n{_briefing(wanted)}"}]
        for message in messages:
            if message["role"] == "user":
                prompt += [turn | {"role": "assistant"} for turn in _as_turns(message)]
            elif message["content"].strip():
                prompt.append({"role": "user", "content": message["content"]})
        return self._llm.ask(prompt, step="person").text


def _briefing(wanted: Mapping[str, Any]) -> str:
    conditions = [Condition(**condition) for condition in wanted["conditions"]]
    lines = {
        "Who you are": wanted["persona"],
        "Likings that you do not insist on": "; ".join(wanted["soft_preferences"]),
        "Your streaming services": ", ".join(wanted["services"]) or "any",
        **{
            heading: "; ".join(str(each) for each in conditions if each.reveal == reveal)
            for reveal, heading in _GROUPS.items()
        },
    }
    briefing = "\n".join(f"{heading}: {text or 'none'}" for heading, text in lines.items())
    return f"{briefing}\n\n{_IMPOSSIBLE}" if wanted["is_impossible"] else briefing
