"""Reads constraints from a text alone: "not" and "or", a hop, and a wrong fact to correct."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, product
from typing import NamedTuple

from crs_assets.catalog.graph import CAST, DECADE, DIRECTOR, GENRE, Fact, Graph
from crs_assets.catalog.items import Catalog
from crs_assets.language.constraints import YEARS, AnyOf, Constraints, Matcher, fact_of
from crs_assets.language.entities import (
    FILM,
    PERSON,
    UNKNOWN_TITLE,
    EntityFinder,
    Mention,
    Mentions,
)
from crs_assets.language.periods import Period

_CUES = {
    DIRECTOR: r"direct\w*|film-?maker|helm\w*|auteur|behind the camera|gave us"
    r"|who(ever)? made|(person|mind) behind",
    CAST: r"star(s|red|ring)?|lead(s|ing)?|act(s|ed|ors?|ress|ing)|cast|featur\w+|play\w*|role"
    r"|bill(ed|ing)|headlin\w+|perform\w+|appear\w*|main (part|character)|on screen|in it"
    r"|front of the camera",
    DECADE: r"decade|era|period|ten.year\w*|vintage|same time|those years|around when",
}
_CUE = re.compile("|".join(rf"\b(?P<{name}>{cue})\b" for name, cue in _CUES.items()), re.IGNORECASE)
_BOUNDARY = re.compile(r"[.!?;]|, |\band\b|\bbut\b")
_ANOTHER_CONDITION = re.compile(r"\b(but|something|anything|want|another|more|else)\b|[.!?;]")
_WEAK_CUES = {DIRECTOR: re.compile(r"\b(by|from) $"), CAST: re.compile(r"\bwith $")}
_POINTS_AT_AN_ITEM = re.compile(r"\b(director|star|lead) of\b")
_REFERS_TO_A_PERSON = re.compile(r"\b(by|from|with) (him|her|them)\b")
ASKS_FOR_A_HOP = re.compile(
    r"\b(same (director|film-?maker|actor|actress|star|lead|cast|decade|era)"
    r"|(director|star|lead|film-?maker|actor|actress|era|decade) (of|behind|who)"
    r"|(its|that|this) (director|star|lead|actor|actress|film-?maker|decade|era)"
    r"|who(ever)? (made|directed)|(by|from|with) (him|her))\b",
    re.IGNORECASE,
)
"""The words by which a chat's message asks for what an item has, and does not just praise it."""
_OTHER_CREW = re.compile(
    r"\bsame (cinematographer|composer|(screen)?writer|producer|editor|studio)\b", re.IGNORECASE
)
_OR = re.compile(
    r"( (movie|film)s?)?,? *(or|/|and/or) *(maybe |perhaps )?"
    r"(an? |some\w* )?(with |by |from )?(the )?",
    re.IGNORECASE,
)
_IN_A_LIST = re.compile(r"(?:[\s,/&-]|\b(?:and|or|from|in|the|maybe|even)\b)*", re.IGNORECASE)
_BESIDE, _FAR = 8, 1000
_MOST_HOPS = 3


class ParsedRequest(NamedTuple):
    """The constraints that a text sets, and the items that it names."""

    constraints: Constraints
    named: frozenset[str]
    """The items that the text names, which it is therefore not asking for."""
    unknown_relation: str | None = None
    """What it asks items to share that the graph does not have, such as the cinematographer."""


