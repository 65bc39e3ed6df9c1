"""Measures speed against the project's targets. Run it with `make bench`."""

import crs_assets  # noqa: F401  (It must set up NumPy before a benchmark loads that.)
