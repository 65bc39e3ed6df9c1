"""The functions that make a study's assets, with a module for each stage."""
