# INSPIRED with models that learn from its 801 training dialogues.
name: inspired_801
extends: inspired

dataset:
  # A third party's copy, with whole turns and no strategies. The original is inspired/train.tsv.
  train_dialogues: pinned:inspired-train/train_data_dbpedia.jsonl
  valid_dialogues: pinned:inspired/dev.tsv
