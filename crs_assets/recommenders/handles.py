"""The handles that `uses` gives a class: on a live model, and on a recommender."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from threading import Lock
from typing import Any

import numpy as np

from crs_assets.catalog.items import Catalog
from crs_assets.core.progress import Progress
from crs_assets.errors import CallFailed, InputError
from crs_assets.llm.asking import CallQueue, LiveModel, Prompt
from crs_assets.llm.forms import ModelReply, prompt_of, read_reply
from crs_assets.llm.ledger import Call, prompt_hash
from crs_assets.llm.prompts import Messages
from crs_assets.llm.replies import Reply
from crs_assets.recommenders.cases import (
    Abandoned,
    Caller,
    Case,
    Question,
    current_case,
    enclosing_case,
    on_behalf_of,
)
from crs_assets.recommenders.ranks import ScoringRetriever, all_but, best
from crs_assets.recommenders.trace import ASK, SEARCH, TracedStep, as_json
from crs_assets.study.components.queries import Query
from crs_assets.study.components.retriever import Retriever

MOST_CALLS = 2000
"""The number of calls after which a case is taken to be in an endless loop."""
_MOST_TRIALS = 1000
"""The limit of `stability.trials`. A case's further draws are numbered beyond all trials."""
_REFUSALS_OF_A_LOOP = 20
_CATCHES_EVERYTHING = (
    "A class keeps asking after its case has ended, and so may never stop. Its loop of retries "
    "catches everything: write `except Exception:` in place of `except:`."
)
_unanswered: list[dict[str, BaseException]] = []
"""For each open `requiring_replies`, the errors of the prompts that still lack a reply."""


class _Handle:
    key: str
    """The key of the model or pool in the study."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} on '{self.key}'>"

    def __deepcopy__(self, memo: Any) -> "_Handle":
        return self

    def __getstate__(self) -> Any:
        raise TypeError(
            f"the handle on '{self.key}' cannot be saved. Leave it out: the class gets it again"
        )


class LanguageModelHandle(_Handle):
    """A live model of the study, whose calls go through the ledger, the budget and its limits."""

    def __init__(self, key: str, model: LiveModel, uses_batches: bool = False) -> None:
        self.key, self._model, self._batch = key, model, uses_batches
        self._outside: Case | None = None
        """What stands for a case while none is being ranked, as during `fit`."""
        self._outside_lock = Lock()

    def ask(
        self,
        messages: str | Sequence[Mapping[str, Any]],
        step: str | None = None,
        tools: Sequence[Mapping[str, Any]] | None = None,
        schema: Any = None,
        *,
        probabilities: bool = False,
    ) -> ModelReply:
        """Ask the model, and wait for its reply. A stored reply is not bought again.

        Args:
            messages: one string, or a list of messages in OpenAI's layout.
            step: the step's name in the table `traces`.
            tools: the tools that the model may call, in OpenAI's layout.
            schema: a JSON Schema or a pydantic class, which the reply's `parsed` fits.
            probabilities: whether to ask how likely each first token of the answer was.

        Raises:
            CallFailed: the call failed after all retries. That fails the case.
        """
        prompt, step = prompt_of(messages, tools, schema, probabilities), str(step or ASK)

        def asked_in(case: Case) -> tuple[Call, Reply]:
            queue = case.caller.queue_of(self._model)
            call = _next_call(case, queue, prompt)
            question = Question(self.key, step, queue, prompt, call, self._batch, tools, schema)
            return call, case.caller.reply(case, question)

        if case := current_case():
            with _guarding(case, step):
                call, reply = asked_in(case)
            case.steps.append(self._traced(step, messages, call, reply))
            if reply.error is not None:
                case.failure, case.is_too_long = f"{step}: {reply.error}", reply.is_too_long
                raise CallFailed(case.failure)
        else:
            reply = self._outside_a_case(asked_in, step, prompt_hash(prompt))
        return read_reply(reply, tools, schema)

    def _outside_a_case(
        self, asked_in: Callable[[Case], tuple[Call, Reply]], step: str, prompt_key: str
    ) -> Reply:
        """Make a call of a constructor or of `fit`, whose threads take turns."""
        with self._outside_lock:
            # After an error the next call starts afresh, since a queue remembers what failed.
            case, self._outside = self._outside or Case(Caller()), None
            errors = _unanswered[-1] if _unanswered else {}
            try:
                _, reply = asked_in(case)
                if reply.error is not None:
                    raise CallFailed(f"{step}: {reply.error}")
            except BaseException as error:
                errors[prompt_key] = error
                raise
            errors.pop(prompt_key, None)
            self._outside = case
            return reply

    def _traced(self, step: str, messages: Any, call: Call, reply: Reply) -> TracedStep:
        last = messages if isinstance(messages, str) else list(messages)[-1].get("content")
        output = reply.text
        if reply.tool_calls:
            said = read_reply(reply)
            calls = (f"{c.name}({c['function']['arguments']})" for c in said.tool_calls)
            output = "\n".join(filter(None, [said.text, *calls]))
        return TracedStep(
            *(step, ASK, self.key, reply.status),
            input=last if isinstance(last, str) else as_json(last),
            output=output,
            call_key=call.key,
            prompt_tokens=reply.prompt_tokens,
            completion_tokens=reply.completion_tokens,
            latency=reply.latency,
            cost=0.0 if reply.error else reply.cost,
        )


@contextmanager
def requiring_replies() -> Iterator[None]:
    """Fail a constructor or `fit` that catches a call's error, and goes on without the reply."""
    errors: dict[str, BaseException] = {}
    _unanswered.append(errors)
    try:
        yield
    finally:
        _unanswered.pop()
    for error in errors.values():
        if not isinstance(error, CallFailed):
            raise error
    if first := next(iter(errors.values()), None):
        raise CallFailed(
            f"A class went on without the replies to {len(errors):,} calls, so its work is not "
            f"kept. The next run asks for those again. The first error: {first}"
        )


