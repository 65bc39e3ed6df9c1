"""What `uses` may name, what a recommender's handle finds, and what `rank` may return."""

import json
import os
from unittest.mock import patch

import pytest

from crs_assets.pipelines import load_pipeline
from crs_assets.recommenders.class_answers import read_answer
from crs_assets.recommenders.trace import ASK, TracedStep, with_trace
from crs_assets.study.loading import load_study
from crs_assets.study.partitionings import seeds_of_model
from crs_assets_tests.recommenders.systems.conftest import HEAD
from crs_assets_tests.support import films, tastes

ANSWERS = "--select", "responses", "--model", "mine"
LISTS = "SELECT item_ids FROM s.responses WHERE model = '{}' ORDER BY case_index"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mine": {"uses": {"llm": "gtp"}}}, "uses.llm: 'gtp' is not among the models or pools"),
        ({"mine": {"uses": {"lm": "gpt"}}}, "has no such argument. Did you mean 'llm'?"),
        ({"mine": {"uses": {"search": "mine"}}}, "would use itself"),
        ({"mine": {"uses": {"search": "none"}}}, "'none' cannot answer a new query"),
        ({"mine": {"options": {"llm": 1}}}, "`options` has this name too"),
        ({"mine": {"uses": {"search": "ease"}, "cases_at_once": 2}}, "`uses` a live model"),
        ({"models": {"ease": {"backend": "baseline", "model": "bpr"}}}, "serves only users"),
        ({"llm": {"consensus": {"samples": 3}}}, "gpt.consensus: it is for ranking"),
    ],
)
def test_what_cannot_be_used_is_refused_with_its_line(system, changes, message):
    result = system(**changes).crs("plan", "study.yaml")
    assert result.status == 2
    assert "study.yaml:" in result.err
    assert message in " ".join(result.err.split())


def test_a_pools_handle_searches_the_text_that_it_is_given(system):
    pools = {"none": {}, "words": {"retriever": "lexical", "size": 3}}
    body = 'return search.search("wizards", k=4, exclude=["105"])'
    workspace = system(body, mine={"uses": {"llm": "gpt", "search": "words"}}, pools=pools, limit=1)
    workspace.run(*ANSWERS, "--pool", "none")
    found = workspace.value(LISTS.format("mine"))
    assert len(found) == 4
    assert "105" not in found
    assert {tastes.overview(film) for film in found} == {"A story about wizards."}


@pytest.mark.system
def test_a_recommender_that_reads_text_gives_its_handle_its_own_lists_under_next_turn(system):
    body = 'return search.search(request["messages"], request["liked"], k=10)'
    hybrid = {"ease": {"backend": "baseline", "model": "hybrid", "leave_out_named": True}}
    workspace = system(body, models=hybrid, protocol="next-turn", limit=5)
    workspace.run("--select", "responses")
    own = [items[:10] for items in workspace.column(LISTS.format("ease"))]
    assert workspace.column(LISTS.format("mine")) == own != []


def test_a_class_can_search_with_a_class_that_asks_a_model(system, gateway):
    head = (
        HEAD
        + """        llm.ask(request["messages"][0]["content"], step="inner")
        return search.search(liked=request["liked"], k=request["size"])

class Outer:
    def __init__(self, inner):
        self.inner = inner

    def rank(self, request):
"""
    )
    body = 'return self.inner.search(request["dialogue_id"], request["liked"], k=10, step="outer")'
    outer = {"backend": "python", "class": "mine:Outer", "uses": {"inner": "mine"}}
    workspace = system(body, head=head, mine={"pools": []}, models={"outer": outer})
    workspace.run("--select", "traces")
    assert workspace.column(LISTS.format("outer")) == workspace.column(LISTS.format("ease"))
    taken = workspace.column("SELECT step FROM s.traces WHERE case_index = 0 ORDER BY step_index")
    assert (taken, len(gateway.seen)) == (["inner", "search", "outer"], 20)


