"""The ledger: every call that was made, so that a stored answer is not asked for again.

Calls with the same model, settings and purpose form a series, which has a file of its own.
Prompts are kept apart, once each, whichever models they went to.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock
from pydantic import BaseModel, StrictInt

from crs_assets.core.storage.files import hash_of, report_damage, write_atomically
from crs_assets.core.storage.home import Home
from crs_assets.core.storage.journal import Journal
from crs_assets.core.storage.views import declare_records
from crs_assets.llm.prompts import Messages
from crs_assets.llm.replies import Reply, Sampling, seed_in


@dataclass(frozen=True)
class Call:
    key: str
    prompt_hash: str
    trial: int


class _Identity(BaseModel):
    model: str


class _Answer(BaseModel):
    """The fields of a call's record from which its reply is read."""

    call_key: str
    text: str | None
    finish_reason: str | None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cost: float | None
    error: str | None
    thinking_allowance: StrictInt = 0
    trial: StrictInt = 0
    n_choices: StrictInt = 1


class _CallRecord(_Answer):
    """A call's record, with the fields that say which series and prompt it belongs to."""

    identity: _Identity
    temperature: float | None
    max_tokens: int
    purpose: str
    prompt_hash: str


@dataclass(frozen=True)
class Series:
    """The ledger's calls that have the same model, sampling and purpose."""

    home: Home
    identity: dict[str, Any]
    sampling: Sampling
    purpose: str
    """One of main, stability and chat. Purposes share no answers, so that repeats are new draws."""

    @cached_property
    def key(self) -> str:
        # The allowance for thinking only decides where a reply is cut off, so it is no part of it.
        sampling = {name: self.facts[name] for name in ("temperature", "max_tokens")}
        return hash_of([self.identity, sampling, self.purpose])[:32]

    @property
    def facts(self) -> dict[str, Any]:
        """The fields from which `series_of` makes this series again."""
        return {
            "identity": self.identity,
            "temperature": self.sampling.temperature,
            "max_tokens": self.sampling.max_tokens,
            "purpose": self.purpose,
        }

    def call(self, prompt_hash: str, trial: int) -> Call:
        return Call(hash_of([self.key, prompt_hash, trial])[:32], prompt_hash, trial)

    def lock(self) -> BaseFileLock:
        """The lock to hold from looking up to recording, so that two runs do not make one call."""
        return FileLock(self.home.locks / "ledger" / f"{self.key}.lock")

    @property
    def has_begun(self) -> bool:
        return self.journal.path.exists()

    def answers(self, with_outdated: bool = False) -> dict[str, Reply]:
        """Return the stored replies by call key, without those that are to be asked for again.

        `with_outdated` includes replies that an earlier release got wrongly, to replay its results.
        """
        return self.new_answers(self.journal, with_outdated)

    def new_answers(self, journal: Journal, with_outdated: bool = False) -> dict[str, Reply]:
        """Like `answers`, but only from the records that this `journal` has not yet read."""
        found, names = {}, [field.name for field in fields(Reply)]
        for record in journal.new_records():
            if self._is_final(record) and (with_outdated or not self._is_outdated(record)):
                found[record["call_key"]] = Reply(**{n: record[n] for n in names if n in record})
        return found

    def failed_prompts(self) -> set[str]:
        failed = (record for record in self.journal.new_records() if record["error"])
        return {record["prompt_hash"] for record in failed if "prompt_hash" in record}

    def record(self, call: Call, reply: Reply, study: str) -> None:
        self.journal.append(
            {
                "call_key": call.key,
                "called_at": datetime.now(UTC).replace(tzinfo=None).isoformat(),
                "study": study,
                "model": self.identity["model"],
                **self.facts,
                "thinking_allowance": self.sampling.thinking_tokens,
                "trial": call.trial,
                "prompt_hash": call.prompt_hash,
                "status": reply.status,
                **vars(reply),
            }
        )

    def _is_final(self, record: dict[str, Any]) -> bool:
        """Whether a stored reply is kept: it neither failed nor was cut off by a lower limit."""
        had_less_room = record.get("thinking_allowance", 0) < self.sampling.thinking_tokens
        limit = self.sampling.max_tokens + record.get("thinking_allowance", 0)
        is_all_thinking = not record["text"] and (record.get("completion_tokens") or 0) >= limit
        was_cut_short = (record["finish_reason"] == "length" or is_all_thinking) and had_less_room
        return record["error"] is None and not was_cut_short and not record.get("prompt_is_cut")

    def _is_outdated(self, record: dict[str, Any]) -> bool:
        """Whether an earlier release stored this reply wrongly, so that it is asked for again.

        That is a tool call without its arguments, or a repeat that was sent in a request of its own
        with the first trial's seed.
        """
        if record["finish_reason"] in ("tool_calls", "function_call") and not record["text"]:
            return "tool_calls" not in record
        is_repeat = record.get("trial", 0) >= record.get("n_choices", 1)
        return is_repeat and self._is_seeded and record.get("seed") is None

    @cached_property
    def _is_seeded(self) -> bool:
        return seed_in(self.identity.get("options") or {}) is not None

    @property
    def batches(self) -> Path:
        """The folder with a file for each batch of the series that has not been collected."""
        return self.home.ledger / "batches" / self.key

    @property
    def journal(self) -> Journal:
        return Journal(self.home.ledger / "calls" / f"{self.key}.jsonl", _Answer)


