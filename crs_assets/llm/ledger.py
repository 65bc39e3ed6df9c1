"""The ledger: every call that was ever made, so that none is made twice.

Calls with the same model, settings and purpose form a series, which has a file of its own.
Prompts are kept apart, once each, whichever models they went to.
"""

import json
from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from filelock import BaseFileLock, FileLock

from crs_assets.llm.backend import Reply, Sampling
from crs_assets.llm.prompts import Messages
from crs_assets.storage.files import hash_of, write_atomically
from crs_assets.storage.home import Home
from crs_assets.storage.journal import Journal


@dataclass(frozen=True)
class Call:
    key: str
    prompt_hash: str
    trial: int


@dataclass(frozen=True)
class Series:
    """The ledger's calls that have the same model, sampling and purpose."""

    home: Home
    identity: dict[str, Any]
    sampling: Sampling
    purpose: str
    """The purpose is main, stability or chat. These share no answers, so repeats are fresh."""

    @cached_property
    def key(self) -> str:
        return hash_of([self.identity, asdict(self.sampling), self.purpose])[:32]

    def call(self, prompt_hash: str, trial: int) -> Call:
        return Call(hash_of([self.key, prompt_hash, trial])[:32], prompt_hash, trial)

    def lock(self) -> BaseFileLock:
        """The lock to hold from looking up to recording, so that no answer is bought twice."""
        return FileLock(self.home.locks / "ledger" / f"{self.key}.lock")

    @property
    def has_begun(self) -> bool:
        return self._journal.path.exists()

    def answers(self) -> dict[str, Reply]:
        """Return the stored replies by call key, without the failures that are on record too."""
        found, names = {}, [field.name for field in fields(Reply)]
        for record in self._journal.new_records():
            if record["error"] is None:
                found[record["call_key"]] = Reply(**{n: record[n] for n in names if n in record})
        return found

    def failed_prompts(self) -> set[str]:
        return {record["prompt_hash"] for record in self._journal.new_records() if record["error"]}

    def record(self, call: Call, reply: Reply, study: str) -> None:
        self._journal.append(
            {
                "call_key": call.key,
                "called_at": datetime.now(UTC).replace(tzinfo=None).isoformat(),
                "study": study,
                "model": self.identity["model"],
                "identity": self.identity,
                **asdict(self.sampling),
                "purpose": self.purpose,
                "trial": call.trial,
                "prompt_hash": call.prompt_hash,
                "status": reply.status,
                **asdict(reply),
            }
        )

    @property
    def _journal(self) -> Journal:
        return Journal(self.home.ledger / "calls" / f"{self.key}.jsonl")


def prompt_hash(messages: Messages) -> str:
    return hash_of(messages)[:32]


def keep_prompt(home: Home, messages: Messages) -> None:
    key = prompt_hash(messages)
    path = home.ledger / "prompts" / f"{key}.json"
    if not path.exists():
        write_atomically(path, json.dumps({"prompt_hash": key, "messages": messages}).encode())