def test_a_change_in_what_is_used_makes_the_answers_stale_and_its_speed_does_not(system):
    system(limit=1).run(*ANSWERS)
    assert "responses" not in system(limit=1, llm={"concurrency": 2}).run(*ANSWERS).built
    assert system(limit=1, llm={"max_tokens": 99}).run(*ANSWERS).built["responses"] == 1
    tuned = {"ease": {"backend": "baseline", "model": "ease", "settings": {"regularization": 3}}}
    assert system(limit=1, llm={"max_tokens": 99}, models=tuned).run(*ANSWERS).built["responses"]


def test_a_system_on_a_randomly_trained_recommender_needs_seeds_and_passes_them_on(system):
    sasrec = {"ease": {"backend": "baseline", "model": "sasrec", "pools": []}}
    for seeds, n_seeds in ((None, 1), ([1, 2], 2)):
        study = load_study(str(system(models=sasrec, mine={"seeds": seeds}).folder / "study.yaml"))
        assert seeds_of_model(study, study.any_cell("mine")) == n_seeds
    assert {"sasrec.seed-1", "sasrec.seed-2"} <= set(study.baseline_names)


def test_a_saved_pipeline_holds_what_its_class_uses(system, gateway):
    pools = {"none": {}, "words": {"retriever": "lexical", "size": 3}}
    body = 'llm.ask("hello"); return search.search("wizards", k=30)'
    mine = {"uses": {"llm": "gpt", "search": "words"}}
    workspace = system(body, mine=mine, pools=pools, pipelines={"bot": {"recommender": "mine"}})
    workspace.run("--select", "pipelines")
    folder = workspace.home.root / "models/s/pipelines/bot"
    with patch.dict(os.environ, workspace.environment):
        offered = load_pipeline(folder).reply(f"I liked {films.title(0)}").recommendations
    assert tastes.overview(offered[0].item_id) == "A story about wizards."
    assert workspace.column("SELECT purpose FROM ledger.calls") == ["chat"]


def test_a_batch_is_ranked_at_once_and_one_bad_case_fails_alone(system):
    head = "class Mine:\n    rank_batch_size = 8\n    def rank_batch(self, requests):\n"
    body = """
        assert "t17" not in [request["dialogue_id"] for request in requests]
        return [{"item_ids": ["100"], "text": str(len(requests))} for _ in requests]
    """
    workspace = system(body, head=head, mine={"uses": {}}, max_failed=0.05)
    workspace.run(*ANSWERS)
    sizes = workspace.column("SELECT text FROM s.responses ORDER BY case_index")
    assert sizes == ["8"] * 16 + ["1", None, "1", "1"]


def test_a_trace_describes_the_steps_of_its_names_and_adds_the_others_in_place():
    steps = [TracedStep(name, ASK) for name in ("a", "b", "a")]
    trace = [
        {"step": "a", "outcome": "partial", "item_ids": [7], "values": [2]},
        {"step": "filter", "kept": {3}},
        {"step": "a", "item_ids": [7], "values": [0.5]},
        "the end",
    ]
    described = [
        (step.step, step.outcome, step.values, step.notes and json.loads(step.notes))
        for step in with_trace(steps, trace)
    ]
    assert described == [
        ("a", "partial", [2], None),
        ("filter", "ok", [], {"kept": ["3"]}),
        ("b", "ok", [], None),
        ("a", "ok", [None], {"values": [0.5]}),
        ("trace", "ok", [], {"note": "the end"}),
    ]


@pytest.mark.parametrize(
    ("returned", "problem"),
    [
        ({"item_ids": ["100"], "txt": ""}, "unknown key 'txt'. Did you mean 'text'"),
        ({"trace": []}, "neither"),
        ({"item_ids": "100"}, "not a list"),
        ({"item_ids": ["9"]}, "the id 9"),
        ({"text": "", "trace": [{"item_ids": 3}]}, "a trace with `item_ids`"),
        (None, "NoneType"),
    ],
)
def test_a_wrong_answer_is_named(returned, problem):
    with pytest.raises(ValueError, match=problem):
        read_answer(returned, [], films.catalog())


def test_a_reply_that_was_cut_off_and_is_passed_on_counts_as_truncated():
    steps = [TracedStep("ask", ASK, outcome="truncated", output="1. Silent")]
    assert read_answer("1. Silent", steps, films.catalog()).is_truncated
    assert not read_answer("1. Other", steps, films.catalog()).is_truncated
