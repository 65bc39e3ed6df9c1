"""The wishes that hold in a conversation, and how one message changes them."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, replace

from crs_assets.catalog.graph import Fact
from crs_assets.conversation.pipeline.knowledge import Knowledge
from crs_assets.conversation.pipeline.selection import is_firm, selection_for, without
from crs_assets.text.wishes.conditions import (
    SUBJECT,
    Add,
    Condition,
    Conditions,
    Option,
    Range,
    Withdraw,
    applied,
)
from crs_assets.text.wishes.lexicon import key_of
from crs_assets.text.wishes.reading import Cause, Reading, Unmet

_FIRM_KINDS = "amount", "period", "audience"


@dataclass(frozen=True)
class Wishes:
    """What a person still asks for, and what their last message has ended."""

    conditions: Conditions = ()
    subjects: tuple[str, ...] = ()
    """Words to search by, such as "sharks". They rule out no item."""
    unchecked: tuple[Unmet, ...] = ()
    """The limits, refusals and audiences that still hold, but that the catalogue cannot test."""
    withdrawn: tuple[str, ...] = ()
    """What the last message took back or replaced, in words."""
    dropped: Conditions = ()
    """The earlier wishes that gave way, since no item has them beside the last message's."""

    def after(
        self, reading: Reading, given_up: Condition | None, used: Set[str], knowledge: Knowledge
    ) -> "Wishes":
        """Apply a message. `given_up` is a condition that it has agreed to drop."""
        if "restart" in reading.signals and self != Wishes():
            return Wishes().after(reading, None, used, knowledge)
        stated = applied(without(self.conditions, given_up), reading.edits)
        conditions = _feasible(stated, reading, used, knowledge)
        kinds = [c for c in self.conditions if _is_a_kind(c, knowledge)]
        has_moved_on = any(kind not in conditions for kind in kinds)
        has_moved_on |= _has_an_audience(self.conditions) and not _has_an_audience(conditions)
        subjects = self._subjects_after(reading, has_moved_on)
        unchecked = self._unchecked_after(reading)
        words = [old for old in self.subjects if old not in subjects]
        gone = (old for old in self.unchecked if old.words not in _words_of(unchecked))
        restated = {wish.attribute for wish in unchecked if not wish.is_refused} - {None}
        words += [old.words for old in gone if old.attribute not in restated]
        withdrawn = *_lost(self.conditions, stated), *(f"“{old}”" for old in words)
        dropped = tuple(condition for condition in stated if condition not in conditions)
        return Wishes(conditions, subjects, unchecked, withdrawn, dropped)

    def _subjects_after(self, reading: Reading, has_moved_on: bool) -> tuple[str, ...]:
        """A subject holds until the next one, or as long as the kind of item and the audience."""
        if reading.subjects or has_moved_on:
            return reading.subjects
        gone = set(map(key_of, reading.dropped_subjects))
        return tuple(subject for subject in self.subjects if key_of(subject) not in gone)

    def _unchecked_after(self, reading: Reading) -> tuple[Unmet, ...]:
        new = [wish for wish in reading.unmet if _is_lasting(wish)]
        lifted = {edit.attribute for edit in reading.edits if isinstance(edit, Withdraw)}
        lifted |= {wish.attribute for wish in new if not wish.is_refused}
        lifted.update(*(c.attributes for c in reading.conditions if is_firm(c)))
        lifted -= {None, SUBJECT}
        words = set(map(key_of, [*reading.subjects, *reading.dropped_subjects, *_words_of(new)]))
        kept = (
            wish
            for wish in self.unchecked
            if wish.attribute not in lifted and key_of(wish.words) not in words
        )
        return (*kept, *new)


def mentioning(subject: str) -> Condition:
    """The condition that an item's description has a subject's words."""
    return Condition((Fact(SUBJECT, subject),))


def words_of_wishes(reading: Reading) -> list[str]:
    """List the words of a message that became conditions."""
    return [edit.words for edit in reading.edits if isinstance(edit, Add) and edit.words]


def _is_lasting(wish: Unmet) -> bool:
    is_clear = wish.is_essential and wish.cause is not Cause.NOT_UNDERSTOOD
    return is_clear and (wish.is_refused or wish.kind in _FIRM_KINDS)


def _words_of(wishes: Iterable[Unmet]) -> list[str]:
    return [wish.words for wish in wishes]


def _is_a_kind(condition: Condition, knowledge: Knowledge) -> bool:
    return not is_firm(condition) and knowledge.lexicon.kind in condition.attributes


def _has_an_audience(conditions: Conditions) -> bool:
    return any(condition.audience for condition in conditions)


def _feasible(
    conditions: Conditions, reading: Reading, used: Set[str], knowledge: Knowledge
) -> Conditions:
    """Drop as few earlier wishes as it takes to serve a new name, kind of item or liked title.

    Those change the topic. A colour or a price only narrows it, and so displaces nothing. Nor does
    a name or a kind that fits an item which has come up already.
    """

    def is_met(some: Conditions) -> bool:
        return bool(selection_for(some, used, knowledge).items)

    new, topics = reading.conditions, {knowledge.lexicon.kind, *knowledge.lexicon.credits}
    has_a_topic = any(not is_firm(c) and c.attributes <= topics for c in new)
    clashes = has_a_topic and not knowledge.index.meeting(conditions)
    has_a_like = reading.act == "request" and any((a or 0) > 0 for a in reading.named.values())
    if not (clashes or has_a_like) or is_met(conditions):
        return conditions
    kept = tuple(c for c in conditions if c in new or is_firm(c))
    if not is_met(kept):
        return conditions
    for earlier in reversed(conditions):
        if earlier not in kept and is_met((*kept, earlier)):
            kept += (earlier,)
    return tuple(condition for condition in conditions if condition in kept)


def _lost(before: Conditions, after: Conditions) -> Iterator[str]:
    """Describe what no longer holds of each condition. A limit that was tightened still does."""
    for old in before:
        alike = (c for c in after if (c.is_refused, c.audience) == (old.is_refused, old.audience))
        held = [option for condition in alike for option in condition.options]
        if gone := tuple(o for o in old.options if not _is_kept(o, held, old.is_refused)):
            yield replace(old, options=gone).described


def _is_kept(old: Option, held: list[Option], is_refused: bool) -> bool:
    if is_refused or not isinstance(old, Range):
        return old in held
    ranges = [new for new in held if isinstance(new, Range) and new.relation == old.relation]
    return any(new.low >= old.low for new in ranges) and any(new.high <= old.high for new in ranges)
