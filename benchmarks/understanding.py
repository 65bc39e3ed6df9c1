"""How well the chat understands real people's messages, from CRSArena-Eval (Joko and Hasibi, 2026).

`eval_message_labels.jsonl` is model-labelled. An id is a conversation's place in the corpus's file,
and the message's place in that. Develop on the part `validation`, and never on `test`.
"""

import json
import os
from collections.abc import Iterator, Sequence
from math import isfinite
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple
from unittest.mock import patch

from benchmarks.measuring import Figure
from crs_assets import open_study
from crs_assets.catalog.graph import GENRE
from crs_assets.conversation.pipeline.knowledge import Knowledge
from crs_assets.conversation.pipeline.pipeline import knowledge_of
from crs_assets.conversation.pipeline.understanding.state import TaggerUnderstanding, Tracker
from crs_assets.conversation.section import Arguments
from crs_assets.pipelines import load_pipeline
from crs_assets.text.linking import linker_of
from crs_assets.text.title_names import letters_of, name_of
from crs_assets.text.wishes.conditions import SUBJECT, YEAR, Range
from crs_assets.text.wishes.reading import Reading

CORPUS = "face/crs_arena_eval.json"
LABELS = Path(__file__).with_name("eval_message_labels.jsonl")
_STUDY = "{name: quick, extends: redial_turns, pipelines: {talk: {recommender: pop}}}"
_ROLES = {"USER": "user", "ASST": "assistant"}
Label = dict[str, Any]
Talk = list[dict[str, str]]


class Mistake(NamedTuple):
    what: str
    is_false: bool = False
    """Whether a title or a constraint was found that is not there, and not just missed."""
    is_unscored: bool = False
    """Whether it is a wish that the labels cannot confirm. Only the strict figures count it.

    Those are a name that the catalogue lacks, such as a studio's, and an amount or a refused
    subject in a message that is labelled as having one.
    """


def understanding(folder: Path) -> Iterator[Figure]:
    if not (corpus := Path(os.environ.get("CRS_SOURCES", ""), CORPUS)).is_file():
        print(f"understanding: skipped, since CRS_SOURCES has no {CORPUS}")
        return
    (file := folder / "quick.yaml").write_text(_STUDY)
    with patch.dict(os.environ, CRS_HOME=str(folder)):
        open_study(file).run(select=["pipelines"])
        knowledge = knowledge_of(load_pipeline(folder / "models/quick/pipelines/talk"))
        found = [own for _, own in judged(talks_in(corpus), "test", knowledge)]
    scored = [[each for each in own if not each.is_unscored] for own in found]
    right, false = _shares(scored)
    yield Figure(f"share of {len(found)} real messages read rightly", right, "", at_least=0.92)
    yield Figure("  with a false title or condition", false, "", at_most=0.02)
    right, false = _shares(found)
    yield Figure("  read rightly, if all that the labels cannot confirm is false", right, "")
    yield Figure("  with a false title or condition, likewise", false, "")


def _shares(mistakes: Sequence[Sequence[Mistake]]) -> tuple[float, float]:
    """Give the share of messages without a mistake, and that with a false title or condition."""
    is_false = (any(each.is_false for each in own) for own in mistakes)
    return mean(not own for own in mistakes), mean(is_false)


def talks_in(corpus: Path) -> list[Talk]:
    """Read the conversations as lists of messages with a `role` and `content`."""
    return [
        [{"role": _ROLES[m["role"]], "content": m["utterance"]} for m in each["dialogue"]]
        for each in json.loads(corpus.read_bytes())
    ]


def judged(
    talks: Sequence[Talk], part: str, knowledge: Knowledge
) -> Iterator[tuple[str, list[Mistake]]]:
    """Yield each message of one part with its mistakes, unless it repeats one of development."""
    tracker = Tracker(TaggerUnderstanding(knowledge), knowledge, Arguments())
    for label in map(json.loads, LABELS.read_text().splitlines()):
        if label["part"] == part and not label.get("repeats"):
            talk, place = map(int, label["id"].split(":"))
            said = talks[talk][: place + 1]
            yield (
                said[-1]["content"],
                mistakes_in(tracker.state_after(said).reading, label, knowledge),
            )


def mistakes_in(reading: Reading, label: Label, knowledge: Knowledge) -> list[Mistake]:
    return [
        *_of_the_act(reading, label),
        *_of_titles(reading, label, knowledge),
        *_of_names(reading, label),
        *_of_years(reading, label),
    ]


def _of_the_act(reading: Reading, label: Label) -> Iterator[Mistake]:
    # The labels have one topic for all that is none of the usual ones.
    topics = [*reading.topics, *(["other"] if reading.asked or not reading.topics else [])]
    if reading.act not in label["acts"]:
        yield Mistake(f"{reading.act} for {label['acts']}")
    elif reading.act == "question" and {*label.get("topic", ["other"])}.isdisjoint(topics):
        yield Mistake(f"asks {topics} for {label.get('topic')}")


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
    """Judge genres and people. Any other condition is false, unless the label has its kind."""
    signed, unscored = {"genres": set[str](), "people": set[str]()}, set[str]()
    for condition in reading.conditions:
        for option in (option for option in condition.options if option.relation != YEAR):
            name = "+-"[condition.is_refused] + name_of(option.value)
            signed["genres" if option.relation == GENRE else "people"].add(name)
            is_an_amount = isinstance(option, Range) and "limits" in label
            if is_an_amount or (option.relation == SUBJECT and "refuse_subjects" in label):
                unscored.add(name)
    # A name counts as read even if the catalogue lacks it.
    for wish in (wish for wish in reading.unmet if wish.kind == "name"):
        signed["people"].add(name := "+-"[wish.is_refused] + name_of(wish.words))
        unscored.add(name)
    for key, found in signed.items():
        verbs = {"+": "want", "-": "refuse"}
        needed = {s + name_of(name) for s in verbs for name in label.get(f"{verbs[s]}_{key}", [])}
        optional = {
            ("-" if name[0] == "-" else "+") + name_of(name.lstrip("+-"))
            for name in label.get(f"optional_{key}", [])
        }
        yield from (Mistake(f"missed {name}") for name in needed - found)
        for name in found - needed - optional:
            yield Mistake(f"false {name}", is_false=True, is_unscored=name in unscored)


def _of_years(reading: Reading, label: Label) -> Iterator[Mistake]:
    def periods(is_refused: bool) -> list[Range]:
        conditions = (each for each in reading.conditions if each.is_refused == is_refused)
        options = (option for each in conditions for option in each.options)
        return [each for each in options if isinstance(each, Range) and each.relation == YEAR]

    # To refuse old ones is to ask for newer ones.
    turned = [(_end(p.high, 0), _end(p.low, 9999)) for p in periods(is_refused=True)]
    found = [(_end(p.low, 0), _end(p.high, 9999)) for p in periods(is_refused=False)] or turned
    meant = label.get("years")
    if not found:
        yield from [Mistake(f"missed {meant}")] * bool(meant and not label.get("years_optional"))
    elif not meant or not _is_that_period(found, meant):
        yield Mistake(f"false {found} for {meant}", True)


def _end(year: float, if_open: int) -> int:
    return int(year) if isfinite(year) else if_open


def _is_that_period(found: list[tuple[int, int]], meant: Any) -> bool:
    first, last = min(first for first, _ in found), max(last for _, last in found)
    if isinstance(meant, str):
        return (first > 0, last < 9999) == (meant == "newer", meant == "older")
    return abs(first - (meant[0] or 0)) <= 1 and abs(last - (meant[1] or 9999)) <= 1
