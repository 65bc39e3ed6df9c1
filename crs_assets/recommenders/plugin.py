"""Wraps a user's class that has a method `rank`, so that it serves as a retriever or a ranker."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from crs_assets.catalog.items import Catalog
from crs_assets.columns import LIST_LENGTH
from crs_assets.core.needs import LOCATE, Derived, Given, Need
from crs_assets.core.progress import Progress, silent
from crs_assets.core.settings.fields import Locate, Weights
from crs_assets.core.settings.options import with_paths
from crs_assets.core.settings.plugins import FAILURES, Plugin
from crs_assets.core.storage.files import hash_of
from crs_assets.core.storage.journal import Journal
from crs_assets.errors import CrsError, InputError
from crs_assets.recommenders.cases import Abandoned, Caller, Case, enclosing_case
from crs_assets.recommenders.cases_at_once import ConcurrentCaller
from crs_assets.recommenders.class_answers import ClassAnswer, listed_out, read_answer
from crs_assets.recommenders.dry_run import DryRun
from crs_assets.recommenders.handles import requiring_replies
from crs_assets.recommenders.offers import Arguments, Offers, constructed, load_pretrained
from crs_assets.recommenders.parameters import count_parameters
from crs_assets.recommenders.trace import TracedStep
from crs_assets.study.components.assets import CATALOG
from crs_assets.study.components.queries import Query
from crs_assets.study.components.ranker import Repeats
from crs_assets.study.components.retriever import Retriever
from crs_assets.study.components.training_data import Scores

_LONG_LIST, _SLOW_SECONDS = 1000, 0.01
_USUAL_BATCH = 64
Request = dict[str, Any]
"""What a class's `rank` is given."""


class Asked(NamedTuple):
    """One request to a class: a query, what it may choose from, and how many items are wanted."""

    query: Query
    candidates: Callable[[Query], list[str]] | None
    """A function that lists them when they are needed, since they may be the whole catalogue."""
    size: int
    trial: int = 0
    n_candidates: int | None = None

    def key_of(self, request: Request) -> str:
        """Name the answer in a journal. Call this before the class can change the request."""
        return hash_of([self.query.index, request, self.trial])

    @property
    def request(self) -> Request:
        candidates = self.candidates(self.query) if self.candidates else None
        return request_of(self.query, candidates, self.size, self.n_candidates)


class _Kept(BaseModel):
    key: str
    answer: ClassAnswer | str | list[str]
    """Earlier releases kept the bare text or ids. Their keys are those of no request today."""


