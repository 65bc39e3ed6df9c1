"""The signs by which the small judge tells a good reply: what it says, and how it is taken."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import log1p
from typing import NamedTuple

import numpy as np

from crs_assets.catalog.embeddings import Vectors
from crs_assets.judges.texts import own_replies
from crs_assets.llm.prompts import Messages
from crs_assets.study.components.metric import Numbers

REACTIONS = {
    "thanks": ("Thank you!", "Great, thanks for your help.", "Perfect, that is what I wanted."),
    "accepts": (
        "That sounds good, I will watch it.",
        "I will give that one a try.",
        "Nice, I like it.",
    ),
    "is curious": (
        "Tell me more about that one.",
        "What is it about?",
        "Who stars in the first one?",
    ),
    "knows it": ("I have already seen that one.", "Yes, I loved it. Anything else like it?"),
    "corrects": (
        "That is not what I asked for.",
        "No, that is not a comedy.",
        "I said something else.",
    ),
    "complains": (
        "You keep repeating yourself.",
        "You are not helping at all.",
        "You do not understand me.",
    ),
    "is puzzled": ("What?", "That makes no sense.", "What do you mean?"),
    "asks anew": (
        "Can you recommend a movie?",
        "Please suggest a book.",
        "Give me a recommendation.",
    ),
}
"""Ways of taking a reply, each with some examples. A message is measured by its nearest."""
_WORD = re.compile(r"\w+")
_TITLE = re.compile(r"""\(\d{4}\)|"[^"]+"|^\s*\d+[.:] """, re.MULTILINE)
_REFUSES = re.compile(r"\b(?:no|not|never|nope|wrong|but)\b|n['\u2019]t\b", re.IGNORECASE)
_APPROVES = re.compile(
    r"\b(?:thanks?|great|perfect|good|nice|cool|awesome|sounds)\b", re.IGNORECASE
)
_LONG_WORD = 4
Embedded = Mapping[str, Vectors]
"""The unit vector of each text."""


class Signs(NamedTuple):
    """A row for each reply: counts and similarities, and sentence vectors."""

    measures: Numbers
    vectors: Numbers


def texts_in(conversations: Iterable[Messages]) -> list[str]:
    """List every text whose vector the signs of these conversations need."""
    said = (message["content"] for messages in conversations for message in messages)
    examples = (example for examples in REACTIONS.values() for example in examples)
    return list(dict.fromkeys(["", *examples, *said]))


def signs_of(messages: Messages, embedded: Embedded, with_reactions: bool) -> Signs:
    """Describe each reply that is being judged, and if asked, the person's next message too."""
    measures, vectors = [], []
    for place in own_replies(messages):
        reply, earlier = messages[place]["content"], messages[:place]
        asked, said = (
            [m["content"] for m in earlier if m["role"] == r] for r in ("user", "assistant")
        )
        measures.append(list(_of_a_reply(reply, asked or [""], said, embedded)))
        vectors.append([embedded[reply] / 2])  # Halved, since it also tells which system speaks.
        if with_reactions:
            following = [
                m["content"] for m in messages[place + 1 : place + 2] if m["role"] == "user"
            ]
            reaction = "".join(following)
            measures[-1] += _of_a_reaction(reaction, reply, asked, embedded)
            vectors[-1].append(embedded[reaction] * bool(reaction))
    return Signs(np.array(measures), np.array(list(map(np.concatenate, vectors)), np.float64))


def _of_a_reply(
    reply: str, asked: Sequence[str], said: Sequence[str], embedded: Embedded
) -> Iterator[float]:
    words = _WORD.findall(reply.lower())
    yield log1p(len(words))
    yield len(set(words)) / len(words) if words else 0.0
    yield "?" in reply
    yield log1p(len(_TITLE.findall(reply)))
    yield _nearest(reply, asked[-1:], embedded)
    yield _nearest(reply, asked[:1], embedded)
    yield _echoed(asked[-1], reply)
    yield _nearest(reply, said, embedded)
    yield _nearest(reply, said, embedded) > 0.95
    yield log1p(len(said))
    yield _nearest(asked[-1], asked[:-1], embedded)


def _of_a_reaction(
    reaction: str, reply: str, asked: Sequence[str], embedded: Embedded
) -> list[float]:
    measures = [
        1.0,
        log1p(len(reaction.split())),
        "?" in reaction,
        bool(_REFUSES.search(reaction)),
        bool(_APPROVES.search(reaction)),
        _nearest(reaction, [reply], embedded),
        _nearest(reaction, asked, embedded),
        *(_nearest(reaction, examples, embedded) for examples in REACTIONS.values()),
    ]
    return measures if reaction else [0.0] * len(measures)


def _nearest(text: str, others: Sequence[str], embedded: Embedded) -> float:
    return max((float(embedded[text] @ embedded[other]) for other in others), default=0.0)


def _echoed(request: str, reply: str) -> float:
    """The share of a request's longer words that the reply takes up."""
    wanted = {word for word in _WORD.findall(request.lower()) if len(word) >= _LONG_WORD}
    return len(wanted.intersection(_WORD.findall(reply.lower()))) / len(wanted) if wanted else 0.0
