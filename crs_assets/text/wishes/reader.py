"""The one reader of wishes, which the chat, the graph retriever and scripted agents share."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from crs_assets.catalog.graph import CAST, DIRECTOR
from crs_assets.core.needs import Derived
from crs_assets.study.components.assets import CATALOG, KNOWLEDGE_GRAPH, METADATA, POPULARITY
from crs_assets.text.languages import OTHER_SCRIPT, Language, language_of
from crs_assets.text.title_finder import FINDER, TitleFinder, TitleMention
from crs_assets.text.title_names import spelling_key
from crs_assets.text.wishes.hints import hints_in
from crs_assets.text.wishes.items import ItemIndex
from crs_assets.text.wishes.lexicon import MAKER, Lexicon
from crs_assets.text.wishes.meanings import Meanings
from crs_assets.text.wishes.message import LinkedMessage
from crs_assets.text.wishes.pointers import Items
from crs_assets.text.wishes.quantities import asked_for
from crs_assets.text.wishes.reading import Asked, Cause, Context, Reading, Unmet
from crs_assets.text.wishes.settling import as_an_answer, settled
from crs_assets.text.wishes.tagger import TAGGER, Tagger
from crs_assets.text.wishes.tags import Span, Tagged

_MOST_TEXTS = 10_000
_NO_CONTEXT = Context()


class ReplyReading(NamedTuple):
    """The titles in a reply's text, and the items that it offers."""

    mentions: list[TitleMention]
    offered: Items


class WishReader:
    """Reads what a message wishes for. A constructor gets it as `wishes`.

    `wishes.read("a comedy under 90 minutes")` gives a reading, and
    `wishes.index.meeting(reading.conditions)` the ids of the items that meet its conditions.
    """

    index: ItemIndex
    """The catalogue's items by their values, which finds those that meet some conditions."""

    def __init__(self, index: ItemIndex, finder: TitleFinder, tagger: Tagger) -> None:
        self.index, self.finder, self.lexicon = index, finder, Lexicon(index)
        self._tagger, self._tag = tagger, lru_cache(_MOST_TEXTS)(self._tagged)
        self._read = lru_cache(_MOST_TEXTS)(self.read_tagged)

    def read(self, text: str, context: Context = _NO_CONTEXT) -> Reading:
        """Read one message."""
        return self._read(self._tag(text, context.offered), context)

    def after(self, messages: Iterable[Mapping[str, Any]]) -> Context:
        """Follow a conversation. The result's `conditions` are those that still hold."""
        context = Context()
        for message in messages:
            context = self.followed(message, context)[0]
        return context

    def followed(
        self, message: Mapping[str, Any], context: Context
    ) -> tuple[Context, Reading | None]:
        """Give the context after one more message, and its reading if it is the user's."""
        if message["role"] == "user":
            return context.after(reading := self.read(message["content"], context)), reading
        offered = self.read_reply(message).offered
        return replace(context, offered=offered, focus=()) if offered else context, None

    def read_reply(self, message: Mapping[str, Any]) -> ReplyReading:
        """Read a recommender's message. It offers its `items`, or else the titles in its text."""
        text, listed = message["content"], message.get("items")
        # In "These fit: Kettle", the word is a category, even if an item is called so too.
        found = self.finder.mentions(text, listed or ())
        mentions = [m for m in found if not self._is_a_value(text[m.start : m.end])]
        if listed is None:
            listed = [mention.items[0] for mention in mentions]
        return ReplyReading(mentions, self.index.catalog.known(listed))

    def _is_a_value(self, words: str) -> bool:
        """Whether some words spell a value of the catalogue, such as a genre or a colour."""
        return (0, len(words), "value") in self.lexicon.spotted(words)

    def read_tagged(self, tagged: Tagged, context: Context = _NO_CONTEXT) -> Reading:
        """Read a message whose act and spans are known."""
        answer = as_an_answer(tagged, context.asked, self.lexicon)
        tagged = answer or settled(tagged, self.finder, self.lexicon)
        message = LinkedMessage(tagged, context, self.finder, self.lexicon)
        reading = _with_its_items(message) if message.items else _with_implied_items(message)
        if tagged.act == "question":
            return _as_a_question(reading, message)
        asked = _asked([span for span in tagged.spans if span.role == "asked"], message)
        return Meanings(message).added_to(replace(reading, asked=asked))

    def _tagged(self, text: str, offered: Items) -> Tagged:
        """Tag a text. The tagger knows only English, so in another script only titles are read."""
        if OTHER_SCRIPT.search(text) and language_of([text]) is not Language.ENGLISH:
            titles = self.finder.mentions(text, offered, lenient=True)
            spans = tuple(Span(start, end, "title", "named") for start, end, _ in titles)
            return Tagged(text, "request", spans=spans)
        return self._tagger.tag(text, hints_in(text, self.finder, self.lexicon, offered))


