"""Live models: a gateway's throughput, and local decoding beside plain `generate`."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measuring import CRS, Figure
from crs_assets.catalog.items import Catalog
from crs_assets.core.hardware import configure_libraries
from crs_assets.core.machine import Machine
from crs_assets.core.progress import silent
from crs_assets.core.storage.home import Home
from crs_assets.data.datasets.movielens import MovieLensDemo
from crs_assets.data.protocols import WholeDialogue
from crs_assets.llm.asking import LiveModel
from crs_assets.llm.budget import Budget
from crs_assets.llm.local.transformers_backend import TransformersBackend, TransformersSpec
from crs_assets.llm.prompts import Messages
from crs_assets.llm.replies import Sampling
from crs_assets.llm.wordings import FileWording
from crs_assets.study.components.queries import read_examples
from crs_assets_tests.support.gateway import answer, scripted_gateway
from crs_assets_tests.support.workspace import SMOLLM

_DELAY, _CONCURRENCY, _MAX_TOKENS = 0.5, 32, 256
_STUDY = """
name: bench
dataset: {{format: movielens-demo}}
budget: 100
models:
  hosted: {{backend: {backend}, model: gpt-5.4-mini, api_base: "{url}", concurrency: {concurrency}}}
stability: {{pool: none, cases: 100, trials: {trials}, temperatures: [0]}}
"""
_SYSTEM = """
name: steps
extends: redial_turns
limit: {n_cases}
budget: 100
models:
  hybrid: null
  gpt: {{backend: litellm, model: gpt-5.4-mini, api_base: "{url}", concurrency: {concurrency},
        pools: []}}
  ours: {{backend: python, class: "three_steps:Ours", uses: {{llm: gpt, search: ease}}}}
"""
_THREE_STEPS = """
class Ours:
    def __init__(self, llm, search):
        self.llm, self.search = llm, search

    def rank(self, request):
        wish = self.llm.ask(request["messages"] + [{"role": "user", "content": "What then?"}]).text
        found = self.search.search(wish, liked=request["liked"])
        choice = self.llm.ask(f"{wish} Choose from {found}.").text
        return {"item_ids": found, "text": self.llm.ask(f"Explain {choice}.").text}
"""


def gateway(folder: Path) -> Iterator[Figure]:
    n_calls, rate = _call_rate(folder / "gateway", "litellm", _DELAY, _CONCURRENCY, 15)
    name = f"{n_calls:,} calls of 500 ms at concurrency {_CONCURRENCY}"
    yield Figure(name, rate, "calls/s", at_least=58)
    n_calls, rate = _call_rate(folder / "vllm", "vllm", 0, 64, 40)
    yield Figure(f"{n_calls:,} calls of `vllm` to an instant server", rate, "calls/s", at_least=200)


def system(folder: Path) -> Iterator[Figure]:
    """Time a class that asks three times in turn, with a search between, on ReDial's next turns."""
    (folder / "three_steps.py").write_text(_THREE_STEPS)
    for concurrency, n_cases in ((8, 100), (32, 1000)):
        with scripted_gateway() as server:
            server.script, server.delay = lambda seen: answer(f"No. {seen.number}"), _DELAY
            study = _SYSTEM.format(url=server.url, concurrency=concurrency, n_cases=n_cases)
            (file := folder / "system.yaml").write_text(study)
            command = [str(CRS), "run", str(file), "--select", "responses", "--model", "ours"]
            environment = os.environ | {"CRS_HOME": str(folder)}
            subprocess.run(command, env=environment, check=True, capture_output=True)
        seconds = server.seen[-1].time + _DELAY - server.seen[0].time
        share = len(server.seen) / seconds / (concurrency / _DELAY)
        name = f"{len(server.seen):,} calls of 500 ms in three steps, at concurrency {concurrency}"
        yield Figure(name, 100 * share, "% of the most", at_least=90)


