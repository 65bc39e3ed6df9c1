"""Consoles that print text as it is, and the look of tables."""

from rich import box
from rich.console import Console
from rich.table import Table

_WIDTH_OF_A_LOG = 200


def console(stderr: bool = False) -> Console:
    is_terminal = Console(stderr=stderr).is_terminal
    width = None if is_terminal else _WIDTH_OF_A_LOG
    return Console(
        stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True, width=width
    )


def plain_table() -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)


def printable(text: str) -> str:
    """Replace control characters with spaces, so that a file's text cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
