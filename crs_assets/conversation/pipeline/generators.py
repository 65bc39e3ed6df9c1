"""Writes a reply with fixed sentences or a language model, subject to the grounding check."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, groupby
from typing import Any

from crs_assets.catalog.titles import listed
from crs_assets.conversation.pipeline.answers import FactualAnswer
from crs_assets.conversation.pipeline.grounding import GroundedText, GroundingCheck, filled
from crs_assets.conversation.pipeline.interfaces import (
    SLOT,
    Conversation,
    Generator,
    Recommendation,
    Timeline,
    Turn,
    plain_messages,
)
from crs_assets.conversation.pipeline.knowledge import Knowledge
from crs_assets.conversation.pipeline.questions import KNOW_ANY, UNDERSTOOD
from crs_assets.conversation.pipeline.saved import SavedPipeline
from crs_assets.conversation.section import PipelineSpec
from crs_assets.core.progress import silent
from crs_assets.errors import CrsError
from crs_assets.llm.backend import Watch
from crs_assets.llm.language_model import LanguageModel
from crs_assets.llm.prompt_files import OF_A_GENERATOR, PromptFile
from crs_assets.llm.prompts import Messages, spoken_lines

MOST_NAMED = 3
STRATEGY_TASKS = {
    "personal_opinion": "Say what you yourself think of the first one.",
    "personal_experience": "Tell of your own experience with such titles.",
    "similarity": "Agree with the person, and show that you share their taste.",
    "encouragement": "Praise their taste, and urge them to try your suggestion.",
    "offer_help": "Say openly that you are here to help them find something.",
    "preference_confirmation": "Restate what they are after, and ask whether you have it right.",
    "self_modeling": "Say that you would choose the first one yourself, as an example to follow.",
    "credibility": "Show that you know the subject, by citing facts that you were given.",
    "opinion_inquiry": "End by asking what they value in a title.",
    "experience_inquiry": "End by asking what they have tried lately.",
}
"""What a language model is told, for each social strategy."""
STRATEGY_SENTENCES = {
    "personal_opinion": "To my mind the first is the strongest.",
    "personal_experience": "The first is the one that came to me at once.",
    "similarity": "Your taste is close to mine.",
    "encouragement": "You have good taste, so do give one a go!",
    "offer_help": "I am glad to keep looking until something fits.",
    "preference_confirmation": UNDERSTOOD,
    "self_modeling": "In your place I would start with the first.",
    "credibility": "I went by what the catalogue records of each.",
    "opinion_inquiry": "What matters most to you?",
    "experience_inquiry": KNOW_ANY,
}
"""What the template generator says, for each social strategy."""
_ROLE = "You are a friendly recommender. Reply in two or three short sentences."
_ANSWER = (
    "Answer that question from the facts below, and suggest no other titles. "
    "If the facts do not tell, say that you don't know."
)


def suggesting(offered: Sequence[Recommendation]) -> str:
    return f"You might enjoy {listed([item.title for item in offered[:MOST_NAMED]], 'or')}."


@dataclass(frozen=True)
class TemplateGenerator:
    """The generator that offers items in a fixed sentence."""

    spec: PipelineSpec

    def write(self, messages: Conversation, offered: Sequence[Recommendation]) -> Iterator[str]:
        closing = [STRATEGY_SENTENCES[self.spec.strategy]] if self.spec.strategy else []
        yield " ".join([suggesting(offered), *closing])


@dataclass(frozen=True)
class ModelGenerator:
    """The generator that has a language model write the reply."""

    saved: SavedPipeline
    spec: PipelineSpec

    def write(self, messages: Conversation, offered: Sequence[Recommendation]) -> Iterator[str]:
        return self.written(self.prompt(messages, offered))

    def written(self, prompt: Messages) -> Iterator[str]:
        key = self.spec.generator
        model = self.saved.live_model(key)
        sampling = model.sampling
        if not self._is_left_to_the_model("max_tokens"):
            sampling = replace(sampling, max_tokens=self.spec.max_tokens)
        # A model that is left at its own temperature keeps it, unless the pipeline names another.
        has_temperature = self.spec.temperature or sampling.temperature is not None
        if has_temperature and not self._is_left_to_the_model("temperature"):
            sampling = replace(sampling, temperature=self.spec.temperature)
        model = replace(model, sampling=sampling)

        def work(watch: Watch) -> str:
            ((_, reply),) = replace(model, watch=watch).ask([lambda: prompt], 1, silent)
            if reply.error:
                raise CrsError(f"'{key}' failed. {reply.error}")
            return reply.text or ""

        return self.saved.thread.stream(work)

    def prompt(self, messages: Conversation, offered: Sequence[Recommendation]) -> Messages:
        strategy = [STRATEGY_TASKS[self.spec.strategy]] if self.spec.strategy else []
        named = offered[:MOST_NAMED]
        return self._worded(messages, named, " ".join([_task(named), *strategy]))

    def answer_prompt(self, messages: Conversation, items: Sequence[Recommendation]) -> Messages:
        return self._worded(messages, items, "\n".join([_ANSWER, *map(_facts_of, items)]))

    def _worded(
        self, messages: Conversation, items: Sequence[Recommendation], task: str
    ) -> Messages:
        model = self._model
        if not (model.prompt and model.has_prompt_for(OF_A_GENERATOR, self._also_recommends)):
            return _with_task(messages, task)
        said = plain_messages(messages)
        values = {"conversation": "\n".join(spoken_lines(said)), "messages": said, "task": task}
        titles = {"candidates": [item.title for item in items], "n": len(items)}
        file = PromptFile.read(self.saved.locate(model.prompt))
        return file.messages(values | titles, "a reply")

    def _is_left_to_the_model(self, name: str) -> bool:
        """Whether a sampling setting is taken from the model's entry, and not the pipeline's.

        That is so if only the model's entry sets it, and the model is not also used for ranking.
        """
        only_writes = self._model.pools == [] and not self._also_recommends
        return only_writes and name in self._model.model_fields_set - self.spec.model_fields_set

    @property
    def _also_recommends(self) -> bool:
        return self.spec.recommender == self.spec.generator

    @property
    def _model(self) -> LanguageModel:
        model = self.saved.manifest.models[self.spec.generator]
        assert isinstance(model, LanguageModel)
        return model


def _with_task(messages: Conversation, task: str) -> Messages:
    """Build a prompt that appends the task to the last message, where small models heed it."""
    *earlier, last = _alternating(messages)
    asked = {"role": "user", "content": f"{last['content']}\n\n{task}"}
    return [{"role": "system", "content": _ROLE}, *earlier, asked]


def _facts_of(item: Recommendation) -> str:
    facts = {
        "Genres": ", ".join(item.genres),
        "By": item.director,
        "Cast": ", ".join(item.cast),
        **item.details,
        "Summary": item.overview,
        "Why it was suggested": item.reason,
    }
    return " | ".join([f"- {item.title}", *(f"{k}: {v}" for k, v in facts.items() if v)])


def _task(offered: Sequence[Recommendation]) -> str:
    if offered[0].title == SLOT:
        return (
            f"Suggest up to {len(offered)} titles, but name none: write {SLOT} in place of each, "
            f"as in: You might like {SLOT}."
        )
    lines = map(_line_on, offered)
    return "\n".join(["Suggest these titles, and no others:", *lines, "Say why they fit."])


def _line_on(item: Recommendation) -> str:
    details = (f"| {label}: {words}" for label, words in item.details.items())
    return " ".join([f"- {item.title}:", item.reason, item.overview or "", *details]).strip()


def _alternating(messages: Conversation) -> Messages:
    """Merge messages into alternating turns, the user's first, as many chat templates require."""
    from_first = dropwhile(lambda message: message["role"] != "user", messages)
    return [
        {"role": role, "content": "\n".join(message["content"] for message in run)}
        for role, run in groupby(from_first, lambda message: message["role"])
    ]


