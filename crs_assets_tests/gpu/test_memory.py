"""Work gives the GPU's memory back: when it ends, and when the memory has really run out."""

from contextlib import contextmanager

import pytest
import torch

from crs_assets.core.hardware import free_gpu_memory
from crs_assets.core.machine import Machine
from crs_assets.errors import CrsError
from crs_assets_tests.support import networks
from crs_assets_tests.support.building import builder_in, make
from crs_assets_tests.support.devices import needs_a_gpu
from crs_assets_tests.support.four_titles import ADAPTER, GRPO, training_log
from crs_assets_tests.support.random_models import replies_of, write_random_model
from crs_assets_tests.support.workspace import Workspace

pytestmark = needs_a_gpu

MB = 2**20
HELLO = [[{"role": "user", "content": "hello"}]]
# Each has weights of 100 to 200 MB, so it starts within 256 MB and then runs out.
WIDE = {
    "kbrd": {"width": 5000, "epochs": 1},
    "sasrec": {"settings": {"hidden_size": 2048, "epochs": 1}},
}
WIDE_ADAPTER = ADAPTER | {"rank": 120_000, "max_steps": 2, "four_bit": False}


def held():
    """The bytes of this process's tensors, apart from the scratch space that cuBLAS keeps."""
    torch._C._cuda_clearCublasWorkspaces()
    return torch.cuda.memory_allocated()


@contextmanager
def giving_back(megabytes=None):
    """Caps the GPU's memory, and checks that a good part was used and that none is still held."""
    free_gpu_memory()
    before = held()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    reserved = torch.cuda.memory_reserved()
    if megabytes:
        cap = reserved + megabytes * MB
        torch.cuda.set_per_process_memory_fraction(cap / torch.cuda.mem_get_info()[1])
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.max_memory_allocated() - before > 90 * MB
    assert torch.cuda.memory_reserved() - reserved < 90 * MB
    assert held() - before < MB


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    workspace = Workspace.with_small_study(tmp_path_factory.mktemp("tastes"))
    networks.write_corpus(workspace.folder)
    return workspace


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """The folder of a language model of 100 MB."""
    return write_random_model(tmp_path_factory.mktemp("large"), intermediate_size=2**17)


def fit(workspace, name):
    models = {name: {"backend": "baseline", "model": name}}
    study = workspace.write(
        name=name, dataset=networks.DATASET, baselines={name: WIDE[name]}, models=models
    )
    make(builder_in(workspace, study), ("baselines", name))


@pytest.mark.parametrize("name", WIDE)
def test_a_recommender_that_runs_out_says_so_and_then_trains_with_room(corpus, name):
    with giving_back(256), pytest.raises(CrsError, match=f"memory while training {name}") as kept:
        fit(corpus, name)
    assert "batch_size`" in str(kept.value)
    with giving_back():
        fit(corpus, name)


@pytest.mark.parametrize("more", [{}, {"grpo": GRPO}], ids=["lora", "grpo"])
def test_an_adapter_that_runs_out_says_so_and_then_trains_with_room(tmp_path, more):
    with giving_back(256), pytest.raises(CrsError, match="memory while training an") as kept:
        training_log(tmp_path, WIDE_ADAPTER | more)
    assert "`accumulation`" in str(kept.value)
    with giving_back():
        training_log(tmp_path, WIDE_ADAPTER | more)


@pytest.mark.parametrize("n_words", [0, 500], ids=["loading", "answering"])
def test_a_language_model_that_runs_out_says_so(large, home, n_words):
    machine, prompt = Machine(home), [{"role": "user", "content": "a " * n_words}]
    with giving_back(256 if n_words else 110):
        with pytest.raises(CrsError, match="ran out of memory on the GPU") as kept:
            replies_of(machine, [prompt], model=str(large), max_tokens=2)
        machine.release()
    assert "`batch_size`" in str(kept.value)


def test_a_second_language_model_takes_the_place_of_the_first(large, home):
    machine, sizes = Machine(home), []
    with giving_back():
        before = held()
        for dtype in ("float32", "bfloat16"):
            (reply,) = replies_of(machine, HELLO, model=str(large), dtype=dtype, max_tokens=2)
            assert reply.error is None
            sizes.append((held() - before) / MB)
        machine.release()
    assert sizes == pytest.approx([96, 48], abs=1)
