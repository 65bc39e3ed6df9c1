import os
from unittest.mock import patch

import pytest
from pydantic import TypeAdapter

from crs_assets.components.ranker import ModelEntry
from crs_assets.engine.machine import Machine
from crs_assets.llm.budget import Budget
from crs_assets_tests.support import films


@pytest.fixture
def machine(home):
    machine = Machine(home)
    with patch.dict(os.environ):
        yield machine
    machine.release()


@pytest.fixture
def ask(machine):
    """Ask a model about the first cases through the ledger, and get its replies."""

    def ask(settings, cases=1, trials=1, budget=None, prompts=None):
        spec = TypeAdapter(ModelEntry).validate_python(settings)
        spending = Budget(machine.home, "test", budget)
        purpose = "stability" if trials > 1 else "main"
        model = spec.live(spec.open(machine), machine, spending, purpose)
        texts = prompts or [f"I loved {films.title(case)}. What next?" for case in range(cases)]
        system = {"role": "system", "content": "Be brief."}
        asked = [lambda t=text: [system, {"role": "user", "content": t}] for text in texts]
        return [reply for _, reply in model.ask(asked, trials, lambda *progress: None)]

    return ask


@pytest.fixture
def hosted(gateway, monkeypatch):
    """Settings of a model on the scripted gateway. Only `Retry-After` makes a retry wait."""
    monkeypatch.setattr("crs_assets.llm.hosted.sending._BACKOFF", lambda state: 0.01)
    return {"backend": "litellm", "model": "openai/my-model", "api_base": gateway.url}
