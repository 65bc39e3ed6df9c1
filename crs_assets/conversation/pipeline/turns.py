"""Answers one message: it runs the understanding, policy, recommender and generator in turn."""

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, cast

from crs_assets.conversation.generators.interface import ReplyStyle, trained_generator
from crs_assets.conversation.pipeline import remarks
from crs_assets.conversation.pipeline.answers import answer_to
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
from crs_assets.conversation.pipeline.offers import Offers, Ranking
from crs_assets.conversation.pipeline.policy import Action, decide, next_question
from crs_assets.conversation.pipeline.recommenders import StudyRecommender
from crs_assets.conversation.pipeline.saved import SavedPipeline
from crs_assets.conversation.pipeline.understanding.by_model import ModelLinker, ModelUnderstanding
from crs_assets.conversation.pipeline.understanding.state import (
    State,
    TaggerUnderstanding,
    Tracker,
)
from crs_assets.conversation.section import CLASSIFIER, RULES, TEMPLATE, PipelineSpec
from crs_assets.errors import InputError


@dataclass
class TurnTaker:
    """Produces a pipeline's reply to the last message of one conversation."""

    saved: SavedPipeline
    spec: PipelineSpec
    modules: Mapping[str, Any]
    """The user's own modules, by their role."""
    messages: Conversation
    is_preview: bool = False
    is_measured: bool = False
    """Whether a study scores the reply. A trained generator's words then stand alone."""
    timeline: Timeline = field(default_factory=Timeline)
    _offers: Offers | None = field(default=None, init=False)

    @property
    def knowledge(self) -> Knowledge:
        return self.saved.knowledge

    @property
    def offers(self) -> Offers:
        # In Python 3.11 a `cached_property` has one lock for all turns, and this calls models.
        if self._offers is None:
            recommender = StudyRecommender(self.saved, self.spec, self._tracked(), self.is_preview)
            own = self.modules.get("recommender")
            self._offers = Offers(recommender, own, self.messages, self.timeline)
        return self._offers

    @property
    def state(self) -> State:
        return self.offers.state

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
        """Make a quick turn that awaits no language model, to show while the real one is made."""
        spec, start = self.spec.model_copy(update={"linker": RULES}), time.perf_counter()
        turn = TurnTaker(self.saved, spec, {}, self.messages, is_preview=True).decided()
        self.timeline.note("preview", start, self.messages, [e.title for e in turn.recommendations])
        return replace(turn, timeline=tuple(self.timeline.spans), is_preview=True)

    def decided(self) -> Turn:
        """The turn with its action, items and remarks, before a generator has written anything."""
        offers, state, knowledge = self.offers, self.state, self.knowledge
        start, found = time.perf_counter(), Ranking([])
        question = next_question(self.messages, state, knowledge, self.spec.asks)
        knows_more = offers.reads_anything or self._has_a_linker
        action, text = decide(state, knowledge, offers.has_something_to_go_on, knows_more, question)
        self.timeline.note("policy", start, state.described(knowledge), action.value)
        said = [*self._answer_beside_a_wish(), *remarks.on_the_message(state), text]
        if action is Action.RECOMMEND:
            found = offers.found(self.spec.size)
            action = action if found.items else Action.ASK
            said += offers.remarks_on(found)
        return self._turn(said, found, action)

    def recommended(self) -> list[Recommendation]:
        """Recommend items, even where the policy would ask or answer.

        There is no reply, so each item's reason says what is dropped or unmet.
        """
        offers, found = self.offers, self.ranking(self.spec.size)
        state = self.state
        notes = [*remarks.on_the_message(state), *remarks.not_understood(state, self.knowledge)]
        notes += remarks.doubts(state, offers.selection)
        return [replace(c, reason=" ".join([c.reason, *notes])) for c in offers.cards(found)]

    def ranking(self, size: int) -> Ranking:
        """Rank the best `size` items for the conversation, whatever the policy would do."""
        if self.state.wishes.conditions and not self.state.has_a_taste:
            return self.offers.found(size)
        return Ranking(self.offers.ranked(size))

    def _answer_beside_a_wish(self) -> Iterator[str]:
        reading = self.state.reading
        asks = reading.topics or reading.asked
        if reading.act == "request" and asks and (reading.opinions or reading.asked):
            yield answer_to(self.state, self.knowledge).text

    def _by_the_trained_generator(self) -> Turn:
        """Have a trained generator write the reply. It decides by itself whether to recommend."""
        found, key = self.ranking(self.spec.size), self.spec.generator
        start, titles = time.perf_counter(), list(map(self.knowledge.catalog.title, found.items))
        if self.spec.strategy and not self.saved.manifest.generator(key).takes_a_strategy:
            raise InputError(f"The generator '{key}' knows no strategies. Leave that out.")
        style = ReplyStyle(self.spec.strategy, self.spec.temperature or None)
        writer = self.saved.get(trained_generator(key))
        draft = writer.write(with_namings(self.messages, self.knowledge.finder), found.items, style)
        self.timeline.note("generator", start, titles, draft._asdict())
        said, offered = [*remarks.on_the_message(self.state)], Ranking([])
        if not (self.is_measured or self.offers.selection.items):
            return self._turn([*said, *self.offers.remarks_on(offered)], offered, Action.ASK)
        if draft.recommends:
            offered = found
            said += self.offers.remarks_on(found)
        said = [draft.text] if self.is_measured else [*said, draft.text]
        turn = self._turn(said, offered, Action.RECOMMEND if draft.recommends else Action.TALK)
        return replace(turn, strategy=draft.strategy)

    def _turn(self, sentences: Iterable[str], offered: Ranking, action: Action) -> Turn:
        return Turn(
            " ".join(filter(None, sentences)),
            self.offers.cards(offered),
            self.state.attitudes,
            tuple(self.timeline.spans),
            action=action.value,
            has_stand_in_items=offered.is_stand_in,
            conditions=self.offers.claimed(offered.items),
            unmet=tuple(dict.fromkeys(wish.words for wish in self.state.unmet)),
        )

    def _tracked(self) -> State:
        knowledge, start = self.knowledge, time.perf_counter()
        # A preview keeps to what a model has read in earlier messages, which is stored by now.
        of_the_last = TaggerUnderstanding(knowledge) if self.is_preview else None
        tracker = Tracker(self._understanding, knowledge, self.spec, of_the_last)
        state, said = tracker.state_after(self.messages), self.messages[-1]["content"]
        self.timeline.note("understanding", start, said, state.described(knowledge))
        start = time.perf_counter()
        if self._has_a_linker:
            linker = self.modules.get("linker", ModelLinker(self.saved, self.spec))
            found = linker.link(self.messages)
            linked = {
                item: found[given] for given in found for item in knowledge.catalog.known([given])
            }
            pointed_at = {i: value for i, value in state.attitudes.items() if i in state.pointed_at}
            state.attitudes = linked | pointed_at
            state.used |= knowledge.with_duplicates(linked)
        self.timeline.note("linker", start, self.messages, knowledge.by_title(state.attitudes))
        return state

    @property
    def _has_a_linker(self) -> bool:
        return "linker" in self.modules or self.spec.linker != RULES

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
            return TaggerUnderstanding(self.knowledge)
        return ModelUnderstanding(self.saved, self.spec.understanding)

    @property
    def _generator(self) -> Generator:
        if "generator" in self.modules:
            return cast(Generator, self.modules["generator"])
        is_fixed = self.spec.generator == TEMPLATE
        return TemplateGenerator(self.spec) if is_fixed else ModelGenerator(self.saved, self.spec)
