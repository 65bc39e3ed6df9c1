# Trains the systems whose results `leaderboard_redial` holds.
name: leaderboard_redial_training
extends: redial_models

baselines:
  itemknn:
    settings: {k: 400, shrink: 1.0}

models:
  pop: {label: Popularity}
  itemknn: {backend: baseline, model: itemknn, label: ItemKNN}
  ease: {label: EASE}
  sasrec: {label: SASRec, seeds: [1, 2, 3]}
  autorec: {label: AutoRec, seeds: [1]}
  hybrid: {label: Hybrid, seeds: [1, 2, 3]}
  kbrd: {label: KBRD, seeds: [1, 2, 3]}
  kgsf: {label: KGSF, seeds: [1, 2, 3]}
  neural: {label: Neural, seeds: [1, 2, 3]}
  unicrs-tiny: {label: UniCRS-tiny, seeds: [1]}
  neural-new: null
