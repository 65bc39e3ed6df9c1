import numpy as np
import polars as pl
import pytest
from crs_assets.llm.registry import open_backend
from crs_assets.study.live_models import TransformersSpec
from crs_assets.study.pools import RetrieverSpec

from crs_assets.engine.machine import Machine
from crs_assets.errors import InputError, Skipped
from crs_assets.llm.asking import LiveModel
from crs_assets.llm.backend import Sampling
from crs_assets.llm.budget import Budget
from crs_assets.llm.prompts import own_prompts
from crs_assets.recommenders.answers import Repeats, answers_table
from crs_assets.recommenders.imported_lists import read_lists
from crs_assets.recommenders.rankers.archive import ArchiveRanker, archived_name
from crs_assets.recommenders.rankers.baseline import BaselineRanker
from crs_assets.recommenders.rankers.file import ClassRanker, FileRanker
from crs_assets.recommenders.rankers.llm import LiveRanker
from crs_assets.recommenders.ranks import StoredRanks
from crs_assets.study.cells import Cell
from crs_assets.study.loading import load_study
from crs_assets_tests.support import films, plugins
from crs_assets_tests.support.workspace import SMOLLM

CASES = [films.case(index, liked=[str(100 + index)]) for index in (5, 2)]


def archive(workspace, **pool):
    model = load_study(str(workspace.folder / "study.yaml")).models["sharp"]
    return ArchiveRanker(model, RetrieverSpec(**pool), lambda file: file.path)


@pytest.fixture(params=["archive", "baseline", "file", "class", "live"])
def ranker(request, workspace):
    catalog, pool = films.catalog(), films.pool(CASES, retriever="catalog")
    if request.param == "archive":
        return archive(workspace, retriever="catalog")
    if request.param == "baseline":
        return BaselineRanker(StoredRanks(catalog, np.arange(30)[None]), pool)
    if request.param == "file":
        repeats = [{}, *({"temperature": 1, "trial": trial} for trial in (0, 1))]
        rows = [{"dialogue_id": c.dialogue_id, "text": "A"} | r for c in CASES for r in repeats]
        path = films.write_lines(workspace.folder / "answers.jsonl", rows)
        return FileRanker(read_lists(path, catalog, ["t5", "t2"], False, False), "any", catalog)
    if request.param == "class":
        return ClassRanker(plugins.own_class(workspace.folder, "request['candidates']"), pool)
    rows = [vars(case) | {"case_index": case.index, "messages": []} for case in CASES]
    machine, spec = Machine(workspace.home), TransformersSpec(backend="transformers", model=SMOLLM)
    request.addfinalizer(machine.release)
    budget = Budget(workspace.home, "test", None)
    model = LiveModel(open_backend(spec, machine), Sampling(0, 3), machine, budget)
    return LiveRanker(model, own_prompts(pl.DataFrame(rows), catalog), pool)


def test_every_ranker_answers_each_case_and_trial_in_order(ranker):
    once, repeated = ranker.rank(CASES), ranker.rank(CASES, Repeats(1.0, 2))
    assert [answer[:2] for answer in once] == [(5, 0), (2, 0)]
    assert [answer[:2] for answer in repeated] == [(5, 0), (5, 1), (2, 0), (2, 1)]
    assert set(answers_table(once + repeated)["status"]) <= {"ok", "truncated"}
    assert all(answer.text for answer in once)
    assert ranker.rank(CASES[1:]) == once[1:]


@pytest.mark.parametrize(
    ("pool", "name"),
    [
        ({}, "c0"),
        ({"retriever": "catalog"}, "cALL"),
        ({"retriever": "semantic", "size": 250, "seed": 1}, "c250"),
        ({"retriever": "ease", "size": 250}, "ease_c250"),
        ({"retriever": "semantic", "size": 250, "encoder": "other/encoder"}, None),
        ({"retriever": "ease", "size": 250, "order": "shuffled"}, None),
    ],
)
def test_archived_answers_go_only_with_the_pool_that_they_saw(pool, name):
    assert archived_name(RetrieverSpec(**pool)) == name


def test_a_cell_that_was_never_archived_is_skipped(workspace):
    with pytest.raises(Skipped):
        archive(workspace, retriever="semantic", size=7).rank(CASES)


def test_an_answer_that_the_archive_lacks_is_a_failure_and_not_an_empty_answer(workspace):
    assert [answer.status for answer in archive(workspace).rank([films.case(99)])] == ["failed"]


def test_archived_answers_are_refused_for_other_dialogues(workspace):
    (workspace.folder / "order.json").write_text('{"test_dialogue_to_user": {"other": 1}}')
    workspace.edit("model: Sharp,", "model: Sharp, case_order: order.json,")
    with pytest.raises(InputError, match="Case 0 is dialogue t0"):
        archive(workspace).rank([films.case(0)])


@pytest.mark.parametrize(
    ("change", "absent"),
    [
        ({}, []),
        ({"baselines": {"ease": {"regularization": 1}}}, ["ease-250"]),
        ({"dataset": {"split": None}}, ["ease-250"]),
        (
            {"dataset": {"metadata": "movies.csv"}},
            ["semantic-250", "semantic-500", "semantic-1000"],
        ),
    ],
)
def test_the_papers_answers_are_not_scored_on_pools_made_from_other_inputs(
    workspace, change, absent
):
    study = load_study(str(workspace.folder / workspace.write(name="m", extends="paper", **change)))
    assert [pool for pool in study.pools if Cell(study, "gpt-4.1", pool).why_absent] == absent


def test_an_archive_with_columns_of_another_type_is_refused(workspace):
    path = workspace.folder / "sharp.parquet"
    pl.read_parquet(path).with_columns(pl.col("response").str.split("\n")).write_parquet(path)
    with pytest.raises(InputError, match="'response' holds List"):
        archive(workspace).rank(CASES)
