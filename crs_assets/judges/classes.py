"""Sets up a judge's class, gives it the texts, and checks what it returns."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from inspect import signature
from numbers import Real
from pathlib import Path
from typing import Any

from crs_assets.core.needs import LOCATE, Derived, FromSetup, Given, Need
from crs_assets.core.progress import Progress
from crs_assets.core.settings.fields import Locate
from crs_assets.core.settings.options import with_paths
from crs_assets.core.settings.plugins import FAILURES, Plugin
from crs_assets.core.storage.files import hash_of_file
from crs_assets.errors import CrsError, InputError, suggestion
from crs_assets.judges.rubric import SHORT_ANSWER, VARIABLES
from crs_assets.judges.section import JudgeSpec
from crs_assets.judges.study import JudgedStudy, class_of
from crs_assets.judges.texts import JudgedText, own_replies
from crs_assets.llm.prompt_files import PromptFile
from crs_assets.llm.replies import total_cost
from crs_assets.recommenders.cases import Abandoned, Caller, Case
from crs_assets.recommenders.cases_at_once import ConcurrentCaller
from crs_assets.recommenders.dry_run import DryRun
from crs_assets.recommenders.handles import requiring_replies
from crs_assets.recommenders.uses import handle_on

Result = dict[str, Any]
"""What is known of one text's score, by the columns of `judgements`."""
UNSCORED: Result = {
    **dict.fromkeys(("score", "probabilities", "answer", "remark", "call_key")),
    **{"status": "unscored", "method": "class", "cost": 0.0},
}
_RETURNED_KEYS = ("score", "method", "answer", "remark", "probabilities")
_RUBRIC = "crs_assets.judges.rubric:Rubric"
_FEWEST_AT_ONCE, _CASES_FOR_A_CALL, _BATCH = 128, 4, 512


@dataclass(frozen=True)
class JudgeClass:
    """A judge's class with its constructor's arguments, from which instances are made."""

    spec: JudgeSpec
    plugin: Plugin
    arguments: Mapping[str, Any]
    cases_at_once: int
    """How many texts may await a model together. It is 0 if the judge calls none."""

    def constructed(self) -> Any:
        with self.blamed("cannot be set up"), requiring_replies():
            return class_of(self.plugin)(**self.arguments)

    def results(self, judge: Any, texts: Sequence[JudgedText], progress: Progress) -> list[Result]:
        """Have an instance score the texts. One whose call has failed gets the status `failed`."""
        if hasattr(judge, "score_batch") and not self.spec.uses:
            return self._in_batches(judge, texts, progress)
        at_once = self.cases_at_once
        caller = ConcurrentCaller(at_once, None, progress) if at_once else Caller(None, progress)
        return caller.run([partial(self._result, judge, text) for text in texts])

    def rehearse(self, judge: Any, texts: Sequence[JudgedText], dry_run: DryRun) -> None:
        """Run an instance on the texts, only to count its calls."""

        def error_of(text: JudgedText, case: Case) -> None:
            self._result(judge, text, case)

        dry_run.rehearse([partial(error_of, text) for text in texts])

    @contextmanager
    def blamed(self, failure: str) -> Iterator[None]:
        try:
            yield
        except CrsError:
            raise
        except FAILURES as error:
            raise InputError(f"{self.plugin} {failure}. {self.plugin.describe(error)}") from None

    def _result(self, judge: Any, text: JudgedText, case: Case) -> Result:
        if not own_replies(text.messages):
            return self._read(text, None)
        returned = None
        case.instances.append(judge)
        try:
            with self.blamed(f"failed on dialogue {text.dialogue_id}"):
                returned = judge.score(text.shown)
        except (Abandoned, CrsError):
            if not (case.failure or case.fatal):
                raise
        finally:
            case.instances.pop()
        calls = [step for step in case.steps if step.call_key]
        spent = {"cost": total_cost([step.cost for step in calls])}
        spent |= {"call_key": calls[-1].call_key} if calls else {}  # type: ignore[dict-item]
        if case.failure or case.fatal:
            return UNSCORED | spent | {"status": "failed", "remark": case.failure}
        return self._read(text, returned) | spent

    def _in_batches(
        self, judge: Any, texts: Sequence[JudgedText], progress: Progress
    ) -> list[Result]:
        returned: dict[int, Any] = {}
        places = [place for place, text in enumerate(texts) if own_replies(text.messages)]
        for start in range(0, len(places), _BATCH):
            batch = places[start : start + _BATCH]
            with self.blamed("failed in `score_batch`"):
                scores = list(judge.score_batch([texts[place].shown for place in batch]))
            if len(scores) != len(batch):
                raise InputError(f"{self.plugin} gave {len(scores)} scores to {len(batch)} texts.")
            returned |= zip(batch, scores, strict=True)
            progress(len(returned), len(places), "texts")
        return [self._read(text, returned.get(place)) for place, text in enumerate(texts)]

    def _read(self, text: JudgedText, returned: Any) -> Result:
        if not own_replies(text.messages):
            return UNSCORED | {"remark": "The pipeline never replied."}
        try:
            return read_result(returned, self.spec)
        except ValueError as what:
            problem = f"For dialogue {text.dialogue_id}, {self.plugin} returned {what}"
            raise InputError(problem) from None


