import json
import re
import zipfile

import pytest

from crs_assets.errors import InputError
from crs_assets.study.loading import load_study
from crs_assets_tests.support import credits
from crs_assets_tests.support.workspace import Workspace

GRAPH = {"graph": {"edges": "triples.csv"}}


def study(folder, **dataset):
    workspace, own = Workspace(folder), credits.write_dataset(folder)
    header, *rows = (folder / "credits.csv").read_text().splitlines()
    rows = [f"{row},{'Red Barn|Blue Door' if n < 8 else ''}" for n, row in enumerate(rows)]
    (folder / "credits.csv").write_text("\n".join([f"{header},Made at", *rows]))
    (folder / "more.json").write_text(
        json.dumps({"100": {"star": ["FLO PIKE", "Zed Ash"]}, "7": {}})
    )
    (folder / "triples.csv").write_text(
        "head,relation,tail\nSilent Harbour (1970),shot by,Lea Voss\n"
        "Lea Voss,shot by,101\n100,x,y\n"
    )
    workspace.write(
        "study.yaml", name="ask", dataset=own | dataset, models={"graph": {"backend": "graph"}}
    )
    return workspace


def test_relations_come_from_columns_and_edges_and_reach_the_chat(tmp_path):
    relations = {"studio": "Made at", "cast": {"file": "more.json", "column": "star"}}
    workspace = study(
        tmp_path, **GRAPH, relations=relations | {"cinematographer": {"edge": "shot by"}}
    )
    workspace.run("--select", "knowledge_graph")
    facts = "SELECT value FROM ask.knowledge_graph WHERE item_id = '100' AND relation = '{}'"
    facts += " ORDER BY place"
    assert workspace.column(facts.format("studio")) == ["Red Barn", "Blue Door"]
    assert workspace.column(facts.format("cast")) == ["Flo Pike", "Gus Lund", "Zed Ash"]
    said = "something by the same cinematographer as Silent Harbour"
    (found,) = json.loads(workspace.crs("recommend", "study.yaml", said, "--format", "json").out)
    assert found["item_id"] == "101" and "Lea Voss" in found["reason"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["Barn, Inc., Door", "N/A"], ["Barn, Inc.", "Door"]),
        (["Pike, Flo", "Barn|Door"], ["Pike, Flo", "Barn", "Door"]),
    ],
)
def test_cells_are_split_as_their_column_is_and_joined_by_the_items_own_id(tmp_path, cells, values):
    rows = [f'{101 - n},{100 + n},"{cell}"' for n, cell in enumerate(cells)]
    (tmp_path / "made.csv").write_text("\n".join(["id,item_id,studio", *rows]))
    workspace = study(tmp_path, **GRAPH, relations={"studio": {"file": "made.csv", "edge": "x"}})
    workspace.run("--select", "knowledge_graph")
    rows = workspace.sql(
        "FROM ask.knowledge_graph WHERE relation = 'studio' ORDER BY item_id, place"
    )
    assert [row["value"] for row in rows if row["value"] != "y"] == values


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        ({"relations": ["made in"]}, "no column `made in`. Did you mean 'Made at'"),
        (GRAPH | {"relations": {"crew": {"edge": "shot"}}}, "no edge of the relation 'shot'"),
    ],
)
def test_a_relation_that_its_file_lacks_is_named(tmp_path, dataset, message):
    assert re.search(message, study(tmp_path, **dataset).run(status=2).err)


@pytest.mark.parametrize(
    ("relations", "message"), [({"crew": {"edge": 1}}, "Add `graph`"), (["decade"], "another name")]
)
def test_a_wrong_setting_is_named(tmp_path, relations, message):
    study(tmp_path, relations=relations)
    with pytest.raises(InputError, match=message):
        load_study(str(tmp_path / "study.yaml"))


def test_readers_are_joined_to_the_books_and_no_request_speaks_of_films(tmp_path):
    books = [
        (n, f"Tale {chr(65 + n)}", ("Una Reeve", "Val Tormey")[n % 2], 1950 + 4 * n)
        for n in range(12)
    ]
    lines = [
        f'{n},"{title} (Saga, #{n})","{author}, An Artist",{year}.0'
        for n, title, author, year in books
    ]
    (tmp_path / "b.csv").write_text(
        "\n".join(["book_id,title,authors,original_publication_year", *lines])
    )
    (tmp_path / "g.csv").write_text(
        "book_id,genres\n" + "".join(f'{n},"fiction,history,owned"\n' for n in range(12))
    )
    editions = [
        f"e{n}\t0\t{title}: Now &amp\t Then\t{author.upper()}\t2001"
        for n, title, author, _ in books
    ]
    with zipfile.ZipFile(tmp_path / "h.zip", "w") as files:
        files.writestr(
            "book_crossing/items_info.dat",
            "\n".join(["header", *editions, "x\t0\tTale A\tSomeone Else"]),
        )
        read = (
            f"{reader}\t{item}\t1"
            for reader in range(30)
            for item in ["x", *(f"e{n}" for n in range(1, 9))]
        )
        files.writestr("book_crossing/book_history.dat", "\n".join(["header", *read]))
    dataset = {"histories": "h.zip", "catalog": "b.csv", "genres": "g.csv"}
    requests = {"count": 30, "answers": "history"}
    file = (workspace := Workspace(tmp_path)).write(
        name="b", extends="requests_books", dataset=dataset, requests=requests
    )
    workspace.run("--select", "requests,readings", study=file)
    assert workspace.column("SELECT text FROM b.metadata LIMIT 1") == [
        "Tale A (1950) | Genres: Fiction | Author: Una Reeve"
    ]
    rows, liked = workspace.sql("FROM b.requests"), set(map(str, range(1, 9)))
    assert all(set(row["answers"]) == set(row["matching"]) & liked != set() for row in rows)
    assert any(row["answers"] != row["matching"] for row in rows)
    assert not re.search(
        r"film|movie|watch|actor", " ".join(row["text"] for row in rows), re.IGNORECASE
    )
    assert "met" in workspace.column("SELECT outcome FROM b.readings")
    workspace.edit("genres: g.csv", "genres: g.csv\n  authors_in_titles: true", file)
    workspace.run("--select", "catalog", study=file)
    assert workspace.column("SELECT title FROM b.catalog LIMIT 1") == ["Una Reeve: Tale A (1950)"]
