"""The sentences in which the rule-based person states a condition, or hints at one."""

from crs_assets.catalog.titles import listed
from crs_assets.tau_rec.tasks import AGE_RATING, GENRES, RUNTIME, SCORE, SERVICES, Condition

ACCEPTED, REJECTED = "###ACCEPTED###", "###REJECTED###"
"""The benchmark's marks for the person's answer to a proposal."""

_STATEMENTS = {
    (GENRES, "contains"): "I want the genre {}.",
    (GENRES, "not_contains"): "I don't want the genre {}.",
    (RUNTIME, "<="): "It should run at most {} minutes.",
    (RUNTIME, ">="): "It should run at least {} minutes.",
    (SCORE, ">="): "It should have a score of at least {} out of 10.",
    (AGE_RATING, "=="): "Its content rating should be {}.",
    (AGE_RATING, "in"): "Its content rating should be {}.",
    (SERVICES, "contains_any"): "It has to be streaming on {}.",
}
_HINTS = {
    (GENRES, "contains"): "It lacks something of the genre that I'm after.",
    (GENRES, "not_contains"): "It has a side to it that isn't my genre.",
    (RUNTIME, "<="): "It is too long for me.",
    (RUNTIME, ">="): "It is too short for me.",
    (SCORE, ">="): "Its reviews aren't good enough for me.",
    (AGE_RATING, "=="): "Its content rating doesn't suit me.",
    (AGE_RATING, "in"): "Its content rating doesn't suit me.",
    (SERVICES, "contains_any"): "I'd rather watch on another service.",
}
TOPICS = {
    GENRES: "the genre",
    RUNTIME: "the length",
    SCORE: "the reviews",
    AGE_RATING: "the content rating",
}


def statement_of(condition: Condition) -> str:
    values = condition.value if isinstance(condition.value, list) else [condition.value]
    if not (template := _STATEMENTS.get((condition.field, condition.op))):
        return f"I need: {condition}."
    return template.format(listed(list(map(str, values)), "or"))


def hint_at(condition: Condition) -> str:
    """Say what is wrong with a film that breaks a condition, without the condition's value."""
    return _HINTS.get((condition.field, condition.op), f"Its {condition.field} doesn't suit me.")
