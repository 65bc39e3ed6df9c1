import json
import zipfile
from dataclasses import replace

import pytest

from crs_assets.conversation.measuring import MeasuredPipeline, Response
from crs_assets.conversation.pipeline.pipeline import knowledge_of
from crs_assets.conversation.pipeline.policy import QUESTIONS
from crs_assets.conversation.section import ATTRIBUTES, SimulationSpec
from crs_assets.conversation.simulation import Simulation
from crs_assets.conversation.users import (
    NO_PREFERENCE,
    REFUSAL,
    REQUEST,
    AttributeUser,
    Start,
    starts_of,
    wish_for,
)
from crs_assets.errors import InputError, Skipped
from crs_assets.pipelines import Recommendation, Turn, load_pipeline
from crs_assets.study.loading import load_study
from crs_assets_tests.support import cinema, films, small_talk
from crs_assets_tests.support.gateway import answer, error
from crs_assets_tests.support.workspace import Workspace

PIPELINES = {
    "talk": {"recommender": "pop", "size": 1},
    "curious": {"recommender": "pop", "size": 1, "asks": ["genre", "director"]},
}
ID = {title[:-7]: str(n) for n, (title, *_) in enumerate(cinema.FILMS)}
TURNS = "FROM cinema.simulated_turns ORDER BY pipeline, case_index, message_index"


def study(workspace, models=None, **simulation):
    pop = {"pop": {"backend": "baseline", "model": "popularity"}}
    return small_talk.write_study(
        workspace,
        models=pop | (models or {}),
        pipelines=PIPELINES,
        replies={"pipelines": []},
        simulation={"user": "attributes", "rounds": 4} | simulation,
    )


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    study(workspace := Workspace(tmp_path_factory.mktemp("simulation")))
    return workspace, workspace.run()


@pytest.fixture
def copy(simulated, tmp_path):
    return simulated[0].copy_to(tmp_path / "copy")


@pytest.fixture(scope="module")
def curious(simulated):
    return load_pipeline(simulated[0].home.models / "cinema/pipelines/curious")


@pytest.fixture(scope="module")
def knowledge(curious):
    return knowledge_of(curious)


def test_the_table_follows_from_the_transcripts_and_asking_helps(simulated):
    workspace, result = simulated
    rows = workspace.sql("FROM cinema.simulation ORDER BY pipeline, round")
    assert [(r["pipeline"], r["round"], r["n_cases"]) for r in rows] == [
        (key, n, 6) for key in ("curious", "talk") for n in (1, 2, 3, 4)
    ]
    hits = workspace.sql(
        "SELECT pipeline, round FROM cinema.simulated_turns t JOIN cinema.cases c USING "
        "(case_index) WHERE list_has_any(items, targets)"
    )
    for row in rows:
        own = [
            h["round"]
            for h in hits
            if h["pipeline"] == row["pipeline"] and h["round"] <= row["round"]
        ]
        assert row["success_rate"] == pytest.approx(len(own) / 6)
        assert row["rounds_to_success"] == (pytest.approx(sum(own) / len(own)) if own else None)
        assert row["success_rate"] <= row["recall_10"] <= row["recall_50"]
    assert rows[0]["success_rate"] == 0 and rows[3]["success_rate"] > rows[7]["success_rate"]
    gap = workspace.value(
        "SELECT difference FROM cinema.simulation_comparison WHERE metric = 'success_rate'"
    )
    assert gap == pytest.approx(rows[7]["success_rate"] - rows[3]["success_rate"])
    assert "✓ simulated_leaks: 0 of" in result.out and "Simulated users after round 4" in result.out


def test_a_pipeline_is_given_nothing_but_the_messages(knowledge):
    """Two targets with the same attributes cannot be told apart by anything that it receives."""

    def given_for(target):
        calls = []

        def respond(*arguments):
            calls.append(json.dumps(arguments))  # Plain data, with no way back to the case.
            offered = [Recommendation(ID["Big"], "Big")] * (len(calls) % 2)
            return Response(Turn(list(QUESTIONS.values())[len(calls) - 1], offered), [], 0.0)

        spec, user = SimulationSpec(rounds=4), AttributeUser(knowledge.catalog, knowledge.graph)
        start = Start(int(target), target, [{"role": "user", "content": "hi"}], [target])
        Simulation(spec, user, respond, knowledge.catalog, knowledge.graph).talk([start])
        return calls

    calls = given_for(ID["Toy Story"])
    assert calls == given_for(ID["Toy Story 2"]) != given_for(ID["Alien"])
    assert "Tom Hanks" in calls[-1] and "Toy" not in calls[-1]
    assert {key for message in json.loads(calls[-1])[0] for key in message} == {
        "role",
        "content",
        "items",
    }


