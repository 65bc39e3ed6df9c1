"""The checks that span several sections of a study file."""

from crs_assets.core.needs import Requirements
from crs_assets.core.settings.document import Location
from crs_assets.errors import suggestion
from crs_assets.study.components.ranker import Problems
from crs_assets.study.study import FOR_TEST_CASES, Study
from crs_assets.study.uses import UsesOthers


def problems_of(study: Study) -> Problems:
    """Yield a study's problems. Only the first is reported, so a check may rely on earlier ones."""
    if study.has_cases and not study.models:
        is_written = "models" in study.model_fields_set
        yield (
            ("models",),
            "needs at least one entry." if is_written else "this key is required. Add it.",
        )
    yield from _broken_references(study)
    if study.list_length > study.evaluation.depth:
        yield ("list_length",), "only `protocol: next-turn` scores more than ten titles."
    yield from study.problems_before_models()
    yield from _broken_uses(study)
    for key, model in study.models.items():
        yield from model.problems(key, study)
        if model.seeds and (reason := model.why_deterministic(study)):
            yield ("models", key, "seeds"), f"remove this key, since {reason}."
    if (most := max(study.cutoffs, default=0)) > study.evaluation.depth:
        yield ("cutoffs",), f"{most} is too many: only `protocol: next-turn` scores more than ten."
    yield from _broken_protocol(study)
    for trainable in map(study.trainable, study.baseline_names):
        if reason := trainable.unfit_for(study.dataset):
            yield ("dataset",), reason
    yield from _broken_checkpoints(study)
    yield from study.problems_after_models()


def unknown_key(location: Location, name: str | None, section: str, study: Study) -> Problems:
    if name and name not in (known := getattr(study, section)):
        yield location, f"'{name}' is not among the {section}. {suggestion(name, known)}"


def needs_whole_dialogues(subject: str, study: Study) -> Problems:
    if not study.fits_on_test_users:
        cure = "Remove it, or extend `redial_turns` or `requests`."
        key = study.generated_cases.key if study.generated_cases else "protocol"
        yield (key,), f"{subject} whole dialogues. {cure}"


def _broken_references(study: Study) -> Problems:
    for key, model in study.models.items():
        for pool in model.pools or []:
            yield from unknown_key(("models", key, "pools"), pool, "pools", study)
    if study.stability:
        yield from unknown_key(("stability", "pool"), study.stability.pool, "pools", study)
    for key in study.stability_models:
        yield from unknown_key(("stability", "models"), key, "models", study)
        if not study.models[key].is_language_model:
            yield ("stability", "models"), f"'{key}' has no temperature. Take it out of this list."
    if test := study.significance:
        yield from unknown_key(("significance", "baseline"), test.baseline, "models", study)
        yield from unknown_key(("significance", "pool"), test.pool, "pools", study)
        listed = study.models[test.baseline].pools
        if listed is not None and test.pool not in listed:
            yield ("significance", "pool"), f"add '{test.pool}' to the pools of '{test.baseline}'."


def _broken_uses(study: Study) -> Problems:
    for section in ("models", "pools"):
        for key, entry in getattr(study, section).items():
            if isinstance(entry, UsesOthers):
                problems = entry.problems_with_uses(study)
                yield from (((section, key, *place), problem) for place, problem in problems)


def _broken_protocol(study: Study) -> Problems:
    for_test_cases = [key for key in FOR_TEST_CASES if getattr(study, key)]
    if study.evaluate_on == "validation":
        if getattr(study.dataset, "split", None):
            yield ("dataset", "split"), "its rows hold validation targets. Remove this key."
        for key in for_test_cases:
            yield (key,), "it is for test cases, and not for `evaluate_on: validation`. Remove it."
    if study.also_learn_from and not study.learns_from_turns:
        needed = "`protocol: next-turn`, and training rows that come from the dialogues"
        yield ("also_learn_from",), f"it needs {needed}. Remove it."
    if study.prompts:
        yield from needs_whole_dialogues("`prompts` is for", study)
    if study.published and study.published.protocol == "whole-dialogue":
        yield from needs_whole_dialogues("`published` is for", study)
    for key in _for_turns(study) if study.generated_cases or not study.is_by_turn else ():
        yield (key,), "it is for a dataset's own cases under `protocol: next-turn`. Remove it."
    if not study.fits_on_test_users:
        yield from _unable_to_serve_new_users(study)
    if (only := study.dataset.only_protocol) and only[0] != study.protocol:
        yield ("protocol",), f"{only[1]}, so it needs `{only[0]}`."


def _for_turns(study: Study) -> list[str]:
    """List the study's keys that have a meaning only for next turns."""
    keys = [key for key in ("archived_cases", "matching") if getattr(study, key)]
    is_of_turns = study.published and study.published.protocol == "next-turn"
    return [*keys, "published"] if is_of_turns else keys


def _unable_to_serve_new_users(study: Study) -> Problems:
    entries = [
        *((("models", key), study.any_cell(key)) for key in study.models),
        *((("pools", key), pool) for key, pool in study.pools.items()),
    ]
    problem = "serves only users that it was fitted on, and here no test user is."
    cure = "Use one that reads a history, such as ease, itemknn or sasrec."
    for location, need in entries:
        for trainable in study.trainables_of(need):
            if not trainable.serves_new_users:
                yield location, f"{trainable.kind} {problem} {cure}"


def _broken_checkpoints(study: Study) -> Problems:
    for name, spec in study.baselines.items():
        if not spec.checkpoint:
            continue
        location, is_used = ("baselines", name, "checkpoint"), name in study.baseline_names
        if is_used and not (study.fits_on_test_users or spec.checkpoint.name.endswith(".npz")):
            yield location, "it may have been fitted on test users. Remove this key."
        refs = Requirements(study).add(spec).refs
        families = (ref.part[0] for ref in refs if ref.asset == "atomic_files")
        files = [file for family in families for file in study.atomic_files(family)]
        if not spec.checkpoint.path and (not files or any(file.path for file in files)):
            problem = "the archive's checkpoints fit only the archive's split. Remove this key."
            yield location, problem
