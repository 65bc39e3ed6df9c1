"""The checks on which the other tests here rely, and a real lack of GPU memory."""

import pytest
import torch

from crs_assets.core.hardware import with_gpu_memory_explained
from crs_assets.errors import InputError
from crs_assets_tests.support.devices import run_on


def test_work_that_stays_on_the_cpu_does_not_pass_for_the_gpus():
    with pytest.raises(AssertionError, match=r"ran on \['cpu'\]"):
        run_on("cuda", torch.nn.Linear(1, 1), torch.ones(1))


def test_no_work_at_all_does_not_pass_either():
    with pytest.raises(AssertionError, match=r"ran on \[\]"):
        run_on("cuda", lambda: None)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU to fill")
def test_a_full_gpu_gets_the_cure():
    with pytest.raises(InputError, match="Do less"):
        with_gpu_memory_explained(lambda: torch.empty(2**42, device="cuda"), "it", "Do less.")
