"""Titles in other scripts than Latin, and of other things than films."""
# ruff: noqa: RUF001

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crs_assets.catalog.scripts import in_usual_width, search_terms
from crs_assets.catalog.titles import title_key
from crs_assets.data.datasets.dialogue_files import whole_mentions, written_out
from crs_assets.llm.prompt_files import PromptFile
from crs_assets.text.bm25 import Bm25, terms_of
from crs_assets.text.named_targets import names_any
from crs_assets.text.resolving import Resolver, listed_titles
from crs_assets_tests.support import films

LONG = "Tavo Desk Lamp, " + "with a very long arm, " * 6 + "in white"
TITLES = [
    *(
        "ガラスの城",
        "カラスの城",
        "长夜列车",
        "长夜列车2",
        "海边的信 (2011)",
        "海边的信 (1990)",
        "蛙",
    ),
    *("काला पानी", "कील पानी", "ไม้ใหม่", "Мой сад", "Мои сад", "Glass Harbour", LONG),
    *("Salt &amp; Cedar Cookbook", "The Tin Owls - Slow River", "Low Tide - Mara Quill"),
    *("Tavo Gel Pens (pack of twelve)", "Night Song (Acoustic) (2011)", "Red Door (Doors, #2)"),
]
CATALOG = films.catalog({title: title for title in TITLES})
RESOLVER = Resolver(CATALOG)


@pytest.mark.parametrize(
    ("one", "other"),
    [("ガラス", "カラス"), ("パン", "バン"), ("कुल", "कल"), ("ไม้", "ไม่"), ("мой", "мои")],
)
def test_a_mark_that_makes_another_letter_makes_another_title(one, other):
    assert title_key(one) != title_key(other)
    assert title_key(one) == title_key(unicodedata.normalize("NFD", one))


@pytest.mark.parametrize(
    ("one", "other"), [("Amélie", "amelie"), ("Ёлка", "елка"), ("שָׁלוֹם", "שלום"), ("Ἰλιάς", "ιλιας")]
)
def test_a_mark_that_people_leave_out_does_not(one, other):
    assert title_key(one) == title_key(other)


@pytest.mark.parametrize(
    ("line", "item"),
    [
        ("1. 《海边的信》（2011）", "海边的信 (2011)"),
        ("１．海边的信（1990）", "海边的信 (1990)"),
        ("1、《海边的信（2011）》", "海边的信 (2011)"),
        ("1. **《海边的信》**（2011年）：一部温情的电影。", "海边的信 (2011)"),
        ("1. 《长夜列车》——一部悬疑片", "长夜列车"),
        ("1. 《长夜列车》第二部", None),
        ("1. 《海边的信》", None),
        ("1. 「カラスの城」", "カラスの城"),
        ("1. **ｶﾞﾗｽの城**", "ガラスの城"),
        ("1. काला-पानी", "काला पानी"),
        ("1. कुल पानी", None),
        ("1. Мой, сад", "Мой сад"),
        ("1. Salt & Cedar Cookbook", "Salt &amp; Cedar Cookbook"),
        ('1. "Slow River" by The Tin Owls', "The Tin Owls - Slow River"),
        ("1. Low Tide by Mara Quill", "Low Tide - Mara Quill"),
        ('1. "Slow River" by Mara Quill', None),
        (f"1. {LONG}", LONG),
        ("1. Tavo Gel Pens", "Tavo Gel Pens (pack of twelve)"),
        ("1. Tavo Gel Pens (pack of 12)", "Tavo Gel Pens (pack of twelve)"),
        ("1. Tavo Gel Pens (single blue pen)", None),
        ("1. Tavo Gel Pens (one blue pen with a fine tip)", None),
        ("1. Night Song (a calm tune for late hours)", "Night Song (Acoustic) (2011)"),
        ("1. Night Song (live in concert) (2011)", None),
        ("1. Red Door (a tense and clever mystery)", "Red Door (Doors, #2)"),
    ],
)
def test_a_line_is_linked_to_what_it_names_and_to_nothing_else(line, item):
    assert [read.link.item_id for read in RESOLVER.titles(line)] == [item]


def test_strict_scoring_takes_a_title_of_any_length_but_no_such_remark():
    text = f"1. 蛙\n2. {LONG}\n好\n{LONG} or in black"
    assert listed_titles(text, CATALOG.id_of_key) == ["蛙", LONG]


@pytest.mark.parametrize(
    ("text", "target", "is_named"),
    [
        ("我推荐长夜列车这部电影", "长夜列车", True),
        ("我 推荐 长夜 列车 这部 电影", "长夜列车", True),
        ("我推荐长夜列车2这部电影", "长夜列车", False),
        ("我推荐长夜列车２这部电影", "长夜列车2", True),
        ("我推荐Glass Harbour这部电影", "Glass Harbour", True),
        ("昨日ガラスの城を見た", "ガラスの城", True),
        ("昨日ガラスの城を見た", "カラスの城", False),
        ("ฉันชอบไม้ใหม่มาก", "ไม้ใหม่", True),
        ("मैंने काला पानी देखी", "काला पानी", True),
        ("我读过《蛙》", "蛙", True),
        ("我喜欢青蛙", "蛙", False),
    ],
)
def test_a_target_that_is_given_away_is_noticed_without_spaces(text, target, is_named):
    assert names_any([target], [text], CATALOG) == is_named


def test_an_id_needs_no_spaces_around_it_where_words_have_none():
    text, known = "我推荐@2。还有@b7这部，写信给张三@example.org或ann@2", {"2", "b7"}
    assert whole_mentions(text, known) == ["2", "b7"]
    assert whole_mentions("我推荐@99这部。写信给张三@163.com", known) == ["99"]
    assert written_out("我推荐@b7这部", known, "[{}]".format) == "我推荐[b7]这部"


@pytest.mark.parametrize("marker", ["答案:", "答案："])
@pytest.mark.parametrize("reply", ["想一想。\n答案：蛙", "想一想。\n答案: 蛙"])
def test_a_marker_is_found_with_either_colon(tmp_path, marker, reply):
    path = tmp_path / "prompt.yaml"
    text = (
        f'answer_after: "{marker}"\nmessages: [{{role: user, content: "{{{{ conversation }}}}"}}]'
    )
    path.write_text(text, encoding="utf-8")
    assert PromptFile.read(path).answer_in(reply) == "蛙"


@pytest.mark.parametrize(
    ("query", "best"),
    [("我想看悬疑片", 1), ("想要一只猫", 2), ("काला घोड़ा", 4), ("有没有Jazz音乐", 5)],
)
def test_words_are_matched_in_any_script(query, best):
    documents = ["温情的爱情故事", "列车上的悬疑故事", "猫的故事", "कील", "काला पानी", "jazz songs"]
    assert Bm25(documents).match(terms_of([query])).argmax() == best


@given(st.text())
def test_terms_are_pieces_of_their_text_and_width_is_changed_once(text):
    assert all(term in text and term.strip() == term for term in search_terms(text))
    assert in_usual_width(in_usual_width(text)) == in_usual_width(text)
