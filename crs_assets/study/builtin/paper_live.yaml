# The paper's experiment itself, on its eleven models. It needs keys and GPUs, and it costs
# money: see `crs plan paper_live` first.
name: paper_live
extends: paper

dataset:
  # 901 of ReDial's training dialogues. For all 10,006, use pinned:redial/train_data.jsonl.
  train_dialogues: pinned:redial-train-sample/train_sample.jsonl

adapters:
  qwen: {base: Qwen/Qwen2.5-7B-Instruct, pool: semantic-250}

models:
  # A bare name goes to the gateway in LITELLM_ENDPOINT, or else to the model's own provider.
  claude-opus-4-6: &claude
    backend: litellm
    model: claude-opus-4-6
    max_temperature: 1
  claude-sonnet-4-6:
    <<: *claude
    model: claude-sonnet-4-6
    pools: &five [none, semantic-250, semantic-500, semantic-1000, catalog]
  gpt-5.2: {backend: litellm, model: gpt-5.2, options: {reasoning_effort: none}, pools: *five}
  gpt-4.1: {backend: litellm, model: gpt-4.1, pools: *five}
  gpt-4.1-mini: {backend: litellm, model: gpt-4.1-mini, pools: *five}

  llama-3.2-3b: &open
    backend: vllm
    model: meta-llama/Llama-3.2-3B-Instruct
    context_length: 16384
    pools: [none, semantic-250, semantic-500]
  llama-3.1-8b: {<<: *open, model: meta-llama/Llama-3.1-8B-Instruct}
  # The paper used bitsandbytes for its 4 bits, which vLLM 0.35 does not include.
  llama-3.3-70b:
    <<: *open
    model: meta-llama/Llama-3.3-70B-Instruct
    quantization: nvfp4_weight_only
    pools: [none, semantic-250, semantic-500, ease-250, sasrec-250]
  qwen2.5-7b: {<<: *open, model: Qwen/Qwen2.5-7B-Instruct}
  gemma-2-9b: {<<: *open, model: google/gemma-2-9b-it, context_length: 8192}
  qwen2.5-7b-ft: {<<: *open, model: Qwen/Qwen2.5-7B-Instruct, adapter: qwen, pools: [semantic-250]}
  neumf: {backend: baseline, model: neumf}

# All eleven are fitted from nothing, which takes hours without a GPU.
baselines:
  bpr: {checkpoint: null}
  lightgcn: {checkpoint: null}
  sasrec: {checkpoint: null}
  gru4rec: {checkpoint: null}
  narm: {checkpoint: null}
  srgnn: {checkpoint: null}

# Fresh answers cannot match the published figures to four decimals.
published: null
