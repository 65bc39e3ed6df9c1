"""Puts a request into words, from templates."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from random import Random
from typing import Any
from urllib.parse import unquote

import yaml

from crs_assets.catalog.graph import DECADE
from crs_assets.catalog.items import Catalog
from crs_assets.catalog.roles import kind_among
from crs_assets.catalog.titles import listed, split_year
from crs_assets.requests.draft import Condition, RequestDraft
from crs_assets.text.title_names import name_of

_TASTES = {
    "Action": "explosive chases",
    "Adventure": "far-off quests",
    "Animation": "cartoon worlds",
    "Children's": "fun for kids",
    "Comedy": "laughs",
    "Crime": "gangsters",
    "Drama": "serious human stories",
    "Horror": "scares",
    "Musical": "singing",
    "Mystery": "whodunit puzzles",
    "Romance": "love stories",
    "Sci-Fi": "futuristic worlds",
    "Thriller": "suspense",
    "War": "battlefields",
}
_WITHOUT_A_JOB = {
    "none": "has no job",
    "other": "has an unusual job",
    "retired": "is retired",
    **{name: f"is a {name}" for name in ("student", "homemaker")},
    **{name: f"works in {name}" for name in ("entertainment", "healthcare", "marketing")},
}


@dataclass(frozen=True)
class TemplateWording:
    """Puts a request about films into one sentence, from a file of templates."""

    templates: str
    catalog: Catalog

    def text(self, draft: RequestDraft, random: Random) -> str:
        said = partial(self._said, random)

        def fragment(condition: Condition) -> str:
            if condition.via:
                return said("hop", condition.hop, **self._films(condition, random))
            return said("stated", condition.fact.relation, value=stated(condition))

        first, *others = conditions = list(draft.conditions)
        if draft.kind == "demographic":
            return said("demographic", person=described_person(conditions))
        if draft.kind == "interest":
            tastes = listed([_TASTES.get(c.fact.value, stated(c)) for c in conditions])
            return said("interest", tastes=f"films {'that mix' if others else 'full of'} {tastes}")
        if first.claimed:
            claim = said("mistaken", first.hop, wrong=first.claimed, **self._films(first, random))
            more = [said("also", conditions=listed(list(map(fragment, others))))] if others else []
            return " ".join([claim if claim[-1] in ".!?" else f"{claim}.", *more])
        random.shuffle(conditions)
        return said("frames", conditions=listed(list(map(fragment, conditions))))

    def _said(self, random: Random, *keys: str, **slots: str) -> str:
        choices = self._templates[keys[0]][keys[1]] if keys[1:] else self._templates[keys[0]]
        return str(random.choice(choices).format(**slots))

    def _films(self, condition: Condition, random: Random) -> dict[str, str]:
        """Write the titles through which a condition is given.

        A title without namesakes loses its year half of the time, and always if the condition is a
        decade.
        """
        titles = []
        for title in map(self.catalog.title, condition.via):
            bare = split_year(title)[0]
            drops_year = condition.fact.relation == DECADE or random.random() < 0.5
            titles.append(bare if drops_year and self._namesakes[name_of(bare)] == 1 else title)
        return dict(zip(("film", "other"), map(unquote, titles), strict=False))

    @cached_property
    def _namesakes(self) -> Counter[str]:
        return Counter(name_of(split_year(title)[0]) for title in self.catalog.titles)

    @cached_property
    def _templates(self) -> Any:
        return yaml.safe_load(templates_file(self.templates).read_bytes())


def templates_file(name: str) -> Path:
    return Path(__file__).with_name("wordings") / f"{name}.yaml"


def stated(condition: Condition) -> str:
    relation, value = condition.fact
    return value.lower() if kind_among([relation]) else value


def described_person(conditions: Iterable[Condition]) -> str:
    facts = dict(condition.fact for condition in conditions)
    words = ["a", facts.get("gender", "person")]
    words += ["aged", facts["age"]] if "age" in facts else []
    if job := facts.get("occupation"):
        article = "an" if job[0] in "aeiou" else "a"
        words += ["who", _WITHOUT_A_JOB.get(job, f"works as {article} {job}")]
    return " ".join(words)


_PAST_TENSES = {"film": "watched", "movie": "watched", "book": "read"}


@dataclass(frozen=True)
class NaturalWording(TemplateWording):
    """Puts a request into several chatty sentences, for any relation and any kind of item."""

    item_word: str

    def text(self, draft: RequestDraft, random: Random) -> str:
        word = self.item_word
        words = {"item": word, "items": f"{word}s", "tried": _PAST_TENSES.get(word, "tried")}

        used: set[str] = set()

        def sentence(section: str, condition: Condition) -> str:
            relation, titles = condition.fact.relation, self._films(condition, random).values()
            slots = dict(zip(("first", "second"), titles, strict=False)) | words
            slots.update(relation=relation, value=stated(condition), wrong=condition.claimed or "")
            templates = self._templates[section].get(relation, self._templates[section]["other"])
            template = random.choice([choice for choice in templates if choice not in used])
            used.add(template)
            return str(template.format(**slots))

        def sometimes(section: str) -> list[str]:
            return [self._said(random, section, **words)] if random.random() < 0.5 else []

        first, *others = draft.conditions
        if draft.kind == "demographic":
            person = described_person(draft.conditions)
            return self._said(random, "demographic", person=person, **words)
        if draft.kind == "interest":
            tastes = listed(list(map(stated, draft.conditions)))
            return self._said(random, "interest", tastes=tastes, **words)
        section = "mistaken" if first.claimed else ("stated", "single", "shared")[len(first.via)]
        wishes = [sentence(section, first), *(sentence("further", other) for other in others)]
        return " ".join([*sometimes("openings"), *wishes, *sometimes("closings")])
