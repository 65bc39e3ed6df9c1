"""Consoles that print text as it is."""

from rich.console import Console

_WIDTH_OF_A_LOG = 200


def console(stderr: bool = False) -> Console:
    is_terminal = Console(stderr=stderr).is_terminal
    width = None if is_terminal else _WIDTH_OF_A_LOG
    return Console(
        stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True, width=width
    )
