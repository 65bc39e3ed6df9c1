"""Tells a text's language, and how rare words are in other scripts than Latin."""

import unicodedata
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache
from itertools import accumulate
from math import log10

import regex

from crs_assets.catalog.scripts import has_unspaced
from crs_assets.text.spelling import ZIPF_OF_A_COMMON_WORD
from crs_assets.text.words import WORD

OTHER_SCRIPT = regex.compile(r"(?V1)[\p{L}--[\p{Latin}\p{Common}]]")
"""A letter of any script but Latin."""
_WORD_LISTS = {
    regex.compile(rf"\p{{{script}}}"): languages.split()
    for script, languages in {
        **{"Han": "zh ja", "Hiragana": "ja", "Katakana": "ja", "Hangul": "ko"},
        **{"Cyrillic": "ru uk bg", "Greek": "el", "Arabic": "ar fa ur", "Hebrew": "he"},
        **{"Devanagari": "hi", "Bengali": "bn", "Tamil": "ta"},
    }.items()
}
"""The languages of wordfreq's lists, by their script."""
_RARITY_IF_UNLISTED = 3.0
"""wordfreq's short lists end at one word in a million."""
_RARITY_WITHOUT_A_LIST = 1.5
_BONUS_FOR_A_FURTHER_WORD = 0.8
"""Even common words seldom follow each other by chance as they do in a title."""
_RARITY_IF_NOT_ENGLISH = 4.0
_RARITY_OF_FOREIGN_WORDS = 1.8
"""On average, the words of an English text are less rare in English than this, and others more."""
_DOUBT = 4.0
"""How much rarer than that a text's words must be in sum, so that one typo proves nothing."""


class Language(Enum):
    """What the rules that read a text need to know about its language."""

    ENGLISH = auto()
    UNSPACED = auto()
    """One that is written without spaces, such as Chinese, Japanese or Thai."""
    OTHER = auto()


def language_of(texts: Iterable[str]) -> Language:
    """Tell the language of a conversation. A few words that show none are taken for English."""
    tallies = zip((0, 0, 0, 0), *map(_tally, texts), strict=True)
    n_latin, n_unspaced, n_other, excess = map(sum, tallies)
    if n_unspaced + n_other > n_latin:
        return Language.UNSPACED if n_unspaced > n_other else Language.OTHER
    return Language.OTHER if excess > _DOUBT else Language.ENGLISH


@lru_cache(maxsize=2**12)  # Each turn's case repeats the messages before it.
def _tally(text: str) -> tuple[int, int, int, float]:
    """Count a text's Latin, unspaced and other words, and sum the Latin ones' excess of rarity."""
    latin = words = [word for word in WORD.findall(text) if word[0].isalpha()]
    n_unspaced = 0
    if not text.isascii():
        latin = [word for word in words if not OTHER_SCRIPT.match(word)]
        n_unspaced = sum(map(has_unspaced, words))
    # Names say nothing about the language around them.
    telling = (word for word in latin if not word.istitle())
    excess = sum(_rarity_in_english(word) - _RARITY_OF_FOREIGN_WORDS for word in telling)
    return len(latin), n_unspaced, len(words) - len(latin) - n_unspaced, excess


@lru_cache(maxsize=2**16)
def _rarity_in_english(word: str) -> float:
    listed = _listed_rarity(word.casefold().replace("\u2019", "'"), ["en"])
    return _RARITY_IF_NOT_ENGLISH if listed is None else listed


def are_whole_words(before: str, written: str, after: str) -> bool:
    """Whether ICU, which has dictionaries of scripts without spaces, ends a word at both ends."""
    edges = {0, *accumulate(map(len, _pieces(before + written + after)))}
    return {len(before), len(before + written)} <= edges


@lru_cache(maxsize=2**16)
def rarity_in_its_script(written: str) -> float:
    """Sum the rarity of some words, each in the language of its script that uses it most."""
    words = _pieces(unicodedata.normalize("NFKC", written).casefold())
    rarities = [
        _rarity_of(word) if word[0].isalpha() else 0.0 for word in words if word[0].isalnum()
    ]
    return sum(rarities) + _BONUS_FOR_A_FURTHER_WORD * (len(rarities) - 1)


def _pieces(text: str) -> Iterable[str]:
    """Split a text into its words and what lies between them."""
    from icu4py.breakers import WordBreaker  # Its libraries take 40 MB, and Latin needs none.

    return WordBreaker(text, "und")


def _rarity_of(word: str) -> float:
    if not OTHER_SCRIPT.search(word):
        return _rarity_in_english(word)
    lists = [name for script, names in _WORD_LISTS.items() if script.match(word) for name in names]
    if not lists:
        return _RARITY_WITHOUT_A_LIST
    listed = _listed_rarity(word, lists)
    return _RARITY_IF_UNLISTED if listed is None else listed


def _listed_rarity(word: str, languages: list[str]) -> float | None:
    from wordfreq import get_frequency_dict

    # wordfreq's own look-up would need a further segmenter for each language.
    share = max(get_frequency_dict(name, "small").get(word, 0.0) for name in languages)
    return max(0.0, ZIPF_OF_A_COMMON_WORD - log10(share * 1e9)) if share else None
