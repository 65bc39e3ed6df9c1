# INSPIRED (Hayati et al., EMNLP 2020) under the next-turn protocol, the only one that its labels allow.
name: inspired
protocol: next-turn

dataset:
  format: inspired
  # Its 99 development dialogues. For the 801 training ones, use pinned:inspired/train.tsv.
  train_dialogues: pinned:inspired/dev.tsv
  metadata: pinned:crs-performance/data/processed/movies_metadata_tmdb.csv

models:
  pop: {backend: baseline, model: popularity}
  ease: {backend: baseline, model: ease}
  hybrid: {backend: baseline, model: hybrid}
