"""The object for titles in text that a user's class gets."""

from crs_assets.text.catalog_titles import Titles
from crs_assets_tests.support import films

NAMES = {"alien": "Alien (1979)", "old": "Dune (1984)", "new": "Dune (2021)", "up": "Up (2009)"}
TITLES = Titles(films.catalog(NAMES), {"new": 5})


def test_one_title_is_linked_only_where_that_is_certain():
    assert TITLES.title("up") == "Up (2009)"
    assert [TITLES.link(text) for text in ("alien", "Dune", "Heat")] == ["alien", None, None]
    assert TITLES.options("Dune (1984)") == (["old"], True)
    options, is_certain = TITLES.options("Dune")
    assert (set(options), is_certain) == ({"old", "new"}, False)


def test_an_answer_gives_an_entry_for_each_title():
    answer = "Here you are:\n1. Up (2009)\n2. Heat (1995)\n3. Alien (1979)"
    assert TITLES.listed(answer) == ["up", None, "alien"]


def test_attitudes_take_the_more_popular_namesake():
    said = [{"role": "user", "content": "I loved Dune. Alien was boring."}]
    assert TITLES.attitudes(said) == {"new": 2, "alien": -1}
