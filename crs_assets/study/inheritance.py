"""`extends`: one study file laid over another."""

from typing import Any

from crs_assets.errors import suggestion
from crs_assets.study.document import Document, Location

_KIND_KEYS = ("backend", "format", "retriever")


def extend(parent: Document, child: Document) -> Document:
    """Mappings merge by key, null removes an entry, and other values replace."""
    inherited = {key: value for key, value in parent.data.items() if key != "name"}
    _forget_references(inherited, _removed(child, "models"), _removed(child, "pools"))
    data = _merge(inherited, child.data, (), child)
    return Document(child.path, data, parent.places | child.places)


def _merge(
    inherited: dict[str, Any], own: dict[str, Any], location: Location, child: Document
) -> dict[str, Any]:
    if any(
        own.get(key, inherited[key]) != inherited[key] for key in _KIND_KEYS if key in inherited
    ):
        # The settings of one backend, format or retriever mean nothing to another.
        inherited = {key: inherited[key] for key in ("pools", "size") if key in inherited}
    merged = dict(inherited)
    for key, value in own.items():
        if isinstance(value, dict):
            base = inherited[key] if isinstance(inherited.get(key), dict) else {}
            merged[key] = _merge(base, value, (*location, key), child)
        elif value is not None:
            merged[key] = value
        elif merged.pop(key, None) is None and location in {("models",), ("pools",)}:
            hint = suggestion(key, inherited) if inherited else "Write `{}` for no settings."
            raise child.error((*location, key), f"there is no such entry to remove. {hint}")
    return merged


def _removed(child: Document, section: str) -> set[str]:
    entries = child.data.get(section)
    if not isinstance(entries, dict):
        return set()
    return {key for key, value in entries.items() if value is None}


def _forget_references(inherited: dict[str, Any], models: set[str], pools: set[str]) -> None:
    """Whoever removes a model or a pool also removes what the parent says about it."""
    for name in ("stability", "significance"):
        section = _mapping(inherited.get(name))
        if str(section.get("pool")) in pools or str(section.get("baseline")) in models:
            del inherited[name]
    _drop_listed(_mapping(inherited.get("stability")), "models", models)
    for model in _mapping(inherited.get("models")).values():
        _drop_listed(_mapping(model), "pools", pools)


def _drop_listed(section: dict[str, Any], key: str, removed: set[str]) -> None:
    if isinstance(section.get(key), list):
        section[key] = [name for name in section[key] if str(name) not in removed]


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
