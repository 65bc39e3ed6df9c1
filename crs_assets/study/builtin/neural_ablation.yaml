# What each part of `neural` gives: it is trained without that part, and scored on the latest of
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
  no-encoder: {<<: *neural, settings: {encoder_epochs: 0}}
  no-ranker: {<<: *neural, settings: {folds: 0}}
  neither: {<<: *neural, settings: {encoder_epochs: 0, folds: 0}}

  # The smaller parts are taken from a model with one network, which trains in a tenth of the time.
  small: {<<: *neural, settings: &small {encoder_epochs: 0, folds: 0, networks: 1}}
  no-soft-labels: {<<: *neural, settings: {<<: *small, weight_of_similar: 0}}
  no-words: {<<: *neural, settings: {<<: *small, learns_words: false}}
  no-talk: {<<: *neural, settings: {<<: *small, uses_talk: false}}
  no-style: {<<: *neural, settings: {<<: *small, uses_style: false}}
  no-order: {<<: *neural, settings: {<<: *small, uses_order: false}}
  more-later: {<<: *neural, settings: {<<: *small, weight_of_later: 0.5}}
  plain:
    <<: *neural
    settings:
      <<: *small
      weight_of_similar: 0
      learns_words: false
      uses_talk: false
      uses_style: false
      uses_order: false
      weight_of_later: 0.5
