"""Language models with random weights, which need no download."""

import torch
from pydantic import TypeAdapter
from transformers import AutoConfig, AutoModelForCausalLM

from crs_assets.llm.budget import Budget
from crs_assets.study.components.kinds import ModelEntry
from crs_assets_tests.support import films
from crs_assets_tests.support.tokenizers import byte_pairs

SIZES = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2}
SIZES |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.3}


def write_random_model(folder, kind="llama", **settings):
    tokenizer = byte_pairs(list(films.TITLES.values()), 320)
    tokenizer.chat_template = "{% for m in messages %}{{ m.role }}: {{ m.content }} {% endfor %}"
    of_tokens = {"vocab_size": len(tokenizer), "eos_token_id": tokenizer.eos_token_id}
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **SIZES | of_tokens | settings)
    config.tie_word_embeddings = False  # Or it would only repeat the last token.
    for part in (AutoModelForCausalLM.from_config(config), tokenizer):
        part.save_pretrained(folder)
    return folder


def replies_of(machine, prompts, **settings):
    """What the `transformers` backend answers. The model stays loaded on `machine`."""
    spec = TypeAdapter(ModelEntry).validate_python({"backend": "transformers"} | settings)
    live = spec.live(spec.open(machine), machine, Budget(machine.home, "gpu", None), "main")
    asked = [lambda prompt=prompt: prompt for prompt in prompts]
    return [reply for _, reply in live.ask(asked, 1, lambda *progress: None)]
