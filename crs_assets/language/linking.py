"""From a title as someone wrote it to the catalogue. A near spelling is never a match."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import ARTICLE, split_year, title_key, with_article_first

_WORD = re.compile(r"(?:(?<= )-(?=\d))?(?:[\w+#$%]|(?<=\d)[./](?=\d))+")
_APOSTROPHES = re.compile("['\u2018\u2019`]")
_NUMERALS = {
    numeral: str(n)
    for n, numeral in enumerate(["ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"], 2)
}
_CLOSE_YEARS = 3
_ALIKE_FROM = 0.85


class Link(NamedTuple):
    """The result of linking one written title to the catalogue."""

    outcome: str
    """How it was linked (exact, respelt, no year, near year) or why not (ambiguous, unknown)."""
    items: tuple[str, ...] = ()
    """The item's id, or those of all that it could be."""

    @property
    def item_id(self) -> str | None:
        return self.items[0] if self.items and self.outcome != "ambiguous" else None


UNKNOWN = Link("unknown")


class Linker:
    def __init__(self, catalog: Catalog) -> None:
        self._id_of_key = catalog.id_of_key
        self._by_name: dict[str, dict[str, int | None]] = defaultdict(dict)
        self._by_letters: dict[str, dict[str, int | None]] = defaultdict(dict)
        self._of_year: dict[int | None, list[str]] = defaultdict(list)
        for item_id, title, year in zip(catalog.ids, catalog.titles, catalog.years, strict=True):
            if catalog.scored_as[item_id] == item_id and (name := name_of(split_year(title)[0])):
                self._by_name[name][item_id] = year
                self._by_letters[_letters(name)][item_id] = year
                self._of_year[year].append(name)
        self._names = sorted(self._by_name)

    def exact(self, title: str) -> Link | None:
        item_id = self._id_of_key.get(title_key(title))
        return Link("exact", (item_id,)) if item_id else None

    def link(self, written: str, year: str = "") -> Link:
        """Link a title without its year to the catalogue.

        `year` may be only the first digits of one.
        """
        name = name_of(written)
        years = self._by_name.get(name, {})
        if len(year) < 4:
            fitting = [id for id, own in years.items() if not own or str(own).startswith(year)]
            return _one_of("no year" if year or any(years.values()) else "respelt", fitting)
        if same := [item for item, own in years.items() if own == int(year)]:
            return _one_of("respelt", same)
        alike = self._by_letters.get(_letters(name), {})
        if respelt := [item for item, own in alike.items() if own == int(year)]:
            # Another article, space or numeral can be another film, as "The Secret" and "Secret".
            is_doubtful = years or re.fullmatch(r"(the|an?) \w+", name)
            return Link("ambiguous", tuple(respelt)) if is_doubtful else _one_of("respelt", respelt)
        apart = {item: abs(own - int(year)) for item, own in alike.items() if own}
        if near := [item for item in years if apart.get(item) == 1]:
            rivals = [item for item in apart if apart[item] <= _CLOSE_YEARS or item not in years]
            is_alone = len({*near, *rivals}) == 1
            return Link("near year" if is_alone else "ambiguous", tuple(near))
        undated = tuple(item for item, own in years.items() if own is None)
        if undated and (len(years) > 1 or self._has_a_likeness(name, int(year))):
            return Link("ambiguous", undated)
        return _one_of("no year", list(undated))

    def _has_a_likeness(self, name: str, year: int) -> bool:
        """Whether that year has a similar title: a sequel, for which an undated title may stand."""
        return bool(get_close_matches(name, self._of_year.get(year, []), 1, _ALIKE_FROM))

    def begins_another(self, written: str) -> bool:
        start = f"{name_of(written)} "
        at = bisect_left(self._names, start)
        return at < len(self._names) and self._names[at].startswith(start)


@lru_cache(maxsize=2)
def linker_of(catalog: Catalog) -> Linker:
    return Linker(catalog)


def _one_of(outcome: str, items: list[str]) -> Link:
    return Link(outcome if len(items) == 1 else "ambiguous", tuple(items)) if items else UNKNOWN


def name_of(title: str) -> str:
    """Normalise a title to its words. Some of ReDial's titles have their marks percent-encoded."""
    plain = unicodedata.normalize("NFKC", with_article_first(unquote(title).strip()))
    key = title_key.__wrapped__(plain.replace("&", " & "))
    return " ".join(_WORD.findall(_APOSTROPHES.sub("", key)))


def _letters(name: str) -> str:
    return "".join(_NUMERALS.get(word, word) for word in ARTICLE.sub("", name).split())
