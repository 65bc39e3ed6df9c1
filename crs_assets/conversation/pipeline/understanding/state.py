"""Tracks what a conversation has said. The state follows from the messages, and is not stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from crs_assets.conversation.pipeline.interfaces import Conversation, Understanding
from crs_assets.conversation.pipeline.knowledge import Knowledge
from crs_assets.conversation.pipeline.questions import Question, question_after_a_list, question_in
from crs_assets.conversation.pipeline.understanding import follow_ups
from crs_assets.conversation.pipeline.understanding.own_words import Clause, clauses_of
from crs_assets.conversation.pipeline.understanding.wishes import Wishes, words_of_wishes
from crs_assets.conversation.section import Arguments, PipelineSpec
from crs_assets.text.wishes.conditions import Add, described
from crs_assets.text.wishes.reading import Cause, Context, Reading, Unmet


@dataclass(frozen=True)
class TaggerUnderstanding:
    """The default way to read a message: by a small tagger, with no language model."""

    knowledge: Knowledge

    def read(self, text: str, context: Context) -> Reading:
        return self.knowledge.reader.read(text, context)


@dataclass
class State:
    """What is known after some messages: likes, wishes, and what has been offered."""

    reading: Reading = field(default_factory=lambda: Reading("other"))
    """What the last message says."""
    text: str = ""
    """The words that `reading` was made from. A message that completes another leaves them."""
    wishes: Wishes = field(default_factory=Wishes)
    attitudes: dict[str, int] = field(default_factory=dict)
    """Attitudes from -2 to 2 by item id, the latest last. An item that was only offered has 0."""
    pointed_at: set[str] = field(default_factory=set)
    """The items rated on a card or by a phrase like "the second", which a linker cannot see."""
    seen: set[str] = field(default_factory=set)
    used: set[str] = field(default_factory=set)
    """The items that have come up in any way, and so are not to be offered."""
    context: Context = field(default_factory=Context)
    all_offered: set[str] = field(default_factory=set)
    question: Question = field(default_factory=Question)
    """What the last reply asked."""
    written_out: list[str] = field(default_factory=list)
    """Each message, with the titles that it names in their full form, as the datasets have them."""
    clauses: list[list[Clause]] = field(default_factory=list)
    """For each of the person's messages, the clauses that have asked for something."""

    @property
    def has_a_like(self) -> bool:
        return any(attitude > 0 for attitude in self.attitudes.values())

    @property
    def has_a_taste(self) -> bool:
        """Whether an item is liked or a subject is asked for, which only a recommender can use."""
        return self.has_a_like or bool(self.wishes.subjects)

    @property
    def still_on_offer(self) -> list[str]:
        """The items that were offered, and that the person has neither seen nor turned down."""
        offered = (item for item in self.attitudes if item in self.all_offered)
        return [item for item in offered if item not in self.seen and self.attitudes[item] >= 0]

    @property
    def unmet(self) -> tuple[Unmet, ...]:
        """The last message's wishes that became no condition, and earlier ones that still hold."""
        return tuple(dict.fromkeys([*self.reading.unmet, *self.wishes.unchecked]))

    def described(self, knowledge: Knowledge) -> dict[str, Any]:
        """The state in words, for the timeline."""
        title, reading = knowledge.catalog.title, self.reading
        shown = {
            "act": " ".join([reading.act, *sorted(reading.signals)]),
            "likes": [title(item) for item, attitude in self.attitudes.items() if attitude > 0],
            "dislikes": [title(item) for item, attitude in self.attitudes.items() if attitude < 0],
            "seen": sorted(map(title, self.seen)),
            "conditions": described(self.wishes.conditions),
            "subjects": list(self.wishes.subjects),
            "about": list(map(title, self.context.focus)),
            "unmet": [wish.words for wish in self.unmet],
        }
        return {name: value for name, value in shown.items() if value}


