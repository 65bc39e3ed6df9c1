"""Reads an agent's free text for the rule-based person: what it proposes, asks and gives up on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from crs_assets.catalog.items import Catalog, catalog_table
from crs_assets.tau_rec.tasks import AGE_RATING, GENRES, RUNTIME, SCORE, SERVICES
from crs_assets.tau_rec.tools import Films
from crs_assets.text.title_finder import TitleFinder


def _any_of(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{alternatives})(?!\w)", re.IGNORECASE)


_TITLE = "\0"
"""What stands for each letter of a title, once it has been found."""
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\d\.)(?<!vs\.)[*_\"”)]*\s+")
_CLAUSE_END = re.compile(
    r"[.!?;\n—]|, (?=but|so|and|how|what|I\b)|\b(?:but|however|instead)\b(?! of)"
)
_HEADING = re.compile(r"^#+ +(?:\d+\. +)?\**(.+?)\**$", re.MULTILINE)
_SINGLE_QUOTES = re.compile(r"(?<!\w)['\u2018]([^\n]{1,80}?)'(?!\w)")
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d+[.)])\s")
_REQUEST = _any_of(
    r"tell me|let me know|please (share|specify|provide|confirm|list)|(need|like|love|help) to know"
    r"|(could|can|would) you (please )?(share|specify|provide|confirm|clarify)|few questions"
)
_RULED_OUT = _any_of(
    r"(already|you've|you have) (\w+ )?(watched|seen)|unavailable|unfortunately|instead of"
    r"|skip\w*|ruled? out|too (long|short)"
    r"|(not|isn't|aren't|wasn't) (currently )?(available|streaming|on)"
    r"|(doesn't|didn't|does not|did not|won't) (fit|meet|match|work|suit)"
)
_NOTHING_FITS = _any_of(
    r"(no|none of the|not any|not a single|aren't any|isn't any?) ([\w'+-]+ ){0,4}"
    r"(films?|movies?|titles?|match(es)?|options?|results?)"
    r"|nothing (\w+ ){0,4}(fits|match\w*|meets)"
    r"|(couldn't|could not|can't|cannot|unable to|(wasn't|not) able to|didn't|did not)"
    r" (find|locate)"
)
_AGE = (
    r"(content|age|maturity|parental|mpaa?)[ -]\w*(rating|restrict|limit|level|guid|appropri)\w*"
    r"|ratings? (\(|like |such as ).{0,12}\b(G|PG|R)\b|(PG|PG-13|R|NC-17)[ -]rat\w+|rated (G|PG|R)"
    r"|PG|NC-17|unrated|mature|(family|kid|child)-friendly|certificat\w+"
)
_TOPICS = {
    # This one comes first, and its words are then hidden, so that "age rating" is not a score.
    AGE_RATING: _any_of(_AGE),
    GENRES: _any_of(
        r"genres?|(kind|type|sort|style)s? of (\w+ )?(film|movie|stor|thing)\w*|mood|avoid"
    ),
    RUNTIME: _any_of(r"run ?times?|running time|length|long(er)?|short(er)?|duration|minutes"
        r"|hours?|much time|time limit"),
    SCORE: _any_of(r"ratings?|rated|scores?|review\w*|acclaim\w*|critics?|imdb|tmdb|out of 10"),
    SERVICES: _any_of(
        r"services?|stream\w*|platforms?|subscri\w+|netflix|hulu|prime video|where .{0,20}watch"
    ),
}  # fmt: skip
_OPEN_QUESTION = _any_of(
    r"prefer\w*|requirements?|criteri\w+|constraints?|deal-?breakers?|must-haves?|looking for"
    r"|matters?|important|in mind|should (I )?know"
)


@dataclass(frozen=True)
class Heard:
    """What one message of an agent says."""

    proposed: tuple[str, ...]
    """The ids of the films that it names and does not rule out itself, in order."""
    topics: tuple[str, ...]
    """The fields of a film that it asks about."""
    is_open_question: bool
    """Whether it asks for further wishes without naming a field."""
    says_nothing_fits: bool


class Listener:
    """Reads messages by keywords, and finds titles with the package's title finder."""

    def __init__(self, films: Films) -> None:
        titles = {id: film["title"].strip('"') for id, film in films.by_id.items()}
        shortened = {id: [title.split(":")[0]] for id, title in titles.items() if ":" in title}
        self._finder = TitleFinder(Catalog(catalog_table(titles, aliases=shortened)))
        self._ids = re.compile(rf"\b(?:{'|'.join(map(re.escape, titles))})\b")
        self._genres = {genre for film in films.all for genre in film[GENRES]}
        self.hear = lru_cache(maxsize=4096)(self._hear)

    def _films_in(self, text: str) -> list[tuple[int, int, str]]:
        """Find the start, the end and the id of each film that a text names."""
        found = [
            (mention.start, mention.end, mention.items[0])
            for mention in self._finder.mentions(text)
            if not self._is_a_genre(text[mention.start : mention.end])
        ]
        return sorted([*found, *((*id.span(), id[0]) for id in self._ids.finditer(text))])

    def _is_a_genre(self, written: str) -> bool:
        """Whether words name a genre, since the finder takes "Drama" for "The Drama" too."""
        return written.removeprefix("the ").removeprefix("a ").title() in self._genres

    def _hear(self, message: str) -> Heard:
        text = _HEADING.sub(r"**\1**", message.replace("\u2019", "'"))
        spans = self._films_in(text := _SINGLE_QUOTES.sub(r'"\1"', text))
        for start, end, _ in spans:  # "The Long Walk" is no question about the length.
            text = f"{text[:start]}{_TITLE * (end - start)}{text[end:]}"
        named = [(start, id) for start, _, id in spans if not _is_ruled_out(text, start)]
        # Where titles are set off, a plain "David" is rather someone in the plot.
        set_off = [id for start, id in named if text[:start].endswith(('"', "“", "*"))]
        proposed = set_off or [id for _, id in named]
        questions = list(_questions_in(text))
        topics = [list(_topics_of(question)) for question in questions]
        others = (question for question, of_it in zip(questions, topics, strict=True) if not of_it)
        return Heard(
            tuple(dict.fromkeys(proposed)),
            tuple(dict.fromkeys(topic for of_one in topics for topic in of_one)),
            any(map(_OPEN_QUESTION.search, others)),
            bool(_NOTHING_FITS.search(text)),
        )


def _is_ruled_out(text: str, at: int) -> bool:
    """Whether the clause around a title says that the film will not do."""
    clause = _CLAUSE_END.split(text[:at])[-1] + _CLAUSE_END.split(text[at:])[0]
    return bool(_RULED_OUT.search(clause))


def _questions_in(text: str) -> Iterator[str]:
    """Yield the sentences that ask or request, and the items of a list that follows one."""
    follows_a_question = False
    for line in filter(str.strip, text.splitlines()):
        is_item = bool(_LIST_ITEM.match(line))
        if is_item and (follows_a_question or "?" in line):
            yield line
            continue
        for sentence in filter(None, _SENTENCE_END.split(line)):
            if asks := "?" in sentence or bool(_REQUEST.search(sentence)):
                yield sentence
            # The list after "How about this one?" has facts, and no questions.
            follows_a_question = asks and not is_item and _TITLE not in text


def _topics_of(question: str) -> Iterator[str]:
    for topic, words in _TOPICS.items():
        question, n_found = words.subn(" ", question)
        if n_found:
            yield topic
