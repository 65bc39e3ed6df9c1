"""Pipelines that hold conversations, the chat page, and the measurement of replies."""

from crs_assets.study.subjects import Subject

SUBJECT = Subject(
    (
        "generators.steps",
        "pipeline.steps",
        "replies",
        "simulation",
        "simulation_quality",
        "likeness",
        "votes_and_strategies",
        "table_metrics",
    ),
    study="study:ConversationStudy",
)
