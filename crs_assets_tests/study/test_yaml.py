"""YAML as people type and paste it."""

import pytest

from crs_assets.core.settings.document import read_document
from crs_assets.core.settings.numbers import with_numbers, yaml_text
from crs_assets.errors import InputError
from crs_assets.study.loading import load_study

STUDY = """
name: numbers
dataset: {format: movielens-demo, tmdb: {snapshot: 2e3}}
limit: 1e2
models:
  1e3: {backend: baseline, model: bpr, label: 1e3}
  hosted:
    backend: litellm
    model: openai/m
    options: {decay: 1e-3, more: [-.5, {far: 1.5E3}], quoted: "1e-3", commit: 12e45678, zip: 089}
significance: {baseline: 1e3, pool: none}
baselines:
  bpr: {settings: {learning_rate: 1e-3}}
"""


def written(folder, text):
    (folder / "study.yaml").write_text(text, "utf-8")
    return folder / "study.yaml"


def test_an_exponent_makes_a_number_unless_the_key_takes_text(tmp_path):
    study = load_study(str(written(tmp_path, STUDY)))
    texts = {"quoted": "1e-3", "commit": "12e45678", "zip": "089"}
    assert study.models["hosted"].options == {"decay": 0.001, "more": [-0.5, {"far": 1500}]} | texts
    assert (study.limit, study.baselines["bpr"].settings) == (100, {"learning_rate": 0.001})
    assert (study.models["1e3"].label, study.significance.baseline) == ("1e3", "1e3")
    assert study.dataset.tmdb.snapshot == "2e3"


def test_numbers_and_text_stay_apart_when_settings_are_written_again(tmp_path):
    settings = read_document(written(tmp_path, "a: [1e-3, '1e-3', 0.00001]")).data
    again = read_document(written(tmp_path, yaml_text(settings))).data
    assert with_numbers(again) == {"a": [0.001, "1e-3", 0.00001]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a:\n\tb: 1\n", ":2: this line is indented with a tab"),
        ("a:\n  b: 1\n\tc: 2\n", ":3: this line is indented with a tab"),
        ("```yaml\na: 1\n```\n", ":1: this line is Markdown's code fence"),
        ("a: 1\n```\n", ":2: this line is Markdown's code fence"),
        ("a:\n\xa0\xa0b: 1\n", ":2: it has a no-break"),
        ("a: 1\nb:\xa02\nc: 3\n", ":2: it has a no-break"),
        ("a: {b:\xa02}\n", ":1: it has a no-break"),
        ("a: {b: 1,\xa0c: 2}\n", ":1: it has a no-break"),
        ("a:\n  -\xa0b\n", ":2: it has a no-break"),
        ("a: 1\u3000\n", ":1: it has a no-break"),
        ("a: [1\n", ":2: this is not valid YAML"),
    ],
)
def test_a_slip_of_pasting_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_document(written(tmp_path, text))


def test_the_same_marks_inside_text_are_text(tmp_path):
    text = "a: 10\xa0km\nb: '\xa0'\nc: |\n  ```\n  \tx:\xa0y\n"
    data = read_document(written(tmp_path, text)).data
    assert data == {"a": "10\xa0km", "b": "\xa0", "c": "```\n\tx:\xa0y\n"}
