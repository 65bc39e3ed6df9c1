"""`crs leaderboard check` scores a result again, and says what is wrong with it."""

import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crs_assets.errors import InputError
from crs_assets.leaderboard.checking import Checker
from crs_assets.leaderboard.result_files import (
    AnsweredCase,
    StoredResult,
    case_digest,
    read_result,
)
from crs_assets.runs.graph import builder_of
from crs_assets.study.components.assets import CATALOG, EXAMPLES
from crs_assets.study.components.queries import Query
from crs_assets.study.loading import load_study
from crs_assets_tests.support.shop import write_lines


@pytest.fixture(scope="module")
def checker(_stored_once):
    builder = builder_of(load_study(str(_stored_once.folder / "study.yaml")), _stored_once.home)
    return Checker(builder.study, builder.get(EXAMPLES), builder.get(CATALOG))


def problems(checker, records, folder):
    write_lines(file := folder / "result.jsonl", records)
    try:
        return " ".join(checker.problems(read_result(file)))
    except InputError as error:
        return str(error)


def test_the_order_of_the_cases_does_not_matter(checker, records, tmp_path):
    assert problems(checker, [records[0], *records[:0:-1]], tmp_path) == ""


def _reverse_each_list(records):
    for case in records[1:]:
        case["item_ids"] = [ranked[::-1] for ranked in case["item_ids"]]


def _copy_the_first_seed(records):
    for case in records[1:]:
        case["item_ids"][2] = case["item_ids"][0]


FAULTS = {
    "It claims 0.999 for recall_1,": lambda r: r[0]["figures"].update(recall_1=0.999),
    "for recall_10_no_repeats, but its lists give": _reverse_each_list,
    "It claims no recall_50.": lambda r: r[0]["figures"].pop("recall_50"),
    "It claims speed, which is no figure": lambda r: r[0]["figures"].update(speed=1),
    "It lacks turn 1 of dialogue test-0": lambda r: r.pop(1),
    ":14: turn 1 of dialogue test-0 is answered twice": lambda r: r.append(r[1]),
    "what the study lacks: turn 9 of dialogue test-0": lambda r: r.append(r[1] | {"turn": 9}),
    "other messages or items in turn 1 of": lambda r: r[1].update(digest="00000000"),
    "lacks 1 of its ids, such as 'film'": lambda r: r[5]["item_ids"][2].append("film"),
    ":2: `item_ids.1`: horror1 is listed twice": lambda r: r[1]["item_ids"][1].append("horror1"),
    "has 2 lists, but the card's `seeds` call for 3": lambda r: r[1]["item_ids"].pop(),
    "`cases_digest` is not that of the study's": lambda r: r[0].update(cases_digest="0" * 64),
    "It ranks another catalogue": lambda r: r[0].update(catalog_digest="0" * 64),
    "It is for the protocol whole-dialogue": lambda r: r[0].update(protocol="whole-dialogue"),
    "Two of its seeds have the same lists": _copy_the_first_seed,
    "`is_trained_at_random` must be true": lambda r: r[0].update(is_trained_at_random=False),
    ":3: `messages`: extra inputs are not permitted": lambda r: r[2].update(messages=["Hello"]),
    ":1: `training_files`: field required": lambda r: r[0].pop("training_files"),
    "must be one whole BibTeX entry": lambda r: r[0].update(citations=["@misc{a, title = {"]),
    "written by a newer crs-assets": lambda r: r[0].update(version=2),
    "begins with its card": lambda r: r.pop(0),
}


@pytest.mark.parametrize("message", FAULTS)
def test_each_fault_is_named(checker, records, tmp_path, message):
    FAULTS[message](records)
    assert message in problems(checker, records, tmp_path)


def test_the_command_passes_a_true_result_and_fails_a_false_one(stored, records):
    passed = stored.crs("leaderboard", "check", "study.yaml", "words.jsonl", "writer.jsonl")
    assert passed.status == 0
    assert "That does not show how they were made" in passed.out
    _reverse_each_list(records)
    write_lines(stored.folder / "false.jsonl", records)
    failed = stored.crs("leaderboard", "check", "study.yaml", "pop.jsonl", "false.jsonl")
    assert failed.status == 2
    assert "false.jsonl: It claims" in failed.err
    assert "pop.jsonl" not in failed.err


def test_a_file_that_is_cut_off_is_refused(_stored_once, tmp_path):
    content = lzma.compress((_stored_once.folder / "words.jsonl").read_bytes())
    (file := tmp_path / "words.jsonl.xz").write_bytes(content[:-20])
    with pytest.raises(InputError, match="this is not a whole xz file"):
        read_result(file)


@given(st.text(), st.lists(st.text(), unique=True, max_size=3))
def test_any_ids_come_back_as_they_were_written(_stored_once, dialogue_id, ids):
    case = AnsweredCase(dialogue_id=dialogue_id, turn=None, digest="0", item_ids=[ids])
    card = read_result(_stored_once.folder / "pop.jsonl").card
    result = StoredResult(card, {(dialogue_id, None): case})
    (file := _stored_once.folder.with_name("any.jsonl")).write_bytes(result.encoded(False))
    assert read_result(file) == result


def test_copies_of_a_case_may_differ_in_spaces_and_marks_but_not_in_words_or_speakers():
    def digest(text, role="user"):
        return case_digest(Query(0, "d", turns=[text], roles=[role]))

    assert digest("It's  good.") == digest("It\u2019s good")
    assert len({digest("It's good"), digest("It's bad"), digest("It's good", "assistant")}) == 3
