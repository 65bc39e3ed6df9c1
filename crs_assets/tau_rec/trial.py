"""One trial of a task: the conversation between an agent and a person, and the agent's tools."""

import json
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from crs_assets.recommenders.conversations import (
    ASSISTANT,
    ContextOverflow,
    Conversation,
    Speaker,
    note_step,
)
from crs_assets.recommenders.trace import TracedStep, as_json
from crs_assets.tau_rec.dataset import Benchmark
from crs_assets.tau_rec.tools import DESCRIPTIONS, RECOMMEND, Called, Toolbox

TOOL = "tool"
"""The `kind` of a tool call in `traces`."""
GREETING = "Hello! I can help you choose a film. What would you like to watch?"


class _TooManyCalls(BaseException):
    """Ends an agent's step. It is no `Exception`, which an agent might well catch."""


class Tools:
    """The six tools, as an agent's `reply` gets them. Each returns JSON data.

    A mistake, such as an unknown id, gives a dictionary with the key `error`.
    """

    def __init__(self, run: Callable[[str, Any], Called], most_calls: int) -> None:
        self._run, self._most_calls = run, most_calls
        self.n_calls = 0
        """The calls in this step so far."""
        self.has_ended = False
        """Whether `recommend` has been called, so that this step is the trial's last."""

    @property
    def descriptions(self) -> list[dict[str, Any]]:
        """The tools in OpenAI's layout, for a live model's `ask`."""
        return deepcopy(DESCRIPTIONS)

    def call(self, name: str, arguments: Any) -> Any:
        """Run a tool by its name, with a dictionary of arguments."""
        self.n_calls += 1
        if self.n_calls > self._most_calls:
            raise _TooManyCalls
        # The score is made from the stored JSON, so the tool must get just what that holds.
        called = self._run(str(name), json.loads(given := as_json(arguments)))
        self.has_ended |= called.ends_the_trial
        outcome = "error" if called.has_failed else "ok"
        result = as_json(called.result)
        note_step(TracedStep(called.name, TOOL, outcome=outcome, input=given, output=result))
        return called.result

    def search_catalog(self, query: str) -> Any:
        return self.call("search_catalog", {"query": query})

    def get_metadata(self, item_id: str) -> Any:
        return self.call("get_metadata", {"item_id": item_id})

    def check_availability(self, item_id: str, services: list[str]) -> Any:
        return self.call("check_availability", {"item_id": item_id, "services": services})

    def get_user_history(self, user_id: str) -> Any:
        return self.call("get_user_history", {"user_id": user_id})

    def check_content_preference(self, content_rating: str) -> Any:
        return self.call("check_content_preference", {"content_rating": content_rating})

    def recommend(self, item_id: str | None = None) -> Any:
        """End the trial with one film, or abstain if no id is given."""
        return self.call(RECOMMEND, {} if item_id is None else {"item_id": item_id})


@dataclass(frozen=True)
class Trials:
    """Holds one agent's trials. Only the person is given a task's conditions."""

    benchmark: Benchmark
    agent: Speaker
    person: Speaker
    max_steps: int
    max_tool_calls: int

    def hold(self, talk: Conversation) -> str | None:
        """Hold one trial. Return the limit that ended it, or None if the agent did."""
        task = self.benchmark.tasks[talk.case_index]
        toolbox = Toolbox(self.benchmark.films, task.user_history)
        offers = {"policy": self.benchmark.policy, "user_id": task.user_id}
        said = talk.add(ASSISTANT, GREETING)
        for _ in range(self.max_steps):
            if said["content"].strip():  # An empty reply only uses up a step.
                talk.user_says(self.person, task.wanted)
            tools, limit = Tools(toolbox.call, self.max_tool_calls), None
            try:
                said = talk.system_replies(self.agent, tools=tools, **offers)
            except _TooManyCalls:
                talk.add(ASSISTANT, "")
            except ContextOverflow:
                limit = "context"
                talk.add(ASSISTANT, "")
            if tools.has_ended:
                return None
            if limit or tools.n_calls > self.max_tool_calls:
                return limit or "tool calls"
        return "steps"
