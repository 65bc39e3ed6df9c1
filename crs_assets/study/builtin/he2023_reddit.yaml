# He et al. (CIKM 2023) on Reddit-Movie, from GPT-4's archived ranks. The data is for research only.
# The file of cases is pinned by its commit and its length, and has not been read with this study.
name: he2023_reddit

dataset:
  format: he2023
  catalog: &entities pinned:he2023/data/reddit/entity2id.json
  items: pinned:he2023/data/reddit/item_ids.json
  dialogues: &cases pinned:he2023/data/reddit/test.jsonl
  namesakes: merged   # a film is known by its name alone, so a remake counts for its original
archived_cases: {file: *cases, entities: *entities}

# The paper's way to read an answer. It holds for every model of this study that answers in text.
matching: {entities: *entities, max_distance: 2}
scoring: strict       # drops the lines that are further than that from every name. `raw` keeps them
list_length: 20
cutoffs: [5, 20]

models:
  gpt-4:
    backend: he2023
    label: GPT-4
    ranks:
      raw:
        with_repeats: pinned:he2023/src/gpt-4/general/intermediate/reddit/filtered_False_exclude_seen_False/all.csv
        no_repeats: pinned:he2023/src/gpt-4/general/intermediate/reddit/filtered_False_exclude_seen_True/all.csv
      strict:
        with_repeats: pinned:he2023/src/gpt-4/general/intermediate/reddit/filtered_True_exclude_seen_False/all.csv
        no_repeats: pinned:he2023/src/gpt-4/general/intermediate/reddit/filtered_True_exclude_seen_True/all.csv
