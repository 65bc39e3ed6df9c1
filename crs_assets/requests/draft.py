"""A request before it is put into words: its user, its conditions and its right answers."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, pairwise
from random import Random
from typing import NamedTuple

import polars as pl

from crs_assets.catalog.graph import DECADE, Fact, KnowledgeGraph
from crs_assets.catalog.items import Catalog
from crs_assets.catalog.roles import has_a_lead
from crs_assets.text.item_names import shows
from crs_assets.text.title_finder import TitleFinder

LEAD, SHARED = "lead", "shared"


class Condition(NamedTuple):
    """One condition of a request, and how its text refers to it."""

    fact: Fact
    via: tuple[str, ...] = ()
    """The items through which the text gives the value, as in "by the director of Alien"."""
    claimed: str | None = None
    """In a misinformed request, the wrong value that the text claims for the first cited item."""

    @property
    def hop(self) -> str:
        if not has_a_lead(self.fact.relation):
            return self.fact.relation
        return LEAD if len(self.via) == 1 else SHARED


class UserHistory(NamedTuple):
    """A user from whose liked items requests are made."""

    id: str
    liked: list[str]
    person: dict[str, str]
    """Gender, age and occupation, where they are known."""


@dataclass(frozen=True)
class RequestDraft:
    """A request's conditions and right answers, before it has a text."""

    kind: str
    user: UserHistory
    conditions: tuple[Condition, ...]
    answers: list[str]
    matching: list[str]


People = Mapping[str, dict[str, str]]


def users_of(dialogues: pl.DataFrame, people: People, catalog: Catalog) -> list[UserHistory]:
    rows = dialogues.select("dialogue_id", pl.concat_list("liked", "targets"))
    return [
        UserHistory(id, catalog.canonical(liked), people.get(id, {})) for id, liked in rows.rows()
    ]


def other_users(interactions: pl.DataFrame, people: People, catalog: Catalog) -> list[UserHistory]:
    by_user = interactions.group_by("user_id", maintain_order=True)
    rows = by_user.agg(pl.first("dialogue_id"), "item_id")
    return [
        UserHistory(id, catalog.canonical(liked), people.get(dialogue_id, {}))
        for id, dialogue_id, liked in rows.rows()
    ]


MOST_CONDITIONS = 3
_WELL_KNOWN_FROM = 3  # Items. People confuse a name with another that they have heard of.


def shared_facts(
    user: UserHistory, graph: KnowledgeGraph, relations: Collection[str]
) -> Iterator[tuple[Fact, ...]]:
    """Yield combinations of a liked item's facts, using only facts shared with another like."""
    facts = (fact for item in user.liked for fact in graph.facts_of(item))
    counts = Counter(fact for fact in facts if fact.relation in relations)
    shared = ([fact for fact in graph.facts_of(item) if counts[fact] > 1] for item in user.liked)
    sizes = range(1, MOST_CONDITIONS + 1)
    yield from dict.fromkeys(
        c for facts in shared for n in sizes for c in combinations(sorted(facts), n)
    )


