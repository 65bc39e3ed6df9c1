"""The study file's section `tau_rec`: the agents, the person, and the limits of a trial."""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, cast

from pydantic import Field, model_validator

from crs_assets.core.needs import SOURCES, Requirements
from crs_assets.core.settings.document import Location
from crs_assets.core.settings.fields import (
    Count,
    Key,
    Labelled,
    RepeatCount,
    Section,
    Seed,
    invalid_at,
    told_apart,
)
from crs_assets.evaluation.quoted import Quote
from crs_assets.evaluation.study import EvaluationStudy
from crs_assets.recommenders.conversations import USUALLY_AT_ONCE
from crs_assets.recommenders.speakers import OwnSpeaker, OwnSystem, OwnUser
from crs_assets.study.components.queries import sampled
from crs_assets.study.components.ranker import Problems
from crs_assets.study.inheritance import as_mapping
from crs_assets.study.study import Data, OwnTasks
from crs_assets.tau_rec.dataset import TauRec
from crs_assets.tau_rec.published import CITE, LEADERBOARD, TRIES

_PACKAGE = "crs_assets.tau_rec"
_RULES, _MODEL = f"{_PACKAGE}.rule_person:RulePerson", f"{_PACKAGE}.language_models:ModelPerson"
_BY_PERSON = {
    _RULES: "The person is rule-based, so these scores cannot be compared with those of tau-rec's "
    "leaderboard.",
    _MODEL: "The prompts are not tau-rec's own, so these scores are at best roughly comparable "
    "with its leaderboard, whose person is gpt-5-mini.",
}
_OTHER_PERSON = (
    "The person is a class of your own, so these scores cannot be compared with those of tau-rec's "
    "leaderboard."
)
_SCRIPTED = "The scripted agents were written together with the rule-based person."


class _ClassOrModel(Section):
    """An entry in which `model: KEY` stands for a built-in class that uses this live model."""

    class_of_a_model: ClassVar[str]

    @classmethod
    def known_keys(cls) -> list[str]:
        return ["model", *super().known_keys()]

    @model_validator(mode="before")
    @classmethod
    def _a_model_stands_for_a_class(cls, data: Any) -> Any:
        if not isinstance(data, dict) or "model" not in data:
            return data
        others = {key: value for key, value in data.items() if key != "model"}
        for key in others.keys() & {"class", "uses", "options"}:
            raise invalid_at((key,), "it is for a class, and this entry has `model`. Keep one")
        return others | {"class": cls.class_of_a_model, "uses": {"llm": data["model"]}}


class AgentSpec(_ClassOrModel, OwnSystem, Labelled):
    """An entry of `agents`: a live model, or a class with `reply(messages, tools)`."""

    class_of_a_model = f"{_PACKAGE}.language_models:ModelAgent"


class PersonSpec(_ClassOrModel, OwnUser):
    """The key `person`: a live model, or a class with `say(messages, wanted)`."""

    class_of_a_model = _MODEL


class TauRecSpec(Section):
    """The section `tau_rec`."""

    agents: Annotated[dict[Key, AgentSpec], Field(min_length=1)]
    person: PersonSpec = Field(default_factory=lambda: PersonSpec.model_validate({"class": _RULES}))
    repeats: RepeatCount = 4
    max_steps: Annotated[Count, Field(le=200)] = 20
    max_tool_calls: Annotated[Count, Field(le=1000)] = 500
    """The most calls in one step. The benchmark has no such limit, but a model may loop."""
    seed: Seed = 42
    trials_at_once: Annotated[Count, Field(le=1024)] = USUALLY_AT_ONCE
    """How many trials are open together. It changes no result."""


