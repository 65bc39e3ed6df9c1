"""Finds the titles, people, genres and years that a text names, with their places in the text."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from crs_assets.catalog.graph import AUTHOR, CAST, DECADE, DIRECTOR, GENRE, KnowledgeGraph
from crs_assets.catalog.items import Catalog
from crs_assets.text.constraints import YEARS, periods_in
from crs_assets.text.genres import genre_mentions
from crs_assets.text.sentiment import TITLE, refusals, without_titles
from crs_assets.text.spelling import Spellings, rarity, slips_allowed
from crs_assets.text.title_finder import TitleFinder
from crs_assets.text.title_names import is_surely_a_person, name_of
from crs_assets.text.typed_titles import ENDS_A_TITLE, takes_a_title
from crs_assets.text.words import WORD, is_everyday

PERSON, FILM, UNKNOWN_TITLE = "person", "film", "unknown title"
_WORD = re.compile(r"\w+(?:['\u2019](?!s\b)\w+)*")
_POSSESSIVE = re.compile(r"['\u2019]s\b")
APOSTROPHES = str.maketrans("\u2018\u2019\u00b4`", "''''")
_LONGEST_NAME = 5
_USUAL = (AUTHOR, CAST, DECADE, DIRECTOR, GENRE)
_BEFORE_A_SURNAME = re.compile(r"\b(by|with|starring|from|featuring|another|more|like|love|of) $")
_AFTER_A_SURNAME = re.compile(r"['\u2019]s [A-Z]| (movie|film|picture)s?\b")
_IN_A_LIST = re.compile(r"(, [A-Z]\w+)*,? (and |or )?")
_LETTERS_FOR_SLIPS = (8, 14)
_RARITY_OF_A_SURNAME = 2.0
_CREDITS_TO_GO_BY_A_SURNAME = 4


class Mention(NamedTuple):
    """A span of a text that names a title, a person, a genre or a period."""

    start: int
    end: int
    kind: str
    """What is mentioned: a film, a title that the catalogue lacks, a genre, years, or a person.

    Any other name in the graph, such as a publisher's, counts as a person.
    """
    value: str
    """By the mention's kind: an item id, an unknown title, a name, a genre or a period as text."""
    is_refused: bool = False


class Mentions(NamedTuple):
    """All the mentions in one text, and the text without them."""

    found: list[Mention]
    rest: str
    """The text with all of `found` blanked out, so that no title's word is taken for a cue."""

    def of_kind(self, *kinds: str) -> list[Mention]:
        return [mention for mention in self.found if mention.kind in kinds]


