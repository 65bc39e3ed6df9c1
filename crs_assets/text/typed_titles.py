"""The finder's lenient setting, for titles in lower case, shortened or misspelt in English text.

The rarer a title's words are in English, the less the words around it have to show that it is one.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import chain, islice

from rapidfuzz.distance import OSA

from crs_assets.catalog.titles import ARTICLE
from crs_assets.text.spelling import Spellings, may_be_a_typo, rarity, slips_allowed
from crs_assets.text.title_index import TitleIndex
from crs_assets.text.title_names import Kind, letters_of
from crs_assets.text.title_spans import STARTS_A_SENTENCE, Span
from crs_assets.text.words import MINOR, is_everyday

_KINDS = r"(?:movie|film|book|novel|show|one|flick|title)s?"
_TAKES_A_TITLE = re.compile(
    r"\b(?:(?:loved|liked|disliked|enjoyed|hated|adored|(?:re)?watched|saw|seen|read|finished"
    r"|fan of|sim\w+r to|reminds me of|such as|heard of|along the lines of|in the vein of"
    rf"|(?:{_KINDS}|something|anything|more|others|stuff|nothing|\w+ies)(?: \w+){{0,2}}(?<! i) like"
    rf"|favou?rites?(?: {_KINDS})?(?: of all time)? (?:is|are|was)"
    r"|(?:plot|story|synopsis|summary|director|star|lead|cast|ratings?|reviews?) (?:of|for)"
    r"|(?:me|know|more|info) (?:about|on)|who (?:directed|made|wrote)"
    r"|(?:stars?|starred|who is|who.s|acts) in|same \w+ as|called)"
    r"(?: (?:the|that) (?:movie|film|book))?|(?<!of )the (?:movie|film|book|novel)) +$",
    re.IGNORECASE,
)
_WHAT_IS = re.compile(r"\bwhat(?: is|'?s| was) $", re.IGNORECASE)
_MAY_TAKE_A_TITLE = re.compile(
    r"\b(?:like|love|enjoy|hate|dislike|adore|see|(?:re)?watch|want|prefer|mean|meant|try|maybe|not"
    r"|(?:what|how|talking) about|is|was|does|if|between|except|minus|but|than|apart from|neither"
    r"|nor|consider|care for|summary|all|^and) +$",
    re.IGNORECASE,
)
_ENDS = re.compile(
    r"\s*(?:$|[,.!?;:)\n]|(?:and|but|or|nor|so|though|was|is|too|a lot|last|when|which|about|from"
    r"|by|yesterday|recently|already|again|please|because|any|what|can|i|an?|very|starring|with"
    r"|movies|films|series|trilogy|franchise|sounds|looks|(?:19|20)\d\d)\b)",
    re.IGNORECASE,
)
_IS_JUDGED = re.compile(r"\W*$|[.!?,]| +(?:was|is|sounds|looks|and|or)(?:n.?t)?\b")
_DESCRIBES_A_KIND = re.compile(rf" +{_KINDS}\b", re.IGNORECASE)
_IS_A_THING = re.compile(
    r"\b(?:an?|some|any|my|(?:set|place|movie|film)s? (?:in|on|from|about)) $", re.IGNORECASE
)
_MAY_BE_A_THING = re.compile(r"\b(?:in|on|from|to|about|with) $", re.IGNORECASE)
_MINOR = r"(?:(?:of|the|in|on|at|for|to|an?) )"
_NAME_GOES_ON = re.compile(rf":? {_MINOR}*(?!I\b)[A-Z][a-z]")
_NUMBER_FOLLOWS = re.compile(r":? (?:\d{1,2}\b(?! years)|[IVX]{2,}\b)")
_IS_A_FAVOURITE = re.compile(r" is my favou?rite (?:movie|film|book)| is my favou?rite\W*$")
_IS_SUBJECT = re.compile(r" (?:is|was)\b")
_NAME_HAS_BEGUN = re.compile(r"[^\s.!?] +(?!I )[A-Z][a-z]+ (?:of (?:the )?)?$")
_SENTENCE_BREAK = re.compile(r"[!?;\n]|[a-z]{4}\.\s|\(\d{4}\)")

_EVERYDAY_WORDS = Spellings(["movie", "movies", "films", "books", "something", "recommend"])

_N_WELL_KNOWN = 1000
_RARE_WORD = 3.0
_LETTERS_FOR_SLIPS = (5, 10)


class _Hint(IntEnum):
    """How strongly the context suggests that some words are a title."""

    NONE = 0
    WEAK = 1
    STRONG = 2


# The least rarity that a title's words need in sum: if it is well known, and if it is not.
_LEAST_RARITY = {_Hint.STRONG: (0.5, 0.9), _Hint.WEAK: (1.5, 3.4), _Hint.NONE: (2.9, 5.0)}
_LEAST_FOR_A_SHORT_NAME = 2.2


class TypedTitles:
    """The titles that a span may be a careless spelling of, and whether it is meant as one."""

    def __init__(self, index: TitleIndex, rank: Mapping[str, int]) -> None:
        self._names, self._rank = index.names, rank
        self._whole, pieces = index.by_letters
        self._well_known = set(islice(rank, _N_WELL_KNOWN))
        self._short = dict(pieces)
        for item in islice(rank, _N_WELL_KNOWN):
            own = (name for name, kind in self._names[item] if kind is Kind.OWN)
            for short in map(letters_of, chain.from_iterable(map(_short_names, own))):
                self._short[short] = [*self._short.get(short, ()), item]
        self._spellings = Spellings(
            name
            for items in (self._whole, self._short)
            for name in sorted(items, key=lambda name: min(map(rank.__getitem__, items[name])))
        )

    def name_for(self, span: Span) -> str | None:
        """Find the letters of the name that a span spells, rightly or not."""
        key = letters_of(" ".join(span.words))
        name = key if key in self._whole or key in self._short else self._respelt(span, key)
        return (
            name if name and (span.is_listed or not _NAME_HAS_BEGUN.search(span.before)) else None
        )

    def items_of(self, name: str, span: Span) -> list[str]:
        """List the items that have a name with the typed article. A spare "the" is ignored."""
        items = self._items(name)
        if len(span.words) == 1 or span.words[0] not in ("the", "a", "an"):
            return items
        start = f"{span.words[0]} "
        fitting = [i for i in items if any(name.startswith(start) for name, _ in self._names[i])]
        return fitting or (items if start == "the " else [])

    def shortened_to(self, name: str) -> list[str]:
        return sorted(self._short.get(name, ()), key=self._rank.__getitem__)

    def with_the_words_of(self, span: Span) -> list[str]:
        """List the well-known items whose name has a span's main words in order, and few others."""
        words = _main_words(span.words)
        if len(words) < 2:
            return []
        return [
            item
            for item, name in self._main_words_of_the_well_known
            if len(words) <= len(name) <= 2 * len(words) and _are_in_order(words, name)
        ]

    @cached_property
    def _main_words_of_the_well_known(self) -> list[tuple[str, list[str]]]:
        return [
            (item, _main_words(name.split()))
            for item in islice(self._rank, _N_WELL_KNOWN)
            for name, kind in self._names[item]
            if kind is Kind.OWN
        ]

    def is_telling(self, span: Span, name: str) -> bool:
        """Whether a span is a whole name, or a rare enough piece of one, unlike "The Life"."""
        return name in self._whole or span.rarity >= _LEAST_FOR_A_SHORT_NAME

    def is_meant(self, span: Span, name: str, item: str, is_offered: bool, has_year: bool) -> bool:
        """Whether a span is rare enough to be an item's title, given the words around it."""
        if _SENTENCE_BREAK.search(span.text, span.start, span.end):
            return False
        is_known = item in self._well_known or is_offered
        hint = _Hint.STRONG if has_year else _hint_for(span)
        if is_offered:
            hint = max(hint, _Hint.WEAK)
        least = _LEAST_RARITY[hint][not is_known]
        if name not in self._whole or name != letters_of(" ".join(span.words)):
            least = max(least, _LEAST_FOR_A_SHORT_NAME)
        opens_a_verdict = STARTS_A_SENTENCE.search(span.before) and _IS_SUBJECT.match(span.after)
        is_praised = _IS_A_FAVOURITE.match(span.after) and span.words[0] not in ("that", "this")
        if (is_offered or is_praised) and opens_a_verdict and span.words != ["it"]:
            least = 0
        goes_on = _NAME_GOES_ON.match(span.after) and span.text[span.start].isupper()
        return not (goes_on or _NUMBER_FOLLOWS.match(span.after)) and (
            span.rarity >= least
            or (name in self._whole and _is_shown_by_capitals(span, hint, is_known))
        )

    def _respelt(self, span: Span, key: str) -> str | None:
        """Find the name that differs from the span by a letter or two, but by no digit."""
        slips = slips_allowed(key, _LETTERS_FOR_SLIPS)
        if not slips:
            return None
        if len(span.words) == 1 and _EVERYDAY_WORDS.nearest(key, slips):
            return None
        if not any(map(may_be_a_typo, span.words)):
            # A slip can make another real word, as in "pulp friction".
            slips = slips - 1 if len(span.words) > 1 and _takes_a_title(span.before) else 0
        name = self._spellings.nearest(key, slips) if slips else None
        if not name or re.findall(r"\d", name) != re.findall(r"\d", key):
            return None
        # A short word before or after a title is no slip in it.
        without_an_end = (letters_of(" ".join(part)) for part in (span.words[1:], span.words[:-1]))
        if any(OSA.distance(part, name) <= OSA.distance(key, name) for part in without_an_end):
            return None
        return name if self._well_known.intersection(self._items(name)) or slips > 1 else None

    def _items(self, name: str) -> list[str]:
        """List a name's items.

        Famous titles that begin with the name come before obscure exact ones.
        """
        whole = sorted(self._whole.get(name, ()), key=self._rank.__getitem__)
        short = self.shortened_to(name)
        is_outshone = self._well_known.isdisjoint(whole) and not self._well_known.isdisjoint(short)
        return [*short, *whole] if is_outshone else whole or short


