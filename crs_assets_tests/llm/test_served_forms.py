"""Tools and schemas on the way to a server and back."""

import json
import os

import pytest

from crs_assets.errors import CrsError, InputError, Waiting
from crs_assets.llm.forms import prompt_of
from crs_assets.llm.ledger import declare_ledger
from crs_assets_tests.support.gateway import answer
from crs_assets_tests.support.light_warehouse import reading
from crs_assets_tests.support.tools import ARGUMENTS, CALL, CHAT, PICK, SEARCH, Pick

LONG_TOOL = {"type": "function", "function": {"name": "long", "description": "word " * 3000}}


def calling(call=CALL):
    reply = answer(None, finish_reason="tool_calls")
    reply[1]["choices"][0]["message"]["tool_calls"] = [call]
    return reply


def tool_then_answer(seen):
    return answer(PICK) if seen.body["messages"][-1]["role"] == "tool" else calling()


# An option of LiteLLM's own sends the request through LiteLLM.
@pytest.mark.parametrize("options", [{}, {"organization": "ours"}])
def test_a_tool_is_called_and_its_result_leads_to_an_answer(ask_forms, hosted, gateway, options):
    gateway.script, model = tool_then_answer, hosted | {"options": options}
    asked = [(CHAT[:1], [SEARCH], None), (CHAT, [SEARCH], Pick)]
    first, second = replies = ask_forms(model, *asked)
    assert (first.status, first.text, first.message) == ("ok", "", CHAT[1])
    assert second.parsed.mood.is_dark
    plain, held = sorted((seen.body for seen in gateway.seen), key=len)
    assert (plain["tools"], held["tools"]) == ([SEARCH], [SEARCH])
    assert [{"content": None} | message for message in held["messages"]] == CHAT
    assert list(held["response_format"]["json_schema"]["schema"]["properties"]) == [
        "mood",
        "is_new",
    ]
    assert (ask_forms(model, *asked), len(gateway.seen)) == (replies, 2)


def claude(*blocks):
    usage = {"input_tokens": 100, "output_tokens": 10}
    reason = "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn"
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    return 200, message | {"content": list(blocks), "stop_reason": reason}, {}


@pytest.fixture
def anthropic(gateway, machine):
    os.environ["ANTHROPIC_API_KEY"] = "made-up-for-a-test"
    address = gateway.url.removesuffix("/v1")
    return {"backend": "litellm", "model": "anthropic/claude-sonnet-4-5", "api_base": address}


@pytest.mark.parametrize("form", [([SEARCH], None), ([SEARCH], Pick)])
def test_anthropic_gets_tools_in_its_own_layout(ask_forms, anthropic, gateway, form):
    use = {"type": "tool_use", "id": CALL["id"], "name": "search", "input": json.loads(ARGUMENTS)}
    gateway.script = lambda seen: claude({"type": "text", "text": "Once more."}, use)
    (reply,) = ask_forms(anthropic, (CHAT, *form))
    assert (reply.text, reply.tool_calls) == ("Once more.", [CALL])
    body = gateway.seen[0].body
    assert body["tools"][0]["input_schema"] == SEARCH["function"]["parameters"]
    assert body.get("tool_choice", {"type": "auto"})["type"] == "auto"
    assert [m["content"][0]["type"] for m in body["messages"]] == [
        "text",
        "tool_use",
        "tool_result",
    ]
    assert ("is_dark" in json.dumps(body)) == bool(form[1])


def test_a_schema_that_would_switch_the_tools_off_is_refused(ask_forms, anthropic):
    older = anthropic | {"model": "anthropic/claude-sonnet-4-20250514"}
    with pytest.raises(InputError, match="could call no tool while it is held to a schema"):
        ask_forms(older, (CHAT, [SEARCH], Pick))


def test_anthropic_gives_a_last_answer_without_tools(ask_forms, anthropic, gateway):
    gateway.script = lambda seen: claude({"type": "text", "text": PICK})
    assert ask_forms(anthropic, (CHAT, None, Pick))[0].parsed.mood.is_dark
    gateway.script = lambda seen: claude({"type": "text", "text": "The Thing"})
    assert ask_forms(anthropic, (CHAT,))[0].text == "The Thing"


def test_a_providers_batch_carries_both(ask_forms, server):
    server.script = tool_then_answer
    for _ in range(40):
        try:
            first, second = ask_forms(server.model(), (CHAT[:1], [SEARCH]), (CHAT, [SEARCH], Pick))
            break
        except Waiting:
            pass
    assert (first.tool_calls, second.parsed.mood.is_dark) == ([CALL], True)
    assert [seen.body["tools"] for seen in server.seen] == [[SEARCH]] * 2


def test_an_answer_that_does_not_fit_is_not_bought_again(ask_forms, hosted, gateway):
    gateway.script = lambda seen: answer("The Thing")
    for _ in range(2):
        (reply,) = ask_forms(hosted, ("Hi", None, Pick))
        assert (reply.status, reply.text, reply.parsed) == ("ok", "The Thing", None)
    assert len(gateway.seen) == 1


def test_a_call_without_arguments_is_a_good_reply(ask_forms, hosted, gateway):
    gateway.script = lambda seen: calling(CALL | {"function": {"name": "long", "arguments": ""}})
    (reply,) = ask_forms(hosted, ("Hi", [LONG_TOOL]))
    assert (reply.status, reply.text, reply.tool_calls[0].arguments) == ("ok", "", {})


def test_a_key_is_struck_from_all_of_a_call(ask_forms, hosted, gateway, home):
    os.environ["LITELLM_API_KEY"] = key = "sk-0123456789abcdef"
    function = {"name": key, "arguments": json.dumps({"genre": key})}
    gateway.script = lambda seen: calling({"id": key, "type": "function", "function": function})
    assert ask_forms(hosted, ("Hi", [SEARCH]))[0].tool_calls[0].arguments == {"genre": "[key]"}
    assert not any(key in path.read_text() for path in home.ledger.rglob("*.json*"))


LONG_CALL = CALL | {"function": {"name": "search", "arguments": json.dumps({"a": "word " * 3000})}}


@pytest.mark.parametrize(
    "form",
    [
        ("Hi", [LONG_TOOL]),
        ("Hi", None, {"type": "object", "description": "word " * 3000}),
        ([CHAT[0], CHAT[1] | {"tool_calls": [LONG_CALL]}, CHAT[2]],),
    ],
)
def test_tools_schemas_and_calls_count_against_context_and_budget(ask_forms, hosted, gateway, form):
    (reply,) = ask_forms(hosted | {"context_length": 2000}, form)
    assert "the model's context is 2,000" in reply.problem
    priced = hosted | {"price": {"input": 1000, "output": 0}}
    with pytest.raises(CrsError, match="budget"):
        ask_forms(priced, form, budget=2)
    assert not gateway.seen


def test_an_option_is_not_replaced_unseen(ask_forms, hosted):
    with pytest.raises(InputError, match="`options` have `tools` too"):
        ask_forms(hosted | {"options": {"tools": [LONG_TOOL]}}, ("Hi", [SEARCH]))


def test_sql_has_the_whole_prompt(ask_forms, hosted, gateway, home):
    gateway.script = tool_then_answer
    ask_forms(hosted, (CHAT, [SEARCH], Pick))
    declare_ledger(home)
    with reading(home) as warehouse:
        (row,) = warehouse.sql("FROM ledger.prompts").pl().to_dicts()
    assert json.loads(row["messages_json"]) == prompt_of(CHAT, [SEARCH], Pick)
    assert [m["role"] for m in row["messages"]] == ["user", "assistant", "tool", "tools", "schema"]
