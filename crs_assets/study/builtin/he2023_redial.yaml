# He et al. (CIKM 2023) on ReDial, from the archived rank of each target.
name: he2023_redial

dataset:
  format: he2023
  catalog: &entities pinned:he2023/data/redial/entity2id.json
  items: pinned:he2023/data/redial/item_ids.json
  dialogues: &cases pinned:he2023/data/redial/test.jsonl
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

# The means in the archive's summary.csv files. Only the `agreement` table and its check read them.
published:
  protocol: next-turn
  cases: 3552
  figures:
    - table: leaderboard
      scoring: strict
      metrics: [recall_1_no_repeats, recall_5_no_repeats, recall_10_no_repeats, recall_20_no_repeats]
      tolerance: 0.005
      rows:
        - [gpt-4, none, 0.0504, 0.1397, 0.2008, 0.2675]
        - [gpt-3.5, none, 0.0431, 0.1264, 0.1831, 0.2241]
        - [vicuna, none, 0.0338, 0.0891, 0.1203, 0.1444]
    - table: leaderboard
      scoring: strict
      metrics: [recall_1, recall_5, recall_10, recall_20]
      tolerance: 0.005
      rows:
        - [gpt-4, none, 0.0477, 0.1390, 0.1980, 0.2593]
        - [gpt-3.5, none, 0.0412, 0.1187, 0.1706, 0.2087]
        - [vicuna, none, 0.0312, 0.1210, 0.1649, 0.1919]
    - table: leaderboard
      scoring: raw
      metrics: [recall_1_no_repeats, recall_5_no_repeats, recall_10_no_repeats, recall_20_no_repeats]
      tolerance: 0.005
      rows:
        - [gpt-4, none, 0.0473, 0.1350, 0.1959, 0.2705]
        - [gpt-3.5, none, 0.0408, 0.1245, 0.1796, 0.2262]
        - [vicuna, none, 0.0329, 0.0861, 0.1192, 0.1465]
    - table: leaderboard
      scoring: raw
      metrics: [recall_1, recall_5, recall_10, recall_20]
      tolerance: 0.005
      rows:
        - [gpt-4, none, 0.0452, 0.1346, 0.1940, 0.2625]
        - [gpt-3.5, none, 0.0391, 0.1174, 0.1681, 0.2112]
        - [vicuna, none, 0.0310, 0.1180, 0.1641, 0.1946]
