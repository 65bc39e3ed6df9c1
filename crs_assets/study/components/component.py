"""The base class of all components, and the lazy registry in which a study file finds them."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, ClassVar, Self, TypeVar

from crs_assets.core.needs import Requirements
from crs_assets.core.settings.fields import Section
from crs_assets.errors import suggestion

Entry = TypeVar("Entry")


class Registry(Mapping[str, Entry]):
    """Maps names to components. A component's module is imported when it is first asked for.

    Each entry is written `module:attribute`, with the module's path inside this package.
    `more` gives further entries that take time to list.
    """

    def __init__(
        self, entries: Mapping[str, str], more: Callable[[], Mapping[str, str]] = dict
    ) -> None:
        self._own, self._more = entries, more

    def __getitem__(self, name: str) -> Entry:
        entry: Entry = resolve_name(f"crs_assets.{self._own.get(name) or self.entries[name]}")
        return entry

    def __contains__(self, name: object) -> bool:
        return name in self._own or name in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    @cached_property
    def entries(self) -> dict[str, str]:
        more = self._more()
        return {**self._own, **{name: more[name] for name in more if name not in self._own}}

    def known_name(self, written: object) -> str:
        """Return the name if it is registered, or else raise a ValueError that suggests one."""
        if not isinstance(written, str) or written not in self:
            raise ValueError(f"'{written}' is not known. {suggestion(str(written), self)}")
        return str(written)

    def named(self, written: object) -> Entry:
        return self[self.known_name(written)]


AnyStudy = Any
"""A stand-in type for `Study`, which imports the components. Subclasses annotate with `Study`."""


class Component(Section):
    """The base class of everything that a study file can name, such as a dataset or a ranker."""

    version: ClassVar[str] = "1"
    """The code's version. Raise it when its results or a default change, to make them stale."""
    operational: ClassVar[set[str]] = set()
    """The keys that affect where and how fast the component runs, but not its results."""

    def __hash__(self) -> int:
        return hash((type(self), self.kind))

    @property
    def kind(self) -> str:
        """The component's name in its registry."""
        raise NotImplementedError

    @property
    def chosen_settings(self) -> dict[str, Any]:
        """The settings that decide the component's results, and differ from their defaults."""
        fields = type(self).model_fields
        return {k: v for k, v in self if k not in self.operational and v != fields[k].default}

    def with_weights(self, key: str, earlier: Sequence["Component"], baselines: Any) -> Self:
        """Return this model or pool, after adding to `baselines` whatever must be fitted for it."""
        return self

    def declare_settings(self, requirements: Requirements, unused: Collection[str] = ()) -> None:
        requirements.add_setting(f"{self.kind} version", self.version)
        for key, value in self.chosen_settings.items():
            if key not in unused:
                requirements.add_setting(f"{self.kind}.{key}", value)


ON_THE_MODEL = "`seeds` belongs on the entry of `models` that uses these weights. Move it there"
"""The hint for someone who writes `seeds` on a baseline or an adapter."""


def seeded(name: str, seeds: Sequence[int] | None) -> str:
    """Name the weights of a model's first seed, as in `sasrec.seed-2`."""
    return f"{name}.seed-{seeds[0]}" if seeds else name


def split_seed(name: str) -> tuple[str, int | None]:
    """Split a name such as `sasrec.seed-2` into the plain name and the seed, if it has one."""
    found = re.fullmatch(r"(.+)\.seed-(\d+)", name)
    return (found[1], int(found[2])) if found else (name, None)
