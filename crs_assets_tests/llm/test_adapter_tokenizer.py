"""Adapters that bring a chat template or tokens of their own."""

import json
from pathlib import Path

import pytest
import torch
from peft import LoraConfig, get_peft_model
from pydantic import TypeAdapter
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from crs_assets.core.settings.fields import Weights
from crs_assets.errors import InputError
from crs_assets.llm.chat_template import ChatTemplate
from crs_assets.llm.language_model import known_by_weights
from crs_assets.study.components.kinds import ModelEntry
from crs_assets_tests.support.tiny_model import random_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:peft")
WORDS = ["<unk>", "<s>", "</s>", *(f"w{n}" for n in range(61))]
PLAIN = "{% for m in messages %}{{ m.content }} {% endfor %}"
OWN = PLAIN + "w7 w8 w9"
WITH_NEW_TOKEN = PLAIN + "<rec>"
ASKED = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "w1 w2"}]


def tokenizer_with(template, added=()):
    words = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, eos_token="</s>")
    tokenizer.add_tokens(list(added))
    tokenizer.chat_template = template
    return tokenizer


@pytest.fixture
def trained(tmp_path):
    """Save a model and an adapter, and get a study's settings and the model as it was trained."""

    def trained(tokenizer=None, n_rows=None, n_models_rows=64, tied=True, saves="auto", **lora):
        model = random_model(vocab_size=n_models_rows, tie_word_embeddings=tied)
        for part in (model, tokenizer_with(PLAIN)):
            part.save_pretrained(tmp_path / "model")
        model.name_or_path = str(tmp_path / "model")
        if n_rows:
            model.resize_token_embeddings(n_rows, mean_resizing=False)
        adapted = get_peft_model(model, LoraConfig(**{"target_modules": ["q_proj"]} | lora))
        for weights in filter(lambda weights: weights.requires_grad, adapted.parameters()):
            torch.nn.init.normal_(weights, std=0.5)
        adapted.save_pretrained(tmp_path / "lora", save_embedding_layers=saves)
        if tokenizer:
            tokenizer.save_pretrained(tmp_path / "lora")
        folders = {"model": str(tmp_path / "model"), "adapter": str(tmp_path / "lora")}
        return {"backend": "transformers", "max_tokens": 6, **folders}, adapted.eval()

    return trained


def generated(model, tokenizer):
    prompt = tokenizer.apply_chat_template(ASKED, return_tensors="pt")["input_ids"]
    written = model.generate(input_ids=prompt, max_new_tokens=6, do_sample=False)[0]
    return tokenizer.decode(written[prompt.shape[1] :], skip_special_tokens=True), prompt.shape[1]


@pytest.mark.parametrize(
    ("template", "added", "training"),
    [
        (OWN, [], {}),
        (OWN, ["<pad>"], {}),
        (PLAIN, [], {"n_models_rows": 72, "n_rows": 64}),
        (WITH_NEW_TOKEN, ["<rec>"], {"n_rows": 65}),
        (WITH_NEW_TOKEN, ["<rec>"], {"n_rows": 72, "modules_to_save": ["embed_tokens", "lm_head"]}),
        (
            WITH_NEW_TOKEN,
            ["<rec>"],
            {"n_rows": 65, "tied": False, "target_modules": ["embed_tokens"]},
        ),
        (WITH_NEW_TOKEN, ["<rec>"], {"n_rows": 65, "trainable_token_indices": [64]}),
        (
            WITH_NEW_TOKEN,
            ["<rec>"],
            {"n_rows": 65, "trainable_token_indices": [64], "saves": False},
        ),
    ],
)
def test_an_adapter_answers_as_it_did_in_training(ask, trained, template, added, training):
    settings, model = trained(tokenizer := tokenizer_with(template, added), **training)
    (reply,) = ask(settings, prompts=["w1 w2"])
    assert (reply.text, reply.prompt_tokens) == generated(model, tokenizer)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("chat_template.jinja", OWN),
        ("tokenizer_config.json", json.dumps({"chat_template": OWN})),
        (
            "tokenizer_config.json",
            json.dumps({"chat_template": [{"name": "default", "template": OWN}]}),
        ),
    ],
)
def test_a_template_without_a_vocabulary_is_used_even_if_the_model_has_none(
    tmp_path, name, content
):
    tokenizer_with(None).save_pretrained(tmp_path / "model")
    (tmp_path / name).write_text(content)
    chat = ChatTemplate(Weights("m", tmp_path / "model"), None, {}, Weights("lora", tmp_path))
    assert chat.tokenizer.decode(chat.tokens(ASKED[1:])) == "w1 w2 w7 w8 w9"


