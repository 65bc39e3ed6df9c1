"""DuRecDial 2.0: its catalogue, its split, and the agreement of its two languages."""
# ruff: noqa: RUF001

from functools import partial

import pytest

from crs_assets.data.datasets.durecdial import DuRecDial
from crs_assets.data.protocols import NextTurn, WholeDialogue
from crs_assets.errors import InputError
from crs_assets.study.components.queries import MASK
from crs_assets.study.loading import load_study
from crs_assets.testing.datasets import ReadDataset
from crs_assets.text.named_targets import can_judge
from crs_assets_tests.support.corpora import (
    durecdial_dialogue,
    write_durecdial,
    write_lines,
    write_study,
)


@pytest.fixture
def read(workspace):
    files = write_durecdial(workspace.folder)

    def read(**keys):
        study = load_study(write_study(workspace, files | keys))
        return ReadDataset(study.dataset, lambda file: file.path)

    return read


def cases_of(read, protocol):
    tests = read.dialogues.filter(split="test")
    return protocol.cases_table(tests, read.catalog, needs_likes=False).to_dicts()


def texts_of(case):
    return [message["content"] for message in case["messages"]]


def test_the_catalogue_has_the_annotated_items_and_no_cast_or_profile(read):
    chinese, english = read(), read(language="en")
    assert chinese.catalog.ids == english.catalog.ids
    described = (each.spec.read_metadata(each.locate, each.catalog) for each in (chinese, english))
    assert [text for metadata in described for text in metadata["text"]] == [
        "长夜列车 | Kind: 电影 | Stars: 林小舟",
        "潮汐(现场版) | Kind: 歌曲 | Stars: 林小舟",
        "Mara Voss: Night Train | Kind: film | Stars: Mara Voss",
        "Tide Lantern (Live) | Kind: song | Stars: Mara Voss",
    ]


@pytest.mark.parametrize(
    ("language", "texts"),
    [
        ("zh", ["我喜欢林小舟。", "推荐《长夜列车》。", "谁主演？"]),
        ("en", ["I love Mara Voss.", "Try Mara Voss: Night Train.", "Does Mara Voss star in it?"]),
    ],
)
def test_a_case_shows_only_earlier_words_and_survives_another_title(read, language, texts):
    dataset = read(language=language)
    film, song = dataset.catalog.ids
    first, second = cases_of(dataset, NextTurn())[:2]
    assert (first["turn"], first["liked"], first["targets"]) == (1, [], [film])
    assert (second["turn"], second["liked"], second["targets"]) == (3, [film], [song])
    assert texts_of(second) == texts
    assert [message["role"] for message in second["messages"]] == ["user", "assistant", "user"]


def test_a_mask_covers_a_title_with_its_brackets(read):
    masked = texts_of(cases_of(read(), WholeDialogue())[0])
    assert (masked[1], masked[3]) == ("推荐《[HIDDEN 1]》。", "听听《[HIDDEN 2]》MV。")


def test_the_recommender_speaks_first_if_the_first_goal_is_a_greeting(read, workspace):
    greeting = durecdial_dialogue("en")
    greeting["goal_type_list"][0] = "Greetings"
    write_lines(workspace.folder / "en.txt", [greeting] * 40)
    assert read(language="en").dialogues["messages"][0][0]["role"] == "assistant"


def test_a_seeker_is_in_one_split(read):
    splits = read(test_share=0.5, validation_share=0.1).dialogues["split"].to_list()
    assert splits[:20] == splits[20:]
    assert [splits.count(name) for name in ("train", "valid", "test")] == [18, 2, 20]


def changed(**fields):
    return [durecdial_dialogue("en") | fields] * 40


@pytest.mark.parametrize(
    ("dialogues", "message"),
    [
        ([], "en.txt:1: it has no dialogues"),
        (changed()[1:], "has 39 dialogues, and .* has 40"),
        ([durecdial_dialogue("zh")] * 40, "en.txt:1: .* Check that this is the English file"),
        (changed(knowledge=[]), "en.txt:1: .* an entry for each message"),
        (changed(conversation=[None] * 5), "en.txt:1: .* must be text"),
        (
            changed(
                conversation=["a"], goal_type_list=["b"], goal_topic_list=["b"], knowledge=[[]]
            ),
            "en.txt:1: it has 1 messages, and .*zh.txt:1 has 5",
        ),
    ],
)
def test_files_that_are_not_parallel_are_refused(read, workspace, dialogues, message):
    write_lines(workspace.folder / "en.txt", dialogues)
    with pytest.raises(InputError, match=message):
        read()


@pytest.fixture(scope="module")
def both(real_sources):
    specs = (DuRecDial(format="durecdial", language=language) for language in ("zh", "en"))
    return [ReadDataset(spec, lambda file: real_sources / file.name) for spec in specs]


@pytest.mark.system
def test_both_languages_have_the_same_new_targets_and_none_is_given_away(both):
    assert both[0].catalog.ids == both[1].catalog.ids
    assert both[0].dialogues["split"].equals(both[1].dialogues["split"])
    chinese, english = map(partial(cases_of, protocol=NextTurn()), both)

    def new_targets(case):
        return [item for item in case["targets"] if item not in case["liked"]]

    def placed(cases):
        return [(c["dialogue_id"], c["turn"], item) for c in cases for item in new_targets(c)]

    assert placed(chinese) == placed(english)
    assert (len(placed(chinese)), len(chinese), len(english)) == (422, 508, 491)
    by_turn = {(case["dialogue_id"], case["turn"]): case["targets"] for case in chinese}
    shared = [(by_turn.get((c["dialogue_id"], c["turn"])), c["targets"]) for c in english]
    assert sum(ours is not None for ours, _ in shared) == 487
    assert sum(ours == theirs for ours, theirs in shared) == 480
    repeating = [sum(new_targets(c) != c["targets"] for c in of) for of in (chinese, english)]
    assert repeating == [100, 79]
    assert not any(case["names_target"] for case in english)
    # Only a target without a Chinese name is flagged, because the audit cannot judge it.
    flagged = [case for case in chinese if case["names_target"]]
    assert len(flagged) == 15
    assert not any(can_judge(new_targets(c), texts_of(c), both[0].catalog) for c in flagged)


@pytest.mark.system
def test_both_languages_mask_the_same_targets_unless_the_translation_has_another_title(both):
    chinese, english = map(partial(cases_of, protocol=WholeDialogue()), both)
    assert [case["targets"] for case in chinese] == [case["targets"] for case in english]
    assert len(chinese) == 279
    in_chinese, in_english = (
        {(case["dialogue_id"], mask) for case in of for mask in MASK.findall(str(texts_of(case)))}
        for of in (chinese, english)
    )
    assert in_english <= in_chinese
    assert (len(in_chinese), len(in_english)) == (421, 400)
    assert [sum(case["names_target"] for case in of) for of in (chinese, english)] == [13, 12]
