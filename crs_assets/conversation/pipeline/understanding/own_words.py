"""The clauses in which a person asks for something. A retriever is given these, and no others."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crs_assets.catalog.titles import listed
from crs_assets.conversation.pipeline.knowledge import Knowledge
from crs_assets.conversation.pipeline.understanding.wishes import Wishes
from crs_assets.text.sentiment import without_titles
from crs_assets.text.title_finder import TitleMention
from crs_assets.text.wishes.conditions import Add, Condition
from crs_assets.text.wishes.reading import Reading

_CLAUSE = re.compile(r"(?:[^,.;!?\n]|[,.](?=\d))+[.!?]*")


class Clause(NamedTuple):
    """Some of a message's words, with its titles in full, and what they speak of."""

    text: str
    items: set[str]
    conditions: set[Condition]
    subjects: set[str]


def clauses_of(text: str, reading: Reading, knowledge: Knowledge) -> Iterator[Clause]:
    """Yield the clauses that have a title or a wish, except those that refuse or withdraw one."""
    adding = [e for e in reading.edits if isinstance(e, Add) and not e.condition.is_refused]
    unwanted = [edit.words for edit in reading.edits if edit not in adding]
    unwanted += [*reading.dropped_subjects, *(w.words for w in reading.unmet if w.is_refused)]
    for found in _CLAUSE.finditer(without_titles(text, reading.mentions)):
        start, end = found.span()
        said = text[start:end]
        inside = (mention for mention in reading.mentions if start <= mention.start < end)
        titles = [TitleMention(a - start, b - start, items) for a, b, items in inside]
        clause = Clause(
            knowledge.written_out(said, titles).strip(),
            {title.items[0] for title in titles},
            {edit.condition for edit in adding if edit.words in said},
            {subject for subject in reading.subjects if subject in said},
        )
        if any(clause[1:]) and not any(words and words in said for words in unwanted):
            yield clause


def still_asked(
    by_message: Sequence[Sequence[Clause]],
    liked: Sequence[str],
    wishes: Wishes,
    knowledge: Knowledge,
) -> list[str]:
    """Give each message's clauses that still hold, and sentences for the wishes that they lack."""
    wanted = [condition for condition in wishes.conditions if not condition.is_refused]
    in_force, said, texts = {*liked, *wanted, *wishes.subjects}, set[object](), []
    for clauses in by_message:
        held = [c for c in clauses if in_force.issuperset([*c.items, *c.conditions, *c.subjects])]
        said.update(*(each for clause in held for each in clause[1:]))
        texts += [" ".join(clause.text for clause in held)] if held else []
    # A like from a card is in none of those words.
    if titles := [knowledge.catalog.title(item) for item in liked if item not in said]:
        texts.insert(0, f"I liked {listed(titles)}.")
    words = [condition.described for condition in wanted if condition not in said]
    words += [subject for subject in wishes.subjects if subject not in said]
    return [*texts, f"I would like {', '.join(words)}."] if words else texts
