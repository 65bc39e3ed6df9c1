"""What replies say once a small shop runs out of new items. The messages come with their tags."""

import pytest

from crs_assets_tests.support.cinema import Script, pipeline_over, state, talk
from crs_assets_tests.support.workspace import Workspace

_COLUMNS = "title", "category", "brand", "colour", "price", "min_age", "description"
_WARES = [
    ("Ridge Dome", "Tent", "Tavo", "red", 120, 12, "Keeps out the rain."),
    ("Fjord Tunnel", "Tent", "Norr", "grey", 180, 3, "A den with dinosaurs on it."),
    ("Mesa Lodge", "Tent", "Norr", "green", 420, 12, "Has standing height."),
    ("Wren Glow", "Lantern", "Tavo", "green", 20, 3, "Runs on batteries."),
    ("Ember Beam", "Lantern", "Norr", "red", 35, 12, "Charges in the sun."),
]
TENTS = "request | a [tent](value want)"
TAVO = "request | from [Tavo](name want)"


@pytest.fixture(scope="module")
def say(tmp_path_factory):
    rows = [{"id": str(n), **dict(zip(_COLUMNS, row, strict=True))} for n, row in enumerate(_WARES)]
    shop = pipeline_over(Workspace(tmp_path_factory.mktemp("shop")), rows, size=2)
    script = Script(shop)
    return lambda *markup: talk(shop, *map(script.text_of, markup))[-1]


def test_a_value_that_only_descriptions_have_is_not_called_unmet(say):
    turn = say("request | a [tent](value want) for the [rain](value want)")
    assert "confirm “rain” only for number 1" in turn.text
    assert "cannot" not in turn.text and not turn.unmet
    assert say("request | a [velvet](value want) [tent](value want)").unmet == ("velvet",)


def test_a_brand_does_not_displace_a_kind_that_an_earlier_suggestion_has(say):
    turn = say(TENTS, TAVO)
    assert not turn.recommendations and "dropped" not in turn.text
    assert "Of my earlier suggestions, Ridge Dome fits." in turn.text


def test_only_what_is_still_on_offer_is_recalled(say):
    turn = say(TENTS, "reaction dislike | not [the first](item dislike)", TAVO)
    assert "nothing more that fits" in turn.text and "Ridge Dome" not in turn.text


def test_an_earlier_suggestion_is_recalled_for_a_subject_that_the_new_ones_lack(say):
    turn = say("request | a [tent](value want) for [rain](subject want)", "request more | more")
    assert "“rain” for these. Of my earlier suggestions, Ridge Dome fits." in turn.text


def test_a_liked_title_ends_a_wish_that_is_used_up(say):
    turn = say(TAVO, "request | something like [Mesa Lodge](title like)")
    assert "dropped it: Tavo." in turn.text and turn.recommendations


def test_a_subject_ends_with_the_audience(say):
    for_a_child = "request | [dinosaurs](subject want) for [my 4 year old](audience want)"
    assert state(say(for_a_child, "request | [under 500](amount want)"))["subjects"]
    assert "subjects" not in state(say(for_a_child, "request | not for [kids](audience drop) now"))


def test_an_unchecked_limit_that_is_restated_is_not_called_ended(say):
    turn = say("request | [under 2 kg](amount want)", "request | [under 3 kg](amount want)")
    assert turn.unmet == ("under 3 kg",) and "no longer" not in turn.text


@pytest.mark.parametrize(
    ("asked", "answer"),
    [
        ("is [the first](item named) [green](attribute asked)?", "Ridge Dome, colour: red."),
        ("[how much](attribute asked) is [the frist one](item named)", "Ridge Dome, price: 120."),
        ("[how much](attribute asked) is [the secnd](item named)", "Fjord Tunnel, price: 180."),
    ],
)
def test_a_question_may_name_a_value_and_misspell_a_place(say, asked, answer):
    assert say(TENTS, f"question | {asked}").text == answer


def test_the_same_brand_is_the_one_last_spoken_of(say):
    turn = say(
        "request | a [lantern](value want)",
        "question | what [brand](attribute asked maker) is [the first](item named)?",
        TENTS,
        "request | the same [brand](attribute same maker)",
    )
    assert "fits: Tent; Tavo." in turn.text and not turn.unmet


def test_a_card_has_the_price(say):
    assert say(TENTS).recommendations[0].details["Price"] == "120"


def test_cheap_is_judged_within_the_kind_that_is_wanted(say):
    assert "price at most 120" in say("request | a [cheap](amount want) [tent](value want)").text
    lanterns = "request | a [lantern](value want)"
    assert "price at most 20" in say(lanterns, "request | the [cheapest](amount want)").text


def test_two_items_can_be_compared(say):
    text = say(TENTS, "question | how do [the first two](item named) differ").text
    assert "colour: red; price: 120" in text and "colour: grey; price: 180" in text
    assert "don't know" not in text


def test_a_question_that_no_column_answers_is_looked_up_in_the_descriptions(say):
    asked = "question | is [the {}](item named) good in [rain](attribute asked)?"
    text = say(TENTS, asked.format("first")).text
    assert text.endswith("Keeps out the rain.") and "don't know" not in text
    assert "nothing on “rain” for Fjord Tunnel." in say(TENTS, asked.format("second")).text


def test_a_message_without_effect_is_called_so_even_if_no_list_follows(say):
    turn = say(TENTS, TAVO, "request | and a lantren")
    assert not turn.recommendations and turn.text.startswith("I found no new wish in that.")


@pytest.mark.parametrize(
    ("word", "is_said"), [("shade", True), ("colour", False), ("price", False)]
)
def test_a_withdrawal_that_is_not_understood_is_named(say, word, is_said):
    turn = say("request | a [red](value want) one", f"request | any [{word}](attribute any)")
    assert (f"no wish to drop for “{word}”" in turn.text) == is_said


def test_subjects_with_the_same_fate_share_a_sentence(say):
    wish = "request | a [tent](value want) that [keeps](subject want) off [rain](subject want)"
    assert "confirm “keeps” and “rain” only for number 1." in say(wish).text
    assert say(wish, "request more | more").text.count("Ridge Dome fits") == 1


def test_the_item_just_spoken_of_is_not_recalled(say):
    wish = "request | a [tent](value want) for [rain](subject want)"
    text = say(wish, "request more | more like [the first](item like)").text
    assert "could not confirm “rain”" in text and "earlier suggestions" not in text
