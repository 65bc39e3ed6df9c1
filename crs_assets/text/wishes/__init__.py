"""Reads what a message wishes for: a learned tagger marks its words, and a reader links them."""
