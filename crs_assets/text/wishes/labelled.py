"""Real messages with their tags, from CRS Arena (Bernard et al.) and RecBench+ (Huang et al.).

The package has only the labels, which are model-labelled. The texts come from the corpora's files.
"""

import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from crs_assets.core.readers.files import read_text
from crs_assets.errors import InputError
from crs_assets.text.wishes.grammar import Fillers, lines_of
from crs_assets.text.wishes.slips import rewritten
from crs_assets.text.wishes.tags import Span, Tagged

TRAINING, VALIDATION = "training", "validation"
_LABELS = Path(__file__).with_name("labels")
_COMPANIES = ("studio", "publisher")
_SWAPPED_VALUES = 0.25
_YEAR = re.compile(r"(,? from| \(?| *\()\d{4}\)?$")


class ChatCorpus(NamedTuple):
    """A published file of CRS Arena's conversations."""

    name: str
    messages_key: str
    labels: str


ARENA_DIAL = ChatCorpus("CRSArena-Dial's crs_arena_dial_open.json", "conversation", "messages")
ARENA_EVAL = ChatCorpus("CRSArena-Eval's crs_arena_eval.json", "dialogue", "eval_messages")


def labelled_messages(
    path: Path, part: str = TRAINING, corpus: ChatCorpus = ARENA_DIAL
) -> list[Tagged]:
    """Tag people's chat messages, given their corpus's file."""
    try:
        texts = {
            f"{number}:{place}": message["utterance"]
            for number, talk in enumerate(json.loads(path.read_bytes()))
            for place, message in enumerate(talk[corpus.messages_key])
        }
        return [_tagged(label, texts) for label in _labels(corpus.labels, part)]
    except (InputError, KeyError, TypeError, ValueError):
        raise InputError(f"{path} is not {corpus.name}.") from None


def labelled_requests(
    corpus: Path, part: str = TRAINING, domains: Collection[str] = ("movie", "book")
) -> list[Tagged]:
    """Tag RecBench+'s requests, given JSON Lines with each one's domain, kind, id and text."""
    try:
        rows = map(json.loads, corpus.read_bytes().splitlines())
        texts = {"{domain}:{kind}:{id}".format(**row): row["text"] for row in rows}
        labels = _labels("requests", part)
        return [_tagged(each, texts) for each in labels if each["id"].split(":")[0] in domains]
    except (InputError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{corpus} must have a line of JSON with the domain, kind, id and text of each request "
            f"of RecBench+ in {_LABELS / 'requests.jsonl'}."
        ) from None


def own_examples(path: Path) -> list[Tagged]:
    """Read a user's file with one message a line, in the markup."""
    examples: list[Tagged] = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            examples += map(Tagged.parse, lines_of(line))
        except InputError as error:
            raise InputError(f"{path}:{number}: {error}") from None
    if not examples:
        raise InputError(f"{path} has no tagged message.")
    return examples


def _labels(name: str, part: str) -> list[dict[str, Any]]:
    labels = map(json.loads, (_LABELS / f"{name}.jsonl").read_bytes().splitlines())
    return [label for label in labels if label["part"] == part]


def _tagged(label: Mapping[str, Any], texts: Mapping[str, str]) -> Tagged:
    spans = tuple(Span.labelled(*span) for span in label["spans"])
    return Tagged(texts[label["id"]], label["act"], frozenset(label["signals"]), spans)


def with_other_names(tagged: Tagged, fillers: Fillers, random: Random) -> Tagged:
    """Swap a message's titles, its people and some values, so that they are not learnt by heart.

    A name that is repeated, in full or as a surname, gets the same substitute each time.
    """
    substitutes: dict[str, str] = {}

    def swapped(words: str, span: Span | None) -> str:
        is_a_value = span and span.kind == "value" and "genre" in fillers
        if is_a_value and random.random() < _SWAPPED_VALUES:
            return fillers["genre"](random)
        if not span or span.kind not in ("title", "name") or span.kind not in fillers:
            return words
        is_title, year = span.kind == "title", _YEAR.search(words)
        bare = words[: year.start()] if year and year.start() else words
        key = bare.lower() if is_title else bare.lower().split()[-1]
        is_repeated, is_one_word = key in substitutes, " " not in bare
        if not is_title and (span.relation in _COMPANIES or (is_one_word and not is_repeated)):
            return words
        drawn = fillers[span.kind](random)
        other = substitutes.setdefault(key, _YEAR.sub("", drawn) or drawn)
        if not is_title and is_one_word:
            other = other.split()[-1]
        return (other.lower() if words.islower() else other) + words[len(bare) :]

    return rewritten(tagged, swapped)
