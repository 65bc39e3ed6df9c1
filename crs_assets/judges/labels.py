"""Reads people's labels, and joins them to the rows of `judgements` that they are about."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import polars as pl

from crs_assets.core.readers.records import Record, read_records
from crs_assets.errors import InputError
from crs_assets.judges.aspects import Scale

_LABEL = ("label", "human", "grade", "rating")
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_NAMES = {
    "pipeline": ("pipeline", "system"),
    "dialogue_id": ("dialogue_id", "conv_id"),
    "case_index": ("case_index",),
    "repeat": ("repeat",),
    "turn": ("turn",),
    "text": ("text", "reply"),
}
"""The columns of `judgements` by which a label can name its text, with their names in a file."""


class Labels(NamedTuple):
    """People's label for each of one judge's rows, on the judge's scale.

    Of rows with the same messages in one dialogue, as repeats may be, only one has the label.
    """

    values: list[float | None]
    n_unmatched: int = 0
    """How many labels are about no text that was judged."""


def read_labels(path: Path, rows: pl.DataFrame, key: str, scale: Scale) -> Labels:
    """Join a file of labels by whichever key columns it has. Several labels of a text are averaged.

    With the column `text`, a label counts only while the pipeline still says the same.
    """
    judged = [_comparable(row) for row in rows[list(_NAMES)].to_dicts()]
    indexes: dict[tuple[str, ...], dict[tuple[Any, ...], list[int]]] = {}
    given, n_unmatched = defaultdict[int, list[float]](list), 0
    counted_at: dict[tuple[str, str], int] = {}
    records = list(read_records(path, [(*_LABEL, key, "score")]))
    for record in _meant_for(key, records):
        if (label := _label(record, key, scale)) is None:
            continue
        if not (keys := _keys(record)):
            raise record.error(f"add columns that say what is labelled: {', '.join(_NAMES)}.")
        if (names := tuple(keys)) not in indexes:
            indexes[names] = _index(judged, names)
        places = indexes[names].get(tuple(keys.values()), [])
        _require_one_text(record, rows, places, [judged[place] for place in places])
        n_unmatched += not places
        for place in places[:1]:  # Any others are the same text, and no further evidence.
            same = rows["dialogue_id"][place], _messages_at(rows, place)
            given[counted_at.setdefault(same, place)].append(label)
    if not given:
        raise InputError(
            f"{path} has no label for any text that '{key}' has judged. Its columns must have the "
            f"values of the table `judgements`, in some of: {', '.join(_NAMES)}."
        )
    values = [fmean(given[place]) if place in given else None for place in range(rows.height)]
    return Labels(values, n_unmatched)


def _meant_for(key: str, records: list[Record]) -> list[Record]:
    """Drop the rows of other judges, if the column `judge` also names this one."""
    judges = [(record.text("judge") or "").strip() for record in records]
    if key not in judges:
        return records
    return [record for record, judge in zip(records, judges, strict=True) if judge in (key, "")]


def _label(record: Record, key: str, scale: Scale) -> float | None:
    # In a copy of `judgements`, `score` is the judge's own, and would agree with it perfectly.
    others = () if record.has("judge", "method") else ("score",)
    if not (name := next(filter(record.has, (*_LABEL, key, *others)), None)):
        raise record.error("`score` is the judge's own here. Put people's in a column `label`.")
    if (label := record.number(name)) is not None and not scale[0] <= label <= scale[1]:
        raise record.error(f"{label:g} is outside the judge's `scale`, {scale[0]} to {scale[1]}.")
    return label


def _keys(record: Record) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for column, names in _NAMES.items():
        if not (record.text(*names) or "").strip():
            continue
        if column == "text":
            keys[column] = record.text(*names)
        else:
            is_id = column in ("pipeline", "dialogue_id")
            keys[column] = record.id(*names) if is_id else record.whole_number(*names)
    return _comparable({column: value for column, value in keys.items() if value is not None})


def _comparable(keys: dict[str, Any]) -> dict[str, Any]:
    """Even out what a spreadsheet may change in a text: spaces, quotes, capitals and accents."""
    if "text" not in keys:
        return keys
    text = unicodedata.normalize("NFKC", keys["text"]).casefold().translate(_STRAIGHT_QUOTES)
    return keys | {"text": " ".join(text.split())}


def _index(judged: Sequence[dict[str, Any]], names: Sequence[str]) -> dict[Any, list[int]]:
    places = defaultdict(list)
    for place, row in enumerate(judged):
        places[tuple(row[name] for name in names)].append(place)
    return places


def _messages_at(rows: pl.DataFrame, place: int) -> str:
    return str(rows["messages"][place].to_list())


def _require_one_text(
    record: Record, rows: pl.DataFrame, places: list[int], found: Sequence[dict[str, Any]]
) -> None:
    """Refuse a label that fits several texts, unless they are the same words in the same place."""
    if len(places) > 1 and len({_messages_at(rows, place) for place in places}) > 1:
        telling = [name for name in _NAMES if len({row[name] for row in found}) > 1]
        raise record.error(f"this label fits {len(places)} texts. Add the column `{telling[0]}`.")
