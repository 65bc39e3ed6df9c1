"""RecBole's general and sequential models."""