@dataclass(frozen=True)
class GraphRequests:
    """Drafts explicit, implicit and misinformed requests from the knowledge graph."""

    graph: KnowledgeGraph
    catalog: Catalog
    most_answers: int
    pairs_any_relation: bool
    """Whether a pair of titles may imply any value that they share, and not only an actor."""

    def draft(
        self, kind: str, user: UserHistory, facts: Sequence[Fact], random: Random
    ) -> RequestDraft | None:
        matching = self.graph.items_matching(facts)
        if len(matching) > self.most_answers:
            return None
        conditions = list(map(Condition, facts))
        if kind != "explicit":
            if not (hop := self._hop(kind, user, facts, random)):
                return None
            conditions = [hop, *(other for other in conditions if other.fact != hop.fact)]
        duplicates = map(self._finder.duplicates_of, map(self.catalog.title, conditions[0].via))
        answers = sorted(matching.difference(conditions[0].via, *duplicates))
        return RequestDraft(kind, user, tuple(conditions), answers, answers) if answers else None

    def _hop(
        self, kind: str, user: UserHistory, facts: Sequence[Fact], random: Random
    ) -> Condition | None:
        """Choose a fact that the request gives only through a title.

        A person is preferred to a decade, since a title's year gives its decade away.
        """
        values = [fact.value for fact in facts]
        unstated = (fact for fact in facts if values.count(fact.value) == 1)
        hops = [hop for fact in unstated for hop in self._ways_to(fact, user)]
        hops = [hop for hop in hops if kind == "implicit" or len(hop.via) == 1]
        if not (hops := [hop for hop in hops if hop.fact.relation != DECADE] or hops):
            return None
        hop = random.choice(hops)
        if kind == "implicit":
            return hop
        true = {fact.value for fact in (*self.graph.facts_of(hop.via[0]), *facts)}
        wrong = [value for value in self._well_known[hop.fact.relation] if value not in true]
        return hop._replace(claimed=random.choice(wrong)) if wrong else None

    def _ways_to(self, fact: Fact, user: UserHistory) -> Iterator[Condition]:
        """Yield the ways to give a fact through liked items that leave no doubt of its value."""
        if fact.relation == self.graph.kind:
            return
        values = {i: self.graph.values_of(i, fact.relation) for i in user.liked}
        having = [item for item, of_item in values.items() if fact.value in of_item]
        # "The same brand as Mug (Tavo)" would state the value that it should only imply.
        having = [item for item in having if not shows(item, fact.value, self.catalog)]
        is_billed = has_a_lead(fact.relation)
        for item in having:
            if values[item][: 1 if is_billed else None] == [fact.value]:
                yield Condition(fact, (item,))
        others = pairwise(having) if self.pairs_any_relation else ()
        for pair in combinations(having, 2) if is_billed else others:
            if len({*values[pair[0]]} & {*values[pair[1]]}) == 1:
                yield Condition(fact, pair)

    @cached_property
    def _finder(self) -> TitleFinder:
        return TitleFinder(self.catalog)

    @cached_property
    def _well_known(self) -> dict[str, list[str]]:
        known = [fact for fact, items in self.graph.items.items() if len(items) >= _WELL_KNOWN_FROM]
        return {r: [f.value for f in known if f.relation == r] for r in self.graph.relations}


N_FAVOURITES = 20
FEWEST_MEMBERS = 10
_FEWEST_LIKES = 3
_MORE_THAN_USUAL = 1.25


def personal_facts(user: UserHistory) -> Iterator[tuple[Fact, ...]]:
    facts = [Fact(*pair) for pair in user.person.items()]
    return (chosen for n in range(1, len(facts) + 1) for chosen in combinations(facts, n))


@dataclass(frozen=True)
class GroupRequests:
    """Drafts interest and demographic requests from the tastes of groups of training users."""

    graph: KnowledgeGraph
    others: Sequence[UserHistory]
    _favoured: dict[tuple[Fact, ...], list[str]] = field(default_factory=dict)

    def draft(self, kind: str, user: UserHistory, facts: tuple[Fact, ...]) -> RequestDraft | None:
        if kind == "interest" and any(fact.relation != self.graph.kind for fact in facts):
            return None
        if facts not in self._favoured:
            self._favoured[facts] = self._favoured_by(self._members(kind, facts))
        favoured = self._favoured[facts]
        matching = self.graph.items_matching(facts) if kind == "interest" else set(favoured)
        answers = [item for item in favoured if item in matching][:N_FAVOURITES]
        conditions = tuple(map(Condition, facts))
        return RequestDraft(kind, user, conditions, answers, sorted(matching)) if answers else None

    def _members(self, kind: str, facts: tuple[Fact, ...]) -> list[UserHistory]:
        if kind == "demographic":
            return [user for user in self.others if user.person.items() >= set(facts)]
        items = self.graph.items_matching(facts)
        usual = sum(self._likes[item] for item in items) / max(1, self._likes.total())
        least = _MORE_THAN_USUAL * usual
        return [u for u in self.others if len(items.intersection(u.liked)) > least * len(u.liked)]

    def _favoured_by(self, members: list[UserHistory]) -> list[str]:
        """List the items that the group likes more often than all users do, largest gap first."""
        if len(members) < FEWEST_MEMBERS:
            return []
        likes = Counter(item for user in members for item in user.liked)
        gaps = {
            item: count / len(members) - self._likes[item] / len(self.others)
            for item, count in likes.items()
            if count >= _FEWEST_LIKES
        }
        return sorted((item for item in gaps if gaps[item] > 0), key=lambda i: (-gaps[i], i))

    @cached_property
    def _likes(self) -> Counter[str]:
        return Counter(item for user in self.others for item in user.liked)
