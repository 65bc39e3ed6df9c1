import json
import os
import sys
from dataclasses import replace
from unittest.mock import patch

import pytest
from pydantic import TypeAdapter

from crs_assets.core.machine import Machine
from crs_assets.errors import Waiting
from crs_assets.llm.budget import Budget
from crs_assets.llm.forms import prompt_of, read_reply
from crs_assets.llm.hosted.server_process import ServerProcess
from crs_assets.study.components.kinds import ModelEntry
from crs_assets_tests.support import films
from crs_assets_tests.support.batch_server import batch_server
from crs_assets_tests.support.llama_cpp import real_program, smollm_gguf
from crs_assets_tests.support.stand_in_server import SERVER


@pytest.fixture
def machine(home):
    machine = Machine(home)
    with patch.dict(os.environ):
        yield machine
    machine.release()


@pytest.fixture
def ask(machine):
    """Ask a model about the first cases through the ledger, and get its replies."""

    def ask(settings, cases=1, trials=1, budget=None, prompts=None, watch=None):
        spec = TypeAdapter(ModelEntry).validate_python(settings)
        spending = Budget(machine.home, "test", budget)
        purpose = "stability" if trials > 1 else "main"
        model = spec.live(spec.open(machine), machine, spending, purpose)
        model = replace(model, watch=watch)
        texts = prompts or [f"I loved {films.title(case)}. What next?" for case in range(cases)]
        system = {"role": "system", "content": "Be brief."}
        asked = [lambda t=text: [system, {"role": "user", "content": t}] for text in texts]
        return [reply for _, reply in model.ask(asked, trials, lambda *progress: None)]

    return ask


@pytest.fixture
def server():
    with batch_server() as server:
        yield server


@pytest.fixture
def collect(ask):
    """Ask again and again, as a run does, until no batch is open."""

    def collect(*arguments, **options):
        for _ in range(40):
            try:
                return ask(*arguments, **options)
            except Waiting:
                pass
        raise AssertionError("The batches never ended.")

    return collect


@pytest.fixture
def hosted(gateway, monkeypatch):
    """Settings of a model on the scripted gateway. Only `Retry-After` makes a retry wait."""
    monkeypatch.setattr("crs_assets.llm.hosted.sending._BACKOFF", lambda state: 0.01)
    return {"backend": "litellm", "model": "openai/my-model", "api_base": gateway.url}


@pytest.fixture
def ask_forms(machine):
    """Ask what a user's class would, each a tuple of messages, tools and schema, in one batch."""

    def ask_forms(settings, *asked, budget=None):
        spec = TypeAdapter(ModelEntry).validate_python(settings)
        model = spec.live(spec.open(machine), machine, Budget(machine.home, "test", budget), "main")
        prompts = [prompt_of(*form) for form in asked]
        answered = model.ask([lambda p=p: p for p in prompts], 1, lambda *progress: None)
        return [read_reply(r, *form[1:]) for (_, r), form in zip(answered, asked, strict=True)]

    return ask_forms


@pytest.fixture
def events(tmp_path, monkeypatch):
    """Put stand-ins for servers on the PATH, and get a function that lists what they noted."""
    log = tmp_path / "events.jsonl"
    scripts = {
        "vllm": (server := SERVER.format(python=sys.executable, events=str(log))),
        "llama-server": server,
        "nvidia-smi": "#!/bin/sh\necho 'GPU 0: Test'\n",
    }
    (tmp_path / "bin").mkdir()
    for name, text in scripts.items():
        (tmp_path / "bin" / name).write_text(text)
        (tmp_path / "bin" / name).chmod(0o755)
    log.touch()
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return lambda kind: [
        e[kind] for e in map(json.loads, log.read_text().splitlines()) if kind in e
    ]


@pytest.fixture(scope="session")
def llama_server(tmp_path_factory):
    """Settings that attach to a real llama-server, which runs SmolLM2."""
    model = smollm_gguf()
    command = [str(real_program()), "--model", str(model), "--threads", "1"]
    log = tmp_path_factory.mktemp("llama") / "log"
    with ServerProcess("llama-server", command, os.environ, log, 120).running() as address:
        yield {"backend": "llamacpp", "model": model.name, "api_base": address}
