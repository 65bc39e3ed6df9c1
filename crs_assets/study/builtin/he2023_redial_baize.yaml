# The same with Baize, whose ranks end after 3,500 of the 3,552 cases. Every model is scored on those.
name: he2023_redial_baize
extends: he2023_redial

archived_cases: {first: 3500}

models:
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

# The means in the archive's summary.csv files. Only the `agreement` table and its check read them.
published:
  protocol: next-turn
  cases: 3500
  figures:
    - table: leaderboard
      scoring: strict
      metrics: [recall_1_no_repeats, recall_5_no_repeats, recall_10_no_repeats, recall_20_no_repeats]
      tolerance: 0.005
      rows:
        - [baize, none, 0.0339, 0.1049, 0.1442, 0.1675]
    - table: leaderboard
      scoring: strict
      metrics: [recall_1, recall_5, recall_10, recall_20]
      tolerance: 0.005
      rows:
        - [baize, none, 0.0306, 0.1352, 0.1862, 0.2203]
    - table: leaderboard
      scoring: raw
      metrics: [recall_1_no_repeats, recall_5_no_repeats, recall_10_no_repeats, recall_20_no_repeats]
      tolerance: 0.005
      rows:
        - [baize, none, 0.0336, 0.1026, 0.1442, 0.1712]
    - table: leaderboard
      scoring: raw
      metrics: [recall_1, recall_5, recall_10, recall_20]
      tolerance: 0.005
      rows:
        - [baize, none, 0.0306, 0.1335, 0.1853, 0.2237]
