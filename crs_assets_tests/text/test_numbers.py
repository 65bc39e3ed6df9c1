"""The rules for amounts and periods."""

from random import Random

import pytest

from crs_assets.text.wishes.amounts import Amount, numbers_in
from crs_assets.text.wishes.conditions import Range
from crs_assets.text.wishes.periods import period_of

VALUES = [60, 90, 100, 120, 200]
YEARS = [1950, 1980, 1995, 2010, 2020]


@pytest.mark.parametrize(
    ("words", "attribute", "meant"),
    [
        ("under $1,200.50", "price", "under 1200.5"),
        ("19,99 € or less", "price", "at most 19.99"),
        ("50", "price", "at most 50"),
        ("around two hundred bucks", "price", "170 to 230"),
        ("between $40 and $20", "price", "20 to 40"),
        ("don't want to spend more than 1.5k", "price", "at most 1500"),
        ("under €50", "price usd", None),
        ("cheap", "price", "at most 90"),
        ("cheaper", "price", "under 110"),
        ("a bit pricey", "price", "under 110"),
        ("less expensive", "price", "under 110"),
        ("not too expensive", "price", "at most 100"),
        ("an hour and a half tops", "runtime", "at most 90"),
        ("no longer than 1h45", "runtime", "at most 105"),
        ("under 3 minutes", "duration ms", "under 180000"),
        ("too short", "runtime", "over 110"),
        ("min 8 hours", "battery hours", "at least 8"),
        ("lighter than 500 g", "weight kg", "under 0.5"),
        ("under 200 ml", "weight kg", None),
        ("under 2 lbs", "weight", None),
        ("4+", "rating", "at least 4"),
        ("not good enough", "rating", "over 110"),
        ("4", "players", "4"),
    ],
)
def test_an_amount_is_read_in_the_unit_of_its_attribute(words, attribute, meant):
    found = Amount.parse(words).range_of(attribute, VALUES, compared=[80, 110, 150])
    assert (found and found.value) == meant


def test_a_score_is_put_on_the_catalogues_scale():
    assert Amount.parse("at least 8/10").range_of("rating", [1, 4.5]) == Range("rating", low=4)


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("'80s", "1980s"),
        ("the early noughties", "2000 to 2004"),
        ("19th century", "1800 to 1899"),
        ("after the 90s", "2000 or later"),
        ("after the 2000s", "2000 or later"),
        ("80s to 90s", "1980 to 1999"),
        ("last five years", "2016 or later"),
        ("the last couple of years", "2019 or later"),
        ("up to date", "2010 or later"),
        ("more than 20 years old", "2000 or earlier"),
        ("recent", "2010 or later"),
        ("classic", "1980 or earlier"),
        ("newer", "1991 or later"),
        ("not too old", "1996 or later"),
        ("nyere", None),
    ],
)
def test_a_period_is_read(words, meant):
    found = period_of(words, YEARS, compared=[1970, 1990, 2000])
    assert (found and found.value) == meant


BOUNDS = {
    **dict.fromkeys(["under {}", "less than {}", "cheaper than {}"], (True, False, False)),
    **dict.fromkeys(["at most {}", "{} or less", "up to {}", "not over {}"], (True, True, False)),
    **dict.fromkeys(["over {}", "more than {}", "above {}"], (False, False, True)),
    **dict.fromkeys(["at least {}", "{}+", "no less than {}"], (False, True, True)),
}
"""For each wording, whether it allows a smaller number, the same, and a larger."""
YEAR_BOUNDS = {
    **dict.fromkeys(["before {}", "pre-{}", "older than {}"], (True, False, False)),
    **dict.fromkeys(["until {}", "{} or earlier", "no later than {}"], (True, True, False)),
    **dict.fromkeys(["after {}", "newer than {}"], (False, False, True)),
    **dict.fromkeys(["since {}", "{} onwards", "not before {}"], (False, True, True)),
}


def test_a_bound_allows_the_right_side_of_any_number_however_it_is_written():
    random = Random(0)
    for _ in range(300):
        number, wording = random.randrange(1, 10**6) / 100, random.choice(list(BOUNDS))
        written = random.choice(["{:.2f}", "${:,.2f}", "{:.2f} euros", "£{}"]).format(number)
        found = Amount.parse(random.choice([str, str.upper])(wording.format(written)))
        holds = found.range_of("price", VALUES).holds
        assert tuple(holds(number + step) for step in (-0.01, 0, 0.01)) == BOUNDS[wording]
        year, wording = random.randrange(1900, 2030), random.choice(list(YEAR_BOUNDS))
        holds = period_of(wording.format(year), YEARS).holds
        assert tuple(holds(year + step) for step in (-1, 0, 1)) == YEAR_BOUNDS[wording]


def test_hours_and_minutes_give_the_same_length():
    for minutes in range(61, 240, 7):
        hours, rest = divmod(minutes, 60)
        assert numbers_in(f"{hours}h{rest:02}") == numbers_in(f"{hours} hours and {rest} min")
        found = Amount.parse(f"under {hours} hr {rest} mins").range_of("runtime", VALUES)
        assert found.high == minutes


def test_any_words_give_a_range_with_its_ends_in_order_or_none():
    random = Random(1)
    pieces = (
        "under over not too 5 1990 2,5 80s 0 / out of 10 % $ h k and or half a last years old - "
    )
    for _ in range(1500):
        words = random.choice([" ", ""]).join(
            random.choices(pieces.split(), k=random.randint(0, 6))
        )
        attribute = random.choice(["price", "runtime", "rating"])
        for found in (Amount.parse(words).range_of(attribute, [1, 4]), period_of(words, YEARS)):
            assert found is None or (found.low <= found.high and found.value)
