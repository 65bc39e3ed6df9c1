import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from crs_assets.core.machine import Machine
from crs_assets.errors import CrsError
from crs_assets.llm.budget import Budget
from crs_assets.recommenders.conversations import Speaker, TurnFailed, awaited, hold, note_step
from crs_assets.recommenders.handles import LanguageModelHandle
from crs_assets.recommenders.trace import TracedStep
from crs_assets.study.components.kinds import RANKERS
from crs_assets_tests.support.gateway import answer, error


class Person:
    def say(self, messages, wanted, seed):
        return {"text": f"{wanted} {len(messages)}", "secret": seed}


class Agent:
    def __init__(self, llm):
        self.llm, self.shown = llm, []

    def reply(self, messages):
        self.shown.append(messages)
        text = self.llm.ask(messages[-1]["content"], step="think").text
        note_step(TracedStep("look", "tool"))
        return {"text": text, "items": (1, 2), "memo": len(messages)}


@pytest.fixture
def agent(gateway, home):
    gateway.script = lambda seen: answer(*(f"{seen.number}.{n}" for n in range(seen.n)))
    settings = gateway.model(price={"input": 1000, "output": 0}, retries=0, concurrency=8)
    spec, machine = RANKERS["litellm"].model_validate(settings), Machine(home)

    def make():
        model = spec.live(spec.open(machine), machine, Budget(home, "s", None), "main")
        return Speaker(Agent(LanguageModelHandle("gpt", model)), "the agent")

    return make


def two_rounds(system):
    def script(talk):
        for _ in range(2):
            talk.user_says(Speaker(Person(), "the person"), f"case {talk.case_index}", unasked=1)
            talk.system_replies(system)
        return talk.seed

    return script


def test_conversations_run_at_once_and_each_repeat_is_a_new_call_that_is_bought_once(
    agent, gateway
):
    gateway.delay, system = 0.02, agent()
    first = hold(two_rounds(system), range(4))
    assert gateway.most_open > 1
    held = hold(two_rounds(agent()), range(4), repeats=3)
    assert held[::3] == first
    assert sum(seen.n for seen in gateway.seen) == 4 * 3 * 2
    assert len({each.messages[1]["content"] for each in held}) == 12
    assert len({each.result for each in held}) == 12

    last = next(messages for messages in system.instance.shown if len(messages) == 3)
    assert [set(message) - {"role", "content"} for message in last] == [
        set(),
        {"items", "memo"},
        set(),
    ]
    assert [message["cost"] for message in first[0].messages] == pytest.approx([0, 0.1, 0, 0.1])
    assert [(step["message_index"], step["role"], step["step"]) for step in first[0].steps] == [
        (at, "assistant", step) for at in (1, 3) for step in ("think", "look")
    ]


def test_a_failed_call_is_not_scored_and_only_its_conversation_is_held_again(
    agent, gateway, tmp_path
):
    working, journal = gateway.script, tmp_path / "kept.jsonl"
    gateway.script = lambda seen: error(400) if "case 2 2" in str(seen.body) else working(seen)
    with pytest.raises(CrsError, match=r"In case 2, the agent failed\. think.* 3 of 4 conv"):
        hold(two_rounds(agent()), range(4), journal=journal)
    gateway.script, system, n_before = working, agent(), len(gateway.seen)
    assert len(hold(two_rounds(system), range(4), journal=journal)) == 4
    assert (len(system.instance.shown), len(gateway.seen) - n_before) == (2, 1)


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (None, "returned NoneType, and not text"),
        ({"items": []}, "without a string as its `text`"),
        ({"text": "", "items": "12"}, "`items` that are not a list"),
        (KeyError("x"), "failed. KeyError"),
    ],
)
def test_a_script_may_take_a_failed_turn_as_its_end(returned, message):
    class Careless:
        def reply(self, messages):
            if isinstance(returned, Exception):
                raise returned
            return returned

    def script(talk):
        try:
            talk.system_replies(Speaker(Careless(), "it"))
        except TurnFailed as failure:
            return str(failure)

    assert message in hold(script, [0])[0].result


def test_conversations_that_wait_for_outside_work_wait_together():
    barrier, started = Barrier(5, timeout=5), time.monotonic()
    with ThreadPoolExecutor(5) as pool:
        held = hold(lambda talk: awaited(pool.submit(barrier.wait)), range(5))
    assert sorted(each.result for each in held) == [0, 1, 2, 3, 4]
    assert time.monotonic() - started < 5
