from operator import attrgetter

import pytest

from crs_assets.catalog.items import Catalog
from crs_assets.components.queries import read_examples
from crs_assets.datasets.custom import Custom
from crs_assets.datasets.custom_dialogues import read_custom_dialogues
from crs_assets.errors import InputError
from crs_assets.llm.prompts import own_prompts, render
from crs_assets.protocols.next_turn import NextTurn
from crs_assets.protocols.whole_dialogue import WholeDialogue
from crs_assets_tests.support import films

ITEMS = "id,title,year\n1,Kettle,2020\nsku-2,Toaster,2019\n3,Toaster,2021\n4,Whisk,\n"


def talk(*texts, **fields):
    roles = ("user", "assistant") * len(texts)
    messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]
    return {"id": "d1", "messages": messages, **fields}


@pytest.fixture
def read(tmp_path):
    def read(*dialogues, items=ITEMS, by_turn=False):
        (tmp_path / "items.csv").write_text(items)
        path = films.write_lines(tmp_path / "talks.jsonl", dialogues)
        dataset = Custom(format="custom", catalog=str(tmp_path / "items.csv"), dialogues=str(path))
        locate, protocol = attrgetter("path"), NextTurn() if by_turn else WholeDialogue()
        catalog = Catalog(dataset.read_catalog(locate))
        return protocol.cases_table(
            dataset.read_dialogues(locate, catalog).filter(split="test"), catalog, False
        ), catalog

    return read


def test_ids_are_written_out_and_years_tell_namesakes_apart(read):
    said = "I own @1 and @sku-2. Mail me@shop.example", "Try @4!"
    cases, _ = read(talk(*said, liked=[1], disliked="sku-2", targets=["4"]))
    (case,) = cases.to_dicts()
    assert [message["content"] for message in case["messages"]] == [
        "I own Kettle and Toaster (2019). Mail me@shop.example",
        "Try [HIDDEN 1]!",
    ]
    assert (case["liked"], case["disliked"], case["targets"]) == (["1"], ["sku-2"], ["4"])


def test_only_a_whole_id_is_a_mention_and_an_unknown_one_is_counted(tmp_path):
    text = "Mail me@100.example, @100pm, about @999 or @101's sequel"
    path = films.write_lines(tmp_path / "talks.jsonl", [talk(text)])
    (dialogue,) = read_custom_dialogues({"test": path}, films.catalog())
    assert dialogue["message_items"] == [["101"]]
    assert dialogue["oddities"] == ["unknown id 100pm", "unknown id 999"]


def test_without_labels_the_seekers_items_are_liked_and_the_others_targets(read):
    cases, _ = read(talk("I own @1", "Besides @1, try @4"))
    assert cases["liked", "targets"].row(0) == (["1"], ["4"])


def test_a_target_that_no_message_names_is_the_turn_still_to_come(read):
    cases, _ = read(talk("I own the Kettle", liked=["3"], targets=["4"]), by_turn=True)
    assert cases["turn", "liked", "targets"].rows() == [(1, ["1"], ["4"])]


@pytest.mark.parametrize("by_turn", [False, True])
def test_no_prompt_assumes_films(read, by_turn):
    cases, catalog = read(talk("I own @1", "Try @4"), by_turn=by_turn)
    prompts = own_prompts(read_examples(cases, NextTurn() if by_turn else WholeDialogue()), catalog)
    text = str([render(row, ["Whisk"]) for row in prompts.to_dicts()]).lower()
    assert "kettle" in text
    assert not any(word in text for word in ("film", "movie", "watch"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": "d1"}, r"the id d1 is also at .*talks.jsonl:1"),
        ({"targets": ["9"]}, "`targets` has the id 9, which is not in the catalogue"),
        ({"liked": [1, "1"]}, "`liked` has the id 1 twice"),
        ({"split": "tset"}, "`split` cannot be 'tset'. Did you mean 'test'"),
        ({"messages": [{"role": "user"}]}, "a message lacks its `content`"),
        ({"messages": [{"role": "bot", "content": ""}]}, "`role` cannot be 'bot'"),
        ({"likes": ["1"]}, "there is a field `likes`. Did you mean `liked`"),
        ({"messages": "Hello"}, "`messages` must be a list of objects"),
    ],
)
def test_a_bad_dialogue_is_named_by_its_line(read, change, message):
    good = talk("Hello", targets=["4"])
    with pytest.raises(InputError, match=f"talks.jsonl:2: {message}"):
        read(good, good | {"id": "d2"} | change)


@pytest.mark.parametrize(
    ("row", "message"),
    [("1.0,Pan,", "the id 1 is also at"), ("5,,", "`title` is empty"), ("5,Pan,soon", "`year` is")],
)
def test_a_bad_item_is_named_by_its_line(read, row, message):
    with pytest.raises(InputError, match=f"items.csv:6: {message}"):
        read(talk("Hello", targets=["4"]), items=ITEMS + row)
