"""Splits a text in any script into the words by which titles are found."""

import re
from functools import lru_cache

import regex

from crs_assets.catalog.scripts import SPACED, UNSPACED, narrowed, spaced_out
from crs_assets.catalog.titles import ARTICLE, split_year
from crs_assets.text.title_names import name_of

WORD: re.Pattern[str] = regex.compile(
    rf"(?V1){SPACED}+(?:['\u2019%]{SPACED}+|(?<=\d)[./]\d{SPACED}*)*|(?={UNSPACED})\X|&"
)
"""A word, or one letter of a script without spaces, since a title may begin at any of those."""
MINOR = re.compile(r"a|an|and|at|for|from|in|of|on|the|to|with")
EVERYDAY = re.compile(
    r"i|im|it|its|me|my|you|your|he|she|her|him|we|us|they|them|that|this|those|these|one|ones|is"
    r"|are|was|be|do|not|no|yes|so|all|any|some|more|what|who|how|now|just|too|out|like|love|good"
    r"|great|nice|fun|funny|scary|bad|new|old|day|night|time|hello|hi|thank|thanks|bye|well|try"
    r"|something|anything|nothing|everything|movies?|films?|books?|action|comedy|drama|horror"
    r"|romance|romantic|thriller|family|kids|war|crime|mystery|adventure|fantasy|music"
    r"|lol|ok|okay|sure|thing|loved|\w"
)


@lru_cache(maxsize=2**17)
def plain(word: str) -> str:
    """Normalise a word of a text as the index of titles does."""
    return spaced_out(name_of(word))


@lru_cache(maxsize=2**16)
def is_everyday(word: str) -> bool:
    """Whether a lower-case word is so common in talk about films that it cannot show a name."""
    return bool(EVERYDAY.fullmatch(word) or MINOR.fullmatch(word))


def has_words_of(title: str, text: str) -> bool:
    """Whether a text has a title's words, even if they are not meant as one, as "it" for "It"."""
    wanted, words = (
        " ".join(map(plain, WORD.findall(narrowed(each)))) for each in (split_year(title)[0], text)
    )
    return bool(wanted) and f" {ARTICLE.sub('', wanted)} " in f" {words} "