@dataclass(frozen=True)
class Tracker:
    """Follows a conversation from its first message."""

    understanding: Understanding
    knowledge: Knowledge
    arguments: Arguments
    of_the_last: Understanding | None = None
    """What reads the last message, if not `understanding`."""

    def state_after(self, messages: Conversation) -> State:
        state = State()
        for number, message in enumerate(messages, 1):
            if message["role"] == "assistant":
                self._note_reply(state, message)
                continue
            self._note_ratings(state, message.get("ratings") or {})
            is_last = number == len(messages)
            understanding = self.of_the_last if is_last and self.of_the_last else self.understanding
            self._note_message(state, message["content"], understanding)
        return state

    def _note_reply(self, state: State, message: Mapping[str, Any]) -> None:
        text, knowledge = message["content"], self.knowledge
        mentions, offered = knowledge.reader.read_reply(message)
        state.written_out.append(knowledge.written_out(text, mentions))
        state.used |= knowledge.with_duplicates([*offered, *(i for m in mentions for i in m.items)])
        if offered:
            state.context = replace(state.context, offered=offered, focus=())
            state.question = question_after_a_list(text)
            state.all_offered.update(offered)
            state.attitudes = dict.fromkeys(offered, 0) | state.attitudes
        else:
            asks = self.arguments.asks if isinstance(self.arguments, PipelineSpec) else ()
            state.question = question_in(text, asks, state.wishes.conditions)
        state.context = replace(state.context, asked=state.question.attribute)

    def _note_ratings(self, state: State, ratings: Mapping[str, int]) -> None:
        for rated, rating in ratings.items():
            for item in self.knowledge.catalog.known([rated]):
                _set_last(state.attitudes, item, rating)
                state.pointed_at.add(item)
                state.used.add(item)
                if rating > 0 and item in state.context.offered:
                    state.context = replace(state.context, focus=(item,))

    def _note_message(self, state: State, text: str, understanding: Understanding) -> None:
        knowledge = self.knowledge
        reading = knowledge.reading_of(understanding, text, state.context)
        state.written_out.append(knowledge.written_out(text, reading.mentions))
        reading = follow_ups.as_an_answer(reading, text, state.question, state.context.offered)
        if follow_ups.only_picks_items(
            reading, text, state.reading, state.question, state.all_offered
        ):
            read_again = partial(knowledge.reading_of, understanding, state.text)
            context = replace(state.context, focus=tuple(reading.opinions))
            reading = follow_ups.completed(state.reading, context, read_again)
        else:
            state.text = text
        state.reading = reading = self._heeded(_without_the_described(reading))
        state.clauses.append(list(clauses_of(state.text, reading, knowledge)))
        self._note_opinions(state, reading)
        for words in words_of_wishes(reading):
            text = text.replace(words, ",")
        # To be safe, no item is offered whose title was typed, even if it was not meant as one.
        typed = knowledge.finder.items_in_the_words_of(text)
        state.used |= knowledge.with_duplicates([*typed, *reading.opinions])
        given_up = state.question.obstacle if "yes" in reading.signals else None
        state.wishes = state.wishes.after(reading, given_up, state.used, knowledge)
        state.context = replace(state.context.after(reading), conditions=state.wishes.conditions)

    def _heeded(self, reading: Reading) -> Reading:
        """Leave the genres to the recommender, as words, if `heeds_genres` is off."""
        if self.arguments.heeds_genres:
            return reading
        kind, reason = self.knowledge.lexicon.kind, "`heeds_genres` is off"
        adding = (edit for edit in reading.edits if isinstance(edit, Add))
        unheeded = [edit for edit in adding if kind in edit.condition.attributes]
        refusing = (edit for edit in unheeded if edit.condition.is_refused)
        unmet = (Unmet(e.words, Cause.NO_DATA, reason, "value", kind, True) for e in refusing)
        wanted = (edit.words for edit in unheeded if not edit.condition.is_refused)
        return replace(
            reading,
            edits=tuple(edit for edit in reading.edits if edit not in unheeded),
            unmet=(*reading.unmet, *unmet),
            subjects=(*reading.subjects, *wanted),
        )

    def _note_opinions(self, state: State, reading: Reading) -> None:
        if "restart" in reading.signals:
            state.attitudes = dict.fromkeys(state.attitudes, 0)
        for item, stated in reading.opinions.items():
            attitude = stated or state.attitudes.get(item, 0)
            is_brought_up = item in reading.named and item not in state.all_offered
            if stated is None and is_brought_up and reading.act != "question":
                attitude = attitude or self.arguments.unstated_attitude
            _set_last(state.attitudes, item, attitude)
        state.pointed_at.update(item for item, stated in reading.pointed_at.items() if stated)
        state.seen.update(reading.seen)


def _without_the_described(reading: Reading) -> Reading:
    """A value that no column has, such as "vegan", is not unmet if descriptions have it."""
    unmet = (w for w in reading.unmet if w.is_refused or w.words not in reading.subjects)
    return replace(reading, unmet=tuple(unmet))


def _set_last(attitudes: dict[str, int], item: str, attitude: int) -> None:
    attitudes.pop(item, None)
    attitudes[item] = attitude
