"""Turns the child for whom an item is meant into a condition, by an age rating or by genres."""

import re

from crs_assets.catalog.graph import Fact
from crs_assets.text.wishes.amounts import numbers_in, with_digits
from crs_assets.text.wishes.conditions import Condition, Option, Range
from crs_assets.text.wishes.items import ItemIndex

_YOUNG_CHILD, _CHILD, _TEENAGER, _ADULT = 4, 8, 13, 18
_AN_AGE = re.compile(r"\b\d\d?(?=[- ]?(?:y|and\b|or\b|to\b|[,-]|$))")
_IS_YOUNG = re.compile(r"bab(y|ies)|month|toddler|pre-?school|kindergar|(little|small) (?!bro|sis)")
_IS_A_TEENAGER = re.compile(r"\bteen|young adult")
_LEAST_AGE = {
    **dict.fromkeys(["g", "u", "e", "all", "all ages", "everyone", "tv-y", "tv-g"], 0),
    **{"pg": 8, "tv-pg": 8, "t": 13, "teen": 13, "r": 17, "m": 17, "mature": 17, "tv-ma": 17},
}
"""The age from which each rating suits. Any other has it as a number, such as "PG-13" or "12+"."""
_NAMES_AN_AGE = re.compile(r"\b(ages?|content rating|maturity|certificat\w+|mpaa?|pegi|esrb|fsk)\b")
_SPEAKS_OF_A_CHILD = re.compile(r"\b(kids?|child\w*|years?[- ]old)\b")
_FOR_CHILDREN = (r"child(ren)?('?s)?|kids?'?|juvenile( fiction)?", "family")
"""The names of the kinds that suit a child, the surest first."""
_FOR_TEENAGERS = (r"young[- ]adult|teens?",)


def suiting(words: str, index: ItemIndex) -> Condition | None:
    """Make the condition for the youngest whom some words name, or None if nothing tells ages."""
    (age, whom), column = _youngest(words), age_rating(index)
    options: list[Option]
    if column in index.numbers:
        options = [Range(column, high=age)]
    elif column:
        options = [f for f in index.facts if f.relation == column and _least_age(f.value) <= age]
    else:
        options = [*kinds_for(words, index)]
    return Condition.any_of(options, whom) if options else None


def is_an_adult(words: str) -> bool:
    return _youngest(words)[0] >= _ADULT


def kinds_for(words: str, index: ItemIndex) -> list[Fact]:
    """Find the genres or categories that are meant for the children whom some words name."""
    kinds = [fact for fact in index.facts if fact.relation == index.graph.kind]
    names = _FOR_TEENAGERS if _youngest(words)[0] >= _TEENAGER else _FOR_CHILDREN
    fitting = ([k for k in kinds if re.fullmatch(name, k.value.lower())] for name in names)
    return next(filter(None, fitting), [])


def age_rating(index: ItemIndex) -> str | None:
    """Find the attribute that tells from which age an item suits, by its name or its values."""
    named = filter(_NAMES_AN_AGE.search, [*index.numbers, *index.relations])
    rated = (fact.relation for fact in index.facts if fact.value in ("PG", "PG-13"))
    return next(named, None) or next(rated, None)


def is_about_age(words: str) -> bool:
    return bool(_NAMES_AN_AGE.search(words.lower()) or _SPEAKS_OF_A_CHILD.search(words.lower()))


def _youngest(words: str) -> tuple[int, str]:
    """Give the age to go by, and whom a reply may say that it is for."""
    words = with_digits(words.lower().replace("little one", "little child"))
    ages = [(int(age), f"a child of {age}") for age in _AN_AGE.findall(words)]
    ages += [(_YOUNG_CHILD, "young children")] if _IS_YOUNG.search(words) and not ages else []
    vague = (_TEENAGER, "teenagers") if _IS_A_TEENAGER.search(words) else (_CHILD, "children")
    return min(ages, default=vague)


def _least_age(rating: str) -> float:
    return _LEAST_AGE.get(rating.lower(), next(iter(numbers_in(rating)), _ADULT))
