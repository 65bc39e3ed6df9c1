# DuRecDial 2.0 (Liu et al., EMNLP 2021) in Chinese: its development dialogues, split by seeker.
name: durecdial
protocol: next-turn

dataset:
  format: durecdial
  language: zh

pools:
  none: {}
  lexical-100: {retriever: lexical, size: 100}
  dense-100:
    retriever: dense
    size: 100
    encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2

models:
  pop: {backend: baseline, model: popularity, pools: [none]}
  ease: {backend: baseline, model: ease, pools: [none]}
  bm25: {backend: pool, pools: [lexical-100]}
  dense: {backend: pool, pools: [dense-100]}
