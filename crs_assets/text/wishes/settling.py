"""Settles a tagger's slips by what the rest of the message and the catalogue make certain."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from crs_assets.text.title_finder import TitleFinder
from crs_assets.text.title_names import spelling_key
from crs_assets.text.wishes.amounts import NOT, numbers_in
from crs_assets.text.wishes.conditions import YEAR
from crs_assets.text.wishes.lexicon import MAKER, PEOPLE, Lexicon
from crs_assets.text.wishes.tags import Span, Tagged
from crs_assets.text.words import MINOR, WORD, is_everyday

_MOST_WORDS_OF_AN_ANSWER = 3
_SURE, _SURE_AGAINST_THE_ACT = 0.6, 0.8
_ROLE_OF_A_NAME = {"like": "want", "dislike": "refuse"}
_ROLE_OF_A_TITLE = {"want": "like", "refuse": "dislike"}
_CONTRACTION = re.compile(r"\w+n['\u2019]t\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=\w\w)[.!?]\s")
_WITH_PLENTY = re.compile(r"\band with (?:plenty|lots|a lot) of $", re.IGNORECASE)
_HELD_BY_ONE = {"director", "composer", "cinematographer", "editor"}
"""A name in such a role can hardly be wanted beside a title's own, so it is said of that title."""
_STEMS = {
    "cast": r"\b(act|cast|star|perform|featur|role|with\b)",
    "director": "direct",
    "author": "author|writ|wrote|script|screenplay",
    "composer": "compos|scor|music",
    "cinematographer": "cinematograph|photograph|shot",
    "editor": "edit",
    "producer": "produc",
}
"""A role that the catalogue contradicts is believed only if its sentence has one of these."""


def as_an_answer(tagged: Tagged, asked: str | None, lexicon: Lexicon) -> Tagged | None:
    """Tag a bare "50" or "red" as a wish for the attribute that was just asked about."""
    words = tagged.text.strip().rstrip(" .!")
    if not asked or not 0 < len(words.split()) <= _MOST_WORDS_OF_AN_ANSWER or "?" in words:
        return None
    if asked in lexicon.index.numbers:
        kind = "period" if asked == YEAR else "amount"
        is_read = tagged.of_kind("amount", "period") or (" " in words and tagged.spans)
        if is_read or not numbers_in(words):
            return None
    elif tagged.signals & {"yes", "no", "unsure", "surprise", "more"}:
        return None
    elif any(fact.relation == asked for fact in lexicon.name(words, [asked])):
        kind = "name" if asked in lexicon.credits else "value"
    else:
        return None
    start = tagged.text.index(words)
    role = next((role for role in PEOPLE if asked in lexicon.relations_of(role)), None)
    span = Span(start, start + len(words), kind, "want", role if kind == "name" else None)
    return Tagged(tagged.text, "request", spans=(span,))


def settled(tagged: Tagged, finder: TitleFinder, lexicon: Lexicon) -> Tagged:
    """Correct the spans that cannot be as they are tagged."""
    tagged = replace(tagged, spans=tuple(_with_whole_contractions(tagged)))
    sure = (span for span in tagged.spans if not _is_doubtful(span, tagged, finder))
    tagged = replace(tagged, spans=tuple(sure))
    if tagged.act == "leaving" and any(span.role == "want" for span in tagged.spans):
        tagged = replace(tagged, act="request")
    tagged = replace(tagged, spans=_joined(tagged))
    titles = (_title(s, tagged, finder, lexicon) if s.kind == "title" else s for s in tagged.spans)
    tagged = replace(tagged, spans=tuple(filter(None, titles)))
    spans = list(tagged.spans)
    for at, span in enumerate(spans):
        if span.role in ("same", "other") and (role := lexicon.role_named(tagged.words_of(span))):
            span = replace(span, relation=role)
        elif span.kind == "name" and _is_only_a_title(span, tagged, finder, lexicon):
            span = Span(span.start, span.end, "title", _ROLE_OF_A_TITLE[span.role])
        elif span.kind == "name":
            span = _name(span, spans[:at], tagged, lexicon)
        elif span.role == "refuse" and _is_asked_for(span, tagged):
            span = replace(span, role="want")
        elif (span.kind, span.role) == ("subject", "refuse") and _is_a_value(span, tagged, lexicon):
            span = replace(span, kind="value")
        if at and span.role == "want" and _is_listed_before_an_or(tagged, tagged.spans[at - 1 :]):
            span = replace(span, role="or")
        spans[at] = span
    return replace(tagged, spans=tuple(spans))


def _with_whole_contractions(tagged: Tagged) -> Iterator[Span]:
    """Widen a span that begins inside "isn't", since it would lose its negation."""
    end = 0
    for span in tagged.spans:
        start = span.start
        for contraction in _CONTRACTION.finditer(tagged.text, end):
            if contraction.start() < span.start < contraction.end():
                start = contraction.start()
        yield replace(span, start=start)
        end = span.end


