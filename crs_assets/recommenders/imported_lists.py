"""Reads the answers or the candidates that another program has written to a file."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import polars as pl
from pydantic import Field

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.ties import TieOrder, places_by_id
from crs_assets.core.needs import LOCATE, Derived, Given, Need
from crs_assets.core.readers.layouts import run_rows
from crs_assets.core.readers.records import Record, read_records
from crs_assets.core.settings.encodings import NamesTextFiles
from crs_assets.core.settings.fields import DataFile, Locate, SourceFile, keys_among
from crs_assets.data.datasets.custom_dialogues import known_ids
from crs_assets.errors import InputError, suggestion
from crs_assets.study.components.assets import CATALOG, PROTOCOL, SCORED_DIALOGUES, TIE_ORDER
from crs_assets.study.components.component import Component
from crs_assets.study.components.queries import EvaluationProtocol, Query, trec_token

NO_ITEM = "unmatched:"
"""The prefix of the placeholder id that an exported run gives a title not in the catalogue."""
_DIALOGUE = ("dialogue_id", "query_id", "qid", "q_id", "id")
_TEXT, _LIST = ("text", "response", "answer"), ("item_ids", "items", "ids")
_ITEM = ("item_id", "docno", "doc_id", "pid", "corpus_id")
_FIELDS = (
    *("dialogue_id", "text", "item_ids", "item_id", "rank", "score", "distance"),
    *("pool", "turn", "temperature", "trial", "status", "cost"),
)
_STATUSES = ("ok", "empty", "truncated", "filtered", "cut_prompt", "failed")


class Key(NamedTuple):
    """Identifies a list in a file: its case, and perhaps a pool, a temperature and a trial."""

    case: str
    pool: str | None = None
    temperature: float | None = None
    trial: int | None = None


class ImportedList(NamedTuple):
    """One list from a file, either as text to parse or as item ids."""

    text: str | None = None
    item_ids: list[str] | None = None
    status: str | None = None
    cost: float | None = None
    has_ties: bool = False


@dataclass(frozen=True)
class ImportedLists:
    """All the lists of one file."""

    path: Path
    by_key: dict[Key, ImportedList]
    may_lack: bool

    @property
    def n_tied(self) -> int:
        return sum(listed.has_ties for listed in self.by_key.values())

    def require_pools_among(self, known: Collection[str]) -> None:
        for pool in {key.pool for key in self.by_key if key.pool} - {*known}:
            raise InputError(
                f"{self.path}: the study has no pool '{pool}'. {suggestion(pool, known)}"
            )

    def of(self, query: Query, key: Key | None = None) -> ImportedList:
        key = key or Key(query.name)
        if key in self.by_key or self.may_lack:
            return self.by_key.get(key, ImportedList(item_ids=[]))
        turn = "" if query.turn is None else f", turn {query.turn}"
        trial = "" if key.trial is None else f", trial {key.trial}"
        raise InputError(
            f"{self.path}: no line is for dialogue {query.dialogue_id}{turn}{trial}. Add one, or "
            "set `missing: empty` to count such cases as misses."
        )


class ListsFile(Component, NamesTextFiles):
    """The settings with which a model or a pool names a file of lists."""

    path: DataFile
    missing: Literal["error", "empty"] = "error"
    columns: Annotated[dict[str, str], keys_among(*_FIELDS)] = Field(default={})
    """Maps this package's field names to the column names that the file uses."""

    @property
    def lists(self) -> Need[ImportedLists]:
        """The need for the file's lists, which are read once for all cells."""
        given = [Given("path", self.path), Given("missing", self.missing)]
        columns = [Given("columns", tuple(self.columns.items()))] if self.columns else []
        return Derived(
            _read_for_study,
            LOCATE,
            *given,
            CATALOG,
            SCORED_DIALOGUES,
            PROTOCOL,
            TIE_ORDER,
            *columns,
        )


