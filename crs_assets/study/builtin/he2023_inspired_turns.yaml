# INSPIRED's next turns with He et al.'s four models as rows, on the cases that both have. Their
# answers are scored like any other, on this study's catalogue and targets.
name: he2023_inspired_turns
extends: inspired_801

archived_cases:
  file: pinned:he2023/data/inspired/test.jsonl
list_length: 20
cutoffs: [20]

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
    stop: "[|Human|]"   # after its answer it writes further turns, often with further lists
