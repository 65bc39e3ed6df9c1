"""The table `simulated_turns`: each pipeline talks to a simulated user."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.columns import CASE, LONGEST_LIST, PIPELINE, REPEAT, flag, integer, text, texts
from crs_assets.conversation import users
from crs_assets.conversation.measuring import COST, STAND_IN_FLAGS
from crs_assets.conversation.section import ATTRIBUTE_USER, ClassUser, SimulationSpec
from crs_assets.conversation.starts import Persona, Start, Wishes, read_personas, starts_of
from crs_assets.conversation.study import (
    BY_SIMULATED,
    ConversationStudy,
    may_take_steps,
    prompt_of_the_user,
)
from crs_assets.conversation.systems import Hold, Holding, MeasuredPipeline, Opened
from crs_assets.core.needs import LOCATE, Derived, FromSetup, Given, Need, Ref
from crs_assets.core.settings.fields import Locate, SourceFile
from crs_assets.core.settings.plugins import Plugin
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Table
from crs_assets.evaluation.traces import (
    STEPS_OF_A_MESSAGE,
    conversation_traces,
    steps_by_message,
    unnested_steps,
)
from crs_assets.recommenders.conversations import USER, Conversation, Held, Speaker
from crs_assets.study.components.assets import CATALOG, EXAMPLES, METADATA
from crs_assets.text.named_targets import names_any

_ADDED_LATER = {
    **STAND_IN_FLAGS,
    **REPEAT,
    "persona": integer("Which of the user's `personas` it plays, from 0"),
    "n_listed": integer("Of a class's or a service's reply: its items, of which ten are offered"),
    "heard": text("Of a reply that offers and asks: what the user got, without the questions"),
    **STEPS_OF_A_MESSAGE,
}
SIMULATED_TURNS = Table(
    "simulated_turns",
    "Every message of every simulated conversation.",
    {
        **PIPELINE,
        **CASE,
        "message_index": integer("The message's place in its conversation, from 0"),
        "round": integer("The round, from 1. The real messages from which it starts have 0"),
        "role": text("user or assistant"),
        "content": text("The text. It is empty if the simulated user said nothing"),
        "action": text("Of a reply: recommend, ask, answer, explain, close or talk"),
        "items": texts("Of a reply: the ids that were offered"),
        "ranking": texts(
            "Of a reply: the pipeline's 50 best, whether or not it offered any. For a class or a "
            "service, the latest list that it has offered"
        ),
        "is_success": flag("Of a reply: whether it offers a target"),
        "names_target": flag("Of a simulated user's message: whether it names a target"),
        "cost": COST,
        **_ADDED_LATER,
    },
    optional=tuple(_ADDED_LATER),
)
SIMULATION_TRACES = conversation_traces("simulation_traces")
_BLANK = dict.fromkeys(SIMULATED_TURNS.columns.keys() - {"pipeline"})


@dataclass(frozen=True)
class Simulation:
    """Lets a simulated user talk to a pipeline. Only this class knows the targets' ids."""

    rounds: int
    starts: Mapping[int, Start]
    user: Speaker
    wishes: Wishes
    personas: Sequence[Persona]
    catalog: Catalog

    def script(
        self, subject: MeasuredPipeline, talk: Conversation, may_succeed: bool = True
    ) -> list[dict[str, Any]]:
        """Hold one conversation, and return the columns of each message that it does not show."""
        start, offered = self.starts[talk.case_index], list[str]()
        wanted, persona = self.wishes.wish_for(start.targets), self._persona_of(start)
        offers = {} if persona is None else {"persona": Persona(self.personas[persona])}
        for message in start.context:
            talk.add(message["role"], message["content"])
        facts: list[dict[str, Any]] = [{"round": 0} for _ in start.context]
        for round in range(1, self.rounds + 1):
            if not talk.messages or talk.messages[-1]["role"] != USER:
                said = talk.user_says(self.user, wanted, **offers)
                said["content"] = words = said["content"].strip()
                leaks = names_any(start.targets, [words], self.catalog)
                facts.append({"round": round, "names_target": leaks})
                if not words:
                    break
            response, items = subject.reply_in(talk), talk.messages[-1]["items"]
            offered, is_success = items or offered, not set(start.targets).isdisjoint(items)
            ranking = offered if response.ranking is None else response.ranking
            outcome = {"round": round, "ranking": ranking, "is_success": is_success}
            facts.append(response._asdict() | outcome | {"heard": self._withhold_questions(talk)})
            if is_success and may_succeed:
                break
        return facts

    def rows_of(self, held: Held) -> Iterator[dict[str, Any]]:
        persona = self._persona_of(self.starts[held.case_index])
        place = {"case_index": held.case_index, "repeat": held.repeat, "persona": persona}
        parts = zip(held.messages, held.result, steps_by_message(held), strict=True)
        for index, (message, facts, steps) in enumerate(parts):
            shown = {key: message.get(key) for key in ("role", "content", "items", "cost")}
            yield _BLANK | place | shown | facts | {"message_index": index, "steps": steps}

    def _withhold_questions(self, talk: Conversation) -> str | None:
        """Keep an offer's questions from the user, so that asking costs every pipeline a round."""
        reply = talk.messages[-1]
        if not reply["items"]:
            return None
        titles = list(map(self.catalog.title, reply["items"]))
        names = [*titles, *map(self.catalog.plain_title, reply["items"])]
        if (kept := users.without_questions(reply["content"], names)) == reply["content"]:
            return None
        talk.heard_as[len(talk.messages) - 1] = heard = kept.strip() or "; ".join(titles)
        return heard

    def _persona_of(self, start: Start) -> int | None:
        return start.drawn_as % len(self.personas) if self.personas else None


