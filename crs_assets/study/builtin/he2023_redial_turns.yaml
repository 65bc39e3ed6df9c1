# ReDial's next turns with He et al.'s four models as rows, on the cases that both have with the
# same targets. Only the targets' ranks are archived, so every text is read as those models' were.
name: he2023_redial_turns
extends: redial_turns

archived_cases:
  file: pinned:he2023/data/redial/test.jsonl
  entities: &entities pinned:he2023/data/redial/entity2id.json
  first: 3500   # Baize's ranks end there
matching: {entities: *entities, max_distance: 2}
scoring: strict
list_length: 20
cutoffs: [20]

models:
  gpt-4:
    backend: he2023
    label: GPT-4
    ranks:
      raw:
        with_repeats: pinned:he2023/src/gpt-4/general/intermediate/redial/filtered_False_exclude_seen_False/all.csv
        no_repeats: pinned:he2023/src/gpt-4/general/intermediate/redial/filtered_False_exclude_seen_True/all.csv
      strict:
        with_repeats: pinned:he2023/src/gpt-4/general/intermediate/redial/filtered_True_exclude_seen_False/all.csv
        no_repeats: pinned:he2023/src/gpt-4/general/intermediate/redial/filtered_True_exclude_seen_True/all.csv
  gpt-3.5:
    backend: he2023
    label: GPT-3.5
    ranks:
      raw:
        with_repeats: pinned:he2023/src/gpt-3.5-turbo/general/intermediate/redial/filtered_False_exclude_seen_False/all.csv
        no_repeats: pinned:he2023/src/gpt-3.5-turbo/general/intermediate/redial/filtered_False_exclude_seen_True/all.csv
      strict:
        with_repeats: pinned:he2023/src/gpt-3.5-turbo/general/intermediate/redial/filtered_True_exclude_seen_False/all.csv
        no_repeats: pinned:he2023/src/gpt-3.5-turbo/general/intermediate/redial/filtered_True_exclude_seen_True/all.csv
  vicuna:
    backend: he2023
    label: Vicuna-13B
    ranks:
      raw:
        with_repeats: pinned:he2023/src/vicuna/general/intermediate/redial/filtered_False_exclude_seen_False/all.csv
        no_repeats: pinned:he2023/src/vicuna/general/intermediate/redial/filtered_False_exclude_seen_True/all.csv
      strict:
        with_repeats: pinned:he2023/src/vicuna/general/intermediate/redial/filtered_True_exclude_seen_False/all.csv
        no_repeats: pinned:he2023/src/vicuna/general/intermediate/redial/filtered_True_exclude_seen_True/all.csv
  baize:
    backend: he2023
    label: Baize-v2-13B
    ranks:
      raw:
        with_repeats: pinned:he2023/src/baize/general/intermediate/redial/filtered_False_exclude_seen_False/all.csv
        no_repeats: pinned:he2023/src/baize/general/intermediate/redial/filtered_False_exclude_seen_True/all.csv
      strict:
        with_repeats: pinned:he2023/src/baize/general/intermediate/redial/filtered_True_exclude_seen_False/all.csv
        no_repeats: pinned:he2023/src/baize/general/intermediate/redial/filtered_True_exclude_seen_True/all.csv
