"""Gathers what a message's spans have come to into edits, according to each span's role."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from crs_assets.text.wishes.conditions import Add, Condition, Edit, Option, Range, Replace, Withdraw
from crs_assets.text.wishes.message import LinkedMessage
from crs_assets.text.wishes.periods import is_relative
from crs_assets.text.wishes.reading import Cause, Unmet
from crs_assets.text.wishes.tags import Span

Groups = Sequence[Sequence[Option]]
"""What one wish comes to: an item must have one option of each group, as "romcom" has two."""


@dataclass
class _Wanted:
    """A wish, with its alternatives."""

    span: Span
    words: str
    groups: Groups = ()
    unmet: list[Unmet] = field(default_factory=list)


class Edits:
    """Collects the edits of one message, and the wishes that give none."""

    def __init__(self, message: LinkedMessage) -> None:
        self._message, self._columns = message, message.lexicon.index.attributes
        self.withdrawals: list[Withdraw] = []
        self.limits: list[Add] = []
        """The refusals and the audience."""
        self._wanted: list[_Wanted] = []
        self._unmet: list[Unmet] = []

    def note(self, span: Span, words: str, found: Groups | Unmet) -> None:
        """Note the options that a span wants, refuses or withdraws, or why it has none."""
        groups, unmet = ((), [found]) if isinstance(found, Unmet) else (found, [])
        options = tuple(option for group in groups for option in group)
        if span.role == "drop":
            self.withdrawals += [Withdraw(options=options, words=words)] if options else []
        elif span.role in ("refuse", "other"):
            self.limits += [Add(Condition((each,), is_refused=True), words) for each in options]
            for wish in unmet:
                is_of_no_item = wish.cause in (Cause.UNKNOWN_NAME, Cause.UNKNOWN_VALUE)
                self.report(replace(wish, is_refused=True, is_essential=not is_of_no_item))
        elif self._wanted and self._is_an_alternative(span, options):
            last = self._wanted[-1]
            pairs = product(last.groups or [()], groups or [()])
            last.groups = [(*one, *other) for one, other in pairs if one or other]
            last.words += f" or {words}"
            last.unmet += unmet
        else:
            self._wanted.append(_Wanted(span, words, groups, unmet))

    def report(self, wish: Unmet) -> None:
        self._unmet.append(wish)

    @property
    def unmet(self) -> list[Unmet]:
        wanted = (replace(u, is_essential=not w.groups) for w in self._wanted for u in w.unmet)
        return [*wanted, *self._unmet]

    @property
    def in_order(self) -> tuple[Edit, ...]:
        """All edits. What is taken back comes first, and what is refused has the last word."""
        wanted, replaced = list[Edit](), set[str]()
        # A genre that the audience asks for anyway is no second condition.
        known = {edit.condition.options for edit in self.limits if edit.condition.audience}
        for wish in self._wanted:
            for condition in map(Condition.any_of, wish.groups):
                is_first = replaced.isdisjoint(condition.attributes)
                edit = Replace if is_first and self._replaces(wish, condition.options[0]) else Add
                wanted += [] if condition.options in known else [edit(condition, wish.words)]
                replaced |= condition.attributes
                known.add(condition.options)
        return tuple(dict.fromkeys([*self.withdrawals, *wanted, *self.limits]))

    def _is_an_alternative(self, span: Span, options: Sequence[Option]) -> bool:
        """Whether a wish is an alternative to the last. Two that exclude each other must be."""
        last = self._wanted[-1]
        if span.role == "same":
            return last.span.role == "same" and self._message.is_joined_by_or(last.span, span)
        pairs = [pair for group in last.groups for pair in product(group, options)]
        return span.role == "or" or (bool(pairs) and all(self._exclude(*pair) for pair in pairs))

    def _exclude(self, one: Option, other: Option) -> bool:
        if one.relation != other.relation or one == other:
            return False
        if isinstance(one, Range) and isinstance(other, Range):
            return one.is_closed and other.is_closed and not one.overlaps(other)
        column = self._columns.get(one.relation)
        return bool(column and column.type == "category" and not column.between_names)

    def _replaces(self, wish: _Wanted, option: Option) -> bool:
        """Whether a wish takes the place of earlier messages' ones. Bounds and features add up."""
        if isinstance(option, Range):
            return wish.span.kind == "period" and is_relative(wish.words)
        column, lexicon = self._columns.get(option.relation), self._message.lexicon
        is_a_list = bool(column and column.type == "list")
        return not is_a_list or option.relation in (lexicon.kind, *lexicon.credits)
