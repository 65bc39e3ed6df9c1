"""What differs between writing systems, by Unicode's properties: accents, words and widths."""

import unicodedata
from itertools import pairwise

import regex

UNSPACED = r"[[\p{lb=ID}\p{lb=SA}\p{lb=CJ}\p{lb=NS}\u3099\u309a]&&[\p{L}\p{M}]]"
"""A letter of a script that has no spaces between words, such as Chinese, Japanese or Thai."""
SPACED = rf"[[\p{{L}}\p{{N}}_[\p{{M}}--\p{{Inherited}}]]--{UNSPACED}]"
"""Any other character of a word. The standard library's class lacks vowel signs, as in Hindi."""
WIDE_COMMA = "[、\uff0c\uff1b]"
"""A mark between the entries of a list in Chinese or Japanese."""

_ACCENT = regex.compile(
    # The marks of other scripts are vowels, or make another letter, as in カ and ガ, or и and й.
    r"(?V1)(?!(?<=[иИ])\u0306)[[\p{Mn}&&[\p{Inherited}\p{Hebrew}\p{Arabic}]]--[\u3099\u309a]]"
)
_UNSPACED_RUN = regex.compile(rf"(?V1){UNSPACED}+")
_UNSPACED_LETTER = regex.compile(rf"(?V1)(?={UNSPACED})\X")
_TERM = regex.compile(rf"(?V1)({UNSPACED}+)|{SPACED}{{2,}}")
_USUAL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_WITH_ITS_SPACE = {0xFF08: " (", 0xFF0C: ", ", 0xFF1A: ": "}


def without_accents(text: str) -> str:
    """Remove the marks that people may leave out. The result is decomposed, as in NFD."""
    return str(_ACCENT.sub("", unicodedata.normalize("NFD", text)))


def has_unspaced(text: str) -> bool:
    """Whether a text has letters of a script that is written without spaces."""
    return not text.isascii() and bool(_UNSPACED_RUN.search(text))


def unspaced_edges(text: str) -> list[int]:
    """List the places in a text where a script without spaces begins or ends."""
    return [edge for run in _UNSPACED_RUN.finditer(text) for edge in run.span()]


def spaced_out(name: str) -> str:
    """Put a space between the letters of a script without spaces, so that each is a word."""
    return name if name.isascii() else " ".join(_UNSPACED_LETTER.sub(r" \g<0> ", name).split())


def narrowed(text: str) -> str:
    """Write full-width characters as their ASCII forms, and keep every offset."""
    return text if text.isascii() else text.translate(_USUAL_WIDTH)


def in_usual_width(text: str) -> str:
    """Write full-width letters, digits and punctuation as their ASCII forms."""
    return text if text.isascii() else text.translate(_USUAL_WIDTH | _WITH_ITS_SPACE)


def search_terms(text: str) -> list[str]:
    """Split a text into its words of two letters or more.

    A script without spaces gives each letter and each pair of letters, which needs no dictionary.
    """
    terms = []
    for found in _TERM.finditer(text):
        if found[1]:
            letters = regex.findall(r"\X", found[1])
            terms += [*letters, *map("".join, pairwise(letters))]
        else:
            terms.append(found[0])
    return terms
