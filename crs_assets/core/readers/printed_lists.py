"""Reads a list that was written into one cell of a table, by JSON, Python or NumPy."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_TOKEN = re.compile(
    r"""
    (?P<text>u?(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"))
    | (?P<gap>\.\.\.)
    | (?P<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
    | (?P<call>(?:array|list|np\.\w+)\()
    | (?P<keyword>,\s*(?:dtype=(?:'[^']*'|\w+)|shape=\([\d, ]*\)))
    | (?P<name>\w+)
    | (?P<start>[\[{(])
    | (?P<end>[\]})])
    | (?P<mark>\S)
    """,
    re.VERBOSE,
)
_START_A_VALUE = ("text", "number", "call", "name", "start")
_END_A_VALUE = ("text", "number", "name", "end")
_KEPT_AS_WRITTEN = re.compile(r"0\d+|.*e\+\d+")
"""Matches 007, which is not the id 7, and 2.0000001e+08, which may have been rounded."""
_NOT_A_LITERAL = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


class Shortened(Exception):
    """The list has `...` in place of some entries, as NumPy prints a long array."""


def printed_list(cell: str) -> list[Any] | None:
    """Read a cell such as `["a", "b"]` or `['a' 'b']`. Any other text gives None."""
    if not cell.lstrip().startswith("["):
        return None
    with suppress(ValueError, RecursionError):
        return list(json.loads(cell))
    tokens = [(str(token.lastgroup), token[0]) for token in _TOKEN.finditer(cell)]
    with suppress(*_NOT_A_LITERAL):
        if isinstance(entries := ast.literal_eval("".join(_as_python(tokens))), list):
            if any(kind == "gap" for kind, _ in tokens):
                raise Shortened
            return entries
    return None


def _as_python(tokens: list[tuple[str, str]]) -> Iterator[str]:
    """Put in the commas that NumPy leaves out, without which Python would join adjacent texts."""
    before = ""
    for kind, written in tokens:
        if before in (*_END_A_VALUE, "gap") and kind in (*_START_A_VALUE, "gap"):
            yield ","
        if kind == "call":  # Of `array(['a'], dtype=object)`, only `(['a'])` is left.
            yield "("
        elif kind == "number" and _KEPT_AS_WRITTEN.fullmatch(written):
            yield repr(written)
        elif kind != "keyword":
            yield "None" if written == "nan" else written
        before = kind
