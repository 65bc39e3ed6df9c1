import pytest
from hypothesis import given
from hypothesis import strategies as st

from crs_assets.text.sentiment import attitudes_in
from crs_assets.text.title_finder import TitleFinder
from crs_assets_tests.support import films

TITLES = {
    "alien": "Alien (1979)",
    "aliens": "Aliens (1986)",
    "up": "Up (2009)",
    "it": "It (2017)",
    "old dune": "Dune (1984)",
    "dune": "Dune (2021)",
    "matrix": "The Matrix (1999)",
    "scary": "Scary Movie (2000)",
    "toys": "Toy Story (1995)",
    "hate": "10 Things I Hate About You (1999)",
    "star": "Star Wars: A New Hope (1977)",
    "rio": "Rio 2 (2014)",
    "et": "E.T. the Extra-Terrestrial (1982)",
    "seven": "Seven (Se7en) (1995)",
    "orange": "A Clockwork Orange (1971)",
    "mr": "Mr. Nobody (2009)",
}
FINDER = TitleFinder(films.catalog(TITLES), {"dune": 5})


def linked(*texts):
    roles = ("user", "assistant") * len(texts)
    said = zip(roles, texts, strict=False)
    return attitudes_in([{"role": role, "content": text} for role, text in said], FINDER)


@pytest.mark.parametrize(
    ("text", "attitudes"),
    [
        ("I loved Alien, but nothing too gory", {"alien": 2}),
        ("i liked the matrix and up, didn't like aliens", {"matrix": 1, "up": 1, "aliens": -1}),
        ("Alien was great and Aliens was boring.", {"alien": 1, "aliens": -1}),
        ("Something like 10 Things I Hate About You", {"hate": 1}),
        ("I hated Dune (1984), though not Mr. Nobody", {"old dune": -2, "mr": -1}),
        ("I saw Dune. I did not care for it.", {"dune": -1}),
        ('My kids adore "it" and Star Wars', {"it": 2, "star": 2}),
        ("The star of Rio 2 is fun", {"rio": 1}),
        ("Do you have anything like Toy Story?", {"toys": 1}),
        ("I loved Alien. I don't want it to be too long.", {"alien": 2}),
        ("I loved Alien. Horror? No thanks.", {"alien": 2}),
        ("Alien was bad", {"alien": -1}),
        ("I hated E.T. and Se7en", {"et": -2, "seven": -2}),
        ("I liked ET and Clockwork Orange", {"et": 1, "orange": 1}),
        ("toy story", {"toys": 1}),
        ("I haven't seen Alien", {"alien": 1}),
    ],
)
def test_titles_are_found_with_the_attitude_to_each(text, attitudes):
    assert linked(text) == attitudes


@pytest.mark.parametrize(
    "text",
    [
        "I want a scary movie about aliens from space. It should cheer me up.",
        "I loved it",
        "I liked Toy Story 3 and Alien Covenant",
        "I liked Dune (2000)",
    ],
)
def test_everyday_words_and_other_films_are_not_titles(text):
    assert linked(text) == {}


def test_an_undated_namesake_is_a_twin_and_a_remake_is_not():
    finder = TitleFinder(films.catalog(TITLES | {"bare": "Alien"}), {})
    assert [finder.duplicates_of(TITLES[item]) for item in ("alien", "dune")] == [{"bare"}, set()]


def test_a_suggestion_is_neutral_until_the_seeker_judges_it():
    assert linked("Hi", "I love Alien (1979)") == {"alien": 0}
    assert linked("Hi", "Try Alien (1979)", "No thanks") == {"alien": -1}


@given(st.lists(st.sampled_from(list(TITLES)), unique=True), st.text(" ,.!?\n", min_size=1))
def test_whole_titles_are_always_found_in_their_order(items, between):
    assert list(linked(between.join(TITLES[item] for item in items))) == items
