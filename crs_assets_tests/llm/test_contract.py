"""What every backend must do, on a real model: in this process, or behind a real server."""

import pytest

from crs_assets.llm.language_model import LanguageModel
from crs_assets.llm.replies import Reply
from crs_assets.study.components.kinds import RANKERS
from crs_assets_tests.support.workspace import SMOLLM

pytestmark = pytest.mark.system
QUESTIONS = ["What is the capital of France?", "Finish the row of numbers: 1, 2, 3, 4, 5, 6,"]


@pytest.fixture(params=[name for name, spec in RANKERS.items() if issubclass(spec, LanguageModel)])
def model(request):
    settings = {"backend": request.param, "model": SMOLLM, "max_tokens": 12}
    if not RANKERS[request.param].calls_a_server:
        return settings
    if request.param == "llamacpp":
        return settings | request.getfixturevalue("llama_server")
    name = f"openai/{SMOLLM}" if request.param == "litellm" else SMOLLM
    return settings | {"model": name, "api_base": request.getfixturevalue("real_server")}


def test_each_prompt_gets_its_own_answer_with_its_counts(ask, model):
    capital, counting = ask(model, prompts=QUESTIONS)
    assert ("Paris" in capital.text, "Paris" in counting.text) == (True, False)
    assert (capital.status, capital.finish_reason) == ("ok", "stop")
    assert (counting.status, counting.completion_tokens) == ("truncated", 12)
    assert counting.prompt_tokens > capital.prompt_tokens > 15
    assert capital.latency > 0


def test_trials_are_separate_draws_and_are_made_once(ask, model):
    hot = model | {"temperature": 1.5, "max_tokens": 6}
    replies = ask(hot, trials=3)
    assert len({reply.text for reply in replies}) == 3
    assert ask(hot, trials=4)[:3] == replies


def test_a_prompt_that_is_too_long_fails_alone_and_is_never_shortened(ask, model):
    long, short = ask(model, prompts=["word " * 9000, QUESTIONS[0]])
    # The other two reach `transformers serve`, whose error is not known as a full context.
    knows_cause = model["backend"] in ("transformers", "llamacpp")
    assert long == (Reply.too_long(long.error) if knows_cause else Reply(error=long.error))
    assert "8192" in long.error.replace(",", "")
    assert "Paris" in short.text
