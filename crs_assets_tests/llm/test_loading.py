"""Local models on hardware that the tests do not have, of which torch is told."""

import sys
import weakref
from types import SimpleNamespace

import pytest
import torch
from transformers import AutoTokenizer, LlamaConfig

from crs_assets.core.machine import Machine
from crs_assets.core.settings.fields import Weights
from crs_assets.errors import CrsError, InputError
from crs_assets.finetuning.training import precision_for
from crs_assets.llm.chat_template import ChatTemplate
from crs_assets.llm.local import loading
from crs_assets.llm.local.transformers_backend import TransformersSpec
from crs_assets.recommenders.retrievers import semantic as vector_index
from crs_assets_tests.support.random_models import replies_of, write_random_model
from crs_assets_tests.support.tiny_model import random_model
from crs_assets_tests.support.workspace import SMOLLM


def test_a_model_that_is_too_large_is_refused_before_its_weights_are_read(tmp_path, monkeypatch):
    LlamaConfig().save_pretrained(tmp_path)  # Its defaults are those of the model of 7B.
    monkeypatch.setattr(loading, "free_memory", lambda: 16e9)
    with pytest.raises(InputError, match=r"needs 27.0 GB in float32.*`dtype: bfloat16`"):
        loading.loaded_model(Weights("big", tmp_path), None, "float32", "cpu", None)


@pytest.mark.parametrize("method", ["awq", "gptq"])
def test_a_quantised_checkpoint_says_what_it_needs(tmp_path, method):
    model = random_model()
    model.config.quantization_config = {"quant_method": method, "bits": 4}
    model.save_pretrained(tmp_path)
    with pytest.raises(InputError, match=rf"quantised by {method}.*pip install.*`backend: vllm`"):
        loading.loaded_model(Weights("small", tmp_path), None, "float32", "cpu", None)


@pytest.mark.parametrize(
    ("function", "kind", "text", "message"),
    [
        ("runners._probe", torch.OutOfMemoryError, "CUDA out of memory.", "`batch_size`"),
        ("decoding.decode", torch.OutOfMemoryError, "CUDA out of memory.", "`batch_size`"),
        ("decoding.decode", RuntimeError, "MPS backend out of memory", "`batch_size`"),
        ("runners._probe", InputError, "It is refused once it is loaded.", "refused"),
    ],
)
def test_a_model_that_fails_says_why_and_its_error_does_not_hold_it(
    tmp_path, home, monkeypatch, function, kind, text, message
):
    runners, held = [], []

    def failing(runner, *arguments):
        runners.append(weakref.ref(runner))
        raise kind(text)

    monkeypatch.setattr(f"crs_assets.llm.local.{function}", failing)
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: held.append(runners[0]() is not None))
    machine, model = Machine(home), str(write_random_model(tmp_path / "model"))
    with pytest.raises(CrsError) as kept:
        replies_of(machine, [[{"role": "user", "content": "Hi"}]], model=model, max_tokens=2)
    machine.release()
    assert held[-1:] == [False] and message in str(kept.value)


def test_a_model_asks_the_hub_for_no_kernels(tmp_path):
    """On a GPU it would download them, and so could not be loaded offline."""
    weights = Weights("tiny", write_random_model(tmp_path))
    assert not loading.loaded_model(weights, None, "float32", "cpu", None).use_kernels


def test_apples_gpu_is_used_where_there_is_no_other(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.mps, "is_available", lambda: True)
    assert loading.device_named(None) == "mps"


def test_bfloat16_is_not_emulated_in_training(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation=True: including_emulation
    )
    assert precision_for(SimpleNamespace(four_bit=None)) == "float32"


def test_faiss_has_one_thread_on_macos(monkeypatch):
    threads = []
    monkeypatch.setattr(vector_index._faiss(), "omp_set_num_threads", threads.append)
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setenv("KMP_DUPLICATE_LIB_OK", "TRUE")
    vector_index._faiss()
    assert threads == [1]


def test_a_templates_arguments_reach_the_prompt_and_the_calls_identity(tmp_path, machine):
    tokenizer = AutoTokenizer.from_pretrained(SMOLLM)
    tokenizer.chat_template += "{% if enable_thinking is not false %}<think>{% endif %}"
    tokenizer.save_pretrained(tmp_path)
    prompts, identities = [], []
    for arguments in ({}, {"enable_thinking": False}):
        template = ChatTemplate(Weights("thinker", tmp_path), None, arguments)
        prompts.append(tokenizer.decode(template.tokens([{"role": "user", "content": "Hi"}])))
        settings = {"backend": "transformers", "model": SMOLLM, "template_arguments": arguments}
        identities.append(TransformersSpec.model_validate(settings).open(machine).identity)
    assert prompts[0] == prompts[1] + "<think>"
    assert identities[1] == identities[0] | {"template_arguments": arguments} != identities[0]
