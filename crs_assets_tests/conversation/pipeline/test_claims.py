"""Every item that is offered meets every condition that the reply claims, and none goes silently.

The judge here reads the reply's text and the catalogue's raw rows, and uses nothing of the product.
"""

import re
from itertools import product
from random import Random

import pytest

from crs_assets_tests.support.cinema import Script, pipeline_over
from crs_assets_tests.support.workspace import Workspace

PEOPLE = ["Ada Finch", "Bruno Kessler", "Carla Voss", "Dmitri Orlov"]
FILM_VALUES = {
    "genres": ["Comedy", "Horror", "Drama", "Western"],
    "cast": PEOPLE,
    "age_rating": ["G", "PG", "PG-13", "R"],
}
SHOP_VALUES = {
    "category": ["Headphones", "Kettle", "Lamp"],
    "brand": ["Tavo", "Norr", "Quill"],
    "colour": ["red", "blue", "green"],
}
SUBJECTS = ["sharks", "pirates", "gardens"]
NAMES = [" ".join(pair) for pair in product(["Zor", "Vex", "Pim", "Lud", "Kro", "Jub"], repeat=2)]
COMMON = [
    "request more | more please",
    "request surprise | surprise me",
    "reaction dislike | not [those](item dislike)",
    "reaction like | I liked [the first one](item like)",
    "reaction yes | yes",
    "reaction no | no",
    "request restart | start over",
    "request | something about [{subject}](subject want)",
    "request | no [{subject}](subject refuse)",
    "request | [{kind}](value want) please",
    "request | [{kind}](value want) and [{kind2}](value want)",
    "request | [{kind}](value want) or [{kind2}](value or)",
    "request | no [{kind}](value refuse)",
    "request | forget the [{kind}](value drop)",
    "request | from [{name}](name want)",
    "request | not [{name}](name refuse)",
]
FILM_MESSAGES = [
    "request | for [my {age} year old](audience want)",
    "request | [under {number} minutes](amount want)",
    "request | [shorter](amount want)",
    "request | from the [{decade}s](period want)",
    "request | something [newer](period want)",
    "request | not [him](person refuse)",
    "request | [cheap](amount want) ones",
]
SHOP_MESSAGES = [
    "request | a [price](attribute of) [under {number}](amount want)",
    "request | a [price](attribute of) [of at least {number}](amount want)",
    "request | [cheaper](amount want)",
    "request | any [price](attribute any)",
    "request | in [{colour}](value want)",
    "request | not [{colour}](value refuse)",
    "request | for [my {age} year old](audience want)",
]


def film(random):
    return {
        "genres": random.sample(FILM_VALUES["genres"], random.randint(1, 2)),
        "cast": random.sample(PEOPLE, random.randint(1, 2)),
        "age_rating": random.choice(FILM_VALUES["age_rating"]),
        "runtime": random.randrange(70, 130, 5),
        "overview": f"A long story that has much to do with {random.choice(SUBJECTS)}.",
    }


def ware(random):
    values = {name: random.choice(of_column) for name, of_column in SHOP_VALUES.items()}
    return values | {"price": random.randrange(140, 260, 5) / 2}


def catalogue(make, random):
    rows = []
    for number, name in enumerate(NAMES):
        year = {"year": random.randint(1980, 2009)} if make is film and number % 7 else {}
        title = f"{name} ({year['year']})" if year else name
        kept = {key: value for key, value in make(random).items() if random.random() > 0.15}
        rows.append({"id": str(number), "title": title, **kept})
    return rows


def message(make, random):
    kind, kind2 = random.sample(
        FILM_VALUES["genres"] if make is film else SHOP_VALUES["category"], 2
    )
    return random.choice(COMMON + (FILM_MESSAGES if make is film else SHOP_MESSAGES)).format(
        kind=kind.lower(),
        kind2=kind2.lower(),
        name=random.choice(PEOPLE if make is film else SHOP_VALUES["brand"]),
        colour=random.choice(SHOP_VALUES["colour"]),
        subject=random.choice(SUBJECTS),
        age=random.choice([6, 9, 14]),
        number=random.randrange(70, 130, 10),
        decade=random.choice([80, 90]),
    )


