"""How well the chat understands real people's messages, from CRSArena-Dial (Bernard et al., 2025).

`understanding_labels.jsonl` is model-labelled. An id is a conversation's place in the corpus's
file, and the message's place in that.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple
from unittest.mock import patch

from benchmarks.measuring import Figure
from crs_assets import open_study
from crs_assets.catalog.graph import GENRE
from crs_assets.conversation.pipeline.interfaces import Reading
from crs_assets.conversation.pipeline.knowledge import Knowledge
from crs_assets.conversation.pipeline.pipeline import knowledge_of
from crs_assets.conversation.pipeline.understanding.by_classifier import ClassifierUnderstanding
from crs_assets.conversation.pipeline.understanding.state import Tracker
from crs_assets.conversation.section import Arguments
from crs_assets.pipelines import load_pipeline
from crs_assets.text.constraints import PEOPLE, YEARS, Period, family_of
from crs_assets.text.linking import linker_of
from crs_assets.text.title_names import letters_of, name_of

CORPUS = "crsarena-dial/crs_arena_dial_open.json"
_STUDY = "{name: quick, extends: redial_turns, pipelines: {talk: {recommender: pop}}}"
_ROLES = {"USER": "user", "AGENT": "assistant"}
Label = dict[str, Any]


class Mistake(NamedTuple):
    what: str
    is_false: bool = False
    """Whether a title or a constraint was found that is not there, and not just missed."""


def understanding(folder: Path) -> Iterator[Figure]:
    if not (corpus := Path(os.environ.get("CRS_SOURCES", ""), CORPUS)).is_file():
        print(f"understanding: skipped, since CRS_SOURCES has no {CORPUS}")
        return
    (file := folder / "quick.yaml").write_text(_STUDY)
    with patch.dict(os.environ, CRS_HOME=str(folder)):
        open_study(file).run(select=["pipelines"])
        knowledge = knowledge_of(load_pipeline(folder / "models/quick/pipelines/talk"))
        found = [own for _, own in judged(corpus, "test", knowledge)]
    right, false = (
        mean(not own for own in found),
        mean(any(m.is_false for m in own) for own in found),
    )
    yield Figure(f"share of {len(found)} real messages read rightly", right, "", at_least=0.875)
    yield Figure("  against the aim", right, "", at_least=0.9)
    yield Figure("  with a false title or constraint", false, "", at_most=0.03)


def judged(corpus: Path, part: str, knowledge: Knowledge) -> Iterator[tuple[str, list[Mistake]]]:
    """Yield each message of one part of the labels, with the mistakes in its reading."""
    talks = [each["conversation"] for each in json.loads(corpus.read_bytes())]
    tracker = Tracker(ClassifierUnderstanding(knowledge), knowledge, Arguments())
    lines = Path(__file__).with_name("understanding_labels.jsonl").read_text().splitlines()
    for label in (label for label in map(json.loads, lines) if label["part"] == part):
        talk, place = map(int, label["id"].split(":"))
        said = talks[talk][: place + 1]
        messages = [{"role": _ROLES[m["participant"]], "content": m["utterance"]} for m in said]
        reading = tracker.state_after(messages).reading
        mistakes = [*_of_the_act(reading, label), *_of_titles(reading, label, knowledge)]
        yield (
            said[-1]["utterance"],
            [*mistakes, *_of_names(reading, label), *_of_years(reading, label)],
        )


def _of_the_act(reading: Reading, label: Label) -> Iterator[Mistake]:
    if reading.act not in label["acts"]:
        yield Mistake(f"{reading.act} for {label['acts']}")
    elif reading.act == "question" and {*label.get("topic", ["other"])}.isdisjoint(reading.topics):
        yield Mistake(f"asks {[*map(str, reading.topics)]} for {label.get('topic')}")


def _of_titles(reading: Reading, label: Label, knowledge: Knowledge) -> Iterator[Mistake]:
    unexplained, n_lacking = dict(reading.named), 0
    for title in label.get("titles", []):
        items, attitude = _items_for(title, knowledge), title.get("attitude", "neutral")
        found = [reading.named[item] for item in items.intersection(reading.named)]
        unexplained = {item: value for item, value in unexplained.items() if item not in items}
        n_lacking += not items or bool(title.get("optional"))
        is_needed = bool(items) or attitude != "neutral" or reading.act == "question"
        if title.get("optional"):
            continue
        if is_needed and not (found if items else reading.unknown_titles):
            yield Mistake(f"missed {title['title']}{'' if items else ', which is lacking'}")
        elif found and attitude not in _attitudes_for(found[0]):
            yield Mistake(f"{found[0]} for {attitude} of {title['title']}")
    yield from (Mistake(f"false {knowledge.catalog.title(item)}", True) for item in unexplained)
    if len(reading.unknown_titles) > n_lacking:
        yield Mistake(f"falsely lacking {reading.unknown_titles}", True)


def _attitudes_for(value: int | None) -> tuple[str, ...]:
    """The labels that an attitude fits. A title without an opinion is taken as liked by default."""
    if value is None:
        return "like", "neutral"
    return ("like",) if value > 0 else ("dislike",) if value < 0 else ("neutral",)


def _items_for(title: Label, knowledge: Knowledge) -> set[str]:
    """The items that a labelled title may be: for a series, any whose name holds the series'."""
    linker, catalog = linker_of(knowledge.catalog), knowledge.catalog
    items = linker.link(title["title"], str(title.get("year") or "")).items
    found = set(items).union(*(knowledge.finder.duplicates_of(catalog.title(i)) for i in items))
    if title.get("series"):
        series = letters_of(name_of(title["title"].partition(":")[0]))
        found |= {i for i, own in linker.names.items() if own and series in letters_of(own[0][0])}
    return found


