# The paper, with retrievers that read the conversation and a hybrid that learns from all signals.
name: redial
extends: paper

# The defaults, in place of the paper's conventions.
scoring: resolved
sample: random
seen_items: dropped
coverage: all
ties: popularity
significance: {test: t}

dataset:
  # 901 of ReDial's training dialogues. For all 10,006, use pinned:redial/train_data.jsonl.
  train_dialogues: pinned:redial-train-sample/train_sample.jsonl

pools:
  lexical-250: {retriever: lexical, size: 250}
  dense-250: {retriever: dense, size: 250}
  hybrid-100: {retriever: hybrid, size: 100}
  hybrid-250: {retriever: hybrid, size: 250}

models:
  hybrid: {backend: baseline, model: hybrid}