class PluginRecommender(Retriever):
    """Calls an instance of a user's class with plain data and no targets, and checks replies."""

    def __init__(self, plugin: Plugin, instance: Any, catalog: Catalog) -> None:
        self._plugin, self._instance, self._catalog = plugin, instance, catalog
        self._journal: Journal | None = None
        self._cases_at_once, self._calls_a_model = 1, False
        self._progress: Progress = silent
        self._original: PluginRecommender | None = None

    @property
    def instance(self) -> Any:
        return self._instance

    @property
    def catalog(self) -> Catalog:
        return self._catalog

    def for_run(
        self, journal: Path | None, cases_at_once: int, calls_a_model: bool, progress: Progress
    ) -> "PluginRecommender":
        """Return a copy that journals its answers, so that a run can resume after a failure."""
        ready = copy(self)
        ready._original = self  # Its saved files are removed when it is let go.
        ready._journal = Journal(journal, _Kept) if journal else None
        ready._cases_at_once, ready._calls_a_model = cases_at_once, calls_a_model
        ready._progress = progress
        return ready

    def answers(self, asked: Sequence[Asked], repeats: Repeats | None = None) -> list[ClassAnswer]:
        """Have the class answer each request. One on which it fails gets an `error`."""
        if case := enclosing_case():  # Another class is searching with this one.
            return [self._answer(each, each.request, case, is_nested=True) for each in asked]
        kept = self._kept(asked)
        missing = [at for at in range(len(asked)) if at not in kept]
        is_concurrent = self._calls_a_model and not all(a.query.is_live for a in asked)
        size = 1 if self._calls_a_model else self._batch_size

        def of_batches(done: int, total: int, detail: str = "") -> None:
            self._progress(min(done * size, len(missing)), len(missing), detail)

        caller = Caller(repeats, of_batches)
        if is_concurrent:
            caller = ConcurrentCaller(self._cases_at_once, repeats, self._progress)

        def answer_some(places: Sequence[int], case: Case) -> list[ClassAnswer]:
            batch = [(asked[at], asked[at].request) for at in places]
            keys = [each.key_of(request) if self._journal else None for each, request in batch]
            started = time.monotonic()
            answers = self._answers_in(case, batch)
            is_slow = (time.monotonic() - started) / len(places) > _SLOW_SECONDS
            for key, answer in zip(keys, answers, strict=True):
                self._keep(key, answer, is_slow)
            return answers

        batches = [missing[start : start + size] for start in range(0, len(missing), size)]
        made = chain.from_iterable(caller.run([partial(answer_some, b) for b in batches]))
        return [kept[at] if at in kept else next(made) for at in range(len(asked))]

    def rehearse(self, asked: Sequence[Asked], dry_run: DryRun) -> None:
        """Run the class on these requests, only to count its calls."""

        def error_of(each: Asked, case: Case) -> str | None:
            return self._answer(each, each.request, case).error

        dry_run.rehearse([partial(error_of, each) for each in asked])

    def retrieve(self, queries: Sequence[Query], size: int) -> list[list[int]]:
        answers = self.answers([Asked(query, None, size + len(query.known)) for query in queries])
        return [self._unseen(*pair)[:size] for pair in zip(queries, answers, strict=True)]

    def scores(self, queries: Sequence[Query]) -> Scores:
        """Turn the class's first ten items for each query into scores, for validation."""
        distinct = list(dict.fromkeys(queries))
        lists = dict(zip(distinct, self.retrieve(distinct, LIST_LENGTH), strict=True))
        scores = np.zeros((len(queries), len(self._catalog.ids)), np.float32)
        for row, query in zip(scores, queries, strict=True):
            row[lists[query]] = np.arange(len(lists[query]), 0, -1)
        return scores

    @property
    def _batch_size(self) -> int:
        if not hasattr(self._instance, "rank_batch"):
            return 1
        size = getattr(self._instance, "rank_batch_size", _USUAL_BATCH)
        if type(size) is not int or size < 1:
            raise InputError(f"`rank_batch_size` of {self._plugin} must be a whole number above 0.")
        return size

    def _answers_in(self, case: Case, batch: Sequence[tuple[Asked, Request]]) -> list[ClassAnswer]:
        """Answer a batch. If it fails, or takes steps that belong to one case, go case by case."""
        if len(batch) == 1:
            return [self._answer(*batch[0], case)]
        asked, requests = [each for each, _ in batch], [request for _, request in batch]
        with suppress(Abandoned, *FAILURES):
            returned = list(map(listed_out, self._instance.rank_batch(requests)))
            if not (case.steps or case.fatal) and len(returned) == len(asked):
                return [self._read(*pair, []) for pair in zip(asked, returned, strict=True)]
        # The requests are built anew, since the class may have changed them.
        alone = (partial(self._answer, each, each.request) for each in asked)
        return [case.caller.done(answer, Case(case.caller)) for answer in alone]

    def _answer(
        self, asked: Asked, request: Request, case: Case, is_nested: bool = False
    ) -> ClassAnswer:
        first_step = len(case.steps)
        if not is_nested:
            case.trial = asked.trial
        case.instances.append(self._instance)
        try:
            returned = self._ranked(request)
        except Abandoned:
            if is_nested:
                raise
        except FAILURES as error:
            failure = case.failure or f"{self._plugin} failed. {self._plugin.describe(error)}"
            return ClassAnswer(steps=case.steps[first_step:], error=failure)
        finally:
            case.instances.pop()
        if case.failure or case.fatal:
            return ClassAnswer(steps=case.steps[first_step:], error=case.failure or str(case.fatal))
        answer = self._read(asked, returned, case.steps[first_step:])
        case.steps[first_step:] = answer.steps
        return answer

    def _ranked(self, request: Request) -> Any:
        if not hasattr(self._instance, "rank_batch"):
            return listed_out(self._instance.rank(request))
        if len(returned := list(self._instance.rank_batch([request]))) != 1:
            raise ValueError(f"`rank_batch` returned {len(returned)} answers to 1 request")
        return listed_out(returned[0])

    def _read(self, asked: Asked, returned: Any, steps: list[TracedStep]) -> ClassAnswer:
        try:
            return read_answer(returned, steps, self._catalog)
        except ValueError as what:
            raise self._wrong(asked.query, str(what)) from None

    def _kept(self, asked: Sequence[Asked]) -> dict[int, ClassAnswer]:
        """Find the answers that an earlier attempt has left, by their places among `asked`."""
        if not self._journal:
            return {}
        records = map(_Kept.model_validate, Journal(self._journal.path, _Kept).new_records())
        kept = {r.key: r.answer for r in records if isinstance(r.answer, ClassAnswer)}
        keys = (each.key_of(each.request) for each in asked) if kept else ()
        return {at: kept[key] for at, key in enumerate(keys) if key in kept}

    def _keep(self, key: str | None, answer: ClassAnswer, is_slow: bool) -> None:
        # A list of the whole catalogue, made in no time, is cheaper to make than to keep.
        is_worth_it = is_slow or len(answer.item_ids or ()) <= _LONG_LIST
        if self._journal and is_worth_it and answer.error is None:
            fields = vars(answer) | {"steps": list(map(vars, answer.steps))}
            self._journal.append({"key": key, "answer": fields}, sync=False)

    def _unseen(self, query: Query, answer: ClassAnswer) -> list[int]:
        if answer.error is not None:
            raise CrsError(answer.error)
        if answer.item_ids is None:
            raise self._wrong(query, "text, but a pool needs ids")
        known = set(query.known)
        items = (item for item in self._catalog.canonical(answer.item_ids) if item not in known)
        return self._catalog.positions(items)

    def _wrong(self, query: Query, what: str) -> InputError:
        return InputError(f"For dialogue {query.name}, {self._plugin} returned {what}.")

    @property
    def n_parameters(self) -> int | None:
        return count_parameters(self._instance)


