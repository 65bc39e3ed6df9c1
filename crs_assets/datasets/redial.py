"""ReDial (Li et al., NeurIPS 2018), with the metadata and the split of the paper's archive."""

import ast
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from crs_assets.catalog.interactions import drawn_validation, interactions_from_labels
from crs_assets.catalog.items import Catalog, catalog_table, metadata_table
from crs_assets.catalog.titles import collapse_whitespace
from crs_assets.datasets.archived_split import SplitReader
from crs_assets.datasets.protocol import Locate, dialogue_files, dialogues_table
from crs_assets.datasets.redial_dialogues import read_dialogues
from crs_assets.errors import InputError
from crs_assets.readers.files import csv_rows, record_at
from crs_assets.settings.fields import SourceFile
from crs_assets.study.datasets import RedialSpec


@dataclass(frozen=True)
class Redial:
    spec: RedialSpec
    locate: Locate

    def catalog(self) -> pl.DataFrame:
        return catalog_table(read_titles(self.locate(self.spec.catalog)))

    def metadata(self, catalog: Catalog) -> pl.DataFrame:
        return archived_metadata(catalog, self.spec.metadata, self.locate)

    def dialogues(self, catalog: Catalog) -> pl.DataFrame:
        files = dialogue_files(self.spec, self.locate).items()
        return dialogues_table(
            [row for split, path in files for row in _distinct_dialogues(path, split, catalog)]
        )

    def interactions(self, catalog: Catalog, dialogues: pl.DataFrame) -> pl.DataFrame:
        if self.spec.split is None:
            return interactions_from_labels(dialogues)
        files = self.spec.split.interactions, self.spec.split.users
        return SplitReader(catalog).interactions(*map(self.locate, files))

    def validation(
        self, catalog: Catalog, dialogues: pl.DataFrame, interactions: pl.DataFrame
    ) -> pl.DataFrame:
        if self.spec.split and (file := self.spec.split.validation):
            return SplitReader(catalog).validation(self.locate(file), interactions)
        return drawn_validation(interactions, dialogues, self.spec.validation_share)


def archived_metadata(catalog: Catalog, file: SourceFile | None, locate: Locate) -> pl.DataFrame:
    path = locate(file) if file else None
    facts = _read_facts(path) if path else {}
    if path and not facts.keys() & set(catalog.titles):
        raise InputError(f"{path}: no title_norm is in the catalogue.")
    pairs = zip(catalog.ids, catalog.titles, strict=True)
    return metadata_table(catalog, {id: facts[title] for id, title in pairs if title in facts})


def read_titles(path: Path) -> dict[str, str]:
    titles: dict[str, str] = {}
    for line, row in csv_rows(path, ["movieId", "movieName"]):
        film, title = row.values()
        if not (film.isdecimal() and title) or film in titles:
            raise InputError(
                f"{path}:{line}: each row needs a title and a whole number of its own."
            )
        titles[film] = collapse_whitespace(title)
    if not titles:
        raise InputError(f"{path}: it lists no films.")
    return titles


def _distinct_dialogues(path: Path, split: str, catalog: Catalog) -> list[dict[str, Any]]:
    rows = list(read_dialogues(path, split, catalog.position))
    for dialogue_id, count in Counter(row["dialogue_id"] for row in rows).most_common(1):
        if count > 1:
            raise InputError(f"{path}: conversationId {dialogue_id} is repeated. Keep one.")
    return rows


def _read_facts(path: Path) -> dict[str, dict[str, Any]]:
    facts = {}
    for line, row in csv_rows(path, ["title_norm", "genres", "director", "top_cast", "overview"]):
        with record_at(path, line):
            facts[collapse_whitespace(row["title_norm"])] = {
                "genres": _names(row["genres"]),
                "director": row["director"] or None,
                "cast": _names(row["top_cast"]),
                "overview": row["overview"] or None,
            }
    return facts


def _names(written: str) -> list[str]:
    if written and not written.startswith("["):
        raise ValueError(f"write a list of names as ['a', 'b'], not as {written}")
    return [str(name) for name in ast.literal_eval(written or "[]")]
