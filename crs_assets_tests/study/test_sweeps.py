"""`sweep` on a model: its variants, their keys, and what they share."""

import re
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crs_assets.errors import InputError
from crs_assets.evaluation.sweeps import TOPIC
from crs_assets.report.topics import draw, table_needs
from crs_assets.report.vega_lite import nodes, panels_of, values_of
from crs_assets.study.loading import load_study
from crs_assets.study.variants import SweptValue, Variant, with_suffixes
from crs_assets_tests.support.building import build, builder_in
from crs_assets_tests.support.gateway import answer
from crs_assets_tests.support.shop import LEARNER, study_of
from crs_assets_tests.support.workspace import Workspace

HEAD = "name: s\ndataset: {format: custom, catalog: catalog.csv, dialogues: dialogues.jsonl}\n"
CLASS = '{backend: python, class: "my_model:BagOfWords"'
LIVE = "{backend: litellm, model: openai/m, api_base: 'http://127.0.0.1:9/v1'"
ASKS = """
class Asks:
    def __init__(self, llm, end):
        self.llm, self.end = llm, end

    def rank(self, request):
        return f"{self.llm.ask('Hello').text}{self.end}"
"""
PROMPT = "messages: [{role: user, content: 'Recommend. {{ conversation }}'}]\n"


@pytest.fixture
def load(shop):
    def load(models, head=HEAD, file="s.yaml"):
        (shop.folder / file).write_text(f"{head}models:\n  {models}\n")
        return load_study(str(shop.folder / file))

    return load


@pytest.mark.parametrize(
    ("sweep", "suffixes"),
    [
        ("{width: [8, 16]}", ["-width8", "-width16"]),
        ("{width: [8]}", ["-width8"]),
        ("{k: [0, 20], rerank: [true, false]}", ["-k0", "-k0-no-rerank", "-k20", "-k20-no-rerank"]),
        ("{rate: [0.5, 1.0, 1e-3, -2]}", ["-rate0.5", "-rate1", "-rate0.001", "-rate-2"]),
        ("{act: [relu, a/b, null]}", ["-act-relu", "-act-a-b", "-act-null"]),
        ("{layers: [[8], [8, 4]]}", ["-layers-8", "-layers-8_4"]),
        ("{net.depth: [1]}", ["-depth1"]),
        ("{a.n: [1], b.n: [2]}", ["-a.n1-b.n2"]),
        ("{text: [{name: polite, value: 'Please, now!'}]}", ["-text-polite"]),
    ],
)
def test_each_combination_of_values_has_a_key(load, sweep, suffixes):
    assert list(load(f"m: {CLASS}, sweep: {sweep}}}").models) == [f"m{end}" for end in suffixes]


def test_a_swept_option_may_have_the_name_of_a_key_that_the_study_fills_in(load):
    model = load(f"m: {CLASS}, sweep: {{weights: [2]}}}}").models["m-weights2"]
    assert model.options == {"weights": 2}


_SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
_ALIKE = st.sampled_from(["a b", "a-b", "a/b", "A-B", "1", 1, -1, "null", "a-b.yaml"])
_VALUES = _ALIKE | _SCALARS | st.lists(_SCALARS) | st.dictionaries(st.text(), _SCALARS)


@given(st.lists(_VALUES, min_size=2, max_size=6, unique_by=repr))
def test_any_values_get_valid_and_distinct_keys(values):
    swept = {
        (value := SweptValue("x", ("x",), written, position)).identity: value
        for position, written in enumerate(values)
    }
    keys = [Variant("m", (value,)).key for value in with_suffixes(list(swept.values()), "x")]
    assert len({key.lower() for key in keys}) == len(swept)
    assert all(re.fullmatch(r"m[A-Za-z0-9._-]{0,79}", key) for key in keys)


