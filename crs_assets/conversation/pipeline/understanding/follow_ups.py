"""Reads the messages that mean something only after another: "yes", "ok" or "and the third?"."""

from collections.abc import Callable, Set
from dataclasses import replace

from crs_assets.conversation.pipeline.questions import Expects, Question
from crs_assets.text.wishes.reading import Context, Reading

_ATTITUDE_OF = {"dislike": -1, "like": 1, "chooses": 1, "seen": 0}
_CONSENTS = frozenset({"yes", "like", "noted"})
_MOST_WORDS_OF_A_NOD = 2


def as_an_answer(
    reading: Reading, text: str, question: Question, offered: tuple[str, ...]
) -> Reading:
    """Spell out what a short reaction says in answer to the last reply's question."""
    signals = reading.signals
    if reading.act != "reaction" or not signals:
        return reading
    if question.expects is Expects.KNOWN_ITEMS and signals <= {"yes", "points"}:
        items = tuple(reading.opinions) or (offered if len(offered) == 1 else ())
        seen = frozenset({"seen"})
        pointed_at = dict.fromkeys(items)
        return Reading("reaction", seen, pointed_at=pointed_at, seen=items, is_unclear=not items)
    # "Sounds good" agrees, but "I liked the first one" speaks of something else.
    is_a_nod = signals <= _CONSENTS and len(text.split()) <= _MOST_WORDS_OF_A_NOD
    if question.expects is Expects.CONSENT and is_a_nod and not reading.named:
        return Reading("reaction", frozenset({"yes"}))
    # The "it" of "yes, drop it" is the condition.
    return (
        replace(reading, is_unclear=False, pointed_at={})
        if question.obstacle and "yes" in signals
        else reading
    )


def only_picks_items(
    reading: Reading, text: str, earlier: Reading, question: Question, offered: Set[str]
) -> bool:
    """Whether a message does nothing but say which items are meant."""
    if not reading.opinions or reading.edits or reading.subjects or reading.unmet:
        return False
    if reading.topics or reading.asked or not reading.signals.isdisjoint(_ATTITUDE_OF):
        return False
    if "points" in reading.signals:
        return reading.opinions.keys() <= offered or earlier.act == "question"
    # After "Which one?", a bare title is the answer and no taste.
    n_words_of_titles = sum(len(text[start:end].split()) for start, end, _ in reading.mentions)
    is_bare = len(text.split()) <= n_words_of_titles or not any(reading.opinions.values())
    return is_bare and question.expects is Expects.ITEM


def completed(
    earlier: Reading, context: Context, read_again: Callable[[Context], Reading]
) -> Reading:
    """Say the previous message again, of the items that `context` now has in focus."""
    picked = context.focus
    if earlier.is_unclear:
        again = read_again(context)
        if not again.is_unclear and (again.opinions or again.edits or again.unmet):
            return again
    if earlier.act == "question":
        return Reading(
            "question", earlier.signals, pointed_at=dict.fromkeys(picked), asked=earlier.asked
        )
    for signal in (signal for signal in _ATTITUDE_OF if signal in earlier.signals):
        pointed_at = dict.fromkeys(picked, _ATTITUDE_OF[signal])
        seen = picked if "seen" in earlier.signals else ()
        return Reading("reaction", earlier.signals, pointed_at=pointed_at, seen=seen)
    # There is nothing to complete, so the person is told what the items are.
    return Reading("question", frozenset({"plot"}), pointed_at=dict.fromkeys(picked))
