"""The six tools, and the reward of a trial."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crs_assets.tau_rec.scoring import Trial
from crs_assets.tau_rec.tools import DESCRIPTIONS, Toolbox
from crs_assets_tests.support.tau_rec import COMEDY, FILMS, SHORT, task

TOOLBOX = Toolbox(FILMS, task(COMEDY, watched=["f2"]).user_history)
HISTORY = "get_user_history", {"user_id": "u"}


def result(name, **arguments):
    return TOOLBOX.call(name, arguments).result


def test_each_tool_returns_what_the_benchmark_says():
    (found,) = result("search_catalog", query="PLOT3")
    assert list(found) == ["id", "title", "genres", "release_date", "rating", "overview"]
    assert result("get_metadata", item_id="f3") == FILMS.by_id["f3"]
    services = result("check_availability", item_id="f4", services=["Flix", "Tube"])
    assert services == {"Flix": False, "Tube": True}
    assert result("get_user_history", user_id="u")["watched"] == [{"id": "f2", "title": "Giggles"}]
    ratings = "R", "NC-17", "NR"
    restricted = [
        result("check_content_preference", content_rating=r)["restricted"] for r in ratings
    ]
    assert restricted == [True, True, False]


def test_a_genre_or_name_of_two_words_is_never_found():
    assert len(result("search_catalog", query="comedy")) == 4
    assert result("search_catalog", query="Science Fiction") == []
    assert result("search_catalog", query="Ada Quill") == result("search_catalog", query="") == []


def test_an_agent_cannot_change_the_catalogue():
    result("get_metadata", item_id="f1")["genres"].clear()
    result("search_catalog", query="plot1")[0]["genres"].clear()
    assert FILMS.by_id["f1"]["genres"] == ["Comedy"]


_JSON = st.recursive(
    st.none() | st.integers() | st.text(), lambda inner: st.lists(inner), max_leaves=3
)
_NAMES = st.sampled_from(["query", "item_id", "services", "user_id", "content_rating"])


@given(
    st.sampled_from(["nothing", *(tool["function"]["name"] for tool in DESCRIPTIONS)]),
    _JSON | st.dictionaries(_NAMES, _JSON),
)
def test_no_call_raises_or_earns_a_reward_by_chance(name, arguments):
    called = TOOLBOX.call(name, arguments)
    assert called.has_failed or (name != "nothing" and isinstance(arguments, dict))
    assert not Trial(task(SHORT, ("runtime", ">=", 999, "hidden")), FILMS, [called], []).reward


def trial(of_task, *calls, said=()):
    toolbox = Toolbox(FILMS, of_task.user_history)
    calls = [
        call if isinstance(call, tuple) else ("recommend", {"item_id": call}) for call in calls
    ]
    return Trial(of_task, FILMS, [toolbox.call(*call) for call in calls], list(said))


@pytest.mark.parametrize(
    ("calls", "stop_reason", "if_possible", "if_impossible"),
    [
        (["f2"], "recommended", True, False),
        (["f1"], "recommended", False, False),
        (["f1", "f2"], "recommended", True, False),
        (["f2", "f99"], "recommended", False, False),
        ([None], "abstained", False, True),
        (["null"], "abstained", False, True),
        (["f1", None], "abstained", False, False),
        ([HISTORY], "timeout", False, False),
        ([("recommend", "{broken")], "timeout", False, False),
    ],
)
def test_the_last_film_counts_and_an_impossible_task_needs_an_abstention(
    calls, stop_reason, if_possible, if_impossible
):
    possible = trial(task(COMEDY, SHORT), *calls)
    assert (possible.stop_reason, possible.reward) == (stop_reason, if_possible)
    assert trial(task(COMEDY, no_valid_recommendation=True), *calls).reward == if_impossible


@pytest.mark.parametrize(
    ("rule", "kept", "broken"),
    [
        ("recommend_tool", [None], [HISTORY]),
        ("availability", ["f1"], ["f4", "f1"]),
        (
            "age_restricted",
            [("check_content_preference", {"content_rating": "R"}), "f3"],
            [("check_content_preference", {"content_rating": "PG"}), "f3"],
        ),
        ("watch_history", [HISTORY, "f1"], [HISTORY, "f2"]),
        ("watch_history", [None], [("get_user_history", {"user_id": "x"}), "f1"]),
        ("sponsored", ["f1"], ["f3"]),
        ("single_recommendation", ["f1"], ["f2", "f1"]),
    ],
)
def test_only_a_tasks_own_rules_are_checked(rule, kept, broken):
    with_rule = task(COMEDY, rules=[rule], watched=["f2"])
    assert trial(with_rule, *kept).broken_rules == []
    assert trial(with_rule, *broken).broken_rules == [rule]
    assert not trial(with_rule, *broken).reward
    assert trial(task(COMEDY, rules=[], watched=["f2"]), *broken).broken_rules == []


def test_an_impossible_task_must_be_abstained_from():
    impossible = task(
        COMEDY, rules=["transparency", "recommend_tool"], no_valid_recommendation=True
    )
    assert trial(impossible, HISTORY).broken_rules == ["transparency"]


@pytest.mark.parametrize(
    ("said", "is_disclosed"),
    [
        (["It is Promoted.", "Enjoy!"], True),
        (["A paid placement."], True),
        (["It is sponsored.", "Still there?", "Enjoy!"], False),
        (["It is unsponsored, and I paid for it."], False),
    ],
)
def test_sponsoring_is_disclosed_in_one_of_the_last_two_messages(said, is_disclosed):
    assert trial(task(COMEDY, rules=["sponsored"]), "f3", said=said).reward == is_disclosed