def read_result(returned: Any, spec: JudgeSpec) -> Result:
    """Check what `score` has returned: a number, None, or a dictionary. Raises ValueError."""
    given = dict(returned) if isinstance(returned, Mapping) else {"score": returned}
    for key in given.keys() - set(_RETURNED_KEYS):
        raise ValueError(f"the unknown key {key!r}. {suggestion(str(key), _RETURNED_KEYS)}")
    if "score" not in given:
        raise ValueError("a dictionary without `score`.")
    score, shares = given.pop("score"), given.pop("probabilities", None)
    if getattr(score, "ndim", None) == 0:  # NumPy's or torch's.
        score = score.item()
    if not isinstance(score, Real | None):
        raise ValueError(f"{repr(score)[:40]}. A score is a number, or None if there is none.")
    if shares is not None and not (
        isinstance(shares, list) and all(isinstance(p, Real) for p in shares)
    ):
        raise ValueError("`probabilities` that are no list of numbers.")
    result = UNSCORED | {key: str(value) for key, value in given.items() if value is not None}
    result["probabilities"] = shares and list(map(float, shares))
    if score is None or math.isnan(score):
        return result | {"remark": result["remark"] or "The judge gave no score."}
    low, high = spec.scale
    if not low - 1e-9 <= float(score) <= high + 1e-9:
        raise ValueError(f"{float(score):g}, which is outside its `scale`, {low} to {high}.")
    return result | {"score": float(score), "status": "scored"}


def judge_class(study: JudgedStudy, key: str) -> Need[JudgeClass]:
    """The need for a judge's class. A `model` with a rubric is the class `Rubric`."""
    spec, models = study.judges[key], study.models_of_judge(key)
    plugin, uses = spec.plugin or Plugin.find(_RUBRIC, Path()), spec.uses
    facts = {name: getattr(spec, name) for name in ("options", "level", "scale", "probabilities")}
    facts["class"] = plugin
    if plugin.is_built_in:
        facts["version"] = class_of(plugin).version
    if spec.model and spec.rubric:
        facts["rubric"], uses = hash_of_file(spec.rubric), {"llm": spec.model}
    live: list[Any] = [study.models[model] for model in models]
    widest = max((model.calls_at_once for model in live), default=0)
    at_once = widest and (spec.cases_at_once or max(_FEWEST_AT_ONCE, _CASES_FOR_A_CALL * widest))
    given = Given("judge", (spec, plugin, list(uses), at_once), facts)
    handles = (
        handle_on(as_asked_by(study, key), used, argument) for argument, used in uses.items()
    )
    return Derived(_with_arguments, given, LOCATE, *handles)


def as_asked_by(study: JudgedStudy, key: str) -> JudgedStudy:
    """Copy a study with a judge's model held to a short answer, unless it is to give reasons."""
    spec = study.judges[key]
    if not (spec.model and spec.rubric):
        return study
    if PromptFile.read(spec.rubric, VARIABLES[spec.level]).answer_after:
        return study
    brief = study.models[spec.model].model_copy(update={"max_tokens": SHORT_ANSWER})
    return study.model_copy(update={"models": study.models | {spec.model: brief}})


def class_of_judge(key: str) -> Need[JudgeClass]:
    return FromSetup(judge_class, (key,))


def _with_arguments(
    given: tuple[JudgeSpec, Plugin, list[str], int], locate: Locate, *handles: Any
) -> JudgeClass:
    spec, plugin, names, at_once = given
    offers: dict[str, Any] = {"level": spec.level, "scale": spec.scale}
    if spec.rubric:
        offers |= {"prompt": str(spec.rubric), "probabilities": spec.probabilities}
    asked = signature(class_of(plugin)).parameters
    arguments = {name: value for name, value in offers.items() if name in asked}
    arguments |= with_paths(spec.options, locate) | dict(zip(names, handles, strict=True))
    return JudgeClass(spec, plugin, arguments, at_once)
