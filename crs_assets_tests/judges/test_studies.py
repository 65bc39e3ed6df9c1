"""Judges in a study with pipelines, and on conversations in CRSArena-Eval's layout."""

import json
import re

import pytest

from crs_assets import open_study
from crs_assets.errors import InputError
from crs_assets.study.loading import load_study
from crs_assets_tests.support import cinema, small_talk
from crs_assets_tests.support.gateway import answer, error, scripted_gateway, with_logprobs
from crs_assets_tests.support.workspace import Workspace

RUBRIC = "messages: [{role: user, content: 'Grade it. {{ conversation }} {{ reply }}'}]"
CLASSES = """
class Asking:
    def score(self, messages):
        own = [m for m in messages if m["role"] == "assistant" and not m["is_context"]]
        return any("kind" in m["content"] or "genre" in m["content"] for m in own)

class Remembering:
    def __init__(self, scale):
        self.highest = scale[1]
    def fit(self, examples):
        self.known = " ".join(sorted({example["system"] for example in examples}))
    def save(self, folder):
        (folder / "known").write_text(self.known)
    def load(self, folder):
        self.known = (folder / "known").read_text()
    def score(self, messages):
        assert all(m.keys() == {"role", "content", "is_context"} for m in messages)
        return {"score": self.highest, "answer": self.known}

class Bot:
    def __init__(self, text, items=()):
        self.text, self.items = text, items
    def reply(self, messages):
        return {"text": self.text, "items": self.items}

class Picky:
    def score(self, messages):
        return {"score": None if "I see" in str(messages) else 1, "answer": messages[-1]["content"]}

class Wild:
    def score(self, messages):
        return 7
"""
HELPFUL = {"model": "gpt", "prompt": "rubric.yaml", "level": "reply", "scale": [0, 2]}
ASKING = {"class": "graders:Asking", "level": "conversation", "scale": [0, 1]}
LEARNER = {"class": "graders:Remembering", "aspect": "overall", "learns_from": "arena.json"}
JUDGES = {"helpful": HELPFUL, "Asks-back": ASKING, "learner": LEARNER}


def with_files(folder):
    (folder / "rubric.yaml").write_text(RUBRIC)
    (folder / "graders.py").write_text(CLASSES)
    return Workspace(folder)


def write_study(workspace, url="http://127.0.0.1:9", **changes):
    gpt = {"backend": "litellm", "model": "openai/m", "api_base": url, "pools": []}
    settings = {
        "models": {"pop": {"backend": "baseline", "model": "popularity"}, "gpt": gpt},
        "pipelines": {
            "talk": {"class": "graders:Bot", "options": {"text": "I see"}},
            "curious": {"class": "graders:Bot", "options": {"text": "Which genre do you like?"}},
        },
        "replies": {"cases": 6},
        "simulation": {"rounds": 2, "cases": 6, "repeats": 2},
        "judges": {"helpful": HELPFUL, "Asks-back": ASKING},
    }
    return small_talk.write_study(workspace, **settings | changes)


def grade(seen):
    high = (seen.number % 4 + 1) / 5
    return with_logprobs(answer("2"), {"2": high, "0": 1 - high})


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    workspace = with_files(tmp_path_factory.mktemp("judged"))
    with scripted_gateway() as gateway:
        gateway.script = grade
        write_study(write_arena(workspace), gateway.url, judges=JUDGES)
        plan = workspace.crs("plan", "study.yaml").out
        yield workspace, gateway, plan, workspace.run()


def test_each_text_costs_one_short_call_which_the_plan_has_counted(judged):
    workspace, gateway, plan, _ = judged
    assert re.findall(r"helpful on (\w+) +(\d+)", plan) == [("talk", "6"), ("curious", "6")]
    assert "These run your own code: judges.Asks-back" in plan
    rows = workspace.sql("FROM cinema.judgements WHERE judge = 'helpful'")
    assert (len(rows), len({row["call_key"] for row in rows})) == (12, len(gateway.seen))
    assert {seen.body["max_tokens"] for seen in gateway.seen} == {8}
    for row in rows:
        assert row["method"] == "probabilities"
        assert row["score"] == pytest.approx(2 * row["probabilities"][2])


def test_a_judge_is_a_metric_whose_caption_gives_its_agreement_once_there_are_labels(judged):
    workspace, gateway, _, result = judged
    command = "table", "study.yaml", "--metric", "helpful", "--metric", "Asks-back"
    for shown in (workspace.crs(*command).out, result.out):
        assert "helpful has no measured agreement" in " ".join(shown.split())
    rows = workspace.sql("FROM cinema.judgements WHERE judge = 'helpful'")
    lines = [f"{r['pipeline']},{r['dialogue_id']},{r['turn']},{2 - r['score']}" for r in rows]
    (workspace.folder / "labels.csv").write_text(
        "\n".join(["pipeline,dialogue_id,turn,label", *lines])
    )
    judges, n_calls = JUDGES | {"helpful": HELPFUL | {"human": "labels.csv"}}, len(gateway.seen)
    write_study(workspace, gateway.url, judges=judges)
    assert "judgements" not in workspace.run().built
    assert len(gateway.seen) == n_calls
    (row,) = workspace.sql("FROM cinema.judge_agreement")
    assert (row["judge"], row["n"], row["pearson"]) == ("helpful", 12, pytest.approx(-1))
    caption = " ".join(workspace.crs(*command).out.split())
    assert "helpful with people is Pearson -1.00 on 12 labelled texts" in caption
    assert "Asks-back has no measured agreement" in caption


