"""The names of an item that is written with more than its title, such as with its artist."""

import re
from collections import Counter
from collections.abc import Iterator

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.namesakes import without_id
from crs_assets.catalog.scripts import spaced_out
from crs_assets.catalog.titles import ARTICLE, listed, split_year
from crs_assets.text.title_names import Kind, is_surely_a_person, name_of, names_of, split_brackets

_JOINING = {"by", "from", "the", "a", "an", "and"}
_BETWEEN_MAKERS = re.compile(r"(?i)[;,、]| (?:feat|ft)\.? | featuring ")
_POSSESSIVE = re.compile(r"['\u2019]s\b")
_LAST_BRACKETS = re.compile(r"(.+) \([^()]*\)")


def names_of_item(item: str, catalog: Catalog) -> Iterator[tuple[str, Kind]]:
    """Yield each name of an item. What is added to its title names it only with that title.

    So "The Tin Owls" is no name of "Winter Road (The Tin Owls)", but "Winter Road" is one.
    """
    yield from names_of(catalog.plain_title(item), catalog.aliases.get(item, ()))
    if not has_additions(item, catalog):
        return
    whole, plain = split_year(catalog.title(item))[0], _parts(item, catalog)[0]
    forms = [name_of(whole), name_of(without_id(whole, item))]
    for added in additions_of(item, catalog):
        forms += [f"{plain} {added}", f"{added} {plain}", f"{plain} by {added}"]
    # Namesakes of one brand are told apart by another attribute, as in "Tavo Mug (red)".
    if item in catalog.plain_titles:
        forms += [f"{maker} {forms[1]}" for maker in _unshown_makers(item, catalog)]
    # The last brackets may be those that tell it apart, as in "Tavo Mug (red)".
    if (marked := _LAST_BRACKETS.fullmatch(whole)) and catalog.plain_title(item) in marked[1]:
        forms.append(name_of(marked[1]))
    yield from ((name, Kind.OWN) for name in dict.fromkeys(forms) if name not in ("", plain))


def has_additions(item: str, catalog: Catalog) -> bool:
    """Whether an item is known by more than its title and its year."""
    return item in catalog.plain_titles or item in catalog.makers


def additions_of(item: str, catalog: Catalog) -> list[str]:
    """List the normal forms of what is added to an item's title, and of the makers that are not."""
    if not has_additions(item, catalog):
        return []
    names = [_parts(item, catalog)[1], *_unshown_makers(item, catalog)]
    return list(dict.fromkeys(filter(None, names)))


def _unshown_makers(item: str, catalog: Catalog) -> list[str]:
    """List the normal forms of the makers that an item is written without, together and alone."""
    makers = [name for name in catalog.makers.get(item, ()) if not shows(item, name, catalog)]
    alone = [name for maker in makers for name in _BETWEEN_MAKERS.split(maker)]
    together = [" ".join(makers), listed(alone)] if makers else []
    return list(dict.fromkeys(filter(None, map(name_of, [*together, *makers, *alone]))))


def has_its_addition(text: str, item: str, catalog: Catalog) -> bool:
    """Whether a text has an item's artist, or what else is added to its title, in any place."""
    if not (additions := additions_of(item, catalog)):
        return False
    words = f" {spaced_out(name_of(_POSSESSIVE.sub('', text)))} "
    return any(f" {spaced_out(ARTICLE.sub('', added))} " in words for added in additions)


def agreement(written: str, item: str, catalog: Catalog) -> bool | None:
    """Whether what a text says beside an item's title fits what the catalogue adds to it.

    It is None if either has nothing beside the title.
    """
    if not has_additions(item, catalog):
        return None
    plain, shown = _parts(item, catalog)
    beside = {*(Counter(name_of(written).split()) - Counter(plain.split()))}
    additions, makers = additions_of(item, catalog), catalog.makers.get(item, ())
    after_by = beside - _JOINING - {*shown.split()} if "by" in beside else None
    if after_by and makers and not any(shows(item, name, catalog) for name in makers):
        # In "Mug (red) by Norr", the right colour does not make up for the wrong brand.
        additions, beside = _unshown_makers(item, catalog), {*after_by, "by"}
    known = [words for added in additions if (words := {*added.split()} - _JOINING)]
    if not known or not (said := beside - _JOINING):
        return None
    if any(said <= words or words <= said for words in known):
        return True
    # Beside a bare title, other words may be a remark or a subtitle, and so name no other maker.
    names_a_maker = "by" in beside or any(map(is_surely_a_person, split_brackets(written)[1]))
    return False if shown or names_a_maker else None


def shows(item: str, value: str, catalog: Catalog) -> bool:
    """Whether an item is written with this value of an attribute, such as its brand."""
    return item in catalog.plain_titles and f" {name_of(value)} " in f" {_parts(item, catalog)[1]} "


def _parts(item: str, catalog: Catalog) -> tuple[str, str]:
    """Give the normal forms of an item's plain title, and of what the catalogue adds to it."""
    titles = without_id(catalog.title(item), item), catalog.plain_title(item)
    whole, plain = (name_of(split_year(title)[0]) for title in titles)
    added = " ".join(f" {whole} ".replace(f" {plain} ", " ", 1).split())
    return plain, added.removeprefix("by ")
