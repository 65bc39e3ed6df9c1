"""A pipeline that is a class, a service or a folder, and a user that is a class or a model."""

import json
import re
import shutil
import threading
import zipfile
from contextlib import contextmanager
from math import comb
from pathlib import Path

import pytest
import yaml

from crs_assets import open_study, testing
from crs_assets.conversation.chat.page import ChatPage, values_of, with_values
from crs_assets.conversation.transcripts import transcripts
from crs_assets.errors import InputError
from crs_assets.evaluation.topic import ResultOf
from crs_assets.pipelines import load_pipeline
from crs_assets.runs.graph import builder_of
from crs_assets.study.loading import load_study
from crs_assets_tests.support import cinema, films, small_talk
from crs_assets_tests.support.gateway import answer
from crs_assets_tests.support.servers import QuietHandler, serving
from crs_assets_tests.support.workspace import SMOLLM, Workspace, wait_until

GUIDE = Path(__file__).parents[2] / "docs/guides/own-speakers.md"
MINE = """
import random

class Bot:
    def __init__(self, search, size=2):
        self.search, self.size = search, size

    def reply(self, messages):
        offered = [item for message in messages for item in message.get("items", ())]
        found = self.search.search(exclude=offered, k=self.size)
        return {"text": "Try these.", "items": found, "ranking": ["0"] * 50}

class Lucky:
    def __init__(self, catalog):
        self.titles = catalog["title"].to_list()

    def reply(self, messages, seed):
        return " or ".join(random.Random(seed + len(messages)).sample(self.titles, 4)) + "?"

class Chatty:
    def __init__(self, llm):
        self.llm = llm

    def reply(self, messages):
        return {"text": self.llm.ask(messages, step="word").text, "items": ["16"]}

class User:
    def say(self, messages, wanted, persona=None):
        return f"{persona}: no, {wanted['genre']} please"

class Echo:
    def say(self, messages, wanted):
        return f"You said: {messages[-1]['content']}"

class Counting:
    turns = 0

    def say(self, messages, wanted):
        Counting.turns += 1
        return f"no {Counting.turns}"
"""
POP = {"pop": {"backend": "baseline", "model": "popularity"}}
BOT = {"class": "mine:Bot", "uses": {"search": "pop"}}
TURNS = "FROM cinema.simulated_turns WHERE round > 0 {} ORDER BY case_index, repeat, message_index"
ALL_IDS = [str(number) for number in range(len(cinema.FILMS))]


def write(workspace, pipelines, models=None, replies=(), keys=None, **simulation):
    (workspace.folder / "mine.py").write_text(MINE)
    films.write_lines(workspace.folder / "people.jsonl", [{"name": "Ann"}, {"name": "Bob"}])
    small_talk.write_study(
        workspace,
        models=POP | (models or {}),
        pipelines=pipelines,
        replies={"pipelines": list(replies)},
        simulation={"rounds": 3} | simulation,
        **keys or {},
    )
    return workspace


@contextmanager
def service(respond):
    """Run a service, and give its address and the list of the bodies that it gets."""
    bodies = []

    class Handler(QuietHandler):
        def do_POST(self):
            bodies.append(body := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            given = respond(body["messages"])
            status, given = given if isinstance(given, tuple) else (200, given)
            content = given if isinstance(given, bytes) else json.dumps(given).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    with serving(Handler) as address:
        yield f"{address}/chat/", bodies


def everything(messages):
    return {"text": "Any of these?", "items": [int(item) for item in ALL_IDS], "self": "/chat"}


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("speakers"))
    with service(everything) as (url, bodies):
        pipelines = {"bot": BOT, "lucky": {"class": "mine:Lucky"}, "web": {"url": url}}
        pipelines["talk"] = {"recommender": "pop", "size": 2}
        user = {"class": "mine:User", "personas": "people.jsonl"}
        write(
            workspace, pipelines, replies=["bot", "web"], user=user, repeats=3, people="talks.jsonl"
        )
        workspace.result, workspace.bodies = workspace.run(), bodies
        yield workspace


