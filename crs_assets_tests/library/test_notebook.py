"""The edit loop in a real Jupyter kernel, whose event loop runs while a cell does."""

import re

import pytest
from jupyter_client.manager import start_new_kernel

from crs_assets_tests.support.gateway import answer
from crs_assets_tests.support.shop import study_of

pytestmark = pytest.mark.system

MINE = """
class Mine:
    def __init__(self, llm, search):
        self.llm, self.search = llm, search

    def rank(self, request):
        genre = self.llm.ask(request["messages"], step="genre").text
        return self.found(genre, request)

    def found(self, genre, request):
        {statement}
        return self.search.search(genre, request["liked"])

mine = Mine(study.handle("gpt"), study.handle("ease"))
study.evaluate(mine, limit={limit})
"""


@pytest.fixture
def run_cell(shop, tmp_path):
    environment = shop.environment | {"IPYTHONDIR": str(tmp_path / "ipython")}
    manager, client = start_new_kernel(cwd=str(shop.folder), env=environment, startup_timeout=120)

    def run_cell(code, typed=()):
        """Gives all that the cell shows. Each line of `typed` answers a prompt of the debugger."""
        shown, typed = [], list(typed)

        def show(message):
            content = message["content"]
            shown.append(content.get("text") or content.get("data", {}).get("text/plain", ""))
            shown.extend(content.get("traceback", ()))

        client.execute_interactive(
            code,
            timeout=240,
            allow_stdin=True,
            output_hook=show,
            stdin_hook=lambda _: client.input(typed.pop(0)),
        )
        assert not typed
        return re.sub(r"\x1b\[[\d;]*m", "", "\n".join(shown))

    yield run_cell
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_a_notebook_asks_evaluates_stops_at_a_breakpoint_and_gets_tracebacks(
    shop, gateway, run_cell
):
    gateway.script = lambda seen: answer("horror")
    ease = {"backend": "baseline", "model": "ease", "pools": []}
    study_of(shop, models={"gpt": gateway.model(pools=[]), "ease": ease})
    run_cell("import crs_assets; study = crs_assets.open_study('study.yaml')")
    assert run_cell("len(study.examples('train'))").split()[-1] == "36"
    assert "'horror'" in run_cell("study.handle('gpt').ask('Which genre?').text")

    shown = run_cell(MINE.format(statement="pass", limit=5))
    assert "Mine on 5 cases of shop" in shown
    n_calls = len(gateway.seen)

    shown = run_cell(MINE.format(statement="breakpoint()", limit=1), ["p genre * 2", "continue"])
    assert "'horrorhorror'" in shown
    assert "Mine on 1 case of shop" in shown

    shown = run_cell(MINE.format(statement="request['nothing']", limit=5))
    assert re.search(r"(?s)in Mine\.rank.*in Mine\.found.*KeyError: 'nothing'", shown)
    assert "'horror'" in run_cell("%debug", ["p genre", "quit"])
    assert len(gateway.seen) == n_calls
