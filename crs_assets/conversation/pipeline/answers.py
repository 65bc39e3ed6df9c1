"""Answers to questions about items and names, from the metadata."""

from collections.abc import Iterator, Sequence
from textwrap import shorten
from typing import NamedTuple

from crs_assets.catalog.attributes import in_words
from crs_assets.catalog.titles import listed
from crs_assets.conversation.pipeline.interfaces import Recommendation
from crs_assets.conversation.pipeline.knowledge import Knowledge
from crs_assets.conversation.pipeline.reasons import reason_for
from crs_assets.conversation.pipeline.understanding.state import State
from crs_assets.conversation.pipeline.understanding.wishes import mentioning
from crs_assets.text.wishes.conditions import YEAR, YES, Condition
from crs_assets.text.wishes.items import POPULARITY
from crs_assets.text.wishes.reading import Asked, Person

_WORDINGS = {
    "cast": "{title} has {values}.",
    "director": "{title} is by {values}.",
    "genre": "{title} is listed under {values}.",
    "year": "{title} came out in {values}.",
}
"""The sentence for each topic whose answer is a list of facts."""
_MISSING = {"plot": "has no description for", "director": "does not say who made"}
_EXTREMES = {(YEAR, 1): "newest", (YEAR, -1): "oldest"}
_YES_AND_NO = {YES: "yes", "false": "no"}
_NOTHING_SHARED = "It came next in the ranking. I know of nothing that it shares with your wishes."
_LETTERS_OF_A_SHORT_SUMMARY = 220
_MOST_CREDITS = 3


class FactualAnswer(NamedTuple):
    """An answer to a question about items, made from their metadata."""

    text: str
    items: Sequence[Recommendation] = ()
    """The items that the question is about."""
    facts: Sequence[str] = ()
    """The names, genres and years that a language model's rewording must keep."""
    may_be_reworded: bool = False
    """Whether the items' cards have the answer, so that a language model can give it too."""


def answer_to(state: State, knowledge: Knowledge) -> FactualAnswer:
    """Answer the last message's question from the metadata, or say that it is not known."""
    reading = state.reading
    # In "I loved A. Is B new?", the question is not about A.
    about = [item for item, stated in reading.opinions.items() if not stated]
    about = about or list(reading.opinions)
    lines = [
        line
        for asked in reading.asked
        if about or asked.extreme
        for line in _on_an_attribute(asked, about, state, knowledge)
    ]
    if not about:
        credits = (_credits_of(person, knowledge) for person in reading.people if person.facts)
        unnamed = (person.name for person in reading.people if not person.facts)
        told = {wish.words for wish in reading.unmet}
        lacking = (f"The catalogue does not name “{n}”." for n in unnamed if n not in told)
        return FactualAnswer("\n".join(lines or [*credits, *lacking]))
    facts, is_known = list[str](), False
    for topic in reading.topics:
        values = {item: _values(item, topic, state, knowledge) for item in about}
        lines.extend(_on_a_topic(topic, values, knowledge))
        facts.extend(v for of_item in values.values() for v in of_item if topic in _WORDINGS)
        is_known |= any(values.values())
    if not lines:
        lines = list(_overview(about, knowledge))
        if len(lines) < 2:  # Two items side by side are the answer to how they differ.
            lines.insert(0, "I don't know. Perhaps I misunderstood the question.")
        is_known = any(_values(item, "plot", state, knowledge) for item in about)
    items = [knowledge.card(item, reason_for(item, state, knowledge)) for item in about]
    text = "\n".join(dict.fromkeys(lines))
    return FactualAnswer(text, items, facts, is_known and not reading.asked)


def _values(item: str, topic: str, state: State, knowledge: Knowledge) -> list[str]:
    if topic != "why":
        return [
            v for name in knowledge.relations_for(topic) for v in knowledge.values_of(item, name)
        ]
    if item not in state.all_offered:
        return ["I did not suggest that one."]
    return [reason_for(item, state, knowledge) or _NOTHING_SHARED]


