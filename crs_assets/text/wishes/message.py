"""A tagged message whose titles, pointers and names are linked to the catalogue."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

from crs_assets.catalog.graph import Fact
from crs_assets.catalog.titles import split_year
from crs_assets.text.sentiment import opinion_of, without_titles
from crs_assets.text.title_finder import TitleFinder
from crs_assets.text.title_names import name_of
from crs_assets.text.wishes.conditions import Condition
from crs_assets.text.wishes.lexicon import MAKER, Lexicon
from crs_assets.text.wishes.pointers import Items, is_plural, pointed_at
from crs_assets.text.wishes.reading import Context, Person
from crs_assets.text.wishes.tags import Span, Tagged

_BONUS_FOR_FOLLOWING = 5
_MOST_WORDS_OF_A_FRAGMENT = 2
_INSIDE_A_TITLE = re.compile(r", | (?!or )[a-z]+ ")
_ATTITUDES = {"like": 1, "dislike": -1}


class Sources(NamedTuple):
    """The items from which a hop starts."""

    items: Sequence[str] = ()
    unknown: Sequence[str] = ()
    """The titles among them that the catalogue lacks."""
    is_either: bool = False
    """Whether any item's value will do, and not only one that they share."""


@dataclass(frozen=True)
class LinkedMessage:
    """Tells which items and names the spans of one message stand for."""

    tagged: Tagged
    context: Context
    finder: TitleFinder
    lexicon: Lexicon

    @cached_property
    def items(self) -> dict[Span, Items]:
        """The items of each `title` and `item` span: none for an unknown title or if unclear."""
        found: dict[Span, Items] = {}
        for span in self.tagged.of_kind("title", "item"):
            words = self.tagged.words_of(span)
            if span.kind == "title":
                found[span] = self._title(span, found)
            elif (picked := pointed_at(words, self.context, self.lexicon)) is not None:
                found[span] = picked
            else:
                is_about_all = is_plural(words)
                earlier = [] if is_about_all and self.context.offered else [*found.values()]
                found[span] = earlier[-1] if earlier else self.in_focus(is_about_all)
        return found

    def in_focus(self, is_plural: bool = False) -> Items:
        """Find the items that "it" or "them" means. A question may be about the whole list."""
        focus, offered = self.context.focus, self.context.offered
        if is_plural:
            return focus if len(focus) > 1 else offered or focus
        return focus or (offered if self.tagged.act == "question" or len(offered) == 1 else ())

    def attitude(self, span: Span) -> int | None:
        """Give the attitude that a span's role has. A word like "loved" doubles it."""
        if self.tagged.act == "question" and span.role not in _ATTITUDES:
            return 0 if span.kind == "title" else None
        if not (sign := _ATTITUDES.get(span.role)):
            return 0 if span.kind == "title" and "complaint" in self.tagged.signals else None
        return (
            2 * sign if opinion_of(self.without_titles, span.start, span.end) == 2 * sign else sign
        )

    @cached_property
    def without_titles(self) -> str:
        places = [(span.start, span.end) for span in self.tagged.of_kind("title", "item")]
        return without_titles(self.tagged.text, places)

    @property
    def compared(self) -> Items:
        """The items that "cheaper" or "newer" is relative to."""
        own = tuple(item for items in self.items.values() for item in items)
        return own or self.context.focus or self.context.offered

    @property
    def peers(self) -> set[str]:
        """The items of the kinds that the message wants, or else that were wanted before."""
        lexicon, text = self.lexicon, self.tagged.text
        spans = (span for span in self.tagged.of_kind("value") if span.role in ("want", "or"))
        groups = (lexicon.values_of(text, span.start, span.end, span.kind)[0] for span in spans)
        earlier = [c.options for c in self.context.conditions if not c.rules_out]
        for options in ([*chain(*groups)], earlier):
            if kinds := [option for option in chain(*options) if option.relation == lexicon.kind]:
                return lexicon.index.meeting([Condition.any_of(kinds)])
        return set()

    def sources(self, hop: Span) -> Sources:
        """Find the items from which a hop or a claim starts."""
        spans = [span for span in self.items if span.relation == "source"] or [*self.items]
        if not spans:
            return Sources(self.in_focus(), is_either=True)
        starts = [s for s in self.tagged.spans if s.role in ("same", "other", "claim")]
        # In "by the director of A, with the star of B", each hop has its own titles.
        if len({span.relation for span in starts}) > 1:
            spans = self._nearest_list(hop, spans, starts)
        whole = (span for span in spans if not self._may_be_half_a_title(span))
        items = dict.fromkeys(item for span in whole for item in self.items[span])
        unknown = [
            self.tagged.words_of(s) for s in spans if s.kind == "title" and not self.items[s]
        ]
        is_either = len(spans) > 1 and self.is_joined_by_or(spans[0], spans[1])
        return Sources(list(items), list(dict.fromkeys(unknown)), is_either)

    def _may_be_half_a_title(self, span: Span) -> bool:
        """Whether a short title may be part of an unknown one, as in "The Life and Death of X"."""
        words, text = self.tagged.words_of(span), self.tagged.text
        if span.kind != "title" or len(words.split()) > _MOST_WORDS_OF_A_FRAGMENT:
            return False
        unknown = (other for other, items in self.items.items() if not items)
        gaps = (text[min(o.end, span.end) : max(o.start, span.start)] for o in unknown)
        return any(map(_INSIDE_A_TITLE.fullmatch, gaps)) and not split_year(words)[1]

    def is_joined_by_or(self, first: Span, second: Span) -> bool:
        return "or" in re.findall(r"\w+", self.tagged.text[first.end : second.start].lower())[:4]

    def attribute_of(self, amount: Span) -> str | None:
        """Find the words for an amount's attribute, which no other wish may be nearer to."""
        wishes = self.tagged.of_kind("amount", "value", "period", "name")
        for span in (span for span in self.tagged.spans if span.role == "of"):
            if min(wishes, key=partial(_distance, span)) == amount:
                return self.tagged.words_of(span)
        return None

    def plain_words_before(self, span: Span) -> str:
        """Give the text between a span and the wish or the title before it."""
        earlier = (s.end for s in self.tagged.spans if s.end <= span.start and s.role != "of")
        return self.tagged.text[max(earlier, default=0) : span.start]

    def person(self, span: Span) -> Person:
        """Link a name. One word stands for the message's longer name that has it, if any."""
        words = self.tagged.words_of(span)
        names = map(self.tagged.words_of, self.tagged.of_kind("name"))
        longer = (name for name in names if name_of(words) in name_of(name).split())
        words = max(longer, key=len, default=words)
        facts = self.lexicon.name(words, self.lexicon.relations_of(span.relation))
        name = facts[0].value if facts else words
        return Person(name, tuple(self.lexicon.in_role(facts, span.relation)))

    def people_of(self, span: Span) -> list[Person]:
        """Link a name, or find whom "him" means: the last name spoken of, or an item's maker."""
        if span.kind == "name":
            return [self.person(span)]
        people = list(self.context.people)
        if role := span.relation:
            found = ((n, self.lexicon.in_role(self.lexicon.name(n), role)) for n, _ in people)
            people = [Person(name, tuple(facts)) for name, facts in found if facts]
        own = [item for items in self.items.values() for item in items]
        if own or not people:
            return [*self.credited(own or self.in_focus(), span.relation or MAKER)]
        return people if is_plural(self.tagged.words_of(span)) else people[-1:]

    def credited(self, items: Sequence[str], role: str) -> Iterator[Person]:
        """Yield each item's first name in a role, such as its director or its lead."""
        for relation in self.lexicon.relations_of(role)[:1]:
            for item in items:
                for name in self.lexicon.index.values_of(item, relation)[:1]:
                    yield Person(name, (Fact(relation, name),))

    def _title(self, span: Span, earlier: dict[Span, Items]) -> Items:
        """Link a title. If the message repeats it without its year, it is the same item."""
        words = self.tagged.words_of(span)
        for other, items in earlier.items():
            if self.tagged.words_of(other).startswith(f"{words} ("):
                return items
        return self.finder.items_at(self.tagged.text, span.start, span.end, self.context.offered)[
            :1
        ]

    @staticmethod
    def _nearest_list(hop: Span, sources: list[Span], hops: list[Span]) -> list[Span]:
        lists: dict[int, list[Span]] = {}
        for span in sources:
            lists.setdefault(sum(other.start < span.start for other in hops), []).append(span)
        return min(lists.values(), key=lambda spans: min(map(partial(_distance, hop), spans)))


def _distance(attribute: Span, other: Span) -> int:
    """Count the letters between an attribute and another span, which more often comes after it."""
    return max(other.start - attribute.end - _BONUS_FOR_FOLLOWING, attribute.start - other.end)
