import os
from dataclasses import replace
from unittest.mock import patch

import pytest
from pydantic import TypeAdapter

from crs_assets.core.machine import Machine
from crs_assets.errors import Waiting
from crs_assets.llm.budget import Budget
from crs_assets.llm.forms import prompt_of, read_reply
from crs_assets.study.components.kinds import ModelEntry
from crs_assets_tests.support import films
from crs_assets_tests.support.batch_server import batch_server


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
