"""Dialogues and catalogues, and the cases made from them."""
