"""What people have decided: the outcomes of labelled dialogues, and blind votes."""

import json
from math import log

import polars as pl
import pytest
import yaml

from crs_assets.conversation.chat.replying import BlindPairs
from crs_assets.conversation.chat.transcript import Transcript, stored_votes
from crs_assets.conversation.section import SuccessSpec
from crs_assets.conversation.votes_and_strategies import preferences_table, strategy_effects_table
from crs_assets.errors import InputError, Skipped
from crs_assets.pipelines import Turn
from crs_assets_tests.support import small_talk
from crs_assets_tests.support.workspace import Workspace


def labelled(*groups):
    """Each group is a number of dialogues, their outcome, and their strategies."""
    return pl.DataFrame(
        {
            "outcome": outcome,
            "messages": [{"role": role} for role in ["user", *["assistant"] * len(used)]],
            "strategies": [["praise"], *([name, "second"] for name in used)],
        }
        for count, outcome, *used in groups
        for _ in range(count)
    )


def test_one_strategys_coefficient_is_its_log_odds_ratio():
    dialogues = labelled(
        (30, "success", "praise"),
        (10, "reject", "praise"),
        (20, "success"),
        (20, "reject"),
        (9, "unsure"),
    )
    (row,) = strategy_effects_table(dialogues, SuccessSpec()).to_dicts()
    error = (1 / 30 + 1 / 10 + 1 / 20 + 1 / 20) ** 0.5
    assert (row["n_uses"], row["n_successes"], row["n_failures"]) == (40, 50, 30)
    assert [row["coefficient"], row["coefficient_low"]] == pytest.approx(
        [log(3), log(3) - 1.96 * error], abs=1e-4
    )


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([(5, "good", "praise"), (5, "bad")], "Sort these outcomes.*bad, good"),
        ([(5, "success", "praise"), (5, "failure")], "no solution"),
        ([(5, "success", "praise"), (5, "success"), (5, "failure")], "no solution"),
        (
            [(5, outcome, *used) for outcome in ("success", "failure") for used in ("ab", "")],
            "no solution",
        ),
    ],
)
def test_a_regression_that_cannot_be_fitted_says_why(groups, message):
    with pytest.raises(Skipped, match=message):
        strategy_effects_table(labelled(*groups), SuccessSpec())


def test_a_strategy_that_no_dialogue_has_is_named():
    with pytest.raises(InputError, match="'praise'"):
        strategy_effects_table(
            labelled((1, "success", "praise"), (1, "failure")), SuccessSpec(strategies=["prize"])
        )


def test_ones_own_dialogues_can_bring_the_labels(tmp_path):
    small_talk.write_study(workspace := Workspace(tmp_path), success={"strategies": ["Similarity"]})
    workspace.run("--select", "strategy_effects")
    (row,) = workspace.sql("FROM cinema.strategy_effects")
    assert (row["n_uses"], row["n_successes"] + row["n_failures"]) == (16, 46)


class Saying:
    def __init__(self, text):
        self.text, self.arguments, self.given = text, {}, []

    def reply(self, messages):
        self.given.append([message["content"] for message in messages])
        return Turn(self.text.format(1 / (len(messages[-1]["content"]) - 1)))


def test_sides_are_drawn_and_the_chosen_reply_is_carried_on(home):
    pairs, pipelines = BlindPairs(home, Transcript(home, "s")), {key: Saying(key) for key in "ab"}
    for _ in range(30):
        pairs.add_message("hi")
        pairs.answer(pipelines)
        index, side = (
            pairs.open["message_index"],
            "left" if pairs.open["left_pipeline"] == "b" else "right",
        )
        pairs.vote(index, side)
        pairs.vote(index, "tie")
    assert pipelines["a"].given == pipelines["b"].given and set(pipelines["a"].given[-1]) == {
        "hi",
        "b",
    }
    assert {vote["choice"] for vote in stored_votes(home, "s")} == {"left", "right"}
    (row,) = preferences_table(stored_votes(home, "s")).to_dicts()
    assert (row["wins_a"], row["ties"], row["wins_b"], stored_votes(home, "other")) == (
        0,
        0,
        30,
        [],
    )
    assert row["share_a"] == 0 and row["share_a_high"] > 0.5  # It is one person's taste.


def test_a_pair_that_is_passed_over_or_fails_is_no_vote(home):
    pairs, pipelines = BlindPairs(home, Transcript(home, "s")), {key: Saying(key) for key in "ab"}
    for text in ("hi", "?"):
        pairs.add_message(text)
        pairs.answer(pipelines)
    assert [bool(m.get("error")) for m in pairs.transcript.messages] == [False, False, False, True]
    assert pairs.open is None and stored_votes(home, "s") == []


def test_the_interval_of_single_votes_is_wilsons():
    choices = ["left"] * 8 + ["right"] * 2
    votes = [
        {"conversation_id": n, "left_pipeline": "b", "right_pipeline": "a", "choice": choice}
        for n, choice in enumerate(choices)
    ]
    (row,) = preferences_table(votes).to_dicts()
    assert [row[f"share_a{end}"] for end in ("", "_low", "_high")] == pytest.approx(
        [0.2, 0.0567, 0.5098], abs=1e-4
    )


def test_a_dialogue_without_strategies_is_never_left_out_in_silence(tmp_path):
    file = small_talk.write_study(workspace := Workspace(tmp_path))
    talks = tmp_path / yaml.safe_load((tmp_path / file).read_text())["dataset"]["dialogues"]
    lines = talks.read_text()
    talk = {"id": "x", "outcome": "failure", "messages": [{"role": "user", "content": "hi"}]}
    talks.write_text(f"{lines}\n{json.dumps(talk)}")
    assert "1 dialogues have an outcome, but" in workspace.run("--select", "strategy_effects").out
    talk["messages"][0]["strategy"] = None
    talks.write_text(f"{lines}\n{json.dumps(talk)}")
    workspace.edit("name: cinema", "name: cinema\nsuccess: {strategies: [similarity]}")
    workspace.run("--select", "strategy_effects")
    assert workspace.value("SELECT n_successes + n_failures FROM cinema.strategy_effects") == 47