@dataclass
class ReplyWriter:
    """Appends a generator's text to a turn as it is written, after the grounding check."""

    messages: Conversation
    turn: Turn
    knowledge: Knowledge
    timeline: Timeline
    _draft: str = ""

    def recommending(self, generator: Generator, has_slots: bool) -> Iterator[Turn]:
        offered, start = self.turn.recommendations, time.perf_counter()
        shown = [Recommendation("", SLOT)] * len(offered) if has_slots else offered
        yield from self._growing(generator.write(self.messages, shown), offered)
        given: Any = [item.title for item in shown]
        if isinstance(generator, ModelGenerator):
            given = generator.prompt(self.messages, shown)
        self.timeline.note("generator", start, given, self._draft)
        start, grounded = time.perf_counter(), self._checked(offered, is_whole=True)
        added = "" if grounded.names_an_offer else suggesting(offered)
        turn = self._finished("fill and check" if has_slots else "check", start, grounded, added)
        # The template's own sentence is the one that would be added.
        is_stand_in = bool(added) and not isinstance(generator, TemplateGenerator)
        yield replace(turn, has_stand_in_text=is_stand_in)

    def answering(self, generator: Generator, answer: FactualAnswer) -> Iterator[Turn]:
        """Yield the answer to a question. A language model rewords it if the facts are known."""
        if not (isinstance(generator, ModelGenerator) and answer.may_be_reworded):
            yield self._with_text(answer.text)
            return
        start, prompt = time.perf_counter(), generator.answer_prompt(self.messages, answer.items)
        yield from self._growing(generator.written(prompt), answer.items)
        self.timeline.note("generator", start, prompt, self._draft)
        start, grounded = time.perf_counter(), self._checked(answer.items, is_whole=True)
        is_whole = grounded.text and all(f.lower() in grounded.text.lower() for f in answer.facts)
        turn = self._finished("check", start, grounded, "" if is_whole else answer.text)
        yield replace(turn, has_stand_in_text=not is_whole)

    def _growing(self, drafts: Iterable[str], items: Sequence[Recommendation]) -> Iterator[Turn]:
        shown = ""
        for draft in drafts:
            self._draft = draft
            if (so_far := self._checked(items, is_whole=False).text) != shown:
                yield self._with_text(shown := so_far)

    def _checked(self, items: Sequence[Recommendation], is_whole: bool) -> GroundedText:
        liked = {item for item, attitude in (self.turn.attitudes or {}).items() if attitude > 0}
        check = GroundingCheck(self.messages, items, liked, self.turn.unmet, self.knowledge)
        return check.of(filled(self._draft, items), is_whole)

    def _finished(self, module: str, start: float, grounded: GroundedText, added: str) -> Turn:
        outcome: dict[str, Any] = {"kept": grounded.text, "struck": grounded.struck, "added": added}
        self.timeline.note(module, start, self._draft, outcome)
        return self._with_text(f"{grounded.text} {added}".strip())

    def _with_text(self, text: str) -> Turn:
        text = f"{self.turn.text} {text}".strip()
        return replace(self.turn, text=text, timeline=tuple(self.timeline.spans))
