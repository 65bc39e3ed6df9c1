"""The tables of the graphs of entities and of words that trained recommenders read."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import collapse_whitespace, title_key
from crs_assets.columns import text
from crs_assets.core.needs import LOCATE, Derived, Given, Need, Ref
from crs_assets.core.readers.files import first_repeat, json_file, read_text, record_at
from crs_assets.core.readers.records import read_records
from crs_assets.core.settings.fields import Locate, SourceFile
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.store import WHOLE, Part
from crs_assets.errors import InputError, suggestion
from crs_assets.study.components import assets
from crs_assets.study.components.assets import Items, Locator
from crs_assets.study.components.dataset import GraphFiles
from crs_assets.study.partitionings import is_learnt_from, only_if
from crs_assets.study.study import Study

Edge = tuple[str, str, str]
_COLUMNS = [("head", "head_id"), ("relation", "relation_id"), ("tail", "tail_id")]
_ITEM_ENDS = {"head": (0,), "tail": (2,), "both": (0, 2), "neither": ()}
_DBPEDIA = re.compile(r"<?https?://dbpedia\.org/resource/(.+?)>?")
_UNNAMED = re.compile(r"<?https?://.*|.*__\d+>?")
_WHOLE = re.compile(r"(-?\d+)(\.0+)?")
ENTITIES = Table(
    "entities",
    "The nodes of the entity graph: every item, and the people and things around them.",
    {
        "entity_id": text("Its id in the graph"),
        "name": text("The name by which it is found in a dialogue; null if it has none"),
        "item_id": text("The item that it stands for, if any"),
    },
)
ENTITY_EDGES = Table(
    "entity_edges",
    "The edges of the entity graph, from `dataset.graph` or else from the metadata.",
    {
        "head": text("The id of the entity at which it starts"),
        "relation": text("The relation's name, or its number if the graph gives no names"),
        "tail": text("The id of the entity at which it ends"),
    },
)
WORD_EDGES = Table(
    "word_edges",
    "The edges between words, from `dataset.word_graph`.",
    {
        "head": text("A word, in lower case"),
        "relation": text("How the two are related"),
        "tail": text("The other word"),
    },
)


@dataclass(frozen=True)
class EntityGraph:
    """A graph's edges, and the item id of each entity that is an item of the catalogue."""

    edges: list[Edge]
    items: dict[str, str]
    between_titles: dict[str, Edge] = field(default_factory=dict)
    """An edge of each relation that may run either way, since a title leads to another item."""

    def edges_table(self) -> pl.DataFrame:
        distinct = dict.fromkeys(edge for edge in self.edges if edge[0] != edge[2])
        return pl.DataFrame(list(distinct), ENTITY_EDGES.schema, orient="row")

    def items_without_edges(self, catalog: Catalog) -> list[str]:
        ends = {end for head, _, tail in self.edges if head != tail for end in (head, tail)}
        joined = set(catalog.canonical(self.items[end] for end in ends if end in self.items))
        return [item for item in catalog.ids if item not in joined]

    def entities_table(self, catalog: Catalog) -> pl.DataFrame:
        """Make the table `entities`. An item that the graph lacks is added without edges."""
        known = {catalog.position[item] for item in self.items.values()}
        lacking = (item for at, item in enumerate(catalog.ids) if at not in known)
        items = self.items | {_entity_of(item): item for item in lacking}
        ids = list(dict.fromkeys([*items, *(end for edge in self.edges for end in edge[::2])]))
        names = [catalog.title(items[id]) if id in items else name_of_entity(id) for id in ids]
        columns = {"entity_id": ids, "name": names, "item_id": list(map(items.get, ids))}
        return ENTITIES.from_columns(columns)


def graph_of_metadata(facts: pl.DataFrame) -> EntityGraph:
    """Make an entity graph of the table `knowledge_graph`, with one entity for each name."""
    rows = facts["item_id", "relation", "value"].rows()
    edges = [(_entity_of(item), relation, value) for item, relation, value in rows]
    return EntityGraph(edges, {_entity_of(item): item for item, *_ in rows})


def read_entity_graph(files: GraphFiles, catalog: Catalog, locate: Locate) -> EntityGraph:
    path = locate(files.edges)
    if files.entities:
        graph = _numbered(files, catalog, locate)
    elif files.items:
        graph = EntityGraph(_table_of_edges(path), _linked_items(locate(files.items), catalog))
    else:
        graph = _named(path, catalog, files.item_at)
    if not any(head in graph.items or tail in graph.items for head, _, tail in graph.edges):
        cure = "" if files.items else " If a file links items to entities, name it as `items`."
        raise InputError(f"{path}: no edge starts or ends at an item of the catalogue.{cure}")
    return graph


