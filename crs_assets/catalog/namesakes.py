"""Tells apart the items that share a title, by adding to each title what is particular to it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from crs_assets.catalog.attributes import AttributeColumn, in_words
from crs_assets.catalog.titles import split_year, title_key

_MOST_NAMES = 3


def namesakes_in(titles: Mapping[str, str]) -> list[list[str]]:
    """List each group of ids whose titles are equal, or differ only in case or accents."""
    return [ids for ids in _grouped(titles, titles.__getitem__) if len(ids) > 1]


def with_years(titles: Mapping[str, str], years: Mapping[str, int | None]) -> dict[str, str]:
    """Add the year to each title that items of different years share."""
    dated = dict(titles)
    for ids in namesakes_in(titles):
        if len({years.get(item) for item in ids}) > 1:
            dated |= {item: f"{titles[item]} ({years[item]})" for item in ids if years.get(item)}
    return dated


def told_apart(titles: Mapping[str, str], columns: Sequence[AttributeColumn]) -> dict[str, str]:
    """Give each namesake a title of its own, as in "Winter Road (The Tin Owls)".

    The first of `columns` in which namesakes differ is used, then the next, and at last the id.
    """
    apart = dict(titles)
    for ids in namesakes_in(titles):
        for item, marks in _marks(ids, columns):
            apart[item] = _marked(titles[item], ", ".join(marks))
    # Ids may differ only in case, and a new title may be one that the catalogue had already.
    while groups := namesakes_in(apart):
        for ids in groups:
            apart |= {item: _marked(apart[item], f"no. {n}") for n, item in enumerate(ids, 1)}
    return apart


def without_id(title: str, item: str) -> str:
    """Take the id out of a title that is told apart by it, since nobody would say it."""
    return title.replace(f" (id {item})", "").replace(f", id {item})", ")")


def _marks(ids: list[str], columns: Sequence[AttributeColumn]) -> Iterator[tuple[str, list[str]]]:
    """Yield each of several namesakes with the words that set it apart from the others."""
    for at, column in enumerate(columns):
        marks = {item: _mark(column, item) for item in ids}
        if len(groups := _grouped(ids, marks.__getitem__)) == 1:
            continue
        for group in groups:
            # An item without a value must not keep the bare title, which stands for all of them.
            if len(group) == 1 and marks[group[0]]:
                yield group[0], [marks[group[0]]]
                continue
            for item, further in _marks(group, columns[at + 1 :]):
                yield item, list(filter(None, [marks[item], *further]))
        return
    yield from ((item, [f"id {item}"]) for item in ids)


def _mark(column: AttributeColumn, item: str) -> str:
    value = column.values.get(item)
    words = in_words(value[:_MOST_NAMES] if isinstance(value, list) else value)
    # A bare number says nothing, and could be taken for a year.
    return f"{column.attribute.relation} {words}" if re.fullmatch(r"[\d.-]+", words) else words


def _marked(title: str, mark: str) -> str:
    bare, year = split_year(title)
    return f"{bare} ({mark}) ({year})" if year and bare else f"{title} ({mark})"


def _grouped(ids: Iterable[str], text_of: Callable[[str], str]) -> list[list[str]]:
    groups = defaultdict(list)
    for item in ids:
        groups[title_key(text_of(item))].append(item)
    return list(groups.values())
