"""Measures speed against the project's targets. Run it with `make bench`."""