def test_an_adapter_on_the_hub_brings_its_template_too(tmp_path, monkeypatch):
    tokenizer_with(PLAIN).save_pretrained(tmp_path / "model")
    tokenizer_with(OWN).save_pretrained(tmp_path / "cached")
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: tmp_path / "cached")
    chat = ChatTemplate(Weights("m", tmp_path / "model"), None, {}, Weights("org/own-template"))
    assert chat.tokenizer.chat_template == OWN


def test_an_adapter_that_cannot_be_had_has_an_identity_and_makes_no_call(
    tmp_path, home, monkeypatch
):
    def offline(*arguments, **options):
        raise OSError("No connection.")

    tokenizer_with(PLAIN).save_pretrained(tmp_path)
    chat = ChatTemplate(Weights("m", tmp_path), None, {}, Weights("org/out-of-reach"))
    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    assert chat.adapters_identity(home) == {}
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: tmp_path)
    with pytest.raises(InputError, match="No connection"):
        chat.tokens(ASKED)


@pytest.mark.parametrize("backend", ["transformers", "vllm"])
def test_only_an_own_template_or_own_tokens_make_new_calls(trained, machine, backend):
    settings, _ = trained()

    def identity_with(tokenizer):
        if tokenizer:
            tokenizer.save_pretrained(settings["adapter"])
        spec = TypeAdapter(ModelEntry).validate_python(settings | {"backend": backend})
        adapter = known_by_weights(spec.adapter, machine.home)
        return spec.model_copy(update={"adapter": adapter}).open(machine).identity

    bare = identity_with(None)
    assert "adapter_tokenizer" not in bare
    assert identity_with(tokenizer_with(PLAIN)) == bare
    changed = [tokenizer_with(OWN), tokenizer_with(OWN + " w1"), tokenizer_with(PLAIN, ["<rec>"])]
    identities = [bare, *map(identity_with, changed)]
    assert len(set(map(json.dumps, identities))) == 4


@pytest.mark.parametrize(
    ("tokenizer", "n_rows", "backend", "cure"),
    [
        (None, 65, "transformers", "save its tokenizer into its folder"),
        (tokenizer_with(WITH_NEW_TOKEN, ["<rec>"]), None, "transformers", "save_embedding_layers"),
        (tokenizer_with(PLAIN, ["<rec>"]), 65, "vllm", "Write `backend: transformers`"),
    ],
)
def test_added_tokens_that_cannot_be_used_name_the_cure(
    ask, events, trained, tokenizer, n_rows, backend, cure
):
    with pytest.raises(InputError, match=cure):
        ask(trained(tokenizer, n_rows)[0] | {"backend": backend})


def test_vllm_is_started_with_the_adapters_template(ask, events, trained):
    for template in (PLAIN, OWN):
        settings, _ = trained(tokenizer_with(template))
        ask(settings | {"backend": "vllm"})
    plain, own = events("started")
    assert not {"--chat-template", "--tokenizer"} & set(plain)
    assert Path(own[own.index("--chat-template") + 1]).read_text() == OWN
    assert own[own.index("--tokenizer") + 1] == settings["adapter"]
