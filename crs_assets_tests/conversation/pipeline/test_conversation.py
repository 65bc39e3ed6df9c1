"""What a pipeline understands of people's messages, and what it then does."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crs_assets.errors import InputError
from crs_assets_tests.support.cinema import FILMS, pipeline_in, state, talk, titles
from crs_assets_tests.support.workspace import Workspace

HORROR = "I like horror"


@pytest.fixture(scope="module")
def cinema(tmp_path_factory):
    return pipeline_in(Workspace(tmp_path_factory.mktemp("cinema")))


@pytest.mark.parametrize(
    ("said", "constraints"),
    [
        ("not too long and funny", "Comedy"),
        ("something from the 80s", "the 1980s"),
        ("something with tom hanks", "Tom Hanks"),
        ("a quintin tarantino movie please", "Quentin Tarantino"),
        ("I'm in my 40s and want an adventure film", "Adventure"),
        ("sci-fi from the 70s and 80s", "Science Fiction, the 1970s or the 1980s"),
        ("a horror or a crime film, between 1990 and 1996", "Crime or Horror, 1990 to 1996"),
        ("a comdey without Tom Hanks", "Comedy, not Tom Hanks"),
        ("I don\u00b4t like horror or drama", "not Drama, not Horror"),
        ("no, a romance from after 2000", "2001 or later, Romance"),
        ("before 1970 or after 2005", "1969 or earlier or 2006 or later"),
        ("I can't stop watching comedies, any more?", "Comedy"),
        ("something like the classic Casablanca", None),
        ("a romance set in the 40s", "Romance"),
        ("something else by the director of Alien", "Ridley Scott"),
        ("I loved Alien, such great acting", None),
        ("My favourite is Alien by Ridley Scott", None),
        ("is Alien a horror film?", None),
    ],
)
def test_constraints(cinema, said, constraints):
    read = state(cinema.reply(said)).get("conditions")
    assert (read and sorted(read.split(", "))) == (constraints and sorted(constraints.split(", ")))


@pytest.mark.parametrize(
    ("said", "likes", "lacks"),
    [
        ("i loved pulp ficton", ["Pulp Fiction (1994)"], None),
        ("big fan of shawshank", ["The Shawshank Redemption (1994)"], None),
        ("something like toystory 2", ["Toy Story 2 (1999)"], None),
        ("jumanji", ["Jumanji (1995)"], None),
        ("something with Scream's lead", ["Scream (1996)"], None),
        ("I liked It", ["It (2017)"], None),
        ("i loved inception", None, ["inception"]),
        ("I loved Toy Story 5", None, ["Toy Story 5"]),
        ("I watched Eye of the Beholder (1999)", None, ["Eye of the Beholder (1999)"]),
        ("what should i watch next?", None, None),
        ("I want a big laugh", None, None),
    ],
)
def test_titles(cinema, said, likes, lacks):
    read = state(turn := cinema.reply(said))
    assert (read.get("likes"), read.get("unmet")) == (likes, lacks)
    assert not lacks or (f"“{lacks[0]}”" in turn.text and not turn.recommendations)


@pytest.mark.parametrize(
    "said", ["hi", "asdf qwer", "can you recommend a movie", "what should i watch next?"]
)
def test_with_nothing_to_go_on_it_asks_and_then_offers_the_best_known(cinema, said):
    first, *later = talk(cinema, said, "any film will do", "just pick something")
    assert (first.action, first.recommendations) == ("ask", [])
    assert all(turn.action == "recommend" and "best known" in turn.text for turn in later)


@pytest.mark.parametrize(
    ("asked", "action", "answer"),
    [
        ("why that one?", "explain", "Alien (1979): Horror, as you asked."),
        ("who is in it?", "answer", "The Shining (1980) has Jack Nicholson."),
        ("tell me more about the second one", "answer", "The Shining (1980): Plot 3."),
        ("who directed the last one?", "answer", "Scream (1996) is by Wes Craven."),
        ("when did pulp fiction come out", "answer", "came out in 1994"),
        ("how long is number 1?", "answer", "I don't know."),
        ("who is Tom Hanks?", "answer", "credits Tom Hanks in Big (1988)"),
        ("what is the seventh one about?", "ask", "Which one"),
        ("the same cinematographer as Alien", "ask", "cannot check for “cinematographer”"),
        ("something after 2030", "ask", "others' year: 1978 to 2017."),
        ("thanks, bye", "close", "goodbye"),
    ],
)
def test_what_is_no_request_gets_no_new_list(cinema, asked, action, answer):
    first, turn = talk(cinema, HORROR, asked)
    assert titles(first) == ["Alien", "The Shining", "Scream"]
    assert (turn.action, turn.recommendations) == (action, [])
    assert answer in turn.text


def test_it_means_the_item_last_spoken_of(cinema):
    *_, turn = talk(cinema, HORROR, "what is the second one about?", "who directed it?")
    assert turn.text == "The Shining (1980) is by Stanley Kubrick."


def test_later_words_overrule_earlier_ones(cinema):
    _, romance, newer = talk(cinema, HORROR, "actually no something romantic", "something newer")
    assert titles(romance) == ["Sleepless in Seattle", "Casablanca", "Notting Hill"]
    assert titles(newer) == ["The Notebook"]


def test_a_question_carries_over_and_a_no_does_not_end_the_talk(cinema):
    *_, third, no = talk(cinema, HORROR, "who is in the first one?", "and the third?", "no")
    assert (third.text, no.action) == ("Scream (1996) has Neve Campbell.", "ask")


def test_choosing_an_item_ends_it(cinema):
    assert talk(cinema, HORROR, "ok I'll watch the second one")[-1].action == "close"


def test_a_used_up_wish_is_named_and_can_be_released_alone(cinema):
    turns = talk(cinema, "no romance please, a comedy from the 80s", "more", "any year")
    assert "nothing more that fits" in turns[1].text and "the 1980s" in turns[1].text
    assert titles(turns[2]) == ["Toy Story", "Toy Story 2"]


def test_starting_over_forgets_likes_and_constraints(cinema):
    *_, turn = talk(cinema, "I loved Alien, but no comedies", "start over")
    assert turn.action == "ask" and not state(turn).keys() & {"likes", "conditions"}


def test_a_wish_that_clashes_with_a_later_one_is_dropped_aloud(cinema):
    _, turn = talk(cinema, HORROR, "something with tom hanks")
    assert titles(turn) == ["Big", "Sleepless in Seattle", "Toy Story"]
    assert "dropped it: Horror" in turn.text


@pytest.mark.parametrize(
    ("said", "attitudes"),
    [
        (["i liked the second one"], [0, 1, 0]),
        (["I loved the first one but not the third"], [2, 0, -1]),
        (["loved it", "the last one"], [0, 0, 2]),
        (["not those"], [-1, -1, -1]),
        ([("more", {"3": 1, "4": -1})], [0, 1, -1]),
        ([("more", {"3": 1}), ("more", {"3": 0})], [0, 0, 0]),
        ([("more", {"3": 1}), "I hated The Shining"], [0, -2, 0]),
    ],
)
def test_references_and_cards_steer(cinema, said, attitudes):
    *_, turn = talk(cinema, HORROR, *said)
    assert [turn.attitudes[item] for item in "234"] == attitudes


def test_an_unclear_liking_is_asked_about(cinema):
    _, turn = talk(cinema, HORROR, "loved it")
    assert (turn.action, set(turn.attitudes.values())) == ("ask", {0})


def test_own_modules_take_part(cinema):
    class Own:
        def link(self, messages):
            return {"0": 2}

        def recommend(self, messages, attitudes, excluded):
            self.attitudes = attitudes
            return map(str, range(len(FILMS)))

    own = Own()
    talk(cinema.with_modules(linker=own, recommender=own), "hello", ("more", {"2": -1}))
    assert own.attitudes == {"0": 2, "2": -1}
    assert cinema.with_modules(recommender=own).reply("a film with Joe Bloggs").recommendations
    assert not cinema.with_modules(recommender=own).reply("a film from 2050").recommendations


def test_bad_ratings_are_refused(cinema):
    with pytest.raises(InputError, match="`ratings` must"):
        talk(cinema, ("hi", {"1": 5}))


PIECES = (
    "no|not|or|and|the second one|it|horror|80s|alien|with|tom hanks|?|.|İ|number 0|like|(1999)"
)
MESSAGES = st.lists(st.sampled_from(PIECES.split("|")) | st.text(max_size=4), max_size=8).map(
    " ".join
)


@settings(max_examples=30, deadline=None)
@given(st.lists(MESSAGES.filter(str.strip), min_size=1, max_size=3))
def test_any_messages_get_a_reply_and_no_item_twice(cinema, said):
    turns = talk(cinema, HORROR, *said)
    offered = [title for turn in turns for title in titles(turn)]
    assert all(turn.text for turn in turns) and len(offered) == len(set(offered))
