"""What every system on the leaderboard provides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.components.queries import Example
from crs_assets.llm.asking import LiveModel
from crs_assets.storage.tables.results import STABILITY_RESPONSES


@dataclass(frozen=True)
class Repeats:
    """Asks for each case several times over, to measure stability."""

    temperature: float
    trials: int


class Answer(NamedTuple):
    """Text that is still to be parsed, or ranked `item_ids` that need no parsing."""

    case_index: int
    trial: int
    status: str
    text: str | None = None
    item_ids: list[str] | None = None
    error: str | None = None
    cost: float | None = None
    call_key: str | None = None
    steps: list[dict[str, Any]] | None = None


class Ranker(Protocol):
    def rank(self, cases: Sequence[Example], repeats: Repeats | None = None) -> list[Answer]:
        """One answer for each case and trial, in that order. Raises Skipped if there are none."""


def listing(
    case_index: int, trial: int, item_ids: list[str], catalog: Catalog, cost: float | None
) -> Answer:
    """The answer of a system that ranks ids."""
    text = "\n".join(map(catalog.title_of.__getitem__, item_ids))
    return Answer(case_index, trial, "ok" if item_ids else "empty", text, item_ids, cost=cost)


def as_asked(model: LiveModel, repeats: Repeats | None) -> LiveModel:
    if repeats is None:
        return model
    sampling = replace(model.sampling, temperature=repeats.temperature)
    return replace(model, sampling=sampling, purpose="stability")


def calls(cases: Sequence[Example], repeats: Repeats | None) -> list[tuple[Example, int]]:
    return [(case, trial) for case in cases for trial in range(repeats.trials if repeats else 1)]


def answers_table(answers: Sequence[Answer]) -> pl.DataFrame:
    columns = zip(Answer._fields, zip(*answers, strict=True), strict=True)
    return STABILITY_RESPONSES.from_columns({name: list(values) for name, values in columns})


def failure_of(answers: Sequence[Answer], max_failed: float) -> str | None:
    """Why these answers cannot be scored, if they cannot."""
    failed = [answer for answer in answers if answer.status == "failed"]
    if len(failed) / len(answers) <= max_failed:
        return None
    first = failed[0]
    return f"{len(failed)} of {len(answers)} calls failed. Case {first.case_index}: {first.error}"
