"""Decides which of a request's capitalised words are titles, and which are people's names.

Most titles and names in a real request are not in the catalogue, but a word of one may match by
chance.
"""

import re
from collections.abc import Iterator, Sequence

from crs_assets.catalog.graph import GENRE
from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import split_year
from crs_assets.text.entities import FILM, PERSON, UNKNOWN_TITLE, Mention
from crs_assets.text.linking import linker_of
from crs_assets.text.sentiment import TITLE, without_titles
from crs_assets.text.spelling import rarity
from crs_assets.text.title_names import name_of
from crs_assets.text.words import is_everyday

_WORD = (
    r"(?:(?:[A-Z]\.)+|(?:Jr|Sr|St|Dr|Mrs?|Vol)\."
    r"|(?!I\b(?! [A-Z]))[A-ZÀ-Þ\d](?:[\w/*+-]|'(?!s\b(?! [A-Z]))|[.,](?=\w))*)"
)
_OF_A_NAME = r"of|the|on|at|for|to|an?|&|-|de|del|van|von|la|le|der|di|da"
_OF_A_LIST = rf"{_OF_A_NAME}|and|or|in|is|with|from|into|by|as|vs\.?"
_BRACKETS = r"(?:(?:\.{3}|[.!?])? ?\([^()]{1,70}\))*"
_START = r"(?<![\w(])(?<!\w')(?!\d+\b(?! [A-Z]))(?!(?:If|So|And|Also|With|Having|Plus) )"
_NAME = re.compile(
    rf"{_START}{_WORD}(?:(?::|,(?= [JS]r))? (?:(?:{_OF_A_NAME}) )*{_WORD})*{_BRACKETS}"
)
_TITLES = re.compile(
    rf"{_WORD}{_BRACKETS}(?:(?:[:,]|[?!]:)? (?:(?:{_OF_A_LIST}) )*{_WORD}{_BRACKETS})*"
)
_BETWEEN_TITLES = re.compile(r"(?:,? (?:and|or|as well as|with|by)|,) (?![^(]*\))(?:[a-z]+ )*")
_QUOTED = re.compile(r"(?<=\s['\"“])[^\"“”]{2,150}?(?=[.,]?['\"”](?!\w))")
_BEFORE_A_TITLE = re.compile(
    r"\b(?:(?:re-?)?(?:watch(?:ed|ing)|read(?:ing)?)|enjoyed|loved|liked|saw|seen|seeing|finished"
    r"|tried|explored|picked up|delved into|came across|called|titled|(?<!interested )in(?: both)?"
    r"|also (?:written|wrote|penned|authored)|the (?:movie|film|book|novel)|such as"
    r"|(?:director|star|lead|author|writer) of|same \w+ as"
    r"|(?<!'d )(?<!would )(?<!I )like)(?: both)? $",
    re.IGNORECASE,
)
_BEFORE_A_NAME = re.compile(r"\b(?:by|starring) $")
_STARTS_A_SENTENCE = re.compile(r"(?:^|[.!?]['\"”]? +|\n)['\"“]?$")
_IS_A_GENRE = re.compile(r" (?:genre|categor|section)")
_ONLY_IN_TITLES = re.compile(r"^The |:|\d| (?:of|the|to|for|on|at|an?) ")
_WITH_AN_EDITION = re.compile(r"[A-Z]\w*(?:,? (?!(?:and|by|or) )[a-z]+){1,5} \([A-Z][^()]{1,70}\)")
_IN_BRACKETS = re.compile(r"(?:\.{3})? ?\((?!\d{4}\))[^()]*\)")


