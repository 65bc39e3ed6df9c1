"""The table `simulated_turns`: each pipeline talks to a simulated user."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import polars as pl

from crs_assets.catalog.graph import KnowledgeGraph
from crs_assets.catalog.items import Catalog
from crs_assets.columns import CASE, LONGEST_LIST, flag, integer, text, texts
from crs_assets.conversation.measuring import (
    COST,
    PIPELINE,
    STAND_IN_FLAGS,
    PipelineOfPart,
    Response,
    Rows,
    rows_of_each,
)
from crs_assets.conversation.pipeline.interfaces import Conversation
from crs_assets.conversation.section import ATTRIBUTE_USER, SimulationSpec, require_in_graph
from crs_assets.conversation.study import BY_SIMULATED, ConversationStudy
from crs_assets.conversation.users import (
    AttributeUser,
    ModelUser,
    SimulatedUser,
    Start,
    Wish,
    starts_of,
    wish_for,
)
from crs_assets.core.needs import LOCATE, Derived, FromSetup, Given, Need
from crs_assets.core.settings.fields import Locate, SourceFile
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Table
from crs_assets.llm.asking import LiveModel
from crs_assets.llm.language_model import LanguageModel, Live
from crs_assets.llm.prompt_files import OF_A_USER, PromptFile
from crs_assets.study.components.assets import CATALOG, EXAMPLES, KNOWLEDGE_GRAPH, Items, OwnInputs
from crs_assets.text.named_targets import names_any

_CONVERSATIONS_AT_ONCE = 32
SIMULATED_TURNS = Table(
    "simulated_turns",
    "Every message of every simulated conversation.",
    {
        **PIPELINE,
        **CASE,
        "message_index": integer("The message's place in its conversation, from 0"),
        "round": integer("The round, from 1. The real messages from which it starts have 0"),
        "role": text("user or assistant"),
        "content": text("The text. It is empty if a language model, as the user, said nothing"),
        "action": text("Of a reply: recommend, ask, answer, explain, close or talk"),
        "items": texts("Of a reply: the ids that were offered"),
        "ranking": texts("Of a reply: the pipeline's 50 best, whether or not it offered any"),
        "is_success": flag("Of a reply: whether it offers a target"),
        "names_target": flag("Of a simulated user's message: whether it names a target"),
        "cost": COST,
        **STAND_IN_FLAGS,
    },
    optional=tuple(STAND_IN_FLAGS),
)
_BLANK = dict.fromkeys(SIMULATED_TURNS.columns.keys() - {"pipeline"}) | {"cost": 0.0}


@dataclass
class _Talk:
    start: Start
    wish: Wish
    messages: list[dict[str, Any]] = field(default_factory=list)
    """The conversation so far, which is all that the pipeline and the simulated user see of it."""
    rows: Rows = field(default_factory=list)
    is_over: bool = False

    def add(self, message: dict[str, Any], round: int, **facts: Any) -> None:
        place = {"case_index": self.start.case_index, "message_index": len(self.rows)}
        shown = {key: message.get(key) for key in ("role", "content", "items")}
        self.rows.append(_BLANK | place | shown | {"round": round, **facts})
        self.messages.append(message)

    @property
    def is_users_turn(self) -> bool:
        return not self.is_over and (not self.messages or self.messages[-1]["role"] != "user")


@dataclass(frozen=True)
class Simulation:
    """Lets a simulated user talk to a pipeline. Only this class knows the targets' ids."""

    spec: SimulationSpec
    user: SimulatedUser
    respond: Callable[[Conversation, int], Response]
    catalog: Catalog
    graph: KnowledgeGraph

    def talk(self, starts: Sequence[Start]) -> list[Rows]:
        """Hold some conversations round by round, so that a model can answer them all at once."""
        talks = [_Talk(s, wish_for(s.targets, self.graph, self.spec.knows)) for s in starts]
        for talk in talks:
            for message in talk.start.context:
                talk.add(dict(message), 0)
        for round in range(1, self.spec.rounds + 1):
            self._let_the_user_speak([talk for talk in talks if talk.is_users_turn], round)
            for talk in (talk for talk in talks if not talk.is_over):
                self._let_the_pipeline_reply(talk, round)
        return [talk.rows for talk in talks]

    def _let_the_user_speak(self, talks: list[_Talk], round: int) -> None:
        said = self.user.say([(talk.wish, talk.messages) for talk in talks]) if talks else []
        for talk, (words, cost) in zip(talks, said, strict=True):
            leaks = names_any(talk.start.targets, [words], self.catalog)
            talk.add({"role": "user", "content": words}, round, names_target=leaks, cost=cost)
            talk.is_over = not words

    def _let_the_pipeline_reply(self, talk: _Talk, round: int) -> None:
        turn, ranking, cost, has_stand_in_ranking = self.respond(list(talk.messages), LONGEST_LIST)
        talk.is_over = not set(talk.start.targets).isdisjoint(turn.message["items"])
        facts = {
            "action": turn.action,
            "ranking": ranking,
            "is_success": talk.is_over,
            "cost": cost,
            "has_stand_in_items": turn.has_stand_in_items or has_stand_in_ranking,
            "has_stand_in_text": turn.has_stand_in_text,
        }
        talk.add(turn.message, round, **facts)


