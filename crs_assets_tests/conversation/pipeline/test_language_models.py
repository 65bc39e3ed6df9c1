"""A language model as a pipeline's understanding, and as the writer of its answers."""

import json

import pytest

from crs_assets.conversation.pipeline.understanding.by_model import form_of
from crs_assets.errors import CrsError
from crs_assets.text.wishes.tags import Tagged
from crs_assets_tests.support.cinema import pipeline_in, state, talk, titles
from crs_assets_tests.support.gateway import answer, streamed
from crs_assets_tests.support.workspace import SMOLLM, Workspace

EMPTY = form_of(Tagged("", "other"))


def with_model(tmp_path, monkeypatch, model, **roles):
    workspace = Workspace(tmp_path)
    monkeypatch.setenv("CRS_HOME", str(workspace.home.root))
    pipelines = {"talk": {"recommender": "pop", "size": 3, **roles}}
    return workspace, pipeline_in(workspace, models={"m": model}, pipelines=pipelines)


def form(markup):
    return form_of(Tagged.parse(markup))


def test_a_server_fills_in_the_form_once_for_each_message(tmp_path, monkeypatch, gateway):
    forms = {
        "2000": form(
            "request | loved [Pulp Fiction](title like) and [Casablanca](title like), now "
            "[scary](value want), nothing [since 2000](period refuse)"
        ),
        "middle": form("question cast | who is in [the middle](item named)"),
        "more": form("request more | more"),
    }
    gateway.script = lambda seen: answer(
        json.dumps(forms[seen.body["messages"][-1]["content"].split()[-1]])
    )
    _, pipeline = with_model(tmp_path, monkeypatch, gateway.model(), understanding="m")
    said = "loved pulp ficton, now scary, nothing since 2000"
    first, second = talk(pipeline, said, "who is in the middle")
    assert titles(first) == ["Alien", "The Shining", "Scream"]
    assert state(first)["likes"] == ["Pulp Fiction (1994)"]  # The other title was made up.
    assert state(first)["conditions"] == "Horror, not after 1999"
    assert second.text == "The Shining (1980) has Jack Nicholson."
    formats = [seen.body["response_format"] for seen in gateway.seen]
    assert [each["json_schema"]["strict"] for each in formats] == [True] * 2
    assert "genre" in gateway.seen[0].body["messages"][0]["content"].splitlines()[-1]


def test_a_preview_keeps_to_what_the_model_has_read_before(tmp_path, monkeypatch, gateway):
    forms = {"hm": form("request | hm [horror](value want)"), "more": form("request more | more")}
    forms["hm"]["spans"][0]["words"] = "slashrs"
    gateway.script = lambda seen: answer(
        json.dumps(forms[seen.body["messages"][-1]["content"].split()[0]])
    )
    _, pipeline = with_model(tmp_path, monkeypatch, gateway.model(), understanding="m")
    messages = [{"role": "user", "content": "hm I am not going to say no to slashers"}]
    messages += [pipeline.reply(messages).message, {"role": "user", "content": "more please"}]
    preview = next(pipeline.stream(messages))
    assert preview.is_preview and preview.text == "These all fit: Horror."
    assert titles(preview) == ["Halloween", "The Eye", "It"]


def test_a_form_that_misses_the_schema_is_an_error(tmp_path, monkeypatch, gateway):
    gateway.script = lambda seen: answer(json.dumps(EMPTY | {"act": "dance"}))
    _, pipeline = with_model(tmp_path, monkeypatch, gateway.model(), understanding="m")
    with pytest.raises(CrsError, match="ignores `response_format`"):
        pipeline.reply("hello")


def test_a_right_answer_stays_and_a_wrong_one_gives_way_to_the_facts(
    tmp_path, monkeypatch, gateway
):
    _, pipeline = with_model(tmp_path, monkeypatch, gateway.model(), generator="m")

    def answered(text, asked):
        gateway.script = lambda seen: streamed(text)
        return talk(pipeline, "I like horror", asked)[-1].text

    right = "The Shining stars Jack Nicholson."
    assert answered(right, "who is in the second one?") == right
    wrong = "It is by Tim Burton. Also try Jumanji."
    assert (
        answered(wrong, "who made the second one?") == "The Shining (1980) is by Stanley Kubrick."
    )


def test_a_generator_may_not_claim_what_is_unmet_or_false(tmp_path, monkeypatch, gateway):
    _, pipeline = with_model(tmp_path, monkeypatch, gateway.model(), generator="m")
    written = "Try Alien, a fine horror.", "It is under 90 minutes.", "Scream is a comedy."
    gateway.script = lambda seen: streamed(*(f"{sentence} " for sentence in written), "Only $15!")
    turns = list(pipeline.stream("a horror film under 90 minutes"))
    assert turns[-1].text.startswith("I cannot check for “under 90 minutes”, since")
    assert turns[-1].text.endswith(f"These all fit: Horror. {written[0]}")
    assert not any("is under" in turn.text or "comedy" in turn.text for turn in turns)


def test_a_generator_writes_with_its_own_prompt_and_sampling(tmp_path, monkeypatch, gateway):
    content = "Rhyme about {{ candidates }}. {{ conversation }}"
    Workspace(tmp_path).write("poet.yaml", messages=[{"role": "user", "content": content}])
    model = gateway.model(pools=[], prompt="poet.yaml", temperature=0.7, max_tokens=33)
    _, pipeline = with_model(tmp_path, monkeypatch, model, generator="m")
    gateway.script = lambda seen: streamed("Try Alien.")
    offered = "; ".join(each.title for each in pipeline.reply("I like horror").recommendations)
    body = gateway.seen[-1].body
    assert body["messages"][0]["content"] == f"Rhyme about {offered}. Seeker: I like horror"
    assert (body["temperature"], body["max_tokens"]) == (0.7, 33)


@pytest.mark.system
def test_a_local_model_is_held_to_the_schema(tmp_path, monkeypatch):
    local = {"backend": "transformers", "model": SMOLLM}
    workspace, pipeline = with_model(tmp_path, monkeypatch, local, understanding="m")
    assert pipeline.reply("good evening").text
    (file,) = (workspace.home.ledger / "calls").glob("*.jsonl")
    assert json.loads(json.loads(file.read_text())["text"]).keys() == EMPTY.keys()
