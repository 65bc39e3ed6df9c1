"""An adapter's training fits into memory, says what to do if it does not, and gives it back."""

import weakref
from types import SimpleNamespace

import pytest
import torch
from transformers import LlamaConfig, LlamaForCausalLM, Trainer

from crs_assets.errors import CrsError
from crs_assets.finetuning import pieces, training
from crs_assets_tests.support.four_titles import ADAPTER, GRPO, column, training_log

BY_GRPO = ADAPTER | {"grpo": GRPO, "max_steps": 3, "accumulation": 2}


@pytest.fixture
def rows(monkeypatch):
    """The number of sequences in each call of `generate`."""
    generate, rows = LlamaForCausalLM.generate, []

    def counting(model, **inputs):
        rows.append(len(inputs["input_ids"]))
        return generate(model, **inputs)

    monkeypatch.setattr(LlamaForCausalLM, "generate", counting)
    return rows


def test_a_step_in_pieces_learns_what_a_whole_one_does(tmp_path, monkeypatch, rows):
    whole = training_log(tmp_path / "whole", BY_GRPO)
    assert rows == [32] * 3
    rows.clear()
    monkeypatch.setattr(pieces, "free_memory", lambda: 0)
    split = training_log(tmp_path / "split", BY_GRPO)
    assert rows == [16] * 6
    assert column(split, "reward") == pytest.approx(column(whole, "reward"))
    assert column(split, "kl") == pytest.approx(column(whole, "kl"), rel=1e-3, abs=1e-7)
    assert whole[-1]["kl"] > 1e-4


def test_long_prompts_make_smaller_pieces():
    assert [pieces.rows_in_a_piece(40, n) for n in (300, 4096 + 256, 10**6)] == [40, 11, 1]


def test_a_step_is_whole_only_on_a_cpu_with_room_for_it(monkeypatch):
    config = LlamaConfig(num_key_value_heads=8, intermediate_size=14336)
    llama_8b = SimpleNamespace(config=config, dtype=torch.float32)
    monkeypatch.setattr(pieces, "free_memory", lambda: 10**10)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert pieces.is_left_whole(llama_8b, 1000, 4)
    assert not pieces.is_left_whole(llama_8b, 2000, 4)  # Its activations take 11.5 GB.
    assert not pieces.is_left_whole(llama_8b, 1000, 40)  # Its keys and values take 10.5 GB.
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert not pieces.is_left_whole(llama_8b, 1, 1)


@pytest.fixture
def weights_held(monkeypatch):
    """Whether the model's weights were still referred to, each time the GPU's cache was emptied."""
    load, weights, held = training.trainable_model, [], []

    def loading(*arguments):
        model = load(*arguments)
        weights.extend(map(weakref.ref, model.parameters()))
        return model

    monkeypatch.setattr(training, "trainable_model", loading)
    monkeypatch.setattr(
        torch.cuda, "empty_cache", lambda: held.append(any(w() is not None for w in weights))
    )
    return held


@pytest.mark.parametrize("adapter", [ADAPTER, BY_GRPO], ids=["supervised", "grpo"])
def test_the_model_is_freed_after_training(tmp_path, weights_held, adapter):
    training_log(tmp_path, adapter | {"max_steps": 1})
    assert weights_held[-1] is False


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        (torch.OutOfMemoryError, "CUDA out of memory. Tried to", "GPU ran out.*Lower `batch_size`"),
        (CrsError, "The loss is no longer a number.", "no longer a number"),
    ],
)
def test_a_failed_training_says_why_and_frees_the_model(
    tmp_path, monkeypatch, weights_held, kind, text, message
):
    def failing(*arguments, **named):
        raise kind(text)

    monkeypatch.setattr(Trainer, "compute_loss", failing)
    with pytest.raises(CrsError, match=message):
        training_log(tmp_path, ADAPTER)
    assert weights_held[-1] is False
