# The whole graph in a few minutes, with no key and no GPU. The dialogues are simulated.
name: demo
dataset:
  format: movielens-demo
limit: 16
report: true

pools:
  none: {}
  semantic-15: {retriever: semantic, size: 15, encoder: sentence-transformers/all-MiniLM-L6-v2}
  ease-15: {retriever: ease, size: 15}
  ease-100: {retriever: ease, size: 100}

# A few steps, to show how it is done. The study `finetune` trains one on real dialogues.
adapters:
  brief:
    base: HuggingFaceTB/SmolLM2-135M-Instruct
    pool: semantic-15
    limit: 10
    max_steps: 4
    batch_size: 1
    accumulation: 1
    learning_rate: 0.0005
    checkpoint_steps: 2

models:
  smollm2-135m:
    backend: transformers
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    decoding: constrained
    pools: [ease-15]
  smollm2-tuned:
    backend: transformers
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    adapter: brief
    decoding: constrained
    max_temperature: 0
    pools: [ease-15]
  ease: {backend: baseline, model: ease}
  pop: {backend: baseline, model: popularity}
  itemknn: {backend: baseline, model: itemknn}
  hybrid: {backend: baseline, model: hybrid}
  fused: {backend: fusion, of: [smollm2-135m, ease]}

# The chat opens on the first. The others show a generator at work, but their model is tiny.
pipelines:
  template: {recommender: hybrid, strategy: experience_inquiry}
  expansion: {recommender: hybrid, generator: smollm2-135m}
  fill-blank: {kind: fill-blank, recommender: hybrid, generator: smollm2-135m}

significance: {baseline: pop, pool: ease-15}
stability: {pool: ease-15, cases: 2, trials: 6, temperatures: [0, 0.5, 1]}
