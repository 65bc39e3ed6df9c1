# Does a small model learn to rerank? SmolLM2-135M before and after LoRA, on ReDial, with no GPU.
name: finetune
extends: redial
limit: 300
prompts: null
published: null
stability: null

pools:
  hybrid-15: {retriever: hybrid, size: 15, order: shuffled}
  # The hybrid has seen the training dialogues' targets, so the examples' candidates come from here.
  dense-15: {retriever: dense, size: 15}

adapters:
  reranker:
    base: &base HuggingFaceTB/SmolLM2-135M-Instruct
    pool: dense-15
    # Far fewer examples and steps than the paper had, so a higher rate and smaller batches.
    limit: 140
    epochs: 1
    learning_rate: 0.0005
    batch_size: 1
    accumulation: 2
    checkpoint_steps: 21

models:
  base: &model {backend: transformers, model: *base, max_tokens: 160, pools: [hybrid-15]}
  tuned: {<<: *model, adapter: reranker}

significance: {baseline: base, pool: hybrid-15}
