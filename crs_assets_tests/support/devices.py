"""Runs a function on the GPU or on the CPU, and checks that its layers really ran there."""

import os
from contextlib import contextmanager
from unittest.mock import patch

import pytest
import torch
from torch.nn.modules.module import register_module_forward_pre_hook

# As text it is evaluated only by pytest, so that importing this module looks for no GPU.
needs_a_gpu = pytest.mark.skipif("not torch.cuda.is_available()", reason="needs a GPU")


def hide_the_gpus():
    """Call this in a new process, before torch has looked for a GPU."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""


def run_without_a_gpu(function, *arguments):
    assert not torch.cuda.is_available()
    with _without_apples_gpu():
        return function(*arguments)


def run_on(device, function, *arguments):
    """Calls the function, which chooses its own device. Fails if any layer ran on another."""
    used = set()

    def note(layer, inputs):
        used.update(weights.device.type for weights in layer.parameters(recurse=False))

    with register_module_forward_pre_hook(note), _without_apples_gpu():
        result = function(*arguments)
    assert used == {device}, f"The layers were to run on {device}, and ran on {sorted(used)}."
    return result


@contextmanager
def _without_apples_gpu():
    """Decoding and embedding would take it, and no variable hides it."""
    with (
        patch.object(torch.mps, "is_available", lambda: False),
        patch.object(torch.backends.mps, "is_available", lambda: False),
    ):
        yield


def assert_close(ours, of_the_cpu, tolerance=1e-4):
    """Compares numbers, allowing an error of `tolerance` times the largest of them.

    float32 rounds at 1e-7, and devices sum in different orders. A few layers make that about 1e-6,
    while a wrong mask or a lost weight moves the numbers by a tenth or more.
    """
    ours, of_the_cpu = (torch.tensor(each, dtype=torch.double) for each in (ours, of_the_cpu))
    largest = of_the_cpu[of_the_cpu.isfinite()].abs().max().item()
    assert largest > 0, "There is nothing but zeros to compare."
    torch.testing.assert_close(ours, of_the_cpu, rtol=0, atol=tolerance * largest)
