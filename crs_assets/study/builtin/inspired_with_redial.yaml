# INSPIRED on the field's catalogue, with models that learn from ReDial's training dialogues too.
name: inspired_with_redial
extends: inspired_1123

also_learn_from:
  redial: {format: redial, train_dialogues: "pinned:redial/train_data.jsonl"}

baselines:
  # With both corpora, these two parts would make the training about four times as long.
  neural: {encoder_epochs: 0, folds: 0}

models:
  hybrid: null
  neural: {backend: baseline, model: neural, label: Neural + ReDial, seeds: [1, 2, 3]}
