"""Generates the messages that a tagger learns from, for one catalogue."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from random import Random
from typing import NamedTuple

from crs_assets.catalog.attributes import long_text_columns
from crs_assets.catalog.titles import ARTICLE, split_year, with_article_first
from crs_assets.study.components.dataset import ANY_ITEM
from crs_assets.text.title_finder import TitleFinder
from crs_assets.text.wishes.conditions import YEAR, YES
from crs_assets.text.wishes.grammar import Fillers, Grammar, Template, UnfilledSlot
from crs_assets.text.wishes.hints import Hint, hints_in
from crs_assets.text.wishes.items import POPULARITY
from crs_assets.text.wishes.labelled import with_other_names
from crs_assets.text.wishes.lexicon import MAKER, Lexicon
from crs_assets.text.wishes.slips import as_typed
from crs_assets.text.wishes.tags import Tagged, joined

Draw = Callable[[Random], str]
_CHANCES_OF_LINES = {1: 0.74, 2: 0.22, 3: 0.04}
_BETWEEN_LINES = (". ", ". ", ". ", ", ", ", ", " ", "! ", "\n")
_ANSWERS = "answers"
"""The file of bare answers, such as "red", which are whole messages."""
_OTHER_WORDS = {
    "film": ("movie", "movie"),
    "book": ("book", "novel"),
    "product": ("item", "thing"),
    ANY_ITEM: ("item", "product"),
}
_ADDITION = re.compile(r" ?\([^()]*\)")
_NO_PLAIN_VALUE = re.compile(r"false|family|child.*|kids", re.IGNORECASE)
"""What nobody wishes for, and what the templates tag as an audience."""
_NOUN_PHRASE = re.compile(
    r"\b(?:an?|the) ((?:[a-z-]{4,} )?[a-z]{4,})(?=[.,]| (?:of|in|who|that|named|from)\b)"
)
_SWAPPED_SHARE, _CARE_OF_REAL_MESSAGES = 0.7, 0.75


class Source(NamedTuple):
    """Some messages to learn from."""

    name: str
    draw: Callable[[Random], Sequence[Tagged]]
    """Gives the messages of one epoch."""
    hints: Callable[[str], list[Hint]]


class MessageMaker:
    """Writes tagged messages about the items of one catalogue."""

    def __init__(self, lexicon: Lexicon, finder: TitleFinder, item_word: str) -> None:
        self._lexicon, self._finder, self._item_word = lexicon, finder, item_word

    def hints(self, text: str) -> list[Hint]:
        return hints_in(text, self._finder, self._lexicon)

    def generated(self, name: str, count: int, grammar: Grammar) -> Source:
        """Give a source of so many messages from templates, with slips."""

        def draw(random: Random) -> list[Tagged]:
            return [as_typed(self._message(grammar, random), random) for _ in range(count)]

        return Source(name, draw, self.hints)

    def varied(self, name: str, messages: Sequence[Tagged], repeats: int = 1) -> Source:
        """Give a source of some real messages, mostly with this catalogue's titles and names."""

        def one(message: Tagged, random: Random) -> Tagged:
            if random.random() < _SWAPPED_SHARE:
                message = with_other_names(message, self.fillers, random)
            return as_typed(message, random, _CARE_OF_REAL_MESSAGES)

        def draw(random: Random) -> list[Tagged]:
            return [one(message, random) for message in messages for _ in range(repeats)]

        return Source(name, draw, self.hints)

    def _message(self, grammar: Grammar, random: Random) -> Tagged:
        """Join one to three lines, if they can stand in one message."""
        (n_lines,) = random.choices([*_CHANCES_OF_LINES], [*_CHANCES_OF_LINES.values()])
        lines = [self._line(grammar, random) for _ in range(n_lines)]
        alone = (
            tagged
            for template, tagged in lines
            if template.file == _ANSWERS or tagged.signals & {"points", "restart"}
        )
        first, *others = sorted((tagged for _, tagged in lines), key=_place_in_a_message)
        if lone := next(alone, None):
            return lone
        for other in others:
            # A pronoun after a title or a name would stand for that, and so be no span.
            if not (first.of_kind("title", "name") and other.of_kind("item", "person")):
                first = joined([first, other], _after(first, random))
        return first

    def _line(self, grammar: Grammar, random: Random) -> tuple[Template, Tagged]:
        while True:
            template = random.choice(grammar.templates)
            try:
                return template, grammar.message(template, self.fillers, random)
            except UnfilledSlot:
                continue

    @cached_property
    def fillers(self) -> Fillers:
        """The slots that this catalogue can fill."""
        lexicon, index = self._lexicon, self._lexicon.index
        counts: dict[str, dict[str, int]] = {relation: {} for relation in index.relations}
        for fact, items in index.facts.items():
            if not _NO_PLAIN_VALUE.fullmatch(fact.value):
                counts[fact.relation][fact.relation if fact.value == YES else fact.value] = len(
                    items
                )

        def values_of(relations: Iterable[str]) -> Draw | None:
            return _any_of([_weighted(counts[each]) for each in relations if counts.get(each)])

        credits = [relation for relation in counts if relation in lexicon.credits]
        others = [relation for relation in counts if relation not in (*credits, lexicon.kind)]
        genre, value = values_of([lexicon.kind or ""]), values_of(others)
        numbers = [name for name in index.numbers if name not in (YEAR, POPULARITY)]
        words = [self._item_word, *_OTHER_WORDS.get(self._item_word, ())]
        catalog = index.catalog
        title = _weighted({catalog.plain_title(i): index.popularity.get(i, 0) for i in catalog.ids})
        texts = (
            text for name in long_text_columns(index.metadata) for text in index.metadata[name]
        )
        roles = ("cast", "director", "author", MAKER)
        slots = {
            "title": lambda random: _title_as_typed(title(random), random),
            **{role: values_of(lexicon.relations_of(role)) for role in roles},
            "name": values_of(credits),
            "genre": _mostly_in_lower_case(genre or value),
            "value": _mostly_in_lower_case(value or genre),
            "attribute": _one_of([*others, *numbers]),
            "number_attribute": _one_of(numbers),
            "phrase": _one_of(sorted({*_NOUN_PHRASE.findall(" ".join(filter(None, texts)))})),
            "thing": _one_of(words),
            "things": _one_of([f"{word}s" for word in words]),
        }
        return {slot: draw for slot, draw in slots.items() if draw}


