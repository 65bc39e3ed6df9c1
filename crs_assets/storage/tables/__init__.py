"""The declared schema of every table."""
