# "Retrieval, Scoring, and Decoding Shape Performance and Stability in LLM-based Conversational
# Recommendation" (CIKM 2026), recomputed from the raw dialogues and the archived answer text.
name: paper

# The paper's conventions, which its figures need. A study that extends this one inherits them.
scoring: strict      # a title counts only if it is spelt as in the catalogue
sample: first        # `limit` takes the first cases
seen_items: kept     # without a pool, a language model's list keeps what the seeker has seen
coverage: trained    # coverage and popularity ignore items without training rows
ties: catalog        # items with equal scores keep the catalogue's order

dataset:
  format: redial
  metadata: pinned:crs-performance/data/processed/movies_metadata_tmdb.csv
  split:
    interactions: pinned:crs-performance/data/recbole/redial/redial.train.inter
    users: &users pinned:crs-performance/data/recbole/redial/evaluation_targets.json
    validation: pinned:crs-performance/data/recbole/redial/redial.valid.inter
    test: pinned:crs-performance/data/recbole/redial/redial.test.inter
    sequences:
      train: pinned:crs-performance/data/recbole/redial_seq/redial_seq.train.inter
      validation: pinned:crs-performance/data/recbole/redial_seq/redial_seq.valid.inter
      test: pinned:crs-performance/data/recbole/redial_seq/redial_seq.test.inter

prompts:
  with_pool: pinned:crs-performance/data/processed/test_prompt_templates.jsonl
  zero_shot: pinned:crs-performance/data/processed/test_prompt_templates_zero_shot.jsonl
  zero_shot_messages: pinned:crs-performance/data/processed/test_prompt_examples_c0_r10.jsonl

# The winners of the paper's search. The archive has no weights of NeuMF, so no model here names it.
baselines:
  itemknn:
    settings: {k: 400, shrink: 1.0}
  bpr:
    settings: {learning_rate: 0.0005}
    checkpoint: pinned:crs-performance/data/recbole/final_models/BPR.pth
  lightgcn:
    settings: {learning_rate: 0.005, n_layers: 4, reg_weight: 0.01}
    checkpoint: pinned:crs-performance/data/recbole/final_models/LightGCN.pth
  neumf:
    settings: {learning_rate: 0.0005, dropout_prob: 0.5, mlp_hidden_size: [32, 16, 8]}
  sasrec:
    settings: {n_layers: 3, n_heads: 2, hidden_dropout_prob: 0.2, attn_dropout_prob: 0.2}
    checkpoint: pinned:crs-performance/data/recbole/final_models_seq/SASRec.pth
  gru4rec:
    settings: {learning_rate: 0.01, hidden_size: 128, num_layers: 1, dropout_prob: 0.4}
    checkpoint: pinned:crs-performance/data/recbole/final_models_seq/GRU4Rec.pth
  narm:
    settings: {hidden_size: 64, n_layers: 1, dropout_probs: [0.1, 0.1]}
    checkpoint: pinned:crs-performance/data/recbole/final_models_seq/NARM.pth
  srgnn:
    settings: {learning_rate: 0.01, step: 1}
    checkpoint: pinned:crs-performance/data/recbole/final_models_seq/SRGNN.pth

pools:
  none: {}
  semantic-250: {retriever: semantic, size: 250}
  semantic-500: {retriever: semantic, size: 500}
  semantic-1000: {retriever: semantic, size: 1000}
  catalog: {retriever: catalog}
  ease-250: {retriever: ease, size: 250}
  sasrec-250: {retriever: sasrec, size: 250}

models:
  claude-opus-4-6:
    backend: archive
    model: claude-opus-4-6
    case_order: *users
    max_temperature: 1
    answers:
      - &june pinned:crs-performance/data/output/evaluation_results_20260601_151356.parquet
      - pinned:crs-performance/data/output/evaluation_results_rq3_20260604_082433.parquet
    stability_answers: &gateway_trials
      - pinned:crs-performance/data/output/stability_results_20260602_155232.parquet
  gpt-4.1: &gateway
    backend: archive
    model: infobip-gpt-4-1
    case_order: *users
    answers:
      - &february pinned:crs-performance/data/output/evaluation_results_20260226_153912.parquet
    stability_answers: *gateway_trials
  gpt-4.1-mini: {<<: *gateway, model: infobip-gpt-4-1-mini}
  # Its zero-shot run was repeated in June, and the later file wins.
  gpt-5.2: {<<: *gateway, model: gpt-5.2, answers: [*february, *june]}
  claude-sonnet-4-6: {<<: *gateway, model: claude-sonnet-4-6, max_temperature: 1}
  llama-3.2-3b: &open
    backend: archive
    model: Llama-3.2-3B
    context_length: 8192
    case_order: *users
    answers:
      - &local pinned:crs-performance/data/output/evaluation_results_20260226_131313.parquet
    stability_answers:
      - pinned:crs-performance/data/output/stability_results_20260602_231143.parquet
  llama-3.1-8b: {<<: *open, model: Llama-3.1-8B}
  llama-3.3-70b:
    <<: *open
    model: Llama-3.3-70B
    answers:
      - *local
      - pinned:crs-performance/data/output/evaluation_results_rq3_20260604_090002.parquet
  gemma-2-9b: {<<: *open, model: Gemma-2-9B}
  qwen2.5-7b: {<<: *open, model: Qwen2.5-7B}
  qwen2.5-7b-ft: {<<: *open, model: Qwen2.5-7B-FT}
  ease: {backend: baseline, model: ease}
  pop: {backend: baseline, model: pop}
  random: {backend: baseline, model: random}
  itemknn: {backend: baseline, model: itemknn}
  bpr: {backend: baseline, model: bpr}
  lightgcn: {backend: baseline, model: lightgcn}
  sasrec: {backend: baseline, model: sasrec}
  gru4rec: {backend: baseline, model: gru4rec}
  narm: {backend: baseline, model: narm}
  srgnn: {backend: baseline, model: srgnn}

