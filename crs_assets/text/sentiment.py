"""Finds what a seeker likes or dislikes in a conversation, by a few English phrases."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from crs_assets.text.languages import Language, language_of
from crs_assets.text.title_finder import TitleFinder, TitleMention

Attitudes = dict[str, int]
"""An attitude from -2 (hates it) to 2 (loves it) by item id, with the latest mention last."""

TITLE = "\ufffc"
"""The character that blanks out titles, so that their words are not taken for an opinion."""
_NOT = r"(?:\w+n['\u2019]t|\b(?:not|never|no|(?:do|did|was|is|does|would)nt))"
_PHRASES = {
    -2: r"\b(?:hat(?:ed?|es)|awful|terrible|horrible|worst|can.?t stand)\b",
    -1: rf"{_NOT} (?:(?!seen |watched |heard )\w+ ){{0,3}}(?:like|love|enjoy|fan|into|care|want"
    rf"|interest|good|great|favou?rite|for me|my \w+|keen)\w*"
    rf"|\b(?:dislik\w+|bad|dull|sucked|boring|bored|pass on"
    rf"|no,? thanks?|too (?!much fun)\w+|disappoint\w+|overrated|anything but|nothing like"
    rf"|except|not (?=that\b|those\b|{TITLE}))",
    2: r"\b(?:lov(?:ed?|es)|ador(?:ed?|es)|favou?rites?|amazing|awesome|excellent|best)\b",
    1: r"\b(?:lik(?:ed?|es)|enjoy\w*|good|great|fan|fun|funny)\b",
}
_OPINION = re.compile("|".join(f"({phrase})" for phrase in _PHRASES.values()), re.IGNORECASE)
_SENTENCE = re.compile(rf"(?:[^.!?;\n]|(?<={TITLE})[.!?](?= (?:and|or|was|is)\b))+")
_OWN_VERDICT = re.compile(rf" *(?:was|is|were|looks|sounds)[^{TITLE},]*")
_JUDGES_THE_LATEST = re.compile(
    r"\b(?:(?:dis)?liked?|loved?|hated?|enjoy(?:ed)?|want|stand|fan of|care for|into|pass on|not) "
    r"(?:\w+ of )?(?:it|that|those|them|these|either)(?: one| movie| film)?"
    r" *(?:$|,|at all|much|very|so much|a lot|either|too|though|but)"
    r"|^\W*(?:\w+,? )?(?:it|that|they|those)(?: one)?"
    r"(?: was| is| were| are| sound| look|['\u2019]s)"
    r"|\bno,? thanks?\b",
    re.IGNORECASE,
)


def attitudes_in(
    messages: Sequence[Mapping[str, str]], finder: TitleFinder, unstated: int = 1
) -> Attitudes:
    """Find the seeker's attitude to each item that the messages name.

    Where no opinion is given, the seeker's own items get `unstated`, and the recommender's 0. In
    another language than English no opinion can be read, so every item gets 0.
    """
    found: Attitudes = {}
    latest: list[str] = []
    for message in messages:
        is_seeker, text = message["role"] == "user", message["content"]
        for sentence, named in _sentences(text, finder.mentions(text)):
            for mention in named:
                stated = opinion_of(sentence, *mention[:2]) if is_seeker else None
                earlier = found.pop(mention.items[0], unstated if is_seeker else 0)
                found[mention.items[0]] = stated or earlier
            if named:
                is_judged = is_seeker and _opinions(sentence)
                latest = [] if is_judged else [mention.items[0] for mention in named]
            elif is_seeker and _JUDGES_THE_LATEST.search(sentence):
                found |= {item: value for value in _opinions(sentence)[:1] for item in latest}
    return found if is_in_english(messages) else dict.fromkeys(found, 0)


def is_in_english(messages: Sequence[Mapping[str, str]]) -> bool:
    return language_of(message["content"] for message in messages) is Language.ENGLISH


def without_titles(text: str, mentions: Sequence[tuple[Any, ...]]) -> str:
    """Blank out each mention's span with `TITLE`, so that all offsets stay the same."""
    for start, end, *_ in mentions:
        text = text[:start] + TITLE * (end - start) + text[end:]
    return text


def _sentences(text: str, mentions: list[TitleMention]) -> Iterator[tuple[str, list[TitleMention]]]:
    for sentence in _SENTENCE.finditer(without_titles(text, mentions)):
        at, end = sentence.span()
        inside = (mention for mention in mentions if at <= mention.start < end)
        shifted = [TitleMention(start - at, stop - at, items) for start, stop, items in inside]
        yield sentence[0], shifted


def opinion_of(sentence: str, start: int, end: int) -> int | None:
    """Find the opinion of the title at a span.

    A verdict that follows it, as in "X was dull", comes first. Then comes the last opinion before
    the title, and then the first one after it.
    """
    verdict = _OWN_VERDICT.match(sentence, end)
    before, after = _opinions(sentence[: start + 1]), _opinions(sentence[end:])
    return next(iter([*_opinions(verdict[0] if verdict else ""), *before[::-1], *after]), None)


def _opinions(text: str) -> list[int]:
    return [list(_PHRASES)[(found.lastindex or 1) - 1] for found in _OPINION.finditer(text)]
