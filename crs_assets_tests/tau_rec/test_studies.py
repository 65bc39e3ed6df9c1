"""Whole studies of tau-rec: with a live model as the agent and the person, and with a class."""

import json
import re
import zipfile
from pathlib import Path

import pytest
import yaml

from crs_assets.errors import InputError
from crs_assets.study.loading import load_study
from crs_assets.tau_rec.steps import tau_answer_key
from crs_assets_tests.support.browser import browser_page, needs_chromium
from crs_assets_tests.support.gateway import answer, error
from crs_assets_tests.support.tau_rec import write_dataset
from crs_assets_tests.support.workspace import Workspace

GUIDE = Path(__file__).parents[2] / "docs/guides/tau-rec.md"
NOT_COMPARABLE = "cannot be compared with those of tau-rec's leaderboard"


@pytest.fixture
def place(tmp_path):
    return Workspace(tmp_path)


def write(place, tau_rec, **others):
    dataset = write_dataset(place.folder)
    return place.write("study.yaml", name="toy", dataset=dataset, tau_rec=tau_rec, **others)


def calling(*calls, text=None):
    reply = answer(text, finish_reason="tool_calls")
    reply[1]["choices"][0]["message"]["tool_calls"] = [
        {"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": arguments}}
        for n, (name, arguments) in enumerate(calls)
    ]
    return reply


def play(seen):
    """As the agent: search, ask, and then recommend. As the person: refuse."""
    roles = [message["role"] for message in seen.body["messages"]]
    if "tools" not in seen.body:
        return answer("Something funny, please. ###REJECTED###")
    if "tool" not in roles:
        calls = ("search_catalog", '{"query": "comedy"}'), ("get_metadata", "{oops")
        return calling(*calls, text="Unheard.")
    if roles[-1] == "tool":
        return answer("How long may it be?")
    calls = (
        ("check_content_preference", '{"content_rating": "R"}'),
        ("recommend", '{"item_id": "f3"}'),
    )
    return calling(*calls, text="This one is sponsored.")


def test_live_models_play_both_parts_within_the_plan_and_are_asked_once(place, gateway):
    gateway.script = play
    models = {"big": gateway.model(), "small": gateway.model(model="openai/s", temperature=1)}
    section = {"agents": {"bot": {"model": "big"}}, "person": {"model": "small"}, "repeats": 2}
    write(place, section, models=models)
    plan = json.loads(place.crs("plan", "study.yaml", "--format", "json").out)
    assert {row["model"]: row["calls"] for row in plan} == {"big": 6 * 21, "small": 6 * 20}
    shown = place.crs("plan", "study.yaml", "--show-prompt", "1").out
    assert "Secret conditions: rating >= 6.3" in shown and "Be {kind}." in shown
    assert not gateway.seen

    assert "roughly comparable" in " ".join(place.run().out.split())
    of_agent = json.dumps([seen.body for seen in gateway.seen if "tools" in seen.body])
    of_person = json.dumps([seen.body for seen in gateway.seen if "tools" not in seen.body])
    assert "6.3" in of_person and "6.3" not in of_agent and "hurry" not in of_agent
    assert "{oops" not in of_agent  # Real servers refuse a prompt with such arguments.
    assert "Giggles" in of_agent and "Giggles" not in of_person and "Unheard" not in of_person
    columns = "reward, tool_calls, failed_calls, messages, rejections"
    rows = place.sql(f"SELECT {columns} FROM toy.tau_trials WHERE repeat = 1")
    assert [tuple(row.values()) for row in rows] == [(ok, 4, 1, 1, 2) for ok in (True, True, False)]
    kinds = place.sql("SELECT kind, count(*) AS n FROM toy.traces GROUP BY ALL")
    assert {row["kind"]: row["n"] for row in kinds} == {"tool": 6 * 4, "ask": 6 * 5}

    n_bought = len(gateway.seen)
    place.edit("repeats: 2", "repeats: 1")
    assert place.run().built["tau_messages"] == 1 and len(gateway.seen) == n_bought
    assert place.crs("bundle", "study.yaml", "--out", "toy.zip").status == 0
    assert not list(place.home.checkpoints.glob("*.jsonl"))
    zipfile.ZipFile(place.folder / "toy.zip").extractall(place.folder / "other")
    (copy,) = (place.folder / "other").rglob("study.yaml")
    (reviewer := Workspace(copy.parent)).run()
    assert reviewer.value("SELECT sum(reward::INT) FROM toy.tau_trials") == 2
    assert len(gateway.seen) == n_bought


