"""The simulated users, and the real contexts from which their conversations start."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from random import Random
from typing import NamedTuple, Protocol

from crs_assets.catalog.graph import CAST, DECADE, DIRECTOR, GENRE, KnowledgeGraph
from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import listed
from crs_assets.conversation.pipeline.interfaces import Conversation, plain_messages
from crs_assets.core.progress import silent
from crs_assets.errors import CrsError, Skipped
from crs_assets.llm.asking import LiveModel
from crs_assets.llm.prompt_files import PromptFile
from crs_assets.llm.prompts import Messages
from crs_assets.study.components.queries import MASK, Example
from crs_assets.text.genres import genres_named
from crs_assets.text.named_targets import names_any

Wish = Mapping[str, str]
"""What a simulated user wants: a description in words for each relation of the knowledge graph."""
_MOST_ACTORS = 3
_ANSWERS = {
    GENRE: "I would like {}.",
    DECADE: "I would like something from the {}.",
    CAST: "I would like something with {}.",
    DIRECTOR: "I would like something by {}.",
}
_ANY_ANSWER = "I would like something whose {relation} is {}."
_ASKED_ABOUT = {
    GENRE: re.compile(r"\b(genres?|(kinds?|types?|sorts?) of|mood)\b"),
    DECADE: re.compile(r"\b(decades?|years?|era|period)\b"),
    CAST: re.compile(r"\b(actors?|actress(es)?|stars?|cast)\b"),
    DIRECTOR: re.compile(r"\b(directors?|authors?)\b"),
}
_QUESTION = re.compile(r"[^.!?]*\?|(?<=\? )Tell me [^.!?]*")
_HAS_A_TITLE = re.compile(r"\(\d{4}\)")
REFUSAL, REQUEST = "No, not those.", "Please suggest something."
NO_PREFERENCE = "I have no preference."
_ROLE = (
    "You play a person who is chatting with a recommender to find one particular item. You have "
    "forgotten its title, and know only this of it:\n{facts}\nNothing that was offered so far is "
    "that item. Answer what you are asked, or turn down the offer and give one hint. Name no title."
)
_TASK = "Write only the person's next message, in one or two short sentences."
_SPEAKERS = {"user": "Person", "assistant": "Recommender"}


def wish_for(targets: Sequence[str], graph: KnowledgeGraph, relations: Sequence[str]) -> Wish:
    """Describe the targets by their attributes.

    Genres that all targets share are joined by "and". Other values are joined by "or".
    """
    wish = {}
    for relation in relations:
        most = _MOST_ACTORS if relation == CAST else None
        by_target = [graph.values_of(item, relation)[:most] for item in targets]
        values = list(dict.fromkeys(value for of_target in by_target for value in of_target))
        shared = [value for value in values if all(value in of_target for of_target in by_target)]
        if values:
            is_shared = relation == GENRE and shared
            wish[relation] = listed(shared) if is_shared else listed(values, "or")
    return wish


class UserMessage(NamedTuple):
    text: str
    cost: float | None = 0.0


class SimulatedUser(Protocol):
    """Plays the seeker. It is told its targets' attributes, and never their titles."""

    def say(self, talks: Sequence[tuple[Wish, Conversation]]) -> list[UserMessage]:
        """Write the next message for each pair of a wish and an unfinished conversation."""


@dataclass(frozen=True)
class AttributeUser:
    """A rule-based user, who answers one question at a time and turns down every offer."""

    catalog: Catalog
    graph: KnowledgeGraph

    @cached_property
    def _genres(self) -> list[str]:
        return self.graph.all_values(GENRE)

    def say(self, talks: Sequence[tuple[Wish, Conversation]]) -> list[UserMessage]:
        return [UserMessage(self._message(wish, messages)) for wish, messages in talks]

    def _message(self, wish: Wish, messages: Conversation) -> str:
        reply = messages[-1] if messages else {"content": ""}
        offered = reply.get("items") or ()
        said = " ".join(message["content"] for message in messages if message["role"] == "user")
        answers = [
            _ANSWERS.get(relation, _ANY_ANSWER).format(wish[relation], relation=relation)
            if relation in wish
            else NO_PREFERENCE
            for relation in self._asked_about(reply["content"], offered, wish)
        ]
        new = [answer for answer in answers if answer != NO_PREFERENCE and answer not in said]
        answer = [*new, *answers, REQUEST][0]
        return f"{REFUSAL} {answer}" if offered else answer

    def _asked_about(self, reply: str, offered: Sequence[str], wish: Wish) -> list[str]:
        """List the relations that a reply asks about, in order, ignoring words in titles."""
        for title in map(self.catalog.title, offered):
            reply = reply.replace(title, "")
        asked = " ".join(q for q in _QUESTION.findall(reply) if not _HAS_A_TITLE.search(q)).lower()
        cues = _ASKED_ABOUT | {name: _cue_for(name) for name in wish if name not in _ASKED_ABOUT}
        found = {relation: words.search(asked) for relation, words in cues.items()}
        places = {relation: match.start() for relation, match in found.items() if match}
        if genres_named(asked, self._genres):
            places.setdefault(GENRE, len(asked))
        return sorted(places, key=places.__getitem__)


