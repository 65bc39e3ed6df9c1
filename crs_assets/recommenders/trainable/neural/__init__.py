"""The recommender `neural`: networks that read a conversation, stacked with other signals."""