class EntityFinder:
    """Finds the mentions in a text, with the names that a catalogue and its graph know."""

    def __init__(
        self, graph: KnowledgeGraph, catalog: Catalog, popularity: Mapping[str, int]
    ) -> None:
        self._titles, self._genres = TitleFinder(catalog, popularity), graph.all_values(GENRE)
        self._catalog, self._credits = catalog, Counter[str]()
        for fact, items in graph.items.items():
            self._credits[fact.value] += 0 if fact.relation in (GENRE, DECADE) else len(items)
        self._further_relation_of = {
            fact.value: fact.relation for fact in graph.items if fact.relation not in _USUAL
        }
        people = [name for name, count in self._credits.most_common()[::-1] if count]
        self._people = {name_of(name): name for name in people}
        self._by_surname = {name_of(name).rpartition(" ")[2]: name for name in people}
        self._spellings = Spellings(reversed(self._people))

    def with_duplicates(self, items: list[str]) -> frozenset[str]:
        titles = map(self._catalog.title, items)
        return frozenset(items).union(*map(self._titles.duplicates_of, titles))

    def of(self, text: str, offered: Collection[str] = ()) -> Mentions:
        """Find a text's mentions. Of two that overlap, the longer wins.

        The `offered` items decide between namesakes, and what "newer" and "older" are relative to.
        """
        text = text.translate(APOSTROPHES)
        people = list(self._people_in(text))
        genres = [Mention(a, b, GENRE, name) for a, b, name in genre_mentions(text, self._genres)]
        readings = dict.fromkeys([text, without_titles(text, people)])
        films = [film for reading in readings for film in self._films_in(reading, offered)]
        found = _without_overlaps(sorted([*people, *genres, *films], key=lambda m: m.start - m.end))
        names = without_titles(text, [mention for mention in found if mention.kind != GENRE])
        # A genre's name may be part of a title that the catalogue lacks, if it has capitals.
        unknown = [
            Mention(start, end, UNKNOWN_TITLE, text[start:end])
            for start, end in unknown_titles(names)
            if _is_more_than_genres(text, start, end, genres)
        ]
        surnames = list(self._surnames_in(without_titles(text, found)))
        longer = [m for m in unknown if not any(m[:2] == other[:2] for other in surnames)]
        found = _without_overlaps([*longer, *found, *surnames])
        rest = without_titles(text, found)
        strangers = (Mention(a, b, PERSON, text[a:b].title()) for a, b in unknown_people(rest))
        # In "the classic Casablanca", the word describes a title, and is no wish.
        starts = {mention.start for mention in found if mention.kind == FILM}
        periods = (m for m in self._periods_in(rest, offered) if m.end + 1 not in starts)
        found = _without_overlaps([*found, *periods, *strangers])
        refused = refusals(rest := without_titles(text, found))
        marked = (m._replace(is_refused=any(a <= m.start < b for a, b in refused)) for m in found)
        return Mentions(sorted(marked), rest)

    def _films_in(self, text: str, offered: Collection[str]) -> Iterator[Mention]:
        found = self._titles.mentions(text, offered, lenient=True)
        if _POSSESSIVE.search(text):  # "The Terminator's lead" does not name "The Terminators".
            owners = self._titles.mentions(_POSSESSIVE.sub(", ", text), offered, lenient=True)
            owned = {(film.start, film.end + 2) for film in owners}
            found = [film for film in found if film[:2] not in owned] + owners
        return (Mention(start, end, FILM, items[0]) for start, end, items in found)

    def _periods_in(self, text: str, offered: Collection[str]) -> Iterator[Mention]:
        years = [self._catalog.years[at] for at in self._catalog.positions(offered)]
        found = periods_in(text, self._catalog.sorted_years, list(filter(None, years)))
        return (Mention(start, end, YEARS, str(period)) for start, end, period in found)

    def _people_in(self, text: str) -> Iterator[Mention]:
        words = list(_WORD.finditer(text))
        for at, first in enumerate(words):
            for last in words[at : at + _LONGEST_NAME]:
                written = name_of(text[first.start() : last.end()])
                if not (name := self._people.get(written) or self._respelt(written)):
                    continue
                if last is not first or (first[0] == name and self._is_cued(first, text)):
                    yield Mention(first.start(), last.end(), PERSON, name)

    def _is_cued(self, word: re.Match[str], text: str) -> bool:
        """Whether the context shows that a single word is a name, as in "the studio Amblin"."""
        if _BEFORE_A_SURNAME.search(text[: word.start()][-20:]):
            return True
        relation = self._further_relation_of.get(word[0])
        around = text[: word.start()][-40:] + text[word.end() :][:20]
        return bool(relation and re.search(rf"\b{re.escape(relation)}", around, re.IGNORECASE))

    def _respelt(self, written: str) -> str | None:
        words = written.split()
        slips = slips_allowed(written, _LETTERS_FOR_SLIPS)
        if not slips or len(words) != 2 or any(map(is_everyday, words)):
            return None
        is_rare = max(map(rarity, words)) >= _RARITY_OF_A_SURNAME
        name = self._spellings.nearest(written, slips) if is_rare else None
        return self._people[name] if name and self._credits[self._people[name]] > 1 else None

    def _surnames_in(self, text: str) -> Iterator[Mention]:
        """Find lone surnames. Each stands for the person of that name who has the most credits."""
        last_end = 0
        for word in re.finditer(r"(?<![\w-])[^\W\d]{4,}\b(?! [A-Z])", text):
            if not (name := self._by_surname.get(name_of(word[0]))):
                continue
            before, after = text[: word.start()][-20:], text[word.end() :][:12]
            is_listed = last_end and _IN_A_LIST.fullmatch(text, last_end, word.start())
            is_cued = is_listed or _BEFORE_A_SURNAME.search(before) or _AFTER_A_SURNAME.match(after)
            is_capitalised = word[0].istitle() and re.search(r"[a-z],? $", before)
            is_famous = self._credits[name] >= _CREDITS_TO_GO_BY_A_SURNAME
            is_rare = rarity(word[0]) >= _RARITY_OF_A_SURNAME
            follows_a_name = re.search(r"[a-z] [A-Z][a-z]+ $", before)
            if not follows_a_name and is_cued and (is_capitalised or (is_famous and is_rare)):
                last_end = word.end()
                yield Mention(*word.span(), PERSON, name)


def _without_overlaps(likeliest: Iterable[Mention]) -> list[Mention]:
    """Keep the first of any mentions that overlap, but both genres of a word like "romcom"."""
    found: list[Mention] = []
    for mention in likeliest:
        rivals = (m for m in found if mention.start < m.end and m.start < mention.end)
        if all(rival[:3] == mention[:3] and rival.kind == GENRE for rival in rivals):
            found.append(mention)
    return list(dict.fromkeys(found))