def test_only_what_was_said_is_scored(ran):
    replies = ran.sql(TURNS.format("AND role = 'assistant' AND pipeline != 'talk'"))
    assert all(row["ranking"] == row["items"] for row in replies if row["items"])
    sizes = {
        key: {len(r["items"]) for r in replies if r["pipeline"] == key} for key in ("bot", "web")
    }
    assert sizes == {"bot": {2}, "web": {10}}
    assert all(
        cinema.FILMS[int(item)][0] in row["content"]
        for row in replies
        for item in (row["items"] if row["pipeline"] == "lucky" else ())
    )
    assert "lists of web were cut to their first 10 items" in " ".join(ran.result.out.split())
    with_talk = "SELECT DISTINCT metric FROM cinema.simulation_comparison WHERE b = 'talk'"
    assert sorted(ran.column(with_talk)) == ["pass_2", "pass_3", "success_rate"]
    assert ran.column("SELECT pipeline FROM cinema.reply_quality ORDER BY 1") == ["bot", "web"]


def test_a_system_gets_only_messages_and_a_user_no_title(ran):
    keys = {key for body in ran.bodies for message in body["messages"] for key in message}
    assert {key for body in ran.bodies for key in body} == {"messages"}
    assert keys == {"role", "content", "items", "strategy"}
    said = ran.sql(TURNS.format("AND role = 'user'"))
    assert {(row["persona"], row["content"][:4]) for row in said} == {(0, "Ann:"), (1, "Bob:")}
    assert len({(row["case_index"], row["persona"]) for row in said}) <= 6


def test_pass_k_follows_from_the_repeats(ran):
    successes = ran.column(
        "SELECT count(*) FILTER (is_success) FROM cinema.simulated_turns "
        "WHERE pipeline = 'lucky' GROUP BY case_index"
    )
    (row,) = ran.sql("FROM cinema.simulation WHERE pipeline = 'lucky' AND round = 3")
    assert (row["n_cases"], row["n_repeats"]) == (6, 3) and {1, 2} & set(successes)
    for k in (1, 2, 3):
        assert row[f"pass_{k}"] == pytest.approx(
            sum(comb(c, k) for c in successes) / comb(3, k) / 6
        )
    assert row["success_rate"] == row["pass_1"] and row["pass_2_low"] <= row["pass_2"]


def test_it_reaches_compare_table_and_traces(ran):
    def compare(*arguments):
        return ran.crs("compare", "study.yaml", *arguments)

    found = json.loads(compare("bot", "lucky", "--metric", "pass^2", "--format", "json").out)
    (stored,) = ran.sql(
        "FROM cinema.simulation_comparison WHERE a = 'bot' AND b = 'lucky' AND metric = 'pass_2'"
    )
    assert (found["difference"], found["p_holm"]) == (stored["difference"], stored["p_holm"])
    assert "simulation.success_rate, over 6 cases" in compare("web", "talk").out
    assert "no fair test" in compare("bot", "talk", "--metric", "recall_10").err
    assert "Did you mean 'lucky'" in compare("bot", "luky").err
    table = ran.crs("table", "study.yaml", "--metric", "pass_3", "--metric", "user_told_apart").out
    assert "pass^3" in table and "lucky" in table and "For people" in table
    searches = "SELECT count(*) FROM cinema.traces WHERE pipeline = 'bot' AND kind = 'search'"
    n_replies = len(ran.sql(TURNS.format("AND role = 'assistant' AND pipeline = 'bot'")))
    assert ran.value(searches) == n_replies + ran.value(
        "SELECT n_cases FROM cinema.reply_quality LIMIT 1"
    )