@contextmanager
def _guarding(case: Case, step: str) -> Iterator[None]:
    """Refuse a call of a case that has failed, and note any error that ends the whole cell."""
    if not case.failure and case.times_asked.total() >= MOST_CALLS:
        case.failure = f"{step}: the case has made {MOST_CALLS:,} calls. Limit the class's loop."
    if case.failure or case.fatal:
        if enclosing_case() is case:  # The tasks of a class's own threads are no loop.
            case.n_refused += 1
            if case.n_refused == _REFUSALS_OF_A_LOOP:
                print(_CATCHES_EVERYTHING, file=sys.stderr, flush=True)
        raise Abandoned
    try:
        yield
    except (Exception, KeyboardInterrupt) as error:
        case.stop(error)


def _next_call(case: Case, queue: CallQueue, prompt: Messages) -> Call:
    """Number a case's call. Asking the same again is a new draw, unless the temperature is 0."""
    hashed = prompt_hash(prompt)
    draw = 0 if queue.model.sampling.temperature == 0 else case.times_asked[queue, hashed]
    case.times_asked[queue, hashed] += 1
    return queue.series.call(hashed, case.trial + draw * _MOST_TRIALS)


@dataclass(frozen=True)
class ModelInCases(LiveModel):
    """A live model for code that has no handle. Its calls are those of the current case."""

    key: str = ""

    def ask(
        self, prompts: Sequence[Prompt], trials: int, progress: Progress
    ) -> list[tuple[Call, Reply]]:
        if not (case := current_case()):
            return super().ask(prompts, trials, progress)
        # Nobody watches a measured reply grow, and a streamed call would go out alone.
        queue, found = case.caller.queue_of(replace(self, watch=None)), []
        for prompt, trial in product((prompt() for prompt in prompts), range(trials)):
            call = queue.series.call(prompt_hash(prompt), case.trial * trials + trial)
            question = Question(self.key, ASK, queue, prompt, call, False, None, None)
            with _guarding(case, ASK):
                reply = case.caller.reply(case, question)
            said = [message for message in prompt if message["role"] == "user"]
            case.steps.append(LanguageModelHandle(self.key, self)._traced(ASK, said, call, reply))
            found.append((call, reply))
        return found