def _spec(study: ConversationStudy) -> Need[SimulationSpec]:
    assert study.simulation
    elsewhere = {"pipelines": None, "people": None, "user": ATTRIBUTE_USER}
    return Given("simulation", study.simulation.model_copy(update=elsewhere))


def _starts(study: ConversationStudy) -> Need[list[Start]]:
    spec = study.simulation
    assert spec
    drawn = Given("simulation.cases", spec.cases), Given("simulation.seed", spec.seed)
    return Derived(starts_of, EXAMPLES, CATALOG, *drawn)


def user_class(study: ConversationStudy) -> ClassUser:
    """Give the simulated user's settings as those of a class, also for a built-in user."""
    spec = study.simulation
    assert spec
    if isinstance(spec.user, ClassUser):
        return spec.user
    settings: dict[str, Any] = {"options": {"unsure": spec.unsure}}
    if played := spec.user_model:
        settings = {"uses": {"llm": played.model}, "personas": played.personas}
        settings["options"] = {"prompt": prompt_of_the_user(study)}
    kind = users.ModelUser if played else users.AttributeUser
    plugin = Plugin.find(f"{kind.__module__}:{kind.__name__}", Path())
    return ClassUser.model_construct(plugin=replace(plugin, method="say"), **settings)


def _personas(file: SourceFile | None, locate: Locate) -> list[Persona]:
    return read_personas(locate(file)) if file else []


def _simulation(study: ConversationStudy) -> Need[Simulation]:
    assert study.simulation
    user, knows = user_class(study), Given("simulation.knows", study.simulation.knows)
    wishes = Derived(Wishes, CATALOG, METADATA, Ref("knowledge_graph"), knows)
    personas = Derived(_personas, Given("personas", user.personas), LOCATE)
    name = Given("simulation.user", study.simulation.user_name)
    return Derived(_set_up, SPEC, STARTS, user.speaker(), name, wishes, personas, CATALOG)


def _set_up(
    spec: SimulationSpec, starts: Sequence[Start], user: Speaker, name: str, *others: Any
) -> Simulation:
    by_case = {start.case_index: start for start in starts}
    return Simulation(spec.rounds, by_case, replace(user, name=f"the user '{name}'"), *others)


SPEC, STARTS, SIMULATOR = FromSetup(_spec), FromSetup(_starts), FromSetup(_simulation)
Spec = Annotated[SimulationSpec, SPEC]
Starts = Annotated[list[Start], STARTS]


@step(SIMULATED_TURNS, "converse", BY_SIMULATED, version="3", citations=("wang2023ievalm",))
def simulated_turns(
    spec: Spec,
    simulator: Annotated[Simulation, SIMULATOR],
    subject: Annotated[MeasuredPipeline, lambda study, part: Opened(part[0], LONGEST_LIST)],
    hold: Annotated[Hold, lambda study, part: Holding(part[0], has_a_user=True)],
) -> pl.DataFrame:
    def script(talk: Conversation) -> list[dict[str, Any]]:
        return simulator.script(subject, talk)

    held = hold(script, simulator.starts, repeats=spec.repeats, seed=spec.seed)
    return SIMULATED_TURNS.frame([row for each in held for row in simulator.rows_of(each)])


@step(SIMULATION_TRACES, "converse", BY_SIMULATED, exists_in=may_take_steps)
def simulation_traces(simulated_turns: pl.DataFrame) -> pl.DataFrame:
    return unnested_steps(SIMULATION_TRACES, simulated_turns)
