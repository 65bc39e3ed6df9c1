"""The catalogue of items: its tables `catalog` and `metadata`, and look-ups by id and title."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from heapq import nsmallest
from typing import Any
from zlib import crc32

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crs_assets.catalog.attribute_cells import attribute_name, read_column
from crs_assets.catalog.attributes import (
    FILM_ATTRIBUTES,
    FILM_COLUMNS,
    TYPES_COLUMN,
    AttributeColumn,
    item_text,
    types_as_json,
)
from crs_assets.catalog.namesakes import told_apart, with_years
from crs_assets.catalog.titles import collapse_whitespace, split_year, title_key
from crs_assets.columns import LIST_LENGTH, integer, text, texts
from crs_assets.core.storage.formats import Table

ITEM = {"item_id": text("The item's id in the dataset")}
CATALOG = Table(
    "catalog",
    "Every item that can be recommended.",
    {
        **ITEM,
        "title": text("The title as models see it, with its year"),
        "year": integer("Release year, if known"),
        "title_key": text("The form in which titles are compared"),
        "canonical_id": text("Its own id, or the first with its title if namesakes are merged"),
        "aliases": texts("Other names by which the item is known"),
    },
    optional=("aliases",),
    is_open=True,
)
PLAIN_TITLE = "plain_title"
"""The column of `catalog` with the file's own titles. It is absent if they gain at most a year."""
MAKERS = "makers"
"""The column of `catalog` with each item's artists or brand, if items are written without them."""
METADATA = Table(
    "metadata",
    "The attributes of each item, and the text that is embedded.",
    {
        **ITEM,
        "genres": texts("Genres"),
        "director": text("Director"),
        "cast": texts("Leading cast members"),
        "overview": text("Plot summary"),
        "text": text("The title and the attributes that describe it in one line, for the encoder"),
    },
    is_open=True,
)