@pytest.mark.parametrize(
    ("reply", "items", "expected"),
    [
        (QUESTIONS["genre"], [], "I would like Horror and Science Fiction."),
        ("What kind of movies do you like?", [], "I would like Horror and Science Fiction."),
        (QUESTIONS["decade"], [], "I would like something from the 1970s."),
        ("Any favourite actors or directors?", [], "I would like something with Sigourney Weaver."),
        (QUESTIONS["director"], [], NO_PREFERENCE),
        ("It has a great cast. Seen it?", ["7"], f"{REFUSAL} {REQUEST}"),
        (
            "Try this. Which era do you like?",
            ["7"],
            f"{REFUSAL} I would like something from the 1970s.",
        ),
        ("Seen Big (1988)? It has my favourite actor.", [], REQUEST),
        ("Do you know Horror Year (1999)?", [], REQUEST),
        ("Do you like horror or comedy?", [], "I would like Horror and Science Fiction."),
        ("What then? Tell me a decade.", [], "I would like something from the 1970s."),
        ("Enjoy, and goodbye!", [], REQUEST),
    ],
)
def test_the_attribute_user_answers_only_what_is_asked(knowledge, reply, items, expected):
    wish = wish_for([ID["Alien"]], knowledge.graph, ["genre", "decade", "cast"])
    messages = [{"role": "assistant", "content": reply, "items": items}]
    assert (
        AttributeUser(knowledge.catalog, knowledge.graph).say([(wish, messages)])[0].text
        == expected
    )


def test_a_wish_for_several_targets_fits_each(knowledge):
    wish = wish_for([ID["Alien"], ID["Scream"]], knowledge.graph, ATTRIBUTES)
    assert (wish["genre"], wish["decade"]) == ("Horror", "1970s or 1990s")


def test_a_pipeline_asks_only_what_is_open_and_takes_no_for_an_answer(curious):
    turns = cinema.talk(curious, "i loved Alien", "no", "Ridley Scott", "more please")
    assert [turn.text for turn in turns[:2]] == [QUESTIONS["genre"], QUESTIONS["director"]]
    assert cinema.titles(turns[2]) == ["Blade Runner"] and not turns[3].text.endswith(
        tuple(QUESTIONS.values())
    )
    turns = cinema.talk(curious, "a comedy please", NO_PREFERENCE)
    assert turns[0].text == QUESTIONS["director"] and "Comedy" in turns[1].recommendations[0].genres


def test_a_start_hides_its_targets():
    def start(turns, **labels):
        case = replace(films.case(targets=["110", "111"]), turns=turns, roles=["user"] * len(turns))
        return starts_of([replace(case, **labels)], films.catalog(), 5, 0)[0]

    assert start(["hi", "try [HIDDEN 1]", "ok"]).context == [{"role": "user", "content": "hi"}]
    assert start([]).context[0]["content"] == f"I liked {films.title(0)}."
    assert start([f"I saw {films.title(10)[:-7]} once"]).targets == ["111"]
    with pytest.raises(Skipped, match="names its targets"):
        start(["hi"], mentioned=["110", "111"])


def test_it_goes_on_where_it_was_stopped(copy, monkeypatch):
    whole, respond, calls = copy.sql(TURNS), MeasuredPipeline.respond, []
    study(copy, seed=7)

    def stopping(*arguments):
        calls.append(arguments)
        if len(calls) == n_before_the_stop:
            raise KeyboardInterrupt
        return respond(*arguments)

    n_replies = sum(row["action"] is not None for row in whole)
    n_before_the_stop = n_replies - 1
    monkeypatch.setattr("crs_assets.conversation.simulation._CONVERSATIONS_AT_ONCE", 1)
    monkeypatch.setattr(MeasuredPipeline, "respond", stopping)
    copy.run(status=1)
    copy.run()
    assert copy.sql(TURNS) == whole and n_replies < len(calls) <= n_replies + 4
    assert not list(copy.home.checkpoints.glob("*.jsonl"))


def with_model_as_user(workspace, gateway, say):
    gateway.script = say
    model = gateway.model(pools=[], price={"input": 1000, "output": 1000}, retries=0)
    study(workspace, {"m": model}, user="m", pipelines=["talk"], rounds=3)


def test_a_model_is_planned_paid_once_and_never_told_a_title(copy, gateway):
    with_model_as_user(copy, gateway, lambda seen: answer("no, something else"))
    (planned,) = json.loads(copy.crs("plan", "study.yaml", "--format", "json").out)
    assert (planned["pipeline"], planned["calls"], gateway.seen) == ("talk", 12, [])
    copy.run()
    last = copy.sql("FROM cinema.simulation WHERE round = 3")[0]
    assert 0 < len(gateway.seen) == last["n_user_turns"] <= 12
    assert (
        last["cost"] == pytest.approx(0.11 * len(gateway.seen)) and last["cost"] < planned["cost"]
    )
    assert copy.column("SELECT DISTINCT purpose FROM ledger.calls") == ["simulation"]
    for system in (seen.body["messages"][0]["content"] for seen in gateway.seen):
        assert "- director: " in system and not any(title in system for title, *_ in cinema.FILMS)
    copy.run("--rerun", "simulated_turns")
    assert len(gateway.seen) == last["n_user_turns"]


