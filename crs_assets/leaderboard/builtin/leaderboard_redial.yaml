# ReDial's next turns, with the stored results of the built-in systems. Nothing is trained.
name: leaderboard_redial
protocol: next-turn

# The data of `redial_models`, for the models that you add.
dataset:
  format: redial
  # 901 of ReDial's training dialogues. For all 10,006, use pinned:redial/train_data.jsonl.
  train_dialogues: pinned:redial-train-sample/train_sample.jsonl
  validate_on: latest
  validation_share: 0.1
  metadata: pinned:crs-performance/data/processed/movies_metadata_tmdb.csv
  graph:
    edges: pinned:redial-graph/dbpedia_subkg.json
    entities: pinned:redial-graph/entity2id.json
    items: pinned:redial-graph/id2entity.jsonl
  word_graph: pinned:conceptnet/conceptnet_one_hop_edges.txt

models:
  pop: {backend: stored, result: redial/pop}
  bm25: {backend: stored, result: redial/bm25}
  dense: {backend: stored, result: redial/dense}
  itemknn: {backend: stored, result: redial/itemknn}
  ease: {backend: stored, result: redial/ease}
  sasrec: {backend: stored, result: redial/sasrec}
  autorec: {backend: stored, result: redial/autorec}
  kbrd: {backend: stored, result: redial/kbrd}
  kgsf: {backend: stored, result: redial/kgsf}
  unicrs-tiny: {backend: stored, result: redial/unicrs-tiny}
  hybrid: {backend: stored, result: redial/hybrid}
  neural: {backend: stored, result: redial/neural}
