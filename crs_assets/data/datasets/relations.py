"""Reads the further relations of the knowledge graph, from columns and from files of edges."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from crs_assets.catalog.attribute_cells import BETWEEN_VALUES, attribute_name
from crs_assets.catalog.attributes import FILM_COLUMNS
from crs_assets.catalog.graph import Edge, graph_table
from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import collapse_whitespace
from crs_assets.core.readers.files import Tokens
from crs_assets.core.readers.records import NO_VALUE, Record, read_records
from crs_assets.core.settings.fields import Locate
from crs_assets.data.entity_graphs import EntityGraph, ambiguity, name_of_entity, read_entity_graph
from crs_assets.errors import InputError, suggestion
from crs_assets.study.components.dataset import DatasetSpec
from crs_assets.text.title_names import spelling_key

ID_COLUMNS = ("id", "item_id", "movie_id", "book_id")
IDS_BY_PRIORITY = ("item_id", *ID_COLUMNS)
"""The id columns by preference. `item_id` is first, since an `id` beside it only numbers rows."""


def whole_graph(
    dataset: DatasetSpec, catalog: Catalog, metadata: pl.DataFrame, locate: Locate
) -> pl.DataFrame:
    """Make the table `knowledge_graph`. A name with several spellings keeps its first one."""
    # A column that `relations` reads has its edges once, under the name that is given there.
    taken = {
        attribute_name(source.column or name)
        for name, source in dataset.relations.items()
        if source.is_in_a_column and not source.file
    }.difference(FILM_COLUMNS)
    table = graph_table(catalog, metadata, left_out=taken)
    if not (further := list(_further_edges(dataset, catalog, locate))):
        return table
    spellings: dict[str, str] = {}
    for value in (*table["value"], *(value for *_, value in further)):
        spellings.setdefault(_key(value), value)
    edges = ((item, relation, spellings[_key(value)]) for item, relation, value in further)
    return graph_table(catalog, metadata, edges, taken)


def _key(value: str) -> str:
    return spelling_key(value) or value


def _further_edges(dataset: DatasetSpec, catalog: Catalog, locate: Locate) -> Iterator[Edge]:
    yield from dataset.read_facts(locate)
    files = dataset.graph_of_relations
    graph = read_entity_graph(files, catalog, locate) if files else None
    settings = dict(dataset)
    for name, source in dataset.relations.items():
        if source.is_in_a_column:
            path = locate(source.file or settings["catalog"])
            id_column = None if source.file else settings.get("columns", {}).get("id")
            found = _in_column(path, source.column or name, id_column, catalog)
            yield from ((item, name, value) for item, value in found)
        if graph and source.edge:
            yield from ((item, name, value) for item, value in _at_edges(graph, source.edge))


def _in_column(
    path: Path, column: str, id_column: str | None, catalog: Catalog
) -> list[tuple[str, str]]:
    records = list(_by_id(path, id_column))
    if not any(record.has(column) for _, record in records):
        names = records[0][1].written_names.values() if records else ()
        raise InputError(f"{path}: it has no column `{column}`. {suggestion(column, names)}")
    if not (known := [(item, record) for item, record in records if item in catalog.position]):
        raise InputError(f"{path}: none of its ids is in the catalogue.")
    has_bars = any("|" in str(record.value(column)) for _, record in records)
    found = [
        (item, collapse_whitespace(value))
        for item, record in known
        for value in _values(record, column, has_bars)
        if value.strip().lower() not in NO_VALUE
    ]
    if not found:
        raise InputError(f"{path}: its column `{column}` is empty for every item.")
    return found


def _values(record: Record, column: str, has_bars: bool) -> list[str]:
    """Split a cell at its bars or, if the column has none, at commas, but not before "Inc"."""
    cell = record.value(column)
    if not isinstance(cell, str) or isinstance(cell, Tokens) or cell.lstrip().startswith("["):
        return record.texts(column)
    return cell.split("|") if has_bars else BETWEEN_VALUES.split(cell)


def _by_id(path: Path, id_column: str | None) -> Iterator[tuple[str, Record]]:
    """Read a table with a column of ids, or a JSON object whose keys are ids, as iEvaLM's is."""
    needed, names = ([id_column], [id_column]) if id_column else (ID_COLUMNS, IDS_BY_PRIORITY)
    for record in read_records(path, [needed], id_names=names):
        yield record.id(*names), record


def _at_edges(graph: EntityGraph, relation: str) -> list[tuple[str, str]]:
    """List each item with the name at the other end of each of its edges of one relation."""
    if relation not in (relations := {edge[1] for edge in graph.edges}):
        hint = suggestion(relation, sorted(relations))
        raise InputError(f"`dataset.graph` has no edge of the relation '{relation}'. {hint}")
    if edge := graph.between_titles.get(relation):
        raise ambiguity({relation: edge})
    ends = (
        (head, tail) if head in graph.items else (tail, head)
        for head, kind, tail in graph.edges
        if kind == relation
    )
    return [
        (graph.items[item], name)
        for item, other in ends
        if item in graph.items and (name := name_of_entity(other))
    ]
