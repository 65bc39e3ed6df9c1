"""Consoles that print text as it is, and the look of tables."""

import sys
from collections.abc import Iterable
from io import StringIO
from typing import Any, TextIO

from rich import box
from rich.console import Console
from rich.segment import Segment
from rich.table import Column, Table
from rich.text import Text

from crs_assets.core.terminal import escaped, legible, unguarded

_WIDTH_OF_A_LOG = 200


class _EscapingConsole(Console):
    """A console whose own colours and cursor moves are the only escape codes that it writes."""

    def render_str(self, text: str, **options: Any) -> Text:
        """Escape plain text before it is measured, so that a table's columns line up."""
        return super().render_str(escaped(text), **options)

    def render(self, *arguments: Any, **options: Any) -> Iterable[Segment]:
        # Under a progress bar, Rich turns a link in what other code prints into a style.
        for segment in Segment.strip_links(super().render(*arguments, **options)):
            text = legible(escaped(segment.text), self.encoding)
            yield segment if segment.control else Segment(text, segment.style)


def console(stderr: bool = False) -> Console:
    file = unguarded(sys.stderr if stderr else sys.stdout)
    return _console(file, None if Console(file=file).is_terminal else _WIDTH_OF_A_LOG)


def _console(file: TextIO, width: int | None) -> Console:
    return _EscapingConsole(
        file=file,
        markup=False,
        highlight=False,
        emoji=False,
        soft_wrap=True,
        width=width,
        force_jupyter=False,
    )


class Printable:
    """A result that prints itself to a console, and shows the same text in a notebook."""

    def print(self, out: Console) -> None:
        raise NotImplementedError

    def __repr__(self) -> str:
        self.print(_console(text := StringIO(), _WIDTH_OF_A_LOG))
        return text.getvalue().strip("\n")


def plain_table(*headings: str) -> Table:
    columns = (Column(heading, overflow="fold") for heading in headings)
    return Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
    )


def printable(text: str) -> str:
    """Put text on one line, with spaces for its line breaks and other unprintable characters."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
