"""Tracks what a conversation has said. The state follows from the messages, and is not stored."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from crs_assets.catalog.graph import GENRE
from crs_assets.conversation.pipeline.interfaces import (
    Act,
    Conversation,
    Reaction,
    Reading,
    Referents,
    Understanding,
)
from crs_assets.conversation.pipeline.knowledge import Knowledge
from crs_assets.conversation.section import Arguments
from crs_assets.text.constraints import Constraints, Matcher, family_of

_ATTITUDE_OF = {Reaction.DISLIKE: -1, Reaction.SEEN: 0}


@dataclass
class State:
    """What is known after some messages: likes, constraints, and what has been offered."""

    reading: Reading = field(default_factory=lambda: Reading(Act.OTHER))
    """What the last message says: its act, opinions and wishes."""
    attitudes: dict[str, int] = field(default_factory=dict)
    """Attitudes from -2 to 2 by item id, the latest last. An item that was only offered has 0."""
    pointed_at: set[str] = field(default_factory=set)
    """The items rated on a card or by a phrase like "the second", which a linker cannot see."""
    seen: set[str] = field(default_factory=set)
    constraints: Constraints = field(default_factory=Constraints)
    unmet: Constraints = field(default_factory=Constraints)
    """The last message's wishes that no item meets. They are not added to `constraints`."""
    dropped: Constraints = field(default_factory=Constraints)
    """The earlier constraints that were dropped in favour of the last message's wishes."""
    wishes: list[Reading] = field(default_factory=list)
    """The readings of the messages whose wishes still hold."""
    context: Referents = field(default_factory=Referents)
    all_offered: set[str] = field(default_factory=set)
    was_asked: bool = False
    """Whether the last reply was a question, with no recommendations."""
    n_requests: int = 0

    @property
    def has_a_like(self) -> bool:
        return any(attitude > 0 for attitude in self.attitudes.values())

    @property
    def has_a_taste(self) -> bool:
        """Whether an item is liked or a subject is asked for, which only a recommender can use."""
        return self.has_a_like or any(reading.has_subject for reading in self.wishes)

    def described(self, knowledge: Knowledge) -> dict[str, Any]:
        """The state in words, for the timeline."""
        title, reading = knowledge.catalog.title, self.reading
        lacking = [*reading.unknown_titles, *filter(None, [self.unmet.described])]
        shown = {
            "act": " ".join(filter(None, [reading.act, reading.reaction, *reading.topics])),
            "likes": [title(item) for item, attitude in self.attitudes.items() if attitude > 0],
            "dislikes": [title(item) for item, attitude in self.attitudes.items() if attitude < 0],
            "seen": sorted(map(title, self.seen)),
            "constraints": self.constraints.described,
            "words": [reading.wish for reading in self.wishes if reading.has_subject],
            "about": list(map(title, self.context.focus)),
            "not in the catalogue": lacking,
        }
        return {name: value for name, value in shown.items() if value}


