"""How well the graph retriever reads RecBench+'s own requests (Huang et al.).

`real_request_labels.jsonl` is model-labelled. It records what each text says, and the graph then
tells what that comes to. Develop on the parts `development` and `validation`, and never on `test`.
"""

import json
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from benchmarks.measuring import Figure, crs
from crs_assets.catalog.graph import DECADE, Fact
from crs_assets.catalog.titles import split_year
from crs_assets.core.storage.home import Home
from crs_assets.runs.graph import builder_of
from crs_assets.study.loading import load_study
from crs_assets.text.linking import linker_of
from crs_assets.text.title_names import spelling_key
from crs_assets.text.wishes.conditions import YEAR
from crs_assets.text.wishes.reader import READER, WishReader

CORPUS = "recbench-plus/requests-sample.jsonl"
LABELS = Path(__file__).with_name("real_request_labels.jsonl")
STUDIES = {"movie": "requests_films", "book": "requests_books"}
Label = dict[str, Any]
Group = frozenset[tuple[str, str]]


class Expected(NamedTuple):
    """What one labelled condition comes to."""

    readings: list[Group]
    """Any one of these is right."""
    is_answerable: bool = True
    is_optional: bool = False
    is_uncheckable: bool = False
    """Whether it is a claim about titles of which the graph knows nothing."""


class Verdict(NamedTuple):
    is_answerable: bool
    """Whether the catalogue has the titles, the relations and the values that it takes."""
    is_right: bool
    is_false: bool
    """Whether a condition was read that the text does not set, or that the graph contradicts."""
    believes: bool
    """Whether a misinformed request's claim was taken as it is, for lack of the title's facts."""
    is_reported: bool
    """Whether the retriever says that it cannot read or meet the request."""


def real_requests(folder: Path) -> Iterator[Figure]:
    if not (corpus := Path(os.environ.get("CRS_SOURCES", ""), CORPUS)).is_file():
        print(f"real_requests: skipped, since CRS_SOURCES has no {CORPUS}")
        return
    for study in STUDIES.values():
        crs("run", study, "--select", "knowledge_graph,interactions", CRS_HOME=str(folder))
    readers = readers_in(Home(folder))
    verdicts = [judge(text, label, readers) for text, label in labelled(corpus, "test")]
    right = [each.is_right for each in verdicts if each.is_answerable]
    yield Figure(
        f"share of {len(right)} answerable requests read rightly", mean(right), "", at_least=0.93
    )
    false = mean(each.is_false for each in verdicts)
    yield Figure(f"share of all {len(verdicts)} with a false condition", false, "", at_most=0.03)
    yield Figure(
        "  that believe a claim which cannot be checked", mean(e.believes for e in verdicts), ""
    )


def readers_in(home: Home) -> dict[str, WishReader]:
    builders = {domain: builder_of(load_study(name), home) for domain, name in STUDIES.items()}
    return {domain: builder.get(READER) for domain, builder in builders.items()}


def labelled(corpus: Path, part: str) -> Iterator[tuple[str, Label]]:
    rows = map(json.loads, corpus.read_text().splitlines())
    texts = {(row["domain"], row["kind"], row["id"]): row["text"] for row in rows}
    for label in map(json.loads, LABELS.read_text().splitlines()):
        if label["part"] == part:
            yield texts[label["domain"], label["kind"], label["id"]], label


def judge(text: str, label: Label, readers: dict[str, WishReader]) -> Verdict:
    reader = readers[label["domain"]]
    reading, expected = reader.read(text), expectations(label, reader)
    conditions = reading.conditions
    wanted = [condition for condition in conditions if not condition.is_refused]
    read = {group_of(each.options) for each in wanted if reader.index.meeting([each])}
    allowed = {group for each in expected for group in each.readings}
    refuses = len(wanted) < len(conditions) or any(wish.is_refused for wish in reading.unmet)
    is_false = bool(read - allowed or refuses)
    needed = [each for each in expected if not each.is_optional]
    has_all = all(read.intersection(each.readings) for each in needed)
    is_whole = not any(wish.is_essential for wish in reading.unmet) and len(read) == len(wanted)
    return Verdict(
        is_answerable=bool(needed) and all(each.is_answerable for each in needed),
        is_right=has_all and is_whole and not is_false,
        is_false=is_false,
        believes=label["kind"] == "misinformed"
        and any(each.is_uncheckable and read.intersection(each.readings) for each in expected),
        is_reported=not (is_whole and conditions),
    )


def group_of(facts: Any) -> Group:
    """Make facts comparable: names in any spelling, and any period as much as another."""
    return frozenset(
        (YEAR, "")
        if fact.relation in (YEAR, "years", DECADE)
        else (fact.relation, spelling_key(fact.value))
        for fact in facts
    )


def expectations(label: Label, reader: WishReader) -> list[Expected]:
    films = [_linked(title, reader) for title in label.get("titles", ())]
    known = _known(reader)
    return [
        _expected(each, films, known, reader)._replace(is_optional=bool(each.get("optional")))
        for each in label.get("conditions", ())
    ]


def _linked(title: str, reader: WishReader) -> str | None:
    """Link a title, without an edition or a second title in brackets."""
    name, year = split_year(re.sub(r" ?\((?!\d{4}\))[^()]*\)", "", title))
    return next(iter(linker_of(reader.index.catalog).link(name, str(year or "")).items), None)


@cache
def _known(reader: WishReader) -> Group:
    return group_of(reader.index.graph.items)


def _expected(
    condition: Label, films: list[str | None], known: Group, reader: WishReader
) -> Expected:
    relation = "producer" if condition["relation"] == "company" else condition["relation"]
    stated = group_of(Fact(relation, value) for value in condition.get("values", ()))
    if not (via := [films[at] for at in condition.get("via", ())]):
        is_there = condition["relation"] != "company" and bool(stated & known)
        return Expected([stated, stated & known], is_there)

    def values_of(items: list[str | None]) -> list[Group]:
        lists = (reader.index.graph.values_of(item, relation) if item else [] for item in items)
        return [group_of(Fact(relation, value) for value in own) for own in lists]

    if any(stated & own for own in values_of(via)):
        return Expected([stated, stated & known])
    if stated and not any(values_of(via)):
        return Expected([stated, stated & known], is_answerable=False, is_uncheckable=True)
    is_answerable = all(values_of(via))
    shared = [
        frozenset.intersection(*own) for s in (via, films) if (own := [*filter(None, values_of(s))])
    ]
    return Expected(shared, is_answerable and bool(shared and shared[0]))