def _of_names(reading: Reading, label: Label) -> Iterator[Mistake]:
    signed = {"+": reading.constraints.wanted_facts, "-": reading.constraints.refused}
    for family, key in ((GENRE, "genres"), (PEOPLE, "people")):
        found = {
            sign + name_of(fact.value)
            for sign, facts in signed.items()
            for fact in facts
            if family_of(fact) == family
        }
        verbs = {"+": "want", "-": "refuse"}
        needed = {s + name_of(name) for s in verbs for name in label.get(f"{verbs[s]}_{key}", [])}
        optional = {
            ("-" if name[0] == "-" else "+") + name_of(name.lstrip("+-"))
            for name in label.get(f"optional_{key}", [])
        }
        yield from (Mistake(f"missed {name}") for name in needed - found)
        yield from (Mistake(f"false {name}", True) for name in found - needed - optional)


def _of_years(reading: Reading, label: Label) -> Iterator[Mistake]:
    def periods(facts: Any) -> Iterator[Period]:
        for fact in (fact for fact in facts if family_of(fact) == YEARS):
            first = fact.value.removesuffix("s")
            yield Period.parse(
                fact.value if fact.relation == YEARS else f"{first}-{int(first) + 9}"
            )

    wanted, meant = list(periods(reading.constraints.wanted_facts)), label.get("years")
    # To refuse old ones is to ask for newer ones.
    found = wanted or [Period(p.last, p.first) for p in periods(reading.constraints.refused)]
    if not found:
        yield from [Mistake(f"missed {meant}")] * bool(meant and not label.get("years_optional"))
    elif not meant or not _is_that_period(found, meant):
        yield Mistake(f"false {found} for {meant}", True)


def _is_that_period(found: list[Period], meant: Any) -> bool:
    first, last = min(p.first or 0 for p in found), max(p.last or 9999 for p in found)
    if isinstance(meant, str):
        return (first > 0, last < 9999) == (meant == "newer", meant == "older")
    return abs(first - (meant[0] or 0)) <= 1 and abs(last - (meant[1] or 9999)) <= 1
