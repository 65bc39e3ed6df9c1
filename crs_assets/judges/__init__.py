"""Judges, which grade replies and conversations, and their agreement with people."""

from crs_assets.study.subjects import Subject

SUBJECT = Subject(
    ("training", "scoring", "agreement", "means", "table_metrics"), study="study:JudgedStudy"
)
