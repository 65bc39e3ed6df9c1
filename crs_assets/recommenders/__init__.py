"""Retrievers, trainable recommenders and rankers, with what they share."""