@pytest.mark.parametrize(("text", "pools"), [("{{ conversation }}", []), ("{{ facts }}", None)])
def test_a_model_plays_the_user_with_its_own_prompt(copy, gateway, text, pools):
    gateway.script = lambda seen: answer("Let me think. Say: no thanks")
    messages = [{"role": "user", "content": f"Be grumpy. {text}"}]
    copy.write("user.yaml", answer_after="Say:", messages=messages)
    model = gateway.model(pools=pools, prompt="user.yaml")
    study(copy, {"m": model}, user="m", pipelines=["talk"], rounds=2)
    copy.run()
    assert {seen.body["messages"][0]["content"][:10] for seen in gateway.seen} == {"Be grumpy."}
    assert "no thanks" in copy.column("SELECT content FROM cinema.simulated_turns")
    copy.edit("grumpy", "gentle", "user.yaml")
    copy.run()
    assert gateway.seen[-1].body["messages"][0]["content"].startswith("Be gentle.")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"prompt": "ranking.yaml"},
            "takes a prompt with the variables liked",
        ),
        ({"consensus": {"samples": 3}}, "this model ranks nothing"),
    ],
)
def test_a_key_that_the_user_would_ignore_is_refused(copy, gateway, keys, message):
    copy.write("ranking.yaml", messages=[{"role": "user", "content": "{{ liked }}"}])
    study(copy, {"m": gateway.model(pools=[], **keys)}, user="m")
    with pytest.raises(InputError, match=message):
        load_study(str(copy.folder / "study.yaml"))


def test_a_message_that_names_a_target_is_counted(copy, gateway):
    everything = ", ".join(title for title, *_ in cinema.FILMS)
    with_model_as_user(copy, gateway, lambda seen: answer(f"I mean one of {everything}"))
    out, last = copy.run().out, copy.sql("FROM cinema.simulation WHERE round = 3")[0]
    assert last["n_naming_target"] == last["n_user_turns"] > 0 and "! simulated_leaks" in out


def test_the_check_of_leaks_does_not_pass_a_language_that_it_cannot_judge(copy, gateway):
    with_model_as_user(copy, gateway, lambda seen: answer("Нет, хочу что-нибудь другое"))
    assert "! simulated_leaks" in copy.run().out
    assert copy.value("SELECT max(n_naming_target) FROM cinema.simulation") == 0


def test_a_silent_user_is_a_failure_and_a_failing_one_an_error(copy, gateway):
    with_model_as_user(copy, gateway, lambda seen: error(400, "Not today."))
    assert "Not today." in copy.run(status=1).err
    gateway.script = lambda seen: answer(" ")
    copy.run()
    first, *_, last = copy.sql("FROM cinema.simulation ORDER BY round")
    assert last["success_rate"] == first["success_rate"] == (6 - last["n_broken_off"]) / 6 < 1


def test_the_budget_stops_it(copy, gateway):
    with_model_as_user(copy, gateway, lambda seen: answer("no"))
    copy.edit("name: cinema", "name: cinema\nbudget: 1")
    assert "budget" in copy.run(status=1).err and 0.11 * len(gateway.seen) <= 1


def test_a_bundle_brings_the_conversations_and_their_calls(copy, gateway, tmp_path):
    with_model_as_user(copy, gateway, lambda seen: answer(f"no, not {seen.number}"))
    copy.run()
    n_calls, reviewer = len(gateway.seen), Workspace(tmp_path / "reviewer")
    assert copy.crs("bundle", "study.yaml", "-o", "b.zip").status == 0
    zipfile.ZipFile(copy.folder / "b.zip").extractall(reviewer.folder)
    reviewer.run()
    assert reviewer.sql(TURNS) == copy.sql(TURNS) and len(gateway.seen) == n_calls
    assert reviewer.value("SELECT count(*) FROM ledger.calls") == n_calls


@pytest.mark.parametrize(
    ("simulation", "message"),
    [
        ({"user": "pop"}, "cannot be the user"),
        ({"pipelines": ["tolk"]}, "'talk'"),
        ({"knows": ["title"]}, "knows"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, simulation, message):
    file = study(Workspace(tmp_path), **simulation)
    with pytest.raises(InputError, match=message):
        load_study(str(tmp_path / file))


def test_a_study_that_removes_a_pipeline_no_longer_simulates_it(tmp_path):
    study(workspace := Workspace(tmp_path), pipelines=["talk", "curious"])
    child = workspace.write(name="child", extends="study.yaml", pipelines={"talk": None})
    assert load_study(str(tmp_path / child)).simulated_pipelines == ["curious"]
