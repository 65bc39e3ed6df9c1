import json
import zipfile
from dataclasses import replace

import pytest

from crs_assets.conversation.pipeline.questions import QUESTIONS
from crs_assets.conversation.starts import Wishes, starts_of
from crs_assets.conversation.systems import MeasuredPipeline
from crs_assets.conversation.users import (
    NO_PREFERENCE,
    REFUSAL,
    REQUEST,
    UNSURE,
    AttributeUser,
    without_questions,
)
from crs_assets.core.needs import Ref
from crs_assets.errors import InputError, Skipped
from crs_assets.pipelines import load_pipeline
from crs_assets.runs.graph import builder_of
from crs_assets.study.components.assets import CATALOG, METADATA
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
        simulation={"rounds": 4} | ({} if "user" in simulation else {"unsure": 0}) | simulation,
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
def builder(simulated):
    return builder_of(load_study(str(simulated[0].folder / "study.yaml")), simulated[0].home)


def wish_for(builder, titles, knows=None):
    tables = map(builder.get, (CATALOG, METADATA, Ref("knowledge_graph")))
    return Wishes(*tables, knows).wish_for([ID[title] for title in titles])


def attribute_user(builder, unsure=0.0):
    return AttributeUser(builder.get(Ref("knowledge_graph")), unsure)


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


@pytest.mark.parametrize(
    ("reply", "items", "expected"),
    [
        (QUESTIONS["genre"], [], "I would like Horror and Science Fiction."),
        ("What kind of movies do you like?", [], "I would like Horror and Science Fiction."),
        (QUESTIONS["decade"], [], "I would like something from the 1970s."),
        ("Any favourite actors or directors?", [], "I would like something with Sigourney Weaver."),
        (QUESTIONS["director"], [], NO_PREFERENCE),
        ("It has a great cast. Seen it?", ["7"], f"{REFUSAL} {REQUEST}"),
        ("Try this. Which era do you like?", ["7"], f"{REFUSAL} {REQUEST}"),
        ("Seen Big (1988)? It has my favourite actor.", [], REQUEST),
        ("Do you know Horror Year (1999)?", [], REQUEST),
        ("Do you like horror or comedy?", [], "I would like Horror and Science Fiction."),
        ("What then? Tell me a decade.", [], "I would like something from the 1970s."),
        ("Enjoy, and goodbye!", [], REQUEST),
    ],
)
def test_the_attribute_user_answers_only_what_is_asked(builder, reply, items, expected):
    wish = wish_for(builder, ["Alien"], ["genre", "decade", "cast"])
    messages = [{"role": "assistant", "content": reply, "items": items}]
    assert attribute_user(builder).say(messages, wish) == expected


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        *[(text, text) for text in ("", "Try Why Me? (1990) or Why Me?, too.\n\nEnjoy!  ")],
        ("Which era? Try Why Me? (1990). **Seen it?!** Tell me a genre.", " Try Why Me? (1990)."),
        ("1. Up\n2. Big\nWhich genre do you like?", "1. Up\n2. Big\n"),
        ("How about Why Me? (1990), and which decade?", ""),
        ("试试这些。你喜欢什么类型\uff1f", "试试这些。"),
    ],
)
def test_an_offer_loses_its_questions_and_nothing_else(reply, kept):
    assert without_questions(reply, ["Why Me? (1990)", "Why Me?", "?"]) == kept


def test_the_attribute_user_is_unsure_as_often_as_it_is_set_to_and_stays_so(builder):
    user, wish = attribute_user(builder, unsure=0.3), wish_for(builder, ["Alien"])

    def answers(relation, earlier=()):
        asked = [*earlier, {"role": "assistant", "content": QUESTIONS[relation]}]
        return [user.say(asked, wish, seed) for seed in range(1000)]

    genres, decades = answers("genre"), answers("decade")
    assert set(genres) == {*UNSURE, "I would like Horror and Science Fiction."}
    assert sum(each in UNSURE for each in genres) == pytest.approx(300, abs=45)
    both = sum(a in UNSURE and b in UNSURE for a, b in zip(genres, decades, strict=True))
    assert both == pytest.approx(90, abs=30)
    assert answers("genre", [{"role": "user", "content": "Hello."}]) == genres


@pytest.mark.parametrize("unsure", UNSURE)
def test_an_unsure_answer_sets_no_condition_and_the_pipeline_goes_on(curious, unsure):
    turns = cinema.talk(curious, "i loved Alien", unsure, unsure)
    assert [turn.action for turn in turns] == ["ask", "ask", "recommend"]
    assert cinema.titles(turns[2]) == cinema.titles(
        cinema.talk(curious, "i loved Alien", "no", "no")[2]
    )


def test_a_wish_for_several_targets_fits_each(builder):
    wish = wish_for(builder, ["Alien", "Scream"])
    assert (wish["genre"], wish["decade"]) == ("Horror", "1970s or 1990s")
    assert list(wish) == ["genre", "decade", "cast", "director"]  # As in the stored prompts.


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
    whole, respond, calls = copy.sql(TURNS), MeasuredPipeline.reply_in, []
    study(copy, seed=7)

    def stopping(*arguments):
        calls.append(arguments)
        if len(calls) == n_before_the_stop:
            raise KeyboardInterrupt
        return respond(*arguments)

    n_replies = sum(row["action"] is not None for row in whole)
    n_before_the_stop = n_replies - 1
    monkeypatch.setattr(MeasuredPipeline, "reply_in", stopping)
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
    turns = f"SELECT * EXCLUDE steps {TURNS}"  # A call's key covers the server's scrubbed address.
    assert reviewer.sql(turns) == copy.sql(turns) and len(gateway.seen) == n_calls
    assert (
        reviewer.value("SELECT count(*) FROM cinema.traces JOIN ledger.calls USING (call_key)")
        == n_calls
    )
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
