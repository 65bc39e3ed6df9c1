"""`extends`: one study file laid over another."""

from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any

from crs_assets.core.settings.document import Document, Location
from crs_assets.errors import suggestion
from crs_assets.study.study import FOR_TEST_CASES, Data, Study
from crs_assets.study.subjects import shorthand_keys

_NOT_INHERITED = ("name", "label", "bundle")
_KIND_KEYS = ("backend", "format", "retriever")
_RANKING_KEYS = {"prompt", "decoding", "consensus", *shorthand_keys()}


def extend(parent: Document, child: Document, kind: type[Study]) -> Document:
    """Merge a study into its parent: mappings merge by key, null removes, other values replace."""
    inherited = {key: value for key, value in parent.data.items() if key not in _NOT_INHERITED}
    removals = {place for place in _nulls(child.data) if _is_in(inherited, place)}
    unscored = _drop_archived_data(inherited, child.data)
    models, pools = _drop_checkpoints(inherited, child.data)
    models |= unscored
    for name in _overruled_checkpoints(inherited, child.data):
        problem = "it inherits a checkpoint, so nothing would be trained. Add `checkpoint: null`."
        raise child.error(("baselines", name), problem)
    ranked = {k for k, m in as_mapping(inherited.get("models")).items() if _ranks(as_mapping(m))}
    pools |= removed_keys(child.data, "pools")
    models |= removed_keys(child.data, "models")
    models |= kind.drop_unusable_models(inherited, child.data, pools)
    _drop_references(inherited, models, pools)
    kind.drop_references(inherited, child.data, models, pools)
    data = _merge(inherited, child.data, (), child, removals)
    ranked -= kind.models_that_still_rank(data)
    _drop_ranking_keys(data, ranked, as_mapping(child.data.get("models")))
    places = {key: place for key, place in parent.places.items() if _is_in(data, key)}
    return Document(child.path, data, places | child.places)


def _drop_archived_data(inherited: Data, changes: Data) -> set[str]:
    """Drop an archive's split, prompts and answers if the child's cases differ from its own.

    Return the keys of the models that are dropped.
    """
    dataset, before = as_mapping(changes.get("dataset")), as_mapping(inherited.get("dataset"))
    is_by_turn = changes.get("protocol", inherited.get("protocol")) == "next-turn"
    if _turns_to_validation(inherited, changes) or (is_by_turn and dataset.get("train_dialogues")):
        before.pop("split", None)
    if not _turns_to_validation(inherited, changes):
        return set()
    for key in FOR_TEST_CASES:
        inherited.pop(key, None)
    return drop_dependents(inherited, changes, "models", "backend", {"archive", "he2023"})


def _ranks(model: Data) -> bool:
    return bool(model.get("pools") != [])


def _drop_ranking_keys(data: Data, ranked: set[str], changes: Data) -> None:
    """Drop the inherited ranking keys of each model that no longer ranks."""
    models = as_mapping(data.get("models"))
    for key in ranked:
        if not _ranks(model := as_mapping(models.get(key))) and "adapter" not in model:
            dropped = _RANKING_KEYS - as_mapping(changes.get(key)).keys()
            models[key] = {name: value for name, value in model.items() if name not in dropped}


def _nulls(data: Data, location: Location = ()) -> Iterator[Location]:
    for key, value in data.items():
        if value is None:
            yield (*location, key)
        yield from _nulls(as_mapping(value), (*location, key))


def _merge(
    inherited: Data, changes: Data, location: Location, document: Document, removals: set[Location]
) -> Data:
    """Merge two mappings. What `removals` names may be gone already, with what it depended on."""
    inherited = _what_carries_over(inherited, changes)
    merged = dict(inherited)
    for key, value in changes.items():
        if isinstance(value, dict):
            inner = as_mapping(inherited.get(key))
            merged[key] = _merge(inner, value, (*location, key), document, removals)
        elif (*location, key) in removals:
            merged.pop(key, None)
        elif value is None and location in {("models",), ("pools",)}:
            hint = suggestion(key, inherited) if inherited else "Write `{}` for no settings."
            raise document.error((*location, key), f"there is no such entry to remove. {hint}")
        else:
            merged[key] = value
    return merged


