"""Reads the years that some words stand for: "the 90s", "after 2010", "newer" or "classic"."""

import re
from collections.abc import Iterator, Sequence
from statistics import median_low

from crs_assets.text.wishes.amounts import with_digits
from crs_assets.text.wishes.conditions import YEAR, Range

_TENS = "noughties|teens|twenties|thirties|forties|fifties|sixties|seventies|eighties|nineties"
_DATE = re.compile(
    r"(?:\b(?P<part>early|mid|late)[- ])?(?<![\w.])"
    r"(?:(?P<century>1[5-9]|20)?(?P<tens>\d)0['\u2019]?s|(?P<year>1[5-9]\d\d|20\d\d)"
    rf"|(?P<word>{_TENS})|(?P<nth>\d\d)(?:st|th)[- ]century)(?!\w)"
)
_YEARS_OF_A_PART = {None: (0, 9), "early": (0, 4), "mid": (3, 6), "late": (5, 9)}
_AFTER = re.compile(r"\b(?:after|post|newer|later|more recent|younger|past)\b|>")
_BEFORE = re.compile(r"\b(?:before|pre|prior|older|earlier)\b|<")
_ONWARDS = re.compile(r"\b(?:since|onwards?|on|up(?! to| until)|now|today|present|least)\b|\+")
_UNTIL = re.compile(r"\b(?:until|till|up to|through|latest|most)\b")
_NOT = re.compile(r"\b(?:no|not|nothing)\b")
_LATELY = re.compile(
    r"\b(?:last|past|than|most|under|within) (?P<count>\d+ |few )?(?P<unit>year|decade)"
)
_IS_NEW = re.compile(
    r"\b(?:new|recent|late(?:st|r|ly)|modern|contemporary|current|fresh|this year"
    r"|up.to.date|just (?:came )?out|(?:right|out|playing) now|nowadays)"
)
_IS_OLD = re.compile(r"\b(?:old|classic|vintage|retro|earl(?:y|ier)|ancient|dated|golden age)")
_COMPARES = re.compile(r"\b(?:newer|older|later|earlier|more|less|too)\b")


def dates_in(text: str) -> Iterator[Range]:
    """Yield each year, decade and century that a text spells out."""
    for found in _DATE.finditer(text.lower()):
        if found["year"]:
            yield Range(YEAR, int(found["year"]), int(found["year"]))
        elif found["nth"]:
            yield Range(YEAR, 100 * int(found["nth"]) - 100, 100 * int(found["nth"]) - 1)
        else:
            tens = int(found["tens"] or _TENS.split("|").index(found["word"]))
            century = int(found["century"] or (20 if tens < 2 else 19))
            first, last = (100 * century + 10 * tens + n for n in _YEARS_OF_A_PART[found["part"]])
            yield Range(YEAR, first, last)


def is_relative(words: str) -> bool:
    """Whether a period is given by comparison with some items, as "newer" is."""
    return bool(_COMPARES.search(words.lower())) and not any(dates_in(words))


def period_of(words: str, years: Sequence[int], compared: Sequence[int] = ()) -> Range | None:
    """Read the words of one period, or return None if they name none.

    "Recent" and "old" are the last and the first quarter of the catalogue's sorted `years`. "Newer"
    and "older" go by the middle one of the `compared` years, if there are some.
    """
    words = words.lower()
    if len(dates := list(dates_in(words))) > 1:
        return Range(YEAR, min(date.low for date in dates), max(date.high for date in dates))
    return _around(dates[0], words) if dates else _vague(with_digits(words), years, compared)


def _around(date: Range, words: str) -> Range:
    is_after, is_before = bool(_AFTER.search(words)), bool(_BEFORE.search(words))
    if is_after != is_before:
        is_negated = bool(_NOT.search(words))
        means_the_century = is_after and date == Range(YEAR, 2000, 2009)  # "After the 2000s".
        includes = is_negated or means_the_century or re.search(r"\b(?:or|and)\b", words)
        if is_after != is_negated:
            return Range(YEAR, low=date.low if includes else date.high + 1)
        return Range(YEAR, high=date.high if includes else date.low - 1)
    if _ONWARDS.search(words):
        return Range(YEAR, low=date.low)
    if _UNTIL.search(words):
        return Range(YEAR, high=date.high)
    is_rough = date.low == date.high and re.search(r"\b(?:around|about|circa)\b|ish\b", words)
    return Range(YEAR, date.low - 2, date.high + 2) if is_rough else date


def _vague(words: str, years: Sequence[int], compared: Sequence[int]) -> Range | None:
    if not years:
        return None
    if lately := _LATELY.search(words):
        count = int((lately["count"] or "1").replace("few", "3"))
        first = years[-1] + 1 - count * (10 if lately["unit"] == "decade" else 1)
        is_older = bool(re.search(r"\b(?:older|more) than", words)) != bool(_NOT.search(words))
        return Range(YEAR, high=first - 1) if is_older and "than" in words else Range(YEAR, first)
    if "this century" in words:
        return Range(YEAR, low=2000)
    is_new, is_old = bool(_IS_NEW.search(words)), bool(_IS_OLD.search(words))
    if is_new == is_old:
        return None
    is_negated = bool(_NOT.search(words))
    wants_new = is_new != bool(is_negated or re.search(r"\b(?:less|too)\b", words))
    if is_negated or (compared and _COMPARES.search(words)):
        middle = median_low(years if is_negated else compared)
        return (
            Range(YEAR, low=min(middle + 1, years[-1]))
            if wants_new
            else Range(YEAR, high=middle - 1)
        )
    return (
        Range(YEAR, low=years[len(years) * 3 // 4])
        if wants_new
        else Range(YEAR, high=years[len(years) // 4])
    )
