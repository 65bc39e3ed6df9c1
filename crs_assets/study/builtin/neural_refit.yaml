# `neural` on all of ReDial's training dialogues, with the latest tenth that the leaderboard holds out.
name: neural_refit
protocol: next-turn

dataset:
  format: redial
  train_dialogues: pinned:redial/train_data.jsonl
  validate_on: latest
  validation_share: 0.1
  metadata: pinned:crs-performance/data/processed/movies_metadata_tmdb.csv

baselines:
  neural: {hold_out: false}

models:
  neural: {backend: baseline, model: neural, label: "Neural, refitted", seeds: [1, 2, 3]}
