"""Reads a file of DuRecDial 2.0, in which a line is a dialogue with its goals and its knowledge."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from crs_assets.catalog.titles import collapse_whitespace
from crs_assets.core.readers.files import json_lines, record_at
from crs_assets.errors import InputError

Language = Literal["zh", "en"]
LANGUAGE_NAMES: dict[Language, str] = {"zh": "Chinese", "en": "English"}
_SEEKERS_NAME: dict[Language, str] = {"zh": "姓名", "en": "Name"}
_GREETINGS = ("寒暄", "Greetings")
_LISTS = ("conversation", "goal_type_list", "goal_topic_list", "knowledge")
_GOAL_NUMBER = re.compile(r"(?:\[(\d+)\]\s*)+")
_PLANNED_GOAL = re.compile(r"\s*\[(\d+)\][^(]*\((.*)\)\s*")
_BETWEEN_SEGMENTS = re.compile(r"(?<![A-Za-z]) | (?![A-Za-z])")


class Fact(NamedTuple):
    subject: str
    relation: str
    value: str


class Utterance(NamedTuple):
    """A message, with what the corpus's annotations say of it."""

    role: str
    text: str
    goal: str
    """The kind of goal that the message serves, such as "Movie recommendation"."""
    topic: str
    """What the message is about. It is empty if the file only repeats the goal."""
    planned_topic: str
    """The topic of its goal in the plan that the speakers were given."""
    facts: list[Fact]


class Conversation(NamedTuple):
    line: int
    seeker: str
    profile: dict[str, list[str]]
    utterances: list[Utterance]


def read_conversations(path: Path, language: Language) -> list[Conversation]:
    conversations = []
    for line, record in json_lines(path):
        with record_at(path, line):
            profile = {
                key: [_tidy(text, language) for text in ([of] if isinstance(of, str) else of)]
                for key, of in record["user_profile"].items()
            }
            if (name := _SEEKERS_NAME[language]) not in profile:
                raise InputError(
                    f"{path}:{line}: `user_profile` lacks `{name}`. Check that this is the "
                    f"{LANGUAGE_NAMES[language]} file."
                )
            utterances = list(_utterances(record, language))
            conversations.append(Conversation(line, profile[name][0], profile, utterances))
    if not conversations:
        raise InputError(f"{path}:1: it has no dialogues.")
    return conversations


def read_parallel(chinese: Path, english: Path) -> list[tuple[Conversation, Conversation]]:
    """Pair each Chinese dialogue with its translation, which must have as many messages."""
    originals, translations = read_conversations(chinese, "zh"), read_conversations(english, "en")
    cure = "The two files must have the same dialogues in the same order."
    if len(originals) != len(translations):
        raise InputError(
            f"{english} has {len(translations):,} dialogues, and {chinese} has "
            f"{len(originals):,}. {cure}"
        )
    pairs = list(zip(originals, translations, strict=True))
    for original, translation in pairs:
        if len(original.utterances) != len(translation.utterances):
            raise InputError(
                f"{english}:{translation.line}: it has {len(translation.utterances)} messages, and "
                f"{chinese}:{original.line} has {len(original.utterances)}. {cure}"
            )
    return pairs


def _utterances(record: dict[str, Any], language: Language) -> Iterator[Utterance]:
    lists = [record[name] for name in _LISTS]
    if not all(isinstance(each, list) and len(each) == len(lists[0]) > 0 for each in lists):
        raise ValueError(f"{', '.join(_LISTS)} must be lists with an entry for each message")
    if not all(isinstance(text, str) for text in (record["goal"], *lists[0], *lists[1], *lists[2])):
        raise ValueError("`goal`, and each message with its goal and its topic, must be text")
    planned = filter(None, map(_PLANNED_GOAL.fullmatch, record["goal"].split("-->")))
    plan, goal_number = {goal[1]: _tidy(goal[2], language) for goal in planned}, ""
    # The file names no speakers. They take turns, and the recommender opens only with a greeting.
    is_greeting = _tidy(record["goal_type_list"][0], language) in _GREETINGS
    roles = ("assistant", "user") if is_greeting else ("user", "assistant")
    for place, (text, goal, topic, knowledge) in enumerate(zip(*lists, strict=True)):
        # A number marks where a goal begins, and would tell a system that the subject changes.
        if numbered := _GOAL_NUMBER.match(text):
            goal_number, text = numbered[1], text[numbered.end() :]
        # The English file has at most one fact for a message, and the Chinese one has a list.
        facts = [knowledge] if knowledge and isinstance(knowledge[0], str) else knowledge
        yield Utterance(
            role=roles[place % 2],
            text=_tidy(text, language),
            goal=_tidy(goal, language),
            topic="" if topic == goal else _tidy(topic, language),
            planned_topic=plan.get(goal_number, ""),
            facts=[Fact(*(_tidy(part, language) for part in fact)) for fact in facts if fact],
        )


def _tidy(text: str, language: Language) -> str:
    """Collapse whitespace. Chinese is written as people write it, without a segmenter's spaces."""
    text = collapse_whitespace(text)
    return _BETWEEN_SEGMENTS.sub("", text) if language == "zh" else text
