"""Keeps text from files and servers from steering the terminal, whatever prints it.

It also lets a terminal that is not UTF-8 print all text.
"""

import codecs
import io
import json
import re
import sys
from collections.abc import Iterable
from typing import Any, TextIO, cast

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_OF_A_PROGRESS_BAR = re.compile(r"\r|(\x1b\[A)+\Z")
"""Matches the cursor moves with which tqdm, the progress bar of many libraries, starts a write."""
_PLAIN_MARKS = dict(zip("✓✗×±–—−…·“”→", '+xx~---.-"">', strict=True))
"""A stand-in for each mark that crs itself prints. It is as wide, so that tables stay aligned."""


def _as_json_escapes(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end


codecs.register_error("crs_json_escapes", _as_json_escapes)


def legible(text: str, encoding: str) -> str:
    """Replace the marks that an encoding lacks by plain ones."""
    if text.isascii():
        return text
    lacking = (mark for mark in _PLAIN_MARKS if not mark.encode(encoding, "ignore"))
    return text.translate({ord(mark): _PLAIN_MARKS[mark] for mark in lacking})


def escaped(text: str) -> str:
    """Write control characters as JSON does, so that JSON stays valid. Tabs and lines stay."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


class _Guarded:
    """A text stream that escapes control characters."""

    def __init__(self, stream: TextIO, is_log: bool) -> None:
        self.unguarded, self._is_log = stream, is_log

    def write(self, text: str) -> int:
        if not isinstance(text, str):  # click tells the kinds of stream apart by this error.
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        start, rest = "", text
        if self._is_log:  # Libraries draw bars there, and colour their warnings.
            start = found[0] if (found := _OF_A_PROGRESS_BAR.match(text)) else ""
            rest = _COLOUR.sub("", text.removeprefix(start))
        self.unguarded.write(start + escaped(rest))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unguarded, name)


def guard_output() -> None:
    """Escape all that this process prints from here on, also in tracebacks and libraries' logs.

    A character that the stream's encoding lacks is escaped too, as JSON does.
    """
    for stream in map(unguarded, (sys.stdout, sys.stderr)):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="crs_json_escapes")
    sys.stdout = cast(TextIO, _Guarded(unguarded(sys.stdout), is_log=False))
    sys.stderr = cast(TextIO, _Guarded(unguarded(sys.stderr), is_log=True))


def unguarded(stream: TextIO) -> TextIO:
    """Return the stream without its escaping, for a writer that escapes text and adds colours."""
    return stream.unguarded if isinstance(stream, _Guarded) else stream


def data_output() -> TextIO:
    """Return the standard output for CSV data. Unless that is a terminal, it takes exact UTF-8."""
    if sys.stdout.isatty():
        return sys.stdout
    if isinstance(stream := unguarded(sys.stdout), io.TextIOWrapper):
        stream.reconfigure(encoding="utf-8", errors=stream.errors)
    return stream