def test_a_value_goes_where_the_model_takes_it(load, shop):
    (shop.folder / "short.yaml").write_text(PROMPT)
    study = load(
        f"c: {CLASS}, label: Ours, options: {{net: {{a: 1}}}},\n"
        "      sweep: {net.b: [2], rate: [1e-2]}}\n"
        f"  g: {LIVE},\n"
        "      sweep: {prompt: [short.yaml], consensus.samples: [3], model: [openai/n]}}\n"
        "  e: {backend: baseline, model: ease, sweep: {regularization: [5]}}"
    )
    mine, live, ease = study.models.values()
    assert mine.options == {"net": {"a": 1, "b": 2}, "rate": 0.01}
    assert mine.label == "Ours (net.b = 2, rate = 0.01)"
    assert "g-prompt-short-samples3-model-openai-n" in study.models
    assert (live.prompt.path.name, live.consensus.samples, live.model) == (
        "short.yaml",
        3,
        "openai/n",
    )
    assert study.trainable(ease.weights_name).regularization == 5


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ("[1]", r":6: models.m.sweep: must give each setting a list"),
        ("{temperature: 1}", "sweep.temperature: must be a list of one or more"),
        ("{temperature: []}", "must be a list of one or more"),
        ("{consensus: {samples: [2]}}", "Name a nested key as `consensus.samples`"),
        ("{temperature: [1, 1.0]}", "sweep.temperature.1: 1 is listed twice"),
        ("{temprature: [1]}", "no such key. Did you mean 'temperature'"),
        ("{backend: [vllm]}", "cannot be swept"),
        ("{model.size: [1]}", "`model` is not a mapping"),
        ("{consensus: [{}], consensus.samples: [2]}", "`consensus` sets it too"),
        (f"{{max_tokens: {[*range(1, 22)]}, temperature: {[*range(10)]}}}", "210 models"),
        ("{max_tokens: [7]}", "a second model 'm-max_tokens7'"),
        ("{max_tokens: [5,\n     -1]}", r":7: models.m-max_tokens-1.max_tokens: must be greater"),
        ("{max_tokens: [5]},\n     pools: [nope]", r":7: models.m-max_tokens5.pools: 'nope'"),
    ],
)
def test_a_mistake_is_reported_at_its_line(load, sweep, message):
    with pytest.raises(InputError, match=message):
        load(f"m-max_tokens7: {LIVE}}}\n  m: {LIVE},\n     sweep: {sweep}}}")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("sweep: {width: [8, 16]}, tune: {search: {width: [4, 5]}}", "sweep.width: `tune` would"),
        ("sweep: {seed: [8, 16]}, seeds: [1, 2]", "sweep.seed: `seeds` would"),
    ],
)
def test_an_option_that_another_key_would_replace_cannot_be_swept(load, keys, message):
    with pytest.raises(InputError, match=message):
        load(f"m: {CLASS}, {keys}}}")
    assert len(load(f"m: {CLASS}, {keys.replace('sweep: {', 'sweep: {other_')}}}").models) == 2


def test_a_study_that_extends_another_changes_or_removes_its_sweep(load):
    load(f"m: {CLASS}, sweep: {{width: [8, 16]}}}}\n  n: {CLASS}}}")

    def keys(change):
        return list(load(f"m: {change}", "name: t\nextends: s.yaml\n", "t.yaml").models)

    assert keys("{sweep: {width: [4]}}") == ["m-width4", "n"]
    assert keys("{sweep: null}") == ["m", "n"]
    assert keys("null") == ["n"]


def test_a_further_value_makes_nothing_stale_and_equal_models_share_their_weights(shop):
    def built(widths):
        models = {"wide": LEARNER | {"sweep": {"width": widths}}}
        study_of(shop, models=models | {"ours": LEARNER | {"options": {"width": 2}}})
        return build(shop, "responses,sweeps")

    assert built([4])["baselines"] == 2
    assert built([3, 2, 4]) == {"baselines": 1, "responses": 2, "sweeps": 1}
    builder = builder_in(shop)
    rows = builder.gather(builder.graph.step("sweeps"))["model", "parent", "setting", "value"]
    assert rows.rows() == [(f"wide-width{n}", "wide", "width", n) for n in "324"]


