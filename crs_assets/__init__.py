"""A Dagster laboratory for measuring conversational recommenders."""
