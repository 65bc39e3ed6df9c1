"""The questions that a pipeline asks, and which of them a reply ends with.

A pipeline keeps no conversation, so it knows its own last question only by its wording.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from crs_assets.catalog.graph import CAST, DECADE, DIRECTOR, GENRE
from crs_assets.catalog.titles import listed
from crs_assets.conversation.pipeline.knowledge import Knowledge
from crs_assets.text.wishes.conditions import YEAR, Condition, Conditions

QUESTIONS = {
    GENRE: "Which genre would you like?",
    DECADE: "Which decade should it be from?",
    CAST: "Which actor would you like to see?",
    DIRECTOR: "Which director or author would you like?",
}
SOMETHING_ELSE = "What else could I go by?"
WHAT_IS_WRONG = "What should be different?"
WHAT_NEXT = "Shall I suggest more? You can also ask about one of these, or change your wish."
WHICH_ONE = "Which one do you mean?"
WHICH_OR_MORE = "Tell me which one, and I will look for more like it. Or shall I just go on?"
KNOW_ANY = "Do you know any of them already?"
UNDERSTOOD = "Have I understood what you are after?"
_WHAT_FOR = "What are you looking for?"


class Expects(Enum):
    """The kind of answer that a question calls for."""

    NOTHING = auto()
    WISH = auto()
    VALUE = auto()
    """A value of one attribute, as `asks` has the pipeline ask for."""
    ITEM = auto()
    CONSENT = auto()
    """A yes or a no: to more items, or else to dropping a condition."""
    KNOWN_ITEMS = auto()
    CONFIRMATION = auto()


class Question(NamedTuple):
    """What the last reply asked."""

    expects: Expects = Expects.NOTHING
    attribute: str | None = None
    obstacle: Condition | None = None
    """The condition that the reply offered to drop."""


def question_about(relation: str) -> str:
    return QUESTIONS.get(relation, f"Which {relation} would you like?")


def attribute_of(relation: str) -> str:
    """Name the attribute of the conditions that answer a question about a relation of the graph."""
    return YEAR if relation == DECADE else relation


def offer_to_drop(obstacle: Condition) -> str:
    return f"What stands in the way is this wish: {obstacle.described}. Shall I drop it?"


def what_do_you_like(knowledge: Knowledge) -> str:
    """Ask for a wish, and name the kinds that this catalogue can serve."""
    lexicon = knowledge.lexicon
    person = "actor" if lexicon.relations_of(CAST) else next(iter(lexicon.makers), None)
    nouns = filter(None, [lexicon.kind, person, DECADE if knowledge.catalog.year_of else None])
    ways = [f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}" for noun in nouns]
    return f"{_WHAT_FOR} Tell me {listed(['something that you liked', *ways], 'or')}."


def question_after_a_list(reply: str) -> Question:
    """Recognise the question that a strategy has put at the end of a reply with items."""
    kinds = {KNOW_ANY: Expects.KNOWN_ITEMS, UNDERSTOOD: Expects.CONFIRMATION}
    return Question(next((kinds[end] for end in kinds if reply.endswith(end)), Expects.NOTHING))


def question_in(reply: str, asks: Sequence[str], conditions: Conditions) -> Question:
    """Recognise the question of a reply that offers no items."""
    for relation in asks:
        if reply.endswith(question_about(relation)):
            return Question(Expects.VALUE, attribute_of(relation))
    for condition in conditions:
        if reply.endswith(offer_to_drop(condition)):
            return Question(Expects.CONSENT, obstacle=condition)
    if WHICH_ONE in reply:
        return Question(Expects.ITEM)
    if reply.endswith((SOMETHING_ELSE, WHAT_IS_WRONG)) or _WHAT_FOR in reply:
        return Question(Expects.WISH)
    is_open = reply.endswith((WHAT_NEXT, "?"))  # A generator or another system may have asked.
    return Question(Expects.CONSENT if is_open else Expects.NOTHING)
