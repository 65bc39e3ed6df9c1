"""Turns the child for whom an item is meant into a condition, by an age rating or by genres."""

import re

from crs_assets.catalog.graph import Fact
from crs_assets.text.wishes.amounts import numbers_in, with_digits
from crs_assets.text.wishes.conditions import Condition, Option, Range
from crs_assets.text.wishes.items import ItemIndex

_AGE_OF_A_CHILD, _AGE_OF_A_TEENAGER, AGE_OF_AN_ADULT = 8, 13, 18
_AGES = {r"bab(y|ies)|months?\b|toddler|pre-?school|kindergar": 3, r"\bteen|young adult": 13}
_COUNTS_OR_MONTHS = re.compile(r"\d+(?=[- ]month| (?!y|and|or|to)[a-z]+(s|ren)\b)|(?<=little )1")
_LEAST_AGE = {
    **dict.fromkeys(["g", "u", "e", "all", "all ages", "everyone", "tv-y", "tv-g"], 0),
    **{"pg": 8, "tv-pg": 8, "t": 13, "teen": 13, "r": 17, "m": 17, "mature": 17, "tv-ma": 17},
}
"""The age from which each rating suits. Any other has it as a number, such as "PG-13" or "12+"."""
_NAMES_AN_AGE = re.compile(r"\b(ages?|content rating|maturity|certificat\w+|mpaa?|pegi|esrb|fsk)\b")
_FOR_CHILDREN = (r"child(ren)?('?s)?|kids?'?|juvenile( fiction)?", "family")
"""The names of the kinds that suit a child, the surest first."""
_FOR_TEENAGERS = (r"young[- ]adult|teens?",)


def age_in(words: str) -> int | None:
    """Find the age of the youngest person that some words speak of, if they tell it."""
    words = _COUNTS_OR_MONTHS.sub("", with_digits(words))
    implied = (age for pattern, age in _AGES.items() if re.search(pattern, words))
    return min(map(int, numbers_in(words)), default=next(implied, None))


def suiting(age: int | None, index: ItemIndex) -> Condition | None:
    """Make the condition for a child of some age, or None if the catalogue cannot tell."""
    whom = "children" if age is None else f"a child of {age}"
    age = _AGE_OF_A_CHILD if age is None else age
    options = _by_rating(age, index)
    if options is None:
        options = [*kinds_for(age, index)]
    return Condition.any_of(options, whom) if options else None


def kinds_for(age: int | None, index: ItemIndex) -> list[Fact]:
    """Find the genres or categories that are meant for children of some age."""
    kinds = [fact for fact in index.facts if fact.relation == index.graph.kind]
    names = _FOR_TEENAGERS if (age or 0) >= _AGE_OF_A_TEENAGER else _FOR_CHILDREN
    fitting = ([k for k in kinds if re.fullmatch(name, k.value.lower())] for name in names)
    return next(filter(None, fitting), [])


def _by_rating(age: int, index: ItemIndex) -> list[Option] | None:
    if column := next(filter(_NAMES_AN_AGE.search, index.numbers), None):
        return [Range(column, high=age)]
    rated = (fact.relation for fact in index.facts if fact.value in ("PG", "PG-13"))
    if not (column := next(filter(_NAMES_AN_AGE.search, index.relations), next(rated, None))):
        return None
    ratings = (fact for fact in index.facts if fact.relation == column)
    return [rating for rating in ratings if _least_age(rating.value) <= age]


def _least_age(rating: str) -> float:
    return _LEAST_AGE.get(rating.lower(), next(iter(numbers_in(rating)), AGE_OF_AN_ADULT))
