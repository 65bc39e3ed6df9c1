"""The attributes of items: their types, and which of them describe an item to a model."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal

import numpy as np
import polars as pl

from crs_assets.catalog.roles import kind_among, names_makers

AttributeType = Literal["number", "category", "list", "text"]
TYPES_COLUMN = "attribute_types"
"""The column of `metadata` that says, as JSON, how the further columns were read.

It is in the table, so that a saved pipeline has it too. Without further columns it is absent.
"""


@dataclass(frozen=True)
class Attribute:
    """One column of the catalogue, such as brand or price."""

    name: str
    type: AttributeType
    describes: bool = True
    """Whether it goes into the text that is embedded and searched, and into the graph."""
    singular: str | None = None
    """What one of its values is called, if not by the column's name."""
    between_names: re.Pattern[str] | None = None
    """What separates several names in one value of a category."""
    maker: bool | None = None
    """Whether it has the items' artist or brand, if the study says so. Else its name tells."""

    @property
    def relation(self) -> str:
        """Its name in the knowledge graph, and in sentences."""
        return self.singular or relation_named(self.name)

    @property
    def label(self) -> str:
        return relation_named(self.name).capitalize()

    @property
    def is_a_relation(self) -> bool:
        """Whether its values go into the graph, and into the item's one line of text."""
        return self.describes and self.type != "text"

    @property
    def is_a_maker(self) -> bool:
        if self.maker is not None:
            return self.maker
        return self.is_a_relation and names_makers(self.name)

    def names_in(self, value: Any) -> list[str]:
        """Split an item's value into the names that it holds."""
        if isinstance(value, list):
            return value
        if value is None:
            return []
        return self.between_names.split(value) if self.between_names else [in_words(value)]


FILM_ATTRIBUTES = (
    Attribute("genres", "list", singular="genre"),
    Attribute("director", "category", between_names=re.compile(r", (?![JS]r\b)")),
    Attribute("cast", "list"),
    Attribute("overview", "text"),
)
"""The attributes of the film datasets. Every `metadata` has their columns, even if empty."""
FILM_COLUMNS = tuple(attribute.name for attribute in FILM_ATTRIBUTES)


@dataclass(frozen=True)
class AttributeColumn:
    """An attribute with its values."""

    attribute: Attribute
    values: Mapping[str, Any]
    """The value of each item that has one, by id."""
    unread: Sequence[str] = field(default=(), compare=False)
    """The ids of the items whose cell is no number, in a column that has mostly numbers."""

    def series(self, item_ids: Sequence[str]) -> pl.Series:
        name, values = self.attribute.name, [self.values.get(item) for item in item_ids]
        if self.attribute.type == "list":
            return pl.Series(name, [names or [] for names in values], pl.List(pl.String))
        if self.attribute.type != "number":
            return pl.Series(name, values, pl.String)
        are_whole = all(isinstance(number, int) for number in self.values.values())
        return pl.Series(name, values, pl.Int64 if are_whole else pl.Float64)


def relation_named(written: str) -> str:
    return written.strip().lower().replace("_", " ")


def in_words(value: Any) -> str:
    """Write any attribute's value as text. A missing one is empty."""
    if isinstance(value, list):
        return ", ".join(value)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def types_as_json(further: Sequence[Attribute]) -> str:
    types = {each.name: {"type": each.type, "describes": each.describes} for each in further}
    for each in further:
        if each.maker is not None:
            types[each.name]["maker"] = each.maker
    return json.dumps(types, ensure_ascii=False)


def further_attributes(metadata: pl.DataFrame) -> list[Attribute]:
    """List the attributes that `metadata` has beyond the columns that every catalogue has."""
    if TYPES_COLUMN not in metadata.columns:
        return []
    return [Attribute(name, **how) for name, how in json.loads(metadata[TYPES_COLUMN][0]).items()]


def attributes_of(metadata: pl.DataFrame) -> list[Attribute]:
    return [*FILM_ATTRIBUTES, *further_attributes(metadata)]


def column_of(metadata: pl.DataFrame, attribute: Attribute) -> AttributeColumn:
    rows = metadata["item_id", attribute.name].rows()
    return AttributeColumn(attribute, {item: value for item, value in rows if in_words(value)})


def relations_with_values(metadata: pl.DataFrame) -> dict[str, Attribute]:
    """Give the attributes that are in the graph and that some item has, by their columns' names."""
    relations = (each for each in attributes_of(metadata) if each.is_a_relation)
    return {each.name: each for each in relations if has_values(metadata[each.name])}


def has_values(column: pl.Series) -> bool:
    return bool(column.list.len().sum() if column.dtype == pl.List else column.count())


class Kinds:
    """The kinds into which the items fall, such as their genres or a shop's categories."""

    def __init__(self, metadata: pl.DataFrame) -> None:
        relations = relations_with_values(metadata)
        self.column = kind_among(relations)
        """The attribute that holds them. None if the catalogue has no such attribute."""
        self.of_items: list[list[str]] = [[] for _ in range(metadata.height)]
        if self.column:
            self.of_items = list(
                map(relations[self.column].names_in, metadata[self.column].to_list())
            )

    def matrix(self) -> Any:
        """Make a sparse matrix with a row for each item, and a 1 for each of its kinds."""
        from scipy import sparse

        names = sorted({name for of_item in self.of_items for name in of_item})
        numbers = {name: number for number, name in enumerate(names)}
        rows = [sorted({numbers[name] for name in of_item}) for of_item in self.of_items]
        columns, ends = np.fromiter(chain(*rows), np.intp), np.cumsum([0, *map(len, rows)])
        ones = np.ones(len(columns), np.float32)
        return sparse.csr_array((ones, columns, ends), shape=(len(rows), len(names)))


def long_text_columns(metadata: pl.DataFrame) -> list[str]:
    """Name the columns of running text that describe the items, such as an overview."""
    return [each.name for each in attributes_of(metadata) if each.describes and each.type == "text"]


def item_text(title: str, values: Mapping[str, Any], attributes: Sequence[Attribute]) -> str:
    """Write an item in one line, as in "Mug | Brand: Tavo | Colour: red"."""
    said = ((each.label, in_words(values.get(each.name))) for each in attributes)
    return " | ".join([title, *(f"{label}: {words}" for label, words in said if words)])
