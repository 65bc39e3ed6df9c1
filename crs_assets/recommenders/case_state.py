"""What a case leaves on a class's instance when it awaits a reply, and other cases take turns."""

from contextlib import suppress
from functools import cache
from types import MemberDescriptorType
from typing import Any

from crs_assets.errors import InputError


class CaseState:
    """The attributes of an instance at one moment, and where each of its lists ended."""

    def __init__(self, instance: Any) -> None:
        self._instance, self._attributes = instance, _attributes_of(instance)
        self._ends = {
            name: (len(items), items[-1]) for name, items in _lists_of(instance).items() if items
        }

    def restore(self) -> None:
        """Set the attributes back. One that another case has added stays."""
        slots = _slots_of(self._instance.__class__)
        for name, value in self._attributes.items():
            if name in slots:
                slots[name].__set__(self._instance, value)
            else:
                vars(self._instance)[name] = value

    def check_lists(self) -> None:
        """Refuse to go on if another case has emptied or rewritten a list, such as a history.

        A list that only grows, such as a log, does no harm.
        """
        lists = _lists_of(self._instance)
        for name, (length, last) in self._ends.items():
            items = lists.get(name, [])
            if len(items) < length or items[length - 1] is not last:
                raise InputError(
                    f"While one case of {type(self._instance).__name__} awaited a reply, another "
                    f"rewrote the list `self.{name}`, which all cases share. Keep it in a local "
                    "variable, or give the class's entry `cases_at_once: 1`."
                )


def _attributes_of(instance: Any) -> dict[str, Any]:
    attributes = dict(getattr(instance, "__dict__", {}))
    for name, slot in _slots_of(instance.__class__).items():
        with suppress(AttributeError):  # It has not been set yet.
            attributes[name] = slot.__get__(instance)
    return attributes


@cache
def _slots_of(kind: type) -> dict[str, MemberDescriptorType]:
    owners = (owner for owner in reversed(kind.__mro__) if "__slots__" in vars(owner))
    members = (member for owner in owners for member in vars(owner).items())
    return {name: slot for name, slot in members if isinstance(slot, MemberDescriptorType)}


def _lists_of(instance: Any) -> dict[str, list[Any]]:
    """Find the lists of an instance, and of the objects of the same package that it holds."""
    attributes, package = _attributes_of(instance), _package_of(instance)
    for name, value in list(attributes.items()):
        if _package_of(value) == package and value is not instance:
            attributes |= {f"{name}.{key}": held for key, held in _attributes_of(value).items()}
    return {name: value for name, value in attributes.items() if isinstance(value, list)}


def _package_of(value: Any) -> str:
    return type(value).__module__.partition(".")[0]
