"""Measuring pipelines: beside people's replies, with simulated users, and by votes."""
