"""What a person has ruled out: titles that have come up, and kinds that they do not want."""

import re

from crs_assets.language.genres import genres_named
from crs_assets.language.sentiment import NOT, without_titles
from crs_assets.pipelines.interfaces import Conversation
from crs_assets.pipelines.saved import SavedPipeline

_ENOUGH_TO_CHOOSE_FROM = 10
_REFUSAL = (
    rf"(?:{NOT}(?! (?:sure|mind|wait|know|seen|watched|matter))|\b(?:nothing|without|less|hated?"
    r"|disliked?|avoid|except|anything but|tired of|sick of))\b"
)
_END_OF_A_REFUSAL = (
    r", *(?:an?|some\w*|just|only|maybe|i|give|more)\b|\b(?:but|instead|rather)\b"
    r"|\b(?:and|so) (?:i )?(?:want|would|need|prefer)"
)
_UNWANTED = re.compile(
    r"[\w-]+(?: movies| films)?(?: (?:is|are)(?: not|n['\u2019]?t| too| boring)|\? *no\b)[^.!?;,]*"
    rf"|{_REFUSAL}(?:(?!{_END_OF_A_REFUSAL})[^.!?;\n])*",
    re.IGNORECASE,
)


def without_unwanted(text: str) -> str:
    """Remove refusals from a text, since a retriever reads "nothing gory" as asking for gore."""
    return _UNWANTED.sub("", text)


def own_words(messages: Conversation, saved: SavedPipeline) -> list[str]:
    """The seeker's messages, without titles."""
    said = (message["content"] for message in messages if message["role"] == "user")
    return [without_titles(text, saved.detector.mentions(text)) for text in said]


def of_unwanted_genres(messages: Conversation, saved: SavedPipeline) -> set[str]:
    """Find the items that have a refused genre, or lack those that were last asked for."""
    refused, requested = set[str](), set[str]()
    for text in own_words(messages, saved):
        requested = (asked := genres_named(without_unwanted(text), saved.genres)) or requested
        refused = refused - asked | genres_named(" ".join(_UNWANTED.findall(text)), saved.genres)
        requested = requested - refused
    counts = {item: len(requested.intersection(own["genres"])) for item, own in saved.facts.items()}
    has_choice = sum(count == len(requested) for count in counts.values()) >= _ENOUGH_TO_CHOOSE_FROM
    needed = len(requested) if has_choice else min(1, len(requested))
    return {
        item
        for item, own in saved.facts.items()
        if counts[item] < needed or refused.intersection(own["genres"])
    }


def already_named(messages: Conversation, saved: SavedPipeline) -> set[str]:
    """Find all that was offered and, to be safe, any title whose words the seeker used."""
    named: set[str] = set()
    for message in messages:
        named.update(message.get("items") or ())
        named.update(
            item
            for mention in saved.detector.mentions(message["content"])
            for item in mention.items
        )
        if message["role"] == "user":
            named.update(saved.detector.items_in_the_words_of(message["content"]))
    return named
