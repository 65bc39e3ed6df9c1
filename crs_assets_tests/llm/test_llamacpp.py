"""The backend for llama.cpp: on a stand-in for its wiring, and on the real server for the rest."""

import asyncio
import hashlib
import os

import httpx
import psutil
import pytest
from huggingface_hub import constants
from pydantic import ValidationError

from crs_assets.errors import CrsError, InputError
from crs_assets.llm.backend import Request
from crs_assets.llm.hosted import gguf_files
from crs_assets.llm.hosted.gguf_files import Gguf
from crs_assets.llm.hosted.likelihoods import Scorer, line_tokens
from crs_assets.llm.hosted.llamacpp_backend import LlamacppSpec
from crs_assets.llm.hosted.order import SlotOrder
from crs_assets.llm.hosted.routes import Route
from crs_assets.llm.hosted.sending import Dispatcher
from crs_assets.llm.hosted.transports import posting
from crs_assets_tests.support.hub import serving_folder
from crs_assets_tests.support.llama_cpp import real_program, smollm_gguf
from crs_assets_tests.support.tools import CHAT, SEARCH, Pick
from crs_assets_tests.support.workspace import SMOLLM


def gguf(path, content="weights"):
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_text(f"GGUF{content}")
    return {"backend": "llamacpp", "model": str(path)}


def test_the_server_gets_its_flags_and_a_request_its_plain_sampling(ask, events, tmp_path):
    settings = {"concurrency": 3, "context_length": 1000, "gpu_layers": 0, "flags": ["-ub", 64]}
    thinking = {"template_arguments": {"enable_thinking": False}, "options": {"min_p": 0.1}}
    ask(gguf(tmp_path / "m.gguf") | settings | thinking | {"temperature": 1}, trials=2)
    (words,), (first, second) = events("started"), events("request")
    assert " ".join(words[:-2]) == (
        f"--model {tmp_path}/m.gguf --alias base --parallel 3 --ctx-size 3000 --gpu-layers 0 "
        "--no-context-shift --no-prefill-assistant --jinja -ub 64 --host 127.0.0.1"
    )
    assert [first[name] for name in ("top_k", "top_p", "min_p", "cache_prompt")] == [0, 1, 0.1, 1]
    assert first["chat_template_kwargs"] == {"enable_thinking": False}
    assert first["seed"] != second["seed"]


def test_a_model_is_known_by_its_content(ask, events, tmp_path):
    ask(gguf(tmp_path / "first.gguf"))
    ask(gguf(tmp_path / "moved.gguf") | {"concurrency": 2, "threads": 1})
    assert len(events("request")) == 1
    ask(gguf(tmp_path / "first.gguf", "quantised again"))
    assert len(events("request")) == 2


def test_a_slot_goes_on_with_its_own_dialogue(ask, events, tmp_path, monkeypatch):
    sent, send = [], Dispatcher._ask

    async def noting(dispatcher, transport, request):
        others = (each.messages()[-1]["content"] for each in dispatcher._under_way.values())
        sent.append((request.messages()[-1]["content"], sorted(text[0] for text in others)))
        await send(dispatcher, transport, request)

    monkeypatch.setattr(Dispatcher, "_ask", noting)
    prompts = [f"{name} speaks." + " More." * turn for name in "AB" for turn in range(3)]
    ask(gguf(tmp_path / "m.gguf") | {"concurrency": 2}, prompts=prompts)
    assert sent[:2] == [(prompts[0], ["A", "B"]), (prompts[3], ["A", "B"])]
    assert [names for _, names in sent[2:4]] == [["A", "B"]] * 2
    assert sorted((text for text, _ in sent), key=lambda text: text[0]) == prompts


def test_a_free_slot_takes_what_shares_most_with_its_last_prompt():
    turns = [Request(lambda t=t: [{"content": t}], []) for t in ("B1", "C1", "A12", "A123", "B12")]
    last = Request(lambda: [{"content": "A1"}], [])
    assert SlotOrder(2).choose(turns[1:], last, turns[:1]) == 1


def test_a_server_that_is_still_loading_is_not_taken_on_trust(ask, monkeypatch):
    """Its calls would be tried again until they were answered, by whichever model it has."""
    loading = httpx.Response(503, request=httpx.Request("GET", "http://127.0.0.1:9"))
    monkeypatch.setattr(httpx, "request", lambda *arguments, **options: loading)
    with pytest.raises(CrsError, match="is not ready"):
        ask({"backend": "llamacpp", "model": "m", "api_base": "http://127.0.0.1:9", "retries": 0})


