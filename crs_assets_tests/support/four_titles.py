"""A study for GRPO, and a model with random weights that knows only its four titles."""

import json
from itertools import product
from random import Random
from unittest.mock import patch

import torch

from crs_assets.core.needs import Ref
from crs_assets.finetuning.files import LOSSES
from crs_assets_tests.support import films
from crs_assets_tests.support.building import builder_in, make
from crs_assets_tests.support.workspace import Workspace

WORDS = ("Amber", "Birch", "Coral", "Dune")
ADAPTER = {"base": "./tiny", "pool": "all", "batch_size": 2, "accumulation": 1, "dropout": 0}
ADAPTER |= {"learning_rate": 0.02, "max_steps": 12, "checkpoint_steps": 8, "rank": 4}
GRPO = {"reward": "recall_10", "samples": 8, "max_tokens": 1}
MODEL = {"backend": "transformers", "model": "./tiny", "max_tokens": 1}


def write_model(folder):
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    in_any_case = (
        "".join(w) for word in WORDS for w in product(*((c.lower(), c.upper()) for c in word))
    )
    vocabulary = {word: n for n, word in enumerate(["<end>", "?", *in_any_case])}
    words = Tokenizer(models.WordLevel(vocabulary, unk_token="?"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token="<end>", pad_token="<end>"
    )
    tokenizer.chat_template = "{% for m in messages %}{{ m.content }} {% endfor %}"
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    sizes |= {"num_attention_heads": 2, "vocab_size": len(vocabulary), "initializer_range": 0.2}
    torch.manual_seed(0)
    model = LlamaForCausalLM(LlamaConfig(**sizes, eos_token_id=0, bos_token_id=None))
    # Each title has a dimension of its own, which starts empty: all tokens are equally likely.
    layer, of_titles = model.model.layers[0], slice(len(WORDS))
    model.lm_head.weight.data = 2.0 * torch.tensor(
        [[token.title() == title for title in (*WORDS, *[None] * 12)] for token in vocabulary]
    )
    model.model.embed_tokens.weight.data[:, of_titles] = 0
    layer.self_attn.o_proj.weight.data[of_titles] = layer.mlp.down_proj.weight.data[of_titles] = 0
    for part in (model, tokenizer):
        part.save_pretrained(folder / "tiny")


def write_study(workspace, **adapters):
    """Everyone accepts Coral, which a model can find out from its rewards alone."""
    (workspace.folder / "items.csv").write_text("id,title\n" + "".join(f"{w},{w}\n" for w in WORDS))
    talks = [
        {"id": n, "split": "train" if n else "test", "liked": ["Amber"], "targets": ["Coral"]}
        | {"messages": [{"role": "user", "content": f"hello {n}"}]}
        for n in range(20)
    ]
    films.write_lines(workspace.folder / "talks.jsonl", talks)
    return workspace.write(
        "study.yaml",
        name="toy",
        dataset={"format": "custom", "catalog": "items.csv", "dialogues": "talks.jsonl"},
        pools={"all": {"retriever": "lexical", "size": 3}},
        adapters=adapters,
        models={"base": MODEL} | {key: MODEL | {"adapter": key} for key in list(adapters)[-1:]},
    )


def training_log(folder, adapter):
    """Trains this adapter in a new folder, and gives what was logged at each step.

    Tokens are drawn row by row with Python's generator. Torch's draws differ between devices, and
    with the size of a batch.
    """
    folder.mkdir(exist_ok=True)
    write_model(folder)
    write_study(workspace := Workspace(folder), own=adapter)
    builder, random = builder_in(workspace), Random(0)

    def draw(chances, num_samples):
        cumulative = chances.cpu().double().cumsum(1)
        draws = torch.tensor([[random.random()] for _ in chances], dtype=torch.double)
        return torch.searchsorted(cumulative, draws * cumulative[:, -1:]).to(chances.device)

    with patch.object(torch, "multinomial", draw):
        make(builder, ("adapters", "own"))
    return json.loads(builder.get(Ref("adapters", ("own",)))[LOSSES])


def column(log, name):
    return [entry[name] for entry in log]
