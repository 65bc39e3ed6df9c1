"""Tidies titles, and gives the key by which two titles are compared."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from crs_assets.catalog.scripts import without_accents

TOKEN = r"\w+|[^\w\s]"
"""The pattern of a word or punctuation mark, by which lengths are counted alike for all models."""
_WHITESPACE = re.compile(r"\s+")
ARTICLE = re.compile(r"^(the|an?) ")
_APOSTROPHE = re.compile("['\u2019]")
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


def is_any_named(titles: Iterable[str], text: str) -> bool:
    """Whether the text holds one of the titles as whole words, ignoring its year and article.

    The test is loose: the title "It" is found in most texts.
    """
    words = f" {_words(text)} "
    names = (ARTICLE.sub("", _words(split_year(title)[0])) for title in titles)
    return any(f" {name} " in words for name in names if name)


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", _APOSTROPHE.sub("", title_key.__wrapped__(text))))
