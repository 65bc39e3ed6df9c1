"""Finds a catalogue's genres in running text, also under their everyday names."""

import re
from collections.abc import Iterable
from functools import cache

_OTHER_NAMES = {
    "horror": "gory|gore|bloody?|scary|creepy|slashers?",
    "comedy": "funny|laughs?|rom-?coms?",
    "romance": "romantic|love stor(?:y|ies)|rom-?coms?",
    "animation": "animated|cartoons?",
    "science fiction": "sci[- ]?fi",
    "sci-fi": "sci ?fi|science[- ]fiction",
    "children's": "children|kids?|family",
    "history": "historical",
    "music": "musicals?",
    "film-noir": "noirs?",
}


def genres_named(text: str, genres: Iterable[str]) -> set[str]:
    return {genre for genre in genres if _names_of(genre.lower()).search(text)}


@cache
def _names_of(genre: str) -> re.Pattern[str]:
    own = re.escape(genre).replace(r"\ ", "[- ]")
    plural = f"{own[:-1]}ies" if genre.endswith("y") else f"{own}s"
    names = "|".join(filter(None, [own, plural, _OTHER_NAMES.get(genre)]))
    return re.compile(rf"(?<!\w)(?:{names})(?!\w)", re.IGNORECASE)
