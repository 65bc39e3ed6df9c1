"""Gets and stores the reply to a chat message: from one pipeline, or two in a blind comparison."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from queue import SimpleQueue
from random import SystemRandom
from threading import Lock, Thread
from typing import NamedTuple, get_args
from weakref import WeakValueDictionary

from crs_assets.conversation.chat.transcript import (
    Choice,
    Record,
    Transcript,
    pairs_of,
    reply_record,
)
from crs_assets.conversation.pipeline.interfaces import Turn
from crs_assets.conversation.pipeline.pipeline import Pipeline
from crs_assets.core.hardware import out_of_room
from crs_assets.core.storage.home import Home
from crs_assets.errors import CrsError, Skipped

VIEW_NUMBERS = count(time.time_ns() // 1000)
"""Numbers that order what the page is sent. They go on rising after a restart of the server."""


class ReplyUpdate(NamedTuple):
    """The state of a reply that is being written, as the page is to show it."""

    turn: Turn
    is_stored: bool = False
    """Whether the reply has ended and is stored in the transcript."""
    failure: str | None = None
    """Why the transcript could not be written."""
    number: int = 0
    """One of `VIEW_NUMBERS`, taken under the conversation's lock."""


@dataclass
class Replier:
    """Answers the messages of one conversation one after another."""

    _locks: "WeakValueDictionary[str, Lock]" = field(default_factory=WeakValueDictionary)

    def replying(
        self, transcript: Transcript, text: str | None, key: str, pipeline: Callable[[], Pipeline]
    ) -> Iterator[ReplyUpdate]:
        """Yield a reply as it grows. With no text, the last message is tried again."""
        shown: SimpleQueue[ReplyUpdate] = SimpleQueue()
        lock = self.lock_of(transcript)

        def show(update: ReplyUpdate) -> None:
            shown.put(update._replace(number=next(VIEW_NUMBERS)))

        def work() -> None:
            with lock:
                try:
                    show(ReplyUpdate(_reply(transcript, text, key, pipeline, show), True))
                except Exception as error:  # The page waits for this thread's last word.
                    show(ReplyUpdate(Turn(), failure=explained(error)))

        Thread(target=work, daemon=True).start()
        while not (progress := shown.get()).is_stored and not progress.failure:
            if shown.empty():
                yield progress
        yield progress

    def is_busy(self, transcript: Transcript) -> bool:
        return self.lock_of(transcript).locked()

    def wait_for(self, transcript: Transcript) -> None:
        with self.lock_of(transcript):
            return

    def lock_of(self, transcript: Transcript) -> Lock:
        return self._locks.setdefault(transcript.id, Lock())


def _reply(
    transcript: Transcript,
    text: str | None,
    key: str,
    make_pipeline: Callable[[], Pipeline],
    show: Callable[[ReplyUpdate], None],
) -> Turn:
    turn, arguments, problem = Turn(), {}, None
    if text is not None:
        transcript.add_message(text)
    elif not transcript.can_be_retried:
        return turn
    show(ReplyUpdate(turn))
    try:
        arguments = (pipeline := make_pipeline()).arguments
        for turn in pipeline.stream(transcript.for_the_pipeline()):
            show(ReplyUpdate(turn))
    except Exception as error:  # A user's own class can raise anything.
        problem = explained(error)
    transcript.add_reply(reply_record(turn, key, arguments, problem))
    return turn


def explained(error: Exception) -> str:
    if isinstance(error, CrsError | Skipped | OSError):
        return str(out_of_room(error) or error)
    logging.getLogger(__name__).error("A reply failed.", exc_info=error)
    return f"{type(error).__name__}: {error}"


SIDES = "left", "right"


class BlindPairs:
    """The reply pairs of one blind comparison. The page is not told which pipeline wrote which."""

    def __init__(self, home: Home, transcript: Transcript) -> None:
        self._home, self.transcript = home, transcript

    @property
    def open(self) -> Record | None:
        """The pair that answers the last message, or None once one of its replies is taken."""
        pairs = pairs_of(self._home, self.transcript.id).new_records()
        return next((p for p in pairs if p["message_index"] == self.transcript.next_index), None)

    def add_message(self, text: str) -> None:
        """Add a person's message. If the last pair got no vote, its left reply is kept."""
        if pair := self.open:
            self.transcript.add_reply(pair["left_reply"])
        self.transcript.add_message(text)

    def answer(self, pipelines: Mapping[str, Pipeline]) -> None:
        """Have two randomly drawn pipelines reply. If one fails, the failure is stored instead."""
        if self.open or not self.transcript.can_be_retried:
            return
        messages, pair = self.transcript.for_the_pipeline(), Record(choice=None)
        for side, key in zip(SIDES, SystemRandom().sample(list(pipelines), 2), strict=True):
            try:
                turn = pipelines[key].reply(messages)
            except Exception as error:  # A user's own class can raise anything.
                self.transcript.add_reply(reply_record(Turn(), key, {}, explained(error)))
                return
            pair[f"{side}_pipeline"] = key
            pair[f"{side}_reply"] = reply_record(turn, key, pipelines[key].arguments)
        self._record(pair)

    def vote(self, message_index: int, choice: str) -> None:
        """Store a vote. A second one on the same pair, as from a double click, is ignored."""
        pair = self.open
        if pair and pair["message_index"] == message_index and choice in get_args(Choice):
            replies = {key: pair[key] for key in pair if key.startswith(SIDES)}
            self._record(replies | {"choice": choice})
            self.transcript.add_reply(pair["right_reply" if choice == "right" else "left_reply"])

    def _record(self, pair: Record) -> None:
        journal = pairs_of(self._home, self.transcript.id)
        self.transcript.write(journal, self.transcript.next_index, pair)
