"""A label names a model, pool, pipeline or study in a paper, and changes no result."""

import pytest

from crs_assets.errors import InputError
from crs_assets_tests.support.building import builder_in
from crs_assets_tests.support.shop import LEARNER, POP, study_of


def _facts(shop, label):
    own = {"label": label}
    live = {"backend": "litellm", "model": "openai/m", "api_base": "http://127.0.0.1:9/v1"}
    study_of(
        shop,
        label=label,
        models={"pop": POP | own, "learner": LEARNER | own, "gpt": live | own},
        pools={"none": own, "words": {"retriever": "lexical", "size": 5} | own},
        pipelines={"bot": {"recommender": "gpt", "pool": "words"} | own},
    )
    builder = builder_in(shop)
    return {
        step.label(part): builder.facts(step, part)
        for step in builder.graph.steps
        if step.name not in ("tables", "figures")
        for part in builder.graph.parts(step)
    }


def test_a_label_is_in_the_fingerprint_of_no_result(shop):
    assert _facts(shop, None) == _facts(shop, "Ours (w/o text) & 50%")
    study = builder_in(shop).study
    assert study.label_of("pipeline", "bot") == study.label
    assert study.label_of("model", "pop") == f"{study.label} (pop)"  # Other models have it too.


@pytest.mark.parametrize("label", ["", " ", "two\nlines", 7, ["a"]])
def test_a_label_is_one_line_of_text(shop, label):
    study_of(shop, models={"pop": POP | {"label": label}})
    with pytest.raises(InputError, match=r"models\.pop\.label: must be one line of text"):
        builder_in(shop)
