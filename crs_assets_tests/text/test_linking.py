import pytest
from hypothesis import given
from hypothesis import strategies as st

from crs_assets.catalog.items import Catalog, catalog_table
from crs_assets.data.datasets.movielens import MovieLensDemo
from crs_assets.text.answer_lines import read_line
from crs_assets.text.linking import TitleLinker
from crs_assets.text.title_finder import TitleFinder

SAME = {
    "Seven (Se7en) (1995)": ["Seven (1995)", "Se7en", "Se7en (Seven) (1995)"],
    "Postman, The (Postino, Il) (1994)": ["The Postman (1994)", "Il Postino (1994)"],
    "Twelve Monkeys (a.k.a. 12 Monkeys) (1995)": ["12 Monkeys", "Twelve Monkeys (1996)"],
    "Mariachi, El (1992)": ["El Mariachi"],
    "The Hunger Games (The Hunger Games, #1)": [
        *("The Hunger Games", "Hunger Games", "The Hunger Games (Book 1) by Suzanne Collins")
    ],
    "Catching Fire (The Hunger Games, #2)": [
        *("Catching Fire", "The Hunger Games: Catching Fire", "Catching Fire (Hunger Games Book 2)")
    ],
    "The Great Gatsby": [
        *("The Great Gatsby by F. Scott Fitzgerald", '"The Great Gatsby," by Fitzgerald'),
        *("The Great Gatsby By F. Scott Fitzgerald (1925)", "The Great Gatsby: A Novel"),
    ],
    "Emma by Jane Austen": ["Emma"],
    "Sapiens: A Brief History of Humankind": ["Sapiens", "Sapiens by Yuval Noah Harari"],
    "Stand by Me (1986)": ["Stand By Me", "Stand by Me by Rob Reiner"],
    "L.A. Confidential (1997)": ["LA Confidential"],
    "Bad Boys II (2003)": ["Bad Boys 2"],
    "The Hangover Part II (2011)": ["The Hangover 2", "Hangover 2 (2011)"],
    "Ocean's Eleven (2001)": ["Oceans 11"],
    "Rogue One: A Star Wars Story (2016)": ["Rogue One (2016)", "Rogue One"],
    "Star Wars: Episode IV - A New Hope (1977)": ["Star Wars (1977)", "Star Wars: A New Hope"],
    "Wes Craven's New Nightmare (1994)": ["New Nightmare (1994)"],
    "A.I. Artificial Intelligence (2001)": ["AI: Artificial Intelligence"],
    "Anchorman 2: The Legend Continues (2013)": ["Anchorman: The Legend Continues (2013)"],
    "Guardians of the Galaxy (2014)": ["Guardians of the Galaxy Vol. 1 (2014)"],
    "Zathura (2005)": ["Zathura: A Space Adventure (2005)"],
    "The Shawshank Redemption (1994)": ["The Shawshank Redemtion (1994)"],
    "Spirited Away (2001)": ["Sen to Chihiro", "Spirited Away (Sen to Chihiro)"],
    "Heat (1995)": ["Memento (not in the list, replacing with) Heat (1995)"],
}
OTHER = {
    "Alien: Covenant (2017)": ["Alien", "Alien (1979)", "Covenant"],
    "Sin City: A Dame to Kill For (2014)": ["Sin City", "Sin City (2005)"],
    "Bad Boys II (2003)": ["Bad Boys", "Bad Boys 3", "Bad Boys III (2003)"],
    "Catching Fire (The Hunger Games, #2)": ["The Hunger Games"],
    "Dune (Dune, #1)": [
        "Dune (Dune, #2)",
        "Dune (Book 2)",
        "Dune (Dune Chronicles, #2)",
        "Dune Messiah",
        "Dune (Part Two)",
    ],
    "Suicide Squad (2016)": ["The Suicide Squad", "The Suicide Squad (2021)"],
    "The Matrix (1999)": ["The Matrix: Part 2 (1999)", "The Matrix (Reloaded)"],
    "The Girl with the Dragon Tattoo (2009)": ["The Girl with the Dragon Tattoo (2011)"],
    "The Texas Chainsaw Massacre 2 (1986)": ["The Texas Chainsaw Massacre 3 (1986)"],
    "Tomb Raider: The Cradle of Life (2003)": ["Tomb Raider"],
    "X (1986)": ["Ten"],
    "Death (2012)": ["Death by Chocolate"],
    "Rogue One: A Star Wars Story (2016)": ["Rogue One (1999)", "Star Wars (2016)"],
}


def catalog_of(titles):
    aliases = {"Spirited Away (2001)": ["Sen to Chihiro"]}
    by_id = {title: title for title in titles}
    return Catalog(catalog_table(by_id, aliases=aliases, merges_namesakes=True))


LINKER = TitleLinker(catalog_of(SAME))


def linked(line, linker=LINKER):
    return read_line(f"1. {line}", linker).link.item_id


@pytest.mark.parametrize(("title", "line"), [(t, line) for t in SAME for line in SAME[t]])
def test_a_title_is_found_by_its_other_names(title, line):
    assert linked(line) == title


@pytest.mark.parametrize(("title", "line"), [(t, line) for t in OTHER for line in OTHER[t]])
def test_a_work_that_the_catalogue_lacks_is_not_turned_into_its_relative(title, line):
    assert linked(line, TitleLinker(catalog_of([title]))) is None


def test_a_title_with_its_sequels_year_is_neither():
    linker = TitleLinker(catalog_of(["John Wick (2014)", "John Wick: Chapter 2 (2017)"]))
    assert linked("John Wick (2017)", linker) is None


def test_a_short_name_that_several_items_begin_with_is_not_linked():
    linker = TitleLinker(
        catalog_of(["Star Trek: The Motion Picture (1979)", "Star Trek: Nemesis (2002)"])
    )
    assert linked("Star Trek", linker) is None
    assert linked("Star Trek (1979)", linker) == "Star Trek: The Motion Picture (1979)"


@given(st.sampled_from(["Rocky", "The Long Way Home"]), st.sets(st.integers(1, 9), min_size=2))
def test_no_part_of_a_series_is_taken_for_another(name, numbers):
    asked, *held = (f"{name} {number}".removesuffix(" 1") for number in numbers)
    linker = TitleLinker(catalog_of(f"{title}: The Return (1990)" for title in held))
    assert linked(asked, linker) is linked(f"{asked} (1990)", linker) is None


def test_movielens_titles_with_a_second_name_are_found_by_their_first():
    catalog = Catalog(MovieLensDemo(format="movielens-demo").read_catalog(None))
    linker, twice_named = TitleLinker(catalog), [t for t in catalog.titles if t.count(" (") == 2]
    found = [linked(title.partition(" (")[0] + title[-7:], linker) for title in twice_named]
    assert len(twice_named) > 50
    assert [item and catalog.title(item) for item in found] == twice_named


def test_an_alias_is_found_in_running_text_too():
    (mention,) = TitleFinder(catalog_of(SAME), {}).mentions("I loved Sen to Chihiro.")
    assert mention.items == ("Spirited Away (2001)",)
