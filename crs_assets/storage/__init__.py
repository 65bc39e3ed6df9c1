"""Where results lie, in which formats, and the DuckDB window on them."""
