"""`also_learn_from`: another corpus's dialogues among a study's training dialogues."""

import pytest

from crs_assets.core.checks import findings_of
from crs_assets.core.needs import Ref
from crs_assets.data.further_corpora import matching_items
from crs_assets.errors import CrsError
from crs_assets.evaluation.checks import repeated_dialogues
from crs_assets.recommenders.training import WITH_TEXT
from crs_assets_tests.support import films
from crs_assets_tests.support.building import builder_in, make
from crs_assets_tests.support.shop import DATASET, POP, SIZES, dialogue, study_of, write_lines

OTHER = {"format": "redial", "catalog": "movies.csv", "dialogues": "other-test.jsonl"}


@pytest.mark.parametrize(
    ("theirs", "ours", "matched"),
    [
        (["Heat (1995)"], ["Heat (1995)"], {"0": "0"}),
        (["Heat (1995)"], ["Heat"], {"0": "0"}),
        (["Heat (1986)"], ["Heat (1995)"], {}),
        (["Heat (1986)", "Heat (1995)"], ["Heat (1995)"], {"1": "0"}),
        (["Heat (1986)", "Heat (1995)"], ["Heat"], {}),
        (["Heat"], ["Heat (1986)", "Heat (1995)"], {}),
        (["Heat 2 (1996)"], ["Heat (1995)"], {}),
        (["Heat (1995)", "Heat (1995)"], ["Heat (1995)"], {"0": "0", "1": "0"}),
    ],
)
def test_items_are_matched_by_title_and_year(theirs, ours, matched):
    catalogs = (films.catalog({str(n): t for n, t in enumerate(each)}) for each in (theirs, ours))
    assert matching_items(*catalogs) == matched


def with_other_corpus(shop, training=(("2", "1", "3"), ("1", "2", "1"), ("3", "3", "3")), **keys):
    titles = "1,Horror Story 1,1\n2,Comedy Story 2,1\n3,Not Ours (1999),1\n"
    (shop.folder / "movies.csv").write_text("movieId,movieName,nbMentions\n" + titles)
    write_lines(shop.folder / "other-test.jsonl", [films.dialogue("9", "1", "2")])
    write_lines(shop.folder / "other.jsonl", [films.dialogue(*each) for each in training])
    more = {"other": OTHER | {"train_dialogues": "other.jsonl"}}
    usual = {"protocol": "next-turn", "models": {"pop": POP}, "also_learn_from": more}
    return study_of(shop, **usual | keys)


@pytest.mark.parametrize("evaluate_on", ["test", "validation"])
def test_its_training_dialogues_are_learnt_from_and_change_no_split(shop, evaluate_on):
    rows = [dialogue(split, n) for split in ("train", "test") for n in range(SIZES[split])]
    write_lines(shop.folder / "dialogues.jsonl", rows)

    def made(**keys):
        dataset = DATASET | {"validation_share": 0.5}
        file = with_other_corpus(shop, dataset=dataset, evaluate_on=evaluate_on, **keys)
        make(builder := builder_in(shop, file), ("validation",), ("cases",))
        return builder, [builder.get(Ref(name)).rows() for name in ("validation", "cases")]

    _, alone = made(also_learn_from={})
    builder, splits = made()
    assert splits == alone
    data = builder.get(WITH_TEXT)
    further = data.train_dialogues.filter(corpus="other")
    assert further["dialogue_id", "message_items"].rows() == [
        ("other/1", [["comedy2"], ["horror1"]]),
        ("other/2", [["horror1"], []]),
    ]
    assert further["messages"][1][1]["content"] == "Try Not Ours (1999)"
    assert (data.train[0].liked, data.train[0].targets) == (["comedy2"], ["horror1"])
    assert ("other/1", "horror1") in data.interactions["user_id", "item_id"].rows()
    assert "also learnt from the dialogues of: other" in builder.study.notice


def test_the_dialogues_are_stale_when_the_other_corpus_changes(shop):
    for liked, item in (("1", "horror1"), ("2", "comedy2")):
        builder = builder_in(shop, with_other_corpus(shop, [("1", liked, "3")]))
        make(builder, ("dialogues",))
        assert builder.get(Ref("dialogues"))["message_items"][0].to_list() == [[item], []]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"training": [("1", "3", "3")]}, "matched by title and year"),
        ({"also_learn_from": {"other": OTHER}}, "Add `train_dialogues`"),
    ],
)
def test_a_corpus_that_teaches_nothing_is_refused(shop, keys, message):
    with pytest.raises(CrsError, match=message):
        make(builder_in(shop, with_other_corpus(shop, **keys)), ("dialogues",))


