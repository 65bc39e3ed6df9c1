"""Answers one message: it runs the understanding, policy, recommender and generator in turn."""

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, cast

from crs_assets.conversation.generators.interface import ReplyStyle, trained_generator
from crs_assets.conversation.pipeline.answers import answer_to, reason_for
from crs_assets.conversation.pipeline.generators import (
    ModelGenerator,
    ReplyWriter,
    TemplateGenerator,
)
from crs_assets.conversation.pipeline.interfaces import (
    Conversation,
    Generator,
    Recommendation,
    Timeline,
    Turn,
    Understanding,
)
from crs_assets.conversation.pipeline.knowledge import Knowledge, with_namings
from crs_assets.conversation.pipeline.policy import (
    BY_POPULARITY,
    PARTLY_MET,
    Action,
    decide,
    nothing_new,
    questions_in,
)
from crs_assets.conversation.pipeline.recommenders import Exclusions, StudyRecommender, exclusions
from crs_assets.conversation.pipeline.saved import SavedPipeline
from crs_assets.conversation.pipeline.understanding.by_classifier import ClassifierUnderstanding
from crs_assets.conversation.pipeline.understanding.by_model import ModelLinker, ModelUnderstanding
from crs_assets.conversation.pipeline.understanding.state import State, Tracker
from crs_assets.conversation.section import CLASSIFIER, RULES, TEMPLATE, PipelineSpec
from crs_assets.errors import InputError


class Ranking(NamedTuple):
    """The ids that a pipeline would offer, the best first."""

    items: list[str]
    is_stand_in: bool = False
    """Whether the items are the most popular ones, because the recommender gave none."""


