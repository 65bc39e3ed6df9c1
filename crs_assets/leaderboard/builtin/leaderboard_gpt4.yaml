# The stored results on ReDial beside GPT-4, on the turns that He et al.'s archive has too.
name: leaderboard_gpt4
extends: leaderboard_redial

# As in `he2023_redial_turns`, which has the archive's three other models.
archived_cases:
  file: pinned:he2023/data/redial/test.jsonl
  entities: &entities pinned:he2023/data/redial/entity2id.json
  first: 3500
matching: {entities: *entities, max_distance: 2}
scoring: strict
list_length: 20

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
