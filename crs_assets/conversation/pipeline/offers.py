"""Makes a pipeline's list for one message, from its recommender and within the conditions."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crs_assets.conversation.pipeline import remarks
from crs_assets.conversation.pipeline.interfaces import (
    Conversation,
    Recommendation,
    Recommender,
    Timeline,
)
from crs_assets.conversation.pipeline.reasons import how_it_was_ranked, reason_for
from crs_assets.conversation.pipeline.recommenders import StudyRecommender
from crs_assets.conversation.pipeline.selection import Selection, selection_for
from crs_assets.conversation.pipeline.understanding.wishes import mentioning
from crs_assets.text.wishes.conditions import Conditions


class Ranking(NamedTuple):
    """The ids that a pipeline would offer, the best first."""

    items: list[str]
    is_stand_in: bool = False
    """Whether the items are the most popular ones, because the recommender gave none."""


@dataclass
class Offers:
    """Ranks the items that may be offered. Whatever gives the order, only `_new_among` picks."""

    recommender: StudyRecommender
    own: Recommender | None
    """The user's own module, which takes the place of `recommender`."""
    messages: Conversation
    timeline: Timeline

    def __post_init__(self) -> None:
        self.state, self.knowledge = self.recommender.state, self.recommender.saved.knowledge
        self._selection: Selection | None = None
        self._order: Sequence[str] | None = None

    @property
    def selection(self) -> Selection:
        if self._selection is None:
            state = self.state
            self._selection = selection_for(state.wishes.conditions, state.used, self.knowledge)
        return self._selection

    @property
    def has_something_to_go_on(self) -> bool:
        return self.own is not None or self.recommender.has_something_to_go_on

    @property
    def reads_anything(self) -> bool:
        """Whether the recommender may understand words that the catalogue lacks."""
        return self.own is not None or self.recommender.reads_anything

    def found(self, size: int) -> Ranking:
        """Rank with the recommender, or else take the most popular items that fit the wishes."""
        if self.own is not None:
            return Ranking(self.ranked(size))
        # A recommender that needs liked items cannot serve "something from the 80s".
        would_guess = not self.state.has_a_taste and self.recommender.needs_a_like
        offered = self.ranked(size) if self.has_something_to_go_on and not would_guess else []
        if offered and not self._misses_the_only_wish(offered):
            return Ranking(offered)
        popular = list(self.knowledge.catalog.known(self.knowledge.by_popularity))
        for subject in self.state.wishes.subjects:
            about_it = self.knowledge.index.meeting([mentioning(subject)])
            popular.sort(key=about_it.__contains__, reverse=True)
        offered = self._new_among(popular, size)
        return Ranking(offered, is_stand_in=bool(offered))

    def ranked(self, size: int) -> list[str]:
        """Rank with the recommender, which is asked at most once, and only if some item fits."""
        state, knowledge, start = self.state, self.knowledge, time.perf_counter()
        excluded = set(knowledge.catalog.ids) - self.selection.items
        if self._order is None:
            recommend = (self.recommender if self.own is None else self.own).recommend
            is_open = bool(self.selection.items)
            order = recommend(self.messages, state.attitudes, excluded) if is_open else ()
            self._order = knowledge.catalog.known(order)
        items = self._new_among(self._order, size)
        given = {"attitudes": knowledge.by_title(state.attitudes), "items excluded": len(excluded)}
        self.timeline.note("recommender", start, given, list(map(knowledge.catalog.title, items)))
        return items

    def cards(self, found: Ranking) -> list[Recommendation]:
        state, knowledge = self.state, self.knowledge
        usual = how_it_was_ranked(state, knowledge, found.is_stand_in)
        return [knowledge.card(i, reason_for(i, state, knowledge) or usual) for i in found.items]

    def claimed(self, items: Sequence[str]) -> Conditions:
        """The conditions that all these items meet. A subject is one if each description has it."""
        index, subjects = self.knowledge.index, map(mentioning, self.state.wishes.subjects)
        met = (each for each in subjects if all(index.meets(item, each) for item in items))
        return (*self.selection.conditions, *met) if items else ()

    def remarks_on(self, found: Ranking) -> Iterator[str]:
        """Yield what a list does not meet and what it does, or else why there is none."""
        yield from remarks.not_understood(self.state, self.knowledge)
        if not found.items:
            yield remarks.nothing_new(self.state, self.selection, self.knowledge)
            return
        yield from remarks.doubts(self.state, self.selection)
        yield from remarks.on_the_subjects(found.items, self.state, self.knowledge)
        if found.is_stand_in and self.knowledge.has_popularity:
            yield remarks.BY_POPULARITY
        yield from remarks.claim(self.claimed(found.items), len(found.items))

    def _misses_the_only_wish(self, offered: Sequence[str]) -> bool:
        """Whether a subject is all there is to go by, and only items beyond the list have it."""
        if self.state.has_a_like or self.reads_anything:
            return False
        meeting, subjects = self.knowledge.index.meeting, self.state.wishes.subjects
        about_it = set[str]().union(*(meeting([mentioning(subject)]) for subject in subjects))
        return about_it.isdisjoint(offered) and not about_it.isdisjoint(self.selection.items)

    def _new_among(self, order: Iterable[str], size: int) -> list[str]:
        knowledge, taken, found = self.knowledge, set[str](), list[str]()
        for item in (item for item in order if item in self.selection.items):
            if len(found) == size:
                break
            if item not in taken:
                taken |= knowledge.with_duplicates([item])
                found.append(item)
        return found
