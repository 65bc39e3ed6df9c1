"""Rewrites a tagged message as people type: in any case, with typos and with little punctuation."""

import re
from collections.abc import Callable
from dataclasses import replace
from random import Random

from crs_assets.text.wishes.tags import Span, Tagged

Rewrite = Callable[[str, Span | None], str]
"""A function of a span's words and the span, or of the words between two spans and None."""
_LONG_WORD = re.compile(r"[A-Za-z]{4,}")
_KEYS = "qwertyuiop asdfghjkl zxcvbnm"


def rewritten(tagged: Tagged, rewrite: Rewrite) -> Tagged:
    """Rewrite each span of a message, and each stretch between spans."""
    text, spans, end = "", [], 0
    for span in tagged.spans:
        text += rewrite(tagged.text[end : span.start], None)
        start, text = len(text), text + rewrite(tagged.words_of(span), span)
        spans.append(replace(span, start=start, end=len(text)))
        end = span.end
    return replace(tagged, text=text + rewrite(tagged.text[end:], None), spans=tuple(spans))


def as_typed(tagged: Tagged, random: Random, care: float = 0.0) -> Tagged:
    """Make some slips in a message. With a `care` of 1 it is left as it is."""
    for chance, slip in _SLIPS:
        if random.random() < chance * (1 - care):
            tagged = slip(tagged, random)
    return tagged


def _in_lower_case(tagged: Tagged, random: Random) -> Tagged:
    return rewritten(tagged, lambda words, _: words.lower())


def _in_upper_case(tagged: Tagged, random: Random) -> Tagged:
    return rewritten(tagged, lambda words, _: words.upper())


def _with_capitals_on_values(tagged: Tagged, random: Random) -> Tagged:
    kinds = ("value", "subject", "attribute")
    return rewritten(tagged, lambda w, span: w.title() if span and span.kind in kinds else w)


def _with_one_capital_in_names(tagged: Tagged, random: Random) -> Tagged:
    kinds = ("title", "name")
    return rewritten(tagged, lambda w, span: w.capitalize() if span and span.kind in kinds else w)


def _as_sentences(tagged: Tagged, random: Random) -> Tagged:
    starts = r"(?:^|(?<=[.!?] ))[a-z]|\bi\b"
    return replace(tagged, text=re.sub(starts, lambda letter: letter[0].upper(), tagged.text))


def _without_punctuation(tagged: Tagged, random: Random) -> Tagged:
    if "no" in tagged.signals:  # "No, comedy" wants what "no comedy" refuses.
        return tagged
    return rewritten(tagged, lambda w, span: w if span else re.sub(r"[,.!?](?= |$)", "", w))


def _without_apostrophes(tagged: Tagged, random: Random) -> Tagged:
    return rewritten(tagged, lambda words, _: re.sub(r"(?<=\w)['\u2019](?=\w)", "", words))


def _with_another_end(tagged: Tagged, random: Random) -> Tagged:
    """Change the last punctuation mark. No question mark is added, as it can change the act."""
    end = max([len(tagged.text.rstrip(".!? ")), *(span.end for span in tagged.spans)])
    mark = random.choice(["", "", "", "", ".", ".", ".", "!", "...", " :)"])
    return replace(tagged, text=tagged.text[:end] + mark) if end else tagged


def _with_a_typo(tagged: Tagged, random: Random) -> Tagged:
    if not (words := _LONG_WORD.findall(tagged.text)):
        return tagged
    word = random.choice(words)
    at = random.randrange(1, len(word) - 1)
    before, letter, following, after = word[:at], word[at], word[at + 1], word[at + 2 :]
    key = _KEYS.index(letter.lower())
    neighbour = random.choice(_KEYS[max(0, key - 1) : key + 2].strip())
    middles = [following, following + letter, letter * 2 + following, neighbour + following]
    typo = before + random.choice(middles) + after
    return rewritten(tagged, lambda text, _: text.replace(word, typo, 1))


_SLIPS = (
    (0.05, _with_capitals_on_values),
    (0.06, _with_one_capital_in_names),
    (0.4, _in_lower_case),
    (0.45, _as_sentences),
    (0.015, _in_upper_case),
    (0.1, _without_punctuation),
    (0.15, _without_apostrophes),
    (0.4, _with_another_end),
    (0.15, _with_a_typo),
)
