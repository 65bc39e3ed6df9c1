"""`sweep`: an entry of `models` that stands for one model for each combination of some values.

Entries are expanded while they are still plain data, so each variant is validated like any model.
"""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from itertools import combinations, product
from math import prod
from typing import Any

from crs_assets.core.settings.document import Document, Location
from crs_assets.core.settings.numbers import with_numbers
from crs_assets.errors import InputError, suggestion
from crs_assets.study.components.kinds import RANKERS
from crs_assets.study.inheritance import as_mapping
from crs_assets.study.study import Data
from crs_assets.study.variants import SweptValue, Variant, with_suffixes, word_for

MOST_VARIANTS = 200
"""The greatest number of models that one sweep may stand for."""
_NEVER_SWEPT = {
    "backend": "Write a model for each backend",
    "pools": "A model runs on each of its `pools` anyway",
    "label": "Each variant gets the entry's label, with its values",
    "sweep": "List all settings in one `sweep`",
}


def expand_sweeps(document: Document) -> tuple[Document, dict[str, Variant]]:
    """Replace each entry that has a `sweep` by its variants, which are also returned by key."""
    written = as_mapping(document.data.get("models"))
    models, variants, places = dict[str, Any](), dict[str, Variant](), dict(document.places)
    for key, entry in written.items():
        if "sweep" not in as_mapping(entry):
            models[key] = entry
            continue
        sweep = _Sweep(document, key, {name: entry[name] for name in entry if name != "sweep"})
        if entry["sweep"] is None or not sweep.has_backend:
            models[key] = sweep.entry  # Validation says what is wrong with the backend.
            continue
        for variant in sweep.variants(entry["sweep"]):
            if variant.key in variants or (variant.key != key and variant.key in written):
                raise sweep.error((), f"it makes a second model '{variant.key}'. Rename one.")
            variants[variant.key], models[variant.key] = variant, sweep.entry_of(variant)
            places |= sweep.places_of(variant)
    data = document.data | {"models": models} if models else document.data
    return Document(document.path, data, places), variants


def with_keys_kept(models: Data, variants: Mapping[str, Variant]) -> Data:
    """Name each swept value that has been rewritten, so that its variants keep their keys.

    `models` is a copy of the study's section in which, say, a bundle has replaced the paths.
    """
    models = deepcopy(models)
    for variant in variants.values():
        for swept in variant.values:
            values = models[variant.parent]["sweep"][swept.setting]
            item = values[swept.position]
            if swept.number is None and not _is_named(item) and with_numbers(item) != swept.value:
                values[swept.position] = {"name": word_for(swept.value), "value": item}
    return models


def _is_named(item: Any) -> bool:
    return isinstance(item, dict) and item.keys() == {"name", "value"}


def _key_that_replaces(path: tuple[str, ...], entry: Data) -> str | None:
    """Name the key of an entry that has the last word on one of its class's options, if any."""
    if path[0] != "options" or len(path) == 1:
        return None
    if path[1] in as_mapping(as_mapping(entry.get("tune")).get("search")):
        return "tune"
    return "seeds" if path[1] == "seed" and entry.get("seeds") else None


