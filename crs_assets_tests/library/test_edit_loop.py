"""Trying a class or an object in this process, as a notebook does."""

import sys
import traceback
from importlib import import_module

import numpy as np
import pytest

from crs_assets import open_study
from crs_assets.errors import CrsError, InputError
from crs_assets_tests.support.building import build
from crs_assets_tests.support.gateway import answer, error
from crs_assets_tests.support.shop import LEARNER, POP, SIZES, study_of
from crs_assets_tests.support.workspace import unrecorded

METRIC = "def said(ranked_ids, targets, catalog, answer):\n    return len(answer)"
POOLS = {"words": {"retriever": "lexical", "size": 5}, "none": {}}
EASE = {"backend": "baseline", "model": "ease", "pools": []}


class First:
    def __init__(self, catalog):
        self.ids, self.requests = catalog["item_id"].to_list(), []

    def rank(self, request):
        self.requests.append(request)
        return request["candidates"] or self.ids


class Asks:
    def __init__(self, llm, search):
        self.llm, self.search = llm, search

    def rank(self, request):
        said = self.llm.ask(f"{request['dialogue_id']}?", step="query").text
        return {"item_ids": self.search.search(liked=request["liked"]), "text": said}


@pytest.fixture
def opened(shop, monkeypatch):
    def opened(**settings):
        return open_study(shop.folder / study_of(shop, **{"models": {"pop": POP}} | settings))

    monkeypatch.setenv("CRS_HOME", str(shop.home.root))
    monkeypatch.syspath_prepend(shop.folder)
    with unrecorded({"figures"}):
        yield opened
    sys.modules.pop("my_model", None)


@pytest.mark.parametrize("protocol", ["whole-dialogue", "next-turn"])
def test_a_class_and_an_object_score_as_in_a_run(opened, shop, protocol):
    (shop.folder / "my_metric.py").write_text(METRIC)
    settings = {
        "pools": POOLS,
        "protocol": protocol,
        "metrics": {"said": {"function": "my_metric:said"}},
    }
    settings["models"] = {"mine": LEARNER | {"options": {"width": 4}}}
    study = opened(**settings)
    made = import_module("my_model").BagOfWords
    of_class = study.evaluate(made, options={"width": 4})
    fitted = study.construct(made, options={"width": 4})
    fitted.fit(study.examples("train"), study.examples("validation"))
    of_object = study.evaluate(fitted, limit=5, pool="words")
    stored = {path.parent.name for path in shop.home.stamps.rglob("*.json")}
    assert "cases" in stored
    assert stored.isdisjoint({"baselines", "responses", "scores"})

    def run(pool, **limit):
        study = opened(**settings, **limit)
        build(shop, "leaderboard")
        chosen = {"pool": pool, "scoring": "resolved"}
        return study.table("leaderboard").filter(**chosen), study.table("scores").filter(**chosen)

    for result, (row, scores) in ((of_class, run("none")), (of_object, run("words", limit=5))):
        assert result.summary == row.drop("model", "pool").row(0, named=True)
        assert result.metrics["ndcg_10"] == row["ndcg_10"].item() > 0
        assert result.cases["ndcg_10"].equals(scores["ndcg_10"])
    assert "BagOfWords on 5 cases of shop (pool words" in repr(of_object)


def test_the_test_examples_are_what_rank_gets_with_their_targets(opened):
    study = opened()
    asked, examples = study.evaluate(First).system.requests, study.examples("test")
    assert [example.pop("targets") for example in examples] == study.table("cases")[
        "targets"
    ].to_list()
    assert (asked, len(study.examples("train"))) == (examples, SIZES["train"])


def test_edits_of_the_study_and_of_its_data_count(opened, shop):
    study = opened()
    assert study.evaluate(First).summary["n_cases"] == SIZES["test"]
    lines = (shop.folder / "dialogues.jsonl").read_text().splitlines()
    (shop.folder / "dialogues.jsonl").write_text("\n".join(lines[:-1]))
    assert study.evaluate(First).summary["n_cases"] == SIZES["test"] - 1
    opened(cutoffs=[3])
    assert "hit_3" in study.evaluate(First).metrics