def _on_a_topic(topic: str, values: dict[str, list[str]], knowledge: Knowledge) -> Iterator[str]:
    if not any(values.values()):
        missing = _MISSING.get(topic, f"has no {topic} for")
        yield f"I don't know: the catalogue {missing} {_which(list(values), knowledge)}."
        yield from _overview(list(values), knowledge) if topic == "plot" else ()
        return
    for item, of_item in values.items():
        title = knowledge.catalog.title(item)
        if not of_item:
            yield f"{title}: I don't know."
        elif topic in _WORDINGS:
            yield _WORDINGS[topic].format(title=title, values=listed(of_item))
        elif topic == "plot" and len(values) > 1:
            yield f"{title}: {shorten(of_item[0], _LETTERS_OF_A_SHORT_SUMMARY, placeholder='…')}"
        else:
            yield f"{title}: {' '.join(of_item)}"


def _on_an_attribute(
    asked: Asked, about: list[str], state: State, knowledge: Knowledge
) -> Iterator[str]:
    if not (relation := asked.attribute):
        yield from _from_the_descriptions(asked.words, about, knowledge)
    elif asked.extreme and relation in knowledge.index.numbers:
        items = about if len(about) > 1 else list(state.context.offered)
        if not items:
            fitting = knowledge.index.meeting(state.wishes.conditions)
            items = [item for item in knowledge.by_popularity if item in fitting]
        yield _extreme(relation, asked.extreme, items, knowledge)
    else:
        for item in about:
            values = [_YES_AND_NO.get(v, v) for v in knowledge.values_of(item, relation)]
            said = listed(values) if values else "not in the catalogue"
            yield f"{knowledge.catalog.title(item)}, {relation}: {said}."


def _from_the_descriptions(words: str, about: list[str], knowledge: Knowledge) -> Iterator[str]:
    """Quote the descriptions that have some words. They may deny them, so this says no "yes"."""
    having = knowledge.index.meeting([mentioning(words)])
    if quoted := [item for item in about if item in having]:
        yield from (line for item in quoted for line in _all_about(item, knowledge))
        return
    where = f" for {_which(about, knowledge)}" if having else ""
    yield f"I don't know. The catalogue has nothing on “{words}”{where}."
    yield from _overview(about, knowledge)


def _extreme(relation: str, sign: int, items: list[str], knowledge: Knowledge) -> str:
    numbers = knowledge.index.numbers[relation]
    if not (known := [item for item in items if item in numbers]):
        return f"I don't know: the catalogue has no {relation} for these."
    best = max(known, key=lambda item: sign * numbers[item])
    word, title = _EXTREMES.get((relation, sign)), knowledge.catalog.title(best)
    most = f"is the {word}" if word else f"has the {'highest' if sign > 0 else 'lowest'} {relation}"
    number = "" if relation == POPULARITY else f": {in_words(numbers[best])}"
    n_unknown = len(items) - len(known)
    doubt = f" I don't know the {relation} of {n_unknown} of them." if n_unknown else ""
    return f"{title} {most}{number}.{doubt}"


def _which(items: list[str], knowledge: Knowledge) -> str:
    return knowledge.catalog.title(items[0]) if len(items) == 1 else "these"


def _overview(items: list[str], knowledge: Knowledge) -> Iterator[str]:
    """Yield all that the catalogue says of an item, or of two that are being compared."""
    return (line for item in items if len(items) <= 2 for line in _all_about(item, knowledge))


def _all_about(item: str, knowledge: Knowledge) -> Iterator[str]:
    index = knowledge.index
    named = [name for name in index.attributes if name in index.relations or name in index.numbers]
    values = {name: knowledge.values_of(item, name) for name in named}
    facts = "; ".join(
        f"{name}: {', '.join(_YES_AND_NO.get(value, value) for value in of_item)}"
        for name, of_item in values.items()
        if of_item
    )
    texts = (v for name in knowledge.relations_for("plot") for v in knowledge.values_of(item, name))
    if known := " ".join(filter(None, [facts and f"{facts}.", *texts])):
        yield f"What the catalogue says of {knowledge.catalog.title(item)}: {known}"


def _credits_of(person: Person, knowledge: Knowledge) -> str:
    credited = knowledge.index.meeting([Condition(person.facts)])
    titles = [knowledge.catalog.title(item) for item in knowledge.by_popularity if item in credited]
    return f"The catalogue credits {person.name} in {listed(titles[:_MOST_CREDITS])}."
