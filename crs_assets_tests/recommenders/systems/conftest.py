from textwrap import dedent, indent

import pytest

from crs_assets_tests.support import tastes
from crs_assets_tests.support.gateway import answer

HEAD = """
class Mine:
    def __init__(self, llm, search):
        self.llm, self.search = llm, search

    def rank(self, request):
        name, llm, search = request["dialogue_id"], self.llm, self.search
"""
THREE_STEPS = """
wish = llm.ask(f"wish {name}", step="wish").text
found = search.search(wish, liked=request["liked"], k=10)
check = llm.ask(f"check {wish}", step="check").text
return {"item_ids": found, "text": llm.ask(f"word {check}", step="word").text}
"""


def said(seen):
    return seen.body["messages"][-1]["content"]


@pytest.fixture
def system(workspace, gateway):
    """Write a study whose model `mine` has this body of `rank`, and a server that echoes."""
    tastes.write_corpus(workspace.folder)
    gateway.script = lambda seen: answer(*(f"<{said(seen)}>" for _ in range(seen.n)))

    def write(body=THREE_STEPS, *, llm=None, mine=None, head=HEAD, models=None, **study):
        (workspace.folder / "mine.py").write_text(head + indent(dedent(body), " " * 8))
        uses = {"llm": "gpt", "search": "ease"}
        models = {
            "gpt": gateway.model(pools=[], price={"input": 1000, "output": 0}, retries=0)
            | (llm or {}),
            "ease": {"backend": "baseline", "model": "ease"},
            "mine": {"backend": "python", "class": "mine:Mine", "uses": uses} | (mine or {}),
        } | (models or {})
        workspace.write("study.yaml", name="s", dataset=tastes.DATASET, models=models, **study)
        return workspace

    return write
