"""Helpers with which rankers make their answers and store them as a table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.columns import CASE, TRIAL, integer, number, text, texts
from crs_assets.core.settings.fields import Count
from crs_assets.core.storage.formats import Column, Table
from crs_assets.llm.asking import LiveModel
from crs_assets.llm.replies import Reply
from crs_assets.recommenders.trace import DETAILS, SUMMARY
from crs_assets.study.components.queries import Query
from crs_assets.study.components.ranker import Answer, RankerSpec, Repeats


def _list_of(fields: Mapping[str, Column]) -> pl.List:
    return pl.List(pl.Struct({name: column.dtype for name, column in fields.items()}))


_TARGET_RANK = {
    "scoring": text("raw or strict"),
    "item_id": text("The target"),
    "rank": integer("Its rank; null if it is not among the first 20"),
    "new_rank": integer("The same, in the list without the items that earlier turns name"),
}
ANSWER_COLUMNS = {
    "text": text("The answer as it was given; null if the call failed"),
    "item_ids": texts("The ranked ids, from a system that answers with ids"),
    "status": text("ok, empty, truncated, filtered, cut_prompt or failed"),
    "error": text("Why the call failed"),
    "cost": number("Price of the call in US dollars; null if unknown"),
    "call_key": text("The key of a live call in ledger.calls"),
    "steps": Column(_list_of(SUMMARY), "Of a class: each step that it took, as in `traces`"),
    "step_details": Column(_list_of(DETAILS), "For each of `steps`, the other columns of `traces`"),
    "target_ranks": Column(
        _list_of(_TARGET_RANK), "From an archive without lists: each target's rank, by scoring"
    ),
}
OPTIONAL_ANSWER_COLUMNS = ("step_details", "target_ranks")
_ANSWERS = Table("answers", "A ranker's answers.", {**CASE, **TRIAL, **ANSWER_COLUMNS})


def listing(
    case_index: int, trial: int, item_ids: list[str], catalog: Catalog, cost: float | None
) -> Answer:
    """Make the answer of a system that ranks ids. Its text is their titles, one on each line."""
    titles = "\n".join(map(catalog.title_of.__getitem__, item_ids))
    return Answer(case_index, trial, "ok" if item_ids else "empty", titles, item_ids, cost=cost)


def answer_from(
    query: Query,
    trial: int,
    text: str | None,
    item_ids: list[str] | None,
    catalog: Catalog,
    cost: float | None,
) -> Answer:
    """Make the answer of a system that gives ids, or else a text that is still to be parsed."""
    if item_ids is None:
        return Answer(query.index, trial, Reply(text).status, text, cost=cost)
    return listing(query.index, trial, item_ids[: query.n_wanted], catalog, cost)


def n_listed(query: Query) -> int:
    """Return how many items a ranker must list if it drops seen items but not other named ones."""
    return query.n_wanted if query.allows_repeats else query.depth


@dataclass(frozen=True)
class ListRanker:
    """A ranker made from a function that ranks catalogue positions for a query, the best first."""

    ranked: Callable[[Query], Sequence[int]]
    catalog: Catalog

    def rank(self, queries: Sequence[Query], repeats: Repeats | None = None) -> list[Answer]:
        return [
            listing(query.index, trial, self._ids(query), self.catalog, 0.0)
            for query, trial in calls(queries, repeats)
        ]

    def _ids(self, query: Query) -> list[str]:
        return [self.catalog.ids[at] for at in self.ranked(query)[: n_listed(query)]]


def as_asked(model: LiveModel, repeats: Repeats | None) -> LiveModel:
    if repeats is None:
        return model
    sampling = replace(model.sampling, temperature=repeats.temperature)
    return replace(model, sampling=sampling, purpose="stability", remark=None)


def calls(queries: Sequence[Query], repeats: Repeats | None) -> list[tuple[Query, int]]:
    return [
        (query, trial) for query in queries for trial in range(repeats.trials if repeats else 1)
    ]


def answers_table(answers: Sequence[Answer]) -> pl.DataFrame:
    columns = zip(Answer._fields, zip(*answers, strict=True), strict=True)
    return _ANSWERS.from_columns({name: list(values) for name, values in columns})


def failure_of(answers: Sequence[Answer], max_failed: float) -> str | None:
    """Say why answers cannot be scored if too many of their calls failed, and else return None."""
    failed = [answer for answer in answers if answer.status == "failed"]
    if len(failed) / len(answers) <= max_failed:
        return None
    first = failed[0]
    return f"{len(failed)} of {len(answers)} calls failed. Case {first.case_index}: {first.error}"


class StoredAnswers(RankerSpec):
    """The base class of the rankers that only read answers which were given earlier."""

    is_language_model = True
    is_stored = True
    operational: ClassVar[set[str]] = RankerSpec.operational | {"context_length"}

    context_length: Count | None = None
    """The context length of the program that produced the answers. Only the audit reads it."""
