"""tau-rec (Narasimhan and Narasimhan, RecSys 2026): agents with tools, and a person with wishes."""

from crs_assets.study.subjects import Subject

SUBJECT = Subject(
    ("steps", "scores", "topics", "plans", "table_metrics"), study="study:TauRecStudy"
)