def _read_for_study(
    locate: Locate,
    file: SourceFile,
    missing: str,
    catalog: Catalog,
    dialogues: pl.DataFrame,
    protocol: EvaluationProtocol,
    ties: TieOrder | None,
    columns: tuple[tuple[str, str], ...] = (),
) -> ImportedLists:
    known = dialogues["dialogue_id"].to_list()
    may_lack = missing == "empty"
    return read_lists(
        locate(file), catalog, known, protocol.is_by_turn, may_lack, dict(columns), ties
    )


def read_lists(
    path: Path,
    catalog: Catalog,
    dialogue_ids: Collection[str],
    by_turn: bool,
    may_lack: bool,
    columns: Mapping[str, str] | None = None,
    ties: TieOrder | None = None,
) -> ImportedLists:
    """Read a file that has one record for each case, or one for each item of a case's list."""
    dialogues = {name: trec_token(id) for id in dialogue_ids for name in (trec_token(id), id)}
    spaced = {trec_token(id): id for id in catalog.position if trec_token(id) != id}
    groups: dict[Key, list[Record]] = defaultdict(list)
    required = [_DIALOGUE, (*_TEXT, *_LIST, *_ITEM)]
    for record in read_records(path, required, columns or {}, run_rows):
        condition = record.text("pool") or None, record.number("temperature")
        key = Key(_case_name(record, dialogues, by_turn), *condition, record.whole_number("trial"))
        groups[key].append(record)
    among_tied = places_by_id(ties, catalog)
    lists = {
        key: _from_items(group, catalog, spaced, among_tied)
        if _is_one_item(group[0])
        else _whole(group, catalog)
        for key, group in groups.items()
    }
    return ImportedLists(path, lists, may_lack)


def _is_one_item(record: Record) -> bool:
    """Whether a record is one item of a list, and not a whole answer that has a `doc_id`."""
    is_whole = record.has(*_TEXT, *_LIST)
    return record.has("item_id") or (record.has(*_ITEM) and not is_whole) or record.has("docno")


def _case_name(record: Record, dialogues: dict[str, str], by_turn: bool) -> str:
    dialogue, turn = record.id(*_DIALOGUE), record.whole_number("turn")
    start, _, end = dialogue.rpartition(":")
    if dialogue not in dialogues and start in dialogues and end.isdecimal():
        dialogue, turn = start, int(end)
    if dialogue not in dialogues:
        raise record.error(f"there is no dialogue '{dialogue[:80]}' in the dataset.")
    if by_turn and turn is None:
        raise record.error("under `next-turn`, add `turn`: the number of earlier messages.")
    if turn is not None and not by_turn:
        raise record.error("this is for one turn, but the study scores whole dialogues.")
    return dialogues[dialogue] + ("" if turn is None else f":{turn}")


def _whole(group: Sequence[Record], catalog: Catalog) -> ImportedList:
    record, *repeats = group
    if repeats:
        raise repeats[0].error(f"this case is also at {record.place}. Keep one.")
    status, cost = (record.text("status") or "").strip().lower() or None, record.number("cost")
    if status and status not in _STATUSES:
        raise record.error(f"`status` cannot be '{status[:40]}'. {suggestion(status, _STATUSES)}")
    if cost and cost < 0:
        raise record.error("`cost` cannot be negative.")
    texts = {str(record.value(name) or "") for name in _TEXT} - {""}
    if len(texts) > 1:
        raise record.error(f"it has more than one of {', '.join(_TEXT)}. Keep just the answer.")
    if record.ids(*_LIST) or not record.has(*_TEXT):
        return ImportedList(None, known_ids(record, catalog, *_LIST), status, cost)
    if isinstance(record.value(*_TEXT), list):
        return ImportedList("\n".join(record.texts(*_TEXT)), None, status, cost)
    return ImportedList(record.text(*_TEXT) or "", None, status, cost)


