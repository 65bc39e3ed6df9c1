"""The sentences in which a reply says what was applied, what was ended, and what is unmet.

They are written from the state and the selection, and never by a generator.
"""

from collections.abc import Iterable, Iterator, Sequence
from textwrap import shorten

from crs_assets.catalog.attributes import in_words
from crs_assets.catalog.titles import listed
from crs_assets.conversation.pipeline.knowledge import Knowledge
from crs_assets.conversation.pipeline.questions import SOMETHING_ELSE, offer_to_drop
from crs_assets.conversation.pipeline.selection import Selection, obstacle_among, without
from crs_assets.conversation.pipeline.understanding.state import State
from crs_assets.conversation.pipeline.understanding.wishes import mentioning
from crs_assets.text.wishes.conditions import (
    AUDIENCE,
    Condition,
    Conditions,
    Range,
    Withdraw,
    described,
)
from crs_assets.text.wishes.reading import Reading, Unmet

BY_POPULARITY = "I went by what is best known."
LOOSENED = "Nothing left has all that you asked for at once, so I took some as alternatives."
_LONGEST_QUOTE = 80
_MOST_REMINDERS = 3


def on_the_message(state: State) -> Iterator[str]:
    """Yield what the last message has ended, and which of its wishes cannot be met."""
    reading, wishes = state.reading, state.wishes
    if "restart" in reading.signals:
        yield "I have forgotten your likes and wishes."
    if reading.pointed_at.keys() & set(reading.seen):
        yield f"Noted: you know {'that one' if len(reading.seen) == 1 else 'those'} already."
    if wishes.withdrawn:
        yield f"I no longer go by: {'; '.join(wishes.withdrawn)}."
    if wishes.dropped:
        yield f"Nothing left fits your earlier wish too, so I dropped it: {_all(wishes.dropped)}."
    if reading.corrected:
        names = _quoted(reading.corrected)
        yield f"The catalogue does not credit {names} there, so I went by the name that it has."
    if reading.unknown_titles:
        yield f"I can't find {_quoted(reading.unknown_titles)} in the catalogue."
    by_cause: dict[tuple[str, str], list[str]] = {}
    for wish in (wish for wish in reading.unmet if wish.kind != "title"):
        by_cause.setdefault((_verb(wish), wish.reason), []).append(wish.words)
    for (verb, reason), words in by_cause.items():
        yield f"I cannot {verb} {_quoted(words)}, since {reason}."


def not_understood(state: State, knowledge: Knowledge) -> Iterator[str]:
    """Yield what of the last message had no effect, whether or not a list follows."""
    reading, known = state.reading, {None, AUDIENCE, *knowledge.lexicon.attribute_names}
    if reading.is_unclear:
        yield "I could not tell which one you meant."
    if reading == Reading("request") and state.all_offered:
        yield "I found no new wish in that."
    unknown = [
        e.words for e in reading.edits if isinstance(e, Withdraw) and e.attribute not in known
    ]
    if unknown and state.all_offered and not state.wishes.withdrawn:
        yield f"I found no wish to drop for {_quoted(unknown)}."


def doubts(state: State, selection: Selection) -> Iterator[str]:
    """Yield what a list does not meet, beyond the unmet wishes of the last message."""
    reading = state.reading
    if reading.occasions:
        yield f"The catalogue does not say what suits {_quoted(reading.occasions)}."
    for wish in (wish for wish in state.wishes.unchecked if wish not in reading.unmet):
        yield f"I still cannot {_verb(wish)} {_quoted([wish.words])}."
    if selection.is_loosened:
        yield LOOSENED


def on_the_subjects(items: Sequence[str], state: State, knowledge: Knowledge) -> Iterator[str]:
    """Say which subjects not all of the items are known to have."""
    by_places: dict[tuple[str, ...], list[str]] = {}
    for subject in state.wishes.subjects:
        meets = [knowledge.index.meets(item, mentioning(subject)) for item in items]
        places = tuple(str(place) for place, is_met in enumerate(meets, 1) if is_met)
        by_places.setdefault(places, []).append(subject)
    for places, subjects in by_places.items():
        if not places:
            yield f"I could not confirm {_quoted(subjects)} for these."
            about_one = Condition.any_of(mentioning(each).options[0] for each in subjects)
            yield from _reminder((*state.wishes.conditions, about_one), state, knowledge)
        elif len(places) < len(items):
            numbers = f"number{'s' if len(places) > 1 else ''} {listed(list(places))}"
            yield f"I could confirm {_quoted(subjects, 'and')} only for {numbers}."


def claim(conditions: Conditions, n_items: int) -> Iterator[str]:
    if conditions:
        yield f"{'This one fits' if n_items == 1 else 'These all fit'}: {_all(conditions)}."


def nothing_new(state: State, selection: Selection, knowledge: Knowledge) -> str:
    """Say why there is no list, and offer to drop the condition that stands in the way."""
    conditions, index = selection.conditions, knowledge.index
    if selection.items:
        return f"I found nothing new to suggest. {SOMETHING_ELSE}"
    if not index.meeting(()) - state.used:
        return "We have been through the whole catalogue."
    obstacle = obstacle_among(conditions, state.used, knowledge)
    more = "more " if index.meeting(conditions) else ""
    others = index.meeting(without(conditions, obstacle)) - state.used
    said = [f"I have nothing {more}that fits: {_all(conditions)}."]
    said += _reminder((*conditions, *map(mentioning, state.wishes.subjects)), state, knowledge)
    if isinstance(limit := obstacle.options[0], Range):
        known = index.numbers.get(limit.relation, {})
        if numbers := [known[item] for item in others if item in known]:
            ends = " to ".join(dict.fromkeys(map(in_words, (min(numbers), max(numbers)))))
            said.append(f"The others' {limit.relation}: {ends}.")
    return " ".join([*said, offer_to_drop(obstacle)])


def _reminder(conditions: Conditions, state: State, knowledge: Knowledge) -> Iterator[str]:
    """Name the earlier suggestions that meet some conditions, since none is offered twice."""
    meeting = knowledge.index.meeting(conditions) - state.reading.opinions.keys()
    fitting = [item for item in state.still_on_offer if item in meeting][:_MOST_REMINDERS]
    if titles := list(map(knowledge.catalog.title, fitting)):
        verb = "fits" if len(titles) == 1 else "fit"
        yield f"Of my earlier suggestions, {listed(titles)} {verb}."


def _all(conditions: Iterable[Condition]) -> str:
    return described(conditions, "; ")


def _verb(wish: Unmet) -> str:
    return "rule out" if wish.is_refused else "check for"


def _quoted(words: Iterable[str], last: str = "or") -> str:
    short = (shorten(each, _LONGEST_QUOTE, placeholder="…") for each in words)
    return listed([f"“{each}”" for each in dict.fromkeys(short)], last)
