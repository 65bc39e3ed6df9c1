"""The key `attributes`, by which a study declares how its catalogue's columns are read."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, StrictBool, model_validator

from crs_assets.catalog.attribute_cells import attribute_name, read_column
from crs_assets.catalog.attributes import FILM_ATTRIBUTES, FILM_COLUMNS, AttributeColumn
from crs_assets.core.readers.files import field_name
from crs_assets.core.settings.fields import Section, invalid_at
from crs_assets.errors import InputError, suggestion


class Declaration(Section):
    """How one column is read. What is left out is inferred from the column's name and cells."""

    type: Literal["number", "category", "list", "text", "ignored"] | None = None
    describes: StrictBool | None = None
    maker: StrictBool | None = None

    @model_validator(mode="before")
    @classmethod
    def _a_name_is_a_type(cls, data: Any) -> Any:
        return {"type": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _what_describes_is_kept(self) -> Self:
        if self.type == "ignored" and self.describes:
            raise ValueError("an ignored column cannot describe the items. Give it a type")
        if self.maker and self.type in ("ignored", "number"):
            raise ValueError("a maker is a name. Give the column the type category or list")
        return self


def _checked(declared: dict[str, Declaration]) -> dict[str, Declaration]:
    fixed, seen = {each.name: each.type for each in FILM_ATTRIBUTES}, set[str]()
    for written, how in declared.items():
        if (name := field_name(written)) in seen:
            raise invalid_at((written,), "this column is declared twice. Keep one")
        seen.add(name)
        if name in ("title", "year", "aliases"):
            raise invalid_at((written,), "this is a standard field, and no attribute. Remove it")
        if name in fixed and (how.type not in (None, fixed[name]) or how.describes is False):
            problem = f"`{name}` is always a {fixed[name]} that describes the items"
            raise invalid_at((written,), f"{problem}. To read it otherwise, rename the column")
        if name in fixed and how.maker:
            raise invalid_at((written,), f"`{name}` cannot be the maker. Rename the column")
    return declared


Declarations = Annotated[
    dict[Annotated[str, BeforeValidator(str)], Declaration], AfterValidator(_checked)
]


def read_further_columns(
    path: Path, cells: Mapping[str, Mapping[str, Any]], declared: Mapping[str, Declaration]
) -> list[AttributeColumn]:
    """Read the columns that are no standard field. `cells` has each one's cells by item id."""
    unused = {field_name(name): name for name in declared if field_name(name) not in FILM_COLUMNS}
    columns: dict[str, AttributeColumn] = {}
    for place, (written, by_item) in enumerate(cells.items(), 1):
        name = attribute_name(written) or f"column_{place}"
        key = unused.pop(field_name(written), None) or unused.pop(field_name(name), None)
        how = Declaration() if key is None else declared[key]
        if how.type == "ignored":
            continue
        while name in columns or name in FILM_COLUMNS:  # As with "Price ($)" and "Price (%)".
            name += "_2"
        column = read_column(name, by_item, how.type, how.describes)
        columns[name] = replace(column, attribute=replace(column.attribute, maker=how.maker))
        if len(column.unread) > len(column.values):
            item = column.unread[0]
            raise InputError(
                f"{path}: `attributes` makes `{written}` a number, but most of its cells are not "
                f"plainly one, such as '{str(by_item[item])[:40]}' of the item {item}. Write them "
                "as in 1250.5, or declare another type."
            )
    for name in unused.values():
        problem = f"it has no further column `{name}`, which `attributes` declares"
        raise InputError(f"{path}: {problem}. {suggestion(name, cells)}")
    return list(columns.values())
