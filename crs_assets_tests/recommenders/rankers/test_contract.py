"""What every registered ranker must do, built as a study builds it."""

import pytest

from crs_assets.core.needs import Requirements
from crs_assets.recommenders.answers import answers_table
from crs_assets.study.components.assets import EXAMPLES, QUERIES
from crs_assets.study.components.kinds import RANKERS
from crs_assets.study.components.queries import Query
from crs_assets.study.components.ranker import Repeats
from crs_assets_tests.support import films, plugins
from crs_assets_tests.support.building import builder_in, make
from crs_assets_tests.support.gateway import scripted_gateway
from crs_assets_tests.support.tiny_model import write_tiny_model
from crs_assets_tests.support.workspace import Workspace

KEYS = {
    "archive": {
        "model": "Sharp",
        "answers": ["sharp.parquet"],
        "stability_answers": ["trials.parquet"],
    },
    "baseline": {"model": "popularity"},
    "file": {"path": "answers.jsonl"},
    "fusion": {"of": ["archive", "baseline"]},
    "python": {"class": "my_own:Mine"},
    "transformers": {"model": "./tiny", "max_tokens": 3},
    "litellm": {"model": "openai/my-model"},
    "vllm": {"model": "my-model"},
    "llamacpp": {"model": "my-model"},
}
"""What a ranker needs besides its name."""
OF_ANY_CASES = [name for name in RANKERS if name not in ("he2023", "stored")]
"""Those two answer only their own cases, without a pool or trials, and have tests of their own."""


@pytest.fixture(scope="module")
def builder(tmp_path_factory):
    workspace = Workspace.with_small_study(tmp_path_factory.mktemp("rankers"))
    workspace.edit("I loved", "Something from the 1980s? I loved", file="test.jsonl")
    plugins.own_class(workspace.folder, "request['candidates']")
    write_tiny_model(workspace.folder / "tiny")
    trials = [{}, *({"temperature": 1, "trial": trial} for trial in (0, 1))]
    rows = [{"dialogue_id": f"t{n}", "text": "A"} | each for n in range(8) for each in trials]
    films.write_lines(workspace.folder / "answers.jsonl", rows)
    with scripted_gateway() as gateway:
        models = {
            name: {"backend": name, **KEYS.get(name, {})}
            | ({"api_base": gateway.url} if RANKERS[name].calls_a_server else {})
            for name in OF_ANY_CASES
        }
        builder = builder_in(
            workspace, workspace.write(name="rankers", extends="study.yaml", models=models)
        )
        yield builder
        builder.machine.release()


@pytest.fixture(params=OF_ANY_CASES)
def cell(request, builder):
    cells = (builder.study.cell(request.param, pool) for pool in ("catalog", "ease-5"))
    cell = next(cell for cell in cells if not cell.model.unsupported(cell, builder.study))
    make(
        builder,
        ("cases",),
        ("sources", "./trials.parquet"),
        *((ref.asset, *ref.part) for ref in builder.graph.requirements(cell).refs),
    )
    return cell


def test_it_answers_each_case_and_trial_in_order(builder, cell):
    ranker, queries = builder.get(cell), [builder.get(QUERIES)[index] for index in (5, 2)]
    assert {type(query) for query in queries} == {Query}
    once, repeated = ranker.rank(queries), ranker.rank(queries, Repeats(1.0, 2))
    assert [answer[:2] for answer in once] == [(5, 0), (2, 0)]
    assert [answer[:2] for answer in repeated] == [(5, 0), (5, 1), (2, 0), (2, 1)]
    assert set(answers_table(once + repeated)["status"]) <= {"ok", "truncated"}
    assert all(answer.text for answer in once)
    assert ranker.rank(queries[1:]) == once[1:]


def test_it_needs_no_case_to_serve_a_chat_unless_its_answers_are_stored(builder, cell):
    in_chat = Requirements(builder.study, in_chat=True).add(cell)
    assert EXAMPLES not in in_chat.declared
    assets = {ref.asset for ref in in_chat.refs}
    assert cell.model.is_stored or assets.isdisjoint({"cases", "dialogues", "pools", "responses"})