significance: {baseline: ease, pool: semantic-250, test: wilcoxon}

stability:
  pool: semantic-250
  # Listed, so that a model added in another study is not repeated 2,400 times unasked.
  models: [claude-opus-4-6, gpt-4.1, gpt-4.1-mini, gpt-5.2, claude-sonnet-4-6, llama-3.2-3b,
           llama-3.1-8b, llama-3.3-70b, gemma-2-9b, qwen2.5-7b, qwen2.5-7b-ft]
  cases: [640, 515, 421, 837, 86, 92, 181, 820, 774, 681, 126, 197, 957, 506, 829,
          776, 367, 722, 400, 427, 442, 544, 445, 495, 751, 920, 705, 636, 83, 748]
  trials: 20
  temperatures: [0, 0.5, 1, 2]

# Only the `agreement` table and its check read these.
published:
  cases: 999
  figures:
    - table: leaderboard
      metrics: [ndcg_10]
      tolerance: 0.0001
      rows:
        - [claude-opus-4-6, none, 0.2925]
        - [gpt-5.2, none, 0.2427]
        - [claude-sonnet-4-6, none, 0.2207]
        - [gpt-4.1, none, 0.1983]
        - [gpt-4.1-mini, none, 0.1937]
        - [llama-3.3-70b, none, 0.1154]
        - [gemma-2-9b, none, 0.1356]
        - [llama-3.1-8b, none, 0.0815]
        - [qwen2.5-7b, none, 0.0622]
        - [llama-3.2-3b, none, 0.0603]
        - [claude-opus-4-6, semantic-500, 0.1752]
        - [claude-opus-4-6, semantic-1000, 0.2044]
        - [claude-opus-4-6, catalog, 0.2644]
    - table: leaderboard
      metrics: [ndcg_10, hit_10, coverage_10]
      tolerance: 0.0001
      rows:
        - [claude-opus-4-6, semantic-250, 0.1497, 0.2713, 0.2639]
        - [gpt-5.2, semantic-250, 0.1335, 0.2523, 0.2858]
        - [claude-sonnet-4-6, semantic-250, 0.1325, 0.2462, 0.2754]
        - [gpt-4.1, semantic-250, 0.1283, 0.2322, 0.3037]
        - [gpt-4.1-mini, semantic-250, 0.1021, 0.1912, 0.3033]
        - [qwen2.5-7b-ft, semantic-250, 0.0792, 0.1502, 0.2711]
        - [llama-3.3-70b, semantic-250, 0.0770, 0.1602, 0.2607]
        - [gemma-2-9b, semantic-250, 0.0650, 0.1281, 0.3068]
        - [llama-3.1-8b, semantic-250, 0.0503, 0.1011, 0.2402]
        - [qwen2.5-7b, semantic-250, 0.0500, 0.1071, 0.2620]
        - [llama-3.2-3b, semantic-250, 0.0278, 0.0571, 0.2939]
    - table: leaderboard
      metrics: [popularity_10]
      tolerance: 0.005  # published to two decimals
      rows:
        - [claude-opus-4-6, semantic-250, 42.80]
        - [gpt-5.2, semantic-250, 36.64]
        - [claude-sonnet-4-6, semantic-250, 37.79]
        - [gpt-4.1, semantic-250, 34.22]
        - [gpt-4.1-mini, semantic-250, 32.69]
        - [qwen2.5-7b-ft, semantic-250, 23.22]
        - [llama-3.3-70b, semantic-250, 33.69]
        - [gemma-2-9b, semantic-250, 26.43]
        - [llama-3.1-8b, semantic-250, 27.03]
        - [qwen2.5-7b, semantic-250, 29.62]
        - [llama-3.2-3b, semantic-250, 20.93]
    - table: pool_quality
      metrics: [recall, oracle_ndcg_10]
      tolerance: 0.0001
      rows:
        - [semantic-250, 0.2877, 0.3165]
    - table: stability
      metrics: [ndcg_10, jaccard_distance, position_distance, exact_agreement]
      tolerance: 0.0001
      rows:
        - [claude-opus-4-6, 0, 0.1267, 0.0899, 0.2699, 0.3282]
        - [gpt-4.1, 1, 0.0901, 0.4165, 0.7440, 0.0014]
        - [llama-3.2-3b, 2, 0.0060, 0.7617, 0.1799, 0.2307]
    # What rests on a baseline depends on ties (EASE gives eight users zero everywhere) or on chance.
    - table: leaderboard
      metrics: [ndcg_10]
      tolerance: 0.003
      rows:
        - [ease, none, 0.1171]
        - [bpr, none, 0.0991]
        - [lightgcn, none, 0.0986]
        - [itemknn, none, 0.0944]
        - [sasrec, none, 0.0881]
        - [gru4rec, none, 0.0678]
        - [narm, none, 0.0674]
        - [srgnn, none, 0.0661]
        - [pop, none, 0.0273]
        - [random, none, 0.0011]
        - [ease, semantic-250, 0.0939]
        - [claude-opus-4-6, ease-250, 0.2277]
        - [llama-3.3-70b, ease-250, 0.1223]
        - [claude-opus-4-6, sasrec-250, 0.2119]
        - [llama-3.3-70b, sasrec-250, 0.1180]
    - table: pool_quality
      metrics: [recall, oracle_ndcg_10]
      tolerance: 0.003
      rows:
        - [ease-250, 0.4862, 0.5222]
        - [sasrec-250, 0.5093, 0.5423]
