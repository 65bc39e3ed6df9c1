"""The hybrid, which weighs collaborative and content signals."""
