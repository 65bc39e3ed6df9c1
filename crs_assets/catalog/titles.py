"""Tidies titles, and gives the key by which two titles are compared."""

import re
from collections.abc import Sequence
from functools import lru_cache

from crs_assets.catalog.scripts import without_accents

TOKEN = r"\w+|[^\w\s]"
"""The pattern of a word or punctuation mark, by which lengths are counted alike for all models."""
_WHITESPACE = re.compile(r"\s+")
ARTICLE = re.compile(r"^(the|an?) ")
_TRAILING_ARTICLE = re.compile(r"^([^(]*), (The|An?|Les?|La|Il|Das|Der|Die)(?= \(|$)")


def collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


@lru_cache(maxsize=200_000)
def title_key(title: str) -> str:
    """Normalise a title for exact matching. The steps' order is part of the paper's protocol."""
    if not title.isascii():
        title = without_accents(title.replace("–", "-").replace("—", "-"))
    title = title.strip().strip('"').strip("'").rstrip(".,:;!?").lower()
    if "  " in title or not title.isprintable():  # No whitespace is printable but the space.
        title = _WHITESPACE.sub(" ", title)
    return title.replace("&", "and")


def split_year(title: str) -> tuple[str, int | None]:
    if match := re.fullmatch(r"(.*?)\s*\((\d{4})\)", title):
        return match[1], int(match[2])
    return title, None


def with_article_first(title: str) -> str:
    """Turn 'Matrix, The' into 'The Matrix', as people and models write it."""
    return _TRAILING_ARTICLE.sub(r"\2 \1", title) if ", " in title else title


def listed(names: Sequence[str], word: str = "and") -> str:
    *others, last = names
    return f"{', '.join(others)} {word} {last}" if others else last
