"""A study with `judges`: what each of them grades, and the checks that it can."""

from collections.abc import Iterator
from dataclasses import dataclass
from inspect import Parameter, signature
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from crs_assets.conversation.study import ConversationStudy
from crs_assets.core.needs import Need
from crs_assets.core.settings.fields import Key, told_apart
from crs_assets.core.settings.plugins import Plugin
from crs_assets.core.step import Partitioning
from crs_assets.core.storage.store import Part
from crs_assets.errors import InputError, suggestion
from crs_assets.judges.arena import PUBLISHED, CrsArena
from crs_assets.judges.aspects import ASPECTS
from crs_assets.judges.section import JudgeSpec
from crs_assets.study.components.ranker import Problems
from crs_assets.study.inheritance import as_mapping, drop_listed, removed_keys
from crs_assets.study.partitionings import only_if
from crs_assets.study.study import Data

ARENA = "crsarena"
"""What stands for the pipeline in a part of `judgements` that has CRSArena-Eval's nine systems."""
_FOR_RANKING = ("pipelines", "simulation", "stability", "significance", "requests", "adapters")


class JudgedStudy(ConversationStudy):
    """A study whose judges grade its pipelines, or are tested on CRSArena-Eval."""

    keys_listed_before: ClassVar[str] = "significance"

    judges: dict[Key, JudgeSpec] = Field(default={})

    @model_validator(mode="after")
    def _judges_get_their_examples(self) -> Self:
        """Name each judge's training file in its entry, since only named files are fetched."""
        usual = self.dataset.conversations if isinstance(self.dataset, CrsArena) else PUBLISHED
        filled = {
            key: spec.model_copy(update={"learns_from": usual})
            for key, spec in self.judges.items()
            if is_trained(spec) and not spec.learns_from
        }
        return self.model_copy(update={"judges": self.judges | filled}) if filled else self

    @property
    def tests_judges(self) -> bool:
        return isinstance(self.dataset, CrsArena)

    @property
    def labels(self) -> dict[str, dict[str, str]]:
        given = told_apart({key: spec.label for key, spec in self.judges.items()})
        return super().labels | ({"judge": given} if given else {})

    def judged_by(self, key: str) -> list[str]:
        """The pipelines that a judge grades."""
        spec = self.judges[key]
        if self.tests_judges or spec.pipelines is not None:
            return spec.pipelines or [ARENA] * self.tests_judges
        if spec.level == "conversation":
            return self.simulated_pipelines
        return list(self.pipelines) if self.replies.pipelines is None else self.replies.pipelines

    def models_of_judge(self, key: str) -> list[str]:
        """The keys of the language models that a judge may call."""
        named = self.judges[key].used_keys
        used = {*named, *self.keys_used_by(*(self.entries[name] for name in named))}
        return [model for model in self.live_models if model in used]

    @property
    def keys_in_use(self) -> list[str]:
        named = (key for spec in self.judges.values() for key in spec.used_keys)
        keys = [key for key in named if key in self.entries]
        further = self.keys_used_by(*(self.entries[key] for key in keys))
        return list(dict.fromkeys([*super().keys_in_use, *keys, *further]))

    @property
    def other_needs(self) -> list[Need[Any]]:
        named = (key for spec in self.judges.values() for key in spec.uses.values())
        entries: list[Any] = [self.entries.get(k) for k in named if k not in self.live_models]
        searchers = (entry.searcher(None) for entry in filter(None, entries))
        return [*super().other_needs, *filter(None, searchers)]

    def problems_before_models(self) -> Problems:
        yield from _problems_of_a_test(self) if self.tests_judges else ()
        yield from super().problems_before_models()

    def problems_after_models(self) -> Problems:
        yield from super().problems_after_models()
        for key, spec in self.judges.items():
            for place, problem in (*_problems_of_its_kind(self, spec), *_unable(self, key)):
                yield ("judges", key, *filter(None, [place])), problem

    @classmethod
    def drop_references(
        cls, parent: Data, child: Data, lost_models: set[str], lost_pools: set[str]
    ) -> None:
        """Drop the inherited judges that have lost their model, or all that they graded."""
        before = set(as_mapping(parent.get("pipelines")))
        super().drop_references(parent, child, lost_models, lost_pools)
        kept = set(as_mapping(parent.get("pipelines"))) - removed_keys(child, "pipelines")
        has_pipelines = kept or any(as_mapping(child.get("pipelines")).values())
        is_simulated = child.get("simulation", parent.get("simulation")) is not None
        judges = as_mapping(parent.get("judges"))
        for key in judges.keys() - as_mapping(child.get("judges")).keys():
            drop_listed(spec := as_mapping(judges[key]), "pipelines", before - kept)
            used = {str(spec.get("model")), *map(str, as_mapping(spec.get("uses")).values())}
            aspect = ASPECTS.get(str(spec.get("aspect")))
            is_of_replies = spec.get("level", aspect and aspect.level) == "reply"
            has_texts = not before or (has_pipelines and (is_of_replies or is_simulated))
            if used & (lost_models | lost_pools) or not has_texts:
                del judges[key]


