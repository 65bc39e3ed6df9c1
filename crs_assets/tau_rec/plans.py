"""Counts the calls of tau-rec's agents and person, for `crs plan`."""

from crs_assets.core.builder import Builder
from crs_assets.core.storage.store import Part
from crs_assets.errors import InputError
from crs_assets.llm.asking import Plan
from crs_assets.recommenders.conversations import rehearse
from crs_assets.recommenders.dry_run import DryRun
from crs_assets.recommenders.rehearsals import Rehearsal
from crs_assets.recommenders.speakers import OwnSpeaker
from crs_assets.tau_rec.steps import BENCHMARK, tau_messages, trials_of
from crs_assets.tau_rec.study import TauRecStudy

_METHOD = (
    "Trials are counted by holding them without a model. Where the ledger lacks a reply, they get "
    "one from another trial, or else a made-up one. On made-up replies, an agent takes all its "
    "steps and reads no search result, so real prompts can be several times as long. Run a few "
    "tasks first, with `limit: 5`, for a better count."
)


def _speakers(study: TauRecStudy, part: Part) -> dict[str, OwnSpeaker]:
    assert study.tau_rec
    return {part[0]: study.agents[part[0]], "the person": study.tau_rec.person}


def _rehearse(builder: Builder, part: Part, plan: Plan, case: int | None) -> DryRun:
    study = TauRecStudy.of(builder.study)
    spec, chosen = study.tau_rec, study.task_indexes
    assert spec
    if case is not None and case not in chosen:
        raise InputError(f"--show-prompt: the cases are {', '.join(map(str, chosen))}.")
    dry_run = DryRun(plan, None, [film["title"] for film in builder.get(BENCHMARK).films.all])
    trials = dry_run.constructed(lambda: builder.get(trials_of(study, part[0])))
    cases, repeats = (chosen, spec.repeats) if case is None else ([case], 1)
    rehearse(trials.hold, cases, dry_run, repeats=repeats, seed=spec.seed)
    return dry_run


REHEARSAL = Rehearsal(tau_messages, _speakers, _rehearse, _METHOD)
