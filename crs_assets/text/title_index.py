"""The index of a catalogue's names, which is built once for all that find or link titles."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.scripts import spaced_out
from crs_assets.catalog.titles import ARTICLE, split_year
from crs_assets.text.item_names import names_of_item
from crs_assets.text.title_names import Kind, joined_initials, letters_of, name_of

LONGEST_GUESS = 5
"""The most words tried freely as a title. A longer span must begin exactly as some title does."""
Items = dict[str, list[str]]
"""The ids of the items that have each name, in the catalogue's order."""


class TitleIndex:
    """A catalogue's items by their names. Each look-up table is built when it is first needed."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.names = {item: list(names_of_item(item, catalog)) for item in catalog.ids}
        """Each item's names, its own title first."""

    def names_in(self, words: Sequence[str]) -> dict[int, dict[int, list[str]]]:
        """Find the items of each name that some words spell out, by its first and last word."""
        found: dict[int, dict[int, list[str]]] = {}
        by_words, starts = self._by_words, self._starts
        for first, name in enumerate(words):
            last = first
            while True:
                if name in by_words:
                    found.setdefault(first, {})[last] = by_words[name]
                if name not in starts or (last := last + 1) == len(words):
                    break
                name = f"{name} {words[last]}"
        return found

    def duplicates_of(self, title: str) -> set[str]:
        """Find the items that have this title, which may be listed with and without a year."""
        bare, year = split_year(title)
        namesakes = self._by_title.get(spaced_out(name_of(bare)), ())
        # A namesake that is written with more, such as its artist, is another item.
        alike = (item for item in namesakes if item not in self._catalog.plain_titles)
        return {item for item in alike if None in (year, self._catalog.year_of.get(item))}

    @cached_property
    def by_letters(self) -> tuple[Items, Items]:
        """The items by the letters of their whole names, and by those of their titles' pieces."""
        whole: Items = defaultdict(list)
        pieces: Items = defaultdict(list)
        for item, names in self.names.items():
            for name, kind in names:
                (whole if kind in (Kind.OWN, Kind.OTHER) else pieces)[letters_of(name)].append(item)
        return dict(whole), dict(pieces)

    @cached_property
    def long_starts(self) -> set[str]:
        """The letters of each name's first `LONGEST_GUESS` words."""
        return {
            letters_of(" ".join(form.split()[:LONGEST_GUESS]))
            for names in self.names.values()
            for name, _ in names
            for form in (name, ARTICLE.sub("", name))
        }

    @cached_property
    def n_titles_with(self) -> Counter[str]:
        """The number of titles that have each word."""
        titles = self._catalog.titles
        return Counter(word for title in titles for word in set(name_of(title).split()))

    @cached_property
    def _by_title(self) -> Items:
        found: Items = defaultdict(list)
        for item, names in self.names.items():
            if names:
                found[spaced_out(names[0][0])].append(item)
        return found

    @cached_property
    def _by_words(self) -> Items:
        """The items by each name as people type it: also without its article or its dots."""
        found: Items = defaultdict(list)
        for item, names in self.names.items():
            forms = {name for name, kind in names if kind is not Kind.END}
            forms.update([ARTICLE.sub("", name) for name in forms])
            forms.update([joined_initials(name) for name in forms])
            for form in set(map(spaced_out, forms)):
                found[form].append(item)
        # An item's own title goes before what other titles are shortened to.
        return found | self._by_title

    @cached_property
    def _starts(self) -> set[str]:
        starts = set[str]()
        for name in self._by_words:
            start = name
            while (start := start.rpartition(" ")[0]) and start not in starts:
                starts.add(start)
        return starts


@lru_cache(maxsize=2)
def index_of(catalog: Catalog) -> TitleIndex:
    return TitleIndex(catalog)
