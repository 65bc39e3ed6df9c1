"""Names the slips that pasting YAML from a chat, a page or a word processor brings with it."""

import re
from pathlib import Path

import yaml

from crs_assets.errors import InputError

_ODD_SPACE = "[\xa0\u2000-\u200b\u202f\u3000]"
_ODD_SPACE_AS_SYNTAX = re.compile(rf"^ *(- +)*(-|[\w.-]+: *)?{_ODD_SPACE}|{_ODD_SPACE} *$")
_ODD_SPACE_CURE = (
    "it has a no-break or other special space, which YAML takes for a letter. Type a plain space "
    "in its place, or put the text in quotes"
)
_SLIPS = {
    re.compile(r"^(```|~~~)"): "this line is Markdown's code fence, and not YAML. Delete it",
    re.compile(r"^[ -]*\t"): "this line is indented with a tab. Use spaces",
    _ODD_SPACE_AS_SYNTAX: _ODD_SPACE_CURE,
}


def syntax_error(path: Path, error: yaml.MarkedYAMLError) -> InputError:
    """Explain a parser's error by a slip in or just above its line, or else in its own words."""
    last = error.problem_mark.line if error.problem_mark else 0
    lines = path.read_bytes().decode("utf-8-sig", errors="replace").split("\n")
    for number in (n for n in (last, last - 1) if 0 <= n < len(lines)):
        for pattern, cause in _SLIPS.items():
            if pattern.search(lines[number].rstrip("\r")):
                return InputError(f"{path}:{number + 1}: {cause}.")
    return InputError(f"{path}:{last + 1}: this is not valid YAML: {error.problem}.")


def slip_in(scalar: yaml.ScalarEvent) -> str | None:
    """Find a special space that stands for a plain one. It parses, but to other keys and values."""
    is_slip = not scalar.style and _ODD_SPACE_AS_SYNTAX.search(scalar.value)
    return _ODD_SPACE_CURE if is_slip else None
