"""Conditions on any attribute of an item, and the edits by which a message changes them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from math import inf

from crs_assets.catalog.attributes import in_words
from crs_assets.catalog.graph import Fact
from crs_assets.catalog.titles import listed

YEAR, AUDIENCE, SUBJECT = "year", "audience", "subject"
"""What a condition can be about besides the catalogue's own columns and relations."""
YES = "true"
"""The value that an item has in a column of yes and no, such as `wireless`, if it is so."""


@dataclass(frozen=True)
class Range:
    """A range of the numbers of one attribute, such as the year. An end may be infinite."""

    relation: str
    low: float = -inf
    high: float = inf
    is_strict: bool = False
    """Whether the ends are left out, as in "under 50"."""

    def holds(self, number: float) -> bool:
        return self.low < number < self.high if self.is_strict else self.low <= number <= self.high

    def overlaps(self, other: "Range") -> bool:
        low, high = max(self.low, other.low), min(self.high, other.high)
        return low < high or (low == high and self.holds(low) and other.holds(low))

    @property
    def is_closed(self) -> bool:
        return self.low > -inf and self.high < inf

    @property
    def value(self) -> str:
        """The range in words, such as "1990s", "2010 or later" or "under 50"."""
        low, high = in_words(round(self.low, 2)), in_words(round(self.high, 2))
        if self.is_closed:
            is_a_decade = self.relation == YEAR and self.low % 10 == 0 and self.high == self.low + 9
            return f"{low}s" if is_a_decade else low if low == high else f"{low} to {high}"
        if self.is_strict:
            return f"over {low}" if self.high == inf else f"under {high}"
        if self.relation == YEAR:
            return f"{low} or later" if self.high == inf else f"{high} or earlier"
        return f"at least {low}" if self.high == inf else f"at most {high}"


Option = Fact | Range
"""A value or a range of an attribute. A fact of `SUBJECT` stands for words in the description."""


@dataclass(frozen=True)
class Condition:
    """A test of an item: it must have one of the `options` or, if they are refused, none."""

    options: tuple[Option, ...]
    is_refused: bool = False
    audience: str = ""
    """Whom the options suit, such as "a child of 6", if that is why they are wanted."""

    @classmethod
    def any_of(cls, options: Iterable[Option], audience: str = "") -> "Condition":
        ordered = sorted(set(options), key=lambda option: (option.value, option.relation))
        return cls(tuple(ordered), audience=audience)

    @property
    def attributes(self) -> frozenset[str]:
        """What the condition is about. A wish for a genre leaves one for an audience alone."""
        relations = (option.relation for option in self.options)
        return frozenset([AUDIENCE] if self.audience else relations)

    @property
    def rules_out(self) -> bool:
        """Whether an item that fails it must not be offered even as the next best."""
        return self.is_refused or bool(self.audience)

    @property
    def described(self) -> str:
        """The condition in words, such as "Comedy or Drama", "not JBL" or "price under 50"."""
        words = listed(list(dict.fromkeys(map(_words_for, self.options))), "or")
        if self.audience:
            relations = listed(sorted({option.relation for option in self.options}), "or")
            values = listed([option.value for option in self.options], "or")
            return f"for {self.audience} ({relations} {values})"
        if self.is_refused and self.attributes == {SUBJECT}:
            return f"no {words}"
        if self.is_refused and isinstance(years := self.options[0], Range) and not years.is_closed:
            # "Not 1989 or earlier" would be misread.
            if years.relation == YEAR and years.low == -inf:
                return f"not before {years.high + 1:.0f}"
            if years.relation == YEAR:
                return f"not after {years.low - 1:.0f}"
        return f"not {words}" if self.is_refused else words


Conditions = tuple[Condition, ...]


def _words_for(option: Option) -> str:
    if option.relation == SUBJECT:
        return f"“{option.value}” in the description"
    if option.relation == YEAR:
        return f"the {option.value}" if option.value.endswith("0s") else option.value
    if isinstance(option, Range):
        return f"{option.relation} {option.value}"
    return option.relation if option.value == YES else option.value


def described(conditions: Iterable[Condition], between: str = ", ") -> str:
    """Write conditions in words, such as "Comedy, the 1980s, not Horror"."""
    ordered = sorted(conditions, key=lambda condition: condition.is_refused)
    return between.join(dict.fromkeys(condition.described for condition in ordered))


@dataclass(frozen=True)
class Add:
    """An edit that adds a condition. Earlier ones stay, as far as it does not contradict them."""

    condition: Condition
    words: str = field(default="", compare=False)
    """The person's own words for the wish."""


@dataclass(frozen=True)
class Replace(Add):
    """An edit that adds a condition in place of what was wanted of the same attribute."""


@dataclass(frozen=True)
class Withdraw:
    """An edit that takes back some options, or the wishes for an attribute, or else everything.

    Taking back an attribute leaves its refused values, so "any genre" does not undo "no horror".
    """

    attribute: str | None = None
    options: tuple[Option, ...] = ()
    words: str = field(default="", compare=False)


Edit = Add | Withdraw


def applied(conditions: Iterable[Condition], edits: Iterable[Edit]) -> Conditions:
    """Apply edits in order. A condition holds until it is withdrawn or contradicted."""
    held = tuple(conditions)
    for edit in edits:
        if isinstance(edit, Withdraw):
            held = tuple(kept for condition in held for kept in _left_by(edit, condition))
        else:
            left = (kept for condition in held for kept in _left_beside(edit, condition))
            held = tuple(dict.fromkeys([*left, edit.condition]))
    return held


def _left_by(edit: Withdraw, earlier: Condition) -> Iterator[Condition]:
    if edit.options:
        yield from _without(earlier, edit.options)
    elif edit.attribute:
        is_a_refused_value = earlier.is_refused and isinstance(earlier.options[0], Fact)
        if edit.attribute not in earlier.attributes or is_a_refused_value:
            yield earlier


def _left_beside(edit: Add, earlier: Condition) -> Iterator[Condition]:
    """Yield what remains of an earlier condition once a new one holds."""
    new = edit.condition
    if new.attributes.isdisjoint(earlier.attributes) or (new.is_refused and earlier.is_refused):
        yield earlier
    elif new.is_refused or earlier.is_refused:
        refused, wanted = (new, earlier) if new.is_refused else (earlier, new)
        clashes = [(r, w) for r in refused.options for w in wanted.options if _covers(r, w)]
        yield from _without(earlier, [r if earlier.is_refused else w for r, w in clashes])
    elif isinstance(edit, Replace) or new.audience:
        return
    elif len(new.options) == 1 and isinstance(bound := new.options[0], Range):
        yield from _other_bound(earlier, bound)
    else:
        yield earlier


def _covers(refused: Option, wanted: Option) -> bool:
    if isinstance(refused, Fact) or isinstance(wanted, Fact):
        return refused == wanted
    is_inside = refused.low <= wanted.low and wanted.high <= refused.high
    return refused.relation == wanted.relation and is_inside


def _other_bound(earlier: Condition, new: Range) -> Iterator[Condition]:
    """Keep the earlier lower bound beside a new upper one, and the other way round."""
    old, *others = earlier.options
    if others or isinstance(old, Fact) or new.is_closed or not old.overlaps(new):
        return
    kept = replace(old, high=inf) if new.low == -inf else replace(old, low=-inf)
    if (kept.low, kept.high) != (-inf, inf):
        yield Condition((kept,))


def _without(condition: Condition, options: Iterable[Option]) -> Iterator[Condition]:
    gone = set() if condition.audience else set(options)
    if kept := tuple(option for option in condition.options if option not in gone):
        yield replace(condition, options=kept)
