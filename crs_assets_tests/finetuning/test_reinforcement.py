"""Real GRPO through TRL, of a model with random weights that knows only four titles."""

import json
from math import log2

import pytest
from transformers import AutoTokenizer, LlamaForCausalLM

from crs_assets.data.protocols import WholeDialogue
from crs_assets.errors import InputError
from crs_assets.finetuning.reinforcement import Judge
from crs_assets.finetuning.study import Grpo
from crs_assets.study.components.kinds import pool_spec
from crs_assets.study.components.metric import metric_columns
from crs_assets.study.loading import load_study
from crs_assets_tests.support import credits, films, four_titles
from crs_assets_tests.support.building import build, builder_in
from crs_assets_tests.support.four_titles import ADAPTER, GRPO, MODEL, write_model, write_study
from crs_assets_tests.support.workspace import Workspace

REWARDS = "SELECT metric FROM toy.training_reward WHERE adapter = '{}' ORDER BY step"


@pytest.fixture(scope="module")
def _trained_once(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("grpo"))
    write_model(workspace.folder)
    first = ADAPTER | {"grpo": GRPO}
    write_study(workspace, first=first, second=first | {"after": "first", "max_steps": 2})
    workspace.run()
    return workspace


def test_the_reward_rises_and_the_leaderboard_agrees(_trained_once):
    rewards = _trained_once.column(REWARDS.format("first"))
    assert len(rewards) == 12 and rewards[0] < 0.4 and sum(rewards[-3:]) / 3 > 0.8
    scores = "SELECT recall_10 FROM toy.leaderboard WHERE scoring = 'strict' ORDER BY model"
    assert _trained_once.column(scores) == [0, 1]


def test_an_adapter_starts_from_the_one_before_it(_trained_once):
    assert _trained_once.column(REWARDS.format("second"))[0] > 0.7


def test_a_stopped_training_goes_on_to_the_same_weights(_trained_once, tmp_path):
    workspace, weights = Workspace(tmp_path), "adapter_model.safetensors"
    write_model(tmp_path)
    write_study(workspace, first=ADAPTER | {"grpo": GRPO})
    build(workspace, "training_examples")
    builder, steps = builder_in(workspace), []

    def stopping(done, total, detail=""):
        steps.append(done)
        if len(steps) == 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        builder.materialize(builder.graph.step("adapters"), ("first",), stopping)
    builder.materialize(builder.graph.step("adapters"), ("first",), stopping)
    assert steps == [*range(1, 11), *range(9, 13)]
    folders = (each.home.adapter("toy", "first") for each in (workspace, _trained_once))
    assert len({(folder / weights).read_bytes() for folder in folders}) == 1


@pytest.mark.parametrize(
    ("reward", "text", "expected"),
    [
        ("ndcg_10", "1. {1}\n2. {0}", (1 / log2(3), True)),
        ("ndcg_10", "{0}", (1, False)),
        ("recall_10", "1. {0}\n2. {0}", (1, False)),
        ("recall_10", "1. {0}\n2. {5}", (1, False)),
        ("recall_10", "", (0, False)),
        ("condition_match_rate", "1. {0}\n2. {1}\n3. {2}", (2 / 3, True)),
        ("condition_match_rate", "I don't know.", (0, False)),
    ],
)
def test_the_reward_is_the_scorers_with_a_term_for_the_form(reward, text, expected):
    pool = pool_spec({"retriever": "lexical", "size": 3})
    judge = Judge(Grpo(reward=reward), pool, WholeDialogue(), films.catalog(), metric_columns())
    example = {"dialogue_id": "d", "grpo_mentioned": [], "grpo_candidates": ["100", "101", "102"]}
    example |= {"grpo_targets": ["100"], "grpo_matching": ["100", "101"]}
    assert judge([example], [text.format(*map(films.title, range(6)))]) == [pytest.approx(expected)]


def test_no_scored_user_or_request_is_trained_on(tmp_path):
    write_model(tmp_path)
    supervised = ADAPTER | {"learns_from": "requests", "limit": 40}
    (workspace := Workspace(tmp_path)).write(
        "study.yaml",
        name="ask",
        dataset=credits.write_dataset(tmp_path),
        requests={"count": 30, "kinds": ["explicit"], "templates": "development"},
        pools={"all": {"retriever": "graph", "size": 4}},
        adapters={"first": supervised, "a": supervised | {"after": "first", "grpo": GRPO}},
        models={"m": MODEL | {"adapter": "a"}},
    )
    workspace.run("--select", "training_examples")
    builder = builder_in(workspace)
    assert builder.gather(builder.graph.step("training_examples"))["grpo_targets"].count() == 80
    learnt, scored = (
        workspace.sql(f"FROM ask.{name}") for name in ("training_examples", "requests")
    )
    training = workspace.column("SELECT dialogue_id FROM ask.dialogues WHERE split = 'train'")
    assert len(learnt) == 160 and {row["request_user_id"] for row in learnt} <= set(training)
    assert not any(each["text"] in json.dumps(learnt) for each in scored)
    by_grpo = (row for row in learnt if row["adapter"] == "a")
    assert all(set(row["grpo_targets"]) & set(row["grpo_candidates"]) for row in by_grpo)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"after": "second"}, "above this one"),
        ({"after": "first", "rank": 8}, "must be that of 'first'"),
        ({"grpo": {"reward": "condition_match_rate"}}, "no metric here"),
        ({"learns_from": "requests"}, "no `requests`"),
        ({"grpo": {}, "limit": 3, "batch_size": 2, "accumulation": 2}, "takes 4 examples"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, second, message):
    (tmp_path / "tiny").mkdir()
    file = write_study(Workspace(tmp_path), first=ADAPTER, second=ADAPTER | second)
    with pytest.raises(InputError, match=message):
        load_study(str(tmp_path / file))


def test_thinking_earns_no_reward_and_the_prompts_have_the_fixed_date(tmp_path, monkeypatch):
    """The model can write one token, so it never gets to the end of its thinking."""
    write, generate, prompts = four_titles.write_model, LlamaForCausalLM.generate, []

    def write_thinker(folder):
        write(folder)
        # Its tokenizer knows the titles alone, so the date shows as one of them.
        date = "{{ 'Dune' if strftime_now('%Y-%j') == '2026-001' else 'Amber' }}"
        with (folder / "tiny/chat_template.jinja").open("a") as template:
            template.write(f"{date} <think>")

    def noting(model, **inputs):
        prompts.extend(inputs["input_ids"].tolist())
        return generate(model, **inputs)

    monkeypatch.setattr(four_titles, "write_model", write_thinker)
    monkeypatch.setattr(LlamaForCausalLM, "generate", noting)
    (step,) = four_titles.training_log(tmp_path, ADAPTER | {"grpo": GRPO, "max_steps": 1})
    assert step["metric"] == 0
    assert AutoTokenizer.from_pretrained(tmp_path / "tiny").decode(prompts[0][-2]) == "Dune"
