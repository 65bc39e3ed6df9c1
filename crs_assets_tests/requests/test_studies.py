import json

import pytest

from crs_assets.requests.scores import request_metrics
from crs_assets_tests.support import credits, films
from crs_assets_tests.support.gateway import answer
from crs_assets_tests.support.workspace import Workspace


@pytest.fixture(scope="module")
def _asked_once(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("requests"))
    workspace.write(
        "study.yaml",
        name="ask",
        dataset=credits.write_dataset(workspace.folder),
        requests={"count": 18, "templates": "development"},
        pools={"none": {}, "graph-20": {"retriever": "graph", "size": 20}},
        models={
            "graph": {"backend": "graph", "pools": ["none"]},
            "as-is": {"backend": "pool"},
            "pop": {"backend": "baseline", "model": "popularity", "pools": ["none"]},
        },
    )
    return workspace, workspace.run()


@pytest.fixture
def asked(_asked_once, tmp_path):
    return _asked_once[0].copy_to(tmp_path / "copy")


def test_the_metrics_by_hand():
    assert request_metrics(["a", "b", None, "c"], {"a", "x"}, {"a", "b", "x"}) == pytest.approx(
        {
            "precision": 1 / 4,
            "recall": 1 / 2,
            "condition_match_rate": 2 / 3,
            "fail_to_recommend_rate": 0,
        }
    )
    assert list(request_metrics([None], {"a"}, {"a"}).values()) == [0, 0, None, 1]


def test_the_graph_meets_every_kind_and_popularity_does_not(asked):
    rates = "SELECT condition_match_rate FROM ask.request_summary WHERE model = '{}'"
    assert asked.column(rates.format("graph")) == [1, 1, 1]
    assert max(asked.column(rates.format("pop"))) < 0.4
    assert asked.value("SELECT recall FROM ask.pool_quality") == 1
    groups = "SELECT DISTINCT dimension, value, n_cases FROM ask.request_breakdown ORDER BY ALL"
    assert asked.column(groups) == [
        *("history", "false", 6, "history", "true", 6),
        *(each for n in "123" for each in ("n_conditions", n, 4)),
    ]


def test_a_condition_that_is_not_read_or_not_met_is_reported_and_gets_no_list(tmp_path):
    dataset, workspace = credits.write_dataset(tmp_path), Workspace(tmp_path)
    said = ["with Jo Keel", "by the same editor as Silent Harbour", "directed by Jo Keel", "hi"]
    said.append("something from the 1950s")
    talks = [
        {"id": text, "messages": [{"role": "user", "content": text}], "targets": ["104"]}
        for text in said
    ]
    films.write_lines(tmp_path / "users.jsonl", talks)
    workspace.write("study.yaml", name="ask", dataset=dataset, models={"g": {"backend": "graph"}})
    assert "1 met, 1 no condition, 1 unmet, 2 unread" in workspace.run().out
    assert workspace.column("SELECT problems FROM ask.readings ORDER BY case_index") == [
        [],
        ["“editor” is not met, since the catalogue names no editor for any item."],
        ["“Jo Keel” is not met, since the catalogue has Jo Keel only as cast."],
        [],
        ["No item meets the condition: the 1950s."],
    ]
    assert workspace.column("SELECT status FROM ask.responses") == ["ok", *["empty"] * 4]


def test_no_evaluated_user_is_fitted_and_half_of_the_cases_have_no_history(asked):
    assert asked.sql("FROM ask.requests JOIN ask.interactions USING (user_id)") == []
    assert asked.value("SELECT count(*) FROM ask.cases WHERE liked = []") == 18


def test_the_unit_of_a_test_is_the_user(asked):
    found = json.loads(asked.crs("compare", "study.yaml", "graph", "pop", "--format", "json").out)
    n_users = asked.value("SELECT count(DISTINCT user_id) FROM ask.requests")
    assert (found["unit"], found["n_dialogues"]) == ("user", n_users)
    assert 2 * n_users <= found["n_cases"]


def test_every_output_says_that_the_requests_are_generated(_asked_once, asked):
    assert asked.crs("report", "study.yaml", "-o", "out.html").status == 0
    report = (asked.folder / "out.html").read_text()
    table = (asked.home.reports / "ask/tables/request_summary.md").read_text()
    assert "By number of conditions" in report
    for text in (_asked_once[1].out, table, report):
        assert "requests are generated" in text


def test_a_chat_follows_the_hop(asked):
    said = "something else by the director of Silent Harbour"
    result = asked.crs(
        "recommend", "study.yaml", said, "--recommender", "graph", "--format", "json"
    )
    reasons = [row["reason"] for row in json.loads(result.out)]
    assert reasons == ["By Ada Quill, like Silent Harbour (1970)."] * 5


def test_a_rewording_is_kept_only_if_it_passes_the_check(asked, gateway):
    requests = asked.sql("FROM ask.requests LIMIT 5")
    leak = films.TITLES[requests[2]["answers"][0]]
    added = next(genre for genre in credits.GENRES if genre.lower() not in requests[3]["text"])
    replies = ["Hi! {}", "Anything good?", f"{{}} Maybe {leak}?", f"{{}} Make it {added}.", ""]
    by_text = {each["text"]: reply for each, reply in zip(requests, replies, strict=True)}
    gateway.script = lambda seen: answer(
        by_text[text := seen.body["messages"][-1]["content"]].format(text)
    )
    models = {"writer": gateway.model(pools=[])}
    changes = {"requests": {"count": 5, "reworder": "writer"}, "models": models}
    study = asked.write(name="anew", extends="study.yaml", **changes)
    assert "--select requests" in asked.crs("plan", study).err
    for _ in range(2):
        asked.run("--select", "requests", "--rerun", "requests", study=study)
    assert len(gateway.seen) == 5
    assert asked.column("SELECT replace(wording, 'template kept: ', '') FROM anew.requests") == [
        *("reworded", "a title is lost", "an answer is leaked", "an attribute is added"),
        "the reply is empty",
    ]
    texts = [each["text"] for each in requests]
    assert asked.column("SELECT text FROM anew.requests") == [f"Hi! {texts[0]}", *texts[1:]]


def test_movielens_has_groups_of_people(tmp_path):
    workspace = Workspace(tmp_path)
    study = workspace.write(name="few", extends="requests_demo", requests={"count": 30})
    workspace.run("--model", "pop", "--pool", "none", "--select", "request_breakdown", study=study)
    assert set(workspace.column("SELECT kind FROM few.requests")) == {
        "explicit",
        "interest",
        "demographic",
    }
    assert {"woman", "man", "25 to 34"} <= set(
        workspace.column("SELECT value FROM few.request_breakdown")
    )
