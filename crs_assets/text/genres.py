"""Finds a catalogue's genres in running text, also under their everyday names."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from crs_assets.text.spelling import Spellings, may_be_a_typo, slips_allowed

FILM_GENRES = (
    *("Action", "Adventure", "Animation", "Comedy", "Crime", "Documentary", "Drama", "Family"),
    *("Fantasy", "History", "Horror", "Music", "Mystery", "Romance", "Science Fiction"),
    *("Thriller", "War", "Western"),
)
"""TMDB's genres of films."""

_OTHER_NAMES = {
    "horror": "gory|gore|bloody?|scary|creepy|slashers?",
    "comedy": "funny|laughs?|rom-?coms?",
    "romance": "romantic|love stor(?:y|ies)|rom-?coms?",
    "animation": "animated|cartoons?",
    "science fiction": "sci[- ]?fi",
    "sci-fi": "sci ?fi|science[- ]fiction",
    "children's": "children|kids?|family",
    "history": "historical",
    "music": "musicals?(?! scor)",
    "nonfiction": "non[- ]fiction",
    "biography": "(?:auto)?biograph(?:y|ies|ical)|memoirs?",
    "film-noir": "noirs?",
}
_FOR_CHILDREN = (
    r"kids?'?s?(?= (?:movie|film))|children's|(?:kid|child)[- ]friendly"
    r"|(?:for|with) (?:(?:my|the|our|a) )?(?:little |young |whole )?(?:kids?|child(?:ren)?|family)"
    r"|for (?:my|our|an?) (?:[1-9]|1[0-2])[- ]year[- ]olds?"
)
# These ask for a genre in a request, but would mislead in any talk about a film.
_IN_A_REQUEST = {
    "horror": "spooky|frightening|terrifying",
    "comedy": "comedic|hilarious|humou?rous|laughing|rom coms?",
    "romance": "romantics|chick[- ]?flicks?|rom coms?"
    "|(?<!i )love(?= (?:movi|film))|(?<=about )love",
    "animation": "animes?",
    "science fiction": "sc?[iy][- ]?f[iuy]",
    "adventure": "adventurous",
    "sci-fi": "sc?[iy][- ]?f[iuy]",
    "documentary": "docus?",
    "drama": "dramatic",
    "crime": "gangsters?|mafia",
    "mystery": "whodunn?its?",
    "thriller": "suspense(?:ful)?",
    "war": "ww ?(?:[12]|ii?)|world war(?: (?:[12]|ii?|one|two))?",
    "family": _FOR_CHILDREN,
    "children's": f"juvenile(?: fiction)?|{_FOR_CHILDREN}",
    "historical fiction": "historical novels?",
    "young adult": "young[- ]adult fiction",
    "politics": "political science",
    "comics": "comic(?= book)|graphic novels?",
}
# These mean a genre only in words that are known to ask for one.
_AS_A_WISH = {
    "comedy": "fun|funnie(?:r|st)|humou?r|sitcoms?|slapstick|goofy|silly",
    "horror": "(?:scar|creep|spook|gor)ie(?:r|st)",
    "romance": "love",
    "thriller": "thrill(?:s|ing)?|tense",
    "war": "military|word war.*",
    "crime": "heists?|true crime",
    "mystery": "detectives?|mysterious",
    "western": "cowboys?|wild west",
    "family": "kids?'?s?",
    "children's": "kids?'?s?",
    "fiction": "fictional|novels?",
    "philosophy": "philosophical",
    "religion": "religious",
}
_IS_NO_GENRE = re.compile(
    r"\b(?:my|his|her|our|your|their|whole|star|see [\w ]+ in|you['\u2019]re an?) $", re.IGNORECASE
)
_LETTERS_FOR_SLIPS = (5, 9)


def genres_named(text: str, genres: Iterable[str]) -> set[str]:
    return {genre for genre in genres if _names_of(genre.lower()).search(text)}


def genre_mentions(text: str, genres: Iterable[str]) -> Iterator[tuple[int, int, str]]:
    """Yield each genre in a request with its start and end, also if it is misspelt."""
    by_name = {genre.lower(): genre for genre in genres}
    for name, genre in by_name.items():
        for found in _names_of(name, in_a_request=True).finditer(text):
            if not _IS_NO_GENRE.search(text[: found.start()][-32:]):
                yield *found.span(), genre
    spellings = _spellings_of(tuple(by_name))
    for word in re.finditer(r"[a-z]+", text, re.IGNORECASE):
        typed = word[0].lower()
        slips = slips_allowed(typed, _LETTERS_FOR_SLIPS)
        if slips and may_be_a_typo(typed) and (meant := spellings.nearest(typed, slips)):
            fitting = (
                name for name in by_name if _names_of(name, in_a_request=True).fullmatch(meant)
            )
            yield from ((*word.span(), by_name[name]) for name in fitting if meant != typed)


def genres_meant(words: str, genres: Iterable[str]) -> list[str]:
    """Find the genres that some words stand for, if those are known to ask for a genre."""
    names = {genre: _AS_A_WISH.get(genre.lower()) for genre in genres}
    return [genre for genre, name in names.items() if name and re.fullmatch(name, words.lower())]


@cache
def _spellings_of(genres: tuple[str, ...]) -> Spellings:
    names = (name for genre in genres for name in _pattern_of(genre, True).split("|"))
    return Spellings([*genres, *filter(str.isalpha, names)])


@cache
def _names_of(genre: str, in_a_request: bool = False) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{_pattern_of(genre, in_a_request)})(?!\w)", re.IGNORECASE)


def _pattern_of(genre: str, in_a_request: bool) -> str:
    escaped = re.escape(genre).replace(r"\ ", "[- ]")
    plural = f"{escaped[:-1]}ies" if genre.endswith("y") else f"{escaped}s"
    further = _IN_A_REQUEST.get(genre) if in_a_request else None
    return "|".join(filter(None, [further, escaped, plural, _OTHER_NAMES.get(genre)]))
