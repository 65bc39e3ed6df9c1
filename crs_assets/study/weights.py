"""Decides which weights each model and pool of a study uses, and so which of them share weights."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from crs_assets.core.settings.fields import invalid_at
from crs_assets.study.baseline_settings import UsesBaseline
from crs_assets.study.components.component import Component
from crs_assets.study.components.trainable import Trainable
from crs_assets.study.setup import Setup
from crs_assets.study.variants import Variant

Entry = TypeVar("Entry", bound=Component)
_OF_TRAINING = ("class", "options", "uses", "tune", "encoder")
"""The keys of a model that can change what its class learns."""


def with_weights_named(
    study: Setup, variants: Mapping[str, Variant], written: dict[str, Any], context: Any
) -> dict[str, Any]:
    """Return the study's `models`, `pools` and `baselines`, with all that must be fitted in them.

    `written` is the section `baselines` before validation. Variants come last, so that a further
    value in a sweep renames the weights of no other entry.
    """
    baselines, earlier = dict(study.baselines), list[Component]()
    sections: dict[str, Any] = {"models": dict(study.models), "pools": dict(study.pools)}
    places = [(section, key) for section, entries in sections.items() for key in entries]
    owners = dict[str, str | None]()
    for section, key in sorted(places, key=lambda at: at[0] == "models" and at[1] in variants):
        entry, variant = sections[section][key], variants.get(key) if section == "models" else None
        try:
            if isinstance(entry, UsesBaseline):
                entry = entry.with_settings_applied(written, baselines, context)
            elif variant:
                entry = _variant_with_weights(entry, variant, baselines, owners)
            else:
                entry = entry.with_weights(key, earlier, baselines)
        except ValidationError as invalid:
            first = invalid.errors()[0]
            raise invalid_at((section, key, *first["loc"]), first["msg"]) from None
        sections[section][key] = entry
        earlier.append(entry)
    return sections | {"baselines": baselines}


def _variant_with_weights(
    entry: Entry, variant: Variant, baselines: dict[str, Trainable], owners: dict[str, str | None]
) -> Entry:
    """Give a class's variant the weights of an equal model, or else weights of its own.

    `owners` has the sweep for which each entry of `baselines` was added. Two sweeps share nothing,
    since a value that is added to one would then move the other's weights.
    """
    unrelated = (each.setting for each in variant.values if each.path[0] not in _OF_TRAINING)
    extended = dict(baselines)
    entry = entry.with_weights(variant.without(*unrelated).key, [], extended)
    for name in extended.keys() - baselines.keys():
        for other, fitted in baselines.items():
            may_share = owners.get(other, variant.parent) == variant.parent
            if may_share and dict(fitted) == dict(extended[name]):
                return entry.model_copy(update={"weights": other})
        baselines[name], owners[name] = extended[name], variant.parent
    return entry
