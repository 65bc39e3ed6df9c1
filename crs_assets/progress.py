"""How long work tells the shell and the UI how far it has come."""

from typing import Protocol


class Progress(Protocol):
    def __call__(self, done: int, total: int, detail: str = "") -> None: ...


def silent(done: int, total: int, detail: str = "") -> None:
    """Ignore progress, for callers that do not show it."""