@dataclass
class TurnTaker:
    """Produces a pipeline's reply to the last message of one conversation."""

    saved: SavedPipeline
    spec: PipelineSpec
    modules: Mapping[str, Any]
    """The user's own modules, by their role."""
    messages: Conversation
    is_preview: bool = False
    timeline: Timeline = field(default_factory=Timeline)

    @property
    def knowledge(self) -> Knowledge:
        return self.saved.knowledge

    def turns(self) -> Iterator[Turn]:
        """Yield the turn as it grows."""
        has_a_preview = self._has_slow_start and not self._has_a_trained_generator
        if has_a_preview and (preview := self.preview()).recommendations:
            yield preview
        yield from self.final_turns()

    def final_turns(self) -> Iterator[Turn]:
        """Yield the turn as it grows, with no preview."""
        if self._has_a_trained_generator:
            yield self._by_the_trained_generator()
            return
        yield (turn := self.decided())
        writer = ReplyWriter(self.messages, turn, self.knowledge, self.timeline)
        if turn.action == Action.RECOMMEND:
            yield from writer.recommending(self._generator, self.spec.kind == "fill-blank")
        elif turn.action in (Action.ANSWER, Action.EXPLAIN):
            yield from writer.answering(self._generator, answer_to(self.state, self.knowledge))

    def preview(self) -> Turn:
        """Make a quick turn without any language model, to show while the real one is made."""
        spec = self.spec.model_copy(update={"understanding": CLASSIFIER, "linker": RULES})
        start = time.perf_counter()
        turn = TurnTaker(self.saved, spec, {}, self.messages, is_preview=True).decided()
        self.timeline.note("preview", start, self.messages, [e.title for e in turn.recommendations])
        return replace(turn, text="", timeline=tuple(self.timeline.spans), is_preview=True)

    def decided(self) -> Turn:
        """The turn with its action and recommendations, before a generator has written anything."""
        state, found = self.state, Ranking([])
        start = time.perf_counter()
        can_recommend = "recommender" in self.modules or self._recommender.has_something_to_go_on
        knows_more = "recommender" in self.modules or self._has_a_linker
        knows_more |= state.reading.has_unknown_subject and self._recommender.reads_anything
        questions = questions_in(self.messages, state, self.knowledge, self.spec.asks)
        action, text = decide(state, self.knowledge, can_recommend, knows_more, questions)
        self.timeline.note("policy", start, state.described(self.knowledge), action.value)
        if action is Action.RECOMMEND:
            found = self._found(can_recommend, self.spec.size)
            action = action if found.items else Action.ASK
            text = " ".join([text, *self._remarks_on(found)]).strip()
        return self._turn(text, found, action)

    def recommended(self) -> list[Recommendation]:
        """Recommend items for the conversation, even where the policy would ask or answer."""
        return self._cards(self.ranking(self.spec.size).items)

    def ranking(self, size: int) -> Ranking:
        """Rank the best `size` items for the conversation, whatever the policy would do."""
        has_only_constraints = self.state.constraints and not self.state.has_a_taste
        return self._found(True, size) if has_only_constraints else Ranking(self._ranked(size))

    def _by_the_trained_generator(self) -> Turn:
        """Have a trained generator write the reply. It decides by itself whether to recommend."""
        found, key = self.ranking(self.spec.size), self.spec.generator
        ranked, start = self._cards(found.items), time.perf_counter()
        if self.spec.strategy and not self.saved.manifest.generator(key).takes_a_strategy:
            raise InputError(f"The generator '{key}' knows no strategies. Leave that out.")
        style = ReplyStyle(self.spec.strategy, self.spec.temperature or None)
        writer = self.saved.get(trained_generator(key))
        draft = writer.write(with_namings(self.messages, self.knowledge.finder), found.items, style)
        self.timeline.note("generator", start, [item.title for item in ranked], draft._asdict())
        if draft.recommends:
            turn = self._turn(draft.text, found, Action.RECOMMEND)
        else:
            turn = self._turn(draft.text, Ranking([]), Action.TALK)
        return replace(turn, strategy=draft.strategy)

    def _turn(self, text: str, offered: Ranking, action: Action) -> Turn:
        return Turn(
            text,
            self._cards(offered.items),
            self.state.attitudes,
            tuple(self.timeline.spans),
            action=action.value,
            has_stand_in_items=offered.is_stand_in,
        )

    def _ranked(self, size: int) -> list[str]:
        state, start = self.state, time.perf_counter()
        items = self._new_among(self._recommenders_order, size)
        attitudes = self._by_title(state.attitudes)
        given = {"attitudes": attitudes, "items excluded": len(self._exclusions.items)}
        titles = list(map(self.knowledge.catalog.title, items))
        self.timeline.note("recommender", start, given, titles)
        return items

    @cached_property
    def _recommenders_order(self) -> tuple[str, ...]:
        recommender = self.modules.get("recommender", self._recommender)
        ranked = recommender.recommend(self.messages, self.state.attitudes, self._exclusions.items)
        return self.knowledge.known(ranked)

    @cached_property
    def state(self) -> State:
        knowledge, start = self.knowledge, time.perf_counter()
        state = Tracker(self._understanding, knowledge, self.spec).state_after(self.messages)
        said = self.messages[-1]["content"]
        self.timeline.note("understanding", start, said, state.described(knowledge))
        start = time.perf_counter()
        if self._has_a_linker:
            linker = self.modules.get("linker", ModelLinker(self.saved, self.spec))
            found = linker.link(self.messages)
            linked = {item: found[given] for given in found for item in knowledge.known([given])}
            pointed_at = {i: value for i, value in state.attitudes.items() if i in state.pointed_at}
            state.attitudes = linked | pointed_at
        self.timeline.note("linker", start, self.messages, self._by_title(state.attitudes))
        return state

    def _by_title(self, attitudes: Mapping[str, int]) -> dict[str, int]:
        return {self.knowledge.catalog.title(item): value for item, value in attitudes.items()}

    @property
    def _has_a_linker(self) -> bool:
        return "linker" in self.modules or self.spec.linker != RULES

    def _found(self, can_recommend: bool, size: int) -> Ranking:
        """Rank with the recommender, or else take the most popular items that fit the wishes."""
        is_users_module = "recommender" in self.modules
        has_only_constraints = not is_users_module and not self.state.has_a_taste
        would_guess = has_only_constraints and self._recommender.needs_a_like
        if can_recommend and not would_guess and (offered := self._ranked(size)):
            return Ranking(offered)
        # A recommender that needs liked items cannot serve "something from the 80s".
        is_popularity_enough = self.state.constraints.wanted or not self.state.has_a_taste
        popular = (
            self.knowledge.by_popularity if is_popularity_enough and not is_users_module else []
        )
        offered = self._new_among(self.knowledge.known(popular), size)
        return Ranking(offered, is_stand_in=bool(offered))

    def _remarks_on(self, found: Ranking) -> Iterator[str]:
        """Yield remarks for the person if the items are missing, partly fitting or just popular."""
        if not found.items:
            yield nothing_new(self.state.constraints)
            return
        if self._exclusions.is_loosened:
            yield PARTLY_MET
        if found.is_stand_in:
            yield BY_POPULARITY

    def _cards(self, items: Iterable[str]) -> list[Recommendation]:
        knowledge = self.knowledge
        return [knowledge.card(item, reason_for(item, self.state, knowledge)) for item in items]

    def _new_among(self, items: Iterable[str], size: int) -> list[str]:
        taken, knowledge, found = set(self._exclusions.items), self.knowledge, []
        for item in islice((item for item in items if item not in taken), size):
            taken |= knowledge.finder.duplicates_of(knowledge.catalog.title(item))
            found.append(item)
        return found

    @cached_property
    def _exclusions(self) -> Exclusions:
        return exclusions(self.messages, self.state, self.knowledge, self.spec.size)

    @property
    def _has_a_trained_generator(self) -> bool:
        is_trained = self.saved.manifest.is_trained_generator(self.spec.generator)
        return is_trained and "generator" not in self.modules

    @property
    def _has_slow_start(self) -> bool:
        calls_a_model = self.spec.linker != RULES or self.spec.understanding != CLASSIFIER
        is_slow = calls_a_model or StudyRecommender(self.saved, self.spec, State()).is_slow
        return is_slow and "recommender" not in self.modules

    @property
    def _understanding(self) -> Understanding:
        if self.spec.understanding == CLASSIFIER:
            return ClassifierUnderstanding(self.knowledge)
        return ModelUnderstanding(self.saved, self.spec.understanding)

    @property
    def _recommender(self) -> StudyRecommender:
        return StudyRecommender(self.saved, self.spec, self.state, self.is_preview)

    @property
    def _generator(self) -> Generator:
        if "generator" in self.modules:
            return cast(Generator, self.modules["generator"])
        is_fixed = self.spec.generator == TEMPLATE
        return TemplateGenerator(self.spec) if is_fixed else ModelGenerator(self.saved, self.spec)
