"""One person's conversation, written to disk as it goes."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from threading import Lock
from typing import Any, Literal

from pydantic import BaseModel

from crs_assets.errors import InputError
from crs_assets.pipelines import Turn
from crs_assets.storage.home import Home
from crs_assets.storage.journal import Journal

_WRITING = Lock()


class _Entry(BaseModel):
    conversation_id: str
    study: str


class _Message(_Entry):
    role: Literal["user", "assistant"]
    content: str


class _Rating(_Entry):
    message_index: int
    item_id: str | None
    rating: int


@dataclass
class Transcript:
    home: Home
    study: str
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    messages: list[dict[str, Any]] = field(default_factory=list)

    def add_message(self, text: str) -> None:
        self._add({"role": "user", "content": text})

    def add_reply(
        self, turn: Turn, pipeline: str, arguments: dict[str, Any], error: str | None
    ) -> None:
        attitudes = (turn.attitudes or {}).items()
        self._add(
            turn.message,
            liked=[item for item, attitude in attitudes if attitude > 0],
            disliked=[item for item, attitude in attitudes if attitude < 0],
            pipeline=pipeline,
            arguments=arguments,
            seconds=max((span.start + span.seconds for span in turn.timeline), default=None),
            error=error,
        )

    def rate(self, message_index: int, item_id: str | None, rating: int) -> None:
        message = self.messages[message_index] if 0 <= message_index < len(self.messages) else {}
        if "items" not in message or item_id not in (None, *message["items"]):
            raise InputError("Only a finished reply of this conversation can be rated.")
        self._write("chat_ratings", message_index, {"item_id": item_id, "rating": rating})

    def _add(self, message: dict[str, Any], **details: Any) -> None:
        self._write("chat_messages", len(self.messages), message | details)
        self.messages.append(message)

    def _write(self, kind: str, index: int, fields: dict[str, Any]) -> None:
        place = {"conversation_id": self.id, "study": self.study, "message_index": index}
        now = datetime.now(UTC).replace(tzinfo=None).isoformat()
        with _WRITING:
            Journal(self.home.chats / kind / f"{self.id}.jsonl").append(
                place | {"made_at": now} | fields
            )


def stored_conversations(
    home: Home, study: str
) -> Iterator[tuple[list[dict[str, Any]], list[dict[str, Any]]]]:
    """Yield the messages and the ratings of each of a study's conversations."""
    for path in sorted((home.chats / "chat_messages").glob("*.jsonl")):
        messages = list(Journal(path, _Message).new_records())
        if messages and messages[0]["study"] == study:
            ratings = Journal(home.chats / "chat_ratings" / path.name, _Rating)
            yield messages, list(ratings.new_records())
