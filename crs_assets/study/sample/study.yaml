# The prices, dialogues, answers and candidates here are invented. Replace them with your own.
name: books
dataset:
  format: custom
  catalog: catalog.csv        # id, title, and any other columns: the items' attributes
  dialogues: dialogues.jsonl  # @id in a message stands for an item
  attributes: {author: category, price: number}  # optional: other columns' types are inferred
  # written_as: "{title} by {author}"            # how prompts and reports write an item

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

# metrics: {authors: {function: diversity, attribute: author}}
# slices: {cheap: {target: price < 6}}

significance: {baseline: pop, pool: none}
