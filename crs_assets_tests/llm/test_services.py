"""What real services do: their refusals, their prices, and the networks in front of them."""

import json
import os
import signal
import time
from datetime import date, timedelta

import pytest

from crs_assets.errors import CrsError, InputError
from crs_assets.llm.budget import Budget
from crs_assets.llm.hosted.faults import fault_of_reply
from crs_assets.llm.hosted.litellm_backend import oversized_schema
from crs_assets.llm.hosted.routes import Route, listing, litellm
from crs_assets.llm.prompts import Choices, keeps_to
from crs_assets_tests.support.gateway import answer, error, scripted_gateway, with_fields

MANY = [f"prompt {number}" for number in range(40)]


@pytest.mark.parametrize(
    ("message", "most"),
    [
        ("Invalid model name passed in model=m", 1),
        ("m is not a valid model ID", 1),
        ("You have reached your usage limits.", 1),
        ("Kontingent erschöpft (Anfrage {})", 5),
    ],
)
def test_a_model_that_refuses_everything_stops_in_all_its_cells(
    ask, hosted, gateway, message, most
):
    gateway.script = lambda seen: error(400, message.format(f"ab{seen.number}"))
    for temperature in (0, 1):
        with pytest.raises(CrsError, match=message[:12]):
            ask(hosted | {"concurrency": 1, "temperature": temperature}, prompts=MANY)
    assert len(gateway.seen) == most


def test_a_run_of_identical_refusals_stops_a_model_that_had_answered(ask, hosted, gateway):
    gateway.script = lambda seen: answer("Heat") if seen.number < 3 else error(400, "Non, merci.")
    with pytest.raises(CrsError, match="10 calls in a row"):
        ask(hosted | {"concurrency": 1}, prompts=MANY)
    assert len(gateway.seen) == 13


@pytest.mark.parametrize(
    "reply", [error(400, "The prompt is too long."), answer("", finish_reason="content_filter")]
)
def test_a_cell_whose_trial_is_refused_stops_but_its_model_goes_on(ask, hosted, gateway, reply):
    gateway.script = lambda seen: "prompt" in str(seen.body["messages"]) and reply
    with pytest.raises(CrsError, match="first 5 calls"):
        ask(hosted, prompts=MANY)
    assert (len(gateway.seen), ask(hosted)[0].status) == (5, "ok")


def test_a_request_that_is_too_large_for_the_rate_limit_fails_at_once(ask, hosted, gateway):
    gateway.script = lambda seen: error(429, "Request too large for m on tokens per min (TPM).")
    assert (ask(hosted)[0].status, len(gateway.seen)) == ("failed", 1)


@pytest.mark.parametrize(
    ("body", "seconds"),
    [
        ({"message": "Rate limit reached. Please try again in 1m30.5s."}, 90.5),
        ({"message": "Please try again in 20ms."}, 0.02),
        ({"message": "Please retry after 12 seconds."}, 12),
        ({"message": "Slow down.", "details": [{"retryDelay": "37s"}]}, 37),
        ({"message": "Try again in a while."}, 0),
    ],
)
def test_a_delay_is_read_from_an_errors_body(body, seconds):
    assert fault_of_reply(429, {"error": body}, {}, Route("m")).retry_after == pytest.approx(
        seconds
    )


def test_a_filtered_reply_is_no_empty_answer(ask, hosted, gateway):
    gateway.script = lambda seen: answer(None, finish_reason="content_filter")
    assert ask(hosted)[0].status == "filtered"


def test_a_prompt_that_the_server_cut_is_flagged_and_can_be_asked_again(
    ask, hosted, gateway, machine
):
    for read, status in ((2050, "cut_prompt"), (7300, "ok")):
        gateway.script = lambda seen, read=read: answer("Heat", usage=(read, 2))
        assert ask(hosted, prompts=["word " * 7200])[0].status == status
    assert "cut 1 prompts short, one of them to 2,050 tokens" in machine.notes[0]


