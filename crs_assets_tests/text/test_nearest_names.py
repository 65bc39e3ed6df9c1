from dataclasses import replace
from random import Random

import pytest

from crs_assets.recommenders.placed_lists import matched_list
from crs_assets.text.nearest_names import NearestNames, answer_lines
from crs_assets_tests.support import films

CATALOG = films.catalog({"1": "Spider-Man (2002)", "2": "Frozen (2013)", "3": "Jaws (1975)"})
ENTITIES = ["Spider-Man_(2002_film)", "Frozen_(2013_film)", "Jaws_(film)", "Tom_Hanks"]
NAMES = NearestNames(CATALOG, [f"<http://dbpedia.org/resource/{name}>" for name in ENTITIES], 2)
CASE = replace(films.case(liked=["3"], targets=["2"]), allows_repeats=True, turn=1)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("Sure:\n1. Jaws (1975)\n\n2) -  Up, Up", ["Jaws", "", "Up, Up"]),
        ("Jaws, Frozen (2013)", ["Jaws", "Frozen"]),
    ],
)
def test_an_answer_is_split_as_in_the_paper(text, lines):
    assert answer_lines(text) == lines


def test_a_line_is_the_nearest_name_even_if_that_is_no_film():
    found = NAMES.matches("1. Spider-Man\n2. FROZEN 2\n3. Tom Hanks\n4. Frozen Planet")
    assert [match[2:] for match in found] == [("1", 1), ("2", 2), (None, 0), ("2", 7)]


def test_doubles_and_other_names_keep_their_places_and_what_was_named_leaves():
    text, pool = "1. Jaws\n2. Tom Hanks\n3. Jaws\n4. Frozen", films.pool([CASE], CATALOG)
    row = matched_list(text, CASE, NAMES, pool, "strict")
    assert (row["item_ids"], row["new_item_ids"]) == (["3", None, None, "2"], [None, "2"])


def test_strict_keeps_only_a_pools_candidates():
    pool = films.pool([CASE], CATALOG, retriever="catalog")
    rows = [matched_list("Tom Hanks, Frozen", CASE, NAMES, pool, s) for s in ("raw", "strict")]
    assert [(row["item_ids"], row["n_in_pool"]) for row in rows] == [([None, "2"], 1), (["2"], 1)]


@pytest.mark.parametrize("seed", range(20))
def test_any_text_gives_a_list_with_no_item_twice(seed):
    random, pieces = Random(seed), ["1.", "\n", ",", "(", ")", "Jaws", "Frozen", "é", " ", "2"]
    text = "".join(random.choices(pieces, k=random.randrange(60)))
    row = matched_list(text, CASE, NAMES, films.pool([CASE], CATALOG), "raw")
    items = list(filter(None, row["item_ids"]))
    assert len(items) == len(set(items)) and len(row["titles"]) == len(row["item_ids"])
    assert "3" not in row["new_item_ids"]