class Catalog:
    """The items that can be recommended, with look-ups by id, title and position.

    The lists `ids`, `titles` and `years` are in the order of a row of scores. Where a dataset
    merges namesakes, the ids that share a title are one candidate: the first of them.

    Args:
        table: the table that `catalog_table` makes.

    Example:
        >>> catalog = Catalog(catalog_table({"a": "Alien (1979)", "h": "Heat (1995)"}))
        >>> catalog.positions(["h"]), catalog.title("h"), catalog.years
        ([1], 'Heat (1995)', [1979, 1995])
    """

    def __init__(self, table: pl.DataFrame) -> None:
        distinct = table.filter(pl.col("item_id") == pl.col("canonical_id"))
        self.n_ids = table.height
        self.ids: list[str] = distinct["item_id"].to_list()
        self.titles: list[str] = distinct["title"].to_list()
        self.years: list[int | None] = distinct["year"].to_list()
        self.aliases: dict[str, list[str]] = {}
        """The alternative titles of each item that has any."""
        if "aliases" in table.columns:  # A saved pipeline's file lacks it if there are none.
            for item_id, names in table.select("canonical_id", "aliases").drop_nulls().rows():
                self.aliases.setdefault(item_id, []).extend(names)
        self.plain_titles: dict[str, str] = {}
        """The title alone of each item that is written with more, such as its artist."""
        if PLAIN_TITLE in table.columns:
            titles = distinct["item_id", "title", PLAIN_TITLE].rows()
            self.plain_titles = {id: plain for id, title, plain in titles if _adds_to(plain, title)}
        self.makers: dict[str, list[str]] = {}
        """The artists or the brand of each item that has any, for answers that name them."""
        if MAKERS in table.columns:
            self.makers = {id: names for id, names in distinct["item_id", MAKERS].rows() if names}
        order = {item_id: position for position, item_id in enumerate(self.ids)}
        self.position: dict[str, int] = {
            item_id: order[canonical]
            for item_id, canonical in table.select("item_id", "canonical_id").rows()
        }
        self.id_of_key: dict[str, str] = dict(distinct.select("title_key", "item_id").rows()[::-1])
        self.scored_as: dict[str, str] = {
            item_id: self.id_of_key[key]
            for item_id, key in table.select("item_id", "title_key").rows()
        }
        """The id under which each item is scored: titles that have the same key share one."""

    @cached_property
    def scored_positions(self) -> NDArray[np.intp]:
        """For each catalogue position, the position of the item under which it is scored."""
        return np.array(self.positions(self.scored_as[item_id] for item_id in self.ids))

    @cached_property
    def title_of(self) -> dict[str, str]:
        return {item_id: self.titles[at] for item_id, at in self.position.items()}

    @cached_property
    def year_of(self) -> dict[str, int]:
        """The year of each item that has one."""
        return {item: year for item, year in zip(self.ids, self.years, strict=True) if year}

    @cached_property
    def titles_have_years(self) -> bool:
        """Whether most titles end in a year in brackets."""
        return 2 * sum(bool(split_year(title)[1]) for title in self.titles) > len(self.titles)

    @cached_property
    def sample_titles(self) -> list[str]:
        """Three titles, which show a language model what kind of item the catalogue holds."""
        # Chosen by hash, so that they tell nothing of the targets, and a new item seldom changes
        # them: that would change every prompt.
        usual = [t for t in self.titles if split_year(t)[1] or not self.titles_have_years]
        return nsmallest(3, usual, lambda title: crc32(title.encode()))

    @cached_property
    def sorted_years(self) -> list[int]:
        return sorted(self.year_of.values())

    def title(self, item_id: str) -> str:
        """Give an item's title, as prompts show it."""
        return self.title_of[item_id]

    def plain_title(self, item_id: str) -> str:
        """Give an item's title without what the catalogue adds to it, such as its artist."""
        return self.plain_titles.get(item_id) or self.title_of[item_id]

    @cached_property
    def id_of_any_key(self) -> dict[str, str]:
        """Like `id_of_key`, but also with each plain title that only one item has."""
        keys = {item: title_key(title) for item, title in self.plain_titles.items()}
        counts = Counter(keys.values())
        return {key: item for item, key in keys.items() if counts[key] == 1} | self.id_of_key

    def positions(self, item_ids: Iterable[str]) -> list[int]:
        """Give the column that each of these items has in a row of scores."""
        return [self.position[item_id] for item_id in item_ids]

    def position_array(self, item_ids: pl.Series) -> NDArray[np.intp]:
        """Look up each id's position. A null gets the position just past the last item."""
        codes = item_ids.to_frame().select(self._as_codes).to_series().to_numpy()
        return np.asarray(self._positions_by_code[codes])

    def ids_at(self, positions: NDArray[np.intp]) -> pl.Series:
        """Look up each position's id. The position just past the last item gets a null."""
        return self._by_position["item_id"][positions]

    def titles_at(self, positions: NDArray[np.intp]) -> pl.Series:
        """Look up each position's title. The position just past the last item gets a null."""
        return self._by_position["title"][positions]

    @cached_property
    def _by_position(self) -> pl.DataFrame:
        return pl.DataFrame({"item_id": [*self.ids, None], "title": [*self.titles, None]})

    @cached_property
    def _as_codes(self) -> pl.Expr:
        """An expression that numbers ids. It is cached, as making it takes longer than using it."""
        codes = pl.first().cast(pl.Enum(list(self.position))).to_physical()
        return codes.cast(pl.UInt32).fill_null(len(self.position))

    @cached_property
    def _positions_by_code(self) -> NDArray[np.intp]:
        return np.array([*self.position.values(), len(self.ids)], np.intp)

    def position_grid(self, lists: pl.Series, width: int = LIST_LENGTH) -> NDArray[np.intp]:
        """Make an array with a row of catalogue positions for the first `width` ids of each list.

        An empty place or a null gets the position just past the last item.
        """
        lengths = lists.list.len().to_numpy()
        if lengths.max(initial=0) > width:
            lists, lengths = lists.list.head(width), np.minimum(lengths, width)
        grid = np.full((len(lists), width), len(self.ids))
        listed = self.position_array(lists.explode(empty_as_null=False, keep_nulls=False))
        grid[np.arange(width) < lengths[:, None]] = listed
        return grid

    def known(self, items: Iterable[object]) -> tuple[str, ...]:
        """Map items to the ids under which they are scored, dropping unknown and repeated ones."""
        same = self.scored_as
        return tuple(dict.fromkeys(same[item] for item in map(str, items) if item in same))

    def canonical(self, item_ids: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(self.ids[position] for position in self.positions(item_ids)))