def test_a_class_and_a_service_serve_a_chat(ran, monkeypatch):
    monkeypatch.setenv("CRS_HOME", str(ran.home.root))
    assert (
        open_study(ran.folder / "study.yaml").table("traces")["pipeline"].unique().item() == "bot"
    )
    bot = load_pipeline(ran.home.models / "cinema/pipelines/bot")
    first, second = cinema.talk(bot, "hello", "more")
    assert first.text == "Try these." and not {*cinema.titles(first)} & {*cinema.titles(second)}
    with pytest.raises(InputError, match="no arguments"):
        bot.with_arguments(size=3)
    talk = load_pipeline(ran.home.models / "cinema/pipelines/talk")
    assert with_values(bot, list(values_of(talk).values())) is bot
    assert ChatPage("cinema", {"bot": bot, "talk": talk}, ran.home, True).blocks()
    listed = ran.crs("recommend", "study.yaml", "hello", "--pipeline", "web", "--format", "json")
    assert [row["item_id"] for row in json.loads(listed.out)] == ALL_IDS[:10]


def test_a_saved_folder_says_what_its_original_said(ran, tmp_path):
    other = Workspace(tmp_path)
    for key in ("bot", "talk"):
        shutil.copytree(ran.home.models / "cinema/pipelines" / key, tmp_path / key)
    user = {"class": "mine:User", "personas": "people.jsonl"}
    write(other, {key: {"folder": f"./{key}"} for key in ("bot", "talk")}, user=user, repeats=3)
    other.run("--select", "simulation")
    assert "Difference" in other.crs("compare", "study.yaml", "bot", "talk").out
    assert "bot" in other.crs("table", "study.yaml", "--metric", "success_rate").out
    for only in ("AND pipeline = 'bot'", "AND pipeline = 'talk'"):
        assert other.sql(TURNS.format(only)) == ran.sql(TURNS.format(only))
    (tmp_path / "cinema.csv").write_text(
        (tmp_path / "cinema.csv").read_text().replace(" (1", "x (1")
    )
    assert "saved with another catalogue" in other.run("--select", "simulated_turns", status=2).err


def test_the_guides_first_example_runs_and_its_transcripts_need_no_scores(tmp_path):
    code, study = re.findall(r"```(?:python|yaml)\n(.*?)```", GUIDE.read_text(), re.DOTALL)[:2]
    settings, workspace = yaml.safe_load(study), Workspace(tmp_path)
    models = {"ease": POP["pop"]}
    write(workspace, {"bot": settings["pipelines"]["bot"]}, models, **settings["simulation"])
    (tmp_path / "mine.py").write_text(code)
    workspace.run("--select", "simulated_turns")
    replies = workspace.sql(TURNS.format("AND role = 'assistant'"))
    assert {len(row["items"]) for row in replies if row["round"] == 1} == {10}
    builder = builder_of(load_study(str(tmp_path / "study.yaml")), workspace.home)
    browser = builder.get(ResultOf(transcripts))
    assert browser.values == {"pipelines": ["bot"]} and len(browser.data["simulation:bot"]) == 6


def test_a_service_is_asked_for_many_conversations_at_once_and_its_faults_are_not_scored(tmp_path):
    together, faults = threading.Barrier(3, timeout=10), []

    def respond(messages):
        if faults:
            return faults[0]
        together.wait()
        return {"text": "Which genre?"}

    with service(respond) as (url, _):
        workspace = write(Workspace(tmp_path), {"web": {"url": url, "retries": 0}}, rounds=1)
        for fault, message in [
            ((503, b"Warming up"), "HTTP 503: Warming up"),
            (b"<html>", "not JSON: <html>"),
            ({"text": "", "items": ["x"]}, "the id x, which is not in the catalogue"),
            ({"text": "", "item_ids": []}, "Name it `items`"),
        ]:
            faults[:] = [fault]
            said = workspace.run("--select", "simulated_turns", status=1).err
            assert message in " ".join(said.split())
        faults.clear()
        workspace.run("--select", "simulated_turns")
    assert (
        workspace.column("SELECT action FROM cinema.simulated_turns WHERE round = 1") == ["ask"] * 6
    )