def _spec(study: ConversationStudy) -> Need[SimulationSpec]:
    assert study.simulation
    return Given("simulation", study.simulation.model_copy(update={"pipelines": None}))


def _starts(study: ConversationStudy) -> Need[list[Start]]:
    spec = study.simulation
    assert spec
    drawn = Given("simulation.cases", spec.cases), Given("simulation.seed", spec.seed)
    return Derived(starts_of, EXAMPLES, CATALOG, *drawn)


def user_model(study: ConversationStudy) -> LanguageModel | None:
    """The language model that plays the user, if one does."""
    key = study.simulation.user if study.simulation else ATTRIBUTE_USER
    model = None if key == ATTRIBUTE_USER else study.models[key]
    return model if isinstance(model, LanguageModel) else None


def _user(study: ConversationStudy) -> Need[SimulatedUser]:
    assert study.simulation
    if not (model := user_model(study)):
        return Derived(AttributeUser, CATALOG, KNOWLEDGE_GRAPH)
    sampling = Given("user", [model.temperature, model.max_tokens, model.thinking_tokens])
    prompt = [Given("prompt", model.prompt), LOCATE] if model.has_prompt_for(OF_A_USER) else []
    key = Given("key", study.simulation.user)
    return Derived(_model_user, key, Live(model), CATALOG, sampling, *prompt)


def _model_user(
    key: str,
    model: LiveModel,
    catalog: Catalog,
    sampling: object,
    prompt: SourceFile | None = None,
    locate: Locate | None = None,
) -> SimulatedUser:
    file = PromptFile.read(locate(prompt)) if prompt and locate else None
    return ModelUser(key, replace(model, purpose="simulation"), catalog, file)


STARTS, USER = FromSetup(_starts), FromSetup(_user)
Spec = Annotated[SimulationSpec, FromSetup(_spec)]
Starts = Annotated[list[Start], STARTS]


@step(SIMULATED_TURNS, "converse", BY_SIMULATED, version="1")
def simulated_turns(
    spec: Spec,
    starts: Starts,
    user: Annotated[SimulatedUser, USER],
    subject: PipelineOfPart,
    items: Items,
    graph: Annotated[KnowledgeGraph, KNOWLEDGE_GRAPH],
    inputs: OwnInputs,
) -> pl.DataFrame:
    require_in_graph("simulation.knows", spec.knows, graph.relations)
    talk = Simulation(spec, user, subject.respond, items, graph).talk
    kept = inputs.unfinished_work()
    rows = rows_of_each(starts, talk, _CONVERSATIONS_AT_ONCE, kept, inputs.progress)
    return SIMULATED_TURNS.frame(rows)
