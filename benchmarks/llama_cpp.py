"""llama.cpp through the product, beside a bare client of the same server and `transformers`."""

import json
import os
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from benchmarks.live import case_prompts
from benchmarks.measuring import Figure
from crs_assets.core.hardware import configure_libraries
from crs_assets.core.machine import Machine
from crs_assets.core.progress import silent
from crs_assets.core.storage.home import Home
from crs_assets.llm.budget import Budget
from crs_assets.llm.hosted.server_process import ServerProcess
from crs_assets.llm.prompts import Messages
from crs_assets.study.components.kinds import ModelEntry
from crs_assets_tests.support.llama_cpp import find_server, smollm_gguf
from crs_assets_tests.support.workspace import SMOLLM

_N_CASES, _SLOTS, _MAX_TOKENS = 16, 4, 64
_WARM_UP = [{"role": "user", "content": "Hello"}]


def llamacpp(folder: Path) -> Iterator[Figure]:
    """Count the tokens that are read and written. Each side gets a new server, with empty slots."""
    if not (program := find_server()):
        print("llamacpp is left out, since llama-server is not installed.")
        return
    configure_libraries()
    model, prompts = smollm_gguf(), case_prompts(_N_CASES, 15)
    command = [str(program), "--model", str(model), "--parallel", str(_SLOTS)]
    server = ServerProcess("llama-server", command, os.environ, folder / "server.log", 120)
    with server.running() as address:
        bare = _bare_rate(address, prompts)
    with server.running() as address:
        settings = {"backend": "llamacpp", "model": model.name, "api_base": address}
        ours = _rate(settings | {"concurrency": _SLOTS}, prompts, folder)
    in_process = _rate({"backend": "transformers", "model": SMOLLM}, prompts, folder)
    yield Figure(f"{_N_CASES} cases on llama.cpp in Q8_0, in {_SLOTS} slots", ours, "tokens/s")
    yield Figure("  with a bare client", bare, "tokens/s")
    yield Figure("  share of that", ours / bare, "", at_least=0.9)
    yield Figure("  with `transformers`, in float32", in_process, "tokens/s")


def _rate(settings: dict[str, Any], prompts: list[Messages], folder: Path) -> float:
    spec: Any = TypeAdapter(ModelEntry).validate_python(settings | {"max_tokens": _MAX_TOKENS})
    machine = Machine(Home(folder))
    model = spec.live(spec.open(machine), machine, Budget(machine.home, "bench", None), "main")
    model.ask([lambda: _WARM_UP], 1, silent)
    started = time.perf_counter()
    answered = model.ask([partial(list, prompt) for prompt in prompts], 1, silent)
    seconds = time.perf_counter() - started
    machine.release()
    return sum(reply.prompt_tokens + reply.completion_tokens for _, reply in answered) / seconds


def _bare_rate(address: str, prompts: list[Messages]) -> float:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(messages: Messages) -> int:
        body = json.dumps({"messages": messages, "temperature": 0, "max_tokens": _MAX_TOKENS})
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{address}/chat/completions", body.encode(), headers)
        with opener.open(request) as response:
            return int(json.load(response)["usage"]["total_tokens"])

    ask(_WARM_UP)
    started = time.perf_counter()
    with ThreadPoolExecutor(_SLOTS) as threads:
        n_tokens = sum(threads.map(ask, prompts))
    return n_tokens / (time.perf_counter() - started)
