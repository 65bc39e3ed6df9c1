# The dialogues, answers and candidates here are invented. Replace them with your own.
name: books
dataset:
  format: custom
  catalog: catalog.csv        # id, title; optional year, genres, director, cast, overview
  dialogues: dialogues.jsonl  # @id in a message stands for an item

pools:
  none: {}
  words-5: {retriever: lexical, size: 5}
  my-pool: {retriever: file, path: candidates.trec}

models:
  assistant: {backend: file, path: answers.jsonl}
  genres: {backend: python, class: "my_ranker:SharedGenres"}
  learner: {backend: python, class: "my_model:BagOfWords"}  # try seeds: [1, 2, 3]
  pop: {backend: baseline, model: popularity}
  ease: {backend: baseline, model: ease}
  # local: {backend: transformers, model: HuggingFaceTB/SmolLM2-135M-Instruct, pools: [words-5]}

significance: {baseline: pop, pool: none}
