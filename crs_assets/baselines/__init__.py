"""Fitting, tuning and restoring the recommenders that need no language model."""
