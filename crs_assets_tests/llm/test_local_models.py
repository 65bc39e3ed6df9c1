"""Open models whose template or architecture could give a wrong answer without any error."""

from pathlib import Path

import gguf
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from crs_assets.core.progress import silent
from crs_assets.core.settings.fields import Weights
from crs_assets.errors import InputError
from crs_assets.llm.budget import Budget
from crs_assets.llm.chat_template import ChatTemplate
from crs_assets.llm.local.runners import OwnCacheRunner, runner_for
from crs_assets.llm.local.transformers_backend import TransformersSpec
from crs_assets.llm.prompts import object_schema, with_schema
from crs_assets_tests.llm.test_adapter_tokenizer import tokenizer_with
from crs_assets_tests.support.tiny_model import random_model, write_tiny_model
from crs_assets_tests.support.tools import template_named
from crs_assets_tests.support.workspace import SMOLLM

SIZES = {"vocab_size": 64, "hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2}
SIZES |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.3}


@pytest.fixture(scope="module")
def thinker(tmp_path_factory):
    """A model whose template opens `<think>` itself."""
    folder = write_tiny_model(tmp_path_factory.mktemp("thinker"))
    (folder / "chat_template.jinja").write_text(template_named("qwen3_5_think"))
    return str(folder)


@pytest.mark.parametrize("backend", ["transformers", "vllm"])
def test_thinking_that_is_cut_off_is_no_answer(ask, events, thinker, backend):
    model = {"backend": backend, "model": thinker, "max_tokens": 1}
    (cut,) = ask(model)
    (plain,) = ask(model | {"template_arguments": {"enable_thinking": False}})
    assert (cut.text, bool(cut.thinking)) == ("", True)
    assert (bool(plain.text), plain.thinking) == (True, None)


def test_a_template_writes_the_same_date_every_day():
    template = ChatTemplate(Weights(SMOLLM), None)
    template.tokenizer.chat_template = template_named("llama3_2")
    prompt = template.tokenizer.decode(template.tokens([{"role": "user", "content": "Hi"}]))
    assert "Today Date: 01 Jan 2026" in prompt


def test_vllm_gets_a_template_with_that_date(ask, events, tmp_path):
    tokenizer_with("{{ strftime_now('%Y') }}").save_pretrained(tmp_path / "model")
    ask({"backend": "vllm", "model": str(tmp_path / "model")})
    (words,) = events("started")
    assert Path(words[words.index("--chat-template") + 1]).read_text() == '{{ "2026" }}'


def test_llama_cpp_gets_a_template_with_that_date(ask, events, tmp_path):
    writer = gguf.GGUFWriter(tmp_path / "m.gguf", "llama")
    writer.add_chat_template("{{ strftime_now('%d %B %Y') }}")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    ask({"backend": "llamacpp", "model": str(tmp_path / "m.gguf")})
    (words,) = events("started")
    given = Path(words[words.index("--chat-template-file") + 1])
    assert given.read_text() == '{{ "01 January 2026" }}'


def test_a_long_prompt_does_not_rescale_the_others_of_its_batch(ask, tmp_path):
    rope = {"rope_type": "longrope", "rope_theta": 1e4, "original_max_position_embeddings": 64}
    rope |= {"short_factor": [1.0] * 4, "long_factor": [9.0] * 4, "factor": 128.0}
    random_model(rope_parameters=rope, initializer_range=1.0).save_pretrained(tmp_path / "m")
    AutoTokenizer.from_pretrained(SMOLLM).save_pretrained(tmp_path / "m")
    model = {"backend": "transformers", "model": str(tmp_path / "m"), "max_tokens": 12}
    (alone,) = ask(model | {"seed": 1}, prompts=["Hello"])
    together, _ = ask(model, prompts=["Hello", "word " * 100])
    assert together.text == alone.text


def test_a_window_that_only_a_mask_applies_is_kept():
    torch.manual_seed(0)
    config = AutoConfig.for_model("phimoe", **SIZES, sliding_window=12, num_local_experts=2)
    model, prompt = AutoModelForCausalLM.from_config(config).eval(), list(range(3, 40))
    expected = model(torch.tensor([prompt])).logits[0, -1]
    assert torch.allclose(runner_for(model).prefill(prompt).logits, expected, atol=1e-3)


def test_the_fallback_runner_computes_only_the_last_logits():
    model, lengths = random_model(), []
    model.lm_head.register_forward_hook(lambda layer, given, out: lengths.append(out.shape[1]))
    OwnCacheRunner(model).prefill(list(range(30)))
    assert lengths == [1]


def test_a_learned_prompt_is_refused_as_an_adapter(ask, thinker, tmp_path):
    from peft import PromptTuningConfig, get_peft_model

    config = PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    get_peft_model(random_model(), config).save_pretrained(tmp_path / "tuned")
    with pytest.raises(InputError, match="is a learned prompt"):
        ask({"backend": "transformers", "model": thinker, "adapter": str(tmp_path / "tuned")})


def test_a_schema_that_nothing_fits_is_no_full_context(machine, thinker):
    spec = TransformersSpec(backend="transformers", model=thinker)
    model = spec.live(spec.open(machine), machine, Budget(machine.home, "test", None), "main")
    schema = object_schema(year={"type": "integer", "minimum": 2, "maximum": 1})
    prompt = with_schema([{"role": "user", "content": "Hi"}], schema)
    ((_, reply),) = model.ask([lambda: prompt], 1, silent)
    assert ("cannot be held to the schema" in reply.error, reply.is_too_long) == (True, False)