@pytest.mark.parametrize(
    ("asked", "served", "ending"),
    [("priority", None, "_priority"), ("flex", "flex", "_flex"), ("priority", "default", "")],
)
def test_a_call_costs_what_its_tier_does(ask, hosted, gateway, asked, served, ending):
    listed, usage = litellm().model_cost["gpt-5.4"], {"prompt_tokens": 100, "completion_tokens": 10}
    usage["prompt_tokens_details"] = {"cached_tokens": 60}
    gateway.script = lambda seen: with_fields(answer("Heat"), service_tier=served, usage=usage)
    (reply,) = ask(hosted | {"model": "gpt-5.4", "options": {"service_tier": asked}})
    tokens = {
        "input_cost_per_token": 40,
        "cache_read_input_token_cost": 60,
        "output_cost_per_token": 10,
    }
    assert reply.cost == pytest.approx(
        sum(n * listed[price + ending] for price, n in tokens.items())
    )


def test_the_budget_holds_on_a_dearer_tier(ask, hosted, gateway, machine):
    price = litellm().model_cost["gpt-5.4"]["output_cost_per_token_priority"]
    gateway.script = lambda seen: answer("Heat", usage=(1, 10_000))
    model = {"model": "gpt-5.4", "max_tokens": 10_000, "options": {"service_tier": "priority"}}
    with pytest.raises(CrsError, match="budget"):
        ask(hosted | model, prompts=MANY, budget=35_000 * price)
    assert len(gateway.seen) == 3
    assert Budget(machine.home, "test", None).spent <= 35_000 * price
    with pytest.raises(InputError, match="price"):
        ask(hosted | {"model": "gpt-5.4", "options": {"service_tier": "gold"}}, budget=9)


@pytest.mark.parametrize("route", ["bedrock/", "bedrock/converse/"])
def test_bedrocks_names_have_their_prices(route):
    name = "us.anthropic.claude-opus-4-7"
    assert listing(route + name)["name"] == name


def test_a_constrained_title_may_differ_in_its_capitals():
    for written, is_kept in (("Back To The Future", True), ("Back to the Past", False)):
        assert (
            keeps_to(
                Choices("constrained", ["Back to the Future"]),
                json.dumps({"titles": [written]}),
                False,
            )
            == is_kept
        )


@pytest.mark.parametrize(
    ("n_titles", "length", "is_too_large"),
    [(1001, 5, True), (1000, 15, False), (251, 60, True), (250, 90, False)],
)
def test_a_pool_past_openais_limits_is_warned_of(n_titles, length, is_too_large):
    choices = Choices("constrained", ["x" * length] * n_titles)
    assert bool(oversized_schema(choices, listing("gpt-5.4"))) == is_too_large


def test_a_refused_schema_stops_the_cell_at_its_first_call(workspace, gateway):
    gateway.script = lambda seen: error(400, "Expected at most 1000 enum values.")
    pools = {"catalog": {"retriever": "catalog"}}
    study = workspace.write_live(gateway.model(decoding="constrained"), pools=pools)
    result = workspace.run("--select", "responses", study=study, status=1)
    assert ("Use a smaller pool" in " ".join(result.err.split()), len(gateway.seen)) == (True, 1)


@pytest.mark.parametrize(("days", "told"), [(-1, "was withdrawn"), (30, "will be"), (400, None)])
def test_a_plan_warns_of_a_withdrawn_model(workspace, gateway, monkeypatch, days, told):
    listed = {"deprecation_date": str(date.today() + timedelta(days)), "successor_model": "next"}
    monkeypatch.setattr("crs_assets.llm.hosted.litellm_backend.listing", lambda *names: listed)
    out = " ".join(workspace.crs("plan", workspace.write_live(gateway.model())).out.split())
    assert (f"'openai/m' {told}" in out, "successor is next" in out) == (bool(told),) * 2


