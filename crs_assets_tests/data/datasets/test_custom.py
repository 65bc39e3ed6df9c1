import gzip
from operator import attrgetter

import pytest

from crs_assets.catalog.items import Catalog
from crs_assets.data.datasets.custom import Custom
from crs_assets.data.datasets.custom_dialogues import read_custom_dialogues
from crs_assets.data.protocols import NextTurn, WholeDialogue
from crs_assets.errors import InputError
from crs_assets.llm.prompts import render
from crs_assets.llm.wordings import FileWording, prompts_table
from crs_assets.study.components.queries import read_examples
from crs_assets_tests.support import films

ITEMS = "id,title,year\n1,Kettle,2020\nsku-2,Toaster,2019\n3,Toaster,2021\n4,Whisk,\n"


def talk(*texts, **fields):
    roles = ("user", "assistant") * len(texts)
    messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]
    return {"id": "d1", "messages": messages, **fields}


@pytest.fixture
def read(tmp_path):
    def read(*dialogues, items=ITEMS, by_turn=False, **keys):
        (tmp_path / "items.csv").write_text(items)
        path = films.write_lines(tmp_path / "talks.jsonl", dialogues)
        dataset = Custom(
            format="custom", catalog=str(tmp_path / "items.csv"), dialogues=str(path), **keys
        )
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
    queries = read_examples(cases, NextTurn() if by_turn else WholeDialogue())
    prompts = prompts_table(queries, FileWording.built_in("default", catalog))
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
        ({"messages": [{"role": "cook", "content": ""}]}, "`role` cannot be 'cook'"),
        ({"likes": ["1"]}, "there is a field `likes`. Did you mean `liked`"),
        ({"liked_items": ["1"]}, "there is a field `liked_items`. Did you mean `liked`"),
        ({"messages": "Hello"}, "`messages` must be a list of objects"),
    ],
)
def test_a_bad_dialogue_is_named_by_its_line(read, change, message):
    good = talk("Hello", targets=["4"])
    with pytest.raises(InputError, match=f"talks.jsonl:2: {message}"):
        read(good, good | {"id": "d2"} | change)


def test_an_id_with_two_meanings_is_named_by_its_lines(read):
    with pytest.raises(InputError, match=r"items.csv:6: the id 1 is also at .*items.csv:2, with"):
        read(talk("Hello", targets=["4"]), items=ITEMS + "1.0,Pan,")


@pytest.mark.parametrize(
    ("field", "value", "label"),
    [
        ("ground_truth", ["4"], "targets"),
        ("goldItem", 4, "targets"),
        ("user_likes", "1|4", "liked"),
    ],
)
def test_a_label_under_another_name_is_refused_until_columns_map_it(read, field, value, label):
    dialogue = talk("I own @3", "Try @sku-2", **{field: value})
    with pytest.raises(InputError, match=f"add `columns: {{{label}: {field}}}`"):
        read(dialogue)
    cases, _ = read(dialogue | {"targets": ["3"]}, columns={label: field})
    assert "4" in cases[label][0]


def test_a_field_that_only_sounds_like_a_label_may_stay(read):
    cases, _ = read(talk("I own @1", "Try @4", target_audience="cooks", rejected_count=1))
    assert cases["targets"].to_list() == [["4"]]


SAID = [("user", "I own @1"), ("assistant", "Try @4")]
LOGS = {
    "OpenAI": {
        "messages": [
            {"role": "system", "content": "Sell the @3."},
            {
                "role": "user",
                "content": [
                    {"type": "text", "text": "I own @1"},
                    {"type": "reasoning", "text": "@3"},
                ],
            },
            {"role": "assistant", "content": None, "tool_calls": [{"id": "c"}]},
            {"role": "tool", "content": "@sku-2"},
            {"role": "assistant", "content": "Try @4", "items": [4, "4"]},
        ]
    },
    "a help desk": {
        "messages": [{"role": "USER", "text": "I own @1"}, {"role": "AGENT", "text": "Try @4"}]
    },
    "keyed by id": {"1": {"messages": [{"role": role, "content": text} for role, text in SAID]}},
    "ShareGPT": {
        "conversations": [
            {"from": "human", "value": "I own @1"},
            {"from": "gpt", "value": "Try @4"},
        ]
    },
}


@pytest.mark.parametrize("layout", LOGS)
def test_a_chat_log_reads_as_a_plain_dialogue(read, layout):
    assert read(LOGS[layout])[0].equals(read(talk("I own @1", "Try @4", id=1))[0])


def test_columns_map_the_fields_of_dialogues_and_messages(read):
    turns = [{"who": role, "said": text} for role, text in SAID]
    columns = {"dialogue_id": "chat", "messages": "turns", "role": "who", "content": "said"}
    mapped, _ = read({"chat": "d1", "turns": turns}, columns=columns)
    assert mapped.equals(read(talk("I own @1", "Try @4"))[0])


FLAGS = "|0|0|0|1|0|1" + "|0" * 13


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("4::Léon, The: 2 (1995)::Animation|Comedy\n".encode(), {}),
        (f"4|Léon, The: 2 (1995)|01-Jan-1995||http://a.example{FLAGS}\n".encode(), {}),
        (
            gzip.compress(
                'movieId,title,genres\n4,"Léon, The: 2 (1995)",Animation|Comedy'.encode()
            ),
            {},
        ),
        *(
            (f"book_id;title;year;genres\n4;Léon, The: 2;{date};Animation,Comedy".encode(), {})
            for date in (
                "1995-10-30",
                "30/10/1995",
                "Oct 30, 1995",
                "1995-10-30 00:00:00",
                "1995.0",
            )
        ),
        (
            "id;sku;name;made;tags\n9;4;Léon, The: 2;1995;Animation|Comedy".encode(),
            {"id": "sku", "title": "name", "year": "made", "genres": "tags"},
        ),
    ],
)
def test_the_fields_catalogues_are_read(tmp_path, content, columns):
    (path := tmp_path / "items").write_bytes(content)
    dataset = Custom(format="custom", catalog=str(path), dialogues=str(path), columns=columns)
    catalog = Catalog(dataset.read_catalog(attrgetter("path")))
    assert (catalog.ids, catalog.years) == (["4"], [1995])
    assert catalog.titles[0].removesuffix(" (1995)") == "Léon, The: 2"
    genres = dataset.read_metadata(attrgetter("path"), catalog)["genres"]
    assert genres.to_list() == [["Animation", "Comedy"]]


def test_only_a_bar_parts_aliases(read):
    _, catalog = read(talk("Try @4", targets=["4"]), items='id,title,aliases\n4,Whisk,"A, B|C"')
    assert catalog.aliases == {"4": ["A, B", "C"]}


def test_an_id_under_another_name_is_not_replaced_by_a_number(read):
    messages = talk("I own @1", "Try @4")["messages"]
    assert read({"session_id": "s7", "messages": messages})[0]["dialogue_id"].to_list() == ["s7"]
    with pytest.raises(InputError, match=r"add `columns: \{dialogue_id: chatId\}`"):
        read({"chatId": "s7", "messages": messages})


def test_a_misspelt_column_of_the_messages_is_refused(read):
    with pytest.raises(InputError, match="no message has a field `movie`"):
        read(talk("I own @1", "Try @4"), columns={"items": "movie"})
