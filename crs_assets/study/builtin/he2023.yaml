# "Large Language Models as Zero-Shot Conversational Recommenders" (He et al., CIKM 2023) on
# INSPIRED, recomputed from the text of the archived answers.
name: he2023

dataset:
  format: he2023
  catalog: &entities pinned:he2023/data/inspired/entity2id.json
  items: pinned:he2023/data/inspired/item_ids.json
  dialogues: &cases pinned:he2023/data/inspired/test.jsonl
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
    answers: pinned:he2023/src/gpt-4/general/intermediate/inspired/extracted.jsonl
  gpt-3.5:
    backend: he2023
    label: GPT-3.5
    answers: pinned:he2023/src/gpt-3.5-turbo/general/intermediate/inspired/extracted.jsonl
  vicuna:
    backend: he2023
    label: Vicuna-13B
    answers: pinned:he2023/src/vicuna/general/intermediate/inspired/extracted.jsonl
  baize:
    backend: he2023
    label: Baize-v2-13B
    answers: pinned:he2023/src/baize/general/intermediate/inspired/extracted.jsonl

# The means in the archive's summary.csv files. Only the `agreement` table and its check read them.
published:
  protocol: next-turn
  cases: 228
  figures:
    - table: leaderboard
      scoring: strict
      metrics: [recall_1_no_repeats, recall_5_no_repeats, recall_10_no_repeats, recall_20_no_repeats]
      tolerance: 0.005
      rows:
        - [gpt-4, none, 0.0664, 0.1327, 0.1848, 0.2180]
        - [gpt-3.5, none, 0.0521, 0.1232, 0.1754, 0.1848]
        - [vicuna, none, 0.0474, 0.1232, 0.1422, 0.1422]
        - [baize, none, 0.0332, 0.0806, 0.0948, 0.1043]
    - table: leaderboard
      scoring: strict
      metrics: [recall_1, recall_5, recall_10, recall_20]
      tolerance: 0.005
      rows:
        - [gpt-4, none, 0.0909, 0.1581, 0.2055, 0.2332]
        - [gpt-3.5, none, 0.0553, 0.1186, 0.1660, 0.1779]
        - [vicuna, none, 0.0672, 0.1779, 0.2095, 0.2174]
        - [baize, none, 0.0356, 0.1225, 0.1344, 0.1502]
    - table: leaderboard
      scoring: raw
      metrics: [recall_1_no_repeats, recall_5_no_repeats, recall_10_no_repeats, recall_20_no_repeats]
      tolerance: 0.005
      rows:
        - [gpt-4, none, 0.0616, 0.1232, 0.1754, 0.2370]
        - [vicuna, none, 0.0427, 0.0900, 0.1327, 0.1469]
        - [baize, none, 0.0190, 0.0616, 0.0900, 0.1137]
    - table: leaderboard
      scoring: raw
      metrics: [recall_1, recall_5, recall_10, recall_20]
      tolerance: 0.005
      rows:
        - [gpt-4, none, 0.0909, 0.1581, 0.1937, 0.2609]
        - [vicuna, none, 0.0672, 0.1542, 0.1937, 0.2213]
        - [baize, none, 0.0237, 0.1028, 0.1304, 0.1660]
    - table: leaderboard
      scoring: raw
      metrics: [recall_1_no_repeats, recall_5_no_repeats, recall_10_no_repeats, recall_1, recall_5, recall_10]
      tolerance: 0.005
      rows:
        - [gpt-3.5, none, 0.0474, 0.0995, 0.1564, 0.0514, 0.1067, 0.1502]
    # Some unknown titles are equally near to a target and to another name. The paper's code breaks
    # such ties in the order of a Python set, which cannot be repeated.
    - table: leaderboard
      scoring: raw
      metrics: [recall_20_no_repeats, recall_20]
      tolerance: 0.015
      rows:
        - [gpt-3.5, none, 0.2085, 0.2055]
