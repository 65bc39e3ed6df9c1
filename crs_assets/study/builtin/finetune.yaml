# Does a small model learn to rerank? SmolLM2-135M before and after LoRA, on ReDial, with no GPU.
name: finetune
dataset:
  format: redial
  train_dialogues: pinned:redial-train-sample/train_sample.jsonl
  metadata: pinned:crs-performance/data/processed/movies_metadata_tmdb.csv
  split:
    interactions: pinned:crs-performance/data/recbole/redial/redial.train.inter
    users: pinned:crs-performance/data/recbole/redial/evaluation_targets.json
    validation: pinned:crs-performance/data/recbole/redial/redial.valid.inter
limit: 300

pools:
  hybrid-15: {retriever: hybrid, size: 15, order: shuffled}
  # The hybrid has seen the training dialogues' targets, so the examples' candidates come from here.
  dense-15: {retriever: dense, size: 15}

adapters:
  reranker:
    base: &base HuggingFaceTB/SmolLM2-135M-Instruct
    pool: dense-15
    # Far fewer examples and steps than the paper had, so a higher rate and smaller batches,
    # and no line of the answer is spent on imitating the retriever.
    answer: targets
    held_out: 0.05
    epochs: 1
    learning_rate: 0.0005
    batch_size: 1
    accumulation: 4
    checkpoint_steps: 32

models:
  base: &model {backend: transformers, model: *base, decoding: constrained, pools: [hybrid-15]}
  tuned: {<<: *model, adapter: reranker}
  random: {backend: baseline, model: random, pools: [hybrid-15]}
  hybrid: {backend: baseline, model: hybrid, pools: [hybrid-15]}

significance: {baseline: base, pool: hybrid-15}
