"""A class's calls through its handle: stored, limited, and made for many cases at once."""

import signal
import threading
from zipfile import ZipFile

import pytest

from crs_assets_tests.recommenders.systems.conftest import HEAD, THREE_STEPS, said
from crs_assets_tests.support.batch_server import batch_server
from crs_assets_tests.support.gateway import answer, error
from crs_assets_tests.support.workspace import wait_until

ANSWERS = "--select", "responses", "--model", "mine"
TEXTS = "SELECT text FROM s.responses WHERE model = 'mine' ORDER BY case_index"


def test_each_step_is_traced_and_paid_for_once_whatever_is_edited(system, gateway):
    workspace = system()
    workspace.run("--select", "traces,leaderboard")
    assert workspace.column(TEXTS) == [f"<word <check <wish t{n}>>>" for n in range(20)]
    steps = "step, kind, used, output, len(item_ids), prompt_tokens"
    assert workspace.column(f"SELECT {steps} FROM s.traces WHERE case_index = 3") == [
        *("wish", "ask", "gpt", "<wish t3>", 0, 100),
        *("search", "search", "ease", None, 10, None),
        *("check", "ask", "gpt", "<check <wish t3>>", 0, 100),
        *("word", "ask", "gpt", "<word <check <wish t3>>>", 0, 100),
    ]
    assert workspace.value("SELECT count(*) FROM s.traces JOIN ledger.calls USING (call_key)") == 60
    board = "SELECT recall_10, ndcg_5, cost FROM s.leaderboard WHERE scoring = 'strict' AND model ="
    *of_ease, _ = workspace.column(f"{board} 'ease'")
    assert workspace.column(f"{board} 'mine'") == [*of_ease, pytest.approx(6)]

    assert system(THREE_STEPS + "# A comment.").run(*ANSWERS).built["responses"] == 1
    assert len(gateway.seen) == 60
    system(THREE_STEPS.replace("word {", "say {")).run(*ANSWERS)
    assert len(gateway.seen) == 80


def test_a_slow_case_holds_up_no_other_and_concurrency_is_kept(system, gateway):
    others_done, echo = threading.Event(), gateway.script

    def script(seen):
        if said(seen) == "wish t7":
            assert others_done.wait(60)
        if len(gateway.seen) >= 58:
            others_done.set()
        return echo(seen)

    gateway.script, gateway.delay = script, 0.02
    system(llm={"concurrency": 4}).run(*ANSWERS)
    assert [said(seen).split()[-1] for seen in gateway.seen[-2:]] == ["t7>", "t7>>"]
    assert 1 < gateway.most_open <= 4


def test_what_rank_keeps_on_self_stays_with_its_case(system):
    workspace = system("""
        self.name, self.turns = name, 0
        for step in "ab":
            llm.ask(step + name)
            self.turns += 1
        return {"item_ids": [], "text": f"{self.name} {self.turns}"}
    """)
    workspace.run(*ANSWERS)
    assert workspace.column(TEXTS) == [f"t{n} 2" for n in range(20)]


def test_a_class_may_ask_from_its_own_threads_and_event_loop(system, gateway):
    workspace = system(
        """
        async def first():
            return llm.ask(name).text
        with ThreadPoolExecutor(3) as threads:
            said = asyncio.run(first())
            replies = threads.map(llm.ask, [f"{n}{said}" for n in range(3)])
            return "".join(reply.text for reply in replies)
        """,
        head="import asyncio\nfrom concurrent.futures import ThreadPoolExecutor\n" + HEAD,
        limit=4,
        sample="first",
    )
    workspace.run("--select", "traces", "--model", "mine")
    assert workspace.column(TEXTS) == [f"<0<t{n}>><1<t{n}>><2<t{n}>>" for n in range(4)]
    assert workspace.column("SELECT count(*) FROM s.traces GROUP BY case_index") == [4] * 4
    assert len(gateway.seen) == 16


def test_a_failed_call_fails_its_case_even_if_caught_and_only_it_is_repeated(system, gateway):
    echo = gateway.script
    gateway.script = lambda seen: error(400) if said(seen) == "second t5" else echo(seen)
    workspace = system("""
        llm.ask(f"first {name}")
        try:
            return llm.ask(f"second {name}", step="second").text
        except Exception:
            return "a guess"
    """)
    assert "1 of 20 calls failed. Case 5: second: " in workspace.run(*ANSWERS, status=1).err
    gateway.script = echo
    workspace.run(*ANSWERS)
    assert list(map(said, gateway.seen[40:])) == ["second t5"]


def test_the_budget_stops_a_class_that_catches_everything(system, gateway):
    body = """
        for n in range(5):
            try:
                llm.ask(f"{n} {name}")
            except Exception:
                pass
        return []
    """
    assert "budget of $1.00 is reached" in system(body, budget=1).run(*ANSWERS, status=1).err
    assert 0 < len(gateway.seen) <= 10


