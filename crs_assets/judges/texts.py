"""What a judge is given: one reply with all that came before it, or a whole conversation."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING, Any

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.llm.prompts import Messages, spoken_lines

if TYPE_CHECKING:  # Every study loads this module, and most need no pipelines.
    from crs_assets.conversation.replies import ReplyCase
    from crs_assets.conversation.starts import Start
    from crs_assets.text.title_finder import TitleFinder


@dataclass(frozen=True)
class JudgedText:
    """A reply or a conversation, with the keys of its row in `judgements`."""

    pipeline: str
    dialogue_id: str
    case_index: int
    messages: Messages
    """Each has `role`, `content` and `is_context`, which marks those that are not being judged."""
    turn: int | None = None
    """For a reply, the number of earlier messages."""
    repeat: int = 0
    subset: str | None = None
    labels: Mapping[str, float] = field(default_factory=dict)
    """People's labels by aspect, if the text comes with any. A judge never gets its own text's."""

    @property
    def shown(self) -> Messages:
        """A copy of the messages for a judge, which may change it."""
        return deepcopy(self.messages)

    @property
    def text(self) -> str:
        if self.turn is None:
            return "\n".join(spoken_lines(self.messages))
        return str(self.messages[-1]["content"])

    @property
    def mean_words(self) -> float | None:
        lengths = [len(self.messages[at]["content"].split()) for at in own_replies(self.messages)]
        return fmean(lengths) if lengths else None


def message(role: str, content: str, is_context: bool = False) -> dict[str, Any]:
    return {"role": role, "content": content, "is_context": is_context}


def own_replies(messages: Messages) -> list[int]:
    """Find the places of the replies that are being judged."""
    return [
        place
        for place, said in enumerate(messages)
        if said["role"] == "assistant" and not said.get("is_context")
    ]


@dataclass(frozen=True)
class Cards:
    """Writes out the items that a reply offers beside its text, as a chat shows them on cards."""

    catalog: Catalog
    finder: "TitleFinder"

    def added_to(self, content: str | None, items: Sequence[str] | None) -> str:
        """Give a message as its reader saw it: the text, and the offered titles that it lacks."""
        text, items = content or "", items or []
        mentions = self.finder.mentions(text, items) if items else []
        named = {self.catalog.scored_as[mention.items[0]] for mention in mentions}
        titles = [self.catalog.title(item) for item in items if item not in named]
        return f"{text}\n(Shown on cards: {'; '.join(titles)})".lstrip() if titles else text


def replies_to_judge(
    pipeline: str, cases: Sequence["ReplyCase"], written: Sequence[str]
) -> list[JudgedText]:
    """Put each of a pipeline's replies after the messages that it answered."""
    texts = []
    for index, (case, reply) in enumerate(zip(cases, written, strict=True)):
        context = [message(said.role, said.text, is_context=True) for said in case.context]
        messages = [*context, message("assistant", reply)]
        texts.append(JudgedText(pipeline, case.dialogue_id, index, messages, len(context)))
    return texts


def conversations_to_judge(
    pipeline: str, starts: Sequence["Start"], turns: pl.DataFrame, cards: Cards
) -> list[JudgedText]:
    """Gather a pipeline's rows of `simulated_turns` into conversations."""
    units, texts = {start.case_index: start.unit for start in starts}, []
    repeats = pl.col("repeat").fill_null(0)
    rows = turns.with_columns(repeat=repeats).sort("case_index", "repeat", "message_index")
    for (index, repeat), own in rows.group_by("case_index", "repeat", maintain_order=True):
        messages = [
            message(role, cards.added_to(content, items), is_context=round == 0)
            for role, content, items, round in own["role", "content", "items", "round"].rows()
            if content or role == "assistant"
        ]
        texts.append(JudgedText(pipeline, units[index], index, messages, repeat=repeat))
    return texts
