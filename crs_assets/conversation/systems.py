"""Opens a study's pipeline, of whichever kind, as the system of the conversations that measure it.

A stand-in is a built-in substitute that took the place of a pipeline's own module in one reply.
"""

from collections import deque
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, NamedTuple, TypeVar

from crs_assets.catalog.items import Catalog
from crs_assets.conversation.generators.interface import Writer, trained_generator
from crs_assets.conversation.pipeline import interfaces
from crs_assets.conversation.pipeline.outside import own_reply, service_at, speaker_in
from crs_assets.conversation.pipeline.saved import ModelCaller, SavedPipeline, read_manifest
from crs_assets.conversation.pipeline.steps import pipeline_folder, pipelines
from crs_assets.conversation.pipeline.version_1 import Version1Pipeline
from crs_assets.conversation.section import ClassPipeline, PipelineSpec, ServicePipeline
from crs_assets.conversation.study import language_models_of, user_models
from crs_assets.core.needs import Inputs, Need, Ref, Requirements
from crs_assets.core.storage.files import hash_of
from crs_assets.errors import InputError
from crs_assets.llm.asking import LiveModel
from crs_assets.llm.language_model import Live
from crs_assets.recommenders.conversations import USUALLY_AT_ONCE, Conversation, Held, Speaker, hold
from crs_assets.recommenders.handles import ModelInCases
from crs_assets.study.components.assets import CATALOG
from crs_assets.text.title_finder import FINDER, TitleFinder
from crs_assets.text.wishes.tagger import SHIPPED_TAGGER

TURN_VERSION = "4"
"""The version of the pipelines' code. Raise it when the same messages get another reply."""
_OPEN_FOR_EACH_CALL = 4
Value = TypeVar("Value")


class Response(NamedTuple):
    """What is known of a pipeline's reply, besides its message."""

    action: str
    ranking: list[str] | None = None
    """The best items, offered or not. None for a class or a service, which has no such list."""
    n_listed: int | None = None
    """How many items a class or a service listed."""
    has_stand_in_items: bool = False
    has_stand_in_text: bool = False


class ModularSystem:
    """A saved pipeline of built-in modules, as a system with `reply(messages)`."""

    def __init__(self, saved: SavedPipeline, spec: PipelineSpec, depth: int) -> None:
        """Set up the system. Each reply comes with a ranking of `depth` items."""
        self.saved, self.spec, self._depth = saved, spec, depth

    def reply(self, messages: interfaces.Conversation) -> dict[str, Any]:
        from crs_assets.conversation.pipeline.offers import Ranking
        from crs_assets.conversation.pipeline.turns import TurnTaker

        # A model's readings are cached for each saved pipeline, and repeats must not share them.
        saved = copy(self.saved)
        saved.knowledge = self.saved.knowledge
        taker = TurnTaker(saved, self.spec, {}, interfaces.checked(messages), is_measured=True)
        turn = deque(taker.final_turns(), maxlen=1)[0]
        best = taker.ranking(self._depth) if self._depth else Ranking([])
        response = Response(
            turn.action,
            list(dict.fromkeys([*turn.message["items"], *best.items]))[: self._depth],
            has_stand_in_items=turn.has_stand_in_items or best.is_stand_in,
            has_stand_in_text=turn.has_stand_in_text,
        )
        return {**turn.message, "text": turn.text, "response": response}


@dataclass(frozen=True)
class MeasuredPipeline:
    """A pipeline that a study measures. It is given messages, and never a target."""

    speaker: Speaker
    catalog: Catalog
    finder: TitleFinder

    def reply_in(self, talk: Conversation) -> Response:
        """Add the pipeline's reply to a conversation, with the `items` that it offers."""
        if isinstance(self.speaker.instance, ModularSystem):
            response: Response = talk.system_replies(self.speaker).pop("response")
            return response
        said = own_reply(talk, self.speaker, self.catalog, self.finder)
        return Response(said.action, n_listed=said.n_listed)

    @property
    def writer(self) -> Writer | None:
        """The pipeline's trained generator, or None if it has none."""
        if not isinstance(system := self.speaker.instance, ModularSystem):
            return None
        is_trained = system.saved.manifest.is_trained_generator(key := system.spec.generator)
        return system.saved.get(trained_generator(key)) if is_trained else None


