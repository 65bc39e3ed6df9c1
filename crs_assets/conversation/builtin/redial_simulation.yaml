# Whether questions help: three recommenders meet a simulated user, with and without asking first.
name: redial_simulation
extends: redial_models

models:
  ease: null
  sasrec: null
  autorec: null
  kgsf: null
  unicrs-tiny: null
  neural-new: null

pipelines:
  hybrid: {recommender: hybrid, size: 10}
  hybrid-asks: {recommender: hybrid, size: 10, asks: [genre, decade]}
  neural: {recommender: neural, size: 10}
  neural-asks: {recommender: neural, size: 10, asks: [genre, decade]}
  kbrd: {recommender: kbrd, size: 10}
  kbrd-asks: {recommender: kbrd, size: 10, asks: [genre, decade]}

replies: {pipelines: []}
simulation: {user: attributes, rounds: 5, cases: 500, people: pinned:face/crs_arena_eval.json}
