"""Conversations as visitors have held them, read by the real tagger, on films and on a shop."""

import pytest

from crs_assets.conversation.chat.fragments import coverage, example_messages
from crs_assets.conversation.pipeline.pipeline import knowledge_of
from crs_assets_tests.support.cinema import pipeline_over, state, talk, titles
from crs_assets_tests.support.workspace import Workspace

# Title, genres, director, lead, age rating, minutes and subject, the best known first.
_FILMS = """
Deadpool (2016); Action, Comedy; Tim Miller; Ryan Reynolds; R; 108; a superhero
Alien (1979); Horror; Ridley Scott; Sigourney Weaver; R; 117; a creature in space
Happy Gilmore (1996); Comedy; Dennis Dugan; Adam Sandler; PG-13; 92; golf
The Prestige (2006); Thriller; Christopher Nolan; Hugh Jackman; PG-13; 130; two magicians
Toy Story (1995); Animation, Comedy; John Lasseter; Tom Hanks; G; 81; toys
Big Daddy (1999); Comedy; Dennis Dugan; Adam Sandler; PG-13; 93; a foster father
Se7en (1995); Thriller; David Fincher; Brad Pitt; R; 127; a murderer
Click (2006); Comedy; Frank Coraci; Adam Sandler; PG-13; 107; a remote control
Iron Man (2008); Action; Jon Favreau; Robert Downey Jr.; PG-13; 126; a superhero
Chicken Run (2000); Animation, Comedy; Nick Park; Mel Gibson; G; 84; hens
The Waterboy (1998); Comedy; Frank Coraci; Adam Sandler; PG-13; 90; football
Bambi (1942); Animation; David Hand; Hardie Albright; G; 70; a deer
Speed (1994); Action, Thriller; Jan de Bont; Keanu Reeves; R; 116; a bus
Airplane! (1980); Comedy; Jim Abrahams; Leslie Nielsen; PG; 88; a flight
Jaws (1975); Thriller; Steven Spielberg; Roy Scheider; PG; 124; a shark
Prestige (1932); Drama; Tay Garnett; Ann Harding; PG; 71; a colony
"""
# Title, category, brand, price and whether it is wireless.
_PRODUCTS = """
Quiet Max; Headphones; Sony; 299; true
Tune Lite; Headphones; JBL; 39; true
Studio Pro; Headphones; Bose; 149; false
Street Buds; Headphones; Sony; 45; true
Basic Wired; Headphones; Koss; 19.5; false
Boom Cube; Speaker; JBL; 89; true
Tune Plus; Headphones; JBL; 49; true
Mystery Cans; Headphones; Koss; ; false
Shelf Duo; Speaker; Bose; 199; false
"""
FUNNY = "I want a comedy"


def table(text, *columns):
    lines = ([cell.strip() for cell in line.split(";")] for line in text.strip().splitlines())
    return [{"id": str(n), **dict(zip(columns, line, strict=True))} for n, line in enumerate(lines)]


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    rows = table(_FILMS, "title", "genres", "director", "cast", "age_rating", "runtime", "overview")
    for row in rows:
        row |= {"genres": row["genres"].split(", "), "cast": [row["cast"]]}
        row |= {"runtime": int(row["runtime"]), "overview": f"A story about {row['overview']}."}
    return pipeline_over(Workspace(tmp_path_factory.mktemp("films")), rows)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    rows = table(_PRODUCTS, "title", "category", "brand", "price", "wireless")
    for row in rows:
        row["price"] = float(row["price"]) if row["price"] else None
    return pipeline_over(Workspace(tmp_path_factory.mktemp("shop")), rows)


def names(turn):
    return [each.title for each in turn.recommendations]


def claims(turn):
    return sorted(condition.described for condition in turn.conditions)


def test_whom_it_is_for_holds_until_it_is_withdrawn(films):
    said = "for my 6 year old", "something funny", "something scary", "the kids are in bed now"
    _, funny, scary, later = talk(films.with_arguments(size=1), *said)
    assert titles(funny) == ["Chicken Run"] and "a child of 6" in funny.text
    assert not scary.recommendations and "this wish: Horror" in scary.text
    assert titles(later) == ["Alien"] and "no longer go by: for a child of 6" in later.text


def test_people_can_be_pointed_at(films):
    _, without = talk(films, "something with adam sandler", "not him")
    assert claims(without) == ["not Adam Sandler"] and "The Waterboy" not in titles(without)
    _, more = talk(films, "something with adam sandler", "anything else by him?")
    assert titles(more) == ["The Waterboy"]
    *_, by_the_director = talk(
        films, FUNNY, "who directed the second one?", "anything else by him?"
    )
    assert titles(by_the_director) == ["Big Daddy"]


def test_a_wish_is_withdrawn_or_kept_as_the_person_says(films):
    _, thrillers = talk(films, FUNNY, "forget the comedy, give me a thriller")
    assert claims(thrillers) == ["Thriller"] and "no longer go by: Comedy." in thrillers.text
    _, comedies = talk(films, FUNNY, "I liked Alien")
    assert claims(comedies) == ["Comedy"] and state(comedies)["likes"] == ["Alien (1979)"]


@pytest.mark.parametrize(
    ("said", "offered"),
    [
        ([FUNNY, "shorter"], ["Chicken Run", "The Waterboy", "Airplane!"]),
        (["under 90 minutes"], ["Toy Story", "Chicken Run", "Bambi"]),
        (["an action film, no superheroes"], ["Speed"]),
    ],
)
def test_limits_and_refusals_are_met_where_the_data_allows(films, said, offered):
    assert titles(talk(films, *said)[-1]) == offered


