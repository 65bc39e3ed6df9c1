"""Reads a request's conditions from its text alone: follows a hop, and corrects a wrong fact."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from crs_assets.catalog.graph import CAST, DECADE, DIRECTOR, GENRE, Fact, Graph
from crs_assets.catalog.items import Catalog
from crs_assets.language.entities import FILM, PERSON, EntityFinder, Mention, Mentions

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
_BESIDE, _FAR = 8, 1000
_MOST_HOPS = 3


class ParsedRequest(NamedTuple):
    """The conditions that a request's text sets, and the items that it names."""

    conditions: tuple[Fact, ...]
    named: frozenset[str]
    """The items that the text names, which it is therefore not asking for."""


class ConditionReader:
    """Parses a request's text into conditions on the knowledge graph."""

    def __init__(self, graph: Graph, catalog: Catalog, popularity: Mapping[str, int]) -> None:
        self.graph, self.catalog = graph, catalog
        self._finder = EntityFinder(graph, catalog, popularity)

    def attributes_in(self, text: str) -> set[str]:
        mentions = self._finder.of(text)
        return {each.value for each in mentions.found} | mentions.genres

    def read(self, text: str) -> ParsedRequest:
        """Parse a request in the likeliest way that some item of the catalogue meets."""
        mentions = self._finder.of(text)
        named = self._finder.with_duplicates(
            [each.value for each in mentions.found if each.kind == FILM]
        )
        genres = [Fact(GENRE, genre) for genre in sorted(mentions.genres)]
        parses = [ParsedRequest((*facts, *genres), named) for facts in self._parses(mentions)]
        met = (each for each in parses if self.graph.items_matching(each.conditions) - named)
        return next(met, parses[0])

    def _parses(self, mentions: Mentions) -> Iterator[list[Fact]]:
        films = [each for each in mentions.found if each.kind == FILM]
        others = [each for each in mentions.found if each.kind != FILM][:6]
        rest, true = mentions.rest, {f for film in films for f in self.graph.facts_of(film.value)}
        for roles in product(*(self._roles(each, rest) for each in others)):
            stated = [Fact(role, each.value) for role, each in zip(roles, others, strict=True)]
            claims = [f for f, m in zip(stated, others, strict=True) if _is_said_of(m, films, rest)]
            for hops in product(*self._hops(films, others, claims, rest)):
                relations = {hop.relation for hop in hops}
                doubted = [f for f in stated if f.relation in relations and f not in true]
                doubted.sort(key=lambda fact: fact not in claims)
                yield from ([*hops, *kept] for kept in _corrected(stated, doubted, claims))

    def _roles(self, mention: Mention, rest: str) -> list[str]:
        """List a person's roles in the graph, with the one that the text hints at first."""
        if mention.kind != PERSON:
            return [DECADE]
        roles = [role for role in (CAST, DIRECTOR) if Fact(role, mention.value) in self.graph.items]
        distances = _cue_distances(mention, _POINTS_AT_AN_ITEM.sub(_blank, rest))
        for role, cue in _WEAK_CUES.items():
            if cue.search(rest[: mention.start]):
                distances[role] = min(distances.get(role, _FAR), _FAR - 1)
        return sorted(roles, key=lambda role: distances.get(role, _FAR))

    def _hops(
        self, films: list[Mention], others: list[Mention], claims: list[Fact], rest: str
    ) -> list[list[Fact]]:
        """For each named item that is a hop, what it may stand for, the likeliest first."""
        cues = [_cue_distances(film, rest, others) for film in films]
        casts = [self.graph.values_of(film.value, CAST) for film in films]
        is_about_cast = all(min(own, key=own.__getitem__, default=CAST) == CAST for own in cues)
        shared = [name for name in casts[0] if name in casts[1]] if len(films) > 1 else []
        if shared and (is_about_cast or " both " in rest):
            return [[Fact(CAST, name) for name in shared]]
        implied = [claim.relation for claim in claims] if _REFERS_TO_A_PERSON.search(rest) else []
        hops = (
            [
                Fact(relation, value)
                for relation in [*sorted(own, key=own.__getitem__), *implied]
                for value in self.graph.values_of(film.value, relation)[:1]
            ]
            for film, own in zip(films[:_MOST_HOPS], cues, strict=False)
        )
        return list(filter(None, hops))


def _corrected(stated: list[Fact], doubted: list[Fact], claims: list[Fact]) -> list[list[Fact]]:
    """List the stated facts with each doubted one left out in turn.

    A value that the named item lacks is a wrong fact, unless it can be a further actor.
    """
    without_one = [[fact for fact in stated if fact != wrong] for wrong in doubted]
    if not doubted or (doubted[0].relation == CAST and doubted[0] not in claims):
        return [stated, *without_one]
    return [*without_one, stated] if doubted[0].relation == CAST else without_one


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


def _is_said_of(mention: Mention, films: list[Mention], rest: str) -> bool:
    """Whether a mention states a fact about the title beside it, and not a further condition."""
    gaps = (rest[min(mention.end, film.end) : max(mention.start, film.start)] for film in films)
    return any(
        len(gap) < 60 and not _ANOTHER_CONDITION.search(gap) and " and " not in gap for gap in gaps
    )
