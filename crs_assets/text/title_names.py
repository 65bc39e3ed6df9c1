"""The names by which an item is known, and normal forms in which two spellings of one are equal."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import lru_cache
from urllib.parse import unquote

import regex

from crs_assets.catalog.scripts import SPACED, UNSPACED
from crs_assets.catalog.titles import ARTICLE, split_year, title_key, with_article_first

NAME_WORD = r"(?!(?:The|An?|In|Into|Of|On|To) )[A-ZÀ-Þ][\w.'\u2019-]*"
FULL_NAME = rf"{NAME_WORD}(?:(?:,? (?:and|&|de|del|du|da|van|von|der|la|le))*,? {NAME_WORD}){{1,7}}"
"""A pattern for a person's full name. It also matches capitalised words like "Wakanda Forever"."""

_INITIAL = re.compile(r"\b[A-Z]\.")
_GIVEN_NAMES = re.compile(
    "(agatha|akira|alan|albert|aldous|alex|alexand(er|re)|alfred|alice|amy|andrew|andy|ang|anne?"
    "|anna|anthony|arthur|barbara|ben|bill|billy|bob|bong|bram|brandon|brian|carl|carlos|charles"
    "|charlotte|chris|christopher|clint|colleen|cormac|dan|daniel|danielle|david|dean|denis|diana"
    "|donna|douglas|edgar|edward|elizabeth|emily|eric|ernest|ethan|federico|francis|frank|franz"
    "|fritz|fyodor|gabriel|george|gillian|greta|guillermo|guy|harper|haruki|hayao|helen|henry"
    "|herman|ian|ingmar|isaac|isabel|jack|james|jane|janet|jean|jeff|jennifer|jim|jodi|joe|joel"
    "|john|jon|jonathan|jordan|joseph|jules|julia|karen|kate|kathryn|kazuo|ken|kevin|khaled|kurt"
    "|laura|lee|leo|lewis|lisa|lois|louisa|malcolm|margaret|maria|mark|martin|mary|matt|matthew|mel"
    "|michael|mike|nancy|neal|neil|nicholas|nick|nora|oliver|orson|oscar|patricia|patrick|paul"
    "|paulo|pedro|peter|philip|quentin|rachel|ray|richard|rick|ridley|roald|rob|robert|robin|roger"
    "|ron|sam|samuel|sarah?|scott|sergio|sofia|spike|stanley|stephen|stephenie|steve|steven|susan"
    "|suzanne|sylvia|terry|thomas|tim|todd|tom|toni|tony|ursula|veronica|victor|virginia|walter|wes"
    "|william|woody|yuval|zack) ",
    re.IGNORECASE,
)


def is_surely_a_person(words: str) -> bool:
    """Whether words are surely a person's name: they have an initial or a common given name."""
    has_sign = _INITIAL.search(words) or _GIVEN_NAMES.match(words)
    return bool(has_sign and re.fullmatch(FULL_NAME, words))


IN_A_SERIES = re.compile(
    r"(.*?)[\s,;]*(?:#\s*|\b(?:[Bb]ook|[Bb]k\.?|[Nn]o\.?) )(\d+|One|Two|Three)\b.*"
)
"""Matches the series and the volume number in the brackets after a book's title."""

_IN_A_WORD = rf"[{SPACED}\u0306+#$%]"  # The breve is that of й, once it is decomposed.
_WORD = regex.compile(
    rf"(?V1)(?:(?<= )-(?=\d))?{_IN_A_WORD}+(?:(?<=\d)[./](?=\d){_IN_A_WORD}+)*|{UNSPACED}+"
)
_APOSTROPHES = re.compile("['\u2018\u2019`]")
_FOREIGN_ARTICLE = re.compile(r"(.*), (El|L[oa]s|L'|Une?|De[nt]?|Het|En|O|I)")
_LAST_BRACKETS = re.compile(r"(.*\S)\s*[(\[]((?:[^()\[\]]|\([^()]*\))+)[)\]]")
_ALSO_KNOWN_AS = re.compile(r"^a\.?k\.?a\.? ", re.IGNORECASE)
_BY_AN_AUTHOR = re.compile(
    rf"(.+?)[\s,–—-]+(?:written |directed )?[Bb]y:? ({FULL_NAME}|{NAME_WORD})"
)
_BY_ANYONE = re.compile(r"(.+) by (.+)")
_BEFORE_A_SUBTITLE = re.compile(r"\s*: |\s[-–—]+ |[,;] or,? |(?<=\.[A-Z]\.) (?=the )")
_OWNER = re.compile(rf"{FULL_NAME}(?:['\u2019]s|(?<=s)['\u2019]| and(?= the )) (.+)")
_DESCRIBES = re.compile(
    r"(how|why|what)\b|(\S+ ){6}"
    r"|(the|an?) (\S+ ){0,3}(story|stories|tale|novel|memoir|history|(auto)?biography|guide"
    r"|legend of|ballad of|movie$|film$|motion picture$|extra terrestrial)\b|(a|the) life\b"
)
_ENDS_IN_A_NUMBER = re.compile(r"\S (\d{1,2}|[IVX]{2,4})$")
_BETWEEN_INITIALS = re.compile(r" (?<=\b\w )(?=\w\b)")  # A leading literal is found fastest.
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii"
_IN_WORDS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "ten twenty thirty forty fifty sixty seventy eighty ninety"
_SAME_AS = {
    **{word: str(n) for words in (_ROMAN, _IN_WORDS) for n, word in enumerate(words.split(), 1)},
    **{word: str(10 * n) for n, word in enumerate(_TENS.split(), 1)},
    **{"doctor": "dr", "mister": "mr", "brothers": "bros", "versus": "vs", "n": "and"},
}
_BEFORE_A_NUMBER = re.compile(r" (part|pt|vol|volume|chapter|episode) (?=\d)")