def _asked(spans: list[Span], message: LinkedMessage) -> tuple[Asked, ...]:
    words_of = message.tagged.words_of
    return tuple(asked_for(words_of(span), span.relation, message.lexicon) for span in spans)


def _as_a_question(reading: Reading, message: LinkedMessage) -> Reading:
    """Note what a question asks. The name in its answer is whom "him" means afterwards."""
    tagged, lexicon, items = message.tagged, message.lexicon, list(reading.opinions)
    asked = _asked(tagged.of_kind("attribute", "amount"), message)
    people = [each for span in tagged.of_kind("name", "person") for each in message.people_of(span)]
    if not people and len(items) == 1:
        roles = [role for role in (CAST, DIRECTOR) if role in tagged.signals]
        roles += [MAKER for each in asked if each.attribute in lexicon.makers]
        people = [each for role in roles for each in message.credited(items, role)]
    return replace(reading, asked=asked, people=tuple(people))


def _with_its_items(message: LinkedMessage) -> Reading:
    """Read the opinions of the items that a message names or points at."""
    tagged, named, pointed_at = message.tagged, dict[str, int | None](), dict[str, int | None]()
    seen, mentions, unknown = list[str](), list[TitleMention](), dict[str, Unmet]()
    is_unclear = False
    for span, items in message.items.items():
        opinions, words = named if span.kind == "title" else pointed_at, tagged.words_of(span)
        attitude = message.attitude(span)
        opinions |= {item: attitude or opinions.get(item) or attitude for item in items}
        is_judged = span.role in ("like", "dislike") and "seen" in tagged.signals
        seen += items if span.role == "seen" or is_judged else ()
        if span.kind == "title" and items:
            mentions.append(TitleMention(span.start, span.end, items))
        elif span.kind == "title":
            wish = Unmet(words, Cause.UNKNOWN_TITLE, f"the catalogue lacks {words}", "title")
            unknown.setdefault(spelling_key(words), replace(wish, is_essential=False))
        elif not items and not unknown and message.context.offered:
            is_asked_about = tagged.act == "question" or "points" in tagged.signals
            is_unclear |= is_asked_about or span.role != "named" or bool(span.relation)
    return Reading(
        tagged.act,
        tagged.signals,
        unmet=tuple(unknown.values()),
        named=named,
        pointed_at={item: value for item, value in pointed_at.items() if item not in named},
        mentions=tuple(mentions),
        seen=tuple(dict.fromkeys(seen)),
        is_unclear=is_unclear,
    )


def _with_implied_items(message: LinkedMessage) -> Reading:
    """Read the opinion of items that are meant without a word, as in "sounds good" or "why?"."""
    tagged, offered = message.tagged, message.context.offered
    act, signals = tagged.act, tagged.signals
    is_about_an_item = act == "question" and not tagged.of_kind("name", "person")
    if not (is_about_an_item or signals & {"like", "dislike", "seen", "chooses"}):
        return Reading(act, signals)
    items = message.in_focus() or (offered if "dislike" in signals else ())
    attitude = -1 if "dislike" in signals else 1 if signals & {"like", "chooses"} else None
    return Reading(
        act,
        signals,
        pointed_at=dict.fromkeys(items, attitude),
        seen=items if "seen" in signals else (),
        is_unclear=bool(offered) and not items and act != "request",
    )


ITEM_INDEX = Derived(ItemIndex, CATALOG, METADATA, KNOWLEDGE_GRAPH, POPULARITY)
READER = Derived(WishReader, ITEM_INDEX, FINDER, TAGGER)
"""The need for the study's `WishReader`."""
