# CPCD's music dialogues (Chaganty et al., 2023). All 50 of its validation split are scored, and
# nothing is trained, since they share hardly a liked song.
name: cpcd

dataset:
  format: cpcd

pools:
  lexical-100: {retriever: lexical, size: 100}

models:
  bm25: {backend: pool}
