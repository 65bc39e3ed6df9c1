"""The names of an item that is written with more than its title, such as with its artist."""

from collections.abc import Iterator

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import split_year
from crs_assets.text.title_names import Kind, name_of, names_of

_JOINING = {"by", "from", "the", "a", "an", "and"}


def names_of_item(item: str, catalog: Catalog) -> Iterator[tuple[str, Kind]]:
    """Yield each name of an item. What is added to its title names it only with that title.

    So "The Tin Owls" is no name of "Winter Road (The Tin Owls)", but "Winter Road" is one.
    """
    yield from names_of(catalog.plain_title(item), catalog.aliases.get(item, ()))
    if item in catalog.plain_titles:
        written, plain, added = _parts(item, catalog)
        forms = [written, f"{plain} {added}", f"{added} {plain}", f"{plain} by {added}"]
        yield from ((name, Kind.OWN) for name in dict.fromkeys(forms if added else forms[:1]))


def agrees_with(written: str, item: str, catalog: Catalog) -> bool:
    """Whether what a text says beside an item's title fits what the catalogue adds to it."""
    if item not in catalog.plain_titles:
        return True
    _, plain, added = _parts(item, catalog)
    title_words = {*plain.split(), *_JOINING}
    said, known = ({*words.split()} - title_words for words in (name_of(written), added))
    return said <= known or known <= said


def _parts(item: str, catalog: Catalog) -> tuple[str, str, str]:
    """Give the normal forms of an item's whole title, of its plain title, and of the rest."""
    titles = catalog.title(item), catalog.plain_title(item)
    written, plain = (name_of(split_year(title)[0]) for title in titles)
    added = " ".join(f" {written} ".replace(f" {plain} ", " ", 1).split())
    return written, plain, added.removeprefix("by ")
