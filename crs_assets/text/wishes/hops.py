"""Follows hops, which are conditions given through items, as in "by the director of Jaws"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from crs_assets.catalog.graph import Fact
from crs_assets.catalog.roles import has_a_lead
from crs_assets.catalog.titles import listed
from crs_assets.text.wishes.amounts import roughly
from crs_assets.text.wishes.conditions import YEAR, Option, Range
from crs_assets.text.wishes.items import ItemIndex
from crs_assets.text.wishes.lexicon import MAKER
from crs_assets.text.wishes.message import LinkedMessage, Sources
from crs_assets.text.wishes.quantities import attribute_for
from crs_assets.text.wishes.reading import Cause, Person, Unmet
from crs_assets.text.wishes.tags import Span

_THE_LEAD = re.compile(
    r"\b(?:lead(?:ing)?|headlin\w+|(?:top|first).bill\w+|main (?:part|character|actor|role)"
    r"|(?:the|its|same) star|the starring role)\b|['\u2019]s star\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Hop:
    """A wish for the value that some items have of an attribute."""

    words: str
    attribute: str
    sources: Sources
    index: ItemIndex
    wants_the_lead: bool = False

    @classmethod
    def of(cls, span: Span, attribute: str, message: LinkedMessage) -> "Hop":
        words, index = message.tagged.words_of(span), message.lexicon.index
        wants_the_lead = bool(_THE_LEAD.search(message.without_titles))
        return cls(words, attribute, message.sources(span), index, wants_the_lead)

    def options(self) -> list[Option] | Unmet:
        """Look up the value, or say why there is none."""
        items, unknown, is_either = self.sources
        if self.attribute not in (*self.index.relations, *self.index.numbers):
            return self._unmet(Cause.NO_ATTRIBUTE, f"names no {self.attribute} for any item")
        lists = list(map(self._options_of, items))
        is_billed = has_a_lead(self.attribute)
        if is_billed and len(items) + len(unknown) == 1 and self.wants_the_lead:
            lists = [of_item[:1] for of_item in lists]
        # One title is enough to tell a director, but not to tell which of its actors is meant.
        is_told = is_either or not is_billed or (all(lists) and not unknown)
        sets = [set(of_item) for of_item in lists if of_item and is_told] or [set()]
        if found := set[Option]().union(*sets) if is_either else set.intersection(*sets):
            return list(found)
        if unknown:
            return self._unmet(Cause.UNKNOWN_TITLE, f"lacks {listed(unknown)}")
        if not items:
            reason = f"it is not clear whose {self.attribute} is meant"
            return Unmet(self.words, Cause.NOT_UNDERSTOOD, reason, "attribute", self.attribute)
        shared = " in common" if len(items) > 1 else ""
        titles = listed([self.index.catalog.title(item) for item in items])
        return self._unmet(Cause.NO_DATA, f"names no {self.attribute}{shared} for {titles}")

    def contradicts(self, claimed: Sequence[Person]) -> bool:
        """Whether the items have values, and none is one of the names that a text claims."""
        true = {option for item in self.sources.items for option in self._options_of(item)}
        return bool(true) and true.isdisjoint(fact for name in claimed for fact in name.facts)

    def _options_of(self, item: str) -> list[Option]:
        if self.attribute not in self.index.numbers:
            return [
                Fact(self.attribute, name) for name in self.index.values_of(item, self.attribute)
            ]
        if (number := self.index.numbers[self.attribute].get(item)) is None:
            return []
        if self.attribute != YEAR:
            return [roughly(self.attribute, number)]
        if self.words.lower().split()[-1] == YEAR:
            return [Range(YEAR, number, number)]
        return [Range(YEAR, number // 10 * 10, number // 10 * 10 + 9)]

    def _unmet(self, cause: Cause, reason: str) -> Unmet:
        return Unmet(self.words, cause, f"the catalogue {reason}", "attribute", self.attribute)


def options_of_a_hop(span: Span, message: LinkedMessage) -> list[Option] | Unmet:
    """Find the values that "the same director" or "another brand" speaks of."""
    words, context = message.tagged.words_of(span), message.context
    attribute = attribute_for(words, span.relation, message.lexicon)
    wanted = (c for c in context.conditions if not c.is_refused and attribute in c.attributes)
    if not message.items and (in_force := [option for each in wanted for option in each.options]):
        return in_force
    hop = Hop.of(span, attribute or span.relation or words.lower(), message)
    if span.role == "other":
        items = hop.sources.items or (() if message.items else context.offered)
        hop = replace(hop, sources=Sources(items, hop.sources.unknown, is_either=True))
    elif not (message.items or hop.sources.items):
        spoken_of = [f for name in context.people for f in name.facts if f.relation == attribute]
        return [*spoken_of] or hop.options()
    return hop.options()


def hop_against(claimed: Sequence[Person], span: Span, message: LinkedMessage) -> Hop | None:
    """Make the hop to a title's true names, if the catalogue contradicts the claimed ones."""
    lexicon = message.lexicon
    relations = [fact.relation for person in claimed for fact in person.facts]
    relations = relations or lexicon.relations_of(span.relation or MAKER)
    hops = [Hop.of(span, relation, message) for relation in dict.fromkeys(relations)]
    return hops[0] if hops and all(hop.contradicts(claimed) for hop in hops) else None