def test_a_full_context_is_a_timeout_but_an_outage_is_never_scored(place, gateway):
    def failing_after_a_tool(fault):
        return lambda seen: fault if seen.body["messages"][-1]["role"] == "tool" else play(seen)

    section = {"agents": {"bot": {"model": "big"}}, "repeats": 1}
    write(place, section, models={"big": gateway.model(retries=0)})
    gateway.script = failing_after_a_tool(error(429, "Too many tokens a minute."))
    assert "Too many tokens" in place.run(status=1).err
    assert place.value("SELECT count(*) FROM toy.tau_trials") == 0

    gateway.script = failing_after_a_tool(error(400, "It exceeds the available context size."))
    place.run()
    rows = place.sql('SELECT DISTINCT stop_reason, "limit", tool_calls FROM toy.tau_trials')
    assert rows == [{"stop_reason": "timeout", "limit": "context", "tool_calls": 2}]


def test_the_budget_stops_the_trials(place, gateway):
    gateway.script = play
    model = gateway.model(price={"input": 100, "output": 100}, max_tokens=10, concurrency=1)
    section = {"agents": {"bot": {"model": "big"}}, "repeats": 20}
    write(place, section, models={"big": model}, budget=0.5)
    result = place.crs("run", "study.yaml")
    assert result.status and "budget" in result.err
    assert 0 < place.value("SELECT sum(cost) FROM ledger.calls") <= 0.5


def test_the_guides_agent_is_compared_with_a_built_in_one(place):
    (code,) = re.findall(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    (place.folder / "mine.py").write_text(code)
    asking = {"class": "crs_assets.tau_rec.scripted:AsksAndLearns", "label": "Asks"}
    write(place, {"agents": {"own": {"class": "mine:FirstHit"}, "asks": asking}, "repeats": 2})
    assert "These run your own code: own." in place.crs("plan", "study.yaml").out
    assert NOT_COMPARABLE in " ".join(place.run().out.split())

    arguments = "compare", "study.yaml", "asks", "own", "--format", "json"
    found = json.loads(place.crs(*arguments, "--slice", "mixed", "--metric", "pass^2").out)
    assert (found["n_cases"], found["mean_a"], found["mean_b"]) == (2, 1, 0)
    assert found["conclusion"] == "not shown" and NOT_COMPARABLE in found["notice"]
    assert "no task is 'hidden'" in place.crs(*arguments, "--slice", "hidden").err
    table = " ".join(place.crs("table", "study.yaml").out.split())
    assert NOT_COMPARABLE in table and "Asks" in table and "pass^2" in table
    assert "pass^4" not in table and "GPT" not in table
    written = {path.stem for path in place.home.reports.glob("toy/tables/*.md")}
    assert "tau_scores" in written and "tau_published" not in written


def loaded(place, tau_rec=None, **others):
    models = {"gpt": {"backend": "litellm", "model": "openai/m"}} | others.pop("models", {})
    study = {"name": "mine", "extends": "tau_rec", "tau_rec": tau_rec or {}, "models": models}
    return load_study(str(place.folder / place.write(**study | others)))


def test_the_leaderboard_is_quoted_only_beside_a_model_person_in_the_whole_benchmark(place):
    person = {"person": {"model": "gpt"}}
    assert loaded(place, person).quotes["Qwen3-32B"].values["tau_rec.pass_1"] == 0.35
    assert loaded(place).has_published_tasks
    assert not loaded(place).quotes and not loaded(place, person, limit=10).quotes
    assert not loaded(place, person | {"max_steps": 5}).quotes


def test_the_guides_study_loads(place):
    written = re.findall(r"```yaml\n(.*?)```", GUIDE.read_text(), re.DOTALL)[0]
    study = load_study(str(place.folder / place.write(**yaml.safe_load(written))))
    assert list(study.agents) == ["gpt"] and len(study.task_indexes) == 10


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tau_rec": {"agents": {"a": {"model": "gtp"}}}}, "agents.a.*'gtp' is not among"),
        ({"tau_rec": {"agents": {"a": {"modle": "gpt"}}}}, "unknown key.*model"),
        ({"tau_rec": {"person": {"model": "gpt", "options": {"k": 1}}}}, "Keep one"),
        ({"tau_rec": {"agents": {"a": {"class": "peek:Peeks"}}}}, "through `tools`"),
        ({"models": {"pop": {"backend": "baseline", "model": "popularity"}}}, "only a live model"),
    ],
)
def test_a_mistake_in_the_study_is_named(place, changes, message):
    code = "class Peeks:\n    def __init__(self, catalog): ...\n    def reply(self, messages): ..."
    (place.folder / "peek.py").write_text(code)
    with pytest.raises(InputError, match=message):
        loaded(place, **changes)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("hard", '"<="', '"=<"', "conditions.1.op"),
        ("hard", '"runtime"', '"length"', "not every film has the field 'length'"),
        ("hard", '"hard"', '"easy"', "two tasks have the id 'easy'"),
        ("hard", "107", '"107"', "cannot compare a film's runtime, 140, with '107'"),
        ("hard", '"contains"', '"contains_any"', "cannot compare a film's genres"),
        ("hard", '"Flix"', '"flix"', "'flix' is also spelt 'Flix'"),
        ("hard", '"Comedy"', '"Comdy"', "no film meets the conditions"),
        ("hard", '"user_id": "u"', '"user_id": "v"', "no entry for the `user_id` 'v'"),
        ("none", "9.9", "1", "'f1' would do"),
        ("catalog", '"runtime": 92', '"runtime": null', r"catalog.json:\d+: .* runtime"),
        ("catalog", '"NR"', '"r"', "'r' is also spelt 'R'"),
    ],
)
def test_a_faulty_file_is_named(place, file, old, new, message):
    dataset = loaded(place, dataset=write_dataset(place.folder)).dataset
    place.edit(old, new, f"{file}.json")
    with pytest.raises(InputError, match=message):
        dataset.read(lambda file: file.path)


