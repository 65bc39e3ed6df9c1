"""How well and how fast titles are found in text, on labelled sets.

ReDial's mentions were marked by its speakers. The chat's messages are model-labelled. In DuRecDial
2.0 (Liu et al., 2021), a message is taken to name the titles that it holds and that its dialogue's
goals, profile or knowledge have too. The thresholds were chosen on that corpus's even dialogues.
"""

import json
import os
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.measuring import Figure
from crs_assets.catalog.items import Catalog, catalog_table
from crs_assets.catalog.titles import split_year
from crs_assets.data.datasets.dialogue_files import written_out
from crs_assets.data.datasets.durecdial_files import Conversation, Language, read_conversations
from crs_assets.data.datasets.redial import read_dialogues, read_titles
from crs_assets.text.linking import linker_of
from crs_assets.text.title_finder import TitleFinder, TitleMention
from crs_assets.text.title_names import spelling_key, split_brackets
from crs_assets.text.words import has_words_of

_LEAST_RATE = 3150
"""At this many messages a second, 630,000 dialogues of three messages take ten minutes."""
_TITLES_IN_A_PROFILE = re.compile("movie|music|电影|音乐", re.IGNORECASE)
_GOALS_WITH_A_TITLE = ("Movie recommendation", "Music recommendation", "电影推荐", "音乐推荐")


class Message(NamedTuple):
    text: str
    named: set[str]
    optional: frozenset[str] = frozenset()
    """Items that it is neither right nor wrong to find."""


class LabelledSet(NamedTuple):
    catalog: Catalog
    popularity: Counter[str]
    messages: list[Message]

    def score(self, find: Callable[[str], list[TitleMention]]) -> tuple[float, float]:
        """Give the precision and the recall of a finder. Namesakes count as one title."""
        n_right = n_found = n_named = 0
        for text, items, optional in self.messages:
            named = set(map(self._name, items))
            found = {self._name(mention.items[0]) for mention in find(text)}
            found -= set(map(self._name, optional)) - named
            n_right += len(found & named)
            n_found += len(found)
            n_named += len(named)
        return n_right / max(n_found, 1), n_right / n_named

    def _name(self, item: str) -> str:
        return spelling_key(_bare(self.catalog.title(item)))


def titles(folder: Path) -> Iterator[Figure]:
    if not (sources := os.environ.get("CRS_SOURCES")):
        print("titles: skipped, since CRS_SOURCES is not set")
        return
    for name, labelled in labelled_sets(Path(sources)).items():
        finder = TitleFinder(labelled.catalog, labelled.popularity)
        for setting in ("strict", "lenient"):
            scores = labelled.score(partial(finder.mentions, lenient=setting == "lenient"))
            for measure, score in zip(("precision", "recall"), scores, strict=True):
                yield Figure(f"{name}, {setting}: {measure}", score, "")
    yield from speed(Path(sources))


def labelled_sets(sources: Path, most: int | None = None) -> dict[str, LabelledSet]:
    """Read each set, with at `most` so many dialogues of ReDial and DuRecDial."""
    given, typed = redial(sources, most)
    return {
        "ReDial as given": given,
        "ReDial as typed": typed,
        "chat": given._replace(messages=list(_chat_messages(sources, given.catalog))),
        "DuRecDial in Chinese": durecdial(sources, "zh", most),
        "DuRecDial in English": durecdial(sources, "en", most),
    }


def redial(sources: Path, most: int | None = None) -> tuple[LabelledSet, LabelledSet]:
    """ReDial's test messages with their titles in full, and in lower case without years."""
    catalog = _catalog_of(read_titles(sources / "redial/movies_with_mentions.csv"))

    def messages(file: str) -> Iterator[tuple[str, list[str]]]:
        for dialogue in islice(read_dialogues(sources / file, "test", catalog.position), most):
            texts = (message["content"] for message in dialogue["messages"])
            yield from zip(texts, dialogue["message_items"], strict=True)

    training = messages("redial-train-sample/train_sample.jsonl")
    popularity = Counter(item for _, items in training for item in catalog.canonical(items))
    test = list(messages("redial/test_data.jsonl"))

    def written_by(write: Callable[[str], str]) -> LabelledSet:
        said = [Message(written_out(text, items, write), set(items)) for text, items in test]
        return LabelledSet(catalog, popularity, said)

    return written_by(catalog.title), written_by(lambda i: split_year(catalog.title(i))[0].lower())


