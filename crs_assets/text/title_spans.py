"""A span of text that has a title's words, and the signs that it is meant as that title."""

import re
from typing import NamedTuple

import regex

from crs_assets.catalog.scripts import has_unspaced
from crs_assets.text.languages import OTHER_SCRIPT, are_whole_words, rarity_in_its_script
from crs_assets.text.spelling import rarity
from crs_assets.text.words import EVERYDAY, MINOR, WORD, is_everyday, plain

_GOES_ON = re.compile(r":? (\d{1,2}\b|[IVX]{2,}\b|(?!I\b)[A-Z][a-z])")
_IN_A_NAME = re.compile(r"[^\s.!?] +(?!I )[A-Z][a-z]+ $")
STARTS_A_SENTENCE = re.compile(r"(^|[.!?\n])\W*$")
_CUE = re.compile(
    r"\b(lov|lik|enjoy|hat|dislik|ador|watch|rewatch|seen?|saw|read|tr[yi]|about|fan of|similar to"
    r"|(director|star|lead) of|care for|except|maybe|not)\w* +$",
    re.IGNORECASE,
)
_ENDS_A_TITLE = re.compile(r"\s*($|[,.!?;]|(and|but|or|so|though|was|is|too|a lot|last|when)\b)")
_IS_JUDGED = re.compile(r" +(was|is)(n.?t)?\b")
_NO_TITLE_BY_CAPITALS = re.compile(r"\w|LOL|OK|LOVED?|Loved?")
_HAS_NO_CAPITAL = re.compile(r"of|the|in|on|at|for|to|an?|and|or|by|with|from|vs")
_BONUS_FOR_SEVERAL_WORDS = 0.8
_RARITY_TO_OVERRULE_THE_SEGMENTER = 4.5

# Beyond ASCII, brackets are quotation marks, as in 《…》 and 「…」.
_OPENING, _CLOSING = r"[\p{Ps}--\p{ASCII}]", r"[\p{Pe}--\p{ASCII}]"
_OPENS = regex.compile(rf'(?V1r)(?:["“«*]|{_OPENING} ?)$')
_CLOSES = regex.compile(rf'(?V1)[!?.]?(?:["“”»*]| ?{_CLOSING})')
_IN_A_QUOTE = regex.compile(r"《[^》]*$")
_NUMBERS_A_PART = re.compile(r" ?\d{1,2}(?![\d.])")


class Span(NamedTuple):
    """Some words of a text that may be a title."""

    text: str
    start: int
    end: int
    words: list[str]
    is_listed: bool
    """Whether only a comma, "and" or "or" stands between it and the title before it."""

    @property
    def written(self) -> str:
        return self.text[self.start : self.end]

    @property
    def before(self) -> str:
        return self.text[max(0, self.start - 60) : self.start]

    @property
    def after(self) -> str:
        return self.text[self.end : self.end + 40]

    @property
    def is_latin(self) -> bool:
        return self.text.isascii() or not OTHER_SCRIPT.search(self.written)

    @property
    def is_quoted(self) -> bool:
        return bool(_CLOSES.match(self.text, self.end) and _OPENS.search(self.before))

    @property
    def is_capitalised(self) -> bool:
        """Whether the span has capitals that neither a sentence's start nor shouting explains."""
        written = self.written
        first, *others = WORD.findall(written)
        telling = [word for word in (first, *others) if not _HAS_NO_CAPITAL.fullmatch(word.lower())]
        is_explained = self.text.isupper() or (STARTS_A_SENTENCE.search(self.before) and not others)
        has_capitals = len(written) > 1 and not written.islower() and not written.isdigit()
        return has_capitals and not is_explained and not any(w[0].islower() for w in telling)

    @property
    def rarity(self) -> float:
        telling = [word for word in self.words if not is_everyday(word) and not word.isdigit()]
        return sum(map(rarity, telling)) + (_BONUS_FOR_SEVERAL_WORDS if len(telling) > 1 else 0)

    @property
    def is_among_another_script(self) -> bool:
        """Whether the span is all the Latin words between words of another script."""
        if self.text.isascii() or self.written.isdigit():
            return False
        beside = WORD.findall(self.before)[-1:] + WORD.findall(self.after)[:1]
        return bool(beside) and all(map(OTHER_SCRIPT.match, beside))


def is_part_of_a_name(before: str, after: str) -> bool:
    """Whether the words between `before` and `after` belong to a longer name or title."""
    return bool(_GOES_ON.match(after) or _IN_A_NAME.search(before))


def reads_as_a_title(span: Span) -> bool:
    """Whether capitals or the context show that Latin words are a title, and not everyday ones."""
    if span.is_quoted and not span.after.startswith(tuple("!?.")):
        return True
    before, written, after = span.before[-40:], span.written, span.after
    if is_part_of_a_name(before, after):
        return False
    words = [word for word in WORD.findall(written) if not MINOR.fullmatch(word.lower())]
    is_first = bool(STARTS_A_SENTENCE.search(before)) and len(written.split()) == 1
    is_capitalised = written.lower() != written and not any(word[0].islower() for word in words)
    if is_capitalised and not is_first and not _NO_TITLE_BY_CAPITALS.fullmatch(written):
        return True
    n_telling = sum(not EVERYDAY.fullmatch(plain(word)) for word in words)
    if not n_telling or re.search(r"\b(an?|some|any) $", before, re.IGNORECASE):
        return False
    is_cued = span.is_listed or _CUE.search(before)
    is_judged_or_alone = _IS_JUDGED.match(after) or not after.strip()
    is_subject = STARTS_A_SENTENCE.search(before) and is_judged_or_alone
    return bool(n_telling > 1 or is_subject or (is_cued and _ENDS_A_TITLE.match(after)))


def is_rare_enough(span: Span, least: float) -> bool:
    """Whether words in another script than Latin are a title, by their rarity and not by cues."""
    before, written, after = span.before, span.written, span.after
    # A span ends with its last word, and so before the bracket of 《夜车(现场版)》.
    has_open_bracket = "(" in written and after.startswith(")")
    if span.is_quoted or (has_open_bracket and span._replace(end=span.end + 1).is_quoted):
        return True
    if _IN_A_QUOTE.search(before) or _NUMBERS_A_PART.match(after):
        return False
    if not has_unspaced(written):
        is_capitalised = written[0].isupper() and not STARTS_A_SENTENCE.search(before)
        return is_capitalised or rarity_in_its_script(written) >= least
    if len(span.words) == 1:
        return False
    is_apart = are_whole_words(before[-12:], written, after[:12])
    least = least if is_apart else _RARITY_TO_OVERRULE_THE_SEGMENTER
    return rarity_in_its_script("".join(written.split())) >= least