def _is_more_than_genres(text: str, start: int, end: int, genres: list[Mention]) -> bool:
    inside = [genre for genre in genres if start <= genre.start < end]
    others = _WORD.findall(without_titles(text, inside)[start:end])
    return not inside or any(word[0].isupper() and not is_everyday(word.lower()) for word in others)


_CAPITALISED = r"(?!I\b)[A-Z\d][\w'\u2019-]*"
_JOINING = r"(?:of|the|in|on|at|for|to|by|an?|&)"
_IN_CAPITALS = rf"{_CAPITALISED}(?::? (?:{_JOINING} )*{_CAPITALISED}){{0,12}}"
_DATED = re.compile(rf"(?<![\w'\u2019]){_IN_CAPITALS}[!?]? ?\(\d{{4}}\)")
_QUOTED = re.compile(rf'(?<=["“])[^"“”{TITLE}\n]{{2,100}}(?=["”])')
_AFTER_A_CUE = re.compile(
    rf"(?<= )(?=({_IN_CAPITALS}|(?:[\w'\u2019-]+ ){{0,5}}?[\w'\u2019-]+)\b(?i:{ENDS_A_TITLE}))"
)
_IN_THE_PRESENT = re.compile(
    r"\b(?:like|love|enjoy|hate|adore|what about|what is|watch) $", re.IGNORECASE
)
_A_KIND_FOLLOWS = re.compile(r" +(?:movie|film|book|novel|show|flick)s?\b", re.IGNORECASE)
# What people speak of in the place of a title.
_NO_TITLE = re.compile(
    r"and|or|but"
    r"|an?|some|any|those|these|them|it|that|this|my|your|its|their|both|either|all|every\w*|each"
    r"|how|when|most|many|other|another|first|second|third|fourth|fifth|last|number|option|ones?"
    r"|movies?|films?|books?|\w+ing|plots?|stor(?:y|ies)|actors?|actress|cast|director|soundtrack"
    r"|characters?|visuals|effects|scenes?|trailer|twist|humou?r|suggestions?|recommendations?"
    r"|genres?|list|picks?|reviews?|\w+ly"
)
_TWO_WORDS = r"[^\W\d][\w.'\u2019-]* [^\W\d](?:[\w-]|['\u2019](?!s\b))+"
_PERSON = re.compile(
    rf"(?i:\b(?:with|starring|by|featuring|actor|actress|director) )(?=({_TWO_WORDS}))"
    rf"|\b(?=({_TWO_WORDS}) (?:movies?|films?)\b)"
)
_SURNAME = re.compile(
    r"\b(?:(?:films?|movies?|books?|directed|something) (?:by|with)|starring)"
    r" ([A-Z]\w+)\b(?! [A-Z])"
)
_LEAST_RARITY = 1.9


def unknown_titles(rest: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each title that the catalogue lacks. Known names must be blanked out."""
    yield from (found.span() for found in _DATED.finditer(rest))
    for found in _QUOTED.finditer(rest):
        opens = rest.count('"', 0, found.start()) % 2 or rest[found.start() - 1] == "“"
        if opens and (not found[0].islower() or takes_a_title(rest[: found.start() - 1][-60:])):
            yield found.span()
    for found in _AFTER_A_CUE.finditer(rest):
        before, (start, end) = rest[: found.start()][-60:], found.span(1)
        words = WORD.findall(found[1].lower())
        if _A_KIND_FOLLOWS.match(rest, end) or all(map(is_everyday, words)):
            continue
        is_expected = takes_a_title(before, rest[end:])
        if found[1][0].isupper() and not rest.isupper():
            is_title = is_expected or bool(_IN_THE_PRESENT.search(before))
        else:
            is_rare = sum(rarity(w) for w in words if not is_everyday(w)) >= _LEAST_RARITY
            is_framed = is_expected and not takes_a_title(before)  # As in "what is … about".
            has_article = is_framed and words[0] in ("a", "an")
            is_plain = any(map(_NO_TITLE.fullmatch, words[1:] if has_article else words))
            is_title = is_expected and (is_rare or is_framed) and not is_plain
        if is_title:
            yield start, end


def unknown_people(rest: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each unknown name that a text asks for as an actor or a director."""
    for found in _SURNAME.finditer(rest):
        if rarity(found[1]) > _LEAST_RARITY:
            yield found.span(1)
    for found in _PERSON.finditer(rest):
        group = found.lastindex or 1
        name, words = found[group], found[group].lower().split()
        is_named = is_surely_a_person(name.title()) or (group == 1 and name.istitle())
        if is_named and not any(map(is_everyday, words)) and rarity(words[1]) > 1:
            yield found.span(group)
