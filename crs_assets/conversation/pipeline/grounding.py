"""Keeps a written reply from recommending other items, or from claiming what is not known."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from crs_assets.catalog.attributes import in_words
from crs_assets.conversation.pipeline.interfaces import SLOT, Conversation, Recommendation
from crs_assets.conversation.pipeline.knowledge import Knowledge
from crs_assets.text.bm25 import terms_of
from crs_assets.text.sentiment import TITLE, without_titles
from crs_assets.text.title_finder import TitleMention
from crs_assets.text.wishes.conditions import Condition

_SLOT = re.compile(re.escape(SLOT), re.IGNORECASE)
_SENTENCE = re.compile(r"\s*(?:\d+[.)] )?[^\n]*?(?:[.!?]+[\"”)*]*(?=\s|$)|(?=\n)|$)")
_ENDED = re.compile(r"[.!?][\"”)*]*$")
_NAME = re.compile(r"\b(?!I\b)[A-Z][\w-]*|\b\d{2,}\b")
_SET_OFF = re.compile(rf"[\"“*][^\"”*{TITLE}]*\w[^\"”*{TITLE}]*[\"”*]|\[|<")
_COMPARES = re.compile(
    r"(?<!might )(?<!may )(?<!ll )(?<!d )(?<!also )\b(like|liked|loved|enjoyed|to|of|as|than) \W?$",
    re.IGNORECASE,
)
# A capital at the start of a sentence may be a title's, unless the word is one of these.
_OPENER = re.compile(
    r"a|about|absolutely|after|all|also|although|an|and|another|any|are|as|at|based|because|both|but"
    r"|by|can|certainly|check|could|did|do|does|don|each|either|enjoy|even|feel|finally|fine|first"
    r"|for|from|give|given|glad|go|good|great|happy|have|hello|here|hi|hope|how|however|if|in|is|it"
    r"|its|just|let|like|maybe|my|next|no|not|now|of|oh|okay|on|one|or|otherwise|perhaps|personally"
    r"|please|plus|since|so|sounds|start|still|sure|tell|thanks|that|the|their|then|there|these|they"
    r"|this|those|to|trust|try|watch|we|well|what|when|which|while|why|with|would|yes|you|your"
)
_LIST_ENTRY = re.compile(r"\s*(\d+[.)]|[-*•]) ")
_PLAIN_START = re.compile(
    r"\s*[A-Za-z'\u2019]+,?(?: (?:I\b['\u2019]?[a-z]*|[a-z'\u2019]+),?(?= ))+"
)


def filled(text: str, offered: Sequence[Recommendation]) -> str:
    """Replace each slot with an offered title. Surplus slots stay, and later fail the check."""
    titles = iter(item.title for item in offered)
    return _SLOT.sub(lambda slot: next(titles, slot[0]), text)


@dataclass(frozen=True)
class GroundedText:
    """The part of a reply that passed the grounding check, and the sentences that did not."""

    text: str
    struck: list[str]
    names_an_offer: bool


@dataclass(frozen=True)
class GroundingCheck:
    """Strikes the sentences of a reply that name titles or facts that it was not given."""

    messages: Conversation
    offered: Sequence[Recommendation]
    liked: Set[str]
    unmet: Sequence[str]
    """The words of the wishes that could not be checked."""
    knowledge: Knowledge

    def of(self, text: str, is_whole: bool) -> GroundedText:
        """Check a reply. Of an unfinished sentence, only the words before any name are kept."""
        mentions, kept, struck, names_an_offer = self._mentions(text), "", [], False
        blanked = without_titles(text, mentions)
        for match in (match for match in _SENTENCE.finditer(blanked) if match[0].strip()):
            sentence, written = match[0], text[match.start() : match.end()]
            named = [found for found in mentions if match.start() <= found.start < match.end()]
            has_offer = any(self._offered_ids.intersection(mention.items) for mention in named)
            is_open = match.end() == len(text) and not _ENDED.search(sentence)
            if is_open and not is_whole:
                start = _PLAIN_START.match(sentence)
                kept += start[0] if start and self._claims_the_known(start[0], []) else ""
            elif (has_offer or not is_open) and self._is_sound(sentence, named, has_offer, blanked):
                # A reply that was cut off ends with its last whole title.
                written = f"{written[: sentence.rindex(TITLE) + 1]}." if is_open else written
                kept, names_an_offer = kept + written, names_an_offer or has_offer
            else:
                struck.append(written.strip())
        return GroundedText(kept.replace("**", "").strip(), struck, names_an_offer)

    def _is_sound(
        self, sentence: str, named: list[TitleMention], has_offer: bool, text: str
    ) -> bool:
        """Whether a sentence names only offered items, known facts, or likes in a comparison."""
        for mention in named:
            is_compared = has_offer and _COMPARES.search(text[: mention.start])
            is_compared_like = is_compared and not self.liked.isdisjoint(mention.items)
            if self._offered_ids.isdisjoint(mention.items) and not is_compared_like:
                return False
        if not has_offer and (_LIST_ENTRY.match(sentence) or sentence.rstrip().endswith(":")):
            return False
        body = re.sub(rf"[\"“*]*{TITLE}+[\"”*]*", TITLE, sentence)
        return not _SET_OFF.search(body) and self._claims_the_known(body, named)

    def _claims_the_known(self, sentence: str, named: list[TitleMention]) -> bool:
        """Whether a sentence leaves unmet wishes alone, and has only its items' own values."""
        if self.unmet and not set(terms_of([sentence])[0]).isdisjoint(self._unmet_terms):
            return False
        index, lexicon = self.knowledge.index, self.knowledge.lexicon
        meant = {item for mention in named for item in mention.items}
        items = [item for item in self.offered if item.item_id in meant] or self.offered
        for start, end, kind in lexicon.spotted(sentence):
            words = sentence[start:end]
            if kind != "value" or any(words.lower() in (i.overview or "").lower() for i in items):
                continue
            (facts,), _ = lexicon.values_of(sentence, start, end, kind)
            value = Condition(tuple(facts))
            if not any(index.meets(item.item_id, value) for item in items):
                return False
        return self._has_known_names(sentence)

    def _has_known_names(self, sentence: str) -> bool:
        names = [name.lower() for name in _NAME.findall(sentence)]
        opens_plainly = _NAME.match(sentence.strip()) and _OPENER.fullmatch(names[0])
        return self._known_words.issuperset(names[1:] if opens_plainly else names)

    def _mentions(self, text: str) -> list[TitleMention]:
        exact = [
            TitleMention(*found.span(), (item.item_id,))
            for item in sorted(self.offered, key=lambda item: -len(item.title))
            for found in re.finditer(rf"(?<!\w){re.escape(item.title)}(?!\w)", text)
        ]
        detected = self.knowledge.finder.mentions(text)
        return exact + [
            s for s in detected if not any(e.start <= s.start and s.end <= e.end for e in exact)
        ]

    @cached_property
    def _unmet_terms(self) -> set[str]:
        return set[str]().union(*terms_of(self.unmet))

    @cached_property
    def _offered_ids(self) -> set[str]:
        return {item.item_id for item in self.offered}

    @cached_property
    def _known_words(self) -> set[str]:
        said = [message["content"] for message in self.messages if message["role"] == "user"]
        texts = [without_titles(text, self.knowledge.finder.mentions(text)) for text in said]
        for item in self.offered:
            texts += [item.title, item.director or "", item.overview or ""]
            texts += [*item.genres, *item.cast, *item.details, *item.details.values()]
            texts += map(in_words, item.attributes.values())
        return set(re.findall(r"[\w-]+", " ".join(texts).lower()))
