"""The page's pieces of HTML. Whatever comes from people or from the data is escaped."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain, repeat
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from crs_assets.catalog.graph import CAST
from crs_assets.catalog.titles import listed, split_year, with_article_first
from crs_assets.conversation.chat.transcript import Record, Transcript
from crs_assets.conversation.pipeline.interfaces import LONGEST_MESSAGE, Recommendation, Turn
from crs_assets.conversation.pipeline.knowledge import Knowledge
from crs_assets.text.wishes.conditions import YEAR
from crs_assets.text.wishes.items import POPULARITY

TEMPLATES = Path(__file__).with_name("templates")


class _Bubble(NamedTuple):
    role: str
    text: str
    cards: Sequence[Recommendation] = ()
    stored_at: int | None = None
    """The message's index in the transcript. A reply can be rated only once it is stored."""
    error: str | None = None
    is_preview: bool = False


def introduction(study: str, knowledge: Knowledge, is_blind: bool = False) -> str:
    about = coverage(knowledge)
    return _rendered("introduction.html", study=study, coverage=about, is_blind=is_blind)


def box() -> str:
    return _rendered("box.html", longest=LONGEST_MESSAGE)


def script(*names: str) -> str:
    return "\n".join((TEMPLATES / f"{name}.js").read_text("utf-8") for name in names)


def numbered(transcript: Transcript, number: int, *views: str) -> list[str]:
    """Mark views with their conversation and their place in time, which `newest.js` reads."""
    return [f"<!--{transcript.id} {number}-->{view}" for view in views]


def conversation(
    transcript: Transcript,
    knowledge: Knowledge,
    growing: Turn | None = None,
    failure: str | None = None,
    pair: Sequence[Record] = (),
) -> str:
    """Render the stored messages, and then a growing reply, a failure, or a pair to vote on."""
    bubbles = [_bubble(message, knowledge) for message in transcript.shown]
    if growing:
        bubbles = bubbles[:-1] if bubbles and bubbles[-1].error else bubbles
        cards, is_preview = growing.recommendations, growing.is_preview
        bubbles.append(_Bubble("assistant", growing.text or "…", cards, is_preview=is_preview))
    elif pair and not failure:
        bubbles = bubbles[:-1] if bubbles[-1].error else bubbles
    elif failure or (bubbles and bubbles[-1].role == "user"):
        bubbles.append(_Bubble("assistant", "", error=failure or "The reply was broken off."))
    return _rendered(
        "conversation.html",
        id=transcript.id,
        bubbles=bubbles,
        pair=[_bubble(reply, knowledge) for reply in pair],
        next_index=transcript.next_index,
        ratings={(r["message_index"], r["item_id"]): r["rating"] for r in transcript.ratings},
        can_be_retried=transcript.can_be_retried,
        examples=[] if bubbles else example_messages(knowledge),
    )


def timeline(turn: Turn) -> str:
    total = max((span.start + span.seconds for span in turn.timeline), default=1)
    policy = next((span for span in turn.timeline if span.module == "policy"), None)
    claims = {"claimed": [c.described for c in turn.conditions]} if turn.conditions else {}
    state = policy and {"action": turn.action, **policy.input, **claims}
    return _rendered("timeline.html", spans=turn.timeline, total=total, state=state)


def _bubble(message: Record, knowledge: Knowledge) -> _Bubble:
    reasons = chain(message.get("reasons", ()), repeat(""))
    cards = [
        knowledge.card(known, reason)
        for item, reason in zip(message.get("items", ()), reasons, strict=False)
        for known in knowledge.catalog.known([item])
    ]
    index, error = message.get("message_index"), message.get("error")
    return _Bubble(message["role"], message["content"], cards, index, error)


def _rendered(name: str, **values: Any) -> str:
    return _templates().get_template(name).render(**values)


@cache
def _templates() -> Environment:
    loader = FileSystemLoader(TEMPLATES)
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    templates.filters["readable"] = lambda value: json.dumps(value, indent=1, ensure_ascii=False)
    return templates


_N_BEST_KNOWN = 100


def coverage(knowledge: Knowledge) -> str:
    """Say how large the catalogue is, and which attributes a wish can be about."""
    index, years = knowledge.index, knowledge.catalog.sorted_years
    span = f" from {years[0]} to {years[-1]}" if years else ""
    size = f"Its catalogue has {len(knowledge.catalog.ids):,} items{span}"
    known = [name for name in knowledge.lexicon.attribute_names if name not in (YEAR, POPULARITY)]
    known += ["description"] if index.has_descriptions else []
    return f"{size}, each with its {listed(known)} if known." if known else f"{size}, by name only."


def example_messages(knowledge: Knowledge) -> list[str]:
    """Suggest opening messages for the chat, made from the catalogue's most popular items."""
    best, lexicon = knowledge.by_popularity[:_N_BEST_KNOWN], knowledge.lexicon
    year_of, values_of = knowledge.catalog.year_of, knowledge.index.values_of
    kinds = Counter(
        f"Some {kind.lower()}" + (f" from the {year_of[item] // 10}0s" if item in year_of else "")
        for item in best
        for kind in values_of(item, lexicon.kind or "")
    )
    cast = lexicon.relations_of(CAST)
    names = Counter(
        f"Something {'with' if cast else 'by'} {name}"
        for item in best
        for relation in cast or lexicon.makers
        for name in values_of(item, relation)
    )
    return [
        f"I loved {with_article_first(split_year(knowledge.catalog.title(best[0]))[0])}",
        *(message for counts in (kinds, names) for message, _ in counts.most_common(1)),
        "I don't know what I want",
    ]
