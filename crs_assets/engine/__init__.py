"""Decides what is stale, and builds and stores one part of an asset at a time."""