class TauRecStudy(EvaluationStudy):
    """A study with the key `tau_rec`."""

    tau_rec: TauRecSpec | None = None

    @property
    def agents(self) -> dict[str, AgentSpec]:
        return self.tau_rec.agents if self.tau_rec else {}

    @property
    def task_indexes(self) -> list[int]:
        """The positions of the tasks that `limit` and `sample` choose."""
        names = [str(at) for at in range(len(cast(TauRec, self.dataset).tasks))]
        return sampled(names, self.limit or len(names), self.sampling_seed)

    @property
    def labels(self) -> dict[str, dict[str, str]]:
        labels, given = super().labels, {key: spec.label for key, spec in self.agents.items()}
        return labels | dict.fromkeys(("agent", "pipeline"), told_apart(given)) if given else labels

    @property
    def about_the_person(self) -> str:
        """The sentence on how far the scores can be compared with the leaderboard's."""
        return (
            _BY_PERSON.get(str(self.tau_rec.person.plugin), _OTHER_PERSON) if self.tau_rec else ""
        )

    @property
    def notices(self) -> list[str]:
        if not (spec := self.tau_rec):
            return super().notices
        person = str(spec.person.plugin)
        is_scripted = any(a.plugin.module == f"{_PACKAGE}.scripted" for a in spec.agents.values())
        notices = (
            self.about_the_person,
            _SCRIPTED if is_scripted and person == _RULES else None,
            *self._departures,
            self.dataset.notice,
        )
        return list(filter(None, notices))

    @property
    def _departures(self) -> list[str]:
        """Say how the study's tasks and limits differ from the benchmark's."""
        assert self.tau_rec
        n_chosen, n_tasks = len(self.task_indexes), len(cast(TauRec, self.dataset).tasks)
        which = "the first ones" if self.sample == "first" else "a seeded sample"
        sentences = [f"Only {n_chosen} of the {n_tasks} tasks are run, {which}."]
        limits = [
            f"{key} is {dict(self.tau_rec)[key]}"
            for key in ("max_steps", "max_tool_calls")
            if dict(self.tau_rec)[key] != TauRecSpec.model_fields[key].default
        ]
        changed = (
            [f"The limits are not the benchmark's: {', and '.join(limits)}."] if limits else []
        )
        return [*sentences, *changed] if n_chosen < n_tasks else changed

    @property
    def has_published_tasks(self) -> bool:
        """Whether the study runs tau-rec on the benchmark's own films, tasks and policy."""
        return bool(self.tau_rec) and cast(TauRec, self.dataset).is_published

    @property
    def quotes(self) -> dict[str, Quote]:
        """Add the leaderboard's rows, if a model plays the person in the whole benchmark."""
        has_a_model = self.tau_rec and str(self.tau_rec.person.plugin) == _MODEL
        if not (has_a_model and self.has_published_tasks) or self._departures:
            return super().quotes
        names = [f"tau_rec.pass_{k}" for k in TRIES]
        published = {
            agent: Quote(cite=CITE, values=dict(zip(names, values, strict=True)))
            for agent, values in LEADERBOARD.items()
        }
        return published | super().quotes

    @property
    def own_tasks(self) -> OwnTasks | None:
        if not self.tau_rec:
            return super().own_tasks
        metrics = [f"tau_rec.pass_{k}" for k in TRIES if k <= self.tau_rec.repeats]
        return OwnTasks("tau_rec", list(self.agents), metrics, "agent")

    def models_named(self, names: Iterable[str]) -> list[str]:
        """Replace the key of a live model by those of the agents that use it."""
        keys = []
        for name in super().models_named(names):
            using = [key for key, spec in self.agents.items() if name in spec.keys_used(self)]
            keys += using if using and name not in self.agents else [name]
        return list(dict.fromkeys(keys))

    def speakers(self) -> dict[Location, OwnSpeaker]:
        """The agents and the person, by their places in the study file."""
        if not self.tau_rec:
            return {}
        found: dict[Location, OwnSpeaker] = {("tau_rec", "person"): self.tau_rec.person}
        return found | {("tau_rec", "agents", key): spec for key, spec in self.agents.items()}

    def problems_before_models(self) -> Problems:
        yield from super().problems_before_models()
        is_its_dataset = self.dataset.format == "tau-rec"
        if is_its_dataset and not self.tau_rec:
            yield ("dataset",), "tau-rec's tasks need agents. Write `extends: tau_rec`."
        if self.tau_rec and not is_its_dataset:
            yield ("tau_rec",), "it needs the dataset `tau-rec`. Write `extends: tau_rec`."
        for key in (key for key in self.models if self.tau_rec and key not in self.live_models):
            yield ("models", key), "only a live model is of use here. Put a class in `agents`."

    def problems_after_models(self) -> Problems:
        yield from super().problems_after_models()
        for place, spec in self.speakers().items():
            yield from (((*place, *inner), problem) for inner, problem in spec.problems(self))
            if batched := [key for key in spec.live_models(self) if self.models[key].uses_batches]:
                yield place, f"each step would wait for a batch of '{batched[0]}'. Remove `batch`."
            if any(ref.asset != SOURCES for ref in Requirements(self).add(spec.speaker()).refs):
                cure = "Remove that parameter: an agent finds films through `tools`."
                yield place, f"its constructor asks for a dataset's tables, as `catalog`. {cure}"

    @classmethod
    def drop_references(
        cls, parent: Data, child: Data, lost_models: set[str], lost_pools: set[str]
    ) -> None:
        """Drop the agents of removed models, and an entry that the child gives another kind."""
        super().drop_references(parent, child, lost_models, lost_pools)
        section, changes = as_mapping(parent.get("tau_rec")), as_mapping(child.get("tau_rec"))
        agents, new_agents = as_mapping(section.get("agents")), as_mapping(changes.get("agents"))
        for key, spec in list(agents.items()):
            used = {
                as_mapping(spec).get("model"),
                *as_mapping(as_mapping(spec).get("uses")).values(),
            }
            if used & lost_models or _is_replaced(spec, new_agents.get(key)):
                del agents[key]
        if _is_replaced(section.get("person"), changes.get("person")):
            del section["person"]


def _is_replaced(inherited: Any, written: Any) -> bool:
    """Whether an entry names another class or model than the one that it inherits."""
    before, now = as_mapping(inherited), as_mapping(written)
    return bool(before) and any(
        now[key] != before.get(key) for key in now.keys() & {"class", "model"}
    )
