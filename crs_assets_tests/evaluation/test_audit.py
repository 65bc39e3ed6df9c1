"""Each weak point is planted in a small study, and must be found there and nowhere else."""

import pytest

from crs_assets.evaluation.audit import WEAK_POINTS
from crs_assets_tests.support import films
from crs_assets_tests.support.workspace import Workspace

WRONG = "\n".join(map(films.title, range(20, 30)))
ANSWERS = [
    {"text": films.target_of(0)},
    {"text": films.target_of(1)},
    {"text": f"**{films.target_of(2)}** - you will love it"},
    {"text": "[HIDDEN 1]"},
    {"text": "", "status": "failed"},
    {"text": films.title(20), "status": "truncated"},
    {"text": f"{WRONG}\n{films.target_of(6)}"},
    {"text": WRONG},
]


@pytest.fixture(scope="module")
def flawed(tmp_path_factory):
    workspace = Workspace.with_small_study(tmp_path_factory.mktemp("flawed"))
    talks = [films.dialogue(f"t{n}", str(100 + n), str(110 + n)) for n in range(8)]
    talks[0]["messages"][0]["text"] += f" Is {films.target_of(0)[:-7].lower()} good?"
    talks[1]["messages"].reverse()
    talks[2]["messages"][0]["text"] += " and @999"
    films.write_lines(workspace.folder / "test.jsonl", talks)
    rows = [{"dialogue_id": f"t{n}", **answer} for n, answer in enumerate(ANSWERS)]
    trials = [
        {"dialogue_id": "t1", "temperature": 1, "trial": trial, "text": text}
        for trial, text in enumerate(["", "", films.title(20), films.title(21)])
    ]
    films.write_lines(workspace.folder / "mine.jsonl", rows + trials)
    (workspace.folder / "pool.csv").write_text("id,item_ids\nt0,110\nt1,120\n")
    brought = {"retriever": "file", "path": "pool.csv", "missing": "empty", "size": 5}
    study = workspace.write(
        name="flawed",
        extends="study.yaml",
        max_failed=0.5,
        scoring="strict",
        pools={"brought": brought | {"order": "shuffled"}},
        models={"mine": {"backend": "file", "path": "mine.jsonl"}, "blunt": None},
        stability={"models": ["mine"], "cases": [1], "trials": 4, "temperatures": [1]},
    )
    return workspace, workspace.run(study=study)


def test_a_sound_study_has_no_flag_on_a_case_or_an_answer(finished):
    counted = "FROM small.audit WHERE unit IN ('cases', 'answers')"
    assert finished.column(f"SELECT max(n_flagged), min(n_total) {counted}") == [0, 8]
    assert finished.value("SELECT count(*) FROM small.audit") == len(WEAK_POINTS)


def test_each_flag_is_on_its_own_case(flawed):
    workspace, _ = flawed
    flags = "UNPIVOT (FROM flawed.{}) ON COLUMNS(* EXCLUDE ({})) INTO NAME flag VALUE holds"
    of_cases = flags.format("case_flags", "case_index, is_clean")
    of_answers = flags.format("answer_flags", "case_index, model, pool")
    assert workspace.column(f"SELECT flag, case_index FROM ({of_cases}) WHERE holds") == [
        *("names_target", 0, "sees_future", 1, "raw_ids", 2)
    ]
    own = "holds AND model = 'mine' AND pool = 'none'"
    assert workspace.column(f"SELECT flag, case_index FROM ({of_answers}) WHERE {own}") == [
        *("missed_by_matching", 2, "lists_placeholder", 3, "no_answer", 4, "cut_off", 5)
    ]


def test_what_is_found_is_a_warning_and_the_run_succeeds(flawed):
    _, result = flawed
    for name in ("names_target", "no_answer", "confounded_order", "empty_lists_agree"):
        assert f"! {name}: " in result.out
    assert "! masks_out_of_order" not in result.out


def test_the_clean_leaderboard_leaves_out_the_flagged_cases(flawed):
    workspace, _ = flawed
    own = "WHERE model = 'mine' AND pool = 'none' AND scoring = 'strict'"
    assert workspace.value(f"SELECT ndcg_10 FROM flawed.leaderboard {own}") == 2 / 8
    columns = "n_cases, ndcg_10, ndcg_10_without_names_target"
    clean = workspace.column(f"SELECT {columns} FROM flawed.clean_leaderboard {own}")
    assert clean == pytest.approx([5, 0, 1 / 7])


def test_each_missed_target_has_one_cause(flawed):
    workspace, _ = flawed
    causes = (
        "SELECT cause FROM flawed.misses WHERE model = 'mine' AND pool = '{}' ORDER BY case_index"
    )
    assert workspace.column(causes.format("none")) == [
        *("unmatched title", "not chosen", "call failed", "cut off", "cut off", "not chosen")
    ]
    assert workspace.column(causes.format("brought")) == ["not retrieved"] * 7


def test_empty_lists_do_not_count_as_agreeing_among_the_valid_ones(flawed):
    workspace, _ = flawed
    columns = "jaccard_distance, jaccard_distance_valid, valid_share"
    measured = workspace.column(f"SELECT {columns} FROM flawed.stability WHERE scoring = 'strict'")
    assert measured == pytest.approx([5 / 6, 1, 0.5])


def test_a_case_in_a_language_that_cannot_be_judged_is_not_clean(tmp_path):
    workspace = Workspace.with_small_study(tmp_path)
    talks = [films.dialogue(f"t{n}", str(100 + n), str(110 + n)) for n in range(8)]
    for message in talks[3]["messages"]:
        message["text"] += " Hallo, ich suche einen guten Film für heute Abend, nichts Trauriges."
    films.write_lines(workspace.folder / "test.jsonl", talks)
    workspace.run()
    unjudged = "SELECT case_index FROM small.case_flags WHERE names_target AND NOT is_clean"
    assert workspace.column(unjudged) == [3]
    found = "SELECT n_flagged, finding FROM small.audit WHERE weak_point = 'names_target'"
    n_flagged, finding = workspace.column(found)
    assert n_flagged == 1
    assert finding.endswith("a language that this check cannot judge (1 of them)")