def _cue_for(relation: str) -> re.Pattern[str]:
    """Match an attribute's own name, in the singular or the plural."""
    return re.compile(rf"(?<![a-z]){re.escape(relation.removesuffix('s'))}s?(?![a-z])")


@dataclass(frozen=True)
class ModelUser:
    """A language model that plays the user, through the ledger."""

    key: str
    model: LiveModel
    catalog: Catalog
    file: PromptFile | None = None
    """The prompt file from the model's entry, in place of the built-in prompt."""

    def say(self, talks: Sequence[tuple[Wish, Conversation]]) -> list[UserMessage]:
        prompts = [self.prompt(*talk).copy for talk in talks]
        replies = [reply for _, reply in self.model.ask(prompts, 1, silent)]
        for reply in (reply for reply in replies if reply.error):
            raise CrsError(f"'{self.key}' failed as the user. {reply.error}")
        answer_in = self.file.answer_in if self.file else str
        return [UserMessage(answer_in(reply.text or "").strip(), reply.cost) for reply in replies]

    def prompt(self, wish: Wish, messages: Conversation) -> Messages:
        facts = "\n".join(f"- {relation}: {words}" for relation, words in wish.items())
        facts = facts or "- nothing"
        lines = []
        for message in messages:
            lines.append(f"{_SPEAKERS[message['role']]}: {message['content']}")
            if offered := message.get("items"):
                lines.append(f"(Offered: {'; '.join(map(self.catalog.title, offered))})")
        if self.file:
            said = plain_messages(messages)
            values = {"conversation": "\n".join(lines), "messages": said}
            return self.file.messages(values | {"wanted": dict(wish), "facts": facts}, "the user")
        return [
            {"role": "system", "content": _ROLE.format(facts=facts)},
            {"role": "user", "content": "\n".join([*lines, "", _TASK]).strip()},
        ]


_MOST_LIKES_TOLD = 5


@dataclass(frozen=True)
class Start:
    """The opening of one simulated conversation: a real context, and the targets to find."""

    case_index: int
    dialogue_id: str
    context: Messages
    targets: list[str]
    """The case's targets that the context does not name, by the ids that are scored."""
    asked_by: str | None = None

    @property
    def unit(self) -> str:
        """The group within which cases are not independent: the user, or else the dialogue."""
        return self.asked_by or self.dialogue_id


def starts_of(cases: Sequence[Example], catalog: Catalog, count: int, seed: int) -> list[Start]:
    """Draw up to `count` cases that have a target which their context does not name."""
    starts = (_start(case, catalog) for case in Random(seed).sample(cases, len(cases)))
    if not (drawn := list(islice((start for start in starts if start.targets), count))):
        raise Skipped("Every case names its targets already, so there is nothing to find.")
    return sorted(drawn, key=lambda start: start.case_index)


def _start(case: Example, catalog: Catalog) -> Start:
    """Cut a dialogue before its first target. A dialogue without text opens with its likes."""
    context = list(takewhile(lambda message: not MASK.search(message["content"]), case.messages))
    context = [message for message in context if message["content"].strip()]
    if not context and case.liked:
        titles = [catalog.title(item) for item in case.liked[-_MOST_LIKES_TOLD:]]
        context = [{"role": "user", "content": f"I liked {listed(titles)}."}]
    texts, known = [message["content"] for message in context], catalog.scored_as
    named = {known[item] for item in case.mentioned}
    unnamed = dict.fromkeys(known[item] for item in case.targets if known[item] not in named)
    hidden = [item for item in unnamed if not names_any([item], texts, catalog)]
    return Start(case.index, case.dialogue_id, context, hidden, case.asked_by)
