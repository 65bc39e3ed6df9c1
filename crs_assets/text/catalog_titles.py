"""The catalogue's titles as a user's class works with them: writing them, and finding them."""

import warnings
from collections.abc import Mapping, Sequence

from crs_assets.catalog.items import Catalog
from crs_assets.core.needs import Derived
from crs_assets.study.components.assets import CATALOG, POPULARITY
from crs_assets.text.answer_lines import read_line
from crs_assets.text.linking import linker_of
from crs_assets.text.resolving import resolver_of
from crs_assets.text.sentiment import attitudes_in, is_in_english
from crs_assets.text.title_finder import TitleFinder

_MOST_OPTIONS = 5
_ONLY_ENGLISH = (
    "The rules read attitudes only in English, so in other conversations every item gets 0. "
    "Have a language model read them, as `link_titles` does."
)


class Titles:
    """Turns ids into titles, and titles in text into ids. A constructor gets it as `titles`."""

    def __init__(self, catalog: Catalog, popularity: Mapping[str, int]) -> None:
        self._catalog, self._finder = catalog, TitleFinder(catalog, popularity)

    @property
    def have_years(self) -> bool:
        """Whether most titles end in a year in brackets, so that a prompt should ask for it."""
        return self._catalog.titles_have_years

    @property
    def samples(self) -> list[str]:
        """Three titles, which show a language model what kind of item the catalogue holds."""
        return list(self._catalog.sample_titles)

    def title(self, item_id: str) -> str:
        """Give an item's title, as prompts show it."""
        return self._catalog.title(item_id)

    def link(self, written: str) -> str | None:
        """Give the id that one written title means, or None if it is unknown or ambiguous."""
        return read_line(written, linker_of(self._catalog)).link.item_id

    def options(self, written: str) -> tuple[list[str], bool]:
        """Give the ids that one written title may mean, and whether the first is certain."""
        linker = linker_of(self._catalog)
        if (link := read_line(written, linker).link).items:
            return list(link.items[:_MOST_OPTIONS]), link.item_id is not None
        by_letters, by_words = linker.nearest_by_letters(written), linker.nearest_by_words(written)
        options = list(dict.fromkeys(filter(None, (by_letters, by_words))))
        return options, by_letters is not None and by_letters == by_words

    def listed(self, text: str, is_cut_off: bool = False) -> list[str | None]:
        """Give the id, or None, of each title that a model's answer lists, the best first.

        `is_cut_off` says that the answer reached its token limit, so its last title may be half.
        """
        return [line.link.item_id for line in resolver_of(self._catalog).titles(text, is_cut_off)]

    def named(self, messages: Sequence[Mapping[str, str]]) -> list[str]:
        """Give the items that the messages name, in any language. The latest comes last."""
        return list(attitudes_in(messages, self._finder))

    def attitudes(self, messages: Sequence[Mapping[str, str]]) -> dict[str, int]:
        """Give the seeker's attitude, from -2 to 2, to each item that the messages name.

        It is found by rules for English, and the item that was named last comes last. In another
        language every attitude is 0, and a warning says so.
        """
        if not is_in_english(messages):
            warnings.warn(_ONLY_ENGLISH, stacklevel=1)
        return attitudes_in(messages, self._finder)


TITLES = Derived(Titles, CATALOG, POPULARITY)
"""The need for the study's `Titles`."""
