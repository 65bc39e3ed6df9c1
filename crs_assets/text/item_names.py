"""The names of an item that is written with more than its title, such as with its artist."""

import re
from collections import Counter
from collections.abc import Iterator

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.namesakes import without_id
from crs_assets.catalog.titles import split_year
from crs_assets.text.title_names import Kind, name_of, names_of

_JOINING = {"by", "from", "the", "a", "an", "and"}
_LAST_BRACKETS = re.compile(r"(.+) \([^()]*\)")


def names_of_item(item: str, catalog: Catalog) -> Iterator[tuple[str, Kind]]:
    """Yield each name of an item. What is added to its title names it only with that title.

    So "The Tin Owls" is no name of "Winter Road (The Tin Owls)", but "Winter Road" is one.
    """
    yield from names_of(catalog.plain_title(item), catalog.aliases.get(item, ()))
    if item not in catalog.plain_titles:
        return
    whole = split_year(catalog.title(item))[0]
    plain, added = _parts(item, catalog)
    forms = [name_of(whole), name_of(without_id(whole, item))]
    if added:
        forms += [f"{plain} {added}", f"{added} {plain}", f"{plain} by {added}"]
    # The last brackets may be those that tell it apart, as in "Tavo Mug (red)".
    if (marked := _LAST_BRACKETS.fullmatch(whole)) and catalog.plain_title(item) in marked[1]:
        forms.append(name_of(marked[1]))
    yield from ((name, Kind.OWN) for name in dict.fromkeys(forms) if name not in ("", plain))


def agreement(written: str, item: str, catalog: Catalog) -> bool | None:
    """Whether what a text says beside an item's title fits what the catalogue adds to it.

    It is None if either has nothing beside the title.
    """
    if item not in catalog.plain_titles:
        return None
    plain, added = _parts(item, catalog)
    said = {*(Counter(name_of(written).split()) - Counter(plain.split()))} - _JOINING
    known = {*added.split()} - _JOINING
    return (said <= known or known <= said) if said and known else None


def shows(item: str, value: str, catalog: Catalog) -> bool:
    """Whether an item is written with this value of an attribute, such as its brand."""
    return item in catalog.plain_titles and f" {name_of(value)} " in f" {_parts(item, catalog)[1]} "


def _parts(item: str, catalog: Catalog) -> tuple[str, str]:
    """Give the normal forms of an item's plain title, and of what the catalogue adds to it."""
    titles = without_id(catalog.title(item), item), catalog.plain_title(item)
    whole, plain = (name_of(split_year(title)[0]) for title in titles)
    added = " ".join(f" {whole} ".replace(f" {plain} ", " ", 1).split())
    return plain, added.removeprefix("by ")
