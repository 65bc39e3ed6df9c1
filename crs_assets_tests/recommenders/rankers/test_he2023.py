"""Archived answers and ranks as rows of a leaderboard, on a small archive."""

import pytest

from crs_assets.data.archived_cases import ArchivedCase
from crs_assets.errors import InputError
from crs_assets.recommenders.rankers.he2023 import _read_ranks
from crs_assets.study.loading import load_study
from crs_assets_tests.support import he2023
from crs_assets_tests.support.workspace import Workspace

MODELS = he2023.STUDY["models"]


def workspace_in(folder):
    he2023.write_archive(folder)
    return Workspace(folder)


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    workspace = workspace_in(tmp_path_factory.mktemp("he2023"))
    figures = [
        {"table": "leaderboard", "metrics": ["mrr_10"], "tolerance": 0.001, **each}
        for each in (
            {"scoring": "raw", "rows": [["text", "none", 0.625]]},
            {"scoring": "resolved", "rows": [["ranks", "none", 0.625]]},
        )
    ]
    published = {"protocol": "next-turn", "cases": 4, "figures": figures}
    workspace.write("study.yaml", **he2023.STUDY, metrics=["novelty"], published=published)
    workspace.run()
    return workspace


def row_of(workspace, model, scoring):
    (row,) = workspace.sql(f"FROM he.leaderboard WHERE model = '{model}' AND scoring = '{scoring}'")
    return row


def test_each_case_gets_its_own_answer_though_the_cases_are_regrouped(done):
    assert done.column("SELECT archived_index FROM he.cases ORDER BY case_index") == [0, 2, 1, 3]
    texts = done.column("SELECT text FROM he.responses WHERE model = 'text' ORDER BY case_index")
    assert texts == [he2023.ANSWERS[0], he2023.ANSWERS[2], "1. Jaws. ", he2023.ANSWERS[3]]


def test_strict_drops_the_far_lines_that_raw_keeps(done):
    listed = "SELECT titles FROM he.rankings WHERE model = 'text' AND case_index = 0 AND scoring = "
    assert done.value(listed + "'raw'") == ["Alien", "Zzzzzzzzzzzz", "Jaws"]
    assert done.value(listed + "'strict'") == ["Alien", "Jaws"]
    assert row_of(done, "text", "strict")["recall_1_no_repeats"] == 3 / 4


def test_ranks_give_the_metrics_that_they_decide_and_no_other(done):
    row = row_of(done, "ranks", "strict")
    assert (row["recall_1"], row["recall_10"]) == (2 / 5, 3 / 5)
    assert (row["recall_1_no_repeats"], row["recall_10_no_repeats"]) == (2 / 4, 3 / 4)
    unknown = ["recall_50", "recall_50_no_repeats", "novelty", "coverage_10", "gini", "mean_length"]
    assert [row[name] for name in unknown] == [None] * len(unknown)
    assert None not in [row_of(done, "text", "strict")[name] for name in unknown]
    assert row_of(done, "ranks", "resolved")["recall_10"] is None


def test_published_figures_are_compared_under_their_own_scoring(done):
    rows = done.sql("SELECT row_key, agrees FROM he.agreement ORDER BY 1")
    assert [tuple(row.values()) for row in rows] == [
        ("ranks × none, resolved", None),
        ("text × none, raw", True),
    ]


def test_ranks_are_compared_but_not_exported_as_a_run(done):
    result = done.crs("compare", "study.yaml", "text", "ranks", "--metric", "recall_1_no_repeats")
    assert "+0.2500" in result.out
    assert done.crs("export", "study.yaml", "--out", "out").status == 0
    runs = [path.name for path in (done.folder / "out/trec").iterdir()]
    assert any("text" in name for name in runs) and not any("ranks" in name for name in runs)


def test_a_model_whose_archive_ends_early_is_refused(tmp_path):
    workspace = workspace_in(tmp_path)
    workspace.edit("3,rec,1.0\n", "", file="no_repeats.csv")
    workspace.write("study.yaml", **he2023.STUDY)
    result = workspace.run("--model", "ranks", "--select", "responses", status=2)
    assert "lacks case 3" in " ".join((result.out + result.err).split())


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ("0,0.5\n", "case 0 has 1 rows, but 3 targets"),
        ("0,3\n", "must be 0, or one over"),
        ("0,0.5\n0,0.5\n0,0\n", "one rank for two different targets"),
    ],
)
def test_ranks_of_other_cases_are_refused(tmp_path, rows, problem):
    (path := tmp_path / "all.csv").write_text("idx,mrr@20\n" + rows)
    with pytest.raises(InputError, match=problem):
        _read_ranks(path, [ArchivedCase("d", [], ["up", "it", "up"], frozenset())])


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"archived_cases": None}, "it needs `archived_cases`"),
        ({"archived_cases": {"file": "cases.jsonl"}}, "Add `archived_cases.entities`"),
        ({"scoring": "resolved"}, "must be read as it was"),
        ({"matching": None}, "must be read as it was"),
        ({"models": {"m": {"backend": "he2023"}}}, "either `answers` or `ranks`"),
        ({"models": {"m": MODELS["ranks"] | {"stop": "x"}}}, "ranks have no text"),
        ({"models": MODELS | {"f": {"backend": "fusion", "of": [*MODELS]}}}, "only the targets'"),
        ({"dataset": {"format": "redial"}}, "under `protocol: next-turn`"),
        ({"evaluate_on": "validation"}, "it is for test cases"),
    ],
)
def test_a_study_that_would_be_unfair_is_refused(tmp_path, changes, problem):
    study = workspace_in(tmp_path).write(**he2023.STUDY | changes)
    with pytest.raises(InputError, match=problem):
        load_study(str(tmp_path / study))
