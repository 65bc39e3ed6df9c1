"""The dataset format `custom`: a user's own catalogue and dialogues, of any kind of item."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

import polars as pl
from pydantic import Field, model_validator

from crs_assets.catalog.items import Catalog, catalog_table, metadata_table, with_makers
from crs_assets.catalog.namesakes import namesakes_in, with_years
from crs_assets.core.settings.fields import DataFile, Locate, invalid_at, keys_among
from crs_assets.data.datasets.custom_attributes import Declarations
from crs_assets.data.datasets.custom_catalog import ITEM_FIELDS, CatalogFile
from crs_assets.data.datasets.custom_dialogues import FIELDS, read_custom_dialogues, unlabelled
from crs_assets.data.datasets.dialogue_files import DialogueFiles
from crs_assets.data.datasets.written_as import WrittenAs
from crs_assets.study.components.dataset import ANY_ITEM, ItemWord, dialogues_table


class Custom(DialogueFiles):
    cases_need_likes = False

    may_have_strategies = True
    may_pass_over = True

    item_word: ItemWord = ANY_ITEM
    columns: Annotated[dict[str, str], keys_among(*ITEM_FIELDS, *FIELDS)] = Field(default={})
    """Maps each standard field name to the name that the user's files have for that field."""
    attributes: Declarations = Field(default={})
    """How some of the catalogue's columns are read. For the others it is inferred."""
    written_as: WrittenAs | None = None
    namesakes: Literal["apart", "merged"] = "apart"

    @model_validator(mode="after")
    def _a_maker_needs_namesakes_apart(self) -> Self:
        if self.namesakes == "merged" and self._declares_a_maker:
            problem = "merged namesakes are one item whoever made them, so no maker is checked"
            raise invalid_at(("namesakes",), f"{problem}. Remove this, or `maker: true`")
        return self

    @classmethod
    def as_further_corpus(cls) -> type["Custom"]:
        return FurtherCustom if cls is Custom else cls

    @property
    def _declares_a_maker(self) -> bool:
        return any(how.maker for how in self.attributes.values())

    def read_catalog(self, locate: Locate) -> pl.DataFrame:
        file = self._catalog_file(locate)
        titles = {item_id: item.title for item_id, item in file.items.items()}
        years = {item_id: item.year for item_id, item in file.items.items()}
        aliases = {item_id: item.aliases for item_id, item in file.items.items()}
        written = file.written_as(self.written_as) if self.written_as else titles
        if self.namesakes == "merged":
            dated = with_years(written, years)
            return catalog_table(titles, years, aliases, merges_namesakes=True, written=dated)
        telling = file.telling_columns() if namesakes_in(written) else []
        table = catalog_table(titles, years, aliases, written=written, telling=telling)
        if self.written_as and not self._declares_a_maker:
            return table  # The form says what an answer must agree with.
        return with_makers(table, file.further_columns)

    def read_metadata(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        file = self._catalog_file(locate)
        return metadata_table(catalog, file.facts(), file.further_columns)

    def passed_over(self, locate: Locate) -> dict[str, list[str]]:
        return self._catalog_file(locate).all_passed_over()

    def read_dialogues(self, locate: Locate, catalog: Catalog) -> pl.DataFrame:
        files, columns = self.dialogue_paths(locate), self._columns_among(FIELDS)
        table = dialogues_table(read_custom_dialogues(files, catalog, columns))
        if table["strategies"].explode().explode().count():
            return table
        # Without strategies, a field named `outcome` may mean anything.
        return table.with_columns(table[n].clear(table.height) for n in ("strategies", "outcome"))

    def without_labels(self, locate: Locate) -> list[str]:
        return list(unlabelled(self.dialogue_paths(locate), self._columns_among(FIELDS)))

    def _settings_by_table(self) -> dict[str, Any]:
        settings = super()._settings_by_table()
        for table in ("catalog", "metadata", "dialogues"):
            if renamed := self._columns_among(FIELDS if table == "dialogues" else ITEM_FIELDS):
                settings[table] = settings[table], renamed
        if self.attributes:
            settings |= {
                name: (settings[name], self.attributes) for name in ("catalog", "metadata")
            }
        if self.written_as or self.namesakes == "merged":
            settings["catalog"] = settings["catalog"], self.written_as, self.namesakes
        return settings

    def _columns_among(self, names: Collection[str]) -> dict[str, str]:
        return {ours: theirs for ours, theirs in self.columns.items() if ours in names}

    def _catalog_file(self, locate: Locate) -> CatalogFile:
        columns = self._columns_among(ITEM_FIELDS)
        return CatalogFile.read(locate(self.catalog), columns, self.attributes)


class FurtherCustom(Custom):
    """The format as an entry of `also_learn_from`, for which `train_dialogues` is enough."""

    dialogues: DataFile | None = None  # type: ignore[assignment]

    @model_validator(mode="after")
    def _has_dialogues(self) -> Self:
        if not (self.dialogues or self.train_dialogues):
            raise ValueError("add `train_dialogues`")
        return self