@dataclass(frozen=True, eq=False)
class _ByJudged(Partitioning):
    """A part for each judge and each pipeline that it grades."""

    def parts(self, study: JudgedStudy) -> list[Part]:
        return [(key, pipeline) for key in study.judges for pipeline in study.judged_by(key)]


BY_JUDGED = _ByJudged(
    {"judge": lambda study: list(study.judges), "judged": lambda study: [*study.pipelines, ARENA]}
)
IF_JUDGED = only_if(lambda study: study.judges)


def metric_name(key: str) -> str:
    """Write a judge's key as `--metric` is read."""
    return key.lower().replace("-", "_")


def class_of(plugin: Plugin) -> Any:
    return plugin.load_defined(
        lambda value: hasattr(value, "score"), "class with a method `score`,"
    )


def is_trained(spec: JudgeSpec) -> bool:
    try:
        return spec.plugin is not None and hasattr(class_of(spec.plugin), "fit")
    except InputError:
        return False  # The study's checks report this.


def _problems_of_a_test(study: JudgedStudy) -> Problems:
    for key in (key for key in _FOR_RANKING if getattr(study, key, None)):
        yield (key,), "CRSArena-Eval has no catalogue, and only tests judges. Remove this key."
    for key in (key for key in study.models if key not in study.live_models):
        yield ("models", key), "CRSArena-Eval has nothing to rank. Keep only the judges' models."
    if not study.judges:
        yield ("dataset",), "CRSArena-Eval only tests judges. Add `judges`."


def _problems_of_its_kind(study: JudgedStudy, spec: JudgeSpec) -> Iterator[tuple[str, str]]:
    from crs_assets.judges.rubric import VARIABLES
    from crs_assets.llm.prompt_files import PromptFile

    if spec.model and spec.model not in study.live_models:
        yield (
            "model",
            f"'{spec.model}' is no live model. {suggestion(spec.model, study.live_models)}",
        )
    if spec.rubric:
        PromptFile.read(spec.rubric, VARIABLES[spec.level])  # Its errors name the file's own line.
    if spec.scores and not (study.tests_judges and spec.aspect):
        yield "scores", "it is for a run on CRSArena-Eval. Extend `crsarena`, and add `aspect`."
    for key in (key for key in spec.uses.values() if key not in study.live_models):
        entry: Any = study.entries.get(key)
        if not (entry and study.has_cases and entry.searcher(None)):
            hint = suggestion(key, study.entries if study.has_cases else study.live_models)
            yield "uses", f"'{key}' is no live model or recommender of the study. {hint}"
    if spec.plugin:
        yield from _problems_of_a_class(spec, spec.plugin)


def _problems_of_a_class(spec: JudgeSpec, plugin: Plugin) -> Iterator[tuple[str, str]]:
    try:
        made = class_of(plugin)
    except InputError as error:
        yield "class", str(error)
        return
    parameters = signature(made).parameters
    takes_any = any(each.kind is Parameter.VAR_KEYWORD for each in parameters.values())
    for key, given in (("uses", spec.uses), ("options", spec.options)):
        for name in (name for name in given if name not in parameters and not takes_any):
            yield key, f"{plugin} takes no argument `{name}`. {suggestion(name, parameters)}"
    for name in spec.uses.keys() & spec.options.keys():
        yield "uses", f"`options` has `{name}` too. Keep one of them."
    if not is_trained(spec):
        if spec.learns_from:
            yield "learns_from", f"{plugin} has no `fit`. Remove this key."
        return
    for name in (name for name in ("save", "load") if not hasattr(made, name)):
        yield "class", f"it has `fit`, so it needs a method `{name}` too. Add it."
    if not spec.aspect:
        yield "", f"add the `aspect` that it is to learn, one of: {', '.join(ASPECTS)}."
    elif spec.scale != ASPECTS[spec.aspect].scale:
        yield "scale", "a judge that learns has the scale of its labels. Remove this key."


def _unable(study: JudgedStudy, key: str) -> Iterator[tuple[str, str]]:
    """Yield the reasons why a judge would have nothing to grade, or no name as a metric."""
    spec, rivals = study.judges[key], (other for other in study.judges if other != key)
    if metric_name(key) in (*study.metric_columns, *map(metric_name, rivals)):
        yield "", "another metric has this name. Choose another key."
    if study.tests_judges:
        if spec.pipelines is not None:
            yield "pipelines", "CRSArena-Eval has no pipelines. Remove this key."
        if not (spec.aspect or spec.human):
            yield "", f"add the `aspect` whose labels it is tested on: {', '.join(ASPECTS)}."
    elif not study.pipelines:
        yield "", "there is nothing to judge. Add `pipelines`, or extend `crsarena`."
    elif spec.level == "conversation" and not study.simulation:
        yield "", "it grades whole conversations, and there are none. Add `simulation: {}`."
    known = study.simulated_pipelines if spec.level == "conversation" else list(study.pipelines)
    for name in (name for name in spec.pipelines or () if name not in known):
        yield "pipelines", f"'{name}' has no {spec.level} to judge. {suggestion(name, known)}"
