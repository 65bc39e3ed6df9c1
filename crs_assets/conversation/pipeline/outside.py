"""Pipelines that are a user's class or a running service, of which only the reply is known."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock
from pydantic import BaseModel

from crs_assets.catalog.items import Catalog
from crs_assets.columns import LIST_LENGTH
from crs_assets.conversation.pipeline import interfaces
from crs_assets.conversation.pipeline.interfaces import Timeline, Turn
from crs_assets.conversation.pipeline.saved import SavedPipeline
from crs_assets.conversation.section import ClassPipeline, ServicePipeline
from crs_assets.core.network import keep_loopback_direct, retry_after
from crs_assets.core.storage.files import hash_of
from crs_assets.core.storage.journal import Journal
from crs_assets.errors import CrsError, InputError
from crs_assets.recommenders.cases import Caller, Case, current_case
from crs_assets.recommenders.conversations import (
    ASSISTANT,
    Conversation,
    Speaker,
    TurnFailed,
    awaited,
)
from crs_assets.text.title_finder import TitleFinder

_MEANT_AS_ITEMS = ("item_ids", "item", "ids", "recommendations")
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0


class _Kept(BaseModel):
    key: str
    answer: Any
    """None withdraws an earlier record, whose answer was wrong."""


class Service:
    """A system at an address, which takes `{"messages": …}` and gives `{"text": …, "items": …}`."""

    def __init__(self, spec: ServicePipeline, journal: Path | None = None) -> None:
        """Set up the client. The `journal` keeps each answer, so that none is asked for twice."""
        import httpx

        keep_loopback_direct(spec.url)
        headers = {}
        if variable := spec.api_key_env:
            if not (key := os.environ.get(variable, "").strip()):
                raise InputError(f"The key of {spec.url} is missing. Set {variable}.")
            headers["Authorization"] = f"Bearer {key}"
        self._spec, self._client = spec, httpx.Client(headers=headers, timeout=spec.timeout)
        self._threads = ThreadPoolExecutor(spec.concurrency)
        self._journal = Journal(journal, _Kept) if journal else None
        records = self._journal.new_records() if self._journal else ()
        self._kept = {record["key"]: record["answer"] for record in records}
        self._asked: dict[str, Future[Any]] = {}
        self._failure: CrsError | None = None

    def reply(self, messages: interfaces.Conversation) -> Any:
        if self._kept.get(key := _key_of(messages)) is not None:
            return self._kept[key]
        if key not in self._asked:  # Two answers to one request could not both be found again.
            self._asked[key] = self._threads.submit(self._answer, key, messages)
        return awaited(self._asked[key])

    def forget(self, messages: interfaces.Conversation) -> None:
        """Have the next run send a request again whose answer was wrong."""
        self._keep(_key_of(messages), None)

    def _keep(self, key: str, answer: Any) -> None:
        if self._journal:
            with FileLock(self._journal.path.with_suffix(".lock")):
                self._journal.append({"key": key, "answer": answer})

    def _answer(self, key: str, messages: interfaces.Conversation) -> Any:
        if self._failure:  # Or each waiting conversation would go through all the retries.
            raise self._failure
        try:
            answer = self._posted({"messages": messages})
        except CrsError as failure:
            self._failure = failure
            raise
        self._keep(key, answer)
        return answer

    def _posted(self, body: Mapping[str, Any]) -> Any:
        import httpx

        for attempt in range(self._spec.retries + 1):
            pause = _FIRST_PAUSE * 2**attempt
            try:
                response = self._client.post(self._spec.url, json=body)
            except httpx.TimeoutException:
                problem = f"It gave no answer in {self._spec.timeout:g} seconds. Raise `timeout`."
            except httpx.HTTPError as error:
                problem = f"It cannot be reached: {error}. Is it running?"
            else:
                shown = " ".join(response.text[:200].split())
                if response.is_success:
                    try:
                        return response.json()
                    except ValueError:
                        raise CrsError(f"Its answer is not JSON: {shown}") from None
                problem = f"It answered with HTTP {response.status_code}: {shown}"
                if not response.is_server_error and response.status_code != 429:
                    break
                pause = max(pause, retry_after(dict(response.headers)))
            if attempt < self._spec.retries:
                time.sleep(min(pause, _LONGEST_PAUSE))
        raise CrsError(problem)


def _key_of(messages: interfaces.Conversation) -> str:
    """Identify a request as the ledger does a call: by its content, and by its repeat."""
    case = current_case()
    return hash_of([case.trial if case else 0, messages])


def service_at(spec: ServicePipeline, journal: Path | None = None) -> Speaker:
    return Speaker(Service(spec, journal), f"the service at {spec.url}")


class Said(NamedTuple):
    """What a class or a service has offered in one reply."""

    items: list[str]
    n_listed: int
    """How many items it listed, of which a person is shown only the first ten."""
    action: str


def own_reply(talk: Conversation, system: Speaker, catalog: Catalog, finder: TitleFinder) -> Said:
    """Have a class or a service reply, and reduce its message to the text and the offered items.

    A reply without the key `items` offers the items that its text is the first to name.
    """
    asked = talk.seen_by(ASSISTANT)
    try:
        message = talk.system_replies(system)
        listed = _listed(talk.messages, system.name, catalog, finder)
    except TurnFailed as failure:
        if isinstance(system.instance, Service) and failure.is_a_wrong_return:
            system.instance.forget(asked)
        raise
    kept = {key: message[key] for key in ("role", "content", "cost")}
    if isinstance(system.instance, Service):
        kept["cost"] = None  # What it spends is unknown.
    talk.messages[-1] = kept | {"items": listed[:LIST_LENGTH]}
    action = "recommend" if listed else "ask" if {"?", "\uff1f"} & set(kept["content"]) else "talk"
    return Said(listed[:LIST_LENGTH], len(listed), action)


def _listed(
    messages: Sequence[Mapping[str, Any]], name: str, catalog: Catalog, finder: TitleFinder
) -> list[str]:
    *earlier, reply = messages
    if "items" in reply:
        for item in (item for item in reply["items"] if item not in catalog.scored_as):
            raise TurnFailed.by_returning(
                name, f"the id {item[:80]}, which is not in the catalogue"
            )
        return list(dict.fromkeys(catalog.scored_as[item] for item in reply["items"]))
    for key in (key for key in _MEANT_AS_ITEMS if key in reply):
        raise TurnFailed.by_returning(name, f"the key `{key}`. Name it `items`")

    def named_in(message: Mapping[str, Any]) -> list[str]:
        return [catalog.scored_as[each.items[0]] for each in finder.mentions(message["content"])]

    old = {item for message in earlier for item in named_in(message)}
    return [item for item in dict.fromkeys(named_in(reply)) if item not in old]


@dataclass(frozen=True)
class OutsideTurn:
    """Produces the reply of a saved class or service in a chat, as `TurnTaker` does for others."""

    saved: SavedPipeline
    spec: ClassPipeline | ServicePipeline
    messages: interfaces.Conversation

    def turns(self) -> Iterator[Turn]:
        if isinstance(self.spec, ServicePipeline):
            yield Caller().run([self._turn])[0]
        else:  # One thread holds the local models, and so the class needs no locks.
            yield self.saved.thread.run(lambda: Caller().run([self._turn])[0])

    def recommended(self) -> list[interfaces.Recommendation]:
        return list(next(self.turns()).recommendations)

    def _turn(self, case: Case) -> Turn:
        talk, knowledge = Conversation(case, 0), self.saved.knowledge
        for message in self.messages:
            items = {"items": message["items"]} if message.get("items") is not None else {}
            talk.add(message["role"], message["content"], **items)
        system, timeline = speaker_in(self.saved, self.spec), Timeline()
        said = own_reply(talk, system, knowledge.catalog, knowledge.finder)
        text = talk.messages[-1]["content"]
        steps = [{"step": step.step, "output": step.output or step.item_ids} for step in case.steps]
        timeline.note(system.name, timeline.started, self.messages, {"text": text, "steps": steps})
        cards = list(map(knowledge.card, said.items))
        return Turn(text, cards, timeline=tuple(timeline.spans), action=said.action)


def speaker_in(saved: SavedPipeline, spec: ClassPipeline | ServicePipeline) -> Speaker:
    """Give the class that a saved pipeline holds, or a new client of its service."""
    return service_at(spec) if isinstance(spec, ServicePipeline) else saved.get(spec.speaker())