class NameSettler:
    """Corrects the titles and names that were found in one request, from left to right."""

    def __init__(self, text: str, found: Sequence[Mention], catalog: Catalog) -> None:
        self._text, self._catalog, self._linker = text, catalog, linker_of(catalog)
        self._found = [m for m in found if m.kind != UNKNOWN_TITLE or m.value.islower()]

    def mentions(self) -> list[Mention]:
        at = 0
        while not self._text.isupper() and (run := _NAME.search(self._text, at)):
            settled = list(self._titles_from(run)) or list(self._stranger(run))
            for mention in settled:
                self._put(mention)
            at = max([run.end(), *(mention.end for mention in settled)])
        return without_chance_matches(self._text, sorted(self._found), self._catalog)

    def _put(self, mention: Mention) -> None:
        inside = self._between(mention.start, mention.end)
        self._found = [other for other in self._found if other not in inside]
        self._found.append(mention._replace(is_refused=any(other.is_refused for other in inside)))

    def _between(self, start: int, end: int) -> list[Mention]:
        return [mention for mention in self._found if mention.start < end and start < mention.end]

    def _titles_from(self, run: re.Match[str]) -> Iterator[Mention]:
        """Read a list of titles where one is expected, preferring the longest known title."""
        text, start = self._text, run.start()
        if quoted := _QUOTED.match(text, start):
            yield self._title(*quoted.span())
            return
        listed = _TITLES.match(text, start)
        if not (listed and _BEFORE_A_TITLE.search(text[:start][-40:])):
            return
        if in_sentence_case := _WITH_AN_EDITION.match(text, start):
            yield self._title(*in_sentence_case.span())
            return
        joints = list(_BETWEEN_TITLES.finditer(text, start, listed.end()))
        ends = [*(joint.start() for joint in joints), listed.end()]
        while True:
            *longer, shortest = (end for end in reversed(ends) if end > start)
            titles = [self._title(start, end, is_whole=True) for end in longer]
            titles.append(self._title(start, shortest))
            title = next((candidate for candidate in titles if candidate.kind == FILM), titles[-1])
            if title.kind != FILM and self._is_no_title(title):
                return
            yield title
            joint = next((match for match in joints if match.start() >= title.end), None)
            if not joint or re.search("with|by", joint[0]):
                return
            start = joint.end()

    def _title(self, start: int, end: int, is_whole: bool = False) -> Mention:
        """Link a span as a title. Brackets after it may hold an edition, or a claim to check.

        With `is_whole`, the span must be a whole name of the item.
        """
        inside = self._between(start, end)
        written = self._text[start:end]
        if claim := next(filter(self._is_a_claim, inside), None):
            end, written = claim.start - 2, self._text[start : claim.start - 2]
        covering = (m for m in inside if m.kind == FILM and m.start <= start and end <= m.end)
        if film := next(covering, None):
            return film
        name, year = split_year(_IN_BRACKETS.sub("", written))
        items = self._linker.link(name, str(year or "")).items
        if is_whole:
            whole = name_of(name)
            items = tuple(i for i in items if whole in dict(self._linker.names[i]))
        found = [m.value for m in inside if m.kind == FILM and m.value in items]
        if item := next(iter([*found, *items]), None):
            return Mention(start, end, FILM, item)
        return Mention(start, end, UNKNOWN_TITLE, written)

    def _is_a_claim(self, mention: Mention) -> bool:
        """Whether a name or a decade stands alone in brackets, as in "Jaws (George Lucas)"."""
        words = self._text[mention.start : mention.end]
        is_bracketed = self._text[mention.start - 1 : mention.end + 1] == f"({words})"
        return is_bracketed and mention.kind != FILM and not words.isdigit()

    def _is_no_title(self, words: Mention) -> bool:
        rivals = (m for m in self._between(words.start, words.end) if m.kind != FILM)
        after = self._text[words.end - 2 : words.end + 12]
        is_known = any(m.start <= words.start and words.end <= m.end + 1 for m in rivals)
        return is_known or bool(re.match(r"..'s |s' ", after) or _IS_A_GENRE.match(after, 2))

    def _stranger(self, run: re.Match[str]) -> Iterator[Mention]:
        """Read capitalised words as an unknown title or name, unless mentions cover them."""
        (start, end), before = run.span(), self._text[: run.start()]
        inside = self._between(start, end)
        left = without_titles(self._text, inside)[start:end]
        is_first = bool(_STARTS_A_SENTENCE.search(before)) and left[0] != TITLE
        words = re.findall(r"[A-ZÀ-Þ]\w*", left.partition("(")[0])[is_first:]
        name, is_cued = run[0].removesuffix("'"), _BEFORE_A_NAME.search(before)
        is_a_film = not words and any(m.kind == FILM and m.end >= end for m in inside)
        is_a_person = any(m.kind == PERSON and m.start == start for m in inside)
        ends_in_a_genre = any(m.kind == GENRE and m.end == end for m in inside[-1:])
        is_a_genre = ends_in_a_genre and not (is_cued or is_a_person)
        if "(" in name and not (is_cued or is_a_film or is_a_person):
            yield self._title(start, end)
        elif not words or (is_first and inside) or _IS_A_GENRE.match(self._text, end):
            return
        elif not is_cued and self._reads_as_a_title(name, start, end):
            yield self._title(start, end)
        elif (is_cued or " " in name) and not (is_a_genre or _are_everyday(words)):
            name = name.partition(" (")[0]
            yield Mention(start, start + len(name), PERSON, name)

    def _reads_as_a_title(self, name: str, start: int, end: int) -> bool:
        if _ONLY_IN_TITLES.search(name):
            return True
        return " " in name and self._title(start, end).kind == FILM


