"""vLLM needs a GPU, so here a script stands in for `vllm serve` and for the driver's tool."""

import json
from pathlib import Path

import psutil
import pytest
from dagster import MultiPartitionKey
from transformers import AutoTokenizer

from crs_assets.definitions import definitions_of
from crs_assets.errors import CrsError, InputError
from crs_assets.llm.hosted.vllm_backend import VllmSpec, arguments
from crs_assets_tests.support.archives import ADAPTER_FILES, split_archive
from crs_assets_tests.support.tools import CHAT, SEARCH, template_named
from crs_assets_tests.support.workspace import SMOLLM, wait_until

MODEL = {"backend": "vllm", "model": "org/model"}


def adapter(folder, **config):
    (folder / "lora").mkdir()
    (folder / "lora/adapter_config.json").write_text(json.dumps(config))
    return str(folder / "lora")


def is_gone(pid):
    return not psutil.pid_exists(pid)


def test_each_setting_has_its_flag():
    settings = {"quantization": "fp8", "tensor_parallel": 2, "context_length": 4096}
    assert " ".join(arguments(VllmSpec(**MODEL, **settings, prefix_caching=False))) == (
        "org/model --served-model-name base --generation-config vllm --quantization fp8 "
        "--tensor-parallel-size 2 --max-model-len 4096 --no-enable-prefix-caching"
    )


def test_further_flags_reach_the_server_and_the_calls_key(ask, events):
    ask(MODEL)
    ask(MODEL | {"flags": ["--reasoning-parser", "qwen3", "--max-num-seqs", 8]})
    plain, flagged = map(" ".join, events("started"))
    assert "--reasoning-parser qwen3 --max-num-seqs 8" in flagged
    assert ("--reasoning-parser" in plain, len(events("request"))) == (False, 2)


@pytest.mark.parametrize(
    ("config", "limit"),
    [({"r": 64}, "64"), ({"r": 24}, "32"), ({"r": 8, "rank_pattern": {"q_proj": 100}}, "128")],
)
def test_the_rank_limit_comes_from_the_adapter(tmp_path, config, limit):
    words = arguments(VllmSpec(**MODEL, adapter=adapter(tmp_path, **config)))
    assert words[words.index("--max-lora-rank") + 1] == limit


def test_without_vllm_or_a_gpu_nothing_starts(workspace, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *arguments, **options: None)
    message = workspace.run(study=workspace.write_live(MODEL), status=2).err
    assert "vLLM is not installed" in message
    assert "too few NVIDIA GPUs (0 of 1)" in message
    assert not workspace.home.root.exists()


def test_too_few_gpus_are_named(ask, events):
    with pytest.raises(InputError, match=r"too few NVIDIA GPUs \(1 of 2\)"):
        ask(MODEL | {"tensor_parallel": 2})


@pytest.mark.system
@pytest.mark.usefixtures("with_dagster")
def test_each_server_starts_once_for_all_its_cells_and_is_stopped(workspace, events):
    tuned = MODEL | {"adapter": adapter(workspace.folder, r=16), "pools": ["none"]}
    stability = {"pool": "none", "cases": 1, "trials": 3, "temperatures": [0, 1]}
    workspace.write_live(MODEL, limit=2, stability=stability)
    pools = {"none": {}, "catalog": {"retriever": "catalog"}}
    workspace.run(
        study=workspace.write(name="two", extends="live.yaml", models={"tuned": tuned}, pools=pools)
    )
    assert ["--enable-lora" in words for words in events("started")] == [False, True]
    assert all(map(is_gone, events("pid")))
    requests = [request for request in events("request") if request["model"] == "adapter"]
    # vLLM refuses `n` above 1 at temperature 0.
    assert [(r["temperature"], r.get("n", 1)) for r in requests] == [(0, 1)] * 5 + [(1, 3)]
    assert len({request["seed"] for request in requests}) == 6


@pytest.mark.parametrize(
    ("parser", "template", "is_spelled_out"),
    [(None, "qwen3", True), ("hermes", "qwen3", False), ("hermes", "smollm2", True)],
)
def test_tools_go_to_a_parser_or_are_spelled_out(
    ask_forms, events, tmp_path, parser, template, is_spelled_out
):
    tokenizer = AutoTokenizer.from_pretrained(SMOLLM)
    tokenizer.chat_template = template_named(template)
    tokenizer.save_pretrained(folder := tmp_path / "model")
    ask_forms({"backend": "vllm", "model": str(folder), "tool_parser": parser}, (CHAT, [SEARCH]))
    (words,), (request,) = events("started"), events("request")
    flags = {"--enable-auto-tool-choice", "--tool-call-parser", "hermes"}
    assert flags & set(words) == (flags if parser else set())
    assert request.get("tools") == (None if is_spelled_out else [SEARCH])
    assert ("<tools>" in request["messages"][0]["content"]) == is_spelled_out


def test_a_changed_adapter_is_another_model(ask, events, tmp_path):
    tuned = MODEL | {"adapter": adapter(tmp_path, r=16)}
    ask(tuned)
    ask(tuned)
    Path(tuned["adapter"], "adapter_model.safetensors").write_text("retrained")
    ask(tuned)
    assert (len(events("request")), len(events("started"))) == (2, 2)


def test_a_server_that_fails_to_start_shows_its_log_and_is_not_started_again(ask, events):
    for temperature in (0, 1):
        with pytest.raises(CrsError, match=r"(?s)stopped while starting.*CUDA out of memory"):
            ask(MODEL | {"model": "org/broken", "temperature": temperature})
    assert len(events("started")) == 1


@pytest.mark.system
def test_a_killed_run_leaves_no_server_behind(workspace, events):
    workspace.variables["SLOW"] = "60"
    run = workspace.start("run", workspace.write_live(MODEL))
    wait_until(lambda: events("request"))
    run.kill()
    run.wait()
    assert wait_until(lambda: is_gone(*events("pid")), seconds=45)


def test_a_cell_in_the_ui_makes_its_adapter_and_the_server_gets_the_folder(
    workspace, events, monkeypatch
):
    pieces, checksum = split_archive(workspace.folder, ADAPTER_FILES)
    adapters = {"packed": {"archive": [piece.name for piece in pieces], "sha256": checksum}}
    study = workspace.write_live(MODEL | {"adapter": "packed"}, limit=1, adapters=adapters)
    monkeypatch.setenv("CRS_HOME", str(workspace.home.root))
    job = definitions_of(str(workspace.folder / study)).resolve_job_def("evaluate")
    job.execute_in_process(partition_key=MultiPartitionKey({"model": "hosted", "pool": "none"}))
    (words,) = events("started")
    served = json.loads(words[words.index("--lora-modules") + 1])["path"]
    assert Path(served, "adapter_model.safetensors").read_bytes() == b"weights"
    assert words[words.index("--max-lora-rank") + 1] == "64"
