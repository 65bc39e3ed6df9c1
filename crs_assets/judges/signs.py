"""The signs by which the small judge tells a good reply: what it says, and how it is taken.

Each sign is a number that is turned so that more should be better.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from math import log1p

import numpy as np

from crs_assets.catalog.embeddings import Vectors
from crs_assets.judges.texts import own_replies
from crs_assets.llm.prompts import Messages
from crs_assets.study.components.metric import Numbers

_GENRES = [
    f"a {genre} movie"
    for genre in (
        *("action", "adventure", "animated", "comedy", "crime", "documentary", "drama", "family"),
        *("fantasy", "historical", "horror", "musical", "mystery", "romance", "thriller", "war"),
        *("western", "superhero", "christmas", "science fiction"),
    )
]
_EXAMPLES = {
    "is vague": (
        *("Yes, it is a good one.", "I have not seen that one.", "I hope you enjoy it."),
        *("I think you will like it.", "Have a nice day, bye."),
    ),
    "asks for tastes": (
        *("What kind of movies do you like?", "Could you tell me more about your preferences?"),
    ),
    "gives up": ("I am sorry, I do not know.", "I apologize for the confusion."),
    "wants a title": (
        *("Can you recommend a movie?", "Please suggest a book.", "I am looking for a comedy."),
        "Something else, please.",
    ),
    "complains": (
        *("You keep repeating yourself.", "You are not helping at all."),
        "You do not understand me.",
    ),
}
"""Kinds of message. A message is measured by its similarity to the nearest example."""
_WORD = re.compile(r"[^\W\d]+")
_TITLE = re.compile(r"""\(\d{4}\)|"[^"]+"|^\s*\d+[.:]? """, re.MULTILINE)
_REFUSES = re.compile(r"\b(?:no|not|never|nope|wrong|but)\b|n['\u2019]t\b", re.IGNORECASE)
_APPROVES = re.compile(r"\b(?:thanks?|great|perfect|good|nice|cool|awesome|sounds)\b", re.I)
_SAME, _UNRELATED = 0.95, 0.5
_RAREST, _COMMON = 1.5, 5.5  # On the Zipf scale of word frequencies.


def texts_in(conversations: Iterable[Messages]) -> list[str]:
    """List every text whose vector the signs of these conversations need."""
    said = (message["content"] for messages in conversations for message in messages)
    return list(dict.fromkeys(["", *_GENRES, *chain(*_EXAMPLES.values()), *said]))


@dataclass(frozen=True)
class Signs:
    """Measures replies, given the unit vector of each text that `texts_in` lists."""

    vectors: Mapping[str, Vectors]

    def of(self, messages: Messages, with_reactions: bool) -> Numbers:
        """Give a row for each reply that is being judged. A missing reaction's signs are NaN."""
        rows = []
        for place in own_replies(messages):
            reply, asked = messages[place]["content"], _said_by("user", messages[:place]) or [""]
            signs = self.of_a_reply(reply, asked, _said_by("assistant", messages[:place]))
            if with_reactions:
                reaction = "".join(_said_by("user", messages[place + 1 : place + 2]))
                of_it = self.of_a_reaction(reaction, reply, asked)
                signs |= of_it if reaction else dict.fromkeys(of_it, np.nan)
            rows.append(list(signs.values()))
        return np.array(rows, np.float64)

    def of_a_reply(self, reply: str, asked: list[str], said: list[str]) -> dict[str, float]:
        words, lists_titles = _words([reply]), bool(_TITLE.search(reply))
        return {
            "length": log1p(len(words)),
            "new information": _information(set(words) - set(_words([*asked, *said]))),
            "on the subject": self._nearest(reply, asked),
            "in the genre": self._genre_fit(reply, asked),
            "titles when wanted": lists_titles * self._is("wants a title", asked[-1]),
            "asks for tastes": max(0, self._is("asks for tastes", reply) - _UNRELATED),
            "no repeat": -float(self._nearest(reply, said) > _SAME),
            "no stutter": -float(any(first == second for first, second in pairwise(words))),
            "no fragment": -float(not reply.strip() or reply.strip()[0].islower()),
            "not vague": -self._is("is vague", reply),
            "does not give up": -self._is("gives up", reply),
        }

    def of_a_reaction(self, reaction: str, reply: str, asked: list[str]) -> dict[str, float]:
        taken_up = set(_words([reaction])).intersection(_words([reply])) - set(_words(asked))
        return {
            "approves": float(bool(_APPROVES.search(reaction))),
            "takes it up": _information(taken_up),
            "does not refuse": -float(bool(_REFUSES.search(reaction))),
            "does not complain": -self._is("complains", reaction),
            "does not ask again": -self._nearest(reaction, asked),
        }

    def _is(self, kind: str, text: str) -> float:
        return self._nearest(text, _EXAMPLES[kind])

    def _nearest(self, text: str, others: Sequence[str]) -> float:
        return max((float(self.vectors[text] @ self.vectors[each]) for each in others), default=0.0)

    def _genre_fit(self, reply: str, asked: list[str]) -> float:
        """The correlation of two leanings over genres: the reply's, and the person's so far."""
        *earlier, last = (self.vectors[text] for text in asked)
        wish = last + np.mean(earlier, axis=0) / 2 if earlier else last
        genres = np.array([self.vectors[genre] for genre in _GENRES])
        return float(np.corrcoef(genres @ wish, genres @ self.vectors[reply])[0, 1])


def _said_by(role: str, messages: Messages) -> list[str]:
    return [message["content"] for message in messages if message["role"] == role]


def _words(texts: Iterable[str]) -> list[str]:
    return _WORD.findall(" ".join(texts).lower())


def _information(words: set[str]) -> float:
    """How much some words tell together. The rarer a word is in English, the more it counts."""
    from wordfreq import zipf_frequency

    frequencies = (max(zipf_frequency(word, "en"), _RAREST) for word in sorted(words))
    return log1p(sum(max(0, _COMMON - frequency) for frequency in frequencies))
