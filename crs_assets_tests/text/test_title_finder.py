"""The finder of titles: its two settings, other scripts, and its scores on the labelled sets."""
# ruff: noqa: RUF001

from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.titles import labelled_sets
from crs_assets.catalog.items import Catalog, catalog_table
from crs_assets.data.protocols import may_name_any
from crs_assets.text.catalog_titles import Titles
from crs_assets.text.languages import Language, language_of
from crs_assets.text.named_targets import can_judge
from crs_assets.text.title_finder import TitleFinder
from crs_assets_tests.support import films

TITLES = [
    *("The Shawshank Redemption (1994)", "Her (2013)", "Dune (1984)", "Dune (2021)"),
    *("长夜列车", "长夜", "海边的信 (2011)", "海边的信 (1990)", "手机", "蛙", "学生会长", "2046"),
    *("ガラスの城", "น้ำตาลแดง", "Брат", "기생충", "काला पानी"),
]
CATALOG = films.catalog({title: title for title in TITLES})
FINDER = TitleFinder(CATALOG, {"Dune (2021)": 2, "海边的信 (1990)": 1})


def found(text, offered=(), lenient=False):
    mentions = FINDER.mentions(text, offered, lenient=lenient)
    return {text[start:end]: items[0] for start, end, items in mentions}


@pytest.mark.parametrize("written", ["shawshank", "shawshank redemtion"])
def test_only_the_lenient_setting_takes_a_short_or_misspelt_title(written):
    assert found(f"i loved {written}") == {}
    assert found(f"i loved {written}", lenient=True) == {written: TITLES[0]}


@pytest.mark.parametrize("lenient", [False, True])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I loved Dune, and so did her son", {"Dune": "Dune (2021)"}),
        ("I loved Dune (1984)", {"Dune (1984)": "Dune (1984)"}),
        ("I loved Dune (2000)", {}),
        ("我推荐长夜列车这部电影", {"长夜列车": "长夜列车"}),
        ("我 推荐 长夜 列车 这部 电影", {"长夜 列车": "长夜列车"}),
        ("我推荐海边的信", {"海边的信": "海边的信 (1990)"}),
        ("我推荐海边的信（2011）吧", {"海边的信（2011）": "海边的信 (2011)"}),
        ("我推荐长夜列车2这部电影", {}),
        ("我推荐《长夜列车之谜》", {}),
        ("我的手机没电了", {}),
        ("我看过《手机》和《 蛙 》", {"手机": "手机", "蛙": "蛙"}),
        ("我喜欢青蛙", {}),
        ("大学生会长大", {}),
        ("我喜欢her这部电影", {"her": "Her (2013)"}),
        ("我看过《2046》，那时不是2046年", {"2046": "2046"}),
        ("昨日ｶﾞﾗｽの城を見た", {"ｶﾞﾗｽの城": "ガラスの城"}),
        ("ฉันชอบน้ำตาลแดงมาก", {"น้ำตาลแดง": "น้ำตาลแดง"}),
        ("Мой брат любит кино", {}),
        ("Я люблю фильм Брат", {"Брат": "Брат"}),
        ("어제 기생충 봤어요", {"기생충": "기생충"}),
        ("मैंने काला पानी देखी", {"काला पानी": "काला पानी"}),
    ],
)
def test_a_title_is_told_from_everyday_words_in_any_script(text, expected, lenient):
    assert found(text, lenient=lenient) == expected


def test_a_quoted_title_that_ends_in_a_bracket_is_found_and_gives_its_target_away():
    catalog, text = films.catalog({"1": "长夜(现场版)"}), "你可以听听《长夜（现场版）》。"
    assert [mention.items for mention in TitleFinder(catalog).mentions(text)] == [("1",)]
    assert may_name_any(["1"], [{"content": text}], catalog)


def test_an_offered_title_needs_fewer_signs_and_goes_before_its_namesake():
    assert found("她主演的手机很好看", ["手机"]) == {"手机": "手机"}
    assert found("I loved Dune", ["Dune (1984)"]) == {"Dune": "Dune (1984)"}


def test_an_artist_tells_namesakes_apart():
    written = {"1": "Winter Road (Mara Quill)", "2": "Winter Road (The Tin Owls)"}
    catalog = Catalog(catalog_table(dict.fromkeys(written, "Winter Road"), written=written))
    finder = TitleFinder(catalog)
    assert [m.items for m in finder.mentions("Play Winter Road")] == [("1", "2")]
    assert [m.items for m in finder.mentions("Play Winter Road by The Tin Owls")] == [("2",)]
    assert finder.mentions("Play Mara Quill") == []
    assert finder.duplicates_of("Winter Road") == set()


@given(st.lists(st.sampled_from([*TITLES, *' 《》"，(']) | st.text(max_size=3)), st.booleans())
def test_mentions_lie_in_their_text_in_order_and_do_not_overlap(pieces, lenient):
    text = "".join(pieces)
    edges = [edge for mention in FINDER.mentions(text, lenient=lenient) for edge in mention[:2]]
    assert [0, *edges, len(text)] == sorted([0, *edges, len(text)])


GERMAN = "Hallo, ich suche einen guten Film für heute Abend."


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("hi", Language.ENGLISH),
        ("Any film by Krzysztof Kieślowski or Nuri Bilge Ceylan?", Language.ENGLISH),
        ("I read 채식주의자 last year", Language.ENGLISH),
        ("我喜欢Dune", Language.UNSPACED),
        (GERMAN, Language.OTHER),
        ("Hola, busco una buena película para esta noche.", Language.OTHER),
        ("기생충을 봤어요", Language.OTHER),
    ],
)
def test_a_language_is_told_by_its_script_and_its_words(text, language):
    assert language_of([text]) is language


@pytest.mark.parametrize(
    ("text", "target", "is_judged"),
    [
        ("Something for tonight, please", "长夜列车", True),
        ("我想看悬疑片", "长夜列车", True),
        ("我喜欢沙丘", "Dune (2021)", False),
        ("Я смотрел Брата", "Брат", False),
        (GERMAN, "Her (2013)", False),
    ],
)
def test_a_case_that_cannot_be_judged_does_not_pass(text, target, is_judged):
    assert can_judge([target], [text], CATALOG) == is_judged
    assert may_name_any([target], [{"content": text}], CATALOG) != is_judged


def test_attitudes_in_another_language_are_not_guessed():
    titles, messages = Titles(CATALOG, {}), [{"role": "user", "content": "我讨厌长夜列车"}]
    assert titles.named(messages) == ["长夜列车"]
    with pytest.warns(UserWarning, match="only in English"):
        assert titles.attitudes(messages) == {"长夜列车": 0}


@pytest.fixture(scope="module")
def sets(real_sources):
    return labelled_sets(real_sources, most=150)


@pytest.mark.parametrize(
    ("name", "lenient", "precision", "recall"),
    [
        ("ReDial as given", False, 0.94, 0.999),
        ("ReDial as typed", False, 0.923, 0.775),
        ("chat", True, 0.966, 0.877),
        ("DuRecDial in Chinese", False, 0.974, 0.864),
        ("DuRecDial in Chinese", True, 0.975, 0.914),
        ("DuRecDial in English", False, 0.916, 0.975),
    ],
)
def test_the_scores_on_the_labelled_sets_do_not_fall(sets, name, lenient, precision, recall):
    labelled = sets[name]
    finder = TitleFinder(labelled.catalog, labelled.popularity)
    scores = labelled.score(partial(finder.mentions, lenient=lenient))
    assert scores[0] >= precision
    assert scores[1] >= recall
