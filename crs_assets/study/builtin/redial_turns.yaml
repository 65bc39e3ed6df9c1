# ReDial under the next-turn protocol: a system sees only earlier turns, and no test dialogue is fitted.
name: redial_turns
protocol: next-turn

dataset:
  format: redial
  # 901 of ReDial's training dialogues. For all 10,006, use pinned:redial/train_data.jsonl.
  train_dialogues: pinned:redial-train-sample/train_sample.jsonl
  metadata: pinned:crs-performance/data/processed/movies_metadata_tmdb.csv
  split:
    interactions: pinned:crs-performance/data/recbole/redial/redial.train.inter
    users: pinned:crs-performance/data/recbole/redial/evaluation_targets.json
    validation: pinned:crs-performance/data/recbole/redial/redial.valid.inter

baselines:
  itemknn:
    settings: {k: 400, shrink: 1.0}

models:
  pop: {backend: baseline, model: popularity}
  itemknn: {backend: baseline, model: itemknn}
  ease: {backend: baseline, model: ease}
  hybrid: {backend: baseline, model: hybrid}