def test_a_class_grades_only_what_the_pipeline_said(judged):
    query = "SELECT pipeline, score, n_texts FROM cinema.judge_scores WHERE judge = 'Asks-back'"
    talk, curious = judged[0].sql(query)
    assert talk["score"] == 0 < curious["score"]
    query = "SELECT difference FROM cinema.judge_comparison WHERE metric = 'Asks-back'"
    assert judged[0].value(query) == pytest.approx(-curious["score"])


def test_a_judge_has_the_same_verdict_in_compare(judged):
    command = "compare", "study.yaml", "curious", "talk", "--metric", "Asks-back"
    found = json.loads(judged[0].crs(*command, "--format", "json").out)
    stored = judged[0].sql("FROM cinema.judge_comparison WHERE metric = 'Asks-back'")[0]
    assert (found["p_holm"], found["conclusion"]) == (stored["p_holm"], stored["conclusion"])
    assert "no measured agreement" in found["notice"]


def test_judges_see_the_offered_titles_that_the_text_lacks_and_say_what_they_left_out(
    tmp_path, gateway
):
    gateway.script, (named, first, second) = grade, (film[0] for film in cinema.FILMS[:3])
    bot = {"class": "graders:Bot", "options": {"text": f"Try {named}.", "items": [0, 1, 2]}}
    pipelines = {"cards": bot, "talk": {"class": "graders:Bot", "options": {"text": "I see"}}}
    judges = {"helpful": HELPFUL, "picky": ASKING | {"class": "graders:Picky"}}
    write_study(workspace := with_files(tmp_path), gateway.url, pipelines=pipelines, judges=judges)
    printed = workspace.run("--select", "judge_scores,judge_agreement").out
    cards = f"(Shown on cards: {first}; {second})"
    replies = {seen.body["messages"][0]["content"].splitlines()[-2] for seen in gateway.seen}
    assert replies == {f'Bot: "Try {named}. {cards}"', 'Bot: "I see"'}
    seen = "SELECT DISTINCT answer FROM cinema.judgements WHERE judge = 'picky' ORDER BY 1"
    assert workspace.column(seen) == ["I see", f"Try {named}.\n{cards}"]
    for shown in (printed, workspace.crs("table", "study.yaml", "--metric", "picky").out):
        assert "picky gave no score to 12 of the 12 texts of talk" in " ".join(shown.split())


def test_a_judge_that_learns_is_trained_once_for_all_pipelines(judged):
    workspace, *_, result = judged
    assert result.built["trained_judges"] == 1
    answers = workspace.column("SELECT answer FROM cinema.judgements WHERE judge = 'learner'")
    assert answers == ["x y z"] * 24


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"judges": {"j": HELPFUL | {"model": "pop"}}}, "judges.j.model: 'pop' is no live model"),
        ({"judges": {"j": HELPFUL | {"scale": [2, 0]}}}, "the lowest and the highest grade"),
        ({"judges": {"j": HELPFUL | {"level": "conversation"}}}, "no variable 'reply'"),
        ({"judges": {"j": HELPFUL | ASKING}}, "exactly one of"),
        ({"judges": {"j": HELPFUL | {"pipelines": ["tlak"]}}}, "Did you mean 'talk'"),
        ({"judges": {"j": {"model": "gpt", "aspect": "overal"}}}, "Did you mean 'overall'"),
        ({"judges": {"j": ASKING | {"class": "graders:Remembering"}}}, "add the `aspect`"),
        ({"judges": {"j": ASKING | {"options": {"k": 1}}}}, "takes no argument `k`"),
        ({"judges": {"ndcg_10": HELPFUL}}, "another metric has this name"),
        ({"simulation": None}, "Add `simulation: {}`"),
    ],
)
def test_a_judge_that_cannot_work_is_refused_on_loading(tmp_path, changes, problem):
    write_study(with_files(tmp_path), **changes)
    with pytest.raises(InputError, match=re.escape(problem)):
        load_study(str(tmp_path / "study.yaml"))


@pytest.mark.parametrize(
    ("changes", "left"),
    [({"models": {"gpt": None}}, ["Asks-back"]), ({"simulation": None}, ["helpful"])],
)
def test_an_inherited_judge_goes_with_what_it_needs(tmp_path, changes, left):
    write_study(workspace := with_files(tmp_path))
    file = workspace.write(name="child", extends="study.yaml", **changes)
    assert list(load_study(str(tmp_path / file)).judges) == left


