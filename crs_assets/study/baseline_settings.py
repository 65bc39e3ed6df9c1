"""`settings` on a model or a pool: a baseline that is fitted with other settings than the study's.

Each distinct choice becomes an entry of `baselines` that is named after what it changes, such as
`ease.regularization10`. So entries with equal settings share their weights, whatever their keys.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from pydantic import ValidationError

from crs_assets.core.settings.document import Location
from crs_assets.core.settings.fields import SourceFile, invalid_at, without_defaults
from crs_assets.core.storage.files import hash_of, hash_of_file
from crs_assets.errors import suggestion
from crs_assets.study.components.component import Component
from crs_assets.study.components.kinds import TRAINABLES, trainable_named
from crs_assets.study.components.trainable import Trainable
from crs_assets.study.variants import shortened, word_for

_OPEN_SECTIONS = ("settings", "options")
"""The keys under which a baseline takes further settings, such as those of RecBole's models."""


class UsesBaseline(Component):
    """The keys of a model or a pool that ranks with a trainable recommender."""

    filled_in: ClassVar[set[str]] = {"weights"}

    settings: dict[str, Any] | None = None
    """What to change in the study's `baselines` entry. Loading turns this into `weights`."""
    weights: str | None = None
    """The name of the weights that are fitted with `settings`. The study fills this in."""

    @property
    @abstractmethod
    def baseline(self) -> str:
        """The name of the trainable recommender, such as `ease`."""

    @property
    def weights_name(self) -> str:
        return self.weights or str(self.baseline)

    def with_settings_applied(
        self, written: dict[str, Any], baselines: dict[str, Trainable], context: Any
    ) -> Self:
        """Add the baseline with these settings to `baselines`, and return a copy that names it.

        `written` is the study's section `baselines` before validation.
        """
        if self.baseline not in TRAINABLES and self.baseline not in baselines:
            # A user's trainable gets an entry, since its name alone does not say where it is.
            baselines[str(self.baseline)] = self._at_its_defaults()
        if self.settings is None:
            return self
        if "seed" in self.settings and getattr(self, "seeds", None):
            raise invalid_at(("settings", "seed"), "`seeds` replaces it. Keep one of them")
        usual = baselines.get(self.baseline) or trainable_named(self.baseline)
        changed = _Changed(usual, written.get(self.baseline) or {}, self.settings, context)
        if (name := changed.name) == self.baseline:
            return self.model_copy(update={"settings": None})
        baselines[name] = changed.trainable.stored_as(name)
        return self.model_copy(update={"settings": None, "weights": name})

    def _at_its_defaults(self) -> Trainable:
        try:
            return trainable_named(self.baseline)
        except ValidationError as invalid:
            first = invalid.errors()[0]
            problem = ": ".join([self.baseline, *map(str, first["loc"]), first["msg"].lower()])
            cure = f'Give it a default, or set it in `baselines` under "{self.baseline}"'
            raise invalid_at((), f"{problem}. {cure}") from None


@dataclass(frozen=True)
class _Changed:
    """A study's baseline, with one entry's `settings` laid over it."""

    usual: Trainable
    usual_as_written: dict[str, Any]
    given: dict[str, Any]
    context: Any

    @property
    def trainable(self) -> Trainable:
        # The study's checkpoint holds the weights of the study's settings.
        merged = self.usual_as_written | {"checkpoint": None}
        for key, value in self._changes.items():
            if self._is_own(key):
                merged[key] = value
            else:
                inner = (merged.get(self._section) or {}) | {key: value}
                merged[self._section] = {k: v for k, v in inner.items() if v is not None}
        if "tune" in self._changes:
            for key in self._changes.keys() & _searched(merged["tune"]):
                raise invalid_at(("settings", key), "`tune` searches it too. Keep one of them")
        elif tune := merged.get("tune"):
            search = {key: s for key, s in tune["search"].items() if key not in self._changes}
            is_searched = search and not merged["checkpoint"]
            merged["tune"] = tune | {"search": search} if is_searched else None
        try:
            return trainable_named(self.usual.kind, merged, self.context)
        except ValidationError as invalid:
            first = invalid.errors()[0]
            raise invalid_at(("settings", *self._as_given(first["loc"])), first["msg"]) from None

    @property
    def name(self) -> str:
        """The baseline's name, followed by each setting that makes it differ from the study's."""
        changed, searched = self.trainable, self.usual.tune.search if self.usual.tune else {}
        words = [
            _word(key, value)
            for key in sorted(self._changes)
            if (value := self._value(changed, key)) != self._value(self.usual, key)
            or key in searched
        ]
        return shortened(".".join([self.usual.kind, *words]))

    @property
    def _changes(self) -> dict[str, Any]:
        """The given settings, with those of a nested `settings` among the others."""
        changes = dict(self.given)
        if isinstance(changes.get(self._section), dict):
            changes |= changes.pop(self._section)
        for key in (key for key in changes if not (self._section or self._is_own(key))):
            hint = self.usual.misplaced.get(key) or suggestion(key, self.usual.known_keys())
            raise invalid_at(("settings", key), f"{self.usual.kind} has no such setting. {hint}")
        return changes

    @property
    def _section(self) -> str:
        return next((key for key in _OPEN_SECTIONS if self._is_own(key)), "")

    def _is_own(self, key: str) -> bool:
        return key in self.usual.known_keys()

    def _value(self, trainable: Trainable, key: str) -> Any:
        if not self._is_own(key):
            return getattr(trainable, self._section).get(key)
        fields = type(trainable).model_fields.items()
        return getattr(trainable, next(name for name, f in fields if (f.alias or name) == key))

    def _as_given(self, location: Location) -> Location:
        """Turn a place in the baseline's entry into the place in `settings`."""
        is_flat = location[:1] == (self._section,) and self._section not in self.given
        return location[1:] if is_flat else location


def _searched(tune: Any) -> set[str]:
    search = tune.get("search") if isinstance(tune, dict) else None
    return set(search) if isinstance(search, dict) else set()


def _word(key: str, value: Any) -> str:
    """Write a setting for a name. A file goes by its content, since a bundle moves files."""
    if isinstance(value, SourceFile) and value.path:
        return f"{key}-{hash_of_file(value.path)[:8]}"
    value = without_defaults(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{key}{word_for(value)}"
    word = word_for(value)
    is_exact = word == value or value is None or isinstance(value, bool)
    return f"{key}-{word}" if is_exact else f"{key}-{hash_of(repr(value))[:8]}"
