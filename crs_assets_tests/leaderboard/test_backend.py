"""A stored result stands in for its model, is marked as stored, and answers only its own cases."""

import shutil

import pytest

from crs_assets.errors import InputError
from crs_assets.study.loading import load_study
from crs_assets_tests.support.shop import DATASET, POP, study_of, write_lines
from crs_assets_tests.support.workspace import Workspace


def board(workspace, *keys, models=None, **settings):
    entries = {key: {"backend": "stored", "path": f"{key}.jsonl"} for key in keys} | (models or {})
    settings = {"name": "board", "protocol": "next-turn", "models": entries} | settings
    return study_of(workspace, "board.yaml", **settings)


def loaded(workspace, file):
    return load_study(str(workspace.folder / file))


def test_its_rows_and_verdicts_are_those_of_the_trained_model(stored):
    study = board(stored, "pop", "words", "once")
    assert "baselines" not in stored.run("--select", "leaderboard", study=study).built
    columns = "COLUMNS('^(model|recall_.*|ndcg_.*|n_seeds)$')"
    ours, theirs = (
        stored.sql(f"SELECT {columns} FROM {name}.leaderboard WHERE model != 'writer' ORDER BY ALL")
        for name in ("board", "shop")
    )
    assert ours == theirs
    assert {row["model"]: row["n_seeds"] for row in ours} == {"once": 1, "pop": 1, "words": 3}
    assert ours[-1]["ndcg_10_sd"] > 0

    def verdict(study, a):
        return stored.crs("compare", study, a, "pop").out

    def p_value(printed):
        return next(line for line in printed.splitlines() if line.startswith("p-value"))

    assert p_value(verdict(study, "words")) == p_value(verdict("study.yaml", "words"))
    assert "without more seeds" in verdict(study, "once")


def test_it_cites_what_the_run_that_was_stored_cited(stored, records):
    entry = "@misc{words,\n  title = {Words}\n}"
    assert records[0]["citations"] == ["he2023zeroshot"]
    records[0]["citations"] += ["chen2019kbrd", entry, "later2030", "@misc{he2023zeroshot, a = 1}"]
    write_lines(stored.folder / "words.jsonl", records)
    stored.run("--select", "leaderboard", study=(study := board(stored, "words")))
    cited = stored.crs("table", study, "--format", "bibtex").out
    assert (entry in cited, "{chen2019kbrd," in cited) == (True, True)
    assert "% A stored result cites later2030, which this release lacks." in cited
    assert "@misc{he2023zeroshot-2, a = 1}" in cited


def test_a_sample_of_the_cases_is_answered_and_every_output_marks_it(stored):
    study = board(stored, "words", models={"mine": POP}, limit=5)
    notice = "Stored results, not run here: words. They learnt from dialogues.jsonl."
    assert notice in stored.run(study=study).out
    lists = "SELECT dialogue_id, item_ids FROM {0}.seed_responses JOIN {0}.cases USING (case_index)"
    ours, theirs = (stored.sql(lists.format(name)) for name in ("board", "shop"))
    assert len(ours) == 15
    assert all(row in theirs for row in ours)
    table = stored.crs("table", study, "--format", "latex").out
    assert "Words (stored)" in table
    assert notice in table
    assert notice in (stored.home.reports / "board/tables/leaderboard.md").read_text()
    stored.run("--select", "leaderboard", study=board(stored, "words"))
    assert notice in stored.crs("compare", "study.yaml", "pop", "words", "--b-from", study).out


def test_it_is_said_when_the_studys_own_models_learn_from_another_file(stored):
    warning = "This study's own models have other training data, other.jsonl,"
    text = (stored.folder / "dialogues.jsonl").read_text()
    for content, models, is_said in (
        (text, {"mine": POP}, False),  # The same file under another name.
        (text + "\n", {"mine": POP}, True),
        (text + "\n", {}, False),
    ):
        (stored.folder / "other.jsonl").write_text(content)
        file = board(stored, "words", models=models, dataset=DATASET | {"dialogues": "other.jsonl"})
        assert (warning in loaded(stored, file).notice) == is_said
    # `writer` names no training file, so nothing is said of it.
    dataset = DATASET | {"dialogues": "other.jsonl"}
    file = board(stored, "words", "writer", models={"mine": POP}, dataset=dataset)
    assert "so a difference from words may be due to the data" in loaded(stored, file).notice


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("catalog.csv", "Horror Story 1", "Horror Tale 1", "It ranks another catalogue"),
        ("dialogues.jsonl", '"test-3"', '"test-99"', "It lacks turn 7 of dialogue test-99"),
        ("dialogues.jsonl", "I want comedy", "I hate comedy", "other messages or items in 4 cases"),
    ],
)
def test_other_cases_and_catalogues_are_refused(stored, file, old, new, message):
    stored.edit(old, new, file)
    assert message in stored.run("--select", "responses", study=board(stored, "pop"), status=2).err


@pytest.mark.parametrize(
    ("entry", "settings", "message"),
    [
        ({}, {"protocol": "whole-dialogue"}, "its lists are for `protocol: next-turn`"),
        ({}, {"evaluate_on": "validation"}, "for the dataset's test cases"),
        ({"seeds": [1, 2]}, {}, "all the seeds of a stored result count"),
        ({"result": "redial/pop"}, {}, "give either `result`"),
        ({"path": None, "result": "redial/eas"}, {}, "Did you mean 'redial/ease'"),
        ({"path": "answers.jsonl"}, {}, "answers.jsonl:1: a stored result begins with its card"),
    ],
)
def test_an_entry_that_cannot_work_is_refused_on_loading(stored, entry, settings, message):
    models = {"words": {"backend": "stored", "path": "words.jsonl"} | entry}
    with pytest.raises(InputError, match=message):
        loaded(stored, board(stored, models=models, **settings))


def test_a_fusion_with_it_runs_again_from_a_bundle(stored, tmp_path):
    both = {"backend": "fusion", "of": ["words", "mine"]}
    stored.run(study=board(stored, "words", models={"mine": POP, "both": both}))
    assert stored.crs("bundle", "board.yaml").status == 0
    shutil.unpack_archive(stored.folder / "board.zip", tmp_path / "reviewer")
    (reviewer := Workspace(tmp_path / "reviewer")).run("--select", "leaderboard")
    query = "SELECT model, ndcg_10, n_seeds FROM board.leaderboard ORDER BY ALL"
    assert reviewer.sql(query) == stored.sql(query)


def test_a_class_cannot_use_it(stored):
    (stored.folder / "mine.py").write_text(
        "class Mine:\n    def __init__(self, search): ...\n    def rank(self, request): ...\n"
    )
    mine = {"backend": "python", "class": "mine:Mine", "uses": {"search": "words"}}
    with pytest.raises(InputError, match="'words'"):
        loaded(stored, board(stored, "words", models={"mine": mine}))


def test_a_study_of_validation_cases_inherits_no_stored_result(stored):
    parent = board(stored, "words", models={"mine": POP})
    child = stored.write(name="child", extends=parent, evaluate_on="validation")
    assert list(loaded(stored, child).models) == ["mine"]