def write_arena(workspace, **settings):
    conversations = [
        {
            "conv_id": f"{system}_{half}_{n}",
            "dialogue": [
                {"turn_ind": 0, "role": "USER", "utterance": f"I want film {system} {half} {n}."},
                {"turn_ind": 1, "role": "ASST", "utterance": "Try it. " * (n + 1)}
                | {"turn_level_aggregated": {"relevance": n}},
            ],
            "dial_level_aggregated": {"dialogue_overall": 2 * n},
        }
        for system in ("x", "y", "z")
        for half in ("redial", "opendialkg")
        for n in range(3)
    ]
    (workspace.folder / "arena.json").write_text(json.dumps(conversations))
    dataset = {"format": "crsarena", "conversations": "arena.json"}
    workspace.write("study.yaml", name="arena", dataset=dataset, **settings)
    return workspace


def test_a_judge_that_learns_never_scores_a_system_that_it_has_seen_on_either_dataset(tmp_path):
    judges = {"learner": {"class": "graders:Remembering", "aspect": "overall"}}
    (workspace := write_arena(with_files(tmp_path), judges=judges, limit=16)).run()
    rows = workspace.sql("FROM arena.judgements")
    assert len(rows) == 16
    assert {(r["pipeline"][0], r["answer"]) for r in rows} == {
        ("x", "y z"),
        ("y", "x z"),
        ("z", "x y"),
    }
    assert workspace.crs("report", "study.yaml").status == 0
    assert "Agreement of each judge" in workspace.home.report_page("arena").read_text()
    assert workspace.crs("export", "study.yaml").status == 0
    assert "no systems of its own" in " ".join(workspace.crs("table", "study.yaml").err.split())


def test_a_server_without_probabilities_is_named_and_a_failed_call_is_asked_again(
    tmp_path, gateway
):
    def script(seen):
        text = seen.body["messages"][-1]["content"]
        if "z redial 0" in text and len(gateway.seen) <= 18:
            return error(400)
        return answer(
            "Who knows?" if "x redial 1" in text else str(1 + 2 * (text.count("Try") - 1))
        )

    gateway.script = script
    judges = {"j": HELPFUL | {"aspect": "relevance", "scale": [1, 5]}}
    workspace = write_arena(with_files(tmp_path), models={"gpt": gateway.model()}, judges=judges)
    assert "1 of 18 texts got no reply" in workspace.run(status=1).err
    printed = " ".join(workspace.run().out.split())
    assert len(gateway.seen) == 19
    assert "17 scored by the written grade (The model's server gave no probabilities)" in printed
    assert "1 without a score" in printed
    row = workspace.sql("FROM arena.judge_agreement WHERE subset = 'all'")[0]
    assert (row["n"], row["n_unscored"], row["kappa"]) == (17, 1, pytest.approx(1))


def test_stored_grades_need_no_key(tmp_path, gateway):
    gateway.script, judges = grade, {"j": {"model": "gpt", "aspect": "overall"}}
    models = {"gpt": gateway.model(api_key_env="MY_API_KEY")}
    workspace = write_arena(with_files(tmp_path), models=models, judges=judges, limit=2)
    assert "MY_API_KEY is not set" in workspace.run(status=2).err
    Workspace(tmp_path, {"MY_API_KEY": "sk-for-this-test"}).run()
    assert workspace.run("--rerun", "judgements").built["judgements"] == 1
    assert len(gateway.seen) == 2


def test_a_study_without_cases_says_why_it_has_no_examples(tmp_path, monkeypatch):
    monkeypatch.setenv("CRS_HOME", str(tmp_path))
    study = open_study("crsarena")
    for call in (study.examples, lambda: study.examples("test"), lambda: study.evaluate(object())):
        with pytest.raises(InputError, match="'crsarena' has no cases to rank"):
            call()


def test_a_score_outside_the_scale_is_an_error(tmp_path):
    judges = {"wild": {"class": "graders:Wild", "aspect": "overall"}}
    result = write_arena(with_files(tmp_path), judges=judges).run(status=2)
    assert "returned 7, which is outside its `scale`, 0 to 4" in " ".join(result.err.split())


def test_faces_published_correlations_come_out(tmp_path, real_sources):
    workspace = Workspace(tmp_path, {"CRS_SOURCES": str(real_sources)})
    others = {key: None for key in load_study("crsarena").judges if not key.startswith("face")}
    workspace.write("study.yaml", name="face", extends="crsarena", judges=others)
    assert "14 of 14 published figures agree" in workspace.run().out
    query = "SELECT round(words_pearson, 2) FROM face.judge_agreement WHERE aspect = 'overall'"
    assert workspace.column(f"{query} AND subset != 'all'") == [0.38, 0.61]
