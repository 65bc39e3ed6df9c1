"""Tools and schemas on open models, with the chat templates of real ones."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from crs_assets.core.settings.fields import Weights
from crs_assets.llm.chat_template import ChatTemplate
from crs_assets.llm.forms import prompt_of
from crs_assets.llm.local.tool_calls import CallReader
from crs_assets.llm.prompts import object_schema, split_prompt
from crs_assets.llm.schemas import misfit
from crs_assets.llm.spelling import Spelling, read_tagged_calls
from crs_assets_tests.support.tiny_model import write_tiny_model
from crs_assets_tests.support.tools import (
    ARGUMENTS,
    CHAT,
    PICK,
    SEARCH,
    TAGGED_CALL,
    Pick,
    template_named,
)
from crs_assets_tests.support.workspace import SMOLLM

STORED = {"id": None, "name": "search", "arguments": ARGUMENTS}
SHOWS_TOOLS_BUT_NO_CALLS = "{{ tools }}{% for m in messages %}{{ m.content }}{% endfor %}"


def template_of(text):
    template = ChatTemplate(Weights(SMOLLM), None)
    template.tokenizer.chat_template = text
    return template


def test_a_plain_prompt_is_sent_as_it_is():
    assert Spelling(lambda: 1 / 0).prompt(CHAT[:1]) == CHAT[:1]


def test_a_model_with_its_own_tools_gets_them_as_they_are():
    assert Spelling(lambda: True).prompt(prompt := prompt_of(CHAT, [SEARCH])) == prompt


def test_tools_calls_and_results_are_spelled_out_for_any_other():
    prompt = prompt_of([{"role": "system", "content": "Be brief."}, *CHAT], [SEARCH])
    system, *rest = Spelling(lambda: False).prompt(prompt)
    assert system["content"].startswith("Be brief.\n\nYou may call")
    assert json.dumps(SEARCH) in system["content"]
    assert rest == [
        CHAT[0],
        {"role": "assistant", "content": TAGGED_CALL},
        {"role": "user", "content": "<tool_response>\nFound: The Thing\n</tool_response>"},
    ]


def test_with_tools_and_a_schema_the_reply_is_a_call_or_an_answer():
    spelling, prompt = Spelling(lambda: True), prompt_of(CHAT, [SEARCH], Pick)
    messages, tools, choices = split_prompt(spelling.prompt(prompt))
    call, answer = messages[2]["content"], f'{{"answer": {PICK}}}'
    assert (tools, "is_dark" in messages[0]["content"]) == ([], True)
    assert [misfit(json.loads(text), choices.schema) for text in (call, answer)] == [None, None]
    assert misfit(json.loads(call.replace("horror", "drama")), choices.schema)
    assert misfit(json.loads(answer.replace("true", "1")), choices.schema)
    assert spelling.read(prompt, call) == ("", [STORED])
    assert spelling.read(prompt, answer) == (PICK, [])


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.text() | st.sampled_from([TAGGED_CALL, "</tool_call>"]), min_size=1, max_size=3))
def test_tagged_calls_are_read_whatever_their_arguments_hold(values):
    written = [json.dumps({"name": "f", "arguments": {"text": value}}) for value in values]
    text = "Let me see.\n" + "\n".join(f"<tool_call>{call}</tool_call>" for call in written)
    words, calls = read_tagged_calls(text)
    assert (words, [json.loads(c["arguments"])["text"] for c in calls]) == ("Let me see.", values)


def test_a_call_in_the_tags_of_the_signatures_is_read_and_a_quoted_signature_is_not():
    call = TAGGED_CALL.replace("tool_call>", "tools>")
    assert read_tagged_calls(f"Let me see.\n{call}") == ("Let me see.", [STORED])
    quoted = '<tools>{"name": "search", "parameters": {"type": "object"}}</tools>'
    assert read_tagged_calls(quoted) == (quoted, [])


@pytest.mark.parametrize("broken", ['<tool_call>{"name": "se', "<tool_call>[1]</tool_call>"])
def test_a_malformed_call_stays_in_the_text(broken):
    assert read_tagged_calls(f"{TAGGED_CALL}\n{broken}") == (broken, [STORED])


@pytest.mark.parametrize("name", ["qwen3", "qwen3_5_nothink", "llama3_1", "an edited qwen2_5"])
def test_a_call_is_read_in_the_format_that_the_template_writes(name):
    *edited, file = name.split()
    template = template_of(template_named(file) + "{# #}" * len(edited))
    reader, decode = CallReader(template), template.tokenizer.decode
    assert reader.knows_the_format
    prompt, whole = (decode(template.tokens(chat, [SEARCH])) for chat in (CHAT[:1], CHAT))
    assert "Find films of a genre" in prompt
    start = whole.rindex("<tool_call>" if "qwen" in name else '{"name": "search", "parameters"')
    end = "<|im_end|>" if "qwen" in name else "<|eot_id|>"
    written = whole[start : whole.index(end, start) + len(end)]
    assert reader.read(*template.tokenize([written, prompt]), [SEARCH])[1:] == ("", [STORED])


@pytest.mark.parametrize("name", ["smollm2", "gemma3", None])
def test_a_template_that_would_drop_tools_or_calls_is_found_out(name):
    text = template_named(name) if name else SHOWS_TOOLS_BUT_NO_CALLS
    assert not CallReader(template_of(text)).knows_the_format


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = write_tiny_model(tmp_path_factory.mktemp("tiny"))
    tokenizer = AutoTokenizer.from_pretrained(folder)
    refusal = "{{ raise_exception('User first') if messages[0].role == 'assistant' else '' }}"
    tokenizer.chat_template = refusal + tokenizer.chat_template
    tokenizer.save_pretrained(folder)
    return {"backend": "transformers", "model": str(folder), "max_tokens": 60}


def test_each_prompt_of_a_batch_keeps_to_its_own_form(ask_forms, tiny):
    colours = {"type": "array", "items": {"enum": ["red"]}, "minItems": 2, "maxItems": 2}
    free, picked, either, repeated, impossible, refused = ask_forms(
        tiny,
        ("Hi",),
        ("Hi", None, Pick),
        (CHAT, [SEARCH], Pick),
        ("Hi", None, colours | {"uniqueItems": True}),
        ("Hi", None, object_schema(n={"type": "integer", "minimum": 2, "maximum": 1})),
        ([{"role": "assistant", "content": "Hi"}],),
    )
    assert (free.status, type(picked.parsed)) == ("truncated", Pick)
    assert either.text.startswith(('{"tool_calls": [{"name": "search"', '{"mood"')) or (
        either.tool_calls and not any(call.problem for call in either.tool_calls)
    )
    assert (repeated.text, "non-unique" in repeated.problem) == ('["red", "red"]', True)
    assert (impossible.status, "held to the schema" in impossible.problem) == ("failed", True)
    assert "refuses these messages: User first" in refused.problem


def test_a_local_models_call_is_stored_as_a_call(ask_forms, tiny, monkeypatch):
    import torch

    tokenizer = AutoTokenizer.from_pretrained(SMOLLM)
    script = iter(tokenizer.encode(f"<think>Hm.</think>Wait.\n{TAGGED_CALL}<|im_end|>"))
    choose = "crs_assets.llm.local.decoding._choose"
    monkeypatch.setattr(choose, lambda *arguments: torch.tensor([next(script)]))
    (reply,) = replies = ask_forms(tiny, ("Hi", [SEARCH]))
    assert (reply.status, reply.text) == ("ok", "Wait.")
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [
        ("search", {"genre": "horror"})
    ]
    assert ask_forms(tiny, ("Hi", [SEARCH])) == replies
