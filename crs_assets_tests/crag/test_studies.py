"""CRAG's rules, on a server whose replies are known. The last test is on a real model."""

import json
import re

import pytest

from crs_assets_tests.support import films, tastes
from crs_assets_tests.support.gateway import answer, error
from crs_assets_tests.support.workspace import SMOLLM

STEPS = {
    "List every title": "link",
    "Which of these": "match",
    "then yes": "reflect",
    "numbered list": "recommend",
    "how well it suits": "rerank",
}
LIKED, OTHERS = ["100", "101"], ["102", "103", "104", "105"]


def step_of(seen):
    return next(step for words, step in STEPS.items() if words in prompt_of(seen))


def prompt_of(seen):
    return seen.body["messages"][-1]["content"]


def sensible(seen):
    """It turns down the first hint, adds a title of its own, and rates that one best."""
    hints = re.findall(r"^Silent .*\)$", prompt_of(seen), re.MULTILINE)
    return {
        "link": f"{films.title(0)} | 2\nsilent orchard | 1\n{films.title(6)} | -2",
        "reflect": "1. no\n2. yes\n3. yes",
        "recommend": "\n".join([films.title(0), *hints, "No Such Film", films.title(29)]),
        "rerank": f"1. 0\n{films.title(29)} | 2",
    }[step_of(seen)]


@pytest.fixture
def crag(workspace, gateway):
    tastes.write_corpus(workspace.folder)
    record = films.dialogue("t0", "100", "129")
    record["messages"][0]["text"] = "I loved @100 and @101 but not @106"
    record["initiatorQuestions"]["106"] = films.LIKED | {"liked": 0}
    films.write_lines(workspace.folder / "tastes-test.jsonl", [record])

    def write(replies=None, model=None, study=None, **settings):
        def script(seen):
            reply = (replies or {}).get(step_of(seen)) or sensible(seen)
            return answer(reply) if isinstance(reply, str) else reply

        gateway.script = script
        model = model or gateway.model(price={"input": 1000, "output": 0}, retries=0)
        fields = {"name": "c", "protocol": "next-turn", "dataset": tastes.DATASET} | (study or {})
        workspace.write("study.yaml", **fields, models={"m": model | {"crag": {"k": 3} | settings}})
        return workspace

    return write


def steps(workspace, model="m"):
    query = f"SELECT unnest(steps, recursive := true) FROM c.responses WHERE model = '{model}'"
    return {row["step"]: row for row in workspace.sql(query)}


def listed(workspace, model="m"):
    return workspace.value(f"SELECT item_ids FROM c.responses WHERE model = '{model}'")


def test_all_five_steps_shape_the_list_and_are_paid_for_once(crag, gateway):
    workspace = crag()
    workspace.run("--select", "leaderboard")
    taken = steps(workspace)
    assert list(taken) == ["link", "retrieve", "reflect", "recommend", "rerank"]
    assert (taken["link"]["item_ids"], taken["link"]["values"]) == ([*LIKED, "106"], [2, 1, -2])
    hints = taken["retrieve"]["item_ids"]
    assert len(set(hints) & set(OTHERS)) == 3
    assert listed(workspace) == ["129", *hints[1:]]
    assert workspace.column("SELECT DISTINCT recall_1, cost FROM c.leaderboard") == [1, 0.4]
    workspace.run("--select", "leaderboard", "--rerun", "responses")
    assert len(gateway.seen) == workspace.value("SELECT count(*) FROM ledger.calls") == 4


@pytest.mark.parametrize("names_a_title", [False, True])
def test_the_kind_of_item_is_shown_where_no_title_shows_it(crag, gateway, names_a_title):
    workspace = crag({"link": "NONE"})
    record = films.dialogue("t0", "100", "129")
    record["messages"][0]["text"] = "I loved @100" if names_a_title else "Hello"
    films.write_lines(workspace.folder / "tastes-test.jsonl", [record])
    workspace.run("--select", "responses")
    prompt = next(prompt_of(seen) for seen in gateway.seen if step_of(seen) == "recommend")
    samples = re.findall(r"kind of item to recommend: (.*)", prompt)
    assert [len(line.split("; ")) for line in samples] == ([] if names_a_title else [3])


@pytest.mark.parametrize("wording", ["default", "plain"])
def test_only_the_plain_wording_lets_the_model_comment(crag, gateway, wording):
    crag(study={"wording": wording}).run("--select", "responses")
    asked = {step_of(seen): prompt_of(seen) for seen in gateway.seen}
    forbids = [
        "year in brackets, and no comment" in asked["recommend"],
        *("no reason" in asked[step] for step in ("reflect", "rerank")),
    ]
    assert forbids == [wording == "default"] * 3


