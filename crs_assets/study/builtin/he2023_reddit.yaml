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

# The means in the archive's summary.csv files. Only the `agreement` table and its check read them.
published:
  protocol: next-turn
  cases: 9410
  figures:
    - table: leaderboard
      scoring: strict
      metrics: [recall_1_no_repeats, recall_5_no_repeats, recall_10_no_repeats, recall_20_no_repeats]
      tolerance: 0.005
      rows:
        - [gpt-4, none, 0.0236, 0.0861, 0.1313, 0.1742]
    - table: leaderboard
      scoring: strict
      metrics: [recall_1, recall_5, recall_10, recall_20]
      tolerance: 0.005
      rows:
        - [gpt-4, none, 0.0250, 0.0871, 0.1312, 0.1728]
    - table: leaderboard
      scoring: raw
      metrics: [recall_1_no_repeats, recall_5_no_repeats, recall_10_no_repeats, recall_20_no_repeats]
      tolerance: 0.005
      rows:
        - [gpt-4, none, 0.0228, 0.0818, 0.1264, 0.1794]
    - table: leaderboard
      scoring: raw
      metrics: [recall_1, recall_5, recall_10, recall_20]
      tolerance: 0.005
      rows:
        - [gpt-4, none, 0.0243, 0.0830, 0.1266, 0.1780]
