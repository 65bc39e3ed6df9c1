# The stored `neural` on INSPIRED, GPT-4's archived lists, and a fusion of the two. Nothing is trained.
name: inspired_fusion
extends: inspired_1123

archived_cases:
  file: pinned:he2023/data/inspired/test.jsonl
list_length: 20
cutoffs: [20]

models:
  pop: null
  ease: null
  hybrid: null
  neural: {backend: stored, result: inspired/neural}
  gpt-4:
    backend: he2023
    label: GPT-4
    answers: pinned:he2023/src/gpt-4/general/intermediate/inspired/extracted.jsonl
  fusion: {backend: fusion, label: Fusion, of: [neural, gpt-4]}
