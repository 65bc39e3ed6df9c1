"""Reading a graph of entities and a graph of words."""

import json

import pytest

from crs_assets.catalog.items import Catalog, catalog_table
from crs_assets.core.checks import Finding
from crs_assets.core.settings.fields import SourceFile
from crs_assets.data.datasets.relations import _at_edges
from crs_assets.data.entity_graphs import read_entity_graph, read_word_graph
from crs_assets.errors import InputError
from crs_assets.evaluation.checks import items_in_graph
from crs_assets.study.components.dataset import GraphFiles
from crs_assets_tests.support import films

RESOURCE = "<http://dbpedia.org/resource/{}>".format
NUMBERED = {
    "edges": {"0": [[5, 1], [87, 0]], "2": [[5, 1]]},
    "entities": {RESOURCE("Silent_Harbour"): 0, RESOURCE("Zo%C3%AB_Voss_(director)"): 1, "101": 2},
    "items": {"100": RESOURCE("Silent_Harbour"), "101": None, "999": RESOURCE("Other")},
}


def read(folder, **contents):
    for name, content in contents.items():
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    files = GraphFiles.model_construct(
        **{name: SourceFile(name, folder / name) for name in contents}
    )
    graph = read_entity_graph(files, films.catalog(), lambda file: file.path)
    return graph.entities_table(films.catalog()), graph.edges_table()


def test_an_edge_names_an_item_by_its_id_or_its_title(tmp_path):
    rows = "100,by,Ada Voss\nsilent orchard (1971),by,Ada\xa0Voss\n100,by,Ada Voss\n"
    entities, edges = read(tmp_path, edges="head,relation,tail\n" + rows)
    items = dict(entities["entity_id", "item_id"].rows())
    assert [items[head] for head in edges["head"]] == ["100", "101"]
    assert (items["Ada Voss"], entities["item_id"].drop_nulls().n_unique()) == (None, 30)


def test_a_title_may_have_its_year_and_items_without_edges_are_listed(tmp_path):
    catalog = Catalog(catalog_table({"a": "Emma", "b": "Dracula"}, {"a": 1815}))
    (path := tmp_path / "e.csv").write_text("head,relation,tail\nEmma (1815),by,A\nDracla,by,B\n")
    files = GraphFiles.model_construct(edges=SourceFile("e.csv", path))
    finding = items_in_graph.find(
        read_entity_graph(files, catalog, lambda file: file.path), catalog
    )
    assert finding == Finding("1 of 2 items have no edge in the graph.", ["Dracula"])


def test_a_numbered_graph_without_its_entities_is_told_what_to_add(tmp_path):
    (path := tmp_path / "kg.json").write_text(json.dumps(NUMBERED["edges"]))
    files = GraphFiles.model_construct(edges=SourceFile("kg.json", path))
    with pytest.raises(InputError, match="add `entities`"):
        read_entity_graph(files, films.catalog(), lambda file: file.path)


def test_a_numbered_graph_gets_names_and_loses_its_self_loops(tmp_path):
    entities, edges = read(tmp_path, **NUMBERED)
    names = dict(entities["entity_id", "name"].rows())
    assert [(names[head], kind, names[tail]) for head, kind, tail in edges.rows()] == [
        (films.title(0), "5", "Zoë Voss"),
        (films.title(1), "5", "Zoë Voss"),
    ]


def test_numbers_with_a_point_name_the_same_entities_and_relations(tmp_path):
    files = NUMBERED | {"edges": {"0": [[5.0, 1.0]]}, "relations": {"director": 5}}
    assert read(tmp_path, **files)[1].row(0)[1:] == (
        "director",
        RESOURCE("Zo%C3%AB_Voss_(director)"),
    )


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"edges": "head,relation,tail\nsome,by,other\n"}, "no edge starts or ends at an item"),
        ({"edges": "head,relation,tail\n100,by,\n"}, r"edges:2: `tail` is missing"),
        (NUMBERED | {"edges": {"0": [[5, 7]]}}, "the entity 7 is not in"),
        (NUMBERED | {"edges": {"0": [5, 1]}}, "edges:1: the record cannot be read"),
        (NUMBERED | {"edges": {"0": [[None, 1]]}}, "None is not a whole number"),
        (NUMBERED | {"relations": {"director": 5}}, "the relation 87 is not in"),
        (NUMBERED | {"relations": {"director": 5, "cast": 5}}, "two names have the number 5"),
        (NUMBERED | {"entities": {"Kim": float("inf")}}, "entities:1: .* inf is not a whole"),
    ],
)
def test_a_graph_that_cannot_be_used_is_refused(tmp_path, contents, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, **contents)