def _is_doubtful(span: Span, tagged: Tagged, finder: TitleFinder) -> bool:
    """Whether nothing speaks for a span of which the tagger is unsure, or that leads nowhere."""
    if span.role == "same" and not tagged.of_kind("title", "item"):
        # In "the 80s, I love that era", the wish has its value already.
        stated = (s for s in tagged.of_kind("name", "period") if s.role == "want")
        told = {YEAR if each.kind == "period" else each.relation for each in stated}
        return span.relation in told - {None}
    if span.kind == "amount" and re.fullmatch(NOT, tagged.words_of(span).lower()):
        return True
    if span.role in ("want", "refuse"):
        return tagged.act != "request" and span.probability < _SURE_AGAINST_THE_ACT
    if (span.kind, span.role) != ("title", "named") or span.probability >= _SURE:
        return False
    is_known = finder.items_at(tagged.text, span.start, span.end)
    return not is_known or _has_only_everyday_words(tagged.words_of(span).lower())


def _joined(tagged: Tagged) -> tuple[Span, ...]:
    """Join the pieces of one title, period or value, as in "young adult" and "fiction"."""
    spans: list[Span] = []
    for span in tagged.spans:
        goes_on = spans and (spans[-1].kind, spans[-1].role) == (span.kind, span.role)
        is_adjacent = goes_on and tagged.text[spans[-1].end : span.start] == " "
        if (
            is_adjacent
            and span.kind in ("title", "period", "value")
            and _are_one(tagged, spans[-1], span)
        ):
            span = replace(span, start=spans.pop().start)
        spans.append(span)
    return tuple(spans)


def _are_one(tagged: Tagged, first: Span, second: Span) -> bool:
    """Whether two adjacent spans are one. People also list titles and decades without commas."""
    pieces = [tagged.words_of(first), tagged.words_of(second)]
    if first.kind == "title":
        return any(map(_has_only_everyday_words, pieces))
    if first.kind == "period":
        return not all(map(numbers_in, pieces))
    return first.role == "want" and pieces[1].lower() == "fiction"


def _has_only_everyday_words(words: str) -> bool:
    return words.islower() and all(map(is_everyday, WORD.findall(words)))


def _title(span: Span, tagged: Tagged, finder: TitleFinder, lexicon: Lexicon) -> Span | None:
    """Drop a title such as "the", and make a name of one that the catalogue has only as a name."""
    words = tagged.words_of(span)
    if MINOR.fullmatch(words.lower()):
        return None
    if span.relation or not lexicon.is_a_name(words):
        return span
    if finder.items_at(tagged.text, span.start, span.end):
        return span
    return Span(span.start, span.end, "name", _ROLE_OF_A_NAME.get(span.role, "named"))


def _is_only_a_title(span: Span, tagged: Tagged, finder: TitleFinder, lexicon: Lexicon) -> bool:
    """Whether a name without a credit is nobody's in the catalogue, but is one of its titles."""
    if span.relation or span.role not in _ROLE_OF_A_TITLE or lexicon.name(tagged.words_of(span)):
        return False
    return any(
        title[:2] == (span.start, span.end) for title in finder.mentions(tagged.text, lenient=True)
    )


def _is_asked_for(span: Span, tagged: Tagged) -> bool:
    """Whether a span follows "and with plenty of", in a sentence that denies nothing."""
    denies = re.search(rf"\b(?:{NOT}|except|but)\b", _sentence_of(span, tagged.text).lower())
    return bool(_WITH_PLENTY.search(tagged.text[: span.start])) and not denies


def _is_a_value(span: Span, tagged: Tagged, lexicon: Lexicon) -> bool:
    """Whether a span is all of a value's everyday name, as "gore" is of Horror."""
    words = tagged.words_of(span)
    return any((start, end) == (0, len(words)) for start, end, _ in lexicon.values_in(words))


def _name(span: Span, earlier: Sequence[Span], tagged: Tagged, lexicon: Lexicon) -> Span:
    words = tagged.words_of(span)
    same = (s for s in earlier if spelling_key(tagged.words_of(s)) == spelling_key(words))
    if span.role in ("want", "claim") and (
        claim := next((s for s in same if s.role == "claim"), None)
    ):
        return replace(span, role="claim", relation=claim.relation)
    hops = {each.relation for each in tagged.spans if each.role == "same"}
    if span.role == "want" and span.relation in hops & _HELD_BY_ONE and tagged.of_kind("title"):
        return replace(span, role="claim")
    if span.role == "claim":
        # A message starts from its titles only once, so a later name is a further wish.
        starts = [s for s in earlier if s.role in ("same", "claim")]
        is_further = bool(starts) and all(s.relation != span.relation for s in starts)
        if is_further or not tagged.of_kind("title", "item"):
            span = replace(span, role="want")
    stems = _STEMS.get(span.relation or "")
    if stems and not re.search(stems, _sentence_of(span, tagged.text).lower()):
        facts = lexicon.name(words)
        if not (
            lexicon.in_role(facts, span.relation) if facts else lexicon.relations_of(span.relation)
        ):
            return replace(span, relation=None if facts else MAKER)
    return span


def _sentence_of(span: Span, text: str) -> str:
    starts = [0, *(end.end() for end in _SENTENCE_END.finditer(text)), len(text)]
    first = max(start for start in starts if start <= span.start)
    return text[first : min(start for start in starts if start >= span.end)]


def _is_listed_before_an_or(tagged: Tagged, spans: Sequence[Span]) -> bool:
    """Whether spans begin with a list of one kind such as "a, b or c"."""
    for at, (last, span) in enumerate(pairwise(spans)):
        if span.kind != last.kind or last.role != "want":
            break
        if span.role == "or":
            return at > 0
        if tagged.text[last.end : span.start].strip() != ",":
            break
    return False