@lru_cache(maxsize=2**12)
def _takes_a_title(before: str, after: str = "") -> bool:
    """Whether the words before and after a span lead one to expect a title there."""
    asks_its_plot = _WHAT_IS.search(before) and after.lower().startswith(" about")
    return bool(asks_its_plot or _TAKES_A_TITLE.search(before))


def _main_words(words: Iterable[str]) -> list[str]:
    return [word for word in words if not MINOR.fullmatch(word)]


def _are_in_order(words: Sequence[str], name: Sequence[str]) -> bool:
    """Whether a name has some words in their order. One that nobody writes may have a slip."""
    rest = iter(name)
    return all(
        any(OSA.distance(word, other) <= may_be_a_typo(word) for other in rest) for word in words
    )


def _short_names(name: str) -> Iterator[str]:
    """Yield a title's first words, as in "harry potter", and each rare word, as in "shawshank"."""
    words = ARTICLE.sub("", name).split()
    for length in range(2, len(words)):
        if not is_everyday(words[length - 1]):
            yield " ".join(words[:length])
    yield from (word for word in words if word.isalpha() and rarity(word) >= _RARE_WORD)


def _hint_for(span: Span) -> _Hint:
    before, after = span.before, span.after
    if not _ENDS.match(after):
        return _Hint.NONE
    if _DESCRIBES_A_KIND.match(after):  # As in "zombie movies", but not "the alien movies".
        return _Hint.WEAK if span.words[0] == "the" or len(span.words) > 1 else _Hint.NONE
    if _takes_a_title(before, after):
        return _Hint.STRONG
    is_subject = STARTS_A_SENTENCE.search(before) and _IS_JUDGED.match(after)
    return (
        _Hint.WEAK
        if span.is_listed or is_subject or _MAY_TAKE_A_TITLE.search(before)
        else _Hint.NONE
    )


def _is_shown_by_capitals(span: Span, hint: _Hint, is_known: bool) -> bool:
    """Whether capitals show that common words are a title. One word may be a place or a genre."""
    if not span.is_capitalised:
        return False
    if len(span.words) > 1 or hint is _Hint.STRONG:
        return True
    is_a_thing = _IS_A_THING.search(span.before) or _DESCRIBES_A_KIND.match(span.after)
    is_doubtful = _MAY_BE_A_THING.search(span.before) and not is_known
    return not (is_a_thing or is_doubtful or is_everyday(span.words[0]))
