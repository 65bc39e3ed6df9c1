"""Keeps a written reply from recommending anything but the pipeline's own items."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from crs_assets.catalog.attitudes import TITLE, without_titles
from crs_assets.catalog.spotting import Spot, Spotter
from crs_assets.pipelines.interfaces import SLOT, Conversation, Recommendation

_SLOT = re.compile(re.escape(SLOT), re.IGNORECASE)
_SENTENCE = re.compile(r"\s*(?:\d+[.)] )?[^\n]*?(?:[.!?]+[\"”)*]*(?=\s|$)|(?=\n)|$)")
_ENDED = re.compile(r"[.!?][\"”)*]*$")
_NAME = re.compile(r"\b(?!I\b)[A-Z][\w-]*|\b\d{4}\b")
_SET_OFF = re.compile(rf"[\"“*][^\"”*{TITLE}]*\w[^\"”*{TITLE}]*[\"”*]|\[|<")
_LIST_ENTRY = re.compile(r"\s*(\d+[.)]|[-*•]) ")
_PLAIN_START = re.compile(
    r"\s*[A-Za-z'\u2019]+,?(?: (?:I\b['\u2019]?[a-z]*|[a-z'\u2019]+),?(?= ))+"
)


def filled(text: str, offered: Sequence[Recommendation]) -> str:
    """A slot beyond the last title stays, and so its sentence is struck."""
    titles = iter(each.title for each in offered)
    return _SLOT.sub(lambda slot: next(titles, slot[0]), text)


@dataclass(frozen=True)
class Vetted:
    text: str
    struck: list[str]
    names_an_offer: bool


@dataclass(frozen=True)
class Vetting:
    messages: Conversation
    offered: Sequence[Recommendation]
    mentioned: Set[str]
    spotter: Spotter

    def of(self, text: str, is_whole: bool) -> Vetted:
        """Of a sentence that is still being written, only the words before any name are shown."""
        spots, kept, struck, names_an_offer = self._spots(text), "", [], False
        blanked = without_titles(text, spots)
        for match in (each for each in _SENTENCE.finditer(blanked) if each[0].strip()):
            sentence, written = match[0], text[match.start() : match.end()]
            named = [spot for spot in spots if match.start() <= spot.start < match.end()]
            has_offer = any(self._offered_ids.intersection(spot.items) for spot in named)
            is_open = match.end() == len(text) and not _ENDED.search(sentence)
            if is_open and not is_whole:
                kept += start[0] if (start := _PLAIN_START.match(sentence)) else ""
            elif self._is_sound(sentence, named, has_offer) and not (is_open and not has_offer):
                # A reply that was cut off ends with its last whole title.
                written = f"{written[: sentence.rindex(TITLE) + 1]}." if is_open else written
                kept, names_an_offer = kept + written, names_an_offer or has_offer
            else:
                struck.append(written.strip())
        return Vetted(kept.replace("**", "").strip(), struck, names_an_offer)

    def _is_sound(self, sentence: str, named: list[Spot], has_offer: bool) -> bool:
        """A title that has come up may be named only beside an offer, as in a comparison."""
        allowed = self._offered_ids | (self.mentioned if has_offer else set())
        if any(allowed.isdisjoint(spot.items) for spot in named):
            return False
        if not has_offer and (_LIST_ENTRY.match(sentence) or sentence.rstrip().endswith(":")):
            return False
        body = re.sub(rf"[\"“*]*{TITLE}+[\"”*]*", TITLE, sentence).strip()
        names = _NAME.findall(body)[bool(_NAME.match(body)) :]
        return not _SET_OFF.search(body) and self._known_words.issuperset(map(str.lower, names))

    def _spots(self, text: str) -> list[Spot]:
        exact = [
            Spot(*found.span(), (each.item_id,))
            for each in sorted(self.offered, key=lambda each: -len(each.title))
            for found in re.finditer(rf"(?<!\w){re.escape(each.title)}(?!\w)", text)
        ]
        spotted = self.spotter.spots(text)
        return exact + [
            s for s in spotted if not any(e.start <= s.start and s.end <= e.end for e in exact)
        ]

    @cached_property
    def _offered_ids(self) -> set[str]:
        return {each.item_id for each in self.offered}

    @cached_property
    def _known_words(self) -> set[str]:
        said = [message["content"] for message in self.messages if message["role"] == "user"]
        facts = [
            [e.title, e.director or "", e.overview or "", *e.genres, *e.cast] for e in self.offered
        ]
        texts = [*said, *(fact for own in facts for fact in own)]
        return set(re.findall(r"[\w-]+", " ".join(texts).lower()))
