from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crs_assets.crag.system import read_ratings, read_verdicts
from crs_assets.systems.linking import link_titles, read_choice, read_mentions
from crs_assets.text.catalog_titles import Titles
from crs_assets_tests.support import films

TITLES = ["Rocky 2", "Dr. No (1962)", "Rocky", "1917 (2019)"]


def test_mentions_are_read_in_the_forms_that_models_use():
    text = "1. **Alien (1979)** | 2\n- Heat: -1\n| Rocky 2 | +1 |\nUp - 0 (unsure)\nRocky 2\nX | 7"
    assert read_mentions(text) == [
        *(("Alien (1979)", 2), ("Heat", -1), ("Rocky 2", 1), ("Up", 0)),
        *(("Rocky 2", None), ("X", None)),
    ]


@pytest.mark.parametrize(
    ("reply", "linked", "outcome"),
    [
        ("\nNONE | 0", {}, "ok"),
        ("NONE | 0\ntitle | 0", {}, "ok"),
        ("**None.**\n\nThe seeker has named no film.", {}, "ok"),
        ("title | attitude\nRocky | 2\nNONE", {"Rocky": 2}, "ok"),
        ("| Title | Attitude |\n|---|---|\n| Rocky | -1 |", {"Rocky": -1}, "ok"),
        ("title | attitude", {}, "malformed"),
        ("None of them is easy to judge.", {}, "malformed"),
    ],
)
def test_the_prompts_own_words_are_no_titles(reply, linked, outcome):
    asked, trace = [], []

    def ask(prompt, step):
        asked.append(step)
        return SimpleNamespace(text=reply, status="ok")

    catalog = films.catalog({title: title for title in (*TITLES, "And Then There Were None")})
    assert link_titles(SimpleNamespace(ask=ask), Titles(catalog, {}), [], trace) == linked
    assert (asked, trace[0]["outcome"]) == (["link"], outcome)


@pytest.mark.parametrize("read", [read_ratings, read_verdicts])
def test_a_copy_of_the_list_judges_nothing(read):
    assert read("\n".join(f"{n}. {title}" for n, title in enumerate(TITLES, 1)), TITLES) == {}


def test_a_title_that_is_a_small_number_does_not_take_another_titles_line():
    titles = ["3 (2010)", "Heat", "Up"]
    assert read_verdicts("3 | no\n1 | yes", titles) == {2: 0, 0: 1}
    assert read_ratings("3 (2010) | 2\n2 | -1", titles) == {0: 2, 1: -1}


def test_a_number_in_a_title_is_no_attitude_where_one_follows_a_bar():
    text = "Toy Story 1, 2 | -2\nKill Bill: 2 | 0\nHeat: 1 | a favourite"
    assert read_mentions(text) == [("Toy Story 1, 2", -2), ("Kill Bill: 2", 0), ("Heat", 1)]


def test_a_quoted_title_overrules_its_number_and_the_first_word_counts():
    assert read_verdicts("1. Dr. No (1962): yes\n2. no\n4) No.\n9. yes", TITLES) == {
        1: 1,
        3: 0,
    }


def test_a_title_without_its_year_is_no_part_of_the_verdict():
    titles = ["Die Hard 2 (1990)", "Dr. No (1962)", "Alien (1979)"]
    text = "1. Die Hard 2: -2\n2. -1 (unlike Alien (1979), 1 joke)\n3-2"
    assert read_ratings(text, titles) == {0: -2, 1: -1, 2: 2}
    assert read_verdicts("2. Dr. No: yes", titles) == {1: 1}


@given(
    st.dictionaries(st.integers(0, 3), st.integers(-2, 2)),
    st.sampled_from(
        ["{n}. {r}", "{n}: {r}", "{n} {r}", "{n}. {t} | {r}", "- {t} - {r}", "{t}: {r:+}"]
    ),
)
def test_any_ratings_are_read_back(ratings, form):
    lines = (form.format(n=at + 1, t=TITLES[at], r=rating) for at, rating in ratings.items())
    assert read_ratings("\n".join(lines), TITLES) == ratings


@given(st.text())
def test_no_text_gives_a_value_outside_its_scale(text):
    assert all(0 <= at < 4 and -2 <= n <= 2 for at, n in read_ratings(text, TITLES).items())
    assert all(n is None or -2 <= n <= 2 for _, n in read_mentions(text))
    assert read_choice(text, 2) in (None, 0, 1, 2)
