"""What `crs plan` says of a class."""

import json

import pytest
from jsonschema import validate
from pydantic import BaseModel

from crs_assets.recommenders.dry_run import example_of
from crs_assets_tests.recommenders.systems.conftest import HEAD
from crs_assets_tests.support.gateway import answer


def planned(workspace):
    rows = json.loads(workspace.crs("plan", "study.yaml", "--format", "json").out)
    return next((row["calls"], row["stored"]) for row in rows if row["model"] == "mine")


def told(workspace, *options):
    result = workspace.crs("plan", "study.yaml", *options)
    assert result.status == 0, result.err
    return " ".join(result.out.split())


def test_every_step_is_counted_and_nothing_is_called(system, gateway):
    workspace = system(budget=0.01)
    assert planned(workspace) == (60, 0)
    said = told(workspace)
    assert "by running it on every case" in said
    assert "may reach the budget" in said
    assert "step check [user] check 1. " in told(workspace, "--show-prompt", "0")
    assert gateway.seen == []


def test_a_few_real_cases_teach_the_plan_how_the_others_go(system, gateway):
    gateway.script = lambda seen: answer('{"n": 4}')
    body = """
        for n in range(json.loads(llm.ask(name, step="count").text)["n"]):
            llm.ask(f"{n} {name}")
        return []
    """
    workspace = system(body, head="import json\n" + HEAD)
    assert planned(workspace) == (20, 0)
    assert "20 of 20 cases failed, so their later calls are not counted" in told(workspace)
    system(body, head="import json\n" + HEAD, limit=2).run("--select", "responses")
    assert planned(system(body, head="import json\n" + HEAD)) == (90, 10)


def test_a_tool_loop_is_counted_and_an_endless_one_is_named(system):
    body = """
        tool = {"name": "find", "parameters": {"type": "object", "properties": {}}}
        messages = [{"role": "user", "content": name}]
        tools = [{"type": "function", "function": tool}]
        while (reply := llm.ask(messages, tools=tools)).tool_calls:
            result = {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "none"}
            messages += [reply.message, result]
        return reply.text
    """
    assert planned(system(body)) == (40, 0)
    assert "does not stop asking" in told(system("while llm.ask(name).text != 'done': pass"))


def test_a_class_that_could_call_out_is_named_and_a_plan_lets_it_call_nothing(system, gateway):
    body = f'urllib.request.urlopen("{gateway.url}/chat/completions", b"{{}}")'
    said = told(system(body, head="import urllib.request\n" + HEAD))
    assert "mine:Mine imports urllib, so it could call a model unseen" in said
    assert "opens a network connection of its own" in said
    assert gateway.seen == []

    alone = "import urllib.request\nclass Mine:\n    def rank(self, request):\n"
    said = told(system(body, head=alone, mine={"uses": {}}))
    assert "No calls are needed" not in said
    assert "These run your own code: mine." in said
    assert "could call a model unseen" in said


def test_a_plan_buys_nothing_for_a_constructor_or_a_pool(system, gateway):
    head = HEAD.replace(
        "self.llm, self.search = llm, search", "self.llm = self.search = llm; llm.ask('hi')"
    )
    assert planned(system("return llm.ask(name).text", head=head)) == (21, 0)

    uses = {"llm": "gpt", "search": "ease"}
    pools = {"own": {"retriever": "python", "class": "mine:Mine", "size": 5, "uses": uses}}
    workspace = system("return search.search(llm.ask(name).text, k=5)", pools=pools)
    assert "pools own may call a model" in told(workspace)
    assert gateway.seen == []
    workspace.run("--select", "pools")
    assert len(gateway.seen) == workspace.value("SELECT count(*) FROM ledger.calls") == 20


class Inner(BaseModel):
    year: int | None


class Wish(BaseModel):
    genres: list[str]
    inner: Inner
    sure: bool


@pytest.mark.parametrize(
    "schema",
    [
        Wish.model_json_schema(),
        {"type": "array", "items": {"enum": ["a"]}, "minItems": 3},
        {"type": ["integer", "null"], "minimum": 5},
    ],
)
def test_a_made_up_value_fits_its_schema(schema):
    validate(example_of(schema), schema)
