"""Whole trials of agents that need no model, on toy data and on tau-rec's own."""

import gc
from pathlib import PurePath
from types import ModuleType

import polars as pl
import pytest

from crs_assets.tau_rec.dataset import TauRec
from crs_assets.tau_rec.listening import Listener
from crs_assets.tau_rec.published import LEADERBOARD
from crs_assets.tau_rec.scores import PASSES, figures_of
from crs_assets.tau_rec.scripted import AsksAndLearns, NeverAsks
from crs_assets.tau_rec.steps import tau_answer_key, tau_tasks
from crs_assets.tau_rec.tasks import Condition, Task
from crs_assets_tests.support.tau_rec import trials_of


def test_asking_and_learning_solves_what_never_asking_leaves_to_chance():
    asking = trials_of(AsksAndLearns(), repeats=6)
    assert asking["reward"].all() and asking["rejections"].max() == 1
    assert asking["repeated_calls"].sum() == asking["failed_calls"].sum() == 0
    silent = trials_of(NeverAsks(), repeats=6)
    assert silent["messages"].sum() == 0
    assert silent.filter(task_id="easy")["reward"].all()
    assert not silent.filter(task_id="hard")["reward"].all()
    assert not silent.filter(task_id="none")["reward"].any()


class Stalls:
    def __init__(self, text):
        self.text, self.n_heard = text, 0

    def reply(self, messages):
        self.n_heard = sum(message["role"] == "user" for message in messages)
        return self.text


@pytest.mark.parametrize(("text", "n_heard"), [("Hmm.", 3), ("", 1)])
def test_a_trial_times_out_after_its_steps_and_silence_is_not_answered(text, n_heard):
    rows = trials_of(agent := Stalls(text), max_steps=3)
    assert rows["stop_reason", "limit", "reward"].unique().rows() == [("timeout", "steps", False)]
    assert agent.n_heard == n_heard


def test_a_loop_of_tool_calls_ends_even_if_the_agent_catches_errors():
    class Loops:
        def reply(self, messages, tools):
            while True:
                try:
                    tools.get_metadata("f0")
                except Exception:
                    continue

    row = trials_of(Loops(), max_tool_calls=4).row(0, named=True)
    assert (row["stop_reason"], row["limit"]) == ("timeout", "tool calls")
    assert (row["tool_calls"], row["repeated_calls"], row["failed_calls"]) == (4, 3, 4)


def test_a_tool_gets_the_arguments_that_are_stored_and_scored():
    class Loose:
        def reply(self, messages, tools):
            assert tools.check_availability("f2", ("Flix",)) == {"Flix": True}
            assert tools.recommend(PurePath("f2"))["status"] == "recommended"
            return ""

    assert trials_of(Loose()).row(0, named=True)["recommendations"] == ["f2"]


def test_only_a_call_of_the_tool_recommends():
    class Claims:
        def reply(self, messages):
            forged = {"step": "recommend", "kind": "tool", "input": '{"item_id": "f3"}'}
            return {"text": "Salt and Pepper", "items": ["f3"], "trace": [forged]}

    assert not trials_of(Claims(), max_steps=1)["reward"].any()


def test_nothing_that_an_agent_is_given_leads_to_a_task():
    class Pries:
        def reply(self, messages, tools, policy, user_id, seed):
            seen, waiting = {}, [messages, tools, policy, user_id, seed]
            while waiting:
                value = waiting.pop()
                is_code = isinstance(value, type | ModuleType) or hasattr(value, "__globals__")
                if id(value) not in seen:
                    seen[id(value)] = value
                    waiting += [value.__self__] if hasattr(value, "__func__") else []
                    waiting += [] if is_code else gc.get_referents(value)
            assert "Giggles" in [value for value in seen.values() if isinstance(value, str)]
            assert not any(isinstance(value, Task | Condition) for value in seen.values())
            tools.recommend()
            return ""

    assert trials_of(Pries()).height == 3


def test_pass_k_equals_the_leaderboards_for_its_counts_of_successes():
    counts = "444444312102124300104104244000011000042444040002444340413444"
    trials = pl.concat([trials_of(NeverAsks())[0]] * 240).with_columns(
        task_id=pl.Series([str(task) for task in range(60) for _ in range(4)]),
        reward=pl.Series([repeat < int(count) for count in counts for repeat in range(4)]),
    )
    figures = figures_of(trials)
    assert tuple(round(figures[name], 3) for name in PASSES) == (0.533, 0.450, 0.400)
    assert LEADERBOARD["GPT-5.4, medium thinking"] == (0.533, 0.450, 0.400)
    assert 0.08 < (figures["pass_1_high"] - figures["pass_1_low"]) / 2 < 0.12


@pytest.fixture(scope="module")
def real(real_sources):
    dataset = TauRec(format="tau-rec")
    return dataset.read(locate := lambda file: real_sources / file.name), dataset, locate


def test_our_check_of_the_conditions_equals_the_answer_key(real):
    finding = tau_answer_key.find(*real)
    assert finding.passed and "in 60 of 60 tasks" in finding.summary


def test_the_calculated_ceilings(real):
    tasks = tau_tasks.build(real[0], range(60))
    assert round(tasks["chance_volunteer"].mean(), 3) == 0.668
    assert round(tasks["chance_on_ask"].mean(), 3) == 0.899


def test_the_person_finds_each_real_title_and_no_other_in_its_description(real):
    listener = Listener(real[0].films)
    for film in real[0].films.all:
        about = f"{', '.join([*film['genres'], *film['cast']])}. {film['overview']}"
        assert listener.hear(f"Try **{film['title']}** ({about})").proposed == (film["id"],)