def test_whole_dialogues_are_refused(shop):
    with pytest.raises(CrsError, match="needs `protocol: next-turn`"):
        builder_in(shop, with_other_corpus(shop, protocol="whole-dialogue"))


def talk(number, split=None, end=None):
    said = [
        *(("user", f"Visit {number}."), ("user", f"I loved @comedy{number % 8}")),
        *(("assistant", f"Try @horror{number % 8}"), ("user", "Thanks")),
    ]
    messages = [{"role": role, "content": text} for role, text in said[:end]]
    return {"dialogue_id": str(number), "messages": messages} | ({"split": split} if split else {})


def with_copies(shop, own, further, **keys):
    """A study whose further corpus has the same catalogue, and only `train_dialogues`."""
    write_lines(shop.folder / "dialogues.jsonl", own)
    write_lines(shop.folder / "more.jsonl", further)
    more = {"format": "custom", "catalog": DATASET["catalog"], "train_dialogues": "more.jsonl"}
    study = {"dataset": DATASET | {"validation_share": 0.5}, "also_learn_from": {"more": more}}
    builder = builder_in(
        shop, study_of(shop, protocol="next-turn", models={"pop": POP}, **study | keys)
    )
    make(builder, ("validation",), (repeated_dialogues.name,))
    return builder


def learnt_from_further(builder):
    users = builder.get(Ref("interactions"))["user_id"]
    return {user.removeprefix("more/") for user in users if user.startswith("more/")}


@pytest.mark.parametrize("evaluate_on", ["test", "validation"])
@pytest.mark.parametrize("third", ["valid", "train"])
def test_no_copy_of_a_test_or_validation_dialogue_is_learnt_from(shop, evaluate_on, third):
    own = [talk(n, ("test", "train", third)[n % 3]) for n in range(18)]
    builder = with_copies(shop, own, map(talk, range(20)), evaluate_on=evaluate_on)
    training = builder.get(Ref("dialogues")).filter(split="train")["dialogue_id"]
    validating = builder.get(Ref("validation"))["dialogue_id"]
    harmless = {str(n) for n in range(18)} & set(training) - set(validating)
    assert harmless
    assert learnt_from_further(builder) == harmless | {"18", "19"}
    (finding,) = findings_of(builder, (repeated_dialogues, ("all",))).values()
    assert f"{18 - len(harmless)} dialogues of `also_learn_from` repeat" in finding.summary
    assert len(finding.offenders) == 18 - len(harmless)


def said(*turns, **labels):
    messages = [{"role": role, "content": text} for role, text in turns]
    return {"dialogue_id": "0", "messages": messages, **labels}


ASKING = ("user", "visit 0 . i loved Comedy Story 0")


@pytest.mark.parametrize(
    ("tested", "further", "is_a_repeat"),
    [
        (talk(0), said(ASKING, ("assistant", "try @horror0 ."), ("user", "thanks !")), True),
        (talk(0), talk(0, end=3), True),
        (talk(0, end=3), talk(0), True),
        (said(ASKING, targets=["horror0"]), talk(0), True),
        (talk(0), said(ASKING, targets=["horror0"]), True),
        (said(ASKING, targets=["horror1"]), talk(0), False),
        (talk(0), said(ASKING, ("assistant", "Or @horror0")), False),
        (talk(0, end=1), talk(0), False),
    ],
)
def test_a_repeat_may_be_laid_out_differently_or_cut_short(shop, tested, further, is_a_repeat):
    own = [tested | {"split": "test"}, talk(1, "test"), talk(2, "train"), talk(3, "valid")]
    builder = with_copies(shop, own, [further, talk(4)])
    assert learnt_from_further(builder) == ({"4"} if is_a_repeat else {"0", "4"})


def test_a_corpus_of_nothing_but_repeats_is_refused(shop):
    with pytest.raises(CrsError, match=r"All 2 .* `also_learn_from.more` repeat"):
        with_copies(shop, [talk(0, "test"), talk(1, "valid")], [talk(0), talk(1)])


def test_only_a_further_corpus_may_lack_test_dialogues(shop):
    dataset = {"format": "custom", "catalog": DATASET["catalog"]}
    with pytest.raises(CrsError, match=r"dataset\.dialogues: this key is required"):
        builder_in(shop, study_of(shop, dataset=dataset | {"train_dialogues": "dialogues.jsonl"}))
    with pytest.raises(CrsError, match=r"also_learn_from\.more: add `train_dialogues`"):
        builder_in(shop, study_of(shop, protocol="next-turn", also_learn_from={"more": dataset}))