def _unfitted(
    plugin: Plugin,
    options: Mapping[str, Any],
    locate: Locate,
    catalog: Catalog,
    offered: Mapping[str, Any],
    pretrained: Weights | None = None,
) -> PluginRecommender:
    with requiring_replies():
        instance = constructed(plugin, {**offered, **with_paths(options, locate)})
        if pretrained:
            load_pretrained(plugin, instance, pretrained)
    return PluginRecommender(plugin, instance, catalog)


def plugin_recommender(
    plugin: Plugin,
    options: Mapping[str, Any],
    extra: Offers | None = None,
    pretrained: Weights | None = None,
    handles: Offers | None = None,
) -> Need[PluginRecommender]:
    """The need for an instance of a user's class, shared by all entries with equal settings.

    Its constructor gets the `handles` and is offered `extra`. `load` gets any `pretrained` weights.
    """
    given = Given("class", plugin), Given("options", options)
    offered = Arguments.of(plugin, options, extra, handles)
    released = [Given("pretrained", pretrained)] if pretrained else []
    return Derived(_unfitted, *given, LOCATE, CATALOG, offered, *released)


def request_of(
    query: Query, candidates: list[str] | None, size: int, n_candidates: int | None = None
) -> dict[str, Any]:
    """Write what `rank` is given. `n_candidates` is the `candidates` of a chat's pipeline."""
    labels = "liked", "disliked", "rejected", "mentioned", "excluded"
    return {
        "dialogue_id": query.dialogue_id,
        "turn": query.turn,
        "messages": query.messages,
        **{label: list(getattr(query, label)) for label in labels},
        "candidates": candidates,
        "size": size,
        "n_candidates": n_candidates,
    }