def test_a_class_gets_what_no_model_of_the_study_needs(opened):
    class Linked(First):
        def __init__(self, catalog, entities):
            super().__init__(catalog)
            self.entities = entities

    assert opened().construct(Linked).entities.height


@pytest.mark.parametrize("method", ["__init__", "fit", "rank"])
def test_an_exception_gets_through_with_its_traceback(opened, method):
    def broken(*arguments):
        raise ZeroDivisionError

    def save(self, folder):
        (folder / "weights").write_text("1")

    methods = {"fit": print, "save": save, "load": print, method: broken}
    with pytest.raises(ZeroDivisionError) as raised:
        opened().evaluate(type("Broken", (), {"rank": print} | methods))
    assert traceback.extract_tb(raised.tb)[-1].name == "broken"


def test_options_are_pythons_values_and_each_call_makes_a_new_object(opened, shop):
    class Weighted(First):
        def __init__(self, catalog, weights):
            super().__init__(catalog)

    study = opened()
    first, second = (study.evaluate(Weighted, 1, options={"weights": np.ones(2)}) for _ in "12")
    assert len(first.system.requests) == len(second.system.requests) == 1
    with pytest.raises(InputError, match=r"options\.rate: .* use `construct`"):
        study.evaluate(import_module("my_model").BagOfWords, options={"rate": np.ones(2)})


def test_a_class_that_a_run_would_not_fit_says_so(opened, capsys):
    opened().evaluate(type("Draft", (First,), {"fit": None}), limit=1)
    assert "Draft is not fitted" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda study: study.examples("valid"), "Did you mean 'validation'"),
        (lambda study: study.evaluate(print), "needs a method `rank`"),
        (lambda study: study.evaluate("pop"), "and not a name"),
        (lambda study: study.evaluate(First, limit=0), "`limit` must be"),
        (lambda study: study.evaluate(First, pool="nine"), "Did you mean 'none'"),
        (lambda study: study.evaluate(Asks(1, 2), options={"a": 1}), "are for a class"),
        (lambda study: study.evaluate(Asks, uses={"llm": "gpt"}), "uses.llm: 'gpt' is not among"),
        (lambda study: study.evaluate(Asks, uses={"serch": "pop"}), "Did you mean 'search'"),
        (lambda study: study.construct(Asks(1, 2)), "takes a class"),
        (lambda study: study.handle("popp"), "Did you mean 'pop'"),
    ],
)
def test_a_wrong_argument_is_explained(opened, call, message):
    with pytest.raises(InputError, match=message):
        call(opened())


def test_handles_go_through_the_ledger_and_the_budget(opened, gateway):
    gateway.script = lambda seen: answer("Horror")
    gpt = gateway.model(pools=[], max_tokens=10, price={"input": 1, "output": 1})
    study = opened(models={"gpt": gpt, "ease": EASE}, budget=1)
    result = study.evaluate(Asks(study.handle("gpt"), study.handle("ease")), limit=3)
    assert result.traces["step", "used"].rows() == [("query", "gpt"), ("search", "ease")] * 3
    assert result.cases["text"].to_list() == ["Horror"] * 3
    again = study.evaluate(Asks, limit=3, uses={"llm": "gpt", "search": "ease"})
    assert (again.metrics, len(gateway.seen), gateway.most_open) == (result.metrics, 3, 1)
    gateway.script = lambda seen: error(400)
    with pytest.raises(CrsError, match="It went wrong"):
        study.evaluate(result.system, limit=4)
    study, n_calls = opened(models={"gpt": gpt, "ease": EASE}, budget=0.0001), len(gateway.seen)
    with pytest.raises(CrsError, match="budget"):
        study.handle("gpt").ask("Anything new?")
    assert len(gateway.seen) == n_calls
