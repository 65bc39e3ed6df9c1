import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionMessage

from crs_assets.errors import InputError
from crs_assets.llm.forms import prompt_of, read_reply
from crs_assets.llm.ledger import prompt_hash
from crs_assets.llm.prompts import object_schema, response_format, split_prompt
from crs_assets.llm.replies import Reply, with_arguments
from crs_assets_tests.support.tools import ARGUMENTS, CALL, CHAT, PICK, SEARCH, Mood, Pick

HELLO = [{"role": "user", "content": "Hi"}]
YEAR = object_schema(year={"type": "integer"})


def calling(*arguments, words="", name="search", id=None):
    calls = [{"id": id, "name": name, "arguments": each} for each in arguments]
    return Reply(with_arguments(words, calls), "tool_calls", tool_calls=calls)


def tool(**changes):
    return {"type": "function", "function": SEARCH["function"] | changes}


def test_plain_messages_keep_their_key_and_are_copied():
    messages = [{"role": "system", "content": ""}, *copy.deepcopy(HELLO)]
    prompt = prompt_of(messages, tools=[])
    assert (prompt, prompt_of("Hi")) == (messages, HELLO)
    messages[1]["content"] = "Changed later"
    assert prompt[1:] == HELLO


def test_the_key_covers_tools_schema_and_the_order_of_fields():
    ordered = [object_schema(a={}, b={}), object_schema(b={}, a={}) | {"required": ["a", "b"]}]
    forms = [(None, None), ([SEARCH], None), ([tool(description="Other")], None), ([SEARCH], YEAR)]
    forms += [(None, schema) for schema in (YEAR, {}, *ordered)]
    assert len({prompt_hash(prompt_of(CHAT, *form)) for form in forms}) == len(forms)
    messages, tools, choices = split_prompt(prompt_of(CHAT, [SEARCH], YEAR))
    assert (messages, tools, choices.schema) == (CHAT, [SEARCH], YEAR)


def test_what_openais_client_writes_is_taken():
    dumped = ChatCompletionMessage(role="assistant", tool_calls=[CALL]).model_dump()
    in_parts = {"role": "user", "content": [{"type": "text", "text": CHAT[0]["content"]}]}
    assert prompt_of((in_parts, dumped, CHAT[2])) == CHAT


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ((HELLO[0],), "one string or a list of messages, and not dict"),
        (([],), "nothing to answer"),
        ((["Hi"],), r"messages\[0\] must be a dict"),
        (([{"role": "tools", "content": "[]"}],), "has the role 'tools'"),
        (([{"role": "user", "text": "Hi"}],), "has the key 'text'"),
        (([{"role": "user", "content": None}],), "must be a string, and not None"),
        (([{"role": "user", "content": "\ud83d"}],), "surrogate"),
        (([{"role": "user", "content": [{"type": "image_url"}]}],), "Only text"),
        (([*CHAT[:2], CHAT[2] | {"content": ["Heat"]}],), "json.dumps"),
        (([*CHAT[:2], {"role": "tool", "content": ""}],), "tool_call_id"),
        ((CHAT[:2],), "'a12345678' has no result"),
        (([CHAT[0], CHAT[2]],), "no such call is open"),
        (("Hi", SEARCH), "`tools` must be a list"),
        (("Hi", [SEARCH["function"]]), r"tools\[0\] is not laid out as"),
        (("Hi", [SEARCH, SEARCH]), "Two tools are named 'search'"),
        (("Hi", [tool(name="my search")]), "letters, digits"),
        (("Hi", [tool(input_schema={})]), "has the key 'input_schema'"),
        (("Hi", [tool(parameters={"type": "string"})]), "the type `object`"),
        (("Hi", None, Mood(is_dark=True)), "pydantic model's class, and not Mood"),
        (("Hi", None, {"type": "str"}), r"no valid JSON Schema: \$.type"),
        (("Hi", None, {"year": int}), "cannot be written as JSON"),
        (("Hi", None, {"year": "integer"}), "'year' is no keyword"),
        (("Hi", None, {"$ref": "other.json"}), "not in the schema"),
    ],
)
def test_a_mistake_is_named(form, cause):
    with pytest.raises(InputError, match=cause):
        prompt_of(*form)


