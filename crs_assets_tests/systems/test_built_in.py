"""The built-in systems, on handles whose replies are known, and once on a real model."""

import ast
import re
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crs_assets.core.settings.plugins import Plugin
from crs_assets.crag import system
from crs_assets.errors import InputError
from crs_assets.systems import QueryRewriting, SlidingWindow
from crs_assets.systems.sliding_window import read_order
from crs_assets_tests.support import tastes
from crs_assets_tests.support.workspace import SMOLLM

TITLES = SimpleNamespace(title=lambda item: f"Film {item}")
REQUEST = {"messages": [], "liked": ["1"], "disliked": [], "excluded": [], "size": 10}


def model(reply):
    return SimpleNamespace(
        ask=lambda prompt, step: SimpleNamespace(text=reply(prompt[-1]["content"]))
    )


def by_number(prompt):
    shown = re.findall(r"^(\[\d+\]) Film (\d+)$", prompt, re.MULTILINE)
    assert len(shown) <= 20
    return " > ".join(label for label, _ in sorted(shown, key=lambda pair: int(pair[1])))


@pytest.mark.parametrize(("size", "n_calls"), [(0, 0), (1, 0), (2, 1), (20, 1), (21, 2), (250, 24)])
def test_a_window_carries_the_best_ten_from_anywhere_to_the_top(size, n_calls):
    candidates = list(map(str, Random(size).sample(range(size), size)))
    ranked = SlidingWindow(model(by_number), TITLES).rank(REQUEST | {"candidates": candidates})
    assert ranked["item_ids"][:10] == list(map(str, range(min(size, 10))))
    assert sorted(ranked["item_ids"]) == sorted(candidates)
    assert [step["outcome"] for step in ranked["trace"]] == ["ok"] * n_calls


@pytest.mark.parametrize(
    ("reply", "order", "outcome"),
    [
        ("[3] > [3] > [9]", "cab", "partial"),
        ("Sorry.", "abc", "malformed"),
        ("2, 3, 1", "bca", "ok"),
    ],
)
def test_what_a_reply_leaves_out_keeps_its_order_and_is_counted(reply, order, outcome):
    ranked = SlidingWindow(model(lambda _: reply), TITLES).rank(REQUEST | {"candidates": [*"abc"]})
    assert ("".join(ranked["item_ids"]), ranked["trace"][0]["outcome"]) == (order, outcome)


@given(st.text() | st.from_regex(r"[\d\[\] >,]*", fullmatch=True), st.integers(1, 30))
def test_no_reply_gives_a_place_twice_or_outside_the_window(text, n_shown):
    places = read_order(text, n_shown)
    assert len(places) == len(set(places) & set(range(n_shown)))


@pytest.mark.parametrize(("reply", "found"), [(" sad\nrobots ", ["sad robots"]), ("", [])])
def test_the_rewritten_query_is_searched_for_and_nothing_stands_in_for_it(reply, found):
    search = SimpleNamespace(search=lambda text, **others: [text])
    assert QueryRewriting(model(lambda _: reply), search).rank(REQUEST)["item_ids"] == found


def test_only_a_system_of_the_package_can_be_named_as_a_class(tmp_path):
    assert Plugin.find("crs_assets.systems:SlidingWindow", tmp_path).load() is SlidingWindow
    with pytest.raises(InputError, match="no built-in system 'LiveRanker'"):
        Plugin.find("crs_assets.recommenders.rankers.llm:LiveRanker", tmp_path).load()


def test_crag_imports_nothing_of_the_package_but_what_is_public():
    nodes = ast.walk(ast.parse(Path(system.__file__).read_text()))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert {module for module in modules if "crs_assets" in module} == {"crs_assets.systems"}


@pytest.mark.system
def test_a_real_local_model_serves_both_systems(workspace):
    tastes.write_corpus(workspace.folder)
    models = {
        "small": {"backend": "transformers", "model": SMOLLM, "max_tokens": 12, "pools": []},
        "rewrite": {
            "backend": "python",
            "class": "crs_assets.systems:QueryRewriting",
            "uses": {"llm": "small", "search": "words"},
        },
        "window": {
            "backend": "python",
            "class": "crs_assets.systems:SlidingWindow",
            "uses": {"llm": "small"},
            "options": {"window": 4, "stride": 2},
        },
    }
    pools = {"none": {}, "words": {"retriever": "lexical", "size": 6}}
    workspace.write(
        "study.yaml", name="s", dataset=tastes.DATASET, limit=2, pools=pools, models=models
    )
    workspace.run("--select", "traces,leaderboard")
    taken = "SELECT model, pool, step, count(*) FROM s.traces GROUP BY ALL ORDER BY ALL"
    assert workspace.column(taken) == [
        *("rewrite", "none", "rewrite", 2),
        *("rewrite", "none", "search", 2),
        *("window", "words", "rerank", 4),
    ]
