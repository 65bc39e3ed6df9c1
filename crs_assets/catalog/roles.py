"""The roles that some attributes play beyond describing an item, which their names tell.

Each function takes a column's name or a relation's, so the metadata and the graph agree. A study
overrules the guess of a maker with `Attribute.maker`, and that of the kind by filling `genres`.
"""

import re
from collections.abc import Iterable

_KINDS = ("genres?", "categor(y|ies)", "departments?", "kinds?", "types?", "styles?")
"""The names of an attribute that sorts the items into kinds, the likeliest first."""
_MAKER = re.compile(r"(^|[_ ])(artist|singer|performer|brand)s?([_ ]names?)?$")
_AUTHOR = re.compile(r"(^|[_ ])authors?([_ ]names?)?$")
_BILLED = ("cast",)
_OTHER_PEOPLE = ("director", "actor", "actors", "star", "stars")


def kind_among(names: Iterable[str]) -> str | None:
    """Choose the attribute that sorts the items into kinds, as genres or a shop's categories do."""
    names = list(names)
    patterns = (rf"((main|item|product)[_ ])?{kind}([_ ]names?)?" for kind in _KINDS)
    return next((name for kind in patterns for name in names if re.fullmatch(kind, name)), None)


def names_makers(name: str) -> bool:
    """Whether a title without this attribute's value could be anyone's song or product."""
    return bool(_MAKER.search(name))


def names_authors(name: str) -> bool:
    return bool(_AUTHOR.search(name))


def names_people(name: str) -> bool:
    return name in (*_BILLED, *_OTHER_PEOPLE) or names_authors(name)


def has_a_lead(name: str) -> bool:
    """Whether an item's values are in the order of billing, so that the first one is its lead."""
    return name in _BILLED