def _what_carries_over(inherited: Data, changes: Data) -> Data:
    """Drop the inherited settings that mean nothing to a new backend, format or retriever."""
    kinds = (key for key in _KIND_KEYS if key in inherited)
    if all(changes.get(key, inherited[key]) == inherited[key] for key in kinds):
        return inherited
    is_shortlist = changes.get("retriever") not in (None, "catalog")
    general = ("size",) if is_shortlist else ("pools", *shorthand_keys())
    return {key: inherited[key] for key in general if key in inherited}


def _is_in(data: Any, location: Location) -> bool:
    try:
        reduce(getitem, location, data)
    except (LookupError, TypeError):
        return False
    return True


def removed_keys(child: Data, section: str) -> set[str]:
    """Give the keys that a study sets to null in one section."""
    return {key for key, value in as_mapping(child.get(section)).items() if value is None}


def _drop_references(inherited: Data, models: set[str], pools: set[str]) -> None:
    """Remove what the parent says about the models and pools that the child removes."""
    for name in ("stability", "significance"):
        section = as_mapping(inherited.get(name))
        if str(section.get("pool")) in pools or str(section.get("baseline")) in models:
            del inherited[name]
    drop_listed(as_mapping(inherited.get("stability")), "models", models)
    for model in as_mapping(inherited.get("models")).values():
        drop_listed(as_mapping(model), "pools", pools)


def drop_listed(section: Data, key: str, removed: set[str]) -> None:
    """Take the `removed` names out of the list under one key of a section."""
    if isinstance(section.get(key), list):
        section[key] = [name for name in section[key] if str(name) not in removed]


_DECIDING_KEYS = ("format", "catalog", "dialogues")


def _drop_checkpoints(inherited: Data, changes: Data) -> tuple[set[str], set[str]]:
    """Drop the inherited checkpoints if the child changes the data that they were fitted on.

    The models and pools that use them go too, or they would train for hours unasked. Return the
    keys of those models, and of those pools.
    """
    datasets = as_mapping(inherited.get("dataset")), as_mapping(changes.get("dataset"))
    if not (_has_new_data(*datasets) or _turns_to_validation(inherited, changes)):
        return set(), set()
    restored = {
        name
        for name, spec in as_mapping(inherited.get("baselines")).items()
        if as_mapping(spec).pop("checkpoint", None)
        and name not in as_mapping(changes.get("baselines"))
    }
    return (
        drop_dependents(inherited, changes, "models", "model", restored),
        drop_dependents(inherited, changes, "pools", "retriever", restored),
    )


def _turns_to_validation(inherited: Data, changes: Data) -> bool:
    return bool(changes.get("evaluate_on") == "validation" != inherited.get("evaluate_on"))


def as_mapping(value: Any) -> Data:
    return value if isinstance(value, dict) else {}


def _overruled_checkpoints(inherited: Data, changes: Data) -> list[str]:
    """List the baselines to which the child gives training settings that a checkpoint overrides."""
    before = as_mapping(inherited.get("baselines"))
    return [
        name
        for name, spec in as_mapping(changes.get("baselines")).items()
        if as_mapping(before.get(name)).get("checkpoint")
        and as_mapping(spec).keys() & {"settings", "seed", "minutes", "regularization"}
        and "checkpoint" not in spec
    ]


def _has_new_data(inherited: Data, changes: Data) -> bool:
    """Whether the child gives the dataset other files.

    If it replaces the training rows of a split, the split's other files are dropped from
    `inherited`.
    """
    split, new_split = as_mapping(inherited.get("split")), as_mapping(changes.get("split"))
    changed = {key for key, value in new_split.items() if value != split.get(key)}
    if "interactions" in changed:
        for key in ("validation", "test", "sequences"):
            split.pop(key, None)
    changed |= {
        key for key in _DECIDING_KEYS & changes.keys() if changes[key] != inherited.get(key)
    }
    return bool(changed or (split and changes.get("split", {}) is None))


def drop_dependents(
    inherited: Data, changes: Data, section: str, key: str, names: set[str]
) -> set[str]:
    """Delete a section's inherited entries whose `key` is among `names`, and return their keys.

    An entry that the child writes too is kept.
    """
    entries = as_mapping(inherited.get(section))
    dropped = {name for name, entry in entries.items() if str(as_mapping(entry).get(key)) in names}
    dropped -= as_mapping(changes.get(section)).keys()
    for name in dropped:
        del entries[name]
    return dropped