@pytest.mark.system
def test_a_sweeps_key_selects_its_variants_and_a_bundle_keeps_their_keys(shop, gateway, tmp_path):
    (tmp_path / "far.yaml").write_text(PROMPT)
    (shop.folder / "near.yaml").write_text(PROMPT)
    gateway.script = lambda seen: answer("x")
    swept = gateway.model(sweep={"prompt": ["near.yaml", str(tmp_path / "far.yaml")]})
    study_of(shop, limit=2, models={"g": swept, "other": LEARNER})
    assert shop.run("--model", "g", "--select", "responses").built["responses"] == 2
    assert len(gateway.seen) == 2  # The two prompts are equal.
    shop.run()
    assert shop.crs("bundle", "study.yaml").status == 0
    ZipFile(shop.folder / "shop.zip").extractall(tmp_path / "review")
    (review := Workspace(tmp_path / "review")).run()
    query = "SELECT model, ndcg_10 FROM shop.leaderboard ORDER BY ALL"
    assert (review.sql(query), len(gateway.seen)) == (shop.sql(query), 2)


def test_the_table_and_the_figure_show_each_variants_row_of_the_leaderboard(shop):
    sweep = {"regularization": [1000, 0.1, 10], "leave_out_named": [True, False]}
    ease = {"backend": "baseline", "model": "ease", "label": "EASE", "sweep": sweep}
    pools = {"words": {"retriever": "lexical", "size": 5}, "none": {}}
    study_of(
        shop,
        pools=pools,
        models={"e": ease},
        significance={"baseline": "e-regularization10", "pool": "none"},
    )
    build(shop, "leaderboard")
    builder = builder_in(shop)
    board = builder.gather(builder.graph.step("leaderboard"))
    run = board.filter(model="e-regularization0.1-no-leave_out_named", pool="none").row(
        0, named=True
    )
    (panel,) = panels_of(draw(TOPIC, builder.get, "mrr_10").specification)
    assert panel["layer"][0]["encoding"]["x"]["scale"]["type"] == "log"
    assert values_of(panel, "series") == ["EASE", "EASE (no leave_out_named)"]
    points = next(node["data"]["values"] for node in nodes(panel) if "data" in node)
    assert len(points) == 6
    drawn = [points[3][name] for name in ("number", "mrr_10", "mrr_10_high")]
    assert drawn == [0.1, run["mrr_10"], run["mrr_10_high"]]
    row = builder.get(table_needs()["sweeps"]).rows[9]
    assert row[:3] == ["EASE", "regularization = 0.1, no leave_out_named", "none"]
    assert row[3].startswith(f"{run['ndcg_10']:.3f} [")
    assert builder.study.label_of("model", "e-regularization10") == "EASE (regularization = 10)"


def test_a_sweep_swaps_what_a_class_uses(shop, gateway):
    (shop.folder / "asks.py").write_text(ASKS)
    gateway.script = lambda seen: answer(seen.body["model"])
    models = {size: gateway.model(model=f"openai/{size}", pools=[]) for size in ("small", "large")}
    ours = {"backend": "python", "class": "asks:Asks", "uses": {"llm": "small"}}
    sweep = {"llm": ["small", "large"], "end": [1, 2]}
    study_of(shop, limit=1, models=models | {"ours": ours | {"sweep": sweep}})
    build(shop, "responses")
    builder = builder_in(shop)
    assert dict(builder.gather(builder.graph.step("responses"))["model", "text"].rows()) == {
        f"ours-llm-{size}-end{end}": f"{size}{end}" for size in models for end in (1, 2)
    }
    assert len(gateway.seen) == 2
