"""The study file: its model, its loader and the built-in studies."""