@pytest.mark.parametrize("scheme", ["http", "socks5"])
@pytest.mark.parametrize("options", [{}, {"allowed_openai_params": ["seed"]}])
def test_a_server_on_this_machine_is_reached_past_any_proxy(ask, hosted, gateway, scheme, options):
    with scripted_gateway() as proxy:
        address = proxy.url.replace("http", scheme)
        os.environ.update(HTTP_PROXY=address, ALL_PROXY=address, NO_PROXY="", no_proxy="")
        assert ask(hosted | {"options": options, "retries": 0})[0].status == "ok"
    assert (len(proxy.seen), len(gateway.seen)) == (0, 1)


def test_any_other_server_is_reached_through_the_proxy(ask, hosted, gateway):
    os.environ["HTTP_PROXY"] = os.environ["http_proxy"] = gateway.url
    assert ask(hosted | {"api_base": "http://models.invalid", "retries": 0})[0].status == "ok"
    assert gateway.seen[0].path == "http://models.invalid/v1/chat/completions"


def test_after_an_interrupt_no_call_starts_and_those_under_way_are_kept(ask, hosted, gateway):
    def interrupt_at_the_eighth(seen):
        if seen.number == 7:
            os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.5 if seen.number >= 4 else 0)
        return answer("Heat")

    gateway.script, model = interrupt_at_the_eighth, hosted | {"concurrency": 4}
    with pytest.raises(KeyboardInterrupt):
        ask(model, prompts=MANY)
    assert len(gateway.seen) == 8
    gateway.script = lambda seen: answer("Heat")
    ask(model, prompts=MANY)
    assert len(gateway.seen) == len(MANY)


def test_a_key_in_an_answer_is_struck(ask, hosted, gateway, machine):
    os.environ["LITELLM_API_KEY"] = key = "sk-0123456789abcdef"
    gateway.script = lambda seen: answer(f"<think>{key}</think>Heat, says {key}")
    assert ask(hosted)[0].text == "Heat, says [key]"
    assert not any(key in path.read_text() for path in machine.home.ledger.rglob("*.json*"))


@pytest.mark.parametrize(
    ("name", "cure"),
    [
        ("ollama/qwen3", "ollama_chat/qwen3"),
        ("vertex_ai/gemini-2.5-pro", "google-cloud-aiplatform"),
    ],
)
def test_a_provider_that_cannot_work_as_written_says_what_to_do(
    ask, hosted, monkeypatch, name, cure
):
    monkeypatch.setattr("crs_assets.llm.hosted.litellm_backend.find_spec", lambda name: None)
    with pytest.raises(InputError, match=cure):
        ask(hosted | {"model": name})


def test_ollama_gets_the_context_length_and_its_calls_keep_their_keys(ask, hosted, gateway):
    os.environ["OLLAMA_API_BASE"] = gateway.url  # Where LiteLLM may ask about the model.
    reply = {"model": "m", "message": {"role": "assistant", "content": "Heat"}, "done": True}
    gateway.script = lambda seen: (200, reply | {"prompt_eval_count": 9, "eval_count": 1}, {})
    ollama = hosted | {"model": "ollama_chat/qwen3", "price": {"input": 0, "output": 0}}
    assert ask(ollama | {"context_length": 9000})[0].text == ask(ollama)[0].text == "Heat"
    (chat,) = (seen for seen in gateway.seen if seen.path.endswith("/api/chat"))
    assert chat.body["options"]["num_ctx"] == 9000


@pytest.mark.parametrize("name", ["openai/gpt-5-pro", "openai/responses/my-model"])
def test_a_model_of_the_responses_api_is_not_put_into_a_batch(ask, hosted, gateway, name):
    with pytest.raises(InputError, match=r"Responses API.*Remove `batch`"):
        ask(hosted | {"model": name, "batch": True})
    assert not gateway.seen


def test_vllm_gets_the_arguments_of_the_chat_template(ask, hosted, gateway):
    ask(hosted | {"backend": "vllm", "template_arguments": {"enable_thinking": False}})
    assert gateway.seen[0].body["chat_template_kwargs"] == {"enable_thinking": False}
