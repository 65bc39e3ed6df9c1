"""Constrained decoding, likelihoods, consensus and fusion, as a user runs them."""

import json

import pytest

from crs_assets_tests.support import films
from crs_assets_tests.support.gateway import answer
from crs_assets_tests.support.workspace import SMOLLM

POOLS = {"twelve": {"retriever": "popularity", "size": 12, "order": "shuffled"}}
STRICT = "FROM live.rankings WHERE scoring = 'strict'"


@pytest.fixture
def hosted(gateway):
    price = {"input": 1e4, "output": 0}  # A dollar for a call.
    return {"backend": "litellm", "model": "m", "api_base": gateway.url, "price": price}


def shown(seen):
    return seen.body["messages"][-1]["content"].split("Candidates:\n")[1].splitlines()[:12]


@pytest.mark.system
def test_a_constrained_local_model_writes_ten_distinct_candidates_even_when_hot(workspace):
    model = {"backend": "transformers", "model": SMOLLM, "decoding": "constrained"}
    study = workspace.write_live(model | {"temperature": 5}, limit=2, pools=POOLS | {"none": {}})
    assert "needs candidates" in workspace.run(study=study).out
    assert workspace.column("SELECT n_in_pool FROM live.rankings") == [10] * 6
    assert workspace.column("SELECT DISTINCT status FROM live.responses") == ["ok"]


@pytest.mark.system
def test_likelihoods_follow_the_conversation_and_not_the_order_of_the_pool(workspace):
    record = films.dialogue("t0", "100", "111")
    record["messages"][1]["text"] = "Try @111. It has a dragon: a crimson dragon."
    films.write_lines(workspace.folder / "test.jsonl", [record])
    model = {"backend": "transformers", "model": SMOLLM, "decoding": "likelihood"}
    pools = {name: {"retriever": "catalog", "seed": seed} for seed, name in enumerate("ab")}
    workspace.run("--select", "leaderboard", study=workspace.write_live(model, pools=pools))
    first, second = workspace.column(f"SELECT titles {STRICT}")
    assert first == second and len(first) == 10
    assert "Crimson Dragon (1981)" in first[:3]
    assert workspace.value("SELECT count(*) FROM ledger.calls") == 1


def test_a_server_gets_the_pool_as_a_schema(workspace, gateway, hosted):
    def structured(seen):
        titles = seen.body["response_format"]["json_schema"]["schema"]["properties"]["titles"]
        assert sorted(titles["items"]["enum"]) == sorted(shown(seen))
        text = json.dumps({"titles": titles["items"]["enum"][: titles["minItems"]]})
        return answer(text[:-9], finish_reason="length") if seen.case else answer(text)

    gateway.script = structured
    model = hosted | {"decoding": "constrained"}
    workspace.run(
        "--select", "leaderboard", study=workspace.write_live(model, limit=2, pools=POOLS)
    )
    assert workspace.column(f"SELECT n_in_pool {STRICT} ORDER BY case_index") == [10, 9]


@pytest.mark.system
def test_a_real_server_that_ignores_the_schema_is_noticed(workspace, real_server):
    model = {"backend": "vllm", "model": SMOLLM, "api_base": real_server}
    model |= {"decoding": "constrained", "max_tokens": 5}
    result = workspace.run(study=workspace.write_live(model, pools=POOLS), status=1)
    assert "ignores `response_format`" in result.err
    assert workspace.column("SELECT status FROM ledger.calls") == ["failed"]


def test_a_consensus_of_samples_keeps_what_most_of_them_list(workspace, gateway, hosted):
    odd_ones = iter(range(20, 29))
    gateway.script = lambda seen: answer(
        *(f"{films.title(next(odd_ones))}\nNo Such Film\n{films.title(10)}" for _ in range(seen.n))
    )
    model = hosted | {"temperature": 1, "consensus": {"samples": 3}, "max_choices": 1}
    study = workspace.write_live(model, limit=1)
    assert json.loads(workspace.crs("plan", study, "--format", "json").out)[0]["calls"] == 3
    workspace.run(study=study)
    assert workspace.value(f"SELECT titles {STRICT}") == list(map(films.title, (10, 20, 21, 22)))
    assert workspace.value("SELECT cost FROM live.responses") == pytest.approx(3)


def test_a_model_that_copies_shows_its_bias_and_shuffles_are_new_orders(workspace, gateway, hosted):
    gateway.script = lambda seen: answer("\n".join(shown(seen)[:2]))
    workspace.write_live(hosted, pools=POOLS)
    shuffling = hosted | {"consensus": {"samples": 3, "shuffle": True}}
    study = workspace.write(name="live", extends="live.yaml", models={"s": shuffling})
    planned = json.loads(workspace.crs("plan", study, "--format", "json").out)
    assert [cell["calls"] for cell in planned] == [8, 16]
    workspace.run(study=study, draws=True)
    assert len({tuple(shown(seen)) for seen in gateway.seen}) == len(gateway.seen) == 8 * 3
    bands = workspace.sql("FROM live.position_bias ORDER BY band")
    assert {band["model"] for band in bands} == {"hosted"}
    assert [band["lift"] for band in bands] == pytest.approx([6] + [0] * 9)
    assert (workspace.home.reports / "live/figures/position_bias.png").exists()


@pytest.mark.parametrize("pool", [{"retriever": "catalog"}, {"retriever": "ease", "size": 12}])
def test_another_seed_gives_other_shuffles_even_where_no_table_holds_them(
    workspace, gateway, hosted, pool
):
    model = hosted | {"consensus": {"samples": 2, "shuffle": True}}
    for seed in (1, 2):
        study = workspace.write_live(model, limit=1, pools={"p": pool | {"seed": seed}})
        assert workspace.run("--select", "responses", study=study).built["responses"] == 1
    assert len(gateway.seen) == (3 if "size" in pool else 4)


def test_a_fusion_is_made_from_stored_answers_and_follows_them(finished):
    fused = {"backend": "fusion", "of": ["blunt", {"model": "pop", "pool": "none", "weight": 0.5}]}
    study = finished.write(name="small", extends="study.yaml", models={"both": fused})
    assert finished.run("--model", "both", "--pool", "catalog", study=study).built["responses"] == 1
    row = "FROM small.leaderboard WHERE model = 'both' AND pool = 'catalog' AND scoring = 'raw'"
    assert finished.column(f"SELECT ndcg_1, precision_10 {row}") == pytest.approx([1, 0.1])

    finished.edit("model: Blunt, answers: [blunt", "model: Sharp, answers: [sharp")
    films.write_answers(finished.folder / "sharp.parquet", "Sharp", rank_of_target=11)
    assert finished.run("--model", "both", "--pool", "catalog", study=study).built["responses"] == 2
    assert finished.value(f"SELECT ndcg_1 {row}") < 1
