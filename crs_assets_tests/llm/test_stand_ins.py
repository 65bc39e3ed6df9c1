"""Titles and other listed values that OpenAI's strict mode refuses."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crs_assets.llm.budget import Budget
from crs_assets.llm.hosted.litellm_backend import LitellmSpec
from crs_assets.llm.hosted.routes import Route
from crs_assets.llm.hosted.stand_ins import with_stand_ins
from crs_assets.llm.prompts import (
    Choices,
    chosen_titles,
    object_schema,
    response_format,
    with_choices,
)
from crs_assets_tests.support.gateway import answer, error

TITLES = ['"Crocodile" Dundee', "'Crocodile' Dundee", "Heat"]


def listed_in(sent):
    return sent["json_schema"]["schema"]["properties"]["titles"]["items"]["enum"]


def as_openai(seen):
    """List all the allowed titles, unless one of them is refused."""
    titles = listed_in(seen.body["response_format"])
    if any('"' in title for title in titles):
        return error(400, '" is not allowed in string literals for structured outputs')
    return answer(json.dumps({"titles": titles}))


def test_a_title_with_quotes_can_be_chosen(hosted, gateway, machine):
    gateway.script, spec = as_openai, LitellmSpec.model_validate(hosted)
    model = spec.live(spec.open(machine), machine, Budget(machine.home, "test", None), "main")
    prompt = with_choices([{"role": "user", "content": "Hi"}], "constrained", TITLES)
    ((_, reply),) = model.ask([lambda: prompt], 1, lambda *progress: None)
    assert (reply.status, chosen_titles(reply.text)) == ("ok", TITLES)


def test_a_class_gets_the_values_of_its_own_schema(ask_forms, hosted, gateway):
    values = ['12" single', "two\nlines"]
    schema = object_schema(titles={"type": "array", "items": {"type": "string", "enum": values}})
    gateway.script = as_openai
    assert ask_forms(hosted, ("Hi", None, schema))[0].parsed == {"titles": values}


@given(st.lists(st.text("aA\"' \t\\", min_size=1, max_size=4), min_size=1, unique=True))
def test_each_title_comes_back_as_itself_even_from_a_cut_off_reply(titles):
    sent = with_stand_ins(response_format(Choices("constrained", titles)))
    allowed = listed_in(sent.response_format)
    assert not {'"', "\t"} & set("".join(allowed))
    reply = json.dumps({"titles": allowed})
    assert chosen_titles(sent.restored(reply)) == titles
    assert chosen_titles(sent.restored(reply[:-3])) == titles[:-1]


@pytest.mark.parametrize(
    ("model", "is_openai"),
    [
        ("azure/mine", True),
        ("openrouter/openai/gpt-4o", True),
        ("anthropic/claude-sonnet-4-5", False),
        ("hosted_vllm/openai/gpt-oss-20b", False),
    ],
)
def test_other_services_get_the_titles_as_they_are(model, is_openai):
    assert Route(model).may_reach_openai == is_openai
