"""Counts the parameters of a scorer, or of an instance of a user's class."""

import sys
from collections.abc import Iterator
from math import isfinite
from numbers import Real
from types import ModuleType
from typing import Any

from crs_assets.errors import InputError

_DEEPEST, _LARGEST_CONTAINER = 3, 1000


def count_parameters(model: object) -> int | None:
    """Give the model's `n_parameters`, or else count those of the torch modules that it holds.

    Return None if it has neither.
    """
    if hasattr(type(model), "n_parameters") or "n_parameters" in getattr(model, "__dict__", ()):
        return _declared(model)
    if not (torch := sys.modules.get("torch")):
        return None
    sizes = {
        id(parameter): parameter.numel()
        for module in _held(model, torch.nn.Module)
        for parameter in module.parameters()
        if not torch.nn.parameter.is_lazy(parameter)
    }
    return sum(sizes.values()) or None


def _declared(model: Any) -> int | None:
    name = f"{type(model).__name__}.n_parameters"
    try:
        count = model.n_parameters
        count = count() if callable(count) else count
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{name} failed. {type(error).__name__}: {error}") from error
    if count is None:
        return None
    if isinstance(count, bool) or not isinstance(count, Real) or not isfinite(count) or count < 0:
        raise InputError(f"{name} is {str(count)[:40]}. Make it a count, or None.")
    return int(float(count))


def _held(value: Any, kind: type, depth: int = 0) -> Iterator[Any]:
    """Yield the objects of a kind among a value's attributes, lists and dictionaries."""
    if isinstance(value, kind):
        yield value
        return
    # What the product hands to a class, such as another model, is no part of that class.
    is_lent = depth > 0 and type(value).__module__.startswith("crs_assets.")
    if depth == _DEEPEST or is_lent or isinstance(value, ModuleType | type):
        return
    inner = value if isinstance(value, list | tuple | dict) else getattr(value, "__dict__", ())
    if len(inner) <= _LARGEST_CONTAINER:
        for each in inner.values() if isinstance(inner, dict) else inner:
            yield from _held(each, kind, depth + 1)
