"""A person's messages, ratings and votes on disk, and the warehouse's views of them.

Nothing is kept in memory alone, so a reload or a restart loses nothing.
"""

import json
import re
import uuid
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import pairwise
from threading import Lock
from typing import Any, Literal

import polars as pl
from pydantic import BaseModel

from crs_assets.catalog.items import Catalog
from crs_assets.conversation.pipeline.interfaces import Turn
from crs_assets.core.storage.home import Home
from crs_assets.core.storage.journal import Journal
from crs_assets.core.storage.views import declare_records
from crs_assets.data.datasets.dialogue_files import mentioned_ids
from crs_assets.errors import InputError
from crs_assets.text.title_finder import TitleFinder

Record = dict[str, Any]
_WRITING = Lock()
_FOR_THE_PIPELINE = "role", "content", "items", "strategy"


class _Entry(BaseModel):
    conversation_id: str
    study: str


class _MessageEntry(_Entry):
    role: Literal["user", "assistant"]
    content: str


class _RatingEntry(_Entry):
    message_index: int
    item_id: str | None
    rating: int


class Transcript:
    """The stored messages and ratings of one conversation."""

    def __init__(self, home: Home, study: str, id: str | None = None) -> None:
        self.study, self.id = study, id or uuid.uuid4().hex
        if not re.fullmatch(r"[0-9a-f]+", self.id):
            raise InputError("That is not the id of a conversation.")
        name = f"{self.id}.jsonl"
        self._of_messages = Journal(home.chats / "chat_messages" / name, _MessageEntry)
        self._of_ratings = Journal(home.chats / "chat_ratings" / name, _RatingEntry)
        self._messages, self._ratings = list[Record](), list[Record]()

    @property
    def messages(self) -> list[Record]:
        with _WRITING:
            self._messages += self._of_messages.new_records()
        return self._messages

    @property
    def ratings(self) -> list[Record]:
        with _WRITING:
            self._ratings += self._of_ratings.new_records()
        return self._ratings

    @property
    def next_index(self) -> int:
        return int(self.messages[-1]["message_index"]) + 1 if self.messages else 0

    @property
    def can_be_retried(self) -> bool:
        """Whether the user's last message is unanswered, or its reply ended in an error."""
        return any(last["role"] == "user" or last.get("error") for last in self.messages[-1:])

    @property
    def shown(self) -> list[Record]:
        """The messages, without the failed replies that were tried again."""
        messages = self.messages
        following = [*(message["role"] for message in messages[1:]), "user"]
        pairs = zip(messages, following, strict=False)
        return [message for message, role in pairs if "user" in (message["role"], role)]

    def for_the_pipeline(self) -> list[Record]:
        """Give the conversation up to the user's last message, with the ratings in their places.

        An earlier message that got no reply is left out, since it could make every later turn fail
        too.
        """
        shown = self.shown
        *earlier, last = shown[:-1] if shown[-1]["role"] == "assistant" else shown
        kept = [m for pair in pairwise(earlier) if _is_a_reply(pair[1]) for m in pair]
        unused, conversation = [rating for rating in self.ratings if rating["item_id"]], []
        for message in [*kept, last]:
            entry = {k: v for k, v in message.items() if k in _FOR_THE_PIPELINE}
            if message["role"] == "user":
                before = [
                    r for r in unused if message is last or r["made_at"] <= message["made_at"]
                ]
                entry["ratings"] = {rating["item_id"]: rating["rating"] for rating in before}
                unused = unused[len(before) :]
            conversation.append(entry)
        return conversation

    def add_message(self, text: str) -> None:
        self.write(self._of_messages, self.next_index, {"role": "user", "content": text})

    def add_reply(self, reply: Record) -> None:
        self.write(self._of_messages, self.next_index, reply)

    def rate(self, message_index: int, item_id: str | None, rating: int) -> None:
        message = next((m for m in self.messages if m["message_index"] == message_index), {})
        if "items" not in message or item_id not in (None, *message["items"]):
            raise InputError("Only a finished reply of this conversation can be rated.")
        self.write(self._of_ratings, message_index, {"item_id": item_id, "rating": rating})

    def write(self, journal: Journal, index: int, fields: Record) -> None:
        """Append a record about one of this conversation's messages."""
        place = {"conversation_id": self.id, "study": self.study, "message_index": index}
        now = datetime.now(UTC).replace(tzinfo=None).isoformat(timespec="microseconds")
        with _WRITING:
            journal.append(place | {"made_at": now} | fields)


def reply_record(
    turn: Turn, pipeline: str, arguments: dict[str, Any], error: str | None = None
) -> Record:
    attitudes = (turn.attitudes or {}).items()
    details = {
        "reasons": [item.reason for item in turn.recommendations],
        "action": None if error else turn.action,
        "liked": [item for item, attitude in attitudes if attitude > 0],
        "disliked": [item for item, attitude in attitudes if attitude < 0],
        "pipeline": pipeline,
        "arguments": arguments,
        "seconds": max((span.start + span.seconds for span in turn.timeline), default=None),
        "error": error,
    }
    return turn.message | details


def _is_a_reply(message: Record) -> bool:
    return message["role"] == "assistant" and bool(message["content"] or message["items"])


def stored_conversations(home: Home, study: str) -> Iterator[tuple[list[Record], list[Record]]]:
    """Yield the messages and the ratings of each of a study's conversations."""
    for path in sorted((home.chats / "chat_messages").glob("*.jsonl")):
        messages = list(Journal(path, _MessageEntry).new_records())
        if messages and messages[0]["study"] == study:
            ratings = Journal(home.chats / "chat_ratings" / path.name, _RatingEntry)
            yield messages, list(ratings.new_records())


