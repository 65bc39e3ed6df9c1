"""Puts a request into several chatty sentences, for any relation and any kind of item."""

from dataclasses import dataclass
from random import Random

from crs_assets.catalog.titles import listed
from crs_assets.requests.draft import Condition, Draft
from crs_assets.requests.wording import Wording, described_person, stated

_PAST_TENSES = {"film": "watched", "movie": "watched", "book": "read"}


@dataclass(frozen=True)
class NaturalWording(Wording):
    item_word: str

    def text(self, draft: Draft, random: Random) -> str:
        word = self.item_word
        words = {"item": word, "items": f"{word}s", "tried": _PAST_TENSES.get(word, "tried")}

        used: set[str] = set()

        def sentence(section: str, condition: Condition) -> str:
            relation, titles = condition.fact.relation, self._films(condition, random).values()
            slots = dict(zip(("first", "second"), titles, strict=False)) | words
            slots |= {
                "relation": relation,
                "value": stated(condition),
                "wrong": condition.claimed or "",
            }
            own = self._templates[section].get(relation, self._templates[section]["other"])
            used.add(template := random.choice([each for each in own if each not in used]))
            return str(template.format(**slots))

        def sometimes(section: str) -> list[str]:
            return [self._said(random, section, **words)] if random.random() < 0.5 else []

        first, *others = draft.conditions
        if draft.kind == "demographic":
            person = described_person(dict(each.fact for each in draft.conditions))
            return self._said(random, "demographic", person=person, **words)
        if draft.kind == "interest":
            tastes = listed(list(map(stated, draft.conditions)))
            return self._said(random, "interest", tastes=tastes, **words)
        section = "mistaken" if first.claimed else ("stated", "single", "shared")[len(first.via)]
        wishes = [sentence(section, first), *(sentence("further", each) for each in others)]
        return " ".join([*sometimes("openings"), *wishes, *sometimes("closings")])
