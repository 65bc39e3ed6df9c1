"""Conditions, and how the edits of later messages change them."""

from random import Random

import pytest

from crs_assets.catalog.graph import Fact
from crs_assets.text.wishes.conditions import Add, Condition, Range, Replace, Withdraw, applied
from crs_assets.text.wishes.conditions import described as in_words
from crs_assets.text.wishes.reading import Context
from crs_assets.text.wishes.tags import Tagged
from crs_assets_tests.support.wishes import CINEMA, FILMS, SHOP

COMEDY, HORROR = "[comedy](value want)", "[horror](value want)"
CHILD = "for [my 6 year old](audience want)"


@pytest.mark.parametrize(
    ("reader", "messages", "held"),
    [
        (FILMS, [COMEDY, "I liked [Silent Orchard](title like)"], "Comedy"),
        (FILMS, [COMEDY, HORROR], "Horror"),
        (FILMS, [COMEDY, "with [Jo Keel](name want cast)"], "Comedy, Jo Keel"),
        (FILMS, ["[Jo Keel](name want)", "by [Cy Fenn](name want director)"], "Jo Keel, Cy Fenn"),
        (FILMS, ["[Jo Keel](name want)", "[Gus Lund](name want)"], "Gus Lund"),
        (FILMS, ["with [Bo Marsh](name want cast)", "not [him](person refuse)"], "not Bo Marsh"),
        (
            FILMS,
            [f"{COMEDY} or [horror](value or)", "no [gore](value refuse)"],
            "Comedy, not Horror",
        ),
        (FILMS, ["no [horror](value refuse)", HORROR], "Horror"),
        (FILMS, ["no [horror](value refuse)", "[horror](value drop) is fine"], ""),
        (FILMS, [f"{COMEDY}, no [gore](value refuse)", "any [genre](attribute any)"], "not Horror"),
        (FILMS, [COMEDY, "[another kind](attribute other genre)"], "not Comedy"),
        (FILMS, ["[80s](period want)", "[after 1994](period want)"], "1995 or later"),
        (FILMS, ["[70s](period want)", "nothing [pre 1990](period refuse)"], "not before 1990"),
        (FILMS, ["[80s](period want)", "any [year](attribute any year)"], ""),
        (CINEMA, [CHILD, "[funny](value want)"], "for a child of 6 (content rating G), Comedy"),
        (CINEMA, [CHILD, "[the kids](audience drop) are in bed"], ""),
        (
            SHOP,
            ["[over 30](amount want)", "[under 99](amount want)"],
            "price over 30, price under 99",
        ),
        (SHOP, ["[under 50](amount want)", "[under 99](amount want)"], "price under 99"),
        (SHOP, ["[over 99](amount want)", "[under 50](amount want)"], "price under 50"),
        (
            SHOP,
            ["[20 to 90](amount want)", "[max 50](amount want)"],
            "price at least 20, price at most 50",
        ),
        (
            SHOP,
            ["[red](value want) [speakers](value want)", "[black](value want)"],
            "Speakers, black",
        ),
    ],
)
def test_a_condition_holds_until_it_is_withdrawn_or_contradicted(reader, messages, held):
    context = Context()
    for message in messages:
        context = context.after(reader.read_tagged(Tagged.parse(f"request | {message}"), context))
    assert in_words(context.conditions) == held


def test_an_unknown_value_meets_no_condition_and_no_refusal():
    cheap, brand = Range("price", high=1000), Fact("brand", "Tavo")
    for condition in (Condition((cheap,)), Condition((brand,), is_refused=True)):
        assert not SHOP.index.meets("6", condition) and SHOP.index.meets("2", condition)
    assert SHOP.index.meeting([Condition((Range("price", low=100),), True)]) == {"1", "3", "4"}


def random_edit(random):
    low = random.randrange(10, 300)
    bounds = {"low": low}, {"high": low}, {"low": low, "high": low + random.randrange(100)}
    price = Range("price", **random.choice(bounds))
    option = random.choice([price, random.choice(list(SHOP.index.facts))])
    condition = Condition((option,), is_refused=random.random() < 0.3)
    withdrawals = Withdraw(option.relation), Withdraw(options=(option,))
    return random.choice([Add(condition), Add(condition), Replace(condition), *withdrawals])


@pytest.mark.parametrize("seed", range(3))
def test_an_edit_has_its_effect_once_and_leaves_other_attributes_alone(seed):
    random, held = Random(seed), ()
    for edit in (random_edit(random) for _ in range(400)):
        before, held = held, applied(held, [edit])
        if isinstance(edit, Add):
            about = edit.condition.attributes
            assert edit.condition in held
            assert SHOP.index.meeting(held) <= SHOP.index.meeting([edit.condition])
        else:
            about = {edit.attribute or edit.options[0].relation}
            assert set(held) <= set(before)
            assert not any(option in each.options for each in held for option in edit.options)
        assert [c for c in held if c.attributes != about] == [
            c for c in before if c.attributes != about
        ]
        assert set(applied(held, [edit])) == set(held)
        wanted = [option for each in held if not each.is_refused for option in each.options]
        assert not any(each.options[0] in wanted for each in held if each.is_refused)
        prices = [option for option in wanted if isinstance(option, Range)]
        assert len(prices) <= 2 and all(one.overlaps(other) for one in prices for other in prices)
    assert applied(held, [Withdraw()]) == ()
