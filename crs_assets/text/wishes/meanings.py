"""Works out what each kind of wish means in a catalogue: a name, a value, a period and so on."""

import re
from dataclasses import replace

from crs_assets.catalog.graph import CAST, Fact
from crs_assets.catalog.titles import listed
from crs_assets.text.wishes.amounts import NOT, Amount
from crs_assets.text.wishes.audiences import is_an_adult, kinds_for, suiting
from crs_assets.text.wishes.conditions import AUDIENCE, SUBJECT, YEAR, Option, Replace, Withdraw
from crs_assets.text.wishes.editing import Edits
from crs_assets.text.wishes.hops import hop_against, options_of_a_hop
from crs_assets.text.wishes.lexicon import MAKER
from crs_assets.text.wishes.message import LinkedMessage
from crs_assets.text.wishes.periods import dates_in, period_of
from crs_assets.text.wishes.quantities import attribute_for, attributes_for, name_for, range_for
from crs_assets.text.wishes.reading import Cause, Person, Reading, Unmet
from crs_assets.text.wishes.tags import Span

# A tagger may leave the "not" out of an amount, and the opposite would then be applied.
_NOT_BEFORE = re.compile(rf"\b(?:{NOT})(?: \w+)? $", re.IGNORECASE)
_NOT_EARLIER = re.compile(rf"\b(?:{NOT})(?: (?!and|but|so)\w+){{0,4}} $", re.IGNORECASE)