_PLACE = {
    "conversation_id": ("VARCHAR", "A random id"),
    "study": ("VARCHAR", "The study whose pipelines took part"),
    "message_index": ("BIGINT", "The message's place in its conversation, from 0"),
    "made_at": ("TIMESTAMP", "When, in UTC"),
}
_MESSAGES = {
    **_PLACE,
    "role": ("VARCHAR", "user or assistant"),
    "content": ("VARCHAR", "The text"),
    "items": ("VARCHAR[]", "Of a reply: the ids of its recommendations, the best first"),
    "reasons": ("VARCHAR[]", "And the reason that was shown for each"),
    "action": ("VARCHAR", "Of a reply: recommend, ask, answer, explain, close or talk"),
    "strategy": ("VARCHAR", "Of a trained generator's reply: the strategy with which it opens"),
    "liked": ("VARCHAR[]", "Of a reply: the items that were taken to be liked"),
    "disliked": ("VARCHAR[]", "And those that it took to be disliked"),
    "pipeline": ("VARCHAR", "The key of the pipeline that replied"),
    "arguments": ("JSON", "Its arguments at the time"),
    "seconds": ("DOUBLE", "How long the whole reply took"),
    "error": ("VARCHAR", "Why the reply is not whole"),
}
_RATINGS = {
    **_PLACE,
    "item_id": ("VARCHAR", "The recommendation that is rated; null for the reply as a whole"),
    "rating": ("BIGINT", "1, -1, or 0 if it was taken back"),
}
_VOTES = {
    **_PLACE,
    "left_pipeline": ("VARCHAR", "The pipeline whose reply was shown as A"),
    "right_pipeline": ("VARCHAR", "And as B"),
    "left_reply": ("JSON", "A, with the fields of chat_messages"),
    "right_reply": ("JSON", "B"),
    "choice": ("VARCHAR", "left, right or tie; null if no vote was given"),
}


def _latest(*keys: str) -> str:
    place = ", ".join(["conversation_id", "message_index", *keys])
    return f"QUALIFY row_number() OVER (PARTITION BY {place} ORDER BY made_at DESC) = 1"


def declare_chat(home: Home) -> None:
    about = "Every message of the chat page, from all studies."
    declare_records(home, home.chats / "chat_messages", "jsonl", about, _MESSAGES)
    about = "The latest rating of each reply and each recommendation."
    declare_records(home, home.chats / "chat_ratings", "jsonl", about, _RATINGS, _latest("item_id"))
    about = "Each blind pair of replies that was shown, with its vote."
    declare_records(home, home.chats / "chat_votes", "jsonl", about, _VOTES, _latest())


Choice = Literal["left", "right", "tie"]


class _Pair(BaseModel):
    study: str
    conversation_id: str
    message_index: int
    left_pipeline: str
    right_pipeline: str
    choice: Choice | None


def pairs_of(home: Home, conversation_id: str) -> Journal:
    """Open the journal of a conversation's blind pairs, recorded when shown and when voted on."""
    return Journal(home.chats / "chat_votes" / f"{conversation_id}.jsonl", _Pair)


def stored_votes(home: Home, study: str) -> list[dict[str, Any]]:
    ids = sorted(path.stem for path in (home.chats / "chat_votes").glob("*.jsonl"))
    latest = {
        (id, record["message_index"]): {key: record[key] for key in _Pair.model_fields}
        for id in ids
        for record in pairs_of(home, id).new_records()
        if record["study"] == study and record["choice"]
    }
    return list(latest.values())


_STUDY = """name: {name}_chats
dataset: {{format: custom, catalog: catalog.jsonl, dialogues: dialogues.jsonl}}
pools:
  lexical-20: {{retriever: lexical, size: 20}}
models:
  pop: {{backend: baseline, model: popularity}}
"""


def dataset_files(
    name: str,
    conversations: Iterable[tuple[list[Record], list[Record]]],
    items: pl.DataFrame,
    catalog: Catalog,
    finder: TitleFinder,
) -> Iterator[tuple[str, str]]:
    dialogues = (_dialogue(*conversation, catalog, finder) for conversation in conversations)
    yield "dialogues.jsonl", "".join(json.dumps(d, ensure_ascii=False) + "\n" for d in dialogues)
    yield "catalog.jsonl", items.drop("text", "plain_title", strict=False).write_ndjson()
    yield "study.yaml", _STUDY.format(name=name[:50])


def _dialogue(
    messages: list[Record], ratings: list[Record], catalog: Catalog, finder: TitleFinder
) -> Record:
    rated = {rating["item_id"]: rating["rating"] for rating in ratings if rating["item_id"]}
    last = next((message for message in reversed(messages) if "liked" in message), {})
    stated = {name: last.get(name, []) for name in ("liked", "disliked")}
    labels = {name: [i for i in items if not rated.get(i)] for name, items in stated.items()}
    labels["rejected"] = [item for item, rating in rated.items() if rating < 0]
    labels["targets"] = [item for item, rating in rated.items() if rating > 0]
    return {
        "id": messages[0]["conversation_id"],
        "messages": [_message(said, catalog, finder) for said in messages if said["content"]],
        **{name: [i for i in items if i in catalog.position] for name, items in labels.items()},
    }


def _message(message: Record, catalog: Catalog, finder: TitleFinder) -> Record:
    """Export one message. Titles become @ids, so that the targets can be masked."""
    text, named = message["content"], []
    offered = [item for item in message.get("items", []) if item in catalog.position]
    for start, end, items in reversed(finder.mentions(text)):
        named.append(item := next((item for item in items if item in offered), items[0]))
        if mentioned_ids(f"@{item}", [item]):
            text = f"{text[:start]}@{item}{text[end:]}"
    items_in_it = list(dict.fromkeys(offered + named[::-1]))
    return {"role": message["role"], "content": text, "items": items_in_it}