class ConditionReader:
    """Parses a text into constraints, for the graph retriever and the chat."""

    def __init__(self, graph: Graph, catalog: Catalog, popularity: Mapping[str, int]) -> None:
        self.graph, self.catalog = graph, catalog
        self.finder = EntityFinder(graph, catalog, popularity)
        self.matcher = Matcher(graph, catalog)

    def attributes_in(self, text: str) -> set[str]:
        return {each.value for each in self.finder.of(text).found if each.kind != UNKNOWN_TITLE}

    def read(self, text: str) -> ParsedRequest:
        return self.read_mentions(self.finder.of(text))

    def read_mentions(self, mentions: Mentions, takes_hops: bool = True) -> ParsedRequest:
        """Parse a request in the likeliest way that some item of the catalogue meets."""
        named = self.finder.with_duplicates([each.value for each in mentions.of_kind(FILM)])
        crew = _OTHER_CREW.search(mentions.rest)
        parses = list(self._parses(mentions, takes_hops and not crew))
        met = (each for each in parses if self.matcher.meeting(each) - named)
        unknown = crew[1].lower() if crew else self._missing_relation(mentions)
        return ParsedRequest(next(met, parses[0]), named, unknown)

    def facts_for(self, mention: Mention, rest: str = "") -> AnyOf:
        """What a genre, a period or a person stands for. A person may have two roles."""
        return frozenset[Fact]().union(*self._readings(mention, rest))

    def _missing_relation(self, mentions: Mentions) -> str | None:
        """The relation that a hop asks for, if no named item has a value for it."""
        hop, films = ASKS_FOR_A_HOP.search(mentions.rest), mentions.of_kind(FILM)
        if not (films and hop and (cue := _CUE.search(hop[0]))):
            return None
        relation = next(name for name in _CUES if cue[name])
        return None if any(self.graph.values_of(f.value, relation) for f in films) else relation

    def _parses(self, mentions: Mentions, takes_hops: bool) -> Iterator[Constraints]:
        rest, attributes = mentions.rest, mentions.of_kind(GENRE, PERSON, YEARS)
        refused = frozenset[Fact]().union(*(self.facts_for(m) for m in attributes if m.is_refused))
        wishes = [each for each in attributes if not each.is_refused]
        films = [each for each in mentions.of_kind(FILM) if not each.is_refused]
        groups = _alternatives(wishes, rest)
        alone = [group[0] for group in groups if len(group) == 1 and group[0].kind != GENRE][:6]
        settled = [
            frozenset[Fact]().union(*map(self.facts_for, group))
            for group in groups
            if group[0] not in alone
        ]
        true = {fact for film in films for fact in self.graph.facts_of(film.value)}
        for stated in product(*(self._readings(each, rest) for each in alone)):
            # A true fact right after a title only tells which is meant, as in "Jaws by Spielberg".
            idle = [
                f
                for f, m in zip(stated, alone, strict=True)
                if f & true and _follows(m, films, rest)
            ]
            claims = [f for f, m in zip(stated, alone, strict=True) if _is_said_of(m, films, rest)]
            for hops in product(*(self._hops(films, alone, claims, rest) if takes_hops else [])):
                relations = {hop.relation for hop in hops}
                rivals = [f for f in stated if any(fact.relation in relations for fact in f)]
                doubted = [facts for facts in rivals if not facts & true]
                doubted.sort(key=lambda facts: facts not in claims)
                asked = [facts for facts in stated if hops or facts not in idle]
                for kept in _corrected(asked, doubted, claims):
                    wanted = [*(frozenset([hop]) for hop in hops), *kept, *settled]
                    yield Constraints(tuple(dict.fromkeys(wanted)), refused.difference(*wanted))

    def _readings(self, mention: Mention, rest: str) -> list[AnyOf]:
        """List what a mention may ask for. Of a person's roles, the one hinted at comes first."""
        if mention.kind != PERSON:
            is_genre = mention.kind == GENRE
            fact = Fact(GENRE, mention.value) if is_genre else fact_of(Period.parse(mention.value))
            return [frozenset([fact])]
        facts = [Fact(role, mention.value) for role in (CAST, DIRECTOR)]
        facts = [fact for fact in facts if fact in self.graph.items] or facts[:1]
        distances = _cue_distances(mention, _POINTS_AT_AN_ITEM.sub(_blank, rest))
        for role, cue in _WEAK_CUES.items():
            if cue.search(rest[: mention.start]):
                distances[role] = min(distances.get(role, _FAR), _FAR - 1)
        if not distances.keys() & {CAST, DIRECTOR}:
            return [frozenset(facts)]
        facts.sort(key=lambda fact: distances.get(fact.relation, _FAR))
        return [frozenset([fact]) for fact in facts]

    def _hops(
        self, films: list[Mention], others: list[Mention], claims: list[AnyOf], rest: str
    ) -> list[list[Fact]]:
        """For each named item that is a hop, what it may stand for, the likeliest first."""
        cues = [_cue_distances(film, rest, others) for film in films]
        casts = [self.graph.values_of(film.value, CAST) for film in films]
        is_about_cast = all(min(own, key=own.__getitem__, default=CAST) == CAST for own in cues)
        shared = [name for name in casts[0] if name in casts[1]] if len(films) > 1 else []
        if shared and (is_about_cast or " both " in rest):
            return [[Fact(CAST, name) for name in shared]]
        implied = list(map(_relation, claims)) if _REFERS_TO_A_PERSON.search(rest) else []
        hops = (
            [
                Fact(relation, value)
                for relation in [*sorted(own, key=own.__getitem__), *implied]
                for value in self.graph.values_of(film.value, relation)[:1]
            ]
            for film, own in zip(films[:_MOST_HOPS], cues, strict=False)
        )
        return list(filter(None, hops))


