"""A user's own data and systems, starting from what `crs init` writes."""

import json

import polars as pl
import pytest

from crs_assets_tests.support import films, plugins

BOARD = "SELECT model, pool, scoring, ndcg_10 FROM books.leaderboard ORDER BY ALL"


def ndcg(workspace, model, pool="none", scoring="strict"):
    row = f"model = '{model}' AND pool = '{pool}' AND scoring = '{scoring}'"
    return workspace.value(f"SELECT ndcg_10 FROM books.leaderboard WHERE {row}")


def test_the_sample_runs_and_shows_what_resolving_adds(sample):
    assert sample.column("SELECT DISTINCT status FROM books.cells") == ["done"]
    assert ndcg(sample, "assistant", scoring="resolved") > ndcg(sample, "assistant") > 0
    assert ndcg(sample, "genres") > ndcg(sample, "pop")
    first = "SELECT item_ids[:3] FROM books.pools WHERE pool = 'my-pool' AND case_index = 0"
    assert sample.value(first) == ["b03", "b02", "b04"]


def test_init_overwrites_nothing(sample):
    sample.edit("name: books", "name: books  # mine")
    assert sample.crs("init", ".").status == 2
    assert "# mine" in (sample.folder / "study.yaml").read_text()


def test_the_same_files_as_excel_and_windows_save_them_change_nothing(sample):
    before, catalog = sample.sql(BOARD), sample.folder / "catalog.csv"
    table = pl.read_csv(catalog).rename(str.upper).write_csv(separator=";", line_terminator="\r\n")
    catalog.write_bytes(f"Our books;;;;\r\n\r\n{table}".encode("cp1252"))
    for path in (sample.folder / name for name in ("dialogues.jsonl", "answers.jsonl")):
        records = list(map(json.loads, path.read_text().splitlines()))
        path.write_text(json.dumps(records, indent=1), "utf-16")
    encodings = "encoding: {catalog: cp1252, dialogues: utf-16}"
    sample.edit("format: custom", f"format: custom\n  {encodings}")
    sample.edit("path: answers.jsonl", "path: answers.jsonl, encoding: {path: utf-16}")
    assert "scores" not in sample.run().built
    assert sample.sql(BOARD) == before


def test_a_class_is_run_again_when_its_code_changes(sample):
    before = ndcg(sample, "genres")
    sample.edit("-len(", "+len(", file="my_ranker.py")
    assert sample.run("--select", "leaderboard").built["responses"] == 3
    assert ndcg(sample, "genres") < before


@pytest.mark.parametrize(
    ("answer", "status", "message"),
    [
        ("1 / 0", 1, "my_own.py:3: ZeroDivisionError"),
        ("['nope']", 2, "returned the id nope, which is not in the catalogue"),
        ("None", 2, "returned NoneType"),
    ],
)
def test_a_faulty_class_is_named_and_scores_nothing(sample, answer, status, message):
    plugins.own_class(sample.folder, answer)
    sample.edit("my_ranker:SharedGenres", "my_own:Mine")
    assert message in sample.run("--select", "leaderboard", status=status).err
    assert sample.sql("FROM books.leaderboard WHERE model = 'genres'") == []


def test_a_files_failures_and_costs_are_kept(sample):
    rows = [{"dialogue_id": "d1", "status": "failed", "text": ""}]
    rows += [{"dialogue_id": f"d{n}", "item_ids": ["b08"], "cost": 0.5} for n in range(2, 9)]
    films.write_lines(sample.folder / "answers.jsonl", rows)
    sample.edit("name: books", "name: books\nmax_failed: 0.2")
    sample.run("--select", "leaderboard")
    own = "SELECT DISTINCT n_failed, cost FROM books.leaderboard WHERE model = 'assistant'"
    assert sample.column(own) == [1, 3.5]


@pytest.mark.filterwarnings("ignore:unsafe cast")
@pytest.mark.parametrize("scoring", ["strict", "resolved"])
def test_ranx_finds_the_leaderboard_in_the_exported_runs(sample, scoring, monkeypatch, tmp_path):
    monkeypatch.setenv("IR_DATASETS_HOME", str(tmp_path))
    from ranx import Qrels, Run, evaluate

    assert sample.crs("export", "study.yaml", "--scoring", scoring, "-o", "out").status == 0
    folder = sample.folder / "out/trec"
    qrels = Qrels.from_file(str(folder / "qrels.txt"), "trec")
    rows = sample.sql(f"FROM books.leaderboard WHERE scoring = '{scoring}'")
    assert len(rows) == len(list(folder.glob("*.trec"))) == 15
    for row in rows:
        run = Run.from_file(str(folder / f"{row['model']}+{row['pool']}.trec"), "trec")
        theirs = evaluate(qrels, run, ["ndcg@10", "mrr@10", "recall@5"])
        assert theirs == pytest.approx({name: row[name.replace("@", "_")] for name in theirs})


@pytest.mark.parametrize("model", ["genres", "assistant"])
def test_what_is_exported_can_be_brought_back(sample, model):
    before = ndcg(sample, model)
    sample.crs("export", "study.yaml", "-o", "out", "--scoring", "strict")
    exported = pl.read_parquet(sample.folder / "out/parquet/leaderboard.parquet")
    assert exported["ndcg_10"].to_list() == pytest.approx(
        pl.read_csv(sample.folder / "out/csv/leaderboard.csv")["ndcg_10"].to_list()
    )
    sample.edit("answers.jsonl", f"out/trec/{model}+none.trec")
    sample.run("--select", "leaderboard")
    assert ndcg(sample, "assistant") == before
