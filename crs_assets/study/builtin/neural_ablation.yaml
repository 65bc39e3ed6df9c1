# What each part of `neural` gives: it is trained without one at a time, and scored on the latest of
# ReDial's training dialogues.
name: neural_ablation
protocol: next-turn
evaluate_on: validation

dataset:
  format: redial
  train_dialogues: pinned:redial/train_data.jsonl
  validate_on: latest
  validation_share: 0.1
  metadata: pinned:crs-performance/data/processed/movies_metadata_tmdb.csv

models:
  neural: &neural {backend: baseline, model: neural}
  one-network: {<<: *neural, settings: {networks: 1}}
  no-soft-labels: {<<: *neural, settings: {weight_of_similar: 0}}
  no-words: {<<: *neural, settings: {learns_words: false}}
  no-talk: {<<: *neural, settings: {uses_talk: false}}
  no-style: {<<: *neural, settings: {uses_style: false}}
  no-order: {<<: *neural, settings: {uses_order: false}}
  more-later: {<<: *neural, settings: {weight_of_later: 0.5}}
  plain:
    <<: *neural
    settings:
      networks: 1
      weight_of_similar: 0
      learns_words: false
      uses_talk: false
      uses_style: false
      uses_order: false
      weight_of_later: 0.5