def test_a_shop_keeps_to_a_price_and_a_refused_brand(shop):
    said = "headphones with a price under 50", "not JBL", "more", "yes"
    cheap, not_jbl, none_left, dearer = talk(shop.with_arguments(size=2), *said)
    assert (names(cheap), names(not_jbl)) == (["Tune Lite", "Street Buds"], ["Basic Wired"])
    assert "This one fits: Headphones; price under 50; not JBL." in not_jbl.text
    assert not none_left.recommendations and "wish: price under 50. Shall I" in none_left.text
    assert names(dearer) == ["Quiet Max", "Studio Pro"]
    assert dearer.text.startswith("I no longer go by: price under 50.")


def test_what_the_data_cannot_meet_is_said_for_as_long_as_it_holds(shop):
    alone, beside = talk(shop, "something for my 6 year old", "a speaker")
    assert not alone.recommendations and "cannot check for “my 6 year old”" in alone.text
    assert beside.unmet == ("my 6 year old",) and "still cannot check" in beside.text
    card, *_ = shop.recommend("a speaker for my 6 year old")
    assert card.reason.startswith("Speaker, as you asked. I cannot check for “my 6 year old”")


@pytest.mark.parametrize(
    ("asked", "answer"),
    [
        (["I like the look of the second one, what brand is it?"], "Tune Lite, brand: JBL."),
        (["how much is the second?"], "Tune Lite, price: 39."),
        (["how much is the second?", "what brand is it?"], "Tune Lite, brand: JBL."),
        (["how much is the second?", "and the third?"], "Studio Pro, price: 149."),
        (["which is cheapest?"], "Tune Lite has the lowest price: 39."),
        (["is the third one wireless?"], "Studio Pro, wireless: no."),
        (["how heavy is the first one?"], "I don't know."),
    ],
)
def test_a_question_about_any_attribute_is_answered(shop, asked, answer):
    assert answer in talk(shop, "headphones please", *asked)[-1].text


def test_a_question_beside_a_wish_gets_both(films):
    _, turn = talk(films, FUNNY, "who is in the second one? and show me a thriller")
    assert turn.text.startswith("Happy Gilmore (1996) has Adam Sandler.")
    assert claims(turn) == ["Thriller"]


def test_an_occasion_and_a_surprise_get_well_known_titles(films):
    date, surprise = talk(films, "good for date night", "surprise me")
    assert titles(date) == ["Deadpool", "Alien", "Happy Gilmore"]
    assert titles(surprise) == ["The Prestige", "Toy Story", "Big Daddy"]
    assert "“date night”" in date.text and "best known" in surprise.text


def test_reactions_are_taken_as_a_person_would_take_them(films):
    _, chosen = talk(films, FUNNY, "the third one sounds good, thx")
    assert (chosen.action, "Good choice: Toy Story (1995)" in chosen.text) == ("close", True)
    first, which, rest = talk(films, FUNNY, "seen it", "all of them")
    assert (which.action, state(rest)["seen"]) == ("ask", sorted(names(first)))
    assert rest.recommendations
    _, glad, more = talk(films, FUNNY, "👍", "yes")
    assert glad.text.startswith("Glad") and claims(more) == ["Comedy"]
    assert talk(films, FUNNY, "ok", "no")[-1].action == "close"
    assert films.reply("hi! long day lol").text.startswith("Hello! What are you looking for?")


def test_yes_and_no_answer_the_question_that_a_strategy_adds(films):
    asking = films.with_arguments(strategy="experience_inquiry")
    first, which, rest = talk(asking, FUNNY, "yes", "the second one")
    assert first.text.endswith("Do you know any of them already?") and "Which one" in which.text
    assert state(rest)["seen"] == names(first)[1:2] and rest.recommendations
    assert talk(asking, FUNNY, "no")[-1].text.startswith("Good. Shall I suggest more?")
    confirming = films.with_arguments(strategy="preference_confirmation")
    assert talk(confirming, FUNNY, "no")[-1].text == "Sorry. What should be different?"


def test_a_subject_comes_first_and_is_claimed_only_where_it_is_found(films):
    turn = films.reply("something about sharks")
    assert titles(turn)[0] == "Jaws" and "confirm “sharks” only for number 1." in turn.text
    assert ["as you asked" in each.reason for each in turn.recommendations] == [True, False, False]


def test_the_recommender_is_told_the_title_that_the_state_has(films):
    class Listening:
        def recommend(self, messages, attitudes, excluded):
            self.attitudes = attitudes
            return []

    films.with_modules(recommender=(own := Listening())).reply("similar to prestige")
    taker = films._taker("similar to prestige")
    (liked,) = map(knowledge_of(films).catalog.title, own.attitudes)
    assert taker.state.written_out == [f"similar to {liked}"] and liked == "The Prestige (2006)"


def test_a_shop_is_not_spoken_of_as_a_cinema(shop):
    knowledge = knowledge_of(shop)
    said = [shop.reply("hello").text, coverage(knowledge), *example_messages(knowledge)]
    assert said[0].endswith("Tell me something that you liked, a category or a brand.")
    assert not any(word in " ".join(said) for word in ("actor", "genre", "title", "director"))
