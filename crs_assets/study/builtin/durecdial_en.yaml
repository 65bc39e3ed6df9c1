# The dialogues, items and split of `durecdial`, in the corpus's English translation.
name: durecdial_en
extends: durecdial

dataset:
  language: en
