"""A user's own catalogue and dialogues, of any kind of item."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from crs_assets.catalog.items import Catalog, catalog_table, metadata_table
from crs_assets.catalog.titles import collapse_whitespace, split_year, title_key
from crs_assets.components.dataset import dialogues_table
from crs_assets.datasets.custom_dialogues import read_custom_dialogues
from crs_assets.datasets.dialogue_files import DialogueFiles
from crs_assets.errors import InputError
from crs_assets.readers.records import Record, read_records
from crs_assets.settings.fields import Locate

_ID = ("item_id", "id")


class Custom(DialogueFiles):
    cases_need_likes = False

    def read_catalog(self, locate: Locate) -> pl.DataFrame:
        items = dict(_items(locate(self.catalog)))
        titles = {item_id: _title(record) for item_id, record in items.items()}
        years = {item_id: _year(record, titles[item_id]) for item_id, record in items.items()}
        return catalog_table(_disambiguated(titles, years), years)

    def read_metadata(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        items = _items(locate(self.catalog))
        return metadata_table(catalog, {item_id: _facts(record) for item_id, record in items})

    def read_dialogues(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        files = self.dialogue_paths(locate)
        return dialogues_table(list(read_custom_dialogues(files, catalog)))


def _items(path: Path) -> Iterator[tuple[str, Record]]:
    places: dict[str, str] = {}
    for record in read_records(path, [_ID[::-1], ["title"]]):
        if (item_id := record.id(*_ID)) in places:
            raise record.error(f"the id {item_id} is also at {places[item_id]}. Keep one.")
        places[item_id] = record.place
        yield item_id, record
    if not places:
        raise InputError(f"{path}:1: it lists no items.")


def _title(record: Record) -> str:
    if not title_key(title := collapse_whitespace(record.text("title") or "")):
        raise record.error("`title` is empty, or only punctuation. Add one.")
    return title


def _year(record: Record, title: str) -> int | None:
    return split_year(title)[1] or record.whole_number("year")


def _disambiguated(titles: dict[str, str], years: dict[str, int | None]) -> dict[str, str]:
    """Add the year to each title that an item of another year has too."""
    of_title: dict[str, set[int | None]] = {}
    for item_id, title in titles.items():
        of_title.setdefault(title_key(title), set()).add(years[item_id])
    return {
        id: f"{title} ({years[id]})" if years[id] and len(of_title[title_key(title)]) > 1 else title
        for id, title in titles.items()
    }


def _facts(record: Record) -> dict[str, Any]:
    several = isinstance(record.value("director"), list)
    director = ", ".join(record.texts("director")) if several else record.text("director")
    return {
        "genres": record.texts("genres", "genre"),
        "director": (director or "").strip() or None,
        "cast": record.texts("cast"),
        "overview": (record.text("overview") or "").strip() or None,
    }
