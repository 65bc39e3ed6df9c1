"""The cases of He et al. (CIKM 2023) for INSPIRED, ReDial and Reddit-Movie, in their own files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import polars as pl

from crs_assets.catalog.items import Catalog, catalog_table
from crs_assets.core.readers.records import Record, read_records
from crs_assets.core.settings.fields import DataFile, Locate
from crs_assets.data.datasets.case_rows import CONTEXT, DIALOGUE_ID, CaseReader
from crs_assets.data.datasets.dialogue_files import DialogueFiles
from crs_assets.data.datasets.entity_files import entity_names, film_titles
from crs_assets.study.components.dataset import dialogues_table
from crs_assets.text.nearest_names import items_by_name, name_key

EARLIER = "prev_entity"


class He2023(DialogueFiles):
    """The format `he2023`. Its `catalog` is a file of entities, of which `items` are the films."""

    citations = ("he2023zeroshot",)
    only_protocol = "next-turn", "He et al.'s files have a row for each turn, and no labels"
    cases_need_likes = False

    items: DataFile
    namesakes: Literal["apart", "merged"] = "apart"
    """Whether films with one name, such as a remake and its original, are one item."""

    def _settings_by_table(self) -> dict[str, Any]:
        of_all = super()._settings_by_table()
        films = self.catalog, self.items, self.namesakes
        return of_all | {"catalog": films, "dialogues": (*of_all["dialogues"], *films)}

    def read_catalog(self, locate: Locate) -> pl.DataFrame:
        files = locate(self.catalog), locate(self.items)
        titles = film_titles(*files, merges_namesakes=self.namesakes == "merged")
        return catalog_table(titles, merges_namesakes=True)  # Equal in their year too.

    def read_dialogues(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        items = {film: film for film in catalog.position}
        if self.namesakes == "merged":  # Then a novel that was named makes its film a repeat too.
            films, names = items_by_name(catalog), entity_names(locate(self.catalog))
            keys = {entity: name_key(name) for entity, name in names.items()}
            items = {entity: films[key][0] for entity, key in keys.items() if key in films} | items
        reader = _Reader(catalog, items)
        dialogues: dict[str, list[dict[str, Any]]] = {}
        for split, path in self.dialogue_paths(locate).items():
            for record in read_cases(path):
                row = {"split": split, **reader.row(record)}
                dialogues.setdefault(row["dialogue_id"], []).append(row)
        return dialogues_table([row for rows in dialogues.values() for row in rows])


def read_cases(path: Path) -> list[Record]:
    """Read a file of He et al.'s cases. A case's place in it is its number in their results."""
    records = list(read_records(path, [DIALOGUE_ID, [CONTEXT]]))
    for record in records:
        if not (record.has(CONTEXT) and record.has(EARLIER) and record.ids("rec")):
            raise record.error(f"a case needs `context`, `{EARLIER}` and a target in `rec`.")
    return records


class _Reader(CaseReader):
    """Reads a case whose films are named by the ids of entities, and never by their titles."""

    earlier_entities = EARLIER

    def __init__(self, catalog: Catalog, item_of_entity: Mapping[str, str]) -> None:
        super().__init__(catalog)
        self._item_of_entity = item_of_entity

    def _item(self, written: str) -> str | None:
        return self._item_of_entity.get(written)
