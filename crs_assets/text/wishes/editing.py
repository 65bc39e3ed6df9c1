"""Turns the wishes of a linked message into edits, and reports those that give no condition."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from crs_assets.catalog.graph import CAST, Fact
from crs_assets.catalog.titles import listed
from crs_assets.text.wishes.amounts import NOT, Amount
from crs_assets.text.wishes.audiences import AGE_OF_AN_ADULT, age_in, kinds_for, suiting
from crs_assets.text.wishes.conditions import (
    AUDIENCE,
    SUBJECT,
    YEAR,
    Add,
    Condition,
    Edit,
    Option,
    Range,
    Replace,
    Withdraw,
)
from crs_assets.text.wishes.hops import Hop, speaks_of_the_lead
from crs_assets.text.wishes.lexicon import MAKER
from crs_assets.text.wishes.message import LinkedMessage
from crs_assets.text.wishes.periods import dates_in, is_relative, period_of
from crs_assets.text.wishes.quantities import (
    attribute_for,
    attributes_of_an_amount,
    name_for,
    range_for,
)
from crs_assets.text.wishes.reading import Cause, Person, Unmet
from crs_assets.text.wishes.tags import Span

Groups = list[Sequence[Option]]
"""What one wish comes to: an item must have one option of each group, as "romcom" has two."""
# A tagger may leave the "not" out of an amount, and the opposite would then be applied.
_NOT_BEFORE = re.compile(rf"\b(?:{NOT})(?: \w+)? $", re.IGNORECASE)
_NOT_EARLIER = re.compile(rf"\b(?:{NOT})(?: (?!and|but|so)\w+){{0,4}} $", re.IGNORECASE)


@dataclass
class _Wanted:
    """A wish, with its alternatives."""

    span: Span
    words: str
    groups: Groups = field(default_factory=list)
    unmet: list[Unmet] = field(default_factory=list)


class Wishes:
    """The wishes of one message. Constructing it reads them."""

    def __init__(self, message: LinkedMessage) -> None:
        self._message, self._tagged, self._context = message, message.tagged, message.context
        self._lexicon, self._index = message.lexicon, message.lexicon.index
        self.edits: list[Edit] = [Withdraw()] if "restart" in self._tagged.signals else []
        self.unmet: list[Unmet] = []
        self.subjects: list[str] = []
        self.dropped_subjects: list[str] = []
        self.people: list[Person] = []
        self.corrected: list[str] = []
        self._wanted: list[_Wanted] = []
        for span in self._tagged.spans:
            self._read(span, self._tagged.words_of(span))
        self._add_the_wanted()

    def _read(self, span: Span, words: str) -> None:
        match span.kind, span.role:
            case "name", "claim":
                self._claim(span)
            case "name" | "person", "want" | "or" | "refuse" | "drop":
                self._note(span, words, self._names(span, words))
            case "value" | "subject", _:
                self._value(span, words)
            case "period" | "amount", "drop":
                self._drop_a_number(span, words)
            case "period", _:
                self._period(span, words)
            case "amount", _:
                self._amount(span, words)
            case "audience", _:
                self._audience(span, words)
            case "attribute", "same" | "other":
                self._hop(span, words)
            case "attribute", "any":
                attribute = attribute_for(words, span.relation, self._lexicon)
                self.edits.append(
                    Withdraw(attribute or span.relation or name_for(words), words=words)
                )

    def _note(self, span: Span, words: str, found: Groups | Unmet) -> None:
        """Note what a span came to, according to its role."""
        groups = [] if isinstance(found, Unmet) else found
        options = [option for group in groups for option in group]
        if span.role == "drop":
            self.edits += [Withdraw(options=tuple(options), words=words)] if options else []
        elif span.role in ("refuse", "other"):
            self.edits += [Add(Condition((option,), is_refused=True), words) for option in options]
            if isinstance(found, Unmet):
                is_nobodys = found.cause in (Cause.UNKNOWN_NAME, Cause.UNKNOWN_VALUE)
                self.unmet.append(replace(found, is_refused=True, is_essential=not is_nobodys))
        else:
            if not (self._wanted and self._is_an_alternative(span, options)):
                self._wanted.append(_Wanted(span, words))
            wish = self._wanted[-1]
            pairs = product(wish.groups or [[]], groups or [[]])
            wish.groups = [[*one, *other] for one, other in pairs if one or other]
            wish.words = words if wish.span is span else f"{wish.words} or {words}"
            wish.unmet += [found] if isinstance(found, Unmet) else []

    def _is_an_alternative(self, span: Span, options: Sequence[Option]) -> bool:
        """Whether a wish is an alternative to the last. Two that exclude each other must be."""
        last = self._wanted[-1]
        if span.role == "same":
            return last.span.role == "same" and self._message.is_joined_by_or(last.span, span)
        earlier = [option for group in last.groups for option in group]
        pairs = list(product(earlier, options))
        return span.role == "or" or (bool(pairs) and all(self._exclude(a, b) for a, b in pairs))

    def _exclude(self, one: Option, other: Option) -> bool:
        if one.relation != other.relation or one == other:
            return False
        if isinstance(one, Range) and isinstance(other, Range):
            return one.is_closed and other.is_closed and not one.overlaps(other)
        column = self._index.attributes.get(one.relation)
        return bool(column and column.type == "category" and not column.between_names)

    def _add_the_wanted(self) -> None:
        """Add the wanted conditions. The first on an attribute replaces earlier messages' ones."""
        edits, replaced = list[Edit](), set[str]()
        # A genre that the audience asks for anyway is no second condition.
        known = {
            e.condition.options for e in self.edits if isinstance(e, Add) and e.condition.audience
        }
        for wish in self._wanted:
            self.unmet += [replace(each, is_essential=not wish.groups) for each in wish.unmet]
            for condition in map(Condition.any_of, wish.groups):
                replaces = replaced.isdisjoint(condition.attributes) and self._replaces(
                    wish, condition
                )
                replaced |= condition.attributes
                if condition.options not in known:
                    known.add(condition.options)
                    edits.append((Replace if replaces else Add)(condition, wish.words))
        # What a message takes back comes first, and what it refuses has the last word.
        withdrawn = [edit for edit in self.edits if isinstance(edit, Withdraw)]
        self.edits = [*withdrawn, *edits, *(edit for edit in self.edits if isinstance(edit, Add))]

    def _replaces(self, wish: _Wanted, condition: Condition) -> bool:
        """Whether a wish takes the place of earlier ones. Bounds and features add up instead."""
        first = condition.options[0]
        if isinstance(first, Range):
            return wish.span.kind == "period" and is_relative(wish.words)
        column = self._index.attributes.get(first.relation)
        is_a_list = bool(column and column.type == "list")
        return not is_a_list or first.relation in (self._lexicon.kind, *self._lexicon.credits)

    def _names(self, span: Span, words: str) -> Groups | Unmet:
        if span.kind == "name":
            people = [self._message.person(span)]
        elif not (people := self._message.people_meant_by(span)):
            return Unmet(words, Cause.NOT_UNDERSTOOD, "it is not clear who is meant", span.kind)
        self.people += people
        if span.role in ("refuse", "drop") and span.relation in (None, CAST, MAKER):
            people = [Person(name, tuple(self._lexicon.name(name))) for name, _ in people]
        facts = [fact for person in people for fact in person.facts]
        return [facts] if facts else self._unknown(people[-1].name, span.relation)

    def _unknown(self, name: str, role: str | None) -> Unmet:
        relations = self._lexicon.relations_of(role)
        if (role not in (None, MAKER) and not relations) or not self._lexicon.credits:
            reason = f"the catalogue names no {role or 'people or makers'} for any item"
            return Unmet(name, Cause.NO_ATTRIBUTE, reason, "name", role)
        if roles := [fact.relation for fact in self._lexicon.name(name)]:
            reason = f"the catalogue has {name} only as {listed(roles)}"
        else:
            reason = f"the catalogue does not name {name}"
        return Unmet(name, Cause.UNKNOWN_NAME, reason, "name", next(iter(relations), None))

    def _value(self, span: Span, words: str) -> None:
        """Read a value or a subject. Which of the two it is depends on the catalogue."""
        groups, left = self._lexicon.values_of(self._tagged.text, span.start, span.end, span.kind)
        if groups:
            asked = [[f for f in group if f.relation == self._context.asked] for group in groups]
            self._note(
                span, words, [own or group for own, group in zip(asked, groups, strict=True)]
            )
            if left and span.role in ("want", "or"):  # As "dark" is of "dark comedy".
                self._subject(replace(span, kind="subject"), left)
        else:
            self._subject(span, words)

    def _subject(self, span: Span, words: str) -> None:
        subject = Fact(SUBJECT, words.lower())
        if span.role in ("refuse", "drop"):
            self.dropped_subjects.append(words)
            self._note(span, words, self._not_described(span, words) or [[subject]])
            return
        undescribed = self._not_described(span, words)
        self.subjects += [] if undescribed else [words]
        if span.kind == "value":
            reason = f"the catalogue lists nothing under “{words}”"
            self._note(span, words, Unmet(words, Cause.UNKNOWN_VALUE, reason, span.kind))
        elif undescribed:
            self.unmet.append(replace(undescribed, is_essential=False))

    def _not_described(self, span: Span, words: str) -> Unmet | None:
        if not self._index.has_descriptions:
            reason = "the catalogue has no descriptions"
            return Unmet(words, Cause.NO_DESCRIPTIONS, reason, span.kind, SUBJECT)
        # A search can go by any of the words, but a refusal leaves out only what has them all.
        found = self._index.describing(words) or [set()]
        if set.intersection(*found) if span.role == "refuse" else any(found):
            return None
        reason = f"no description has “{words}”"
        return Unmet(words, Cause.NOT_IN_DESCRIPTIONS, reason, span.kind, SUBJECT)

    def _period(self, span: Span, words: str) -> None:
        catalog = self._index.catalog
        compared = [
            catalog.year_of[item] for item in self._message.compared if item in catalog.year_of
        ]
        period = period_of(words, catalog.sorted_years, compared)
        hops = (s for s in self._tagged.of_kind("attribute") if s.role == "same")
        if period and period.is_closed and any(hop.relation == YEAR for hop in hops):
            # "Jaws is from the 90s. More from its decade?" makes a claim, and no second wish.
            self.corrected += [] if any(map(period.holds, compared)) else [period.value]
        elif not catalog.sorted_years:
            reason = "the catalogue gives no years"
            self._note(span, words, Unmet(words, Cause.NO_ATTRIBUTE, reason, span.kind, YEAR))
        elif period:
            is_turned = span.role == "refuse" and re.match(rf"(?:too|{NOT})\b", words.lower())
            self._note(replace(span, role="want") if is_turned else span, words, [[period]])
        else:
            reason = "it is not clear which years are meant"
            self._note(span, words, Unmet(words, Cause.NOT_UNDERSTOOD, reason, span.kind, YEAR))

    def _amount(self, span: Span, words: str) -> None:
        amount, of = Amount.parse(words), self._attribute_of(span)
        has_dates = len([*dates_in(words)]) == len(amount.numbers) > 0 and not amount.measures
        if has_dates and not attributes_of_an_amount(amount, of, self._context, self._lexicon):
            self._period(replace(span, kind="period"), words)
            return
        ends = (
            other.end
            for other in self._tagged.spans
            if other.end <= span.start and other.role != "of"
        )
        before = self._tagged.text[max(ends, default=0) : span.start]
        lost_not = _NOT_EARLIER if amount.direction > 0 and amount.numbers else _NOT_BEFORE
        said = f"not {words}" if lost_not.search(before) and not amount.is_negated else words
        found = range_for(said, of, self._message.compared, self._context, self._lexicon)
        self._note(span, said, found if isinstance(found, Unmet) else [[found]])

    def _attribute_of(self, amount: Span) -> str | None:
        """Find the words for an amount's attribute, which no other wish may be nearer to."""
        wishes = self._tagged.of_kind("amount", "value", "period", "name")
        for span in (span for span in self._tagged.of_kind("attribute") if span.role == "of"):
            nearest = min(wishes, key=lambda w: max(w.start - span.end - 5, span.start - w.end))
            if nearest == amount:
                return self._tagged.words_of(span)
        return None

    def _drop_a_number(self, span: Span, words: str) -> None:
        attributes = [YEAR]
        if span.kind == "amount":
            amount, of = Amount.parse(words), self._attribute_of(span)
            attributes = attributes_of_an_amount(amount, of, self._context, self._lexicon)
            attributes = attributes or [name_for(of or words)]
        self.edits += [Withdraw(attribute, words=words) for attribute in attributes]

    def _audience(self, span: Span, words: str) -> None:
        ages = [
            age_in(self._tagged.words_of(each))
            for each in self._tagged.of_kind("audience")
            if each.role == span.role
        ]
        age = min((age for age in ages if age is not None), default=None)
        found: Groups | Unmet = [kinds_for(age, self._index)]
        if span.role != "want" or (age or 0) >= AGE_OF_AN_ADULT:
            self.edits.append(Withdraw(AUDIENCE, words=words))
            if span.role == "refuse":
                self._note(span, words, found if found[0] else self._no_ages(words))
        elif condition := suiting(age, self._index):
            self.edits.append(Replace(condition, words))
        else:
            self.unmet.append(self._no_ages(words))

    @staticmethod
    def _no_ages(words: str) -> Unmet:
        reason = "the catalogue does not say what suits that age"
        return Unmet(words, Cause.NO_ATTRIBUTE, reason, "audience", AUDIENCE)

    def _hop(self, span: Span, words: str) -> None:
        attribute = attribute_for(words, span.relation, self._lexicon)
        hop = self._hop_from(span, attribute or span.relation or words.lower())
        if span.role == "same" and any(
            s.role == "claim" and s.relation == span.relation for s in self._tagged.spans
        ):
            return
        wanted = (
            c for c in self._context.conditions if not c.is_refused and attribute in c.attributes
        )
        in_force = [option for condition in wanted for option in condition.options]
        if in_force and not self._message.items:
            found: list[Option] | Unmet = in_force
        elif span.role == "other":
            items = hop.sources.items or self._context.offered
            found = replace(
                hop, sources=hop.sources._replace(items=items, is_either=True)
            ).options()
        else:
            found = hop.options()
        self._note_a_hop(span, words, found)

    def _claim(self, span: Span) -> None:
        """Check the names that a text gives a title. If it has others, those are wanted instead."""
        spans = [s for s in self._tagged.spans if s.role == "claim" and s.relation == span.relation]
        if span != spans[0]:
            return
        claimed = list(dict.fromkeys(map(self._message.person, spans)))
        facts = [fact for person in claimed for fact in person.facts]
        named = self._lexicon.relations_of(span.relation)
        relations = [fact.relation for fact in facts] or named or self._lexicon.makers
        hops = [self._hop_from(span, relation) for relation in dict.fromkeys(relations)]
        is_unchecked = span.relation not in (None, MAKER) and not (facts or named)
        if hops and not is_unchecked and all(hop.contradicts(claimed) for hop in hops):
            found = hops[0].options()
            self.corrected += [] if isinstance(found, Unmet) else [name for name, _ in claimed]
            self._note_a_hop(span, self._tagged.words_of(span), found)
        else:
            self.people += claimed
            unknown = self._unknown(claimed[0].name, span.relation)
            self._note(span, claimed[0].name, [facts] if facts else unknown)

    def _hop_from(self, span: Span, attribute: str) -> Hop:
        words, is_the_lead = (
            self._tagged.words_of(span),
            speaks_of_the_lead(self._message.without_titles),
        )
        return Hop(words, attribute, self._message.sources(span), self._index, is_the_lead)

    def _note_a_hop(self, span: Span, words: str, found: list[Option] | Unmet) -> None:
        self._note(span, words, found if isinstance(found, Unmet) else [found])
        if not isinstance(found, Unmet):
            names = (
                f for f in found if isinstance(f, Fact) and f.relation in self._lexicon.credits
            )
            self.people += [Person(fact.value, (fact,)) for fact in sorted(names)]
