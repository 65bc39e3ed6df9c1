"""The probabilities of an answer's first token, from each kind of backend."""

import math

import pytest
from pydantic import TypeAdapter

from crs_assets.errors import InputError
from crs_assets.llm.budget import Budget
from crs_assets.llm.forms import prompt_of
from crs_assets.llm.probabilities import WrittenToken, opening_probabilities, tokens_in
from crs_assets.study.components.kinds import ModelEntry
from crs_assets_tests.support.gateway import answer, error, with_logprobs
from crs_assets_tests.support.llama_cpp import real_program, smollm_gguf
from crs_assets_tests.support.workspace import SMOLLM

QUESTION = "How many eyes has a cat? Answer with one digit."


@pytest.fixture
def ask_once(machine):
    def ask_once(settings, probabilities=True):
        spec = TypeAdapter(ModelEntry).validate_python(settings | {"max_tokens": 2})
        model = spec.live(spec.open(machine), machine, Budget(machine.home, "test", None), "main")
        prompt = prompt_of(QUESTION, probabilities=probabilities)
        return model.ask([prompt.copy], 1, lambda *progress: None)[0][1]

    return ask_once


def written(*texts):
    """Tokens whose only rival tells their place."""
    return [WrittenToken(text, [(f"at {n}", -1.0)]) for n, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("tokens", "text", "place"),
    [
        (["2", "<|im_end|>"], "2", 0),
        (["▁", "**", "2", "**"], " **2**", 2),
        (["<think>", "\n\n", "</think>", "\n\n", "2"], "2", 4),
        (["<think>", "2", " or", " 1", "</think>", "2", "."], "2.", 5),
        (["Grade", ":", " 2"], "Grade: 2", 0),
    ],
)
def test_the_answer_opens_after_thinking_and_markup(tokens, text, place):
    assert list(opening_probabilities(written(*tokens), text)) == [f"at {place}"]


@pytest.mark.parametrize(
    "logprobs",
    [
        None,
        {"content": None},
        {"content": [{"token": "2", "logprob": -0.1, "top_logprobs": []}]},
        {"content": [{"token": "2", "top_logprobs": [{"token": "2", "logprob": None}]}]},
        {"content": [{"token": "2", "top_logprobs": [{"token": t, "logprob": 0} for t in "12"]}]},
        {"content": [{"token": "1", "top_logprobs": [{"token": "1", "logprob": -0.1}]}]},
    ],
)
def test_what_is_no_distribution_of_this_answer_is_not_taken_for_one(logprobs):
    assert opening_probabilities(tokens_in({"logprobs": logprobs}), "2") is None


def test_a_servers_probabilities_are_added_up_and_kept_in_the_ledger(ask_once, hosted, gateway):
    gateway.script = lambda seen: with_logprobs(answer("2"), {"2": 0.5, " 2": 0.2, "1": 0.1})
    assert ask_once(hosted).probabilities == pytest.approx({"2": 0.7, "1": 0.1})
    assert ask_once(hosted).probabilities == pytest.approx({"2": 0.7, "1": 0.1})
    assert ask_once(hosted, probabilities=False).probabilities is None
    with_them, without = (seen.body for seen in gateway.seen)
    assert with_them == without | {"logprobs": True, "top_logprobs": 20}


@pytest.mark.parametrize("status", [400, 403])
def test_a_server_that_refuses_them_is_asked_without(ask_once, hosted, gateway, status):
    refusal = error(status, "You are not allowed to request logprobs from this model")
    gateway.script = lambda seen: refusal if "logprobs" in seen.body else answer("2")
    reply = ask_once(hosted)
    assert (reply.text, reply.probabilities, len(gateway.seen)) == ("2", None, 2)


def test_they_do_not_go_with_a_schema():
    with pytest.raises(InputError, match="plain answer"):
        prompt_of(QUESTION, schema={"type": "integer"}, probabilities=True)


def reference(model):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model)
    chat = tokenizer.apply_chat_template(
        prompt_of(QUESTION), add_generation_prompt=True, return_tensors="pt"
    )
    with torch.inference_mode():
        logits = AutoModelForCausalLM.from_pretrained(model).float()(**chat).logits[0, -1]
    return tokenizer.decode([int(logits.argmax())]).strip(), math.exp(logits.log_softmax(-1).max())


def test_those_of_a_local_model_are_its_own(ask_once, tiny_model):
    token, probability = reference(tiny_model)
    found = ask_once({"backend": "transformers", "model": tiny_model}).probabilities
    assert found[token] == pytest.approx(probability, rel=1e-3)


@pytest.mark.system
def test_those_of_llama_cpp_are_near_those_of_transformers(ask_once, monkeypatch):
    monkeypatch.setenv("PATH", str(real_program().parent), prepend=":")
    served = {"backend": "llamacpp", "model": str(smollm_gguf()), "threads": 1, "concurrency": 1}
    token, probability = reference(SMOLLM)
    assert ask_once(served).probabilities[token] == pytest.approx(probability, abs=0.05)
