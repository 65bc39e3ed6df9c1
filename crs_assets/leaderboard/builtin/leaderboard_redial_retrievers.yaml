# Runs the retrievers whose results `leaderboard_redial` holds. Neither needs training.
name: leaderboard_redial_retrievers
extends: redial_models

pools:
  lexical: {retriever: lexical, size: 100}
  dense: {retriever: dense, size: 100}

models:
  bm25: {backend: pool, label: BM25, pools: [lexical]}
  dense: {backend: pool, label: Dense, pools: [dense]}
  pop: null
  ease: null
  sasrec: null
  hybrid: null
  autorec: null
  kbrd: null
  kgsf: null
  unicrs-tiny: null
  neural: null
  neural-new: null
