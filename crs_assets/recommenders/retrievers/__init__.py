"""Retrievers: each fills a pool with the candidates for a conversation."""
