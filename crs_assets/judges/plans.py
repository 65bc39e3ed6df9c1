"""Counts the calls that the judges would make, by running them without buying a reply."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

from crs_assets.columns import LIST_LENGTH
from crs_assets.conversation.replies import REPLY_CASES
from crs_assets.conversation.simulation import STARTS
from crs_assets.core.builder import Builder
from crs_assets.core.preview import Preview
from crs_assets.core.settings.plugins import Plugin
from crs_assets.core.step import Node
from crs_assets.core.storage.store import Part
from crs_assets.errors import Skipped
from crs_assets.judges.classes import as_asked_by, class_of_judge
from crs_assets.judges.scoring import judgements, texts_of
from crs_assets.judges.study import JudgedStudy, is_trained
from crs_assets.judges.texts import JudgedText, message, replies_to_judge
from crs_assets.llm.asking import CallEstimate, Plan
from crs_assets.recommenders.dry_run import DryRun
from crs_assets.study.components.ranker import Cell

ABOUT_STAND_INS = (
    "What a pipeline has not said yet is counted with stand-in texts, as if no conversation ended "
    "early and no two were alike."
)
_WISH = "No, not those. I would like something from another decade, and a little less dark."
_TITLES = ["The Name of a Title (1999)"] * LIST_LENGTH
_OFFER = f"You might enjoy one of these: {', '.join(_TITLES)}."


@dataclass(frozen=True)
class PlannedJudge:
    """One judge's calls on one pipeline."""

    models: str
    judge: str
    pipeline: str
    estimate: CallEstimate
    warnings: list[str]
    has_stand_ins: bool


def judgements_to_make(builder: Builder, wanted: Collection[Node]) -> list[Part]:
    """List the wanted parts of `judgements` that are stale, and whose judge calls a model."""
    return [
        part
        for part in builder.graph.parts(judgements)
        if (judgements, part) in wanted
        and JudgedStudy.of(builder.study).models_of_judge(part[0])
        and not builder.fresh(judgements, part)
        and not builder.migration.has(judgements, part)
    ]


def own_classes_to_run(builder: Builder, wanted: Collection[Node]) -> Iterator[tuple[str, Plugin]]:
    """Yield the class of each of the user's own judges that a run would call, with its key."""
    for part in builder.graph.parts(judgements):
        plugin = JudgedStudy.of(builder.study).judges[part[0]].plugin
        is_due = (judgements, part) in wanted and not builder.fresh(judgements, part)
        if is_due and plugin and not plugin.is_built_in:
            yield f"judges.{part[0]}", plugin


def cells_of_judges(builder: Builder, wanted: Collection[Node]) -> list[Cell]:
    """A cell of each model that a judge will call, with the settings under which it does."""
    study = JudgedStudy.of(builder.study)
    keys = dict.fromkeys(key for key, _ in judgements_to_make(builder, wanted))
    return [
        as_asked_by(study, k).any_cell(model) for k in keys for model in study.models_of_judge(k)
    ]


def planned_judges(preview: Preview, wanted: Collection[Node]) -> Iterator[PlannedJudge]:
    study, counted = JudgedStudy.of(preview.study), set[str]()
    for part in judgements_to_make(preview, wanted):
        plan = Plan(counted, is_new=False)
        try:
            texts, has_stand_ins = likely_texts(preview, part)
            dry_run = rehearsed(preview, part[0], texts, plan)
            estimate = dry_run.estimate() if dry_run else CallEstimate(cost=None)
        except Skipped as reason:
            estimate, has_stand_ins = CallEstimate(), False
            plan.warnings.append(f"A run skips it. {reason}")
        if estimate.too_long:
            plan.warnings.append("Some of its prompts are too long for the model's context.")
        models = ", ".join(study.models_of_judge(part[0]))
        yield PlannedJudge(models, part[0], part[1], estimate, plan.warnings, has_stand_ins)


def prompts_of_judges(
    preview: Preview, wanted: Collection[Node], number: int
) -> Iterator[dict[str, Any]]:
    """Yield what each judge would ask about one text of each pipeline."""
    study = JudgedStudy.of(preview.study)
    for key, pipeline in preview.graph.parts(judgements):
        if (judgements, (key, pipeline)) in wanted and study.models_of_judge(key):
            texts = likely_texts(preview, (key, pipeline))[0][number : number + 1]
            dry_run = rehearsed(preview, key, texts, Plan(set(), is_new=False))
            keys = {"model": key, "pool": pipeline, "case_index": number}
            for asked in dry_run.questions if dry_run else ():
                yield keys | {"step": asked.step, "messages": asked.prompt}


def rehearsed(builder: Builder, key: str, texts: list[JudgedText], plan: Plan) -> DryRun | None:
    """Run a judge on some texts for its calls. One that must be trained first cannot be."""
    need = class_of_judge(key)
    inputs = map(builder.graph.node, builder.graph.requirements(need).refs)
    if is_trained(builder.study.judges[key]) or not all(builder.fresh(*node) for node in inputs):
        plan.warnings.append("Its calls follow on a training, so only `budget` limits them.")
        return None
    kind = builder.get(need)
    dry_run = DryRun(plan, None, [], made_up_text=str(kind.spec.scale[0]))
    kind.rehearse(dry_run.constructed(kind.constructed), texts, dry_run)
    return dry_run


def likely_texts(preview: Preview, part: Part) -> tuple[list[JudgedText], bool]:
    """Give a part's texts, or stand-ins if they are not there yet, and say which it is."""
    study, graph = JudgedStudy.of(preview.study), preview.graph
    inputs = [graph.node(ref) for ref in graph.requirements(texts_of(study, part)).refs]
    preview.prepare((judgements, part), lambda node: node[0].stage == "data")
    if all(preview.fresh(*node) for node in inputs):
        return preview.get(texts_of(study, part)), False
    texts = _stand_ins(preview, study, part)
    return [_made_distinct(text, number) for number, text in enumerate(texts)], True


def _stand_ins(builder: Builder, study: JudgedStudy, part: Part) -> list[JudgedText]:
    if study.judges[part[0]].level == "reply":
        cases = builder.get(REPLY_CASES)
        return replies_to_judge(part[1], cases, [_OFFER] * len(cases))
    assert study.simulation
    rounds = [message("user", _WISH), message("assistant", _OFFER)] * study.simulation.rounds
    texts = []
    for start in builder.get(STARTS):
        context = [message(said["role"], said["content"], True) for said in start.context]
        texts.append(JudgedText(part[1], start.unit, start.case_index, [*context, *rounds]))
    return texts * study.simulation.repeats


def _made_distinct(text: JudgedText, number: int) -> JudgedText:
    """Keep stand-ins from being counted as one call."""
    *earlier, last = text.messages
    marked = last | {"content": f"{last['content']} {text.pipeline} {number}"}
    return replace(text, messages=[*earlier, marked])
