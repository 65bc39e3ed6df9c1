"""Reads the catalogue of the format `custom`, and notes the rows and cells that it passes over."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crs_assets.catalog.titles import collapse_whitespace, split_year, title_key
from crs_assets.core.readers.files import Row, json_rows
from crs_assets.core.readers.layouts import movielens_rows
from crs_assets.core.readers.records import Record, read_records
from crs_assets.data.datasets.relations import ID_COLUMNS, IDS_BY_PRIORITY
from crs_assets.errors import InputError

ITEM_FIELDS = ("id", "title", "year", "genres", "director", "cast", "overview", "aliases")
_AS_RECBOLE_NAMES = {"title": "movie_title", "year": "release_year", "genres": "class"}
_TITLES = ("title", _AS_RECBOLE_NAMES["title"])
_NO_TITLE, _REPEAT, _JUNK_YEAR = "rows without a title", "repeated rows", "unreadable years"


@dataclass(frozen=True)
class Item:
    record: Record = field(compare=False)
    title: str
    year: int | None
    aliases: list[str]

    @property
    def facts(self) -> dict[str, Any]:
        genres = self.record.texts("genres", "genre")
        return {
            "genres": [name for name in genres if name != "(no genres listed)"],
            "director": self.record.joined("director", ", ") or None,
            "cast": self.record.texts("cast"),
            "overview": self.record.joined("overview", " ") or None,
        }


@dataclass
class CatalogFile:
    items: dict[str, Item] = field(default_factory=dict)
    passed_over: dict[str, list[str]] = field(default_factory=dict)
    """The places of what was not read, by its kind, such as "repeated rows"."""

    @classmethod
    def read(cls, path: Path, columns: Mapping[str, str]) -> "CatalogFile":
        file, id_names = cls(), ("id",) if "id" in columns else IDS_BY_PRIORITY
        required = [ID_COLUMNS, _TITLES]
        for record in read_records(path, required, columns, _headerless, ID_COLUMNS, _TITLES):
            file._add(record.id(*id_names), _with_our_names(record))
        untitled = file.passed_over.get(_NO_TITLE, [])
        if len(untitled) > len(file.items):
            raise InputError(
                f"{untitled[0]}: `title` is empty here, and in most rows. If the titles are in "
                "another column, name it, as in `columns: {title: name}`."
            )
        if not file.items:
            raise InputError(f"{path}:1: it lists no items.")
        return file

    def _add(self, item_id: str, record: Record) -> None:
        if not title_key(title := collapse_whitespace(record.text("title") or "")):
            self._pass_over(_NO_TITLE, record)
            return
        item = Item(record, title, self._year(record, title), _aliases(record))
        if (first := self.items.setdefault(item_id, item)) is item:
            return
        if (first, first.facts) != (item, item.facts):
            raise record.error(
                f"the id {item_id} is also at {first.record.place}, with other values. Keep one."
            )
        self._pass_over(_REPEAT, record)

    def _year(self, record: Record, title: str) -> int | None:
        try:
            return split_year(title)[1] or record.year("year")
        except InputError:
            self._pass_over(_JUNK_YEAR, record)
            return None

    def _pass_over(self, kind: str, record: Record) -> None:
        self.passed_over.setdefault(kind, []).append(record.place)


def _headerless(text: str, path: Path) -> list[Row] | None:
    """Read MovieLens's files, or one JSON object that gives the title of each id."""
    if re.match(r'\s*\{\s*"\d+"\s*:\s*"', text):
        objects = list(json_rows(text, path))
        if len(objects) == 1 and not Record.of(str(path), objects[0][1]).has(*ID_COLUMNS):
            return [(1, {"id": id, "title": title}) for id, title in objects[0][1].items()]
    return movielens_rows(text, path)


def _with_our_names(record: Record) -> Record:
    """Rename the columns of RecBole's files of MovieLens, which have no `title`."""
    if record.has("title"):
        return record
    return record.renamed({k: v for k, v in _AS_RECBOLE_NAMES.items() if not record.has(k)})


def _aliases(record: Record) -> list[str]:
    """Read an item's other names. They are separated by bars, since a title may hold a comma."""
    written = record.value("aliases")
    if isinstance(written, str) and not written.lstrip().startswith("["):
        return list(filter(None, map(collapse_whitespace, written.split("|"))))
    return record.texts("aliases")
