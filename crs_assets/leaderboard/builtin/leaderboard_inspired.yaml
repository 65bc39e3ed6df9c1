# INSPIRED's next turns on the field's catalogue, with the stored results. Nothing is trained.
name: leaderboard_inspired
extends: inspired_1123

models:
  pop: {backend: stored, result: inspired/pop}
  itemknn: {backend: stored, result: inspired/itemknn}
  ease: {backend: stored, result: inspired/ease}
  sasrec: {backend: stored, result: inspired/sasrec}
  hybrid: {backend: stored, result: inspired/hybrid}
  neural: {backend: stored, result: inspired/neural}
