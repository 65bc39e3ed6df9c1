"""Decides what is stale, and builds one part of an asset at a time. It knows no recommender."""
