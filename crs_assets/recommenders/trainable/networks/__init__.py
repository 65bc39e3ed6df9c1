"""What the recommenders share that are neural networks of this package."""
