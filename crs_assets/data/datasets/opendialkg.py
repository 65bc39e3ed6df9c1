"""OpenDialKG's films and books (Moon et al., ACL 2019), in the cases and splits of iEvaLM."""

from pathlib import Path
from typing import Any

import polars as pl

from crs_assets.catalog.items import Catalog, catalog_table, metadata_table
from crs_assets.core.readers.files import json_file, record_at
from crs_assets.core.settings.fields import DataFile, Locate, SourceFile
from crs_assets.data.datasets.case_rows import read_case_rows
from crs_assets.data.datasets.dialogue_files import DialogueFiles
from crs_assets.study.components.dataset import ANY_ITEM, ItemWord, dialogues_table


def _cases(split: str) -> SourceFile:
    return SourceFile(f"ievalm/opendialkg_eval/{split}_data_processed.jsonl")


class OpenDialKG(DialogueFiles):
    citations = ("moon2019opendialkg", "wang2023ievalm")
    caveat = "OpenDialKG's splits share dialogues, so no row of a scored dialogue is trained on."
    only_protocol = "next-turn", "OpenDialKG has a row for each turn, and no labels"
    cases_need_likes = False
    item_word: ItemWord = ANY_ITEM

    catalog: DataFile = SourceFile("ievalm/opendialkg/id2info.json")
    dialogues: DataFile = _cases("test")
    train_dialogues: DataFile | None = _cases("train")
    valid_dialogues: DataFile | None = _cases("valid")

    @property
    def item_kind(self) -> str:
        return super().item_kind or "film and book"

    def read_catalog(self, locate: Locate) -> pl.DataFrame:
        items = _items(locate(self.catalog))
        titles, years = ({id: item[key] for id, item in items.items()} for key in ("title", "year"))
        return catalog_table(titles, years, merges_namesakes=True)  # Its rows name items by title.

    def read_metadata(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        items = _items(locate(self.catalog))
        return metadata_table(catalog, {id: item["facts"] for id, item in items.items()})

    def read_dialogues(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        return dialogues_table(list(read_case_rows(self.dialogue_paths(locate), catalog)))


def _items(path: Path) -> dict[str, dict[str, Any]]:
    with record_at(path, 1):
        return {item_id: _item(record) for item_id, record in json_file(path).items()}


def _item(record: dict[str, Any]) -> dict[str, Any]:
    """Extract an item's title, year and facts. A book's writers are stored as its directors."""
    genres, cast, makers = (
        list(dict.fromkeys(record.get(key, [])))
        for key in ("genre", "actor", "director" if record.get("director") else "writer")
    )
    return {
        "title": record["name"],
        "year": int(record["year"]) if record.get("year") else None,
        "facts": {"genres": genres, "cast": cast, "director": ", ".join(makers) or None},
    }