def test_a_sweep_shares_its_calls_and_is_planned_drawn_and_measured(crag, gateway):
    workspace = crag(k=[0, 3], reflect=[True, False], rerank=[True, False])
    planned = json.loads(workspace.crs("plan", "study.yaml", "--format", "json").out)
    assert (len(planned), gateway.seen) == (8, [])
    workspace.run(draws=True)
    # One to link, one to reflect, three lists, and two of those are long enough to rerank.
    assert len(gateway.seen) == 7 <= sum(cell["calls"] for cell in planned) <= 8
    assert len(listed(workspace, "m-k3-no-reflect")) == 4
    ndcg = "SELECT ndcg FROM c.crag_sweep WHERE cutoff = 5 AND k = 3 AND variant = '{}'"
    assert [workspace.value(ndcg.format(v)) for v in ("m", "m without rerank")] == [1, 0.5]
    assert (workspace.home.reports / "c/figures/crag_by_k.png").exists()
    measured = "SELECT precision, recall, disliked_recall FROM c.linking WHERE text = 'as given'"
    assert workspace.column(measured) == [1] * 6


@pytest.mark.parametrize(
    ("off", "asked"),
    [
        ("link", ["reflect", "recommend", "rerank"]),
        ("retrieve", ["link", "recommend"]),
        ("recommend", ["link", "reflect", "rerank"]),
    ],
)
def test_a_step_that_is_off_is_not_asked(crag, gateway, off, asked):
    workspace = crag(**{off: False})
    workspace.run("--select", "responses")
    assert list(map(step_of, gateway.seen)) == asked
    assert listed(workspace)


@pytest.mark.parametrize(
    ("step", "n_listed", "rank"),
    [("link", 1, 1), ("reflect", 4, 1), ("recommend", 0, None), ("rerank", 3, 3)],
)
def test_a_malformed_step_follows_its_rule_and_is_counted(crag, step, n_listed, rank):
    workspace = crag({step: "I am sorry, but I cannot help with that."})
    workspace.run("--select", "crag_steps")
    items = listed(workspace)
    assert (len(items), items.index("129") + 1 if items else None) == (n_listed, rank)
    assert workspace.column("SELECT step FROM c.crag_steps WHERE n_malformed = 1") == [step]


@pytest.mark.parametrize(("reply", "linked"), [("1", ["100"]), ("0", []), ("Hard to say", [])])
def test_where_the_two_matches_differ_the_model_chooses(crag, gateway, reply, linked):
    workspace = crag({"link": "Silnt Harbr | 2\nCrimson Orchards | 1", "match": reply})
    workspace.run("--select", "responses")
    taken = steps(workspace)
    assert (taken["link"]["item_ids"], taken["match"]["item_ids"]) == (["107"], linked)


def test_a_failed_step_fails_its_case_which_stays_in_the_mean(crag, gateway):
    workspace = crag({"reflect": error(400)})
    assert "Case 0: reflect: " in workspace.run("--select", "leaderboard", status=1).err
    assert list(map(step_of, gateway.seen)) == ["link", "reflect"]
    crag({"reflect": error(400)}, study={"max_failed": 1}).run("--select", "leaderboard,crag_steps")
    assert workspace.column("SELECT DISTINCT n_cases, n_failed, recall_10 FROM c.leaderboard") == [
        1,
        1,
        0,
    ]
    assert workspace.column("SELECT step FROM c.crag_steps WHERE n_failed = 1") == ["reflect"]


def test_the_budget_stops_it_between_steps(crag, gateway):
    workspace = crag(study={"budget": 0.65})
    assert "budget of $0.6500 is reached" in workspace.run("--select", "responses", status=1).err
    assert 0 < len(gateway.seen) < 4


def test_each_trial_is_a_chain_of_its_own(crag, gateway):
    stability = {"pool": "none", "trials": 2, "temperatures": [1]}
    workspace = crag(study={"stability": stability})
    workspace.run("--select", "stability")
    chain = ["link", "reflect", "recommend", "rerank"]
    taken = "SELECT [s.step FOR s IN steps IF s.call_key IS NOT NULL] FROM c.stability_responses"
    assert workspace.column(taken) == [chain, chain]
    assert workspace.value("SELECT count(DISTINCT call_key) FROM ledger.calls") == 8


@pytest.mark.system
def test_a_real_model_goes_through_it(crag):
    workspace = crag(
        model={"backend": "transformers", "model": SMOLLM, "max_tokens": 24}, link=False
    )
    workspace.run("--select", "leaderboard")
    assert {"retrieve", "reflect", "recommend"} <= set(steps(workspace))
    assert workspace.column("SELECT DISTINCT n_cases, n_failed FROM c.leaderboard") == [1, 0]
