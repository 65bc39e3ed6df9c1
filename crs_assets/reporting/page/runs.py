"""The runs of a study, and the comparison of each with every other."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple
from urllib.parse import urlencode

import polars as pl

from crs_assets.components.metric_registry import metric_columns
from crs_assets.components.queries import Example
from crs_assets.metrics.comparison import Comparer, Comparison, Measured
from crs_assets.reporting.page.packing import packed
from crs_assets.reporting.results import Results
from crs_assets.storage.tables.common import TURN_CUTOFFS

SCORINGS = ("raw", "strict", "resolved")
_OF_WHOLE_DIALOGUES = ("ndcg_10", "hit_10", "mrr_10", "recall_10")
_OF_TURNS = (
    *(f"recall_{k}" for k in (10, *TURN_CUTOFFS)),
    *(f"recall_{k}_no_repeats" for k in TURN_CUTOFFS),
    "ndcg_10",
)
_MOST_COMPARISONS = 20_000
"""Each takes a fifth of a millisecond, and some room. Beyond this, fewer metrics are offered."""


def address(section: str, **choices: object) -> str:
    """Write the address of a section of the page, with its controls set."""
    return f"#{section}?{urlencode(choices)}"


class Run(NamedTuple):
    model: str
    pool: str
    is_zero_shot: bool

    @property
    def key(self) -> str:
        return f"{self.model}:{self.pool}"

    def __str__(self) -> str:
        return (
            f"{self.model} without a pool" if self.is_zero_shot else f"{self.model} on {self.pool}"
        )


class Runs:
    """A study's runs, the best first, with their scores for each case."""

    def __init__(self, results: Results, scores: pl.DataFrame, cases: Sequence[Example]) -> None:
        self._study, self._cases, keys = results.study, cases, ["model", "pool", "scoring"]
        self.metric = results.study.main_metric
        best_first = results.runs.sort(self.metric, descending=True, maintain_order=True)
        self.all = [
            Run(model, pool, pool in results.open_pools)
            for model, pool in best_first["model", "pool"].rows()
        ]
        self._index = {run: index for index, run in enumerate(self.all)}
        self._scores = scores.partition_by(keys, as_dict=True)
        self._rows = results.leaderboard.rows_by_key(keys, named=True, unique=True)
        self._comparer, self._family = cache(self._comparer_for), cache(self._on_pools)

    @property
    def board_metrics(self) -> list[str]:
        return list(dict.fromkeys(_OF_TURNS if self._study.is_by_turn else _OF_WHOLE_DIALOGUES))

    @property
    def compared_metrics(self) -> list[str]:
        own = [name for name in self._study.metric_columns if name not in metric_columns()]
        n_each = len(SCORINGS) * len(self.all) * (len(self.all) - 1) // 2
        names = list(dict.fromkeys([self.metric, *own, *self.board_metrics]))
        return names[: max(1, _MOST_COMPARISONS // max(n_each, 1))]

    def named(self, model: str, pool: str) -> Run:
        return next(run for run in self.all if (run.model, run.pool) == (model, pool))

    def row(self, run: Run, scoring: str = "strict") -> dict[str, Any]:
        """Its row of the leaderboard."""
        return dict(self._rows[run.model, run.pool, scoring])

    def score(self, run: Run, scoring: str = "strict") -> float:
        return float(self._rows[run.model, run.pool, scoring][self.metric])

    def measured(self, run: Run) -> Measured:
        """Its main metric for each case, under strict scoring."""
        return self._comparer(self.metric, "strict").runs[self._index[run]]

    def compare(self, a: Run, b: Run) -> Comparison:
        """Compare two runs in the main metric, under strict scoring."""
        comparison = self._compare(a, b, self.metric, "strict")
        assert comparison
        return comparison

    def packed(self) -> dict[str, str]:
        """Pack all pairs of runs, in a piece for each metric and scoring."""
        return {
            f"pairs:{metric}:{scoring}": packed(self._all_pairs(metric, scoring))
            for metric in self.compared_metrics
            for scoring in SCORINGS
        }

    def _all_pairs(self, metric: str, scoring: str) -> Any:
        """A list for each field of a comparison, with the pairs in the order of `combinations`."""
        rows = [
            vars(found) | {"verdict": found.verdict} if found else {}
            for a, b in combinations(self.all, 2)
            for found in [self._compare(a, b, metric, scoring)]
        ]
        fields = dict.fromkeys(name for row in rows for name in row)
        return {
            "fields": {name: [_rounded(name, row.get(name)) for row in rows] for name in fields},
            "tooShort": [self._rows[r.model, r.pool, scoring][metric] is None for r in self.all],
            "lowerIsBetter": self._study.metric_columns[metric].metric.lower_is_better,
        }

    def _compare(self, a: Run, b: Run, metric: str, scoring: str) -> Comparison | None:
        family = self._family(frozenset([a.pool, b.pool]))
        return self._comparer(metric, scoring).compare(self._index[a], self._index[b], family)

    def _on_pools(self, pools: frozenset[str]) -> tuple[int, ...]:
        return tuple(index for run, index in self._index.items() if run.pool in pools)

    def _comparer_for(self, metric: str, scoring: str) -> Comparer:
        keys, columns = [(r.model, r.pool, scoring) for r in self.all], self._study.metric_columns
        measured = [
            Measured.of(self._scores[key], metric, columns, self._cases, self._rows[key])
            for key in keys
        ]
        return Comparer(measured, self._cases)


def _rounded(name: str, value: Any) -> Any:
    """Keep the digits that the page prints."""
    if not isinstance(value, float):
        return value
    return float(f"{value:.3g}") if name.startswith("p_") else round(value, 4)
