# Trains the systems whose results `leaderboard_inspired` holds.
name: leaderboard_inspired_training
extends: inspired_1123

models:
  pop: {label: Popularity}
  itemknn: {backend: baseline, model: itemknn, label: ItemKNN}
  ease: {label: EASE}
  sasrec: {backend: baseline, model: sasrec, label: SASRec, seeds: [1, 2, 3]}
  hybrid: {label: Hybrid, seeds: [1, 2, 3]}
