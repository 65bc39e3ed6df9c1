"""A checkpoint fits only its own split, so a study with another split does not inherit one.

Nor does it inherit the models and pools that rest on one, which would train for hours unasked.
"""

from typing import Any

Data = dict[str, Any]


def forget_checkpoints(inherited: Data, own: Data) -> tuple[set[str], set[str]]:
    """Changes `inherited`, and returns the keys of the models and the pools that it took out."""
    if not _replace_split(as_mapping(inherited.get("dataset")), as_mapping(own.get("dataset"))):
        return set(), set()
    restored = {
        name
        for name, spec in as_mapping(inherited.get("baselines")).items()
        if as_mapping(spec).pop("checkpoint", None) and name not in as_mapping(own.get("baselines"))
    }
    return (
        _drop_resting(inherited, own, "models", "model", restored),
        _drop_resting(inherited, own, "pools", "retriever", restored),
    )


def as_mapping(value: Any) -> Data:
    return value if isinstance(value, dict) else {}


def _replace_split(inherited: Data, own: Data) -> bool:
    """Whether the dataset gets other training rows. If so, their companion files are dropped."""
    split = as_mapping(inherited.get("split"))
    rows = as_mapping(own.get("split")).get("interactions")
    if rows not in (None, split.get("interactions")):
        for key in ("validation", "test", "sequences"):
            split.pop(key, None)
        return True
    has_other_format = own.get("format") not in (None, inherited.get("format"))
    return has_other_format or (bool(split) and own.get("split", {}) is None)


def _drop_resting(inherited: Data, own: Data, section: str, key: str, names: set[str]) -> set[str]:
    entries = as_mapping(inherited.get(section))
    dropped = {
        name
        for name, entry in entries.items()
        if str(as_mapping(entry).get(key)) in names and name not in as_mapping(own.get(section))
    }
    for name in dropped:
        del entries[name]
    return dropped
