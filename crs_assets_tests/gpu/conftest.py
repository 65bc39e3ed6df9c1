"""`make test-gpu`: each path that uses a GPU, compared with the CPU. Nothing is downloaded."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import pytest
import torch

from crs_assets_tests.support.devices import hide_the_gpus, run_on, run_without_a_gpu

# cuDNN's recurrent layers would round float32 to TF32, which has three decimal digits.
os.environ["NVIDIA_TF32_OVERRIDE"] = "0"


@pytest.fixture(scope="session")
def on_gpu():
    """Calls a function on the GPU, or on the CPU if there is none."""
    return partial(run_on, "cuda" if torch.cuda.is_available() else "cpu")


@pytest.fixture(scope="session")
def on_cpu():
    """Calls a function in a process that sees no GPU, since libraries remember their device."""
    with ProcessPoolExecutor(1, get_context("spawn"), hide_the_gpus) as process:
        yield lambda *call: process.submit(run_without_a_gpu, *call).result()


def pytest_markeval_namespace():
    return {"torch": torch}


def pytest_terminal_summary(terminalreporter):
    if torch.cuda.is_available():
        name = torch.cuda.get_device_name()
        terminalreporter.line(f"The GPU was {name}, with torch {torch.__version__}.", bold=True)
    else:
        terminalreporter.line(
            f"NO GPU WAS TESTED. torch {torch.__version__} finds no NVIDIA GPU here, so the CPU "
            "was compared with itself. That proves nothing about a GPU.",
            yellow=True,
            bold=True,
        )