def _alternatives(wishes: list[Mention], rest: str) -> list[list[Mention]]:
    """Group the mentions that "or" joins, as in "a, b or c". No item is of two decades at once."""
    closed = [m for m in wishes if m.kind == YEARS and Period.parse(m.value).is_closed]
    groups: list[list[Mention]] = []
    for mention in reversed([each for each in wishes if each not in closed]):
        later = groups[0] if groups and groups[0][0].kind == mention.kind else []
        gap = rest[mention.end : later[0].start] if later else ""
        if later and (_OR.fullmatch(gap) or (len(later) > 1 and gap.strip() == ",")):
            later.insert(0, mention)
        else:
            groups.insert(0, [mention])
    is_listed = len(closed) > 1 and all(
        _IN_A_LIST.fullmatch(rest, one.end, other.start) for one, other in pairwise(closed)
    )
    return groups + ([closed] if is_listed else [[each] for each in closed])


def _relation(facts: AnyOf) -> str:
    return min(facts).relation


def _corrected(stated: list[AnyOf], doubted: list[AnyOf], claims: list[AnyOf]) -> list[list[AnyOf]]:
    """List the stated facts with each doubted one left out in turn.

    A value that the named item lacks is a wrong fact, unless it can be a further actor.
    """
    without_one = [[fact for fact in stated if fact != wrong] for wrong in doubted]
    if not doubted or (_relation(doubted[0]) == CAST and doubted[0] not in claims):
        return [stated, *without_one]
    return [*without_one, stated] if _relation(doubted[0]) == CAST else without_one


def _blank(words: re.Match[str]) -> str:
    return " " * len(words[0])


def _cue_distances(mention: Mention, rest: str, rivals: Sequence[Mention] = ()) -> dict[str, int]:
    """How far away the nearest word of each relation is. Each clause between counts as far."""
    distances: dict[str, int] = {}
    for cue in _CUE.finditer(rest):
        distance = _distance(cue, mention, rest)
        if any(_distance(cue, rival, rest) <= min(distance, _BESIDE) for rival in rivals):
            continue  # As in "like X, but directed by Y".
        relation = next(name for name in _CUES if cue[name])
        distances[relation] = min(distance, distances.get(relation, distance))
    return distances


def _distance(cue: re.Match[str], mention: Mention, rest: str) -> int:
    gap = rest[min(cue.end(), mention.end) : max(cue.start(), mention.start)]
    return len(gap) + _FAR * len(_BOUNDARY.findall(gap))


def _follows(mention: Mention, films: list[Mention], rest: str) -> bool:
    return _is_said_of(mention, [film for film in films if film.end <= mention.start], rest)


def _is_said_of(mention: Mention, films: list[Mention], rest: str) -> bool:
    """Whether a mention states a fact about the title beside it, and not a further condition."""
    gaps = (rest[min(mention.end, film.end) : max(mention.start, film.start)] for film in films)
    return any(
        len(gap) < 60 and not _ANOTHER_CONDITION.search(gap) and " and " not in gap for gap in gaps
    )