@dataclass(frozen=True)
class _Sweep:
    """The sweep of one entry of `models`."""

    document: Document
    key: str
    entry: Data
    """The entry without its key `sweep`."""

    @property
    def has_backend(self) -> bool:
        return str(self.entry.get("backend")) in RANKERS

    def variants(self, written: Any) -> list[Variant]:
        if not isinstance(written, dict) or not written:
            raise self.error((), "must give each setting a list, as in `sweep: {width: [8, 16]}`.")
        settings = [self._values(name, values) for name, values in written.items()]
        for (first, *_), (second, *_) in combinations(settings, 2):
            if all(a == b for a, b in zip(first.path, second.path, strict=False)):
                raise self.error((second.setting,), f"`{first.setting}` sets it too. Keep one.")
        if (count := prod(map(len, settings))) > MOST_VARIANTS:
            problem = f"it makes {count:,} models, and the limit is {MOST_VARIANTS}."
            raise self.error((), f"{problem} To search among many settings, use `tune`.")
        endings = [name.rpartition(".")[2] for name in written]
        settings = [
            with_suffixes(values, ending if endings.count(ending) == 1 else name)
            for values, name, ending in zip(settings, written, endings, strict=True)
        ]
        label = self.entry.get("label")
        label = str(label) if isinstance(label, str) else None
        return [Variant(self.key, values, label) for values in product(*settings)]

    def entry_of(self, variant: Variant) -> Data:
        entry = deepcopy(self.entry)
        for swept in variant.values:
            section = entry
            for name in swept.path[:-1]:
                if section.get(name) is None:
                    section[name] = {}
                if not isinstance(section := section[name], dict):
                    raise self.error((swept.setting,), f"`{name}` is not a mapping of keys.")
            section[swept.path[-1]] = deepcopy(swept.value)
        for swept in variant.values:
            if key := _key_that_replaces(swept.path, entry):
                raise self.error((swept.setting,), f"`{key}` would replace its values. Keep one.")
        return entry | {"label": variant.label} if variant.parent_label else entry

    def places_of(self, variant: Variant) -> dict[Location, str]:
        """Give each key of a variant's entry the line that it comes from."""
        start, places = ("models", self.key), dict[Location, str]()
        for location, place in self.document.places.items():
            inner = location[2:]
            is_swept = any(inner[: len(swept.path)] == swept.path for swept in variant.values)
            if location[:2] == start and not is_swept:
                places["models", variant.key, *inner] = place
        for swept in variant.values:
            if line := self.document.places.get((*start, "sweep", swept.setting, swept.position)):
                places["models", variant.key, *swept.path] = line
        return places

    def error(self, location: Location, problem: str) -> InputError:
        return self.document.error(("models", self.key, "sweep", *location), problem)

    def _values(self, setting: str, written: Any) -> list[SweptValue]:
        if isinstance(written, dict):
            example = f"{setting}.{next(iter(written), 'key')}"
            raise self.error((setting,), f"must be a list. Name a nested key as `{example}`.")
        if not isinstance(written, list) or not written:
            raise self.error((setting,), "must be a list of one or more values, as in [8, 16].")
        values = list(self._read(setting, self._path_of(setting), written))
        identities, names = set[str](), set[str | None]()
        for value in values:
            if value.identity in identities or (value.name and value.name in names):
                raise self.error((setting, value.position), f"{value.text} is listed twice.")
            identities.add(value.identity)
            names.add(value.name)
        return values

    def _read(self, setting: str, path: tuple[str, ...], items: list[Any]) -> Iterator[SweptValue]:
        for position, item in enumerate(items):
            name, value = None, item
            if _is_named(item):
                name, value = item["name"], item["value"]
                if not isinstance(name, str) or not name:
                    raise self.error((setting, position, "name"), "must be text, such as 'short'.")
            yield SweptValue(setting, path, with_numbers(value), position, name and str(name))

    def _path_of(self, setting: str) -> tuple[str, ...]:
        """Find where a setting goes: where the entry has it, or else where its backend takes it."""
        backend = RANKERS[self.entry["backend"]]
        own_keys = [key for key in backend.known_keys() if key not in backend.filled_in]
        path = tuple(setting.split("."))
        if not all(path):
            raise self.error((setting,), "this is not the name of a setting.")
        for section in ("uses", "options", "settings"):
            if setting in (written := as_mapping(self.entry.get(section))):
                return section, setting
            if path[0] in written:
                return section, *path
        if cure := _NEVER_SWEPT.get(path[0]):
            raise self.error((setting,), f"this key cannot be swept. {cure}.")
        if path[0] in own_keys:
            return path
        if "class" in own_keys or "settings" in own_keys:
            return "options" if "class" in own_keys else "settings", *path
        # A provider takes any option, so a misspelt key must not become one.
        hint = suggestion(path[0], (key for key in own_keys if key not in _NEVER_SWEPT))
        hint += f" If it is an option, write `options.{setting}`." if "options" in own_keys else ""
        raise self.error((setting,), f"the model has no such key. {hint}")
