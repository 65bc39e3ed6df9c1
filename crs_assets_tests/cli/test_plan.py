import json

import pytest

from crs_assets_tests.support.workspace import SMOLLM

PRICE = {"input": 2, "output": 10}


def plan(workspace, study, *options):
    result = workspace.crs("plan", study, "--format", "json", *options)
    assert result.status == 0, result.err
    return json.loads(result.out)


def test_a_plan_is_net_of_the_ledger_and_calls_nothing(workspace, gateway):
    hosted = {"backend": "litellm", "model": "m", "api_base": gateway.url, "price": PRICE}
    workspace.run("--select", "responses", study=workspace.write_live(hosted, limit=3))
    stability = {"pool": "none", "cases": 2, "trials": 5, "temperatures": [1]}
    study = workspace.write_live(hosted, name="other", stability=stability, budget=0.01)
    main, repeats = plan(workspace, study)
    assert (main["calls"], main["stored"], repeats["calls"], repeats["stored"]) == (5, 3, 10, 0)
    assert main["completion_tokens"] == 5 * 256
    assert main["cost"] == pytest.approx((main["prompt_tokens"] * 2 + 5 * 256 * 10) / 1e6)
    assert plan(workspace, study, "--temperature", "1") == [repeats]
    assert "The run may reach the budget" in workspace.crs("plan", study).out
    assert len(gateway.seen) == 3


@pytest.mark.system
def test_a_local_models_tokens_are_counted_exactly(workspace):
    study = workspace.write_live(
        {"backend": "transformers", "model": SMOLLM, "max_tokens": 1}, limit=2
    )
    (cell,) = plan(workspace, study)
    workspace.run("--select", "responses", study=study)
    assert cell["prompt_tokens"] == workspace.value("SELECT sum(prompt_tokens) FROM ledger.calls")
    assert "No calls are needed" in workspace.crs("plan", study).out


def test_a_pool_that_is_too_long_is_found(workspace):
    local = {"backend": "transformers", "model": SMOLLM, "max_tokens": 7900}
    pools = {"none": {}, "catalog": {"retriever": "catalog"}}
    out = workspace.crs("plan", workspace.write_live(local, pools=pools)).out
    assert "! hosted × catalog: 8 prompts are too long" in out
    assert "! hosted × none" not in out


def test_an_unknown_price_is_shown_as_such_and_refused_with_a_budget(workspace, gateway):
    hosted = {"backend": "litellm", "model": "m", "api_base": gateway.url}
    assert plan(workspace, workspace.write_live(hosted))[0]["cost"] is None
    for command in ("plan", "run"):
        result = workspace.crs(command, workspace.write_live(hosted, budget=5))
        assert (result.status, "price" in result.err) == (2, True)


def test_paper_live_can_be_planned_without_keys_or_gpus(workspace, real_sources):
    workspace.variables["CRS_SOURCES"] = str(real_sources)
    study = workspace.write(name="few", extends="paper_live", limit=3, stability=None)
    cells = [cell for cell in plan(workspace, study, "--pool", "none") if cell["calls"]]
    assert [cell["calls"] for cell in cells] == [3] * 10
    assert [cell["cost"] > 0 for cell in cells] == [True] * 5 + [False] * 5
    assert "ANTHROPIC_API_KEY" in workspace.run(study=study, status=2).err
