"""The `transformers` backend. It samples with Python's generator, which no device changes."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from crs_assets.core.machine import Machine
from crs_assets.core.settings.fields import Weights
from crs_assets.core.storage.home import Home
from crs_assets.llm.local.decoding import log_likelihoods
from crs_assets.llm.local.loading import loaded_model
from crs_assets.llm.local.runners import runner_for
from crs_assets.llm.prompts import object_schema, with_choices, with_schema
from crs_assets_tests.support import films
from crs_assets_tests.support.devices import assert_close, needs_a_gpu, run_on
from crs_assets_tests.support.random_models import replies_of, write_random_model

ARCHITECTURES = {
    "llama": {},
    "gemma2": {"sliding_window": 9, "head_dim": 8, "attn_logit_softcapping": 2.0},
    "lfm2": {"layer_types": ["conv", "full_attention"]},  # It takes the runner for one row.
}
TITLES = list(films.TITLES.values())
N_PROMPTS = 8


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for kind, settings in ARCHITECTURES.items():
        write_random_model(folder / kind, kind, **settings)
    return folder


def prompt(number, decoding):
    """Prompts differ in length, so that a batch is padded."""
    messages = [{"role": "user", "content": f"I loved {' and '.join(TITLES[: number + 1])}."}]
    if decoding == "schema":
        return with_schema(messages, object_schema(title={"enum": TITLES}))
    return messages if decoding == "free" else with_choices(messages, decoding, TITLES[number:][:4])


def answers(model, decoding, temperature):
    settings = {"model": str(model), "temperature": temperature}
    settings |= {"max_tokens": 12 if decoding == "free" else 120}
    with TemporaryDirectory() as folder:  # A new ledger, which has no answer yet.
        machine = Machine(Home(Path(folder)))
        replies = replies_of(machine, [prompt(n, decoding) for n in range(N_PROMPTS)], **settings)
        machine.release()
    assert [reply.error for reply in replies] == [None] * N_PROMPTS
    return [reply.text for reply in replies]


@pytest.mark.parametrize("kind", ARCHITECTURES)
@pytest.mark.parametrize(
    ("decoding", "temperature"),
    [("free", 0), ("free", 0.7), ("constrained", 0), ("schema", 0.7), ("likelihood", 0)],
)
def test_the_answers_are_the_cpus(models, on_gpu, on_cpu, kind, decoding, temperature):
    ours, theirs = (on(answers, models / kind, decoding, temperature) for on in (on_gpu, on_cpu))
    assert len(set(theirs)) > 2
    # Rounding may decide a near tie, and so change one answer. A fault changes most of them.
    assert sum(a != b for a, b in zip(ours, theirs, strict=True)) <= 1, (ours, theirs)


def likelihoods(model, dtype, device=None):
    runner = runner_for(loaded_model(Weights(model.name, model), None, dtype, device, None))
    texts = [[9, 8, 7], [5], [9, 2], [1, 2, 3, 4]]
    return type(runner), log_likelihoods(runner, runner.prefill(list(range(20, 35))), texts, 3)


@pytest.mark.parametrize("kind", ARCHITECTURES)
@pytest.mark.parametrize(
    # The halves round at 1e-3 and 8e-3, in each of a few layers.
    ("dtype", "tolerance"),
    [("float32", 1e-4), ("float16", 1e-2), ("bfloat16", 5e-2)],
)
def test_likelihoods_are_the_cpus_in_float32(models, on_gpu, on_cpu, kind, dtype, tolerance):
    runner, ours = on_gpu(likelihoods, models / kind, dtype)
    cpus_runner, theirs = on_cpu(likelihoods, models / kind, "float32")
    assert runner is cpus_runner, "The batched runner has failed its self-test."
    assert_close(ours, theirs, tolerance)


@needs_a_gpu
@pytest.mark.parametrize("kind", ARCHITECTURES)
@pytest.mark.parametrize(("device", "used"), [("auto", "cuda"), ("cuda:0", "cuda"), ("cpu", "cpu")])
def test_a_named_device_is_used(models, on_cpu, kind, device, used):
    runner, ours = run_on(used, likelihoods, models / kind, "float32", device)
    cpus_runner, theirs = on_cpu(likelihoods, models / kind, "float32")
    assert runner is cpus_runner
    assert_close(ours, theirs)