def test_every_shard_counts(tmp_path):
    first, second = (tmp_path / f"m-0000{n}-of-00002.gguf" for n in (1, 2))
    with pytest.raises(ValidationError, match=r"00002-of-00002\.gguf is missing"):
        LlamacppSpec(**gguf(first))
    with pytest.raises(ValidationError, match=r"a later shard of a model\. Name m-00001"):
        LlamacppSpec(**gguf(second))
    model = LlamacppSpec(**gguf(first)).model
    before = model.content
    gguf(second, "other weights")
    assert model.content != before


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": "models/lost.gguf"}, "there is no file"),
        ({"model": "."}, "is a folder"),
        ({"model": __file__}, "is not a GGUF file"),
        ({"flags": ["--port=80"]}, "cannot have --port"),
        ({"api_base": "http://127.0.0.1:9", "threads": 2}, "`threads` is for a server that is"),
        ({"decoding": "likelihood", "options": {"top_k": 5}}, "remove `options`"),
    ],
)
def test_a_mistake_is_named(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        LlamacppSpec(**{"backend": "llamacpp", "model": "org/model"} | settings)


def test_without_the_program_the_cure_is_named(ask, tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *arguments, **options: None)
    with pytest.raises(InputError, match="llama-server is not on the PATH"):
        ask(gguf(tmp_path / "m.gguf"))


@pytest.fixture
def hub(tmp_path, monkeypatch):
    names = [
        "m-Q4_K_M",
        "m-Q8_0",
        "mmproj-m-Q8_0",
        *(f"big/m-F16-0000{n}-of-00002" for n in (1, 2)),
    ]
    for name in names:
        gguf(tmp_path / f"repo/{name}.gguf", name)
    gguf_files._on_the_hub.cache_clear()
    with serving_folder(tmp_path / "repo", "org/m") as variables:
        url = variables["HF_ENDPOINT"]
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", variables["HF_HUB_CACHE"])
        yield tmp_path
    gguf_files._on_the_hub.cache_clear()


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("org/m", "m-Q4_K_M"),
        ("org/m:q8_0", "m-Q8_0"),
        ("org/m/m-Q8_0.gguf", "m-Q8_0"),
        ("org/m:F16", "big/m-F16-00001-of-00002"),
    ],
)
def test_a_hub_name_is_the_same_model_as_its_file(hub, monkeypatch, name, file):
    model, own = (Gguf.named(each, False) for each in (name, str(hub / f"repo/{file}.gguf")))
    assert model.content == own.content
    assert not (hub / "hub-cache").exists()
    assert model.file().read_text() == f"GGUF{file}"
    gguf_files._on_the_hub.cache_clear()
    monkeypatch.setattr(constants, "ENDPOINT", "http://127.0.0.1:9")
    assert (model.content, model.file().read_text()) == (own.content, f"GGUF{file}")


def test_a_hub_name_that_means_no_file_is_explained(hub):
    with pytest.raises(InputError, match=r"does not name one model.*m-Q8_0\.gguf"):
        Gguf.named("org/m:Q2_K", False).file()
    with pytest.raises(InputError, match="could not be had from the hub"):
        Gguf.named("org/other", False).file()


@pytest.mark.system
def test_a_study_starts_the_real_server_once_and_stops_it(workspace, monkeypatch):
    monkeypatch.setenv("PATH", f"{real_program().parent}{os.pathsep}{os.environ['PATH']}")
    model = {"backend": "llamacpp", "model": str(smollm_gguf()), "threads": 1, "pools": ["two"]}
    model |= {"concurrency": 1, "context_length": 1024}
    study = workspace.write(
        name="live",
        extends="study.yaml",
        limit=1,
        stability=None,
        pools={"two": {"retriever": "popularity", "size": 2}},
        models={way: model | {"decoding": way} for way in ("constrained", "likelihood")},
    )
    chosen = ["--model", "constrained", "--model", "likelihood", "--select", "responses"]
    workspace.run(*chosen, study=study)
    rows = workspace.sql("SELECT status, len(item_ids) AS n FROM live.responses")
    assert rows == [{"status": "ok", "n": 2}] * 2
    digest = hashlib.sha256(smollm_gguf().read_bytes()).hexdigest()
    assert workspace.value("SELECT DISTINCT model FROM ledger.calls") == f"sha256:{digest}"
    commands = [" ".join(child.cmdline()) for child in psutil.Process().children(recursive=True)]
    assert not any("--alias base" in command for command in commands)


@pytest.mark.system
def test_the_real_server_calls_a_tool_that_its_template_would_drop(
    ask_forms, llama_server, machine
):
    (reply,) = ask_forms(llama_server | {"max_tokens": 40}, (CHAT, [SEARCH], Pick))
    assert [(call.name, call.problem) for call in reply.tool_calls] == [("search", None)]
    backend = LlamacppSpec(**llama_server).open(machine)
    backend.connect()
    assert not backend.has_own_tools()


@pytest.mark.system
def test_the_real_server_reuses_a_prefix(ask, llama_server):
    prompts = [f"Think of a long and quiet winter night, and name {what}." for what in "AB"]
    _, second = ask(llama_server | {"max_tokens": 1, "concurrency": 1}, prompts=prompts)
    assert second.cached_tokens >= second.prompt_tokens - 10 > 10


@pytest.mark.system
def test_a_running_server_with_another_model_is_refused(ask, llama_server):
    with pytest.raises(InputError, match=r"has smollm2-135m-q8\.gguf, and not other\.gguf"):
        ask(llama_server | {"model": "other.gguf"})
    with pytest.raises(CrsError, match="No server answers"):
        ask(llama_server | {"api_base": "http://127.0.0.1:9"})


@pytest.mark.system
def test_likelihoods_are_those_of_the_model_in_process(llama_server):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    encode = AutoTokenizer.from_pretrained(SMOLLM).encode
    model = AutoModelForCausalLM.from_pretrained(SMOLLM, dtype="float32")
    prompt = encode("Good films:\n")
    # The second has tokens that are only pieces of a character.
    titles = ["Heat (1995)", "千と"]

    def expected(title):
        line = encode(f"1. {title}\n")
        logits = model(torch.tensor([prompt + line])).logits[0, len(prompt) - 1 : -1]
        return logits.float().log_softmax(-1)[range(len(line)), line].sum().item()

    async def scored():
        root = llama_server["api_base"].removesuffix("/v1")
        async with posting(Route("m", is_openai_style=True)) as post:
            scorer = Scorer(lambda path, body: post(f"{root}/{path}", body), prompt, {})
            return [await scorer.of_line(await line_tokens(scorer.post, t)) for t in titles]

    # The server's weights are quantised, which moves a score by about 3%.
    assert asyncio.run(scored()) == pytest.approx(list(map(expected, titles)), rel=0.05)
    assert Gguf.named(str(smollm_gguf()), False).count_weights() == model.num_parameters()
