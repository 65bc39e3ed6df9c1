"""`uses`: the models and pools of a study on which a class gets handles."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, Self, TypeGuard

from pydantic import Field, PrivateAttr

from crs_assets.core.settings.fields import Key, invalid_at
from crs_assets.errors import suggestion
from crs_assets.study.components.component import AnyStudy, Component
from crs_assets.study.components.ranker import Problems, RankerSpec

Entries = Mapping[str, Component]
"""A study's models and pools by their keys. Where both have a key, it is the model's."""


class UsesOthers(Component):
    """The key `uses` of a model or a pool that is a class."""

    uses: dict[str, Key] = Field(default={})
    """For some arguments of the constructor, the key of the model or pool that each one gets."""
    _used: tuple[Component, ...] = PrivateAttr(())
    """The entries that the class uses, also through another class."""

    @property
    def live_models(self) -> tuple[RankerSpec, ...]:
        """The language models that the class may call."""
        return tuple(filter(is_live_model, self._used))

    @abstractmethod
    def problems_with_uses(self, study: AnyStudy) -> Problems:
        """Yield what is wrong with `uses`, each with its place within the entry."""

    def with_uses_found(self, entries: Entries) -> Self:
        copy = self.model_copy()
        copy._used = tuple(entries[key] for key in keys_used_by(self, entries))
        return copy


def is_live_model(entry: Any) -> TypeGuard[RankerSpec]:
    """Whether an entry is a language model itself, and not a class that asks one."""
    return (
        isinstance(entry, RankerSpec) and not isinstance(entry, UsesOthers) and entry.calls_a_model
    )


def keys_used_by(entry: Component, entries: Entries) -> list[str]:
    """List the keys of what an entry uses, and of what those use in turn."""
    keys = list(dict.fromkeys(_named_by(entry)))
    for key in keys:  # It grows as it is read.
        keys += [other for other in dict.fromkeys(_named_by(entries.get(key))) if other not in keys]
    return keys


def _named_by(entry: Component | None) -> Iterator[str]:
    return iter(entry.uses.values() if isinstance(entry, UsesOthers) else ())


def with_uses_found(sections: Mapping[str, Entries], entries: Entries) -> dict[str, Entries]:
    """Check every `uses` in `models` and `pools`, and give anew the sections that have one."""
    users = [
        (section, key, entry)
        for section, written in sections.items()
        for key, entry in written.items()
        if isinstance(entry, UsesOthers) and entry.uses
    ]
    for section, key, entry in users:
        for argument, used in entry.uses.items():
            place = section, key, "uses", argument
            if used not in entries:
                hint = suggestion(used, (name for name in entries if entries[name] is not entry))
                raise invalid_at(place, f"'{used}' is not among the models or pools. {hint}")
            reached = [used, *keys_used_by(entries[used], entries)]
            if any(entries.get(name) is entry for name in reached):
                raise invalid_at(place, f"through '{used}', this entry would use itself")
    changed = {section: dict(sections[section]) for section, *_ in users}
    for section, key, entry in users:
        changed[section][key] = entry.with_uses_found(entries)
    return dict(changed)