def test_a_service_is_sent_only_new_requests_until_its_version_changes(tmp_path):
    wrong = []

    def respond(messages):
        return wrong.pop() if wrong else {"text": f"Number {len(bodies)}.", "items": []}

    def n_sent(status=0, version=1, **simulation):
        before, web = len(bodies), {"url": url, "version": version}
        write(workspace, {"web": web}, **simulation).run(
            "--select", "simulated_turns", status=status
        )
        return len(bodies) - before

    with service(respond) as (url, bodies):
        workspace = Workspace(tmp_path)
        assert n_sent(cases=2, rounds=1) == 2
        first = workspace.column(f"SELECT content {TURNS.format('')}")
        wrong.append({"text": "", "items": ["x"]})
        n_until_the_fault = n_sent(status=1, cases=2, rounds=2)
        assert n_until_the_fault + n_sent(cases=3, rounds=2, repeats=2) == 3 * 2 * 2 - 2 + 1
        assert {*first} < {*workspace.column(f"SELECT content {TURNS.format('')}")}
        assert n_sent(cases=2, rounds=1, version=2) == 2


def test_no_user_gets_the_question_of_a_reply_that_offers_items(tmp_path):
    def respond(messages):
        has_replied = any("items" in message for message in messages)
        return {"text": "Here. Which genre?", "items": [] if has_replied else ["16"]}

    with service(respond) as (url, bodies):
        workspace = write(Workspace(tmp_path), {"web": {"url": url}}, user={"class": "mine:Echo"})
        printed = workspace.run("--select", "simulation").out
    said = workspace.sql(TURNS.format("AND role = 'user' AND round > 1"))
    assert {(row["round"], row["content"]) for row in said} == {
        (2, "You said: Here."),
        (3, "You said: Here. Which genre?"),
    }
    own = {m["content"] for body in bodies for m in body["messages"] if "items" in m}
    assert own == {"Here. Which genre?"}
    assert "6 offers of web had questions, which the user never got" in " ".join(printed.split())


def test_models_on_both_sides_are_planned_traced_repeated_and_bundled(tmp_path, gateway):
    gateway.script = lambda seen: answer(*(f"say {seen.number}-{n}" for n in range(seen.n)))
    models = {"m": gateway.model(pools=[], price={"input": 1000, "output": 0}, retries=0)}
    pipelines = {"bot": {"class": "mine:Chatty", "uses": {"llm": "m"}}}
    pipelines["talk"] = {"recommender": "pop", "linker": "m", "generator": "m", "size": 1}
    (workspace := Workspace(tmp_path)).write(
        "user.yaml",
        messages=[{"role": "user", "content": "Be {{ persona.name }}. {{ conversation }}"}],
    )
    user = {"model": "m", "prompt": "user.yaml", "personas": "people.jsonl"}
    write(workspace, pipelines, models, user=user, rounds=2, repeats=2, cases=3)
    rows = json.loads(workspace.crs("plan", "study.yaml", "--format", "json").out)
    assert [(row["pipeline"], row["calls"]) for row in rows if row["model"] == "m"] == [
        ("bot", 18),
        ("talk", 6),
    ]
    assert not gateway.seen

    workspace.run()
    calls = workspace.sql("SELECT call_key, purpose, trial, cost FROM ledger.calls")
    traced = workspace.sql("SELECT call_key, repeat, role, pipeline FROM cinema.traces")
    purposes = {call["call_key"]: (call["purpose"], call["trial"]) for call in calls}
    assert {row["call_key"] for row in traced} == purposes.keys() and len(purposes) == len(calls)
    for row in traced:
        own = "main" if row["pipeline"] == "bot" else "chat"
        assert purposes[row["call_key"]] == (
            "simulation" if row["role"] == "user" else own,
            row["repeat"],
        )
    spent = workspace.value("SELECT sum(cost) FROM cinema.simulated_turns")
    assert spent == pytest.approx(sum(call["cost"] for call in calls))
    assert {str(seen.body["messages"][0]["content"])[:7] for seen in gateway.seen} >= {
        "Be Ann.",
        "Be Bob.",
    }

    n_sent, reviewer = len(gateway.seen), Workspace(tmp_path / "reviewer")
    workspace.run("--rerun", "simulated_turns")
    assert workspace.crs("bundle", "study.yaml", "-o", "b.zip").status == 0
    zipfile.ZipFile(workspace.folder / "b.zip").extractall(reviewer.folder)
    reviewer.run("--select", "simulation")
    only = "SELECT * EXCLUDE steps " + TURNS.format("AND pipeline = 'bot'")
    assert reviewer.sql(only) == workspace.sql(only) and len(gateway.seen) == n_sent


