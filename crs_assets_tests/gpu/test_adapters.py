"""LoRA and GRPO. Without dropout and noise, a training takes the same steps on any device."""

from importlib.util import find_spec
from unittest.mock import patch

import pytest
import torch

from crs_assets.core.settings.fields import Weights
from crs_assets.finetuning import training
from crs_assets.llm.local.loading import loaded_model
from crs_assets_tests.support.devices import assert_close, needs_a_gpu, run_on
from crs_assets_tests.support.four_titles import ADAPTER, GRPO, column, training_log
from crs_assets_tests.support.workspace import Workspace

SUPERVISED = ADAPTER | {"answer": "targets", "neftune": 0, "accumulation": 2, "max_steps": 8}
BY_GRPO = ADAPTER | {"grpo": GRPO, "accumulation": 2, "max_steps": 4}
# Each of Adam's steps carries the rounding errors of those before it.
AFTER_TRAINING = 2e-3


def trained(folder, adapter, precision, saves_memory):
    """Trains in this precision. `saves_memory` recomputes activations, as a GPU always does."""
    arguments = training._arguments
    recomputing = {"activation_checkpointing": True} if saves_memory else {}
    with (
        patch.object(training, "precision_for", lambda spec: precision),
        patch.object(training, "_arguments", lambda *given: arguments(*given) | recomputing),
    ):
        return training_log(folder, adapter)


def logits(folder, device=None):
    adapter = Weights("own", Workspace(folder).home.adapter("toy", "own"))
    model = loaded_model(Weights("tiny", folder / "tiny"), None, "float32", device, adapter)
    return model(torch.tensor([[5, 40, 70, 1]], device=model.device)).logits.tolist()


def test_lora_has_the_cpus_losses_and_gives_its_model(tmp_path, on_gpu, on_cpu):
    ours = on_gpu(trained, tmp_path / "gpu", SUPERVISED, "float32", True)
    theirs = on_cpu(trained, tmp_path / "cpu", SUPERVISED, "float32", False)
    assert theirs[-1]["loss"] < 0.9 * theirs[0]["loss"]
    assert_close(column(ours, "loss"), column(theirs, "loss"), AFTER_TRAINING)
    merged = on_gpu(logits, tmp_path / "gpu"), on_cpu(logits, tmp_path / "cpu")
    assert_close(*merged, 5 * AFTER_TRAINING)


def test_grpo_has_the_cpus_rewards_and_moves_as_far(tmp_path, on_gpu, on_cpu):
    ours = on_gpu(trained, tmp_path / "gpu", BY_GRPO, "float32", True)
    theirs = on_cpu(trained, tmp_path / "cpu", BY_GRPO, "float32", False)
    for name in ("reward", "kl"):
        assert_close(column(ours, name), column(theirs, name), AFTER_TRAINING)


def skip_unless_it_can(precision):
    has_gpu = torch.cuda.is_available()
    if has_gpu and not torch.cuda.is_bf16_supported(including_emulation=False):
        pytest.skip("this GPU has no bfloat16, so it trains in float32")
    if precision == "4-bit" and not (has_gpu and find_spec("bitsandbytes")):
        pytest.skip("4-bit training needs a GPU, and the extra `four-bit`")


@pytest.mark.parametrize(("precision", "tolerance"), [("bfloat16", 0.05), ("4-bit", 0.25)])
def test_lora_in_a_lower_precision_stays_near(tmp_path, on_gpu, on_cpu, precision, tolerance):
    """bfloat16 rounds a weight by up to 0.4%, and four bits by about a tenth."""
    skip_unless_it_can(precision)
    ours = on_gpu(trained, tmp_path / "gpu", SUPERVISED, precision, True)
    theirs = on_cpu(trained, tmp_path / "cpu", SUPERVISED, "float32", False)
    assert ours[-1]["loss"] < 0.9 * ours[0]["loss"]
    assert_close(column(ours, "loss"), column(theirs, "loss"), tolerance)
    assert_close(*(on(logits, tmp_path / "gpu") for on in (on_gpu, on_cpu)))


@pytest.mark.parametrize("precision", ["bfloat16", "4-bit"])
def test_grpo_in_a_lower_precision_learns(tmp_path, on_gpu, precision):
    """Rounding changes the samples, so no step can be compared. Guessing scores about a third."""
    skip_unless_it_can(precision)
    log = on_gpu(trained, tmp_path, BY_GRPO | {"max_steps": 12}, precision, True)
    assert sum(column(log, "metric")[-3:]) / 3 > 0.7


@needs_a_gpu
def test_a_model_on_the_cpu_merges_its_adapter_without_the_gpu(tmp_path, on_gpu):
    on_gpu(trained, tmp_path, SUPERVISED, "float32", True)
    before = torch.cuda.memory_stats()["allocation.all.allocated"]
    ours = run_on("cpu", logits, tmp_path, "cpu")
    assert torch.cuda.memory_stats()["allocation.all.allocated"] == before
    assert_close(on_gpu(logits, tmp_path), ours)


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "4-bit"])
def test_an_interrupted_adapter_goes_on_to_the_same_losses(tmp_path, on_gpu, precision):
    if precision != "float32":
        skip_unless_it_can(precision)
    adapter, steps = SUPERVISED | {"checkpoint_steps": 4}, []
    whole = on_gpu(trained, tmp_path / "whole", adapter, precision, True)

    def stop_once(step, *rest):
        steps.append(step)
        if len(steps) == 6:
            raise KeyboardInterrupt

    reporting_to = training._reporting_to
    with patch.object(training, "_reporting_to", lambda progress: reporting_to(stop_once)):
        with pytest.raises(KeyboardInterrupt):
            trained(tmp_path / "cut", adapter, precision, True)
        resumed = on_gpu(trained, tmp_path / "cut", adapter, precision, True)
    assert steps == [1, 2, 3, 4, 5, 6, 5, 6, 7, 8]
    assert_close(column(resumed, "loss"), column(whole, "loss"), AFTER_TRAINING)