def test_both_forms_of_a_word_graph_give_the_same_table(tmp_path):
    (tmp_path / "a.txt").write_bytes(
        b'\xef\xbb\xbf# By me\r\nIsA\t"Comedy"\tfilm\r\n\r\nIsA comedy film'
    )
    (tmp_path / "b.csv").write_text("Head;Relation;Tail\ncomedy;IsA;film\n")
    for name in ("a.txt", "b.csv"):
        assert read_word_graph(tmp_path / name).rows() == [("comedy", "IsA", "film")]
    (tmp_path / "a.txt").write_text("IsA comedy film\nIsA comedy\n")
    with pytest.raises(InputError, match=r"a\.txt:2: a line must be a relation and two words"):
        read_word_graph(tmp_path / "a.txt")


BOOKS = Catalog(catalog_table({"1": "Glass Harbour", "2": "Ada Finch", "3": "Slow River"}))
WROTE = "Ada Finch,wrote,Glass Harbour\n"


def graph_of_books(folder, rows, **item_at):
    (path := folder / "e.csv").write_text("head,relation,tail\n" + rows)
    files = GraphFiles(edges=str(path), item_at=item_at)
    return read_entity_graph(files, BOOKS, lambda file: file.path)


@pytest.mark.parametrize("more", ["", "Tom Reed,wrote,Ada Finch\n"])
def test_an_author_who_shares_a_books_title_is_in_doubt_until_the_end_is_stated(tmp_path, more):
    with pytest.raises(InputError, match=r"`Ada Finch,wrote,Glass Harbour`.*\{'wrote': END\}"):
        _at_edges(graph_of_books(tmp_path, WROTE + more), "wrote")
    graph = graph_of_books(tmp_path, WROTE + more, wrote="tail")
    expected = [("1", "Ada Finch"), ("2", "Tom Reed")] if more else [("1", "Ada Finch")]
    assert _at_edges(graph, "wrote") == expected
    assert set(graph.entities_table(BOOKS).filter(name="Ada Finch")["item_id"]) == {"2", None}


def test_a_name_that_is_known_to_have_two_meanings_is_in_doubt_in_other_relations(tmp_path):
    rows = WROTE + "Ada Finch,born in,Leeds\n"
    with pytest.raises(InputError, match="'born in': END"):
        graph_of_books(tmp_path, rows, wrote="tail")
    graph = graph_of_books(tmp_path, rows, wrote="tail", **{"born in": "neither"})
    assert graph.items_without_edges(BOOKS) == ["2", "3"]
    with pytest.raises(InputError, match=r"relation 'wrot' of `item_at`\. Did you mean 'wrote'"):
        graph_of_books(tmp_path, rows, wrot="tail")


def test_a_relation_between_items_alone_needs_no_word(tmp_path):
    graph = graph_of_books(tmp_path, "Slow River,sequel of,Glass Harbour\n")
    assert graph.items == {"Slow River": "3", "Glass Harbour": "1"}


def test_recboles_graph_takes_its_items_from_the_links_alone(tmp_path):
    entities, edges = read(
        tmp_path,
        edges="head_id:token\trelation_id:token\ttail_id:token\nm.01\tfilm.actor\t101\n",
        items="item_id:token\tentity_id:token\n100\tm.01\n999\tm.02\n",
    )
    items = dict(entities["entity_id", "item_id"].rows())
    assert [(items[head], items[tail]) for head, _, tail in edges.rows()] == [("100", None)]
