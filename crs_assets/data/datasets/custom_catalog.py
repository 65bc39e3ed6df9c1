"""Reads the catalogue of the format `custom`, and notes the rows and cells that it passes over."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from crs_assets.catalog.attribute_cells import in_one_spelling
from crs_assets.catalog.attributes import (
    FILM_ATTRIBUTES,
    FILM_COLUMNS,
    Attribute,
    AttributeColumn,
    in_words,
)
from crs_assets.catalog.roles import names_authors
from crs_assets.catalog.scripts import WIDE_COMMA
from crs_assets.catalog.titles import collapse_whitespace, split_year, title_key
from crs_assets.core.readers.files import Row, field_name, json_rows
from crs_assets.core.readers.layouts import MOVIELENS_BLANK, movielens_rows
from crs_assets.core.readers.records import Record, read_records
from crs_assets.data.datasets.custom_attributes import Declaration, read_further_columns
from crs_assets.data.datasets.relations import ID_COLUMNS, IDS_BY_PRIORITY
from crs_assets.data.datasets.written_as import fields_in, filled_in
from crs_assets.errors import InputError, suggestion

ITEM_FIELDS = ("id", "title", "year", *FILM_COLUMNS, "aliases")
_STANDARD = {*ITEM_FIELDS, *(each.relation for each in FILM_ATTRIBUTES)} - {"id"}
_ROW_NUMBERS = re.compile(r"|id|unnamed:\d+|indexlevel\d+")
"""Matches the names of a table's index, as pandas writes it, and an `id` beside the item's own."""
_AS_RECBOLE_NAMES = {"title": "movie_title", "year": "release_year", "genres": "class"}
_TITLES = ("title", _AS_RECBOLE_NAMES["title"])
_NO_TITLE, _REPEAT, _JUNK_YEAR = "rows without a title", "repeated rows", "unreadable years"


@dataclass(frozen=True)
class Item:
    record: Record = field(compare=False)
    title: str
    year: int | None
    aliases: list[str]
    id_field: str = field(compare=False)

    @property
    def further(self) -> dict[str, Any]:
        """The cells of the columns that are no standard field, by their normal names."""
        return {
            name: self.record.fields[name]
            for name in self.record.written_names
            if name not in _STANDARD and name != self.id_field and not _ROW_NUMBERS.fullmatch(name)
        }

    @property
    def values(self) -> list[Any]:
        """All that a repeated row must agree in."""
        return [self, self.facts, {name: str(cell) for name, cell in self.further.items()}]

    @property
    def facts(self) -> dict[str, Any]:
        """The values of the attributes that every catalogue has, whose types are fixed."""
        return {each.name: self._value_of(each) for each in FILM_ATTRIBUTES}

    def _value_of(self, attribute: Attribute) -> list[str] | str | None:
        if attribute.type == "list":
            entries = self.record.texts(attribute.name, attribute.relation)
            names = (name.strip() for entry in entries for name in re.split(WIDE_COMMA, entry))
            return [name for name in names if name not in ("", MOVIELENS_BLANK)]
        return self.record.joined(attribute.name, " " if attribute.type == "text" else ", ") or None


@dataclass
class CatalogFile:
    path: Path
    declared: Mapping[str, Declaration]
    items: dict[str, Item] = field(default_factory=dict)
    passed_over: dict[str, list[str]] = field(default_factory=dict)
    """The places of what was not read, by its kind, such as "repeated rows"."""

    @classmethod
    def read(
        cls, path: Path, columns: Mapping[str, str], declared: Mapping[str, Declaration]
    ) -> "CatalogFile":
        file, id_names = cls(path, declared), ("id",) if "id" in columns else IDS_BY_PRIORITY
        required = [ID_COLUMNS, _TITLES]
        for record in read_records(path, required, columns, _headerless, ID_COLUMNS, _TITLES):
            item_id = record.id(*id_names)
            id_field = next(
                name for name in id_names if record.fields.get(field_name(name)) is not None
            )
            file._add(item_id, field_name(id_field), _with_our_names(record))
        untitled = file.passed_over.get(_NO_TITLE, [])
        if len(untitled) > len(file.items):
            raise InputError(
                f"{untitled[0]}: `title` is empty here, and in most rows. If the titles are in "
                "another column, name it, as in `columns: {title: name}`."
            )
        if not file.items:
            raise InputError(f"{path}:1: it lists no items.")
        return file

    @cached_property
    def further_columns(self) -> list[AttributeColumn]:
        """Every column that is no standard field, in the file's order."""
        cells: dict[str, dict[str, Any]] = {}
        written_names: dict[str, str] = {}
        for item_id, item in self.items.items():
            for name, cell in item.further.items():
                written = written_names.setdefault(name, item.record.written_names[name])
                cells.setdefault(written, {})[item_id] = cell
        return read_further_columns(self.path, cells, self.declared)

    def all_passed_over(self) -> dict[str, list[str]]:
        """The places of what was not read, with the cells that do not fit their column's type."""
        places = dict(self.passed_over)
        for column in (column for column in self.further_columns if column.unread):
            kind = f"unreadable numbers in `{column.attribute.name}`"
            if column.attribute.type != "number":
                kind += f", which is read as a {column.attribute.type}"
            places[kind] = [self.items[item].record.place for item in column.unread]
        return places

    def telling_columns(self) -> list[AttributeColumn]:
        """The columns that may tell namesakes apart, first those that an answer would name."""
        further = sorted(
            self.further_columns,
            key=lambda each: not (each.attribute.is_a_maker or names_authors(each.attribute.name)),
        )
        of_films = sorted(self._film_columns(), key=lambda column: column.attribute.type == "list")
        columns = *further, *of_films
        return [each for each in columns if each.attribute.is_a_relation or each.attribute.maker]

    def written_as(self, form: str) -> dict[str, str]:
        """Write each item in a form such as "{artist} - {title}"."""
        fields, titles = fields_in(form), {id: item.title for id, item in self.items.items()}
        if "year" in fields:  # A title may end in its year already.
            titles = {item_id: split_year(title)[0] or title for item_id, title in titles.items()}
        columns: dict[str, Mapping[str, Any]] = {
            "id": {item_id: item_id for item_id in self.items},
            "title": titles,
            "year": {item_id: item.year for item_id, item in self.items.items()},
        }
        columns |= {
            c.attribute.name: c.values for c in (*self._film_columns(), *self.further_columns)
        }
        filled = {
            name: cells for name, cells in columns.items() if any(map(in_words, cells.values()))
        }
        by_field = {field_name(name): filled[name] for name in filled}
        for unknown in (fields[name] for name in fields if name not in by_field):
            raise InputError(
                f"`dataset.written_as` has {{{unknown}}}, but {self.path} has no such column with "
                f"values. {suggestion(unknown, filled)}"
            )
        return {
            item: filled_in(form, {name: in_words(by_field[name].get(item)) for name in fields})
            for item in self.items
        }

    def facts(self) -> dict[str, dict[str, Any]]:
        """Give each item's values of the attributes that every catalogue has."""
        columns = self._film_columns()
        return {item: {c.attribute.name: c.values[item] for c in columns} for item in self.items}

    def _film_columns(self) -> list[AttributeColumn]:
        facts = {item_id: item.facts for item_id, item in self.items.items()}
        return [
            in_one_spelling(AttributeColumn(each, {item: facts[item][each.name] for item in facts}))
            for each in FILM_ATTRIBUTES
        ]

    def _add(self, item_id: str, id_field: str, record: Record) -> None:
        if not title_key(title := collapse_whitespace(record.text("title") or "")):
            self._pass_over(_NO_TITLE, record)
            return
        item = Item(record, title, self._year(record, title), _aliases(record), id_field)
        if (first := self.items.setdefault(item_id, item)) is item:
            return
        if first.values != item.values:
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