@pytest.mark.parametrize(
    ("pipeline", "simulation", "message"),
    [
        (BOT | {"recommender": "pop"}, {}, "cannot stand beside `recommender`"),
        ({"clas": "mine:Bot"}, {}, "Did you mean 'class'"),
        (BOT | {"uses": {"search": "pup"}}, {}, "'pup' is not among the models"),
        (BOT | {"size": 3}, {}, "size"),
        ({"url": "localhost:8000"}, {}, "must be an address"),
        ({"folder": "."}, {}, "is not a saved pipeline"),
        (BOT, {"user": {"class": "mine:Counting", "personas": "people.jsonl"}}, "no parameter"),
        (BOT, {"user": {"class": "mine:User"}, "unsure": 0.2}, "it is for the user `attributes`"),
        (BOT, {"user": {"model": "pop"}}, "cannot be the user"),
    ],
)
def test_a_wrong_entry_is_named(tmp_path, pipeline, simulation, message):
    write(Workspace(tmp_path), {"bot": pipeline}, **simulation)
    with pytest.raises(InputError, match=message):
        load_study(str(tmp_path / "study.yaml"))


def test_a_study_may_replace_an_inherited_entry_by_another_kind(tmp_path):
    workspace = write(Workspace(tmp_path), {"a": {"recommender": "pop", "size": 2}}, unsure=0.1)
    changes = {"pipelines": {"a": BOT}, "simulation": {"user": {"class": "mine:User"}}}
    child = load_study(str(tmp_path / workspace.write(name="b", extends="study.yaml", **changes)))
    assert (str(child.pipelines["a"].plugin), child.simulation.user_name) == (
        "mine:Bot",
        "mine:User",
    )


class _Mine:
    @pytest.fixture(scope="class")
    @classmethod
    def folder(cls, tmp_path_factory):
        ((folder := tmp_path_factory.mktemp("contract")) / "mine.py").write_text(MINE)
        return folder


class TestASystem(_Mine, testing.SystemContract):
    component, settings = "mine:Bot", {"uses": {"search": "popular"}}


class TestAUserThatKeepsState(_Mine, testing.UserContract):
    component = "mine:Counting"

    def test_one_conversation_does_not_change_another(self, laboratory, turns):
        with pytest.raises(AssertionError):
            super().test_one_conversation_does_not_change_another(laboratory, turns)


@pytest.mark.system
def test_a_killed_simulation_of_a_real_model_and_a_service_repeats_no_call(tmp_path):
    n_before_the_kill, release = 9, threading.Event()

    def respond(messages):
        if (number := len(bodies)) > n_before_the_kill:
            release.wait()
        return {"text": f"Is it number {number}?", "items": ["16"]}

    with service(respond) as (url, bodies):
        model = {"backend": "transformers", "model": SMOLLM, "max_tokens": 8, "temperature": 1}
        workspace = write(
            *(
                Workspace(tmp_path),
                {"web": {"url": url, "concurrency": 1}},
                {"m": model | {"pools": []}},
            ),
            **{"user": {"model": "m", "personas": "people.jsonl"}, "cases": 3, "repeats": 2},
        )
        process = workspace.start("run", "study.yaml", "--select", "simulation")
        wait_until(lambda: process.poll() is not None or len(bodies) > n_before_the_kill)
        process.kill()
        process.wait()
        release.set()
        assert len(bodies) == n_before_the_kill + 1, workspace.log
        workspace.run("--select", "simulation")
    turns = workspace.sql(TURNS.format(""))
    said = [row["content"] for row in turns if row["role"] == "user"]
    assert len(bodies) == len(turns) - len(said) + 1  # Only the unanswered request came again.
    assert workspace.value("SELECT count(*) FROM ledger.calls") == len(said) == len(set(said))