class Meanings:
    """Reads the wishes of one message."""

    def __init__(self, message: LinkedMessage) -> None:
        self._message, self._tagged, self._context = message, message.tagged, message.context
        self._lexicon, self._index = message.lexicon, message.lexicon.index
        self._edits, self._people = Edits(message), list[Person]()
        self._subjects, self._dropped, self._corrected = list[str](), list[str](), list[str]()

    def added_to(self, reading: Reading) -> Reading:
        if "restart" in self._tagged.signals:
            self._edits.withdrawals.append(Withdraw())
        for span in self._tagged.spans:
            self._read(span, self._tagged.words_of(span))
        edits = self._edits.in_order
        return replace(
            reading,
            act="request" if edits else reading.act,
            edits=edits,
            unmet=tuple(dict.fromkeys([*reading.unmet, *self._edits.unmet])),
            subjects=tuple(dict.fromkeys(self._subjects)),
            dropped_subjects=tuple(self._dropped),
            occasions=tuple(map(self._tagged.words_of, self._tagged.of_kind("occasion"))),
            people=tuple(dict.fromkeys(self._people)),
            corrected=tuple(self._corrected),
        )

    def _read(self, span: Span, words: str) -> None:
        match span.kind, span.role:
            case "name", "named":
                self._people.append(self._message.person(span))
            case "name", "claim":
                self._claim(span, words)
            case "name" | "person", "want" | "or" | "refuse" | "drop":
                self._name(span, words)
            case "value" | "subject", _:
                self._value(span, words)
            case "period", "drop":
                self._withdraw(YEAR, words)
            case "period", _ if not self._is_spelt_out(span):
                self._period(span, words)
            case "amount", _:
                self._amount(span, words)
            case "audience", _:
                self._audience(span, words)
            case "attribute", "same" | "other" if not self._claims(span):
                self._note_a_hop(span, words, options_of_a_hop(span, self._message))
            case "attribute", "any":
                attribute = attribute_for(words, span.relation, self._lexicon)
                self._withdraw(attribute or span.relation or name_for(words), words)

    def _withdraw(self, attribute: str, words: str) -> None:
        self._edits.withdrawals.append(Withdraw(attribute, words=words))

    def _name(self, span: Span, words: str) -> None:
        if not (people := self._message.people_of(span)):
            reason = "it is not clear who is meant"
            self._edits.note(span, words, Unmet(words, Cause.NOT_UNDERSTOOD, reason, span.kind))
            return
        self._people += people
        # Who wants nothing with someone wants nothing by them either.
        if span.role in ("refuse", "drop") and span.relation in (None, CAST, MAKER):
            people = [Person(name, tuple(self._lexicon.name(name))) for name, _ in people]
        self._note_people(span, words, people)

    def _note_people(self, span: Span, words: str, people: list[Person]) -> None:
        if facts := [fact for person in people for fact in person.facts]:
            self._edits.note(span, words, [facts])
            return
        name, role, cause = people[-1].name, span.relation, Cause.UNKNOWN_NAME
        relations = self._lexicon.relations_of(role)
        if (role not in (None, MAKER) and not relations) or not self._lexicon.credits:
            cause, reason = Cause.NO_ATTRIBUTE, f"names no {role or 'people'} for any item"
        elif roles := [fact.relation for fact in self._lexicon.name(name)]:
            reason = f"has {name} only as {listed(roles)}"
        else:
            reason = f"does not name {name}"
        unmet = Unmet(name, cause, f"the catalogue {reason}", "name", next(iter(relations), role))
        self._edits.note(span, words, unmet)

    def _claims(self, span: Span) -> list[Span]:
        claims = (each for each in self._tagged.spans if each.role == "claim")
        return [each for each in claims if each.relation == span.relation and span.role != "other"]

    def _claim(self, span: Span, words: str) -> None:
        """Check the names that a text gives a title. If it has others, those are wanted instead."""
        if span != (spans := self._claims(span))[0]:
            return
        claimed = list(dict.fromkeys(map(self._message.person, spans)))
        if not (hop := hop_against(claimed, span, self._message)):
            self._people += claimed
            self._note_people(span, words, claimed)
            return
        found = hop.options()
        self._corrected += [] if isinstance(found, Unmet) else [name for name, _ in claimed]
        self._note_a_hop(span, words, found)

    def _note_a_hop(self, span: Span, words: str, found: list[Option] | Unmet) -> None:
        self._edits.note(span, words, found if isinstance(found, Unmet) else [found])
        facts = [] if isinstance(found, Unmet) else sorted(f for f in found if isinstance(f, Fact))
        self._people += [
            Person(f.value, (f,)) for f in facts if f.relation in self._lexicon.credits
        ]

    def _value(self, span: Span, words: str) -> None:
        """Read a value or a subject. Which of the two it is depends on the catalogue."""
        groups, left = self._lexicon.values_of(self._tagged.text, span.start, span.end, span.kind)
        if not groups:
            self._subject(span, words)
            return
        asked = self._context.asked
        groups = [[fact for fact in group if fact.relation == asked] or group for group in groups]
        self._edits.note(span, words, groups)
        if left and span.role in ("want", "or"):  # As "dark" is left of "dark comedy".
            self._subject(replace(span, kind="subject"), left)

    def _subject(self, span: Span, words: str) -> None:
        undescribed = self._not_described(span, words)
        if span.role in ("refuse", "drop"):
            self._dropped.append(words)
            self._edits.note(span, words, undescribed or [[Fact(SUBJECT, words.lower())]])
            return
        self._subjects += [] if undescribed else [words]
        if span.kind == "value":
            reason = f"the catalogue lists nothing under “{words}”"
            self._edits.note(span, words, Unmet(words, Cause.UNKNOWN_VALUE, reason, span.kind))
        elif undescribed:
            self._edits.report(replace(undescribed, is_essential=False))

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

    def _is_spelt_out(self, span: Span) -> bool:
        """Whether a vague period only leads up to the years meant, as in "older, like the 80s"."""
        wanted = [s for s in self._tagged.of_kind("period") if s.role == "want"]
        if span not in wanted or any(dates_in(self._tagged.words_of(span))):
            return False
        dated = (period_of(self._tagged.words_of(each), ()) for each in wanted)
        return any(period and period.is_closed for period in dated)

    def _period(self, span: Span, words: str) -> None:
        years, year_of = self._index.catalog.sorted_years, self._index.catalog.year_of
        compared = [year_of[item] for item in self._message.compared if item in year_of]
        period = period_of(words, years, compared)
        has_a_hop = any((s.role, s.relation) == ("same", YEAR) for s in self._tagged.spans)
        if not years:
            unmet = Unmet(words, Cause.NO_ATTRIBUTE, "the catalogue gives no years", "period", YEAR)
            self._edits.note(span, words, unmet)
        elif not period:
            reason = "it is not clear which years are meant"
            self._edits.note(
                span, words, Unmet(words, Cause.NOT_UNDERSTOOD, reason, "period", YEAR)
            )
        elif has_a_hop and period.is_closed:
            # "Jaws is from the 90s. More from its decade?" makes a claim, and no second wish.
            self._corrected += [] if any(map(period.holds, compared)) else [period.value]
        else:
            is_turned = span.role == "refuse" and re.match(rf"(?:too|{NOT})\b", words.lower())
            self._edits.note(replace(span, role="want") if is_turned else span, words, [[period]])

    def _amount(self, span: Span, words: str) -> None:
        amount, of = Amount.parse(words), self._message.attribute_of(span)
        attributes = attributes_for(amount, of, self._context, self._lexicon)
        if span.role == "drop":
            for attribute in attributes or [name_for(of or words)]:
                self._withdraw(attribute, words)
        elif not (attributes or amount.measures) and any(dates_in(words)):
            self._period(replace(span, kind="period"), words)
        else:
            lost_not = _NOT_EARLIER if amount.direction > 0 and amount.numbers else _NOT_BEFORE
            if lost_not.search(self._message.plain_words_before(span)) and not amount.is_negated:
                words = f"not {words}"
            compared, peers = self._message.compared, self._message.peers
            found = range_for(words, of, attributes, compared, peers, self._index)
            self._edits.note(span, words, found if isinstance(found, Unmet) else [[found]])

    def _audience(self, span: Span, words: str) -> None:
        alike = (each for each in self._tagged.of_kind("audience") if each.role == span.role)
        whom = " and ".join(map(self._tagged.words_of, alike))
        reason = "the catalogue does not say what suits that age"
        unmet = Unmet(words, Cause.NO_ATTRIBUTE, reason, "audience", AUDIENCE)
        if span.role != "want" or is_an_adult(whom):
            self._withdraw(AUDIENCE, words)
            if span.role == "refuse":
                kinds = kinds_for(whom, self._index)
                self._edits.note(span, words, [kinds] if kinds else unmet)
        elif condition := suiting(whom, self._index):
            self._edits.limits.append(Replace(condition, words))
            # "A family film" asks for that genre too, beside an age rating.
            genres, _ = self._lexicon.values_of(self._tagged.text, span.start, span.end, span.kind)
            self._edits.note(span, words, genres)
        else:
            self._edits.report(unmet)