def is_true_of(row, claim):
    """Judge one claim, such as "not Tavo" or "price under 90". What is unknown meets nothing."""
    year = int(row["title"][-5:-1]) if row["title"].endswith(")") else None
    if found := re.fullmatch(r"for a child of (\d+) \(.*\)", claim):
        return {"G": 0, "PG": 8, "PG-13": 13}.get(row.get("age_rating"), 99) <= int(found[1])
    if found := re.fullmatch(r"(no )?“(\w+)” in the description", claim):
        return "overview" in row and (found[2] in row["overview"]) != bool(found[1])
    if found := re.fullmatch(r"the (\d{3})0s", claim):
        return year is not None and year // 10 == int(found[1])
    if found := re.fullmatch(r"(\d{4})(?: or (later|earlier))?", claim):
        signs = {"later": (0, 1), "earlier": (0, -1), None: (0,)}[found[2]]
        return year is not None and sign_of(year - int(found[1])) in signs
    if found := re.fullmatch(r"(price|runtime) (under|over|at least|at most) ([\d.]+)", claim):
        signs = {"under": (-1,), "over": (1,), "at least": (0, 1), "at most": (0, -1)}[found[2]]
        return found[1] in row and sign_of(row[found[1]] - float(found[3])) in signs
    names = set(re.split(", | or ", claim.removeprefix("not ")))
    (column,) = (c for c, values in (FILM_VALUES | SHOP_VALUES).items() if names <= set(values))
    has = {row[column]} if isinstance(row.get(column), str) else set(row.get(column, ()))
    return bool(has) and names.isdisjoint(has) == claim.startswith("not ")


def sign_of(number):
    return (number > 0) - (number < 0)


def claims_in(text):
    found = re.search(r"(?:These all fit|This one fits): (.*?)\.(?: |$)", text)
    return found[1].split("; ") if found else []


def is_accounted_for(claim, replies, later_claims):
    """Whether replies have said that an earlier claim has ended, or the person has restated it."""
    ended = " ".join(re.findall(r"(?:no longer go by|dropped it): (.*?)\.(?: |$)", replies))
    names = set(re.split(", | or ", claim))
    if any(name in ended for name in names) or "forgotten" in replies or claim.startswith("“"):
        return True
    if claim.startswith(("no", "for")):
        return False
    if re.search(r"\d", claim):
        return any(re.search(r"\d", later) for later in later_claims if "child" not in later)
    return any(names.intersection(re.split(", | or ", later)) for later in later_claims)


class Careless:
    """A user's recommender that ignores what is excluded."""

    def recommend(self, messages, attitudes, excluded):
        return map(str, reversed(range(len(NAMES))))


@pytest.mark.parametrize(("make", "seed"), [(film, 0), (film, 1), (ware, 2), (ware, 3)])
def test_every_item_meets_every_claim(tmp_path, make, seed):
    random, n_claims = Random(seed), 0
    rows = catalogue(make, random)
    built_in = pipeline_over(Workspace(tmp_path), rows)
    script = Script(built_in)
    for number in range(30):
        pipeline = built_in.with_modules(recommender=Careless()) if number % 3 == 0 else built_in
        messages, earlier, since = [], [], ""
        for _ in range(7):
            messages.append({"role": "user", "content": script.text_of(message(make, random))})
            turn = pipeline.reply(messages)
            claims, since = claims_in(turn.text), f"{since} {turn.text}"
            said = [each["content"] for each in messages] + [turn.text]
            assert sorted(claims) == sorted(each.described for each in turn.conditions), said
            assert all(f"“{words}”" in turn.text for words in turn.unmet) or not claims, said
            for item, claim in product(turn.recommendations, claims):
                assert is_true_of(rows[int(item.item_id)], claim), (item.title, claim, said)
            if turn.recommendations:
                for lost in set(earlier) - set(claims):
                    assert is_accounted_for(lost, since, claims), (lost, said)
                firm = [claim for claim in claims if not claim.startswith("“")]
                for item, claim in product(pipeline.recommend(messages), firm):
                    assert is_true_of(rows[int(item.item_id)], claim), (item.title, claim, said)
                earlier, since = claims, ""
            n_claims += len(claims)
            messages.append(turn.message)
    assert n_claims > 150
