"""Reads an answer as He et al. (CIKM 2023) do: each line stands for the name nearest to it."""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import collapse_whitespace, title_key

_BRACKETS = re.compile(r"\([^()]*\)")
_NUMBERING = re.compile(r"^\d+[.)、]?\s*[-—–]?\s*")
_AS_SPACES = str.maketrans("_->", "   ")


def bare_name(written: str) -> str:
    """Make a name of a title or an address: what follows its last slash, without any brackets."""
    return collapse_whitespace(_BRACKETS.sub("", written.rpartition("/")[2].translate(_AS_SPACES)))


def name_key(written: str) -> str:
    """The form in which a title and an address are compared. Remakes have the same one."""
    return title_key(bare_name(unquote(written)))


def items_by_name(catalog: Catalog) -> dict[str, list[str]]:
    """Group the ids under which a catalogue's items are scored by the `name_key` of their title."""
    found: dict[str, dict[str, None]] = {}
    for item_id, title in zip(catalog.ids, catalog.titles, strict=True):
        found.setdefault(name_key(title), {})[catalog.scored_as[item_id]] = None
    return {key: list(items) for key, items in found.items()}


def answer_lines(text: str) -> list[str]:
    """Split what follows the first "1." into lines, or else the whole text also at its commas.

    Brackets and numbering are removed. Empty lines stay.
    """
    _, start, listed = text.partition("1.")
    lines = (listed if start else text.replace(",", "\n")).split("\n")
    return [_NUMBERING.sub("", collapse_whitespace(_BRACKETS.sub("", line))) for line in lines]


class Match(NamedTuple):
    """One line of an answer, with the name that is nearest to it."""

    written: str
    key: str
    """The `name_key` of that name."""
    item_id: str | None
    """The first item with that name. None if it is the name of something else, such as an actor."""
    distance: int


class NearestNames:
    """Matches lines to names by Levenshtein distance in lower case. The first name wins a tie."""

    def __init__(self, catalog: Catalog, names: Iterable[str], max_distance: int) -> None:
        self.max_distance, self._items = max_distance, items_by_name(catalog)
        self._keys = {bare_name(name).lower(): name_key(name) for name in names}
        self._names = list(self._keys)
        self._match = cache(self._nearest)

    def matches(self, text: str) -> list[Match]:
        return list(map(self._match, answer_lines(text))) if text.strip() else []

    def _nearest(self, line: str) -> Match:
        name, distance = line.lower(), 0
        if name not in self._keys:
            name, distance, _ = process.extractOne(name, self._names, scorer=Levenshtein.distance)
        key = self._keys[name]
        return Match(line, key, self._items[key][0] if key in self._items else None, distance)
