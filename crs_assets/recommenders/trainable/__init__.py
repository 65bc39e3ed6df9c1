"""Recommenders that learn from a study's training data, and their tuning."""
