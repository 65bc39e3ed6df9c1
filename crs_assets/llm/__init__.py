"""Prompts, language-model backends and the ledger of their answers."""