def _are_everyday(words: Sequence[str]) -> bool:
    return all(is_everyday(word.lower()) for word in words)


_INSIDE_A_TITLE = re.compile(r", | (?:and|with)(?: of| the)? ")
_ENDS_A_CATEGORY = re.compile(r"(?:,? (?:& |and )?[A-Z]\w+)+ (?:genre|categor|section)")
_A_KIND_FOLLOWS = re.compile(r" (?:movie|film|book|novel)")
_RARITY_OF_A_SURNAME = 2.0


def without_chance_matches(text: str, found: Sequence[Mention], catalog: Catalog) -> list[Mention]:
    """Drop the mentions that match by chance, and relabel those inside an unknown title."""
    capitalises = any(m.kind in (FILM, UNKNOWN_TITLE) and text[m.start].isupper() for m in found)
    unknown = [mention for mention in found if mention.kind == UNKNOWN_TITLE]
    return [
        mention._replace(kind=UNKNOWN_TITLE, value=text[mention.start : mention.end])
        if mention not in unknown and _belongs_to_a_title(mention, unknown, text, catalog)
        else mention
        for mention in found
        if not _is_no_name(mention, text, capitalises)
    ]


def _is_no_name(mention: Mention, text: str, capitalises_titles: bool) -> bool:
    written = text[mention.start : mention.end]
    if mention.kind == PERSON:  # "A French film" is not by someone called French.
        is_adjective = written.isalpha() and _A_KIND_FOLLOWS.match(text, mention.end)
        return bool(is_adjective) and rarity(written) < _RARITY_OF_A_SURNAME
    is_a_plain_word = capitalises_titles and written.isalpha() and written.islower()
    is_a_category = _ENDS_A_CATEGORY.match(text, mention.end)
    return mention.kind == FILM and bool(is_a_plain_word or is_a_category)


def _belongs_to_a_title(
    mention: Mention, unknown: Sequence[Mention], text: str, catalog: Catalog
) -> bool:
    """Whether a word or two are the rest of the unknown title beside them, as in "Hi, Mom"."""
    written = text[mention.start : mention.end].partition(" (")[0]
    gaps = {
        title: text[min(title.end, mention.end) : max(title.start, mention.start)]
        for title in unknown
    }
    beside = [title for title, gap in gaps.items() if _INSIDE_A_TITLE.fullmatch(gap)]
    if not (beside and written[0].isupper()) or written.count(" ") > 1:
        return False
    if mention.kind != FILM:
        return written.isalpha()
    is_only_a_subtitle = not name_of(catalog.title(mention.value)).startswith(name_of(written))
    ends_a_short_one = any(
        title.end <= mention.start and gaps[title] != " and " and title.value.count(" ") < 2
        for title in beside
    )
    return is_only_a_subtitle or (written.isalpha() and ends_a_short_one)
