"""Our own recommender: a network that reads a conversation in order, stacked with other signals."""
