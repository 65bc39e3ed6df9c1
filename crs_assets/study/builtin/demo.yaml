# The whole graph in a few minutes, with no key and no GPU. The dialogues are simulated.
name: demo
dataset:
  format: movielens-demo
limit: 40

pools:
  none: {}
  semantic-10: {retriever: semantic, size: 10, encoder: sentence-transformers/all-MiniLM-L6-v2}
  semantic-20: {retriever: semantic, size: 20, encoder: sentence-transformers/all-MiniLM-L6-v2}
  ease-20: {retriever: ease, size: 20}

models:
  smollm2-135m:
    backend: transformers
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    max_tokens: 128
    pools: [none, semantic-20, ease-20]
  ease: {backend: baseline, model: ease}
  pop: {backend: baseline, model: popularity}

significance: {baseline: pop, pool: semantic-20}
stability: {pool: ease-20, cases: 4, trials: 5, temperatures: [0, 0.5, 1]}