@dataclass(frozen=True)
class Tracker:
    """Follows a conversation from its first message. Later words overrule earlier ones."""

    understanding: Understanding
    knowledge: Knowledge
    arguments: Arguments

    def state_after(self, messages: Conversation) -> State:
        state = State()
        for message in messages:
            if message["role"] == "assistant":
                self._note_reply(state, message)
            else:
                self._note_ratings(state, message.get("ratings") or {})
                text = message["content"]
                reading = self.knowledge.reading_of(self.understanding, text, state.context)
                self._note_reading(state, _as_an_answer(reading, state))
        return state

    def _note_reply(self, state: State, message: Mapping[str, Any]) -> None:
        listed = message.get("items")
        if listed is None:  # A reply from elsewhere offers the titles in its text.
            mentions = self.knowledge.finder.mentions(message["content"])
            listed = [mention.items[0] for mention in mentions]
        offered = self.knowledge.known(listed)
        state.was_asked = not offered and "?" in message["content"]
        if offered:
            state.context = Referents(offered)
            state.all_offered.update(offered)
            state.attitudes = dict.fromkeys(offered, 0) | state.attitudes

    def _note_ratings(self, state: State, ratings: Mapping[str, int]) -> None:
        for rated, rating in ratings.items():
            for item in self.knowledge.known([rated]):
                _set_last(state.attitudes, item, rating)
                state.pointed_at.add(item)
                if rating > 0 and item in state.context.offered:
                    state.context = replace(state.context, focus=(item,))

    def _note_reading(self, state: State, reading: Reading) -> None:
        state.reading = reading
        if reading.act is Act.REQUEST:
            state.n_requests += 1
        if reading.starts_over:
            state.attitudes, state.constraints = dict.fromkeys(state.attitudes, 0), Constraints()
        for item, stated in reading.opinions.items():
            attitude = stated or state.attitudes.get(item, 0)
            if stated is None and item in reading.named and item not in state.all_offered:
                attitude = attitude or self.arguments.unstated_attitude
            _set_last(state.attitudes, item, attitude)
        state.pointed_at.update(item for item, stated in reading.pointed_at.items() if stated)
        state.seen.update(reading.seen)
        if reading.opinions or reading.unknown_titles:
            state.context = replace(state.context, focus=tuple(reading.opinions))
        self._note_constraints(state, reading)
        if reading.wish and not state.unmet:
            # A genre that is no constraint is left to the recommender, like any other word.
            is_a_word = bool(reading.constraints.wanted) and not self.arguments.heeds_genres
            state.wishes.append(replace(reading, has_subject=reading.has_subject or is_a_word))

    def _note_constraints(self, state: State, reading: Reading) -> None:
        matcher, heeds_genres = self.knowledge.reader.matcher, self.arguments.heeds_genres
        stated = reading.constraints.keeping(lambda fact: heeds_genres or fact.relation != GENRE)
        lacking = (group for group in stated.wanted if not matcher.with_any(group))
        state.unmet, state.dropped = Constraints(tuple(lacking)), Constraints()
        stated = stated.keeping(lambda fact: bool(matcher.with_any([fact])))
        if stated.wanted and not _is_met(stated, matcher):
            state.unmet, stated = stated, Constraints(refused=stated.refused)
        kept = (g for g in state.constraints.wanted if family_of(min(g)) not in reading.released)
        earlier = Constraints(tuple(kept), state.constraints.refused)
        if reading.act is Act.REQUEST:
            earlier = self._fitting_its_titles(earlier, reading, state)
        merged = earlier.overruled_by(stated)
        if stated and not _is_met(merged, matcher, used=state.attitudes):
            wanted, merged = merged.wanted, Constraints(stated.wanted, merged.refused)
            for group in reversed([group for group in wanted if group not in stated.wanted]):
                both = Constraints((group, *merged.wanted), merged.refused)
                merged = both if _is_met(both, matcher, used=state.attitudes) else merged
            state.dropped = Constraints(tuple(g for g in wanted if g not in merged.wanted))
        if reading.starts_over or state.constraints.wanted_facts - merged.wanted_facts:
            state.wishes.clear()
        state.constraints = merged

    def _fitting_its_titles(
        self, earlier: Constraints, reading: Reading, state: State
    ) -> Constraints:
        """Drop the earlier wishes that a newly liked title does not meet."""
        liked = {item for item in reading.named if state.attitudes[item] > 0}
        with_any = self.knowledge.reader.matcher.with_any
        kept = (group for group in earlier.wanted if not liked or liked & with_any(group))
        return Constraints(tuple(kept), earlier.refused)


def _as_an_answer(reading: Reading, state: State) -> Reading:
    """Read a message that only picks items as completing the previous message.

    For example, "and the third?" repeats the last question for another item.
    """
    earlier, picked = state.reading, reading.opinions
    goes_on = earlier.is_unclear or (earlier.act is Act.QUESTION and not reading.named)
    says_no_more = not (any(picked.values()) or reading.topics or reading.seen)
    has_no_opinion = reading.only_points or (earlier.is_unclear and says_no_more)
    if not (goes_on and picked and has_no_opinion and not reading.constraints):
        return reading
    attitude = None if earlier.topics else _ATTITUDE_OF.get(earlier.reaction or Reaction.LIKE, 1)
    seen = tuple(picked) if earlier.reaction is Reaction.SEEN else ()
    pointed_at = dict.fromkeys(picked, attitude)
    return replace(earlier, is_unclear=False, named={}, pointed_at=pointed_at, seen=seen)


def _set_last(attitudes: dict[str, int], item: str, attitude: int) -> None:
    attitudes.pop(item, None)
    attitudes[item] = attitude


def _is_met(constraints: Constraints, matcher: Matcher, used: Iterable[str] = ()) -> bool:
    return bool(matcher.meeting(constraints.loosened()).difference(used))
