"""Retrievers, baselines and the candidate pools that they make."""