class Kind(Enum):
    """How surely a name, taken from a title, stands for that title's item."""

    OWN = auto()
    """The title, with or without its series."""
    OTHER = auto()
    """An alias or a second name, or the title without its author or a describing subtitle."""
    START = auto()
    """The part before a non-describing subtitle. It may be the whole title of an earlier work."""
    END = auto()
    """A subtitle, or the part after an owner's name, as in "Wes Craven's New Nightmare"."""


@lru_cache(maxsize=64)  # Linking one title asks several times.
def name_of(title: str) -> str:
    """Normalise a title to its words. Its marks may be encoded as in an address, or in HTML."""
    plain = with_article_first(unquote(html.unescape(title) if ";" in title else title).strip())
    if ", " in plain and (foreign := _FOREIGN_ARTICLE.fullmatch(plain)):
        plain = f"{foreign[2]} {foreign[1]}"
    key = title_key.__wrapped__(unicodedata.normalize("NFKC", plain).replace("&", " & "))
    return " ".join(_WORD.findall(_APOSTROPHES.sub("", key)))


def joined_initials(name: str) -> str:
    """Turn "l a confidential" into "la confidential"."""
    return _BETWEEN_INITIALS.sub("", name)


def spelling_key(written: str) -> str:
    """Normalise a title or a name so that all its usual spellings are equal."""
    return letters_of(name_of(written))


@lru_cache(maxsize=64)  # Linking one title asks several times.
def letters_of(name: str) -> str:
    """Strip a normalised name of its article and spaces, and write its numbers as digits."""
    bare = ARTICLE.sub("", joined_initials(name))
    words = bare.split()
    spelt = " ".join(map(_SAME_AS.get, words, words)) if len(bare) > 2 else bare
    return _BEFORE_A_NUMBER.sub("", spelt).replace(" ", "")


def names_of(title: str, aliases: Iterable[str] = ()) -> Iterator[tuple[str, Kind]]:
    """Yield each name of an item, as `name_of` writes it."""
    others = [(split_year(alias)[0], Kind.OTHER) for alias in aliases]
    for written, kind in (*_written_names(split_year(title)[0]), *others):
        if name := name_of(written):
            yield name, kind


def split_brackets(title: str) -> tuple[str, list[str]]:
    """Split "Seven (Se7en)" into the main title and what stands in brackets after it."""
    brackets: list[str] = []
    while title.endswith((")", "]")) and (last := _LAST_BRACKETS.fullmatch(title)):
        title = last[1]
        brackets.append(_ALSO_KNOWN_AS.sub("", last[2]))
    return title, brackets


def without_author(title: str) -> str:
    """Remove an author from a title, as in "Emma by Jane Austen", but keep "Death by Chocolate"."""
    by = _BY_AN_AUTHOR.fullmatch(title) if " by" in title.lower() else None
    return by[1] if by and (" " in by[1] or " " in by[2]) else title


def with_maker_joined(title: str) -> list[str]:
    """Rewrite "Emma by Jane Austen" as catalogues do that put the maker before or after a dash."""
    by = _BY_ANYONE.fullmatch(title) if " by " in title else None
    return [f"{by[2]} - {by[1]}", f"{by[1]} - {by[2]}"] if by else []


def pieces_of(title: str) -> Iterator[tuple[str, Kind]]:
    """Yield what stands before and after each subtitle, and after an owner's name."""
    title = with_article_first(title)
    marks = list(_BEFORE_A_SUBTITLE.finditer(title))
    for mark in marks:
        start, end = title[: mark.start()], title[mark.end() :]
        is_whole = _ENDS_IN_A_NUMBER.search(start) or _DESCRIBES.match(name_of(end))
        yield start, Kind.OTHER if is_whole and mark is marks[-1] else Kind.START
        yield end, Kind.END
    if len(marks) == 2:  # "Star Wars: Episode IV - A New Hope" is also known without its middle.
        yield f"{title[: marks[0].start()]} {title[marks[1].end() :]}", Kind.OTHER
    if owned := _OWNER.fullmatch(title):
        yield owned[1], Kind.END


def _written_names(title: str) -> Iterator[tuple[str, Kind]]:
    yield title, Kind.OWN
    main, brackets = split_brackets(title)
    if brackets:
        yield main, Kind.OWN
    if (bare := without_author(main)) != main:
        # Only the writer knows whether "The Lady by Choice" has an author.
        yield bare, Kind.OTHER if " " in main.lower().rpartition(" by ")[2] else Kind.START
    for bracket in brackets:
        series = IN_A_SERIES.fullmatch(bracket)
        yield (f"{series[1]} {with_article_first(main)}" if series else bracket), Kind.OTHER
    yield from pieces_of(main)
