"""The checks on which the other tests here rely, and what the driver reports."""

import pytest
import torch

from crs_assets.core.hardware import with_gpu_memory_explained
from crs_assets.errors import InputError
from crs_assets.llm.hosted.vllm_backend import _count_gpus
from crs_assets.llm.local.loading import device_named
from crs_assets_tests.support.devices import needs_a_gpu, run_on


def test_work_that_stays_on_the_cpu_does_not_pass_for_the_gpus():
    with pytest.raises(AssertionError, match=r"ran on \['cpu'\]"):
        run_on("cuda", torch.nn.Linear(1, 1), torch.ones(1))


def test_no_work_at_all_does_not_pass_either():
    with pytest.raises(AssertionError, match=r"ran on \[\]"):
        run_on("cuda", lambda: None)


@needs_a_gpu
def test_a_full_gpu_gets_the_cure():
    with pytest.raises(InputError, match="Do less"):
        with_gpu_memory_explained(lambda: torch.empty(2**42, device="cuda"), "it", "Do less.")


@needs_a_gpu
def test_the_driver_counts_the_gpus_that_torch_sees(monkeypatch):
    assert _count_gpus() == torch.cuda.device_count()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert _count_gpus() == 0


@needs_a_gpu
def test_a_gpu_that_is_not_there_is_refused():
    with pytest.raises(InputError, match="There is no device"):
        device_named(f"cuda:{torch.cuda.device_count()}")
