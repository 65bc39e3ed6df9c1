"""The scores of every system, the tables that sum them up, and the verdicts."""

from crs_assets.study.subjects import Subject

SUBJECT = Subject(
    (
        "responses",
        "traces",
        "scores",
        "leaderboard",
        "slices",
        "sweeps",
        "pool_quality",
        "stability",
        "cells",
        "significance",
        "agreement",
        "consensus",
        "position_bias",
        "case_flags",
        "misses",
        "audit",
        "research_questions",
        "leaderboard_topics",
        "table_metrics",
        "efficiency",
        "checks",
    ),
    study="study:EvaluationStudy",
)
