"""Classes that catch every error, or keep a case's state in places that all cases share."""

from dataclasses import dataclass

import pytest

from crs_assets.errors import InputError
from crs_assets.recommenders.case_state import CaseState
from crs_assets_tests.recommenders.systems.conftest import HEAD, said
from crs_assets_tests.recommenders.systems.test_calls import ANSWERS, TEXTS
from crs_assets_tests.recommenders.systems.test_plans import planned, told
from crs_assets_tests.support.batch_server import batch_server
from crs_assets_tests.support.gateway import answer, error

FEW = {"limit": 4, "sample": "first"}
CATCHES_ALL = """
try:
    return llm.ask(llm.ask(name).text).text
except:
    return "a guess"
"""
RIGHT = [f"<<t{n}>>" for n in range(4)]


def test_a_bare_except_hides_no_call_from_the_plan(system, gateway):
    assert planned(system(CATCHES_ALL, **FEW)) == (8, 0)
    retries = "while True:\n try: return llm.ask(name).text\n except: pass"
    assert planned(system(retries, **FEW)) == (4, 0)
    calls_out = f'try: urllib.request.urlopen("{gateway.url}", b"{{}}")\nexcept: return []'
    workspace = system(calls_out, head="import urllib.request\n" + HEAD, **FEW)
    assert "opens a network connection" in told(workspace)


def test_what_a_bare_except_returns_after_a_stop_is_not_kept(system):
    stops = """
if name == "t3":
    return "fine" if Path(__file__).with_name("mended").exists() else ["no such id"]"""
    workspace = system(stops + CATCHES_ALL, head="from pathlib import Path\n" + HEAD, **FEW)
    assert "not in the catalogue" in workspace.run(*ANSWERS, status=2).err
    (workspace.folder / "mended").touch()
    workspace.run(*ANSWERS)
    assert workspace.column(TEXTS) == [*RIGHT[:3], "fine"]


def test_a_bare_except_does_not_answer_in_place_of_a_providers_batch(system, monkeypatch):
    monkeypatch.setattr("crs_assets.core.executor._FIRST_PAUSE", 0)
    with batch_server() as server:
        server.script = lambda seen: answer(f"<{said(seen)}>")
        workspace = system(CATCHES_ALL, llm=server.model(), **FEW)
        workspace.run(*ANSWERS)
    assert workspace.column(TEXTS) == RIGHT


def test_a_loop_of_retries_ends_with_its_case_or_the_budget(system, gateway):
    body = """
        for attempt in range(5000):
            try:
                return llm.ask(name).text
            except Exception:
                pass
        print("still trying")
    """
    echo = gateway.script
    gateway.script = lambda seen: error(400) if said(seen) == "t2" else echo(seen)
    failed = system(body, **FEW).run(*ANSWERS, status=1)
    stopped = system(body, budget=0.5).run(*ANSWERS, status=1)
    assert "1 of 4 calls failed" in failed.err
    assert "budget of $0.5000 is reached" in stopped.err
    assert "still trying" not in failed.out + stopped.out

    bare = system(body.replace(" Exception", ""), **FEW).run(*ANSWERS, status=1)
    assert bare.err.count("write `except Exception:`") == 1


def test_a_fit_that_goes_on_without_a_reply_is_not_kept(system, gateway):
    head = HEAD.replace(
        "    def rank",
        """
    def fit(self, train, validation):
        try:
            self.learnt = self.llm.ask("profile").text
        except Exception:
            self.learnt = "a guess"
    def save(self, folder):
        (folder / "w").write_text(self.learnt)
    def load(self, folder):
        self.learnt = (folder / "w").read_text()
    def rank""",
    )
    echo, gateway.script = gateway.script, lambda seen: error(400)
    workspace = system("return self.learnt", head=head, limit=1)
    assert "went on without the replies to 1 calls" in workspace.run(*ANSWERS, status=1).err
    gateway.script = echo
    workspace.run(*ANSWERS)
    assert workspace.column(TEXTS) == ["<profile>"]


def test_a_history_that_cases_share_stops_the_run_unless_they_go_one_by_one(system):
    head = HEAD.replace("self.llm, self.search =", "self.history = []; self.llm, self.search =")
    body = """
        self.history.clear()
        self.history.append(name)
        llm.ask(name)
        return llm.ask(f"<{self.history[0]}>").text
    """
    assert "`self.history`" in system(body, head=head, **FEW).run(*ANSWERS, status=2).err
    workspace = system(body, head=head, mine={"cases_at_once": 1}, **FEW)
    workspace.run(*ANSWERS)
    assert workspace.column(TEXTS) == RIGHT


@dataclass
class Memory:
    turns: list


@dataclass(slots=True)
class Agent:
    name: str
    memory: Memory


def test_slots_are_restored_and_the_list_of_a_helper_may_only_grow():
    agent = Agent("first", Memory(["a"]))
    state = CaseState(agent)
    agent.name = "second"
    agent.memory.turns.append("b")
    state.restore()
    state.check_lists()
    assert agent.name == "first"
    agent.memory.turns = ["c"]
    with pytest.raises(InputError, match=r"`self\.memory\.turns`"):
        state.check_lists()


def test_a_classs_own_thread_waits_for_no_lock_that_its_run_holds(system, gateway):
    """Both models share a lock. Two runs that held each other's locks would wait likewise."""
    body = """
        llm.ask(name)
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(search.ask, f"<{name}>").result(60).text
    """
    workspace = system(
        body,
        head="from concurrent.futures import ThreadPoolExecutor\n" + HEAD,
        models={"thinks": gateway.model(pools=[], thinking_tokens=100)},
        mine={"uses": {"llm": "gpt", "search": "thinks"}},
        **FEW,
    )
    workspace.run(*ANSWERS)
    assert workspace.column(TEXTS) == RIGHT
