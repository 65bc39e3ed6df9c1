"""Recommenders that one can talk to, which need neither a study nor Dagster."""

from crs_assets.pipelines.interfaces import Generator, Linker, Recommendation, Recommender, Turn
from crs_assets.pipelines.pipeline import Pipeline, load_pipeline

__all__ = [
    "Generator",
    "Linker",
    "Pipeline",
    "Recommendation",
    "Recommender",
    "Turn",
    "load_pipeline",
]
