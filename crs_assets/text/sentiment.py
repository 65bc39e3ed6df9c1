"""Finds what a seeker likes, dislikes or refuses in a conversation, by a few English phrases."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from crs_assets.text.languages import Language, language_of
from crs_assets.text.title_finder import TitleFinder, TitleMention

Attitudes = dict[str, int]
"""An attitude from -2 (hates it) to 2 (loves it) by item id, with the latest mention last."""

TITLE = "\ufffc"
"""The character that blanks out titles, so that their words are not taken for an opinion."""
NOT = r"(?:\w+n['\u2019]t|\b(?:not|never|no|(?:do|did|was|is|does|would)nt))"
_PHRASES = {
    -2: r"\b(?:hat(?:ed?|es)|awful|terrible|horrible|worst|can.?t stand)\b",
    -1: rf"{NOT} (?:(?!seen |watched |heard )\w+ ){{0,3}}(?:like|love|enjoy|fan|into|care|want"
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


_NAME = rf"{TITLE}+"
_REFUSES = (
    rf"(?:(?<!why )(?!no\b){NOT}(?! (?:\w+ )?(?:sure|mind|wait|know|seen|watched|heard|matter|only"
    r"|just|remember|think|get enough|care (?:if|about|what|which)|have to|stop|believe"
    r"|resist|go wrong|make them)\b)"
    r"|\b(?:nothing(?! but| beats)|without|less|hated?|disliked?|detest|avoid|except|excluding"
    r"|minus|skip|neither|(?:any|every)thing but|(?:tired|sick|bored|enough|instead) of|enough"
    r"|done with|(?:rather|other) than|apart from|besides|away from|outside of))\b"
)
_ENDS_A_REFUSAL = (
    rf",(?! *(?:or |nor |and )?{TITLE}+(?: *(?:,|or\b|nor\b|and\b|$|[.!?])))"
    r"|\b(?:but|instead|rather|because|prefer|just|so|give|show|recommend|suggest)\b"
    r"|\band (?:i|an?|some\w*|more|want|would|need|prefer|with|from|make|very|really)\b"
    r"|\bi(?:.d| would| want| need| like| love| prefer)\b"
    rf"|(?<={TITLE} )(?:some\w+|maybe)\b|\bnow\b"
)
_LISTED = rf"(?:(?:,| or| nor|, or|/) ?(?:too )?{_NAME})*"
_REFUSAL = re.compile(
    # "Too" takes one word, so that "not too long and funny" asks for something funny.
    rf"(?:\b(?:not|nothing|n['\u2019]t be) )?\btoo (?!much fun)(?:much |many )?"
    rf"(?:{_NAME}|\w+){_LISTED}"
    # A bare "no" more often answers a question, as in "no something romantic".
    rf"|\b(?:no (?:more )?|non[- ]?)(?:{_NAME}{_LISTED}|(?:\w+ )?(?:movies|films|ones)"
    rf" (?:with|by|from) (?:the )?{_NAME})"
    rf"|(?:{_NAME}|[\w-]+)(?: movies| films)?(?: (?:is|are)(?: not|n['\u2019]?t) (?:really )?"
    r"(?:my|for me)| (?:is|are) (?:boring|too)| bores? me|\? *no\b)[^.!?;,]*"
    rf"|{_REFUSES}(?:(?!{_ENDS_A_REFUSAL})[^.!?;\n])*",
    re.IGNORECASE,
)


def refusals(blanked: str) -> list[tuple[int, int]]:
    """Find where each refusal begins and ends, in a text whose titles and names are blanked out."""
    return [found.span() for found in _REFUSAL.finditer(blanked)]