def catalog_table(
    titles_by_id: Mapping[str, str],
    years: Mapping[str, int | None] | None = None,
    aliases: Mapping[str, list[str]] | None = None,
    *,
    merges_namesakes: bool = False,
    written: Mapping[str, str] | None = None,
    telling: Sequence[AttributeColumn] = (),
) -> pl.DataFrame:
    """Make the table `catalog`, which a dataset's `read_catalog` returns.

    Each id is an item with a title of its own: namesakes get their year, else their value in one of
    the `telling` columns, else their id.

    Args:
        titles_by_id: each item's title, which may end in a year in brackets.
        years: the year of each item whose title has none.
        aliases: other titles by which an item is known.
        merges_namesakes: make the ids that share a title one item instead.
        written: the form in which each item is shown, if it is not the title.
        telling: the attributes by which namesakes are told apart.

    Example:
        >>> catalog_table({"1": "Dune", "2": "Dune"}, {"1": 1984, "2": 2021})["title"].to_list()
        ['Dune (1984)', 'Dune (2021)']
    """
    plain = {item_id: collapse_whitespace(title) for item_id, title in titles_by_id.items()}
    known_years = {id: split_year(title)[1] or (years or {}).get(id) for id, title in plain.items()}
    titles = written or plain
    if not merges_namesakes:
        titles = told_apart(with_years(titles, known_years), telling)
    first_with_title: dict[str, str] = {}
    rows = [
        {
            "item_id": item_id,
            "title": title,
            "year": known_years[item_id],
            "title_key": title_key(title),
            "canonical_id": first_with_title.setdefault(title, item_id),
            "aliases": (aliases or {}).get(item_id) or None,
        }
        for item_id, title in titles.items()
    ]
    if not any(_adds_to(plain[item_id], title) for item_id, title in titles.items()):
        return CATALOG.frame(rows)
    return CATALOG.frame(rows).with_columns(pl.Series(PLAIN_TITLE, [plain[id] for id in titles]))


def with_makers(table: pl.DataFrame, columns: Iterable[AttributeColumn]) -> pl.DataFrame:
    """Add each item's artists or brand to the table `catalog`, if some of `columns` have them."""
    if not (of_makers := [column for column in columns if column.attribute.is_a_maker]):
        return table
    makers = [
        [name for each in of_makers for name in each.attribute.names_in(each.values.get(item))]
        for item in table["item_id"]
    ]
    return table.with_columns(pl.Series(MAKERS, makers, pl.List(pl.String)))


def _adds_to(plain: str, title: str) -> bool:
    """Whether a title has more than the file's own title and a year."""
    return plain != title and plain != split_year(title)[0]


def metadata_table(
    catalog: Catalog,
    facts_by_id: Mapping[str, Mapping[str, Any]],
    further: Sequence[AttributeColumn] = (),
) -> pl.DataFrame:
    """Make the table `metadata`, with a row for each item, even an undescribed one.

    Args:
        catalog: the items.
        facts_by_id: the facts of each item. A fact may have any name, and its type is inferred.
        further: more columns, whose types are known.

    Example:
        >>> catalog = Catalog(catalog_table({"a": "Alien (1979)"}))
        >>> metadata_table(catalog, {"a": {"genres": ["Horror"]}})["genres"].to_list()
        [['Horror']]
    """
    named = dict.fromkeys(name for facts in facts_by_id.values() for name in facts)
    inferred = (
        read_column(attribute_name(name), {id: of.get(name) for id, of in facts_by_id.items()})
        for name in named
        if name not in FILM_COLUMNS
    )
    columns = {column.attribute.name: column for column in (*inferred, *further)}
    attributes = [column.attribute for column in columns.values()]
    in_text = [each for each in (*FILM_ATTRIBUTES, *attributes) if each.is_a_relation]
    unknown = {each.name: list[str]() if each.type == "list" else None for each in FILM_ATTRIBUTES}
    rows = []
    for item_id, title in zip(catalog.ids, catalog.titles, strict=True):
        given = facts_by_id.get(item_id, {})
        facts = {name: given.get(name, empty) for name, empty in unknown.items()}
        values = facts | {name: column.values.get(item_id) for name, column in columns.items()}
        rows.append({"item_id": item_id, **facts, "text": item_text(title, values, in_text)})
    if not columns:
        return METADATA.frame(rows)
    types = pl.lit(types_as_json(attributes)).alias(TYPES_COLUMN)
    return METADATA.frame(rows).with_columns(
        *(column.series(catalog.ids) for column in columns.values()), types
    )


def described_items(catalog: pl.DataFrame, metadata: pl.DataFrame) -> pl.DataFrame:
    """Join each item's title and year with its attributes."""
    plain = [PLAIN_TITLE] if PLAIN_TITLE in catalog.columns else []
    titles = catalog.select("item_id", "title", "year", *plain)
    return titles.join(metadata.drop(TYPES_COLUMN, strict=False), "item_id", maintain_order="left")
