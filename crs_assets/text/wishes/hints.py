"""Hints: the places at which a message has words of the catalogue.

They are all that the tagger knows of a catalogue, so one tagger serves any. It is trained to take
them as evidence, since a hint may be missing or wrong.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple, Protocol

from crs_assets.text.title_finder import TitleFinder

HINT_KINDS = ("title", "title words", "name", "value", "attribute")
"""A `title` is one that the finder accepts. `title words` only spell one, as "up" spells "Up"."""


class Hint(NamedTuple):
    """Some words of a message that the catalogue has."""

    start: int
    end: int
    kind: str


class Spotter(Protocol):
    def spotted(self, text: str) -> Iterable[tuple[int, int, str]]:
        """Give the start, end and kind of each name, value and attribute that a text spells."""


def hints_in(
    text: str, finder: TitleFinder, lexicon: Spotter, offered: Collection[str] = ()
) -> list[Hint]:
    """Find a text's hints. Those of different kinds may overlap."""
    titles = finder.mentions(text, offered, lenient=True)
    return [
        *(Hint(title.start, title.end, "title") for title in titles),
        *(Hint(*place, "title words") for place in finder.places_with_a_title(text)),
        *(Hint(*found) for found in lexicon.spotted(text)),
    ]