def _call_rate(
    folder: Path, backend: str, delay: float, concurrency: int, trials: int
) -> tuple[int, float]:
    """Time a whole `crs run`, with the ledger and a budget, from first request to last reply."""
    folder.mkdir()
    with scripted_gateway() as server:
        server.script, server.delay = lambda seen: answer("Heat (1995)"), delay
        study = _STUDY.format(
            backend=backend, url=server.url, concurrency=concurrency, trials=trials
        )
        (folder / "bench.yaml").write_text(study)
        # Without the usual watch on memory, which would delay this process's server.
        command = [str(CRS), "run", str(folder / "bench.yaml"), "--temperature", "0"]
        environment = os.environ | {"CRS_HOME": str(folder)}
        subprocess.run(command, env=environment, check=True, capture_output=True)
    return len(server.seen), len(server.seen) / (server.seen[-1].time + delay - server.seen[0].time)


def trials(folder: Path) -> Iterator[Figure]:
    backend = _backend(folder)
    longer = (case_prompts(1, size)[0] for size in range(40, 200))
    prompt = next(each for each in longer if backend.count_tokens(each) >= 1000)
    yield from _compare("20 trials of one prompt", backend, [prompt], 20, 1.0, at_least=8)


def cases(folder: Path) -> Iterator[Figure]:
    yield from _compare("32 cases", _backend(folder), case_prompts(32, 15), 1, 0.0, at_least=2.5)


def _backend(folder: Path) -> TransformersBackend:
    configure_libraries()
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    spec = TransformersSpec.model_validate({"backend": "transformers", "model": SMOLLM})
    return TransformersBackend(spec, Machine(Home(folder)))


def case_prompts(n_cases: int, pool_size: int) -> list[Messages]:
    dataset = MovieLensDemo(format="movielens-demo")
    catalog = Catalog(dataset.read_catalog(_no_file))
    dialogues = dataset.read_dialogues(_no_file, catalog).filter(split="test")
    table = WholeDialogue().cases_table(dialogues, catalog).head(n_cases)
    wording, cases = FileWording.built_in("default", catalog), read_examples(table, WholeDialogue())
    return [wording.messages(c, catalog.titles[20 * n :][:pool_size]) for n, c in enumerate(cases)]


def _compare(
    name: str,
    backend: TransformersBackend,
    prompts: list[Messages],
    n_trials: int,
    temperature: float,
    at_least: float,
) -> Iterator[Figure]:
    """Both sides are loaded and warm before they are timed."""
    machine, budget = backend.machine, Budget(backend.machine.home, "bench", None)
    LiveModel(backend, Sampling(0, 2), machine, budget).ask([lambda: prompts[0]], 1, silent)
    model = LiveModel(backend, Sampling(temperature, _MAX_TOKENS), machine, budget)
    started = time.perf_counter()
    replies = model.ask([partial(list, prompt) for prompt in prompts], n_trials, silent)
    ours = time.perf_counter() - started
    machine.release()

    generate = _plain_generate(temperature)
    tokenized = [backend.template.tokens(prompt) for prompt in prompts]
    started = time.perf_counter()
    n_plain = sum(generate(tokens) for tokens in tokenized for _ in range(n_trials))
    plain = time.perf_counter() - started

    read, n_ours = (
        sum(map(len, tokenized)) // len(prompts),
        sum(r.completion_tokens or 0 for _, r in replies),
    )
    yield Figure(f"{name} of {read:,} tokens: {n_ours:,} tokens written", ours, "s")
    yield Figure(f"  one by one with generate: {n_plain:,} tokens written", plain, "s")
    yield Figure("  speed-up", plain / ours, "times", at_least=at_least)


def _no_file(file: object) -> Path:
    raise AssertionError("The demo's dataset names no file.")


def _plain_generate(temperature: float) -> Callable[[list[int]], int]:
    import torch
    from transformers import AutoModelForCausalLM

    model: Any = AutoModelForCausalLM.from_pretrained(SMOLLM, dtype="float32")
    model.generate(torch.tensor([[1, 2, 3]]), max_new_tokens=2)
    options = {"do_sample": True, "temperature": temperature, "top_k": 0} if temperature else {}
    torch.manual_seed(42)

    def generate(tokens: list[int]) -> int:
        prompt = torch.tensor([tokens])
        mask = torch.ones_like(prompt)
        output = model.generate(prompt, attention_mask=mask, max_new_tokens=_MAX_TOKENS, **options)
        return int(output.shape[1]) - len(tokens)

    return generate
