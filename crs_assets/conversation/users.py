"""The built-in simulated users. Each is written as a user's own class would be."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any

import polars as pl

from crs_assets.catalog.graph import CAST, DECADE, DIRECTOR, GENRE
from crs_assets.catalog.roles import kind_among
from crs_assets.conversation.pipeline.interfaces import Conversation, plain_messages
from crs_assets.llm.prompt_files import PromptFile
from crs_assets.llm.prompts import Messages
from crs_assets.recommenders.handles import LanguageModelHandle
from crs_assets.text.catalog_titles import Titles
from crs_assets.text.genres import genres_named

Wish = Mapping[str, str]
"""What a simulated user wants: a description in words for each attribute that it knows."""
ANSWERS = {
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
_ENDS = ".!?\n\u3002\uff01\uff1f\u061f"
_SENTENCE = re.compile(rf"[^{_ENDS}]*[{_ENDS}]*[\"'\u201d)*]*")
_ASKS = re.compile(r"[?\uff1f\u061f]|^\W*(please,? )?(tell me|let me know)\b", re.IGNORECASE)
_HAS_A_TITLE = re.compile(r"\(\d{4}\)")
REFUSAL, REQUEST = "No, not those.", "Please suggest something."
NO_PREFERENCE = "I have no preference."
UNSURE = ("I don't know.", "I am not sure.", "Anything, really.", "Just something good.")
_ROLE = (
    "You play a person who is chatting with a recommender to find one particular item. You have "
    "forgotten its title, and know only this of it:\n{facts}\nNothing that was offered so far is "
    "that item. Answer what you are asked, or turn down the offer and give one hint. Name no title."
)
_PERSONA = "\nThis is who you are, so write as they would:\n{persona}"
_TASK = "Write only the person's next message, in one or two short sentences."
_SPEAKERS = {"user": "Person", "assistant": "Recommender"}


class AttributeUser:
    """A rule-based user, who answers one question at a time and turns down every offer."""

    version = "2"

    def __init__(self, knowledge_graph: pl.DataFrame, unsure: float = 0.0) -> None:
        """`unsure` is the chance, for each attribute, that the user cannot give its value."""
        self._unsure = unsure
        self._kind = kind_among(knowledge_graph["relation"].unique().sort()) or GENRE
        self._kinds = knowledge_graph.filter(relation=self._kind)["value"].unique().to_list()

    def say(self, messages: Conversation, wanted: Wish, seed: int = 0) -> str:
        reply = messages[-1] if messages else {"content": ""}
        if reply.get("items"):
            return f"{REFUSAL} {REQUEST}"
        said = " ".join(message["content"] for message in messages if message["role"] == "user")
        asked = self._asked_about(reply["content"], wanted)
        answers = [self._answer(relation, wanted, seed) for relation in asked]
        new = [
            each for each in answers if each not in (NO_PREFERENCE, *UNSURE) and each not in said
        ]
        return [*new, *answers, REQUEST][0]

    def _answer(self, relation: str, wanted: Wish, seed: int) -> str:
        if relation not in wanted:
            return NO_PREFERENCE
        # So that asking again does not help, and every pipeline meets the same user.
        random = Random(f"{seed} {relation}")
        if random.random() < self._unsure:
            return random.choice(UNSURE)
        return ANSWERS.get(relation, _ANY_ANSWER).format(wanted[relation], relation=relation)

    def _asked_about(self, reply: str, wish: Wish) -> list[str]:
        """List the relations that a reply asks about, in order."""
        asked = _questions_in(reply)
        cues = {name: _cue_for(name) for name in wish if name not in _ASKED_ABOUT} | _ASKED_ABOUT
        found = {relation: words.search(asked) for relation, words in cues.items()}
        places = {relation: match.start() for relation, match in found.items() if match}
        if (place := places.pop(GENRE, None)) is not None or genres_named(asked, self._kinds):
            places.setdefault(self._kind, len(asked) if place is None else place)
        return sorted(places, key=places.__getitem__)


def _questions_in(reply: str) -> str:
    return " ".join(q for q in _QUESTION.findall(reply) if not _HAS_A_TITLE.search(q)).lower()


def without_questions(reply: str, titles: Sequence[str]) -> str:
    """Drop the sentences that ask something. A mark inside one of `titles` ends no sentence."""
    masked = reply
    for title in titles:
        if any(map(str.isalnum, title)):
            masked = masked.replace(title, re.sub(r"\W", "x", title))
    kept = (found for found in _SENTENCE.finditer(masked) if not _ASKS.search(found[0]))
    return "".join(reply[found.start() : found.end()] for found in kept)


def asks_for_a_genre(reply: str) -> bool:
    """Whether a reply asks which genre, kind or type of item the person would like."""
    return bool(_ASKED_ABOUT[GENRE].search(_questions_in(reply)))


def _cue_for(relation: str) -> re.Pattern[str]:
    """Match an attribute's own name, in the singular or the plural."""
    return re.compile(rf"(?<![a-z]){re.escape(relation.removesuffix('s'))}s?(?![a-z])")


class ModelUser:
    """A language model that plays the user."""

    version = "1"

    def __init__(self, llm: LanguageModelHandle, titles: Titles, prompt: str | None = None) -> None:
        """`prompt` is the path of a prompt file, in place of the built-in prompt."""
        self._llm, self._titles = llm, titles
        self._file = PromptFile.read(Path(prompt)) if prompt else None

    def say(self, messages: Conversation, wanted: Wish, persona: Any = None) -> str:
        text = self._llm.ask(self._prompt(messages, wanted, persona), step="say").text
        return (self._file.answer_in(text) if self._file else text).strip()

    def _prompt(self, messages: Conversation, wanted: Wish, persona: Any) -> Messages:
        facts = "\n".join(f"- {relation}: {words}" for relation, words in wanted.items())
        facts = facts or "- nothing"
        lines = []
        for message in messages:
            lines.append(f"{_SPEAKERS[message['role']]}: {message['content']}")
            if offered := message.get("items"):
                lines.append(f"(Offered: {'; '.join(map(self._titles.title, offered))})")
        if self._file:
            said = {"conversation": "\n".join(lines), "messages": plain_messages(messages)}
            own = {"wanted": dict(wanted), "facts": facts, "persona": persona or ""}
            return self._file.messages({**said, **own}, "the user")
        role = _ROLE.format(facts=facts) + (_PERSONA.format(persona=persona) if persona else "")
        return [
            {"role": "system", "content": role},
            {"role": "user", "content": "\n".join([*lines, "", _TASK]).strip()},
        ]
