"""What is wrong in a study's `baselines` section, beyond the shape of its values."""

from collections.abc import Iterator
from typing import Any

from crs_assets.errors import suggestion
from crs_assets.recommenders.trainable.recbole.models import recbole_models
from crs_assets.settings.document import Location
from crs_assets.study.baselines import FitSpec, Range, RecBoleSpec, baseline_names, family_of
from crs_assets.study.study import Study

# RecBole would take Adam in place of any other.
_LEARNERS = ("adam", "adamw", "sgd", "adagrad", "rmsprop", "sparse_adam")
_COUNTS = ("epochs", "stopping_step", "train_batch_size")


def broken_baselines(study: Study) -> Iterator[tuple[Location, str]]:
    known = [name for name in baseline_names() if name != "popularity"]
    for name in ("ease", *study.baselines.of_recbole):
        if name not in known:
            problem = f"no baseline with settings has this name. {suggestion(name.lower(), known)}"
            yield ("baselines", name), problem
            continue
        spec = study.baselines.of(name)
        for location, values in _given_values(spec):
            if fault := _fault_in(name, str(location[-1]), values):
                yield ("baselines", name, *location), fault
        if spec.checkpoint and not spec.checkpoint.path and not _has_pinned_split(study, name):
            problem = "the archive's checkpoints fit only the archive's split. Remove this key."
            yield ("baselines", name, "checkpoint"), problem


def _given_values(spec: FitSpec) -> Iterator[tuple[Location, list[Any]]]:
    for key, value in spec.settings.items() if isinstance(spec, RecBoleSpec) else ():
        yield ("settings", key), [value]
    for key, space in spec.tune.search.items() if spec.tune else ():
        yield (
            ("tune", "search", key),
            [space.low, space.high] if isinstance(space, Range) else space,
        )


def _fault_in(name: str, key: str, values: list[Any]) -> str | None:
    keys = recbole_models()[name].setting_names if family_of(name) else ["regularization"]
    if key not in keys:
        return f"{name} has no such setting. {suggestion(key, keys)}"
    for value in values:
        if key == "learner" and value not in _LEARNERS:
            return f"'{value}' is not known. {suggestion(str(value), _LEARNERS)}"
        if key in _COUNTS and not (type(value) is int and value >= 1):
            return "must be a whole number of at least 1."
        if key == "regularization" and not (isinstance(value, int | float) and value > 0):
            return "must be a number above 0."
    return None


def _has_pinned_split(study: Study, name: str) -> bool:
    files = study.atomic_files(family_of(name) or "")
    return bool(files) and not any(file.path for file in files)
