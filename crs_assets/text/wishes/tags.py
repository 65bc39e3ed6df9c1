"""What the tagger finds in a message, and the one-line markup in which that is written.

    request seen | seen [the first two](item seen). something [newer](period want)?

The act and any signals come before the bar. A span is followed by its kind, its role and perhaps a
relation. In the text, a backslash escapes a square bracket or a backslash, and `\\n` is a new line.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from crs_assets.errors import InputError

ACTS = ("request", "reaction", "question", "greeting", "leaving", "other")
TOPICS = ("why", "plot", "cast", "director", "genre", "year")
"""The signals that say what a question is about."""
SIGNALS = (
    *("like", "dislike", "seen", "complaint", "yes", "no", "noted", "thanks", "chooses", "more"),
    *("surprise", "unsure", "restart", "points", *TOPICS),
)
_ATTITUDES = ("like", "dislike", "seen", "named")
ROLES = {
    "title": _ATTITUDES,
    "item": _ATTITUDES,
    "name": ("want", "or", "refuse", "drop", "claim", "named"),
    "person": ("want", "refuse", "named"),
    "value": ("want", "or", "refuse", "drop"),
    "period": ("want", "or", "refuse", "drop"),
    "amount": ("want", "drop"),
    "audience": ("want", "refuse", "drop"),
    "occasion": ("want",),
    "subject": ("want", "or", "refuse", "drop"),
    "attribute": ("same", "other", "any", "asked", "of"),
}
"""The kinds of span, each with the roles that it can have."""
_CREDITS = (
    *("cast", "director", "author", "composer", "cinematographer", "editor", "producer"),
    *("studio", "publisher", "maker"),
)
RELATIONS = {
    "title": ("source",),
    "item": ("source",),
    "name": _CREDITS,
    "person": _CREDITS,
    "attribute": (*_CREDITS, "genre", "year"),
}
"""The kinds of span that may have a relation, each with those that it can have."""

_ACTS_BY_WEIGHT = ("request", "question", "leaving", "reaction", "other", "greeting")
_PIECE = re.compile(r"\[((?:\\.|[^\[\]\\])+)\]\(([^()]*)\)|((?:\\.|[^\[\]\\])+)|(.)", re.DOTALL)
_ESCAPES = {"[": r"\[", "]": r"\]", "\\": "\\\\", "\n": r"\n", "\r": r"\r"}
_UNESCAPED = {escape: letter for letter, escape in _ESCAPES.items()}


@dataclass(frozen=True)
class Span:
    """Some whole words of a message, with what they are and what is said of them."""

    start: int
    end: int
    kind: str
    role: str
    relation: str | None = None
    probability: float = field(default=1.0, compare=False)
    """How sure the tagger is that these words are a span of this kind."""

    def __post_init__(self) -> None:
        _check(self.kind, ROLES, "a kind of span")
        _check(self.role, ROLES[self.kind], f"a role of '{self.kind}'")
        if self.relation is not None:
            _check(self.relation, RELATIONS.get(self.kind, ()), f"a relation of '{self.kind}'")

    @classmethod
    def labelled(cls, start: int, end: int, label: str) -> "Span":
        """Make a span from a label such as "name want cast"."""
        match label.split():
            case [kind, role]:
                return cls(start, end, kind, role)
            case [kind, role, relation]:
                return cls(start, end, kind, role, relation)
        raise InputError(f"'{label}' must be a kind, a role and perhaps a relation.")

    @property
    def label(self) -> str:
        return " ".join(filter(None, (self.kind, self.role, self.relation)))


@dataclass(frozen=True)
class Tagged:
    """A message with its act, its signals and its spans, which are in order and do not overlap."""

    text: str
    act: str
    signals: frozenset[str] = frozenset()
    spans: tuple[Span, ...] = ()

    def __post_init__(self) -> None:
        _check(self.act, ACTS, "an act")
        for signal in self.signals:
            _check(signal, SIGNALS, "a signal")
        end = 0
        for span in self.spans:
            if not end <= span.start < span.end <= len(self.text):
                place = f"from {span.start} to {span.end}"
                raise InputError(f"The span {place} is empty, overlaps or lies outside its text.")
            end = span.end

    @classmethod
    def parse(cls, markup: str) -> "Tagged":
        """Read one line of the markup."""
        head, bar, body = markup.partition("|")
        if not bar or not head.split():
            raise InputError(f"'{markup}' must begin with an act and a bar.")
        act, *signals = head.split()
        text, spans = "", []
        for words, label, between, stray in _PIECE.findall(body.removeprefix(" ")):
            if stray:
                raise InputError(f"'{markup}' has a '{stray}' that belongs to no span.")
            start, text = len(text), text + _unescaped(words or between)
            if words:
                spans.append(Span.labelled(start, len(text), label))
        return cls(text, act, frozenset(signals), tuple(spans))

    @property
    def markup(self) -> str:
        pieces, end = [], 0
        for span in self.spans:
            pieces += [escaped(self.text[end : span.start])]
            pieces += [f"[{escaped(self.words_of(span))}]({span.label})"]
            end = span.end
        head = " ".join([self.act, *(signal for signal in SIGNALS if signal in self.signals)])
        return f"{head} | {''.join(pieces)}{escaped(self.text[end:])}"

    def words_of(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def of_kind(self, *kinds: str) -> list[Span]:
        return [span for span in self.spans if span.kind in kinds]


def joined(pieces: Sequence[Tagged], between: str = "") -> Tagged:
    """Make one message of several. It has all their signals, and the act that asks for most."""
    text, spans = "", list[Span]()
    for piece in pieces:
        text += between if text else ""
        shift = len(text)
        spans += [replace(s, start=s.start + shift, end=s.end + shift) for s in piece.spans]
        text += piece.text
    act = min((piece.act for piece in pieces), key=_ACTS_BY_WEIGHT.index)
    return Tagged(text, act, frozenset().union(*(each.signals for each in pieces)), tuple(spans))


def escaped(text: str) -> str:
    """Write plain text so that it can stand in the markup."""
    return text.translate(str.maketrans(_ESCAPES))


def _unescaped(text: str) -> str:
    return re.sub(r"\\.", lambda escape: _UNESCAPED.get(escape[0], escape[0]), text)


def _check(word: str, known: Iterable[str], what: str) -> None:
    if word not in known:
        raise InputError(f"'{word}' is not {what}. There are: {', '.join(known) or 'none'}.")