def _from_items(
    group: Sequence[Record], catalog: Catalog, spaced: dict[str, str], among_tied: dict[str, int]
) -> ImportedList:
    def item_of(record: Record) -> str:
        return spaced.get(written := record.id(*_ITEM), written)

    ordered = in_order(group, lambda record: among_tied.get(item_of(record), len(catalog.ids)))
    places: dict[str, str] = {}
    for record in ordered.records:
        item = item_of(record)
        if record.text("status") or record.text("cost"):
            raise record.error("`status` and `cost` need one record for the case, with `item_ids`.")
        if item not in catalog.position and not item.startswith(NO_ITEM):
            raise record.error(f"the id {item[:80]} is not in the catalogue.")
        if item in places:
            raise record.error(f"this case has the id {item} at {places[item]} too. Keep one.")
        places[item] = record.place
    known = [item for item in places if item in catalog.position]
    if len(known) in (0, len(places)):
        return ImportedList(item_ids=known, has_ties=ordered.has_ties)
    # Only text can keep the place of a title that is no item.
    titles = (catalog.title(item) if item in known else item for item in places)
    return ImportedList("\n".join(titles), has_ties=ordered.has_ties)


_LIKE_AN_ORDER = {
    **dict.fromkeys(("prediction", "pred", "probability", "prob", "similarity", "rating"), "score"),
    **dict.fromkeys(("position", "order", "ranking"), "rank"),
}


class Ordered(NamedTuple):
    records: list[Record]
    has_ties: bool
    """Whether the study's order of ties had to decide between two items."""


def in_order(group: Sequence[Record], place_of: Callable[[Record], int]) -> Ordered:
    """Sort the records of one list by score or distance, then by rank, then by `place_of`.

    Without any of those columns, the records keep the order of the file.
    """
    scores, distances, ranks = (_column(group, name) for name in ("score", "distance", "rank"))
    costs = [-score for score in scores] if scores else distances
    if costs and ranks:
        _require_agreement(group, costs, ranks, "score" if scores else "distance", "rank")
    if scores and distances:
        _require_agreement(group, costs, distances, "score", "distance")
    if not (keys := list(zip(*filter(None, (costs, ranks)), strict=True))):
        _refuse_an_unread_order(group)
        return Ordered(list(group), has_ties=False)
    order = sorted(range(len(group)), key=lambda at: (keys[at], place_of(group[at])))
    return Ordered([group[at] for at in order], has_ties=len(set(keys)) < len(keys))


def _column(group: Sequence[Record], name: str) -> list[float]:
    values = [record.number(name, may_be_infinite=name != "rank") for record in group]
    if None in values and any(value is not None for value in values):
        lacking = group[values.index(None)]
        raise lacking.error(f"`{name}` is missing, though this case's other lines have it.")
    return [value for value in values if value is not None]


def _refuse_an_unread_order(group: Sequence[Record]) -> None:
    """Raise if an unmapped column such as `prediction` contradicts the order of the lines."""
    for name, ours in _LIKE_AN_ORDER.items():
        values = _column(group, name) if group[0].has(name) else []
        if values != sorted(values, reverse=ours == "score"):
            raise group[0].error(
                f"the lines are not in the order of `{name}`. To go by it, add `columns: "
                f"{{{ours}: {name}}}`. Otherwise add a `rank`."
            )


def _require_agreement(
    group: Sequence[Record], costs: list[float], ranks: list[float], name: str, other: str
) -> None:
    by_rank = sorted(range(len(group)), key=lambda at: (ranks[at], costs[at]))
    tiers = (list(tier) for _, tier in groupby(by_rank, key=ranks.__getitem__))
    for above, below in pairwise(tiers):
        if costs[below[0]] < costs[above[-1]]:
            raise group[below[0]].error(
                f"`{other}` and `{name}` disagree: this item has a better {name} than the one "
                f"above it at {group[above[-1]].place}. Remove or correct one of the columns. A "
                "higher score counts as better, and so does a lower `distance`."
            )
