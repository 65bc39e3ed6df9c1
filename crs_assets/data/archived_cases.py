"""Joins a study's cases to those that He et al.'s models answered, for the key `archived_cases`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import polars as pl
from rapidfuzz import fuzz

from crs_assets.catalog.items import Catalog
from crs_assets.core.readers.records import Record
from crs_assets.core.settings.fields import Locate
from crs_assets.data.datasets.case_rows import DIALOGUE_ID, context_messages
from crs_assets.data.datasets.entity_files import entity_names
from crs_assets.data.datasets.he2023 import EARLIER, read_cases
from crs_assets.errors import InputError
from crs_assets.study.components.queries import Row
from crs_assets.study.sections import ArchivedCases
from crs_assets.text.nearest_names import items_by_name, name_key

_LEAST_SIMILARITY = 95
"""How alike, in per cent, the letters of two copies of a conversation must be."""


@dataclass(frozen=True)
class ArchivedCase:
    """One case of the archive. Its films are given by the `name_key` of their entities."""

    dialogue_id: str
    messages: Sequence[Row]
    targets: Sequence[str]
    """The targets, in the order of the archive's results. Empty if `entities` is not given."""
    named: frozenset[str]


def read_archived_cases(spec: ArchivedCases, locate: Locate) -> list[ArchivedCase]:
    records = read_cases(path := locate(spec.file))
    if spec.first and spec.first > len(records):
        raise InputError(f"{path} has only {len(records):,} cases. Lower `archived_cases.first`.")
    names = entity_names(locate(spec.entities)) if spec.entities else {}
    return [
        ArchivedCase(
            record.id(*DIALOGUE_ID),
            context_messages(record),
            _keys(record, "rec", names),
            frozenset(_keys(record, EARLIER, names)),
        )
        for record in records[: spec.first]
    ]


def _keys(record: Record, field: str, names: Mapping[str, str]) -> list[str]:
    entities = record.ids(field) if names else []
    for entity in (entity for entity in entities if entity not in names):
        raise record.error(f"`{field}` has {entity[:40]}, which `archived_cases.entities` lacks.")
    return [name_key(names[entity]) for entity in entities]


def shared_cases(
    cases: pl.DataFrame,
    archived: Sequence[ArchivedCase],
    dialogue_ids: Sequence[str],
    catalog: Catalog,
) -> pl.DataFrame:
    """Keep the cases that the archive has too, and give each its `archived_index`.

    `dialogue_ids` are those of all test dialogues, in order.
    """
    known, items = set(dialogue_ids), items_by_name(catalog)
    at_turn: dict[tuple[str, int], list[int]] = defaultdict(list)
    for index, theirs in enumerate(archived):
        own_id = _own_id(theirs.dialogue_id, dialogue_ids, known)
        at_turn[own_id, _n_turns(theirs.messages)].append(index)
    indexes, times_met = list[int | None](), Counter[tuple[str, int]]()
    for ours in cases.iter_rows(named=True):
        # A request on Reddit can have several replies, each of which is a case of the same turn.
        turn = ours["dialogue_id"], _n_turns(ours["messages"])
        found = at_turn[turn][times_met[turn] :][:1]
        times_met[turn] += 1
        is_shared = found and _is_the_same(ours, archived[found[0]], items, catalog)
        indexes.append(found[0] if is_shared else None)
    shared = cases.with_columns(archived_index=pl.Series(indexes, dtype=pl.Int64))
    if (shared := shared.drop_nulls("archived_index")).is_empty():
        raise InputError(
            "No case of the dataset is among `archived_cases`. For other dialogues, remove that "
            "key and the models that need it."
        )
    return shared.with_columns(case_index=pl.int_range(pl.len()))


def _own_id(written: str, dialogue_ids: Sequence[str], known: set[str]) -> str:
    """Find the dialogue `test_N`. N is its id in ReDial, and its place in the file in INSPIRED."""
    if written in known:
        return written
    number = written.removeprefix("test_")
    is_a_place = number not in known and number.isdecimal() and int(number) < len(dialogue_ids)
    return dialogue_ids[int(number)] if is_a_place else number


def _n_turns(messages: Iterable[Row]) -> int:
    return len(list(groupby(message["role"] for message in messages)))


def _is_the_same(
    ours: Row, theirs: ArchivedCase, items: Mapping[str, list[str]], catalog: Catalog
) -> bool:
    """Whether two cases have the same words and, if the archive's are known, the same targets."""
    if fuzz.ratio(_letters(ours["messages"]), _letters(theirs.messages)) < _LEAST_SIMILARITY:
        return False
    if not theirs.targets:
        return True
    # The archive scores by name, so a target with a namesake would be easier for its models.
    if any(len(items.get(key, ())) != 1 for key in theirs.targets):
        return False
    named = {catalog.scored_as[item] for item in ours["mentioned"]}
    targets = {catalog.scored_as[item] for item in ours["targets"]}
    repeats = {items[key][0]: key in theirs.named for key in theirs.targets}
    return repeats == {item: item in named for item in targets}


def _letters(messages: Iterable[Row]) -> str:
    """Join the messages' letters. Digits are left out, as copies differ in the years of titles."""
    text = "".join(message["content"] for message in messages).replace("QUOTATION_MARK", "")
    return re.sub(r"[\W\d_]", "", text.lower())
