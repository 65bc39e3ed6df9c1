"""Rankers, and the way from an answer to a ranked list."""
