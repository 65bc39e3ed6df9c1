"""Retrievers, trainable recommenders and rankers."""

from crs_assets.study.subjects import Subject

SUBJECT = Subject(("training", "embeddings", "retrieval", "own_tagger"))
