"""llama.cpp's server, and SmolLM2 as a GGUF file, made once and kept in the user's cache."""

import json
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

from crs_assets_tests.support.workspace import SMOLLM

CACHE = Path.home() / ".cache" / "crs-assets-tests"


def find_server():
    """Find `llama-server` on the PATH, or where .ci/run installs it."""
    found = shutil.which("llama-server") or shutil.which("llama-server", path=CACHE / "llama/bin")
    return found and Path(found)


def real_program():
    return find_server() or pytest.skip("llama-server is not installed")


def smollm_gguf():
    CACHE.mkdir(parents=True, exist_ok=True)
    path = CACHE / "smollm2-135m-q8.gguf"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            _convert(unfinished := path.with_suffix(".part"))
            unfinished.rename(path)
    return path


def _convert(path):
    """Write what llama.cpp's own converter would, which no package holds."""
    import gguf
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    def read(name):
        return json.loads(Path(hf_hub_download(SMOLLM, name)).read_text())

    config, tokenizer = read("config.json"), read("tokenizer.json")
    writer = gguf.GGUFWriter(path, "llama")
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    vocabulary, special = tokenizer["model"]["vocab"], {t["id"] for t in tokenizer["added_tokens"]}
    kinds = (gguf.TokenType.NORMAL, gguf.TokenType.CONTROL)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types([kinds[n in special] for n in range(len(vocabulary))])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(read("tokenizer_config.json")["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(hf_hub_download(SMOLLM, "model.safetensors")).items():
        if n_heads := heads.get(name.split(".")[-2]):  # llama.cpp pairs the rotated halves.
            halves = tensor.reshape(n_heads, 2, -1, tensor.shape[1])
            tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
        kind = gguf.GGMLQuantizationType["Q8_0" if tensor.ndim == 2 else "F32"]
        array = gguf.quantize(tensor.float().numpy(), kind)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), array, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
