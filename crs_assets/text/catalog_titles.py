"""The catalogue's titles as a user's class works with them: writing them, and finding them."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from crs_assets.catalog.items import Catalog
from crs_assets.core.needs import Derived
from crs_assets.study.components.assets import CATALOG, POPULARITY
from crs_assets.text.answer_lines import read_line
from crs_assets.text.linking import linker_of
from crs_assets.text.resolving import resolver_of
from crs_assets.text.sentiment import attitudes_in
from crs_assets.text.title_finder import TitleFinder

_MOST_OPTIONS = 5


class Titles:
    """Turns ids into titles, and titles in text into ids. A constructor gets it as `titles`."""

    def __init__(self, catalog: Catalog, popularity: Mapping[str, int]) -> None:
        self._catalog, self._popularity = catalog, popularity

    @property
    def have_years(self) -> bool:
        """Whether most titles end in a year in brackets, so that a prompt should ask for it."""
        return self._catalog.titles_have_years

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

    def attitudes(self, messages: Sequence[Mapping[str, str]]) -> dict[str, int]:
        """Give the seeker's attitude, from -2 to 2, to each item that the messages name.

        It is found by rules for English, and the item that was named last comes last.
        """
        return attitudes_in(messages, self._finder)

    @cached_property
    def _finder(self) -> TitleFinder:
        return TitleFinder(self._catalog, self._popularity)


TITLES = Derived(Titles, CATALOG, POPULARITY)
"""The need for the study's `Titles`."""