def read_word_graph(path: Path) -> pl.DataFrame:
    """Read a table of edges or, from a .txt file, ConceptNet's rows of relation, word and word."""
    edges = _conceptnet_rows(path) if path.suffix.lower() == ".txt" else _rows_of_edges(path)
    distinct = dict.fromkeys((head.lower(), kind, tail.lower()) for head, kind, tail in edges)
    if not distinct:
        raise InputError(f"{path}:1: it lists no edges.")
    return pl.DataFrame(list(distinct), WORD_EDGES.schema, orient="row")


def _conceptnet_rows(path: Path) -> Iterator[Edge]:
    for number, line in enumerate(read_text(path).splitlines(), 1):
        fields = [] if line.startswith("#") else [field.strip('"') for field in line.split()]
        if len(fields) == 3:
            yield fields[1], fields[0], fields[2]
        elif fields:
            raise InputError(
                f"{path}:{number}: a line must be a relation and two words, between spaces."
            )


def _table_of_edges(path: Path) -> list[Edge]:
    if path.suffix.lower() == ".json" and isinstance(json_file(path), dict):
        raise InputError(f"{path}: this is no list of edges. For a numbered graph, add `entities`.")
    return list(_rows_of_edges(path))


def _rows_of_edges(path: Path) -> Iterator[Edge]:
    for record in read_records(path, _COLUMNS):
        head, relation, tail = (collapse_whitespace(record.id(*names)) for names in _COLUMNS)
        yield head, relation, tail


def _linked_items(path: Path, catalog: Catalog) -> dict[str, str]:
    """Read the item of each entity from a table such as RecBole's `.link`."""
    records = read_records(path, [["item_id"], ["entity_id"]])
    links = ((collapse_whitespace(each.id("entity_id")), each.id("item_id")) for each in records)
    return {entity: item for entity, item in links if item in catalog.position}


def _named(path: Path, catalog: Catalog, item_at: Mapping[str, str]) -> EntityGraph:
    """Read a table of edges, in which an item is given by its id or its title."""
    edges = _table_of_edges(path)
    relations = sorted({edge[1] for edge in edges})
    for name in (name for name in item_at if name not in relations):
        hint = suggestion(name, relations)
        raise InputError(f"{path}: no edge has the relation '{name}' of `item_at`. {hint}")
    dated = zip(catalog.ids, catalog.titles, catalog.years, strict=True)
    by_title = {title_key(f"{title} ({year})"): id for id, title, year in dated}
    by_title |= catalog.id_of_any_key
    ends = dict.fromkeys(end for edge in edges for end in edge[::2])
    found = {end: end if end in catalog.position else by_title.get(title_key(end)) for end in ends}
    items = {end: item for end, item in found.items() if item}

    stated = [(edge, _ITEM_ENDS[item_at[edge[1]]]) for edge in edges if edge[1] in item_at]
    others = {edge[end] for edge, item_ends in stated for end in (0, 2) if end not in item_ends}
    namesakes = others & items.keys()
    unstated = [edge for edge in edges if edge[1] not in item_at]
    if doubtful := _doubtful_edges(unstated, items, namesakes, catalog):
        raise ambiguity(doubtful, path)

    def entity(edge: Edge, end: int) -> str:
        """Give an item another entity than the person or thing that shares its name."""
        is_item = edge[end] in namesakes and end in _ITEM_ENDS[item_at[edge[1]]]
        return _entity_of(items[edge[end]]) if is_item else edge[end]

    return EntityGraph(
        [(entity(edge, 0), edge[1], entity(edge, 2)) for edge in edges],
        {_entity_of(item) if end in namesakes else end: item for end, item in items.items()},
        {
            relation: (head, relation, tail)
            for head, relation, tail in reversed(unstated)
            if head in items and tail in items and head not in catalog.position
        },
    )


def _doubtful_edges(
    edges: list[Edge], items: Mapping[str, str], namesakes: set[str], catalog: Catalog
) -> dict[str, Edge]:
    """Find an edge of each relation in which a title may be the name of something else.

    It may if it is joined to an item, and its end of that relation also has names of no item.
    """
    mixed = {(edge[1], end) for edge in edges for end in (0, 2) if edge[end] not in items}

    def is_doubtful(edge: Edge, end: int) -> bool:
        is_title = edge[end] in items and edge[end] not in catalog.position
        is_out_of_place = is_title and edge[2 - end] in items and (edge[1], end) in mixed
        return is_out_of_place or edge[end] in namesakes

    return {e[1]: e for e in reversed(edges) if is_doubtful(e, 0) or is_doubtful(e, 2)}


