import pytest
from hypothesis import given
from hypothesis import strategies as st

from crs_assets.catalog.items import catalog_table, metadata_table
from crs_assets.catalog.titles import title_key
from crs_assets.text.words import has_words_of
from crs_assets_tests.support import films


@pytest.mark.parametrize(
    ("title", "key"),
    [
        ("Amélie  (2001)", "amelie (2001)"),
        (' "Heat (1995)" ', "heat (1995)"),
        ("'Up!'", "up"),
        ("Mission — Impossible – 2", "mission - impossible - 2"),
        ("Love & Basketball", "love and basketball"),
        ('"Heat".', 'heat"'),
        ("Heat :", "heat "),
    ],
)
def test_key_takes_the_papers_steps_in_order(title, key):
    assert title_key(title) == key


@given(st.text("abcéÜ &-(1)"))
def test_key_ignores_case_and_spacing(title):
    assert title_key(f" {title.upper().replace(' ', '  ')} ") == title_key(title)


def test_first_id_stands_for_a_shared_title():
    titles = {"7": "Twin  (2009)", "8": "Other", "9": "Twin (2009)"}
    table = catalog_table(titles, merges_namesakes=True)
    assert table["canonical_id"].to_list() == ["7", "8", "7"]
    assert table["year"].to_list() == [2009, None, 2009]
    assert films.catalog(titles).canonical(["9", "8", "7"]) == ["7", "8"]


def test_item_text_leaves_out_what_is_unknown():
    facts = {"2": {"genres": ["x", "y"], "director": None, "cast": ["p"]}}
    texts = metadata_table(films.catalog({"1": "B", "2": "A"}), facts)["text"]
    assert texts.to_list() == ["B", "A | Genres: x, y | Cast: p"]


@pytest.mark.parametrize(
    ("title", "text", "is_named"),
    [
        ("The Matrix (1999)", "have you seen MATRIX?", True),
        ("Ocean's Eleven (2001)", "oceans eleven is fun", True),
        ("Léon: The Professional (1994)", "Leon - the professional", True),
        ("Alien (1979)", "I like aliens", False),
        ("Toy Story 2 (1999)", "Toy Story (1995)", False),
        ("长夜列车 (2011)", "我推荐长夜列车这部电影", True),
        ("(1999)", "any text", False),
    ],
)
def test_a_title_is_named_in_whole_words(title, text, is_named):
    assert has_words_of(title, text) == is_named
