"""Makes a catalogue for DuRecDial 2.0, which has none, from the annotations of both languages.

An item is identified by its kind and its Chinese name, so it has the same id in both.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crs_assets.core.storage.files import hash_of
from crs_assets.data.datasets.durecdial_files import Conversation, Language, Utterance

_KINDS_IN_CHINESE = {"film": "电影", "song": "歌曲", "dish": "美食", "restaurant": "餐厅"}
_KIND_OF_GOAL = {
    "电影推荐": "film",
    "音乐推荐": "song",
    "播放音乐": "song",
    "美食推荐": "dish",
    "兴趣点推荐": "restaurant",
}
_KIND_OF_WORK = {"主演": "film", "演唱": "song"}
"""The relations between a star and a work."""
_ABOUT_A_STAR = ("关于明星的聊天", "问答")
_SPECIALITY = "特色菜"
_RELATIONS_IN_CHINESE = {
    "Stars": "主演",
    "Sings": "演唱",
    "Specials": _SPECIALITY,
    "Comments": "评论",
}
_NOT_OF_THE_NAME = re.compile(r"\(live\)$|\W")


class Item(NamedTuple):
    """An item as one language writes it."""

    title: str
    kind: str
    stars: list[str]


class _Named(NamedTuple):
    kind: str
    name: str
    """Its name in Chinese."""

    @property
    def id(self) -> str:
        return f"{self.kind}-{hash_of(_key(self.name))[:8]}"


class Annotations:
    """What the goals and the facts of a corpus say of its items."""

    def __init__(self, pairs: Sequence[tuple[Conversation, Conversation]]) -> None:
        self._aligned = [
            both for zh, en in pairs for both in zip(zh.utterances, en.utterances, strict=True)
        ]
        self._stars = {
            _key(said.planned_topic) for said, _ in self._aligned if said.goal in _ABOUT_A_STAR
        }

    def items(self, language: Language) -> dict[str, Item]:
        """Collect the items that have a name in both languages.

        They are sorted by id, so that their order says nothing of the dialogues that name them.
        """
        spellings = _spellings(self._aligned, language)
        named = {item.id: item for said, _ in self._aligned for item in self._items_in(said)}
        stars: dict[str, set[str]] = defaultdict(set)
        for star, work in (each for said, _ in self._aligned for each in self._works_in(said)):
            stars[work.id].add(star)
        return {
            item_id: Item(
                title=spellings[_key(name)],
                kind=_KINDS_IN_CHINESE[kind] if language == "zh" else kind,
                stars=[spellings[star] for star in sorted(stars[item_id]) if star in spellings],
            )
            for item_id, (kind, name) in sorted(named.items())
            if _key(name) in spellings
        }

    def ids_in(self, chinese: Utterance) -> list[str]:
        """List the items that a message's goal and facts have."""
        return [item.id for item in self._items_in(chinese)]

    def _items_in(self, chinese: Utterance) -> Iterator[_Named]:
        if item := _item_of_goal(chinese):
            yield item
        yield from (work for _, work in self._works_in(chinese))
        for restaurant, relation, dish in chinese.facts:
            if relation == _SPECIALITY:
                yield from (_Named("restaurant", restaurant), _Named("dish", dish))

    def _works_in(self, chinese: Utterance) -> Iterator[tuple[str, _Named]]:
        """Yield each star with a work. The same relation also leads from a film to its cast."""
        for subject, relation, value in chinese.facts:
            if relation in _KIND_OF_WORK and _key(subject) in self._stars:
                yield _key(subject), _Named(_KIND_OF_WORK[relation], value)


def recommended_id(chinese: Utterance) -> str | None:
    """Give the item of a recommender's goal, if the message draws on a fact about that item."""
    if chinese.role != "assistant" or (item := _item_of_goal(chinese)) is None:
        return None
    names = {_key(name) for fact in chinese.facts for name in (fact.subject, fact.value)}
    return item.id if _key(item.name) in names else None


def _item_of_goal(chinese: Utterance) -> _Named | None:
    kind = _KIND_OF_GOAL.get(chinese.goal)
    name = _topic(chinese, kind)
    return _Named(kind, name) if kind and name else None


def _topic(said: Utterance, kind: str | None) -> str:
    """Give a message's topic, from the plan where the list of topics is at fault.

    That list lacks some films, and has the dish in place of some restaurants. The plan cannot serve
    for songs, since it runs several titles together.
    """
    if kind == "restaurant" or (kind == "film" and not said.topic):
        return said.planned_topic
    return said.topic


def _spellings(
    aligned: Sequence[tuple[Utterance, Utterance]], language: Language
) -> dict[str, str]:
    """Give the commonest spelling of each name that both languages have, by its Chinese key."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for both in aligned:
        for chinese, english in _translations(*both):
            if _key(chinese) and english:
                counts[_key(chinese)][chinese if language == "zh" else english] += 1
    return {key: written.most_common(1)[0][0] for key, written in counts.items()}


def _translations(chinese: Utterance, english: Utterance) -> Iterator[tuple[str, str]]:
    kind = _KIND_OF_GOAL.get(chinese.goal)
    yield _topic(chinese, kind), _topic(english, kind)
    for fact in english.facts:
        relation = _RELATIONS_IN_CHINESE.get(fact.relation)
        if len(originals := [each for each in chinese.facts if each.relation == relation]) == 1:
            yield originals[0].subject, fact.subject
            yield originals[0].value, fact.value


def _key(name: str) -> str:
    return _NOT_OF_THE_NAME.sub("", name.lower())