def ambiguity(edges: Mapping[str, Edge], place: Path | str = "`dataset.graph`") -> InputError:
    """Make the error for relations whose items are in doubt, given an edge of each."""
    example, keys = ",".join(next(iter(edges.values()))), ", ".join(f"{r!r}: END" for r in edges)
    return InputError(
        f"{place}: in the edge `{example}`, a title may also be the name of something else, such "
        f"as a person. Say at which end the items are: add `item_at: {{{keys}}}` to `graph`, where "
        "END is head, tail, both or neither."
    )


def _numbered(files: GraphFiles, catalog: Catalog, locate: Locate) -> EntityGraph:
    """Read `{head: [[relation, tail], …]}` in numbers, with the files that name the numbers."""
    assert files.entities
    entities = _names_by_number(locate(files.entities))
    relations = _names_by_number(locate(files.relations)) if files.relations else {}
    with record_at(path := locate(files.edges), 1):
        numbered = [
            (head, _relation(relation), _number(tail))
            for head, pairs in json_file(path).items()
            for relation, tail in pairs
        ]
    for number in (end for edge in numbered for end in edge[::2] if end not in entities):
        raise InputError(f"{path}: the entity {number} is not in {locate(files.entities)}.")
    if files.relations:
        known = {*relations, *relations.values()}
        for number in (edge[1] for edge in numbered if edge[1] not in known):
            raise InputError(f"{path}: the relation {number} is not in {locate(files.relations)}.")
    edges = [(entities[h], relations.get(r, r), entities[t]) for h, r, t in numbered]
    # Without a file of items, an item's id is its entity's number. With one, an item that has no
    # entity there is a node under its id.
    of_items = json_file(locate(files.items)) if files.items else entities
    items = {str(name or item): item for item, name in of_items.items() if item in catalog.position}
    return EntityGraph(edges, items)


def _names_by_number(path: Path) -> dict[str, str]:
    with record_at(path, 1):
        names = [(_number(number), name) for name, number in json_file(path).items()]
    if repeated := first_repeat(number for number, _ in names):
        raise InputError(f"{path}: two names have the number {repeated}. Give each its own.")
    return dict(names)


def _relation(value: object) -> str:
    """Read an edge's relation, which some files give by its name."""
    return value if isinstance(value, str) else _number(value)


def _number(value: object) -> str:
    """Write the number of an entity or a relation in one way, so that 7.0 is 7."""
    if not (whole := _WHOLE.fullmatch(str(value))):
        raise ValueError(f"{str(value)[:40]} is not a whole number")
    return whole[1]


def _entity_of(item: str) -> str:
    return f"item:{item}"


def name_of_entity(entity: str) -> str | None:
    """Return an entity's name as people write it, or None for a web page or a helper node."""
    if (resource := _DBPEDIA.fullmatch(entity)) and "__" not in entity:
        return re.sub(r" \([^()]*\)$", "", unquote(resource[1]).replace("_", " "))
    return None if _UNNAMED.fullmatch(entity) else entity


def _is_wanted(study: Study) -> bool:
    is_needed = any(
        study.parts_needed(table.asset) or is_learnt_from(study, table)
        for table in (assets.ENTITIES, assets.ENTITY_EDGES)
    )
    return bool(study.dataset.graph or is_needed)


_IF_WANTED = only_if(_is_wanted)


def graph_of(study: Study, part: Part = WHOLE) -> Need[EntityGraph]:
    if files := study.dataset.graph:
        return Derived(read_entity_graph, Given("graph", files), assets.CATALOG, LOCATE)
    return Derived(graph_of_metadata, Ref("knowledge_graph"))


@step(ENTITIES, "data", _IF_WANTED)
def entities(graph: Annotated[EntityGraph, graph_of], items: Items) -> pl.DataFrame:
    return graph.entities_table(items)


@step(ENTITY_EDGES, "data", _IF_WANTED)
def entity_edges(graph: Annotated[EntityGraph, graph_of]) -> pl.DataFrame:
    return graph.edges_table()


@step(WORD_EDGES, "data", only_if(lambda study: study.dataset.word_graph))
def word_edges(
    file: Annotated[SourceFile, lambda study, part: Given("word graph", study.dataset.word_graph)],
    locate: Locator,
) -> pl.DataFrame:
    return read_word_graph(locate(file))