@pytest.mark.parametrize(
    ("schema", "strict"),
    [
        (Pick, True),
        (YEAR, True),
        (YEAR | {"required": []}, False),
        (object_schema(inner={"type": "object"}), False),
        (object_schema(ids={"type": "array", "items": YEAR, "uniqueItems": True}), False),
    ],
)
def test_strict_mode_is_asked_for_only_where_openai_takes_it(schema, strict):
    sent = response_format(split_prompt(prompt_of("Hi", None, schema)).choices)
    assert sent["json_schema"]["strict"] is strict


def test_a_call_is_read_both_ways_and_goes_back_into_the_next_prompt():
    reply = read_reply(calling(ARGUMENTS, ARGUMENTS, words="Let me see."), [SEARCH])
    first, second = reply.tool_calls
    assert (reply.text, reply.status, first.problem) == ("Let me see.", "ok", None)
    assert (first.name, first.arguments) == ("search", {"genre": "horror"})
    assert json.loads(json.dumps(first)) == CALL | {"id": first.id}
    assert first.id != second.id
    results = [{"role": "tool", "tool_call_id": c.id, "content": ""} for c in reply.tool_calls]
    by_hand = {"role": "assistant", "content": reply.text, "tool_calls": reply.tool_calls}
    assert prompt_of([*HELLO, reply.message, *results]) == prompt_of([*HELLO, by_hand, *results])
    assert read_reply(calling(ARGUMENTS, id=CALL["id"])).message == CHAT[1]


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (calling(ARGUMENTS, name="find"), "There is no tool 'find'. The tools are: search."),
        (calling('{"genre": "hor'), "are no JSON object"),
        (calling('{"genre": 3}'), "$.genre: 3 is not"),
    ],
)
def test_a_call_that_cannot_be_made_says_why(reply, problem):
    assert problem in read_reply(reply, [SEARCH]).tool_calls[0].problem


@settings(derandomize=True, max_examples=50)
@given(st.text().filter(str.strip), st.lists(st.text().map(json.dumps), max_size=2))
def test_the_models_own_words_come_back_whole(words, arguments):
    assert read_reply(calling(*arguments, words=words)).text == words
    assert read_reply(calling(*arguments)).text == ""


def test_an_answer_is_parsed():
    assert read_reply(Reply(PICK, "stop"), None, Pick).parsed == Pick(mood=Mood(is_dark=True))
    fenced = read_reply(Reply('```json\n{"year": 1982}\n```', "stop"), None, YEAR)
    assert (fenced.parsed, fenced.problem) == ({"year": 1982}, None)


@pytest.mark.parametrize(
    ("reply", "schema", "problem"),
    [
        (Reply("It was 1982.", "stop"), YEAR, "not JSON"),
        (Reply('{"year": NaN}', "stop"), YEAR, "not JSON"),
        (Reply('{"year": "1982"}', "stop"), YEAR, "$.year: '1982' is not of type 'integer'"),
        (Reply('{"mood": {}}', "stop"), Pick, "$.mood.is_dark: Field required"),
        (Reply('{"year": 19', "length"), YEAR, "Raise the model's `max_tokens`"),
        (Reply("19", "length"), {"type": "integer"}, "cut off"),
        (calling('{"year": 1982}'), YEAR, "called a tool"),
        (Reply(error="It went wrong."), YEAR, "It went wrong."),
    ],
)
def test_an_answer_that_does_not_fit_says_why(reply, schema, problem):
    read = read_reply(reply, None, schema)
    assert (read.parsed, problem in read.problem, type(read.text)) == (None, True, str)