def _chat_messages(sources: Path, catalog: Catalog) -> Iterator[Message]:
    """The chat's labelled messages, but for those about a series, which has no one right item."""
    talks = json.loads((sources / "crsarena-dial/crs_arena_dial_open.json").read_bytes())
    lines = Path(__file__).with_name("understanding_labels.jsonl").read_text().splitlines()
    for label in map(json.loads, lines):
        named = label.get("titles", [])
        if not any(title.get("series") for title in named):
            items: dict[bool, set[str]] = {False: set(), True: set()}
            for title in named:
                link = linker_of(catalog).link(title["title"], str(title.get("year") or ""))
                items[bool(title.get("optional"))].update(link.items[:1])
            talk, place = map(int, label["id"].split(":"))
            text = talks[talk]["conversation"][place]["utterance"]
            yield Message(text, items[False], frozenset(items[True]))


def durecdial(sources: Path, language: Language, most: int | None) -> LabelledSet:
    """DuRecDial's odd dialogues. Its Chinese loses all spaces and marks around titles."""

    def tidy(text: str) -> str:
        return re.sub(r"[\s《》『』]", "", text) if language == "zh" else text

    dialogues = read_conversations(sources / f"durecdial2/{language}_dev.txt", language)
    names = sorted({tidy(title) for dialogue in dialogues for title in _titles_of(dialogue)})
    catalog, messages = _catalog_of({name: name for name in names}), []
    bare_names = {name: _bare(name).lower() for name in catalog.ids}
    for dialogue in dialogues[1::2][:most]:
        knowledge = [part for said in dialogue.utterances for fact in said.facts for part in fact]
        topics = [said.topic for said in dialogue.utterances]
        facts = {_bare(tidy(fact)).lower() for fact in [*_titles_of(dialogue), *knowledge, *topics]}
        # A title of one letter, such as 我 ("I"), is in most messages of its dialogue.
        known = [name for name, bare in bare_names.items() if len(bare) > 1 and bare in facts]
        for text in (tidy(said.text) for said in dialogue.utterances):
            held = [name for name in known if has_words_of(_bare(name), text)]
            outer = {a for a in held if not any(_is_inside(a, b) for b in held)}
            messages.append(Message(text, outer))
    return LabelledSet(catalog, Counter(), messages)


def _catalog_of(titles: dict[str, str]) -> Catalog:
    return Catalog(catalog_table(titles, merges_namesakes=True))


def _titles_of(dialogue: Conversation) -> Iterator[str]:
    for said in dialogue.utterances:
        if said.goal in _GOALS_WITH_A_TITLE and said.topic:
            yield said.topic
    for key, titles in dialogue.profile.items():
        if _TITLES_IN_A_PROFILE.search(key):
            yield from titles


def _bare(title: str) -> str:
    return split_brackets(title)[0]


def _is_inside(title: str, other: str) -> bool:
    return len(_bare(title)) < len(_bare(other)) and has_words_of(_bare(title), other)


def speed(sources: Path, n_titles: int = 200_000) -> Iterator[Figure]:
    """Search ReDial's typed messages for its own titles and for made-up ones of their words."""
    _, typed = redial(sources)
    names, draw = set(typed.catalog.titles), random.Random(0)
    words = [word for title in typed.catalog.titles for word in split_year(title)[0].split()]
    while len(names) < n_titles:
        names.add(" ".join(draw.choices(words, k=draw.randint(2, 5))))
    finder = TitleFinder(_catalog_of({name: name for name in sorted(names)}))
    started = time.process_time()
    finder.mentions("I loved Toy Story 2.")
    yield Figure(f"indexing {n_titles:,} titles", time.process_time() - started, "s", at_most=20)
    started = time.process_time()
    for message in typed.messages:
        finder.mentions(message.text)
    rate = len(typed.messages) / (time.process_time() - started)
    yield Figure("  messages searched strictly", rate, "a second", at_least=_LEAST_RATE)