def stored_calls(home: Home, keys: Collection[str]) -> list[dict[str, Any]]:
    """Read the last record of each of these calls."""
    journals = (Journal(path, _CallRecord) for path in sorted(home.ledger.glob("calls/*.jsonl")))
    records = (record for journal in journals for record in journal.new_records())
    return list({r["call_key"]: r for r in records if r["call_key"] in keys}.values())


def series_of(home: Home, record: Mapping[str, Any]) -> Series:
    sampling = Sampling(record["temperature"], record["max_tokens"])
    return Series(home, record["identity"], sampling, record["purpose"])


def stored_series(home: Home, key: str) -> Series | None:
    """Rebuild the series with this key from its first record. Returns None if it has no record."""
    records = Journal(home.ledger / "calls" / f"{key}.jsonl", _CallRecord).new_records()
    return next((series_of(home, record) for record in records), None)


def adopt_calls(home: Home, records: Iterable[dict[str, Any]]) -> None:
    """Add another ledger's records to the home's ledger, except for calls that it already has."""
    by_series: dict[str, list[dict[str, Any]]] = {}
    for record in records:
        by_series.setdefault(series_of(home, record).key, []).append(record)
    for of_series in by_series.values():
        with (series := series_of(home, of_series[0])).lock():
            known, journal = series.answers(), series.journal
            for record in (record for record in of_series if record["call_key"] not in known):
                journal.append(record, sync=False)


def prompt_hash(messages: Messages) -> str:
    return hash_of(messages)[:32]


def keep_prompt(home: Home, messages: Messages) -> None:
    key = prompt_hash(messages)
    if not (path := _prompt_file(home, key)).exists():
        write_atomically(path, json.dumps({"prompt_hash": key, "messages": messages}).encode())


def stored_prompt(home: Home, key: str) -> Messages | None:
    """Read a prompt, or give None if its file is damaged."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        messages = list(json.loads(_prompt_file(home, key).read_bytes())["messages"])
        if prompt_hash(messages) == key:
            return messages
    report_damage(_prompt_file(home, key), "That prompt is passed over.")
    return None


def _prompt_file(home: Home, key: str) -> Path:
    return home.ledger / "prompts" / f"{key}.json"


_CALLS = {
    "call_key": ("VARCHAR", "Hash of the model, the settings, the purpose, the prompt and trial"),
    "called_at": ("TIMESTAMP", "When the reply came, in UTC"),
    "study": ("VARCHAR", "The study that made the call; others may have used it since"),
    "model": ("VARCHAR", "The model's name at its backend"),
    "identity": ("JSON", "The backend, the model and every option that decides an answer"),
    "temperature": ("DOUBLE", "Sampling temperature; null if it was left to the model"),
    "max_tokens": ("BIGINT", "The most tokens that the answer could have"),
    "purpose": ("VARCHAR", "main, stability or chat"),
    "trial": ("BIGINT", "Which repeat of the request, from 0"),
    "prompt_hash": ("VARCHAR", "The key of the exact prompt in ledger.prompts"),
    "status": ("VARCHAR", "ok, empty, truncated, filtered, cut_prompt or failed"),
    "text": ("VARCHAR", "The answer, without any thinking"),
    "finish_reason": ("VARCHAR", "Why the model stopped"),
    "prompt_tokens": ("BIGINT", "Tokens read"),
    "completion_tokens": ("BIGINT", "Tokens written, with those of any thinking"),
    "latency": ("DOUBLE", "Seconds from sending the request to the reply"),
    "cost": ("DOUBLE", "US dollars; null if unknown"),
    "n_choices": ("BIGINT", "Trials that the request answered; they share its tokens and cost"),
    "system_merged": ("BOOLEAN", "Whether the system text went into the first user turn"),
    "error": ("VARCHAR", "Why the call failed"),
    "thinking": ("VARCHAR", "What the model thought before it answered, as far as it shows that"),
    "thinking_tokens": ("BIGINT", "Tokens spent on thinking; null if the server does not say"),
    "thinking_allowance": ("BIGINT", "The tokens that were allowed on top of max_tokens"),
    "cached_tokens": ("BIGINT", "Prompt tokens that the provider had cached"),
    "service_tier": ("VARCHAR", "The tier that was paid for, such as flex, priority or batch"),
    "cache_write_tokens": ("BIGINT", "Prompt tokens that the provider wrote to its cache"),
    "cost_is_reported": ("BOOLEAN", "Whether the cost is the provider's own figure"),
    "tool_calls": (
        "STRUCT(id VARCHAR, name VARCHAR, arguments VARCHAR)[]",
        "The tools that the model called; their arguments are in text too",
    ),
    "seed": ("BIGINT", "The trial's seed, if the model's options give one"),
    "probabilities": ("JSON", "How likely each first token was, if that was asked for and given"),
}
_PROMPTS = {
    "prompt_hash": ("VARCHAR", "Hash of the messages"),
    "messages": ("JSON", "The role and content of each message as sent, but see system_merged"),
    "messages_json": ("JSON", "The same messages with all their fields, such as tool_calls"),
}
_PROMPTS_FROM_FILES = (
    "prompt_hash, "
    """from_json(messages, '[{"role": "VARCHAR", "content": "VARCHAR"}]') AS messages, """
    "messages AS messages_json"
)


def declare_ledger(home: Home) -> None:
    about = "Every call to a live model, from all studies."
    declare_records(home, home.ledger / "calls", "jsonl", about, _CALLS)
    about = "Every prompt that was sent to a live model."
    declare_records(
        home, home.ledger / "prompts", "json", about, _PROMPTS, selected=_PROMPTS_FROM_FILES
    )
