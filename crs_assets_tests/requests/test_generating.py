"""Each request is held against the metadata itself, and not against the graph."""

from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crs_assets.errors import InputError
from crs_assets.llm.replies import Reply
from crs_assets.requests.generating import requests_table
from crs_assets.requests.rewording import RewordingCheck
from crs_assets.requests.study import Kind, RequestsSpec
from crs_assets_tests.support import credits, films

USERS = credits.users(1)
seeds = st.integers(0, 10**6)
templates = st.sampled_from(["held-out", "development", "natural"])


def generated(users=USERS, others=(), count=45, **spec):
    spec = RequestsSpec(count=count, **spec)
    return requests_table(spec, users, others, credits.GRAPH, credits.CATALOG).to_dicts()


def values(film, relation):
    own = credits.FACTS[film]
    known = {"director": [own["director"]], "cast": own["cast"], "genre": own["genres"]}
    return known.get(relation) or [films.TITLES[film][-5:-2] + "0s"]


def meets(film, request):
    return all(each["value"] in values(film, each["relation"]) for each in request["conditions"])


@settings(max_examples=15)
@given(seeds, templates)
def test_the_right_answers_are_all_that_meet_the_conditions_and_none_is_given_away(seed, wording):
    for request in generated(credits.users(seed), seed=seed, templates=wording):
        named = {film for each in request["conditions"] for film in each["via"]}
        meeting = {film for film in films.TITLES if meets(film, request)}
        assert {*request["answers"]} == {*request["matching"]} == meeting - named != set()
        assert not {*request["answers"]} & {*request["history"]}
        assert not any(films.TITLES[film][:-7] in request["text"] for film in request["answers"])
        assert all(films.TITLES[film][:-7] in request["text"] for film in named)


@settings(max_examples=15)
@given(seeds, templates)
def test_a_misinformed_request_really_is_wrong(seed, wording):
    for request in generated(
        credits.users(seed), seed=seed, kinds=["misinformed"], templates=wording
    ):
        wrong, (film,) = request["conditions"][0], request["conditions"][0]["via"]
        assert wrong["claimed"] not in values(film, wrong["relation"])
        assert wrong["value"] == values(film, wrong["relation"])[0]
        assert wrong["claimed"] in request["text"]


@settings(max_examples=15)
@given(seeds)
def test_a_hop_has_one_meaning_and_comes_from_the_users_own_likes(seed):
    users = credits.users(seed)
    liked = {user.id: user.liked for user in users}
    for request in generated(users, seed=seed, kinds=["implicit"]):
        hop, own = request["conditions"][0], liked[request["user_id"]]
        first, *other = (values(film, hop["relation"]) for film in hop["via"])
        assert ([value for value in first if value in other[0]] if other else first[:1]) == [
            hop["value"]
        ]
        for each in request["conditions"]:
            assert sum(each["value"] in values(film, each["relation"]) for film in own) > 1


@settings(max_examples=5)
@given(seeds, templates)
def test_a_request_passes_as_a_rewording_of_itself(seed, wording):
    check, kinds = RewordingCheck(credits.GRAPH, credits.CATALOG, {}), list(get_args(Kind))
    for request in generated(others=credits.users(2), seed=seed, kinds=kinds, templates=wording):
        assert list(check.faults(request, Reply(request["text"]))) == []


def test_they_follow_their_seed_and_spread_over_kinds_and_sizes():
    requests = generated()
    assert requests[:9] == generated(count=9) != generated(count=9, seed=1)
    assert len({(each["kind"], each["n_conditions"]) for each in requests[:9]}) == 9


def test_a_groups_taste_comes_from_other_users():
    others = [
        user._replace(liked=["100", "103"] if user.person["gender"] == "woman" else ["101", "104"])
        for user in credits.users(2)
    ]
    for request in generated(others=others, count=20, kinds=["interest", "demographic"]):
        taste = (
            request["gender"]
            if request["kind"] == "demographic"
            else request["conditions"][0]["value"]
        )
        assert request["answers"] == (
            ["100", "103"] if taste in ("woman", "Comedy") else ["101", "104"]
        )


@pytest.mark.parametrize(
    ("spec", "message"),
    [({"count": 10**5}, "requests can be made"), ({"kinds": ["interest"]}, "No interest")],
)
def test_too_few_requests_is_an_error(spec, message):
    with pytest.raises(InputError, match=message):
        generated(**spec)