class RecommenderHandle(_Handle):
    """A recommender or a pool's retriever of the study, which can be asked any query."""

    def __init__(self, key: str, retriever: Retriever, catalog: Catalog, blank: Query) -> None:
        """Set up the handle. `blank` is a query of the study's protocol, with nothing in it."""
        self.key, self._retriever, self._catalog, self._blank = key, retriever, catalog, blank

    def search(
        self,
        text: str | Sequence[Mapping[str, str]] = "",
        liked: Iterable[str] = (),
        k: int = 50,
        *,
        disliked: Iterable[str] = (),
        exclude: Iterable[str] = (),
        min_score: float | None = None,
        step: str | None = None,
    ) -> list[str]:
        """Return the ids of the best `k` items, the best first, without those that are given.

        Args:
            text: what the seeker wants, or a conversation's messages.
            liked: the ids of the items that the seeker likes. EASE, for one, reads only these.
            k: the most items to return.
            disliked: the ids of the items that the seeker dislikes.
            exclude: further ids to leave out.
            min_score: a score that an item must exceed, for a recommender that has scores.
            step: the step's name in the table `traces`.
        """
        if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 0:
            raise InputError(f"`k` must be a whole number, and not {k!r}.")
        query = self._query(text, self._ids(liked), self._ids(disliked), self._ids(exclude))
        with on_behalf_of(case := current_case()):
            positions = self._best(query, int(k), min_score) if k else []
        found = [self._catalog.ids[at] for at in positions]
        if case:
            given = {"text": text, "liked": query.liked, "disliked": query.disliked, "k": k}
            arguments = as_json({name: value for name, value in given.items() if value})
            traced = TracedStep(str(step or SEARCH), SEARCH, self.key, input=arguments)
            case.steps.append(replace(traced, item_ids=list(found), values=[None] * len(found)))
        return found

    def _ids(self, given: Iterable[str]) -> list[str]:
        if isinstance(given, str):
            raise InputError(f"`search` takes a list of ids, and not the text '{given[:80]}'.")
        ids = list(map(str, given))
        for item in (item for item in ids if item not in self._catalog.position):
            raise InputError(f"`search` got the id '{item[:80]}', which is not in the catalogue.")
        return self._catalog.canonical(ids)

    def _query(self, text: Any, liked: list[str], disliked: list[str], exclude: list[str]) -> Query:
        messages = [{"role": "user", "content": text}] if isinstance(text, str) else text
        if not isinstance(messages, Sequence) or not all(isinstance(m, Mapping) for m in messages):
            raise InputError("`text` must be a string, or a list of messages. Ids go in `liked`.")
        said = [message for message in messages if message.get("content")]
        return replace(
            self._blank,
            liked=liked,
            disliked=disliked,
            mentioned=[*liked, *disliked],
            turns=[str(message["content"]) for message in said],
            roles=[message.get("role", "user") for message in said],
            turn=None if self._blank.turn is None else len(said),
            excluded=[*liked, *disliked, *exclude],
        )

    def _best(self, query: Query, size: int, min_score: float | None) -> list[int]:
        if not isinstance(self._retriever, ScoringRetriever):
            if min_score is not None:
                raise InputError(f"'{self.key}' gives no scores, so it takes no `min_score`.")
            return self._retriever.retrieve([query], size)[0]
        scores = self._retriever.scores_of(query)
        candidates = all_but(self._catalog, query.known)
        if min_score is not None:
            candidates = candidates[scores[candidates] > min_score]
        return best(scores[candidates], candidates, size, self._retriever.ties)