class _InCases(SavedPipeline):
    """A saved pipeline whose modules ask their models through the current case's caller."""

    def get(self, need: Need[Value]) -> Value:
        value: Any = super().get(need)
        if isinstance(need, Live):
            keys = (key for key, model in self.manifest.models.items() if model == need.spec)
            settings = {field.name: getattr(value, field.name) for field in fields(LiveModel)}
            value = ModelInCases(**settings, key=next(keys, ""))
        found: Value = value
        return found


class _Version1InCases(_InCases, Version1Pipeline):
    """The same for a folder that release 0.1.0 saved."""


@dataclass(frozen=True)
class Opened(Need[MeasuredPipeline]):
    """The need for one of the study's pipelines, ready to reply."""

    key: str
    depth: int = 0
    """The length of the ranking that a pipeline of built-in modules gives with each reply."""

    def declare(self, requirements: Requirements) -> None:
        study = requirements.setup
        requirements.add_setting("pipeline", [self.key, TURN_VERSION])
        requirements.add(CATALOG, FINDER)
        if isinstance(spec := study.pipelines[self.key], ClassPipeline):
            requirements.add(spec.speaker())
        elif isinstance(spec, ServicePipeline):
            requirements.add_setting("service", [spec.url, spec.version])
        else:
            models = language_models_of(study, self.key).values()
            requirements.add(Ref(pipelines.name, (self.key,)), *map(Live, models))
            requirements.add(SHIPPED_TAGGER)  # The pipeline's folder does not hold its weights.

    def build(self, inputs: Inputs) -> MeasuredPipeline:
        if isinstance(spec := inputs.setup.pipelines[self.key], ClassPipeline):
            speaker = inputs.get(spec.speaker())
        elif isinstance(spec, ServicePipeline):
            speaker = self._service(spec, inputs)
        else:
            speaker = self._saved(inputs)
        return MeasuredPipeline(speaker, inputs.get(CATALOG), inputs.get(FINDER))

    def _service(self, spec: ServicePipeline, inputs: Inputs) -> Speaker:
        name = hash_of([self.key, spec.url, spec.version])[:32]
        return service_at(spec, inputs.home.journals / "services" / f"{name}.jsonl")

    def _saved(self, inputs: Inputs) -> Speaker:
        """Open the pipeline's folder on the run's machine, so that one local model is loaded."""
        folder = pipeline_folder(inputs.setup, inputs.home, self.key)
        manifest = read_manifest(folder, True, inputs.home)
        reader = _Version1InCases if manifest.version == 1 else _InCases
        saved = reader(folder, manifest, ModelCaller(inputs.machine))
        _require_same_items(self.key, saved.knowledge.catalog, inputs.get(CATALOG))
        if isinstance(spec := manifest.pipeline, ServicePipeline):
            return self._service(spec, inputs)
        if not isinstance(spec, PipelineSpec):
            return speaker_in(saved, spec)
        return Speaker(ModularSystem(saved, spec, self.depth), f"the pipeline '{self.key}'")


def _require_same_items(key: str, own: Catalog, of_the_study: Catalog) -> None:
    """Refuse a folder whose ids mean other items. A few titles may be written differently."""
    others = [item for item in own.ids if of_the_study.title_of.get(item) != own.title(item)]
    unknown = [item for item in others if item not in of_the_study.title_of]
    if unknown or 2 * len(others) > len(own.ids):
        item = (unknown or others)[0]
        raise InputError(
            f"pipelines.{key}: it was saved with another catalogue. There the id {item} is "
            f"'{own.title(item)}', and in this study it is not."
        )


Hold = Callable[..., list[Held]]
"""`hold`, with the journal, the progress and the number of open conversations of one part."""


@dataclass(frozen=True)
class Holding(Need[Hold]):
    """The need for a function that holds the conversations of one pipeline."""

    key: str
    has_a_user: bool = False

    def build(self, inputs: Inputs) -> Hold:
        study = inputs.setup
        models, entries = language_models_of(study, self.key), [study.pipelines[self.key]]
        if self.has_a_user:
            models |= {key: study.models[key] for key in user_models(study)}
            entries.append(study.simulation.user)
        widest = max((model.calls_at_once for model in models.values()), default=0)
        limits = filter(None, (getattr(entry, "cases_at_once", None) for entry in entries))
        at_once = min(limits, default=max(USUALLY_AT_ONCE, _OPEN_FOR_EACH_CALL * widest))
        journal = inputs.unfinished_work()
        return partial(hold, at_once=at_once, journal=journal, progress=inputs.progress)
