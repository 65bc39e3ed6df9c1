"""The dataset format `custom`: a user's own catalogue and dialogues, of any kind of item."""

from collections.abc import Collection
from typing import Annotated, Any

import polars as pl
from pydantic import Field

from crs_assets.catalog.items import Catalog, catalog_table, metadata_table
from crs_assets.catalog.titles import title_key
from crs_assets.core.settings.fields import Locate, keys_among
from crs_assets.data.datasets.custom_catalog import ITEM_FIELDS, CatalogFile
from crs_assets.data.datasets.custom_dialogues import FIELDS, read_custom_dialogues, unlabelled
from crs_assets.data.datasets.dialogue_files import DialogueFiles
from crs_assets.study.components.dataset import ANY_ITEM, ItemWord, dialogues_table


class Custom(DialogueFiles):
    cases_need_likes = False

    may_have_strategies = True
    may_pass_over = True

    item_word: ItemWord = ANY_ITEM
    columns: Annotated[dict[str, str], keys_among(*ITEM_FIELDS, *FIELDS)] = Field(default={})
    """Maps each standard field name to the name that the user's files have for that field."""

    def read_catalog(self, locate: Locate) -> pl.DataFrame:
        items = self._catalog_file(locate).items
        titles = {item_id: item.title for item_id, item in items.items()}
        years = {item_id: item.year for item_id, item in items.items()}
        aliases = {item_id: item.aliases for item_id, item in items.items()}
        return catalog_table(_disambiguated(titles, years), years, aliases)

    def read_metadata(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        items = self._catalog_file(locate).items
        return metadata_table(catalog, {item_id: item.facts for item_id, item in items.items()})

    def passed_over(self, locate: Locate) -> dict[str, list[str]]:
        return self._catalog_file(locate).passed_over

    def read_dialogues(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        files, columns = self.dialogue_paths(locate), self._columns_among(FIELDS)
        rows = list(read_custom_dialogues(files, catalog, columns))
        if not any(any(row.get("strategies") or ()) for row in rows):
            # Without strategies, a field named `outcome` may mean anything.
            rows = [row | {"strategies": None, "outcome": None} for row in rows]
        return dialogues_table(rows)

    def without_labels(self, locate: Locate) -> list[str]:
        return list(unlabelled(self.dialogue_paths(locate), self._columns_among(FIELDS)))

    def _settings_by_table(self) -> dict[str, Any]:
        settings = super()._settings_by_table()
        for table in ("catalog", "metadata", "dialogues"):
            if renamed := self._columns_among(FIELDS if table == "dialogues" else ITEM_FIELDS):
                settings[table] = settings[table], renamed
        return settings

    def _columns_among(self, names: Collection[str]) -> dict[str, str]:
        return {ours: theirs for ours, theirs in self.columns.items() if ours in names}

    def _catalog_file(self, locate: Locate) -> CatalogFile:
        return CatalogFile.read(locate(self.catalog), self._columns_among(ITEM_FIELDS))


def _disambiguated(titles: dict[str, str], years: dict[str, int | None]) -> dict[str, str]:
    """Add the year to each title that items of different years share."""
    of_title: dict[str, set[int | None]] = {}
    for item_id, title in titles.items():
        of_title.setdefault(title_key(title), set()).add(years[item_id])
    return {
        id: f"{title} ({years[id]})" if years[id] and len(of_title[title_key(title)]) > 1 else title
        for id, title in titles.items()
    }