@pytest.mark.parametrize(("temperature", "n_draws"), [(0, 1), (1, 3)])
def test_the_same_prompt_again_is_a_new_draw_unless_greedy(system, gateway, temperature, n_draws):
    gateway.script = lambda seen: answer(str(seen.number))
    body = 'return " ".join({llm.ask(name).text for _ in range(3)})'
    workspace = system(body, llm={"temperature": temperature}, limit=2)
    workspace.run(*ANSWERS)
    workspace.run(*ANSWERS, "--rerun", "responses")
    assert [len(text.split()) for text in workspace.column(TEXTS)] == [n_draws] * 2
    assert len(gateway.seen) == 2 * n_draws


def test_an_endless_loop_fails_its_case_and_buys_one_call(system, gateway):
    failure = system("while True: llm.ask(name)", limit=1).run(*ANSWERS, status=1).err
    assert "has made 2,000 calls" in failure
    assert len(gateway.seen) == 1


def test_stability_repeats_the_system_and_not_the_model_that_it_uses(system, gateway):
    stability = {"pool": "none", "cases": 2, "trials": 3, "temperatures": [0.7]}
    workspace = system(stability=stability)
    workspace.run("--select", "stability")
    assert workspace.column("SELECT DISTINCT model FROM s.stability_responses") == ["mine"]
    made = "SELECT purpose, temperature, count(*) FROM ledger.calls GROUP BY ALL"
    assert workspace.column(made) == ["stability", 0.7, 2 * 3 * 3]


def test_two_models_and_the_calls_of_a_constructor_and_of_fit_are_in_the_ledger(system, gateway):
    head = """
class Mine:
    def __init__(self, llm, other):
        self.llm, self.other, self.greeting = llm, other, llm.ask("hello").text
    def fit(self, train, validation):
        self.learnt = self.other.ask(f"{len(train) > 0}").text
    def save(self, folder):
        (folder / "w").write_text(self.learnt)
    def load(self, folder):
        self.learnt = (folder / "w").read_text()
    def rank(self, request):
"""
    body = 'return self.other.ask(self.llm.ask(request["dialogue_id"]).text + self.learnt).text'
    other = {"big": gateway.model(model="openai/big", pools=[])}
    mine = {"uses": {"llm": "gpt", "other": "big"}}
    workspace = system(body, head=head, mine=mine, models=other, limit=3, sample="first")
    workspace.run(*ANSWERS)
    assert workspace.column(TEXTS) == [f"<<t{n}><True>>" for n in range(3)]
    assert workspace.value("SELECT count(*) FROM ledger.calls") == len(gateway.seen) == 8


def test_a_providers_batch_holds_one_step_of_every_case(system, monkeypatch):
    monkeypatch.setattr("crs_assets.core.executor._FIRST_PAUSE", 0)
    with batch_server() as server:
        server.script = lambda seen: answer(f"<{said(seen)}>")
        workspace = system(llm=server.model(), mine={"cases_at_once": 2}, limit=8, sample="first")
        workspace.run(*ANSWERS)
    # Five calls are tried before the rest, and their cases stay one batch ahead.
    assert (server.sizes, server.direct) == ([5, 3] * 3, [])
    assert workspace.column(TEXTS) == [f"<word <check <wish t{n}>>>" for n in range(8)]


def test_a_key_that_a_server_quotes_reaches_neither_the_class_nor_a_table(system, gateway):
    gateway.script = lambda seen: error(400, f"Bad header {seen.headers['authorization']}")
    body = """
        try:
            llm.ask(name)
        except Exception as error:
            print(error)
    """
    workspace = system(body, llm={"api_key_env": "MY_KEY"}, limit=1, max_failed=1)
    workspace.variables["MY_KEY"] = key = "sk-0123456789abcdef"
    result = workspace.run(*ANSWERS)
    stored = workspace.value("SELECT error FROM s.responses")
    assert "Bad header" in stored
    assert "Bad header" in result.out
    assert key not in stored + result.out + result.err


def test_a_bundle_replays_a_system_without_its_server(system, gateway, tmp_path):
    workspace = system(limit=3)
    workspace.run()
    steps = "SELECT step, output, (SELECT count(*) FROM ledger.calls) FROM s.traces ORDER BY ALL"
    before = workspace.column(steps)
    assert workspace.crs("bundle", "study.yaml").status == 0
    review = type(workspace)(tmp_path / "review")
    ZipFile(workspace.folder / "s.zip").extractall(review.folder)
    gateway.script = lambda seen: error(500)
    review.run()
    review.run("--rerun", "responses")
    assert (review.column(steps), len(gateway.seen)) == (before, 9)


@pytest.mark.system
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_repeats_no_call_that_was_answered(system, gateway, stop):
    gateway.delay = 0.3
    workspace = system(llm={"concurrency": 4})
    process = workspace.start("run", "study.yaml", *ANSWERS)
    wait_until(lambda: len(gateway.seen) > 26)
    process.send_signal(stop)
    assert process.wait(60) != 0
    assert "Traceback" not in workspace.log
    assert len(gateway.seen) < 60
    gateway.delay = 0
    workspace.run(*ANSWERS)
    n_lost_in_flight = 4 if stop == signal.SIGKILL else 0
    assert 60 <= len(gateway.seen) <= 60 + n_lost_in_flight