def _after(line: Tagged, random: Random) -> str:
    """Choose what follows a line. A bare "no" needs its stop, or it would refuse the next wish."""
    if line.text.endswith((".", "!", "?", ",")):
        return " "
    return ". " if "no" in line.signals else random.choice(_BETWEEN_LINES)


def _place_in_a_message(tagged: Tagged) -> int:
    return {"greeting": 0, "reaction": 1, "leaving": 3}.get(tagged.act, 2)


def _weighted(counts: Mapping[str, int]) -> Draw:
    """Draw common values more often, but not so much that rare ones never come up."""
    values, sums = list(counts), list(accumulate((1 + count) ** 0.5 for count in counts.values()))
    return lambda random: " ".join(random.choices(values, cum_weights=sums)[0].split())


def _one_of(words: Sequence[str]) -> Draw | None:
    return (lambda random: random.choice(words)) if words else None


def _any_of(draws: Sequence[Draw]) -> Draw | None:
    return (lambda random: random.choice(draws)(random)) if draws else None


def _mostly_in_lower_case(draw: Draw | None) -> Draw | None:
    return draw and (lambda random: draw(random).lower() if random.random() < 0.8 else draw(random))


def _title_as_typed(whole: str, random: Random) -> str:
    """Write a title with or without its series, its subtitle, its article and its year."""
    title, year = split_year(whole)
    title = with_article_first(title)
    if random.random() < 0.85:
        title = _ADDITION.sub("", title)
    if random.random() < 0.5:
        title = title.partition(": ")[0]
    if random.random() < 0.2 and (article := ARTICLE.match(title.lower())):
        title = title[article.end() :]
    (dated,) = random.choices(["", f" ({year})", f" {year}"], [0.85, 0.1, 0.05])
    if not (title := title.strip()) or title.isdigit():
        return whole
    return title + (dated if year else "")
