"""Estimates the calls to language models that scoring replies and simulating users would make."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import listed
from crs_assets.columns import LIST_LENGTH
from crs_assets.conversation.pipeline.generators import MOST_NAMED
from crs_assets.conversation.replies import REPLY_CASES, replies, reply_row
from crs_assets.conversation.section import ClassPipeline
from crs_assets.conversation.simulation import SIMULATOR, simulated_turns
from crs_assets.conversation.study import (
    ConversationStudy,
    is_a_service,
    language_models_of,
    live_models_of,
    user_models,
)
from crs_assets.conversation.systems import MeasuredPipeline, Opened
from crs_assets.core.builder import Builder
from crs_assets.core.needs import Need
from crs_assets.core.step import Node, Step
from crs_assets.errors import Skipped
from crs_assets.llm.asking import CallEstimate, Plan
from crs_assets.recommenders.conversations import Speaker, rehearse
from crs_assets.recommenders.dry_run import DryRun
from crs_assets.study.components.assets import CATALOG
from crs_assets.study.study import Study
from crs_assets.text.title_finder import FINDER


@dataclass(frozen=True)
class PlannedTalk:
    """An upper estimate of the calls to one model in a pipeline's replies or simulation."""

    model: str
    pipeline: str
    place: str
    """Which calls these are, in words."""
    estimate: CallEstimate
    warnings: Sequence[str] = ()


def conversations_to_hold(builder: Builder, wanted: Collection[Node]) -> list[Node]:
    """List the wanted parts of `replies` and `simulated_turns` that are stale."""
    nodes = ((s, part) for s in (replies, simulated_turns) for part in builder.graph.parts(s))
    return [node for node in nodes if node in wanted and not builder.fresh(*node)]


def models_called(study: Study, step: Step, pipeline: str) -> list[str]:
    """The keys of the study's models that one part of `replies` or `simulated_turns` calls."""
    study = ConversationStudy.of(study)
    of_the_user = user_models(study) if step is simulated_turns else []
    return list(dict.fromkeys([*of_the_user, *live_models_of(study, pipeline)]))


def is_beyond_the_study(study: Study, step: Step, pipeline: str) -> bool:
    """Whether making a part takes a model's calls, a service or the user's code."""
    study = ConversationStudy.of(study)
    has_own_user = step is simulated_turns and ("simulation", "user") in study.own_speakers
    is_outside = pipeline not in study.modular_pipelines
    return is_outside or has_own_user or bool(models_called(study, step, pipeline))


def is_rehearsed(study: ConversationStudy, key: str) -> bool:
    """Whether a plan runs the pipeline itself. For any other, it takes a typical reply."""
    return isinstance(study.pipelines[key], ClassPipeline) and bool(live_models_of(study, key))


def needs_of_a_plan(study: Study, step: Step, key: str) -> list[Need[Any]]:
    """List what the count of one part's calls is made from. It is empty if none are counted."""
    study = ConversationStudy.of(study)
    own = [Opened(key)] if is_rehearsed(study, key) else []
    if step is replies:
        return [REPLY_CASES, *own] if own else []
    return [SIMULATOR, CATALOG, FINDER, *own] if own or user_models(study) else []


def planned_talks(builder: Builder, wanted: Collection[Node]) -> Iterator[PlannedTalk]:
    """Count the calls of simulated users and of classes, as if no conversation ended early."""
    study = ConversationStudy.of(builder.study)
    for step, (key,) in conversations_to_hold(builder, wanted):
        needs = needs_of_a_plan(study, step, key)
        if not needs or _lacks_an_input(builder, needs):
            continue
        plan = Plan(set(), is_new=True)
        try:
            dry_run = _rehearsed(builder, step, key, plan)
        except Skipped:
            continue
        of_the_user = user_models(study) if step is simulated_turns else []
        of_the_class = live_models_of(study, key) if is_rehearsed(study, key) else []
        for model in dict.fromkeys([*of_the_user, *of_the_class]):
            place = "replies" if step is replies else "simulation"
            place = place if model in of_the_class else "user"
            yield PlannedTalk(
                model, key, f"{place} of {key}", dry_run.estimate(model), plan.warnings
            )


def _lacks_an_input(builder: Builder, needs: Sequence[Need[Any]]) -> bool:
    graph = builder.graph
    return not all(builder.fresh(*graph.node(ref)) for ref in graph.requirements(*needs).refs)


def _rehearsed(builder: Builder, step: Step, key: str, plan: Plan) -> DryRun:
    study, catalog = ConversationStudy.of(builder.study), builder.get(CATALOG)
    dry_run = DryRun(plan, None, catalog.titles)

    def speakers() -> tuple[MeasuredPipeline, Any]:
        others = builder.get(REPLY_CASES) if step is replies else builder.get(SIMULATOR)
        if is_rehearsed(study, key):
            return builder.get(Opened(key)), others
        typical = _TypicalSystem(catalog, getattr(study.pipelines[key], "size", LIST_LENGTH))
        return MeasuredPipeline(Speaker(typical, key), catalog, builder.get(FINDER)), others

    subject, others = dry_run.constructed(speakers)
    if step is replies:
        rehearse(partial(reply_row, subject, others), range(len(others)), dry_run)
    elif spec := study.simulation:
        script = partial(others.script, subject, may_succeed=False)
        rehearse(script, others.starts, dry_run, repeats=spec.repeats, seed=spec.seed)
    return dry_run


@dataclass(frozen=True)
class _TypicalSystem:
    """Stands for a pipeline in a plan, with a reply of the usual length."""

    catalog: Catalog
    size: int

    def reply(self, messages: Any, seed: int) -> dict[str, Any]:
        # The seed keeps alike prompts of two conversations from being counted as one call.
        text = f"You might enjoy {listed(self.catalog.titles[:MOST_NAMED], 'or')}. {seed}"
        return {"text": text, "items": self.catalog.ids[: self.size]}


def uncounted_calls(builder: Builder, wanted: Collection[Node]) -> Iterator[str]:
    """Yield a warning for each pipeline whose calls cannot be counted before it runs."""
    study = ConversationStudy.of(builder.study)
    for step, (key,) in conversations_to_hold(builder, wanted):
        spec, label = study.simulation if step is simulated_turns else None, step.label((key,))
        most = spec.cases * spec.repeats * spec.rounds if spec else study.n_reply_cases
        models = [] if is_rehearsed(study, key) else list(language_models_of(study, key))
        if (needs := needs_of_a_plan(study, step, key)) and _lacks_an_input(builder, needs):
            models = list(dict.fromkeys([*models, *models_called(study, step, key)]))
        if models:
            yield (
                f"{label} calls {', '.join(models)} in up to {most:,} turns. Those calls are not "
                "counted here, but `budget` holds for them."
            )
        if is_a_service(study, key):
            yield (
                f"{label} sends up to {most:,} requests to a service. What that spends is outside "
                "the ledger and `budget`. Its earlier answers are used again, so change its "
                "`version` if it has changed."
            )