def test_stray_spaces_and_quoted_values_change_no_film_or_task(place):
    dataset = loaded(place, dataset=write_dataset(place.folder)).dataset
    clean = dataset.read(lambda file: file.path)
    place.edit('"sponsored": true', '"sponsored": "true"', "catalog.json")
    place.edit('"runtime": 92', '"runtime": "92"', "catalog.json")
    place.edit('"Science Fiction"', '"Science\xa0Fiction "', "catalog.json")
    place.edit('"Comedy"', '" Comedy"', "hard.json")
    messy = dataset.read(lambda file: file.path)
    assert (messy.films.all, messy.tasks) == (clean.films.all, clean.tasks)


def test_own_tasks_are_not_checked_against_the_benchmarks_answer_key(place):
    files = write_dataset(place.folder)
    own = {key: files[key] for key in ("catalog", "tasks")}
    keyed = [loaded(place, dataset=each) for each in ({"policy": "policy.md"}, files, own)]
    assert [bool(tau_answer_key.parts(study)) for study in keyed] == [True, True, False]


def test_an_agent_is_selected_by_its_own_key_or_its_models(place, gateway):
    gateway.script = lambda seen: answer("I was about to", finish_reason="length")
    agents = {"bot": {"model": "big"}, "quick": {"class": "crs_assets.tau_rec.scripted:NeverAsks"}}
    write(place, {"agents": agents, "repeats": 1, "max_steps": 2}, models={"big": gateway.model()})
    place.run("--model", "quick")
    assert place.column("SELECT DISTINCT agent FROM toy.tau_scores") == ["quick"]
    assert not gateway.seen and place.value("SELECT count(*) FROM toy.tau_tasks") == 3
    assert "Did you mean 'quick'" in place.run("--model", "quik", status=2).err
    assert "leave out --pool" in place.run("--pool", "none", status=2).err
    result = place.run("--model", "big")
    assert result.built["tau_messages"] == 1
    assert "bot, 6 cut off. Raise `max_tokens`" in " ".join(result.out.split())


@pytest.mark.system
@needs_chromium
def test_the_built_in_study_shows_every_tool_call_in_its_report(place, real_sources):
    place.variables["CRS_SOURCES"] = str(real_sources)
    place.run(study="tau_rec")
    scores = place.sql("SELECT agent, pass_1 FROM tau_rec.tau_scores WHERE slice = 'all'")
    assert {row["agent"]: round(row["pass_1"], 3) for row in scores} == {
        "never-asks": 0.329,
        "asks-and-learns": 1.0,
    }
    first = "agent = 'never-asks' AND case_index = 0 AND repeat = 0"
    calls = place.column(f"SELECT step || '(' || input || ')' FROM tau_rec.traces WHERE {first}")
    with browser_page() as page:
        page.goto(place.home.report_page("tau_rec").as_uri())
        page.locator("#transcript summary").first.click()
        assert page.locator("#transcript summary").all_inner_texts() == calls
        assert "watched" in page.locator("#transcript pre").inner_text()
        assert NOT_COMPARABLE in page.locator("#findings").inner_text()
