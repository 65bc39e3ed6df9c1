"""The runs of a study, and the comparison of each with every other."""

from itertools import combinations
from typing import Any, NamedTuple
from urllib.parse import urlencode

from crs_assets.columns import SCORINGS
from crs_assets.evaluation.estimates import Measured
from crs_assets.evaluation.run_scores import RunScores
from crs_assets.evaluation.standings import RankedRuns
from crs_assets.evaluation.verdicts import Comparison
from crs_assets.study.components.metric import metric_columns

_MOST_COMPARISONS = 20_000
"""The limit on pairwise comparisons of runs in the page, which offers fewer metrics to meet it."""
_N_LEADERS = 15
"""If one metric's pairs are beyond that limit, each run is compared only with about so many."""


def address(section: str, **choices: object) -> str:
    """Write the address of a section of the page, with its controls set."""
    return f"#{section}?{urlencode(choices)}"


class Run(NamedTuple):
    """A model on a pool, with the names that the page gives it."""

    model: str
    pool: str
    is_zero_shot: bool

    @property
    def key(self) -> str:
        return f"{self.model}:{self.pool}"

    @property
    def part(self) -> tuple[str, str]:
        return self.model, self.pool

    def __str__(self) -> str:
        where = "without a pool" if self.is_zero_shot else f"on {self.pool}"
        return f"{self.model} {where}"


class Runs:
    """A study's runs, the best first, with their scores for each case."""

    def __init__(self, standings: RankedRuns, scores: RunScores) -> None:
        self.standings, self._study, self._scores = standings, standings.study, scores
        keys = ["model", "pool", "scoring"]
        self.metric, self.scoring = standings.study.main_metric, standings.study.scoring
        best_first = standings.runs.sort(
            self.metric, descending=True, nulls_last=True, maintain_order=True
        )
        self.all = [
            Run(model, pool, pool in standings.open_pools)
            for model, pool in best_first["model", "pool"].rows()
        ]
        self._rows = standings.leaderboard.rows_by_key(keys, named=True, unique=True)

    @property
    def board_metrics(self) -> list[str]:
        return [self.metric, *self._study.evaluation.report_metrics]

    @property
    def compared_metrics(self) -> list[str]:
        added = [name for name in self._study.metric_columns if name not in metric_columns()]
        names = list(dict.fromkeys([self.metric, *added, *self.board_metrics]))
        return names[: max(1, _MOST_COMPARISONS // max(self._n_for_a_metric, 1))]

    @property
    def _n_for_a_metric(self) -> int:
        """The number of comparisons that all pairs of runs make, under all scorings."""
        return len(SCORINGS) * len(self.all) * (len(self.all) - 1) // 2

    @property
    def metrics_with_hits(self) -> list[str]:
        """The compared metrics in which a score above zero is a hit."""
        columns = self._study.metric_columns
        built_in = (name for name in self.compared_metrics if name not in self._study.metrics)
        return [name for name in built_in if columns[name].metric.perfect]

    def named(self, model: str, pool: str) -> Run:
        return next(run for run in self.all if (run.model, run.pool) == (model, pool))

    def row(self, run: Run) -> dict[str, Any]:
        """Return a run's row of the leaderboard, under the main scoring."""
        return dict(self._rows[run.model, run.pool, self.scoring])

    def score(self, run: Run, scoring: str | None = None) -> float:
        return float(self._rows[run.model, run.pool, scoring or self.scoring][self.metric] or 0)

    def measured(self, run: Run) -> Measured:
        """Return a run's main metric for each case, under the main scoring."""
        measured = self._scores.verdicts(self.metric, self.scoring).systems[run.part]
        assert measured
        return measured

    def compare(self, a: Run, b: Run) -> Comparison:
        """Compare two runs in the main metric, under the main scoring."""
        comparison = self._scores.verdicts(self.metric, self.scoring).compare(a.part, b.part)
        assert comparison
        return comparison

    def pieces(self) -> dict[str, Any]:
        """Compare the pairs of runs, in a piece of data for each metric and scoring."""
        return {
            f"pairs:{metric}:{scoring}": self._pairs(metric, scoring)
            for metric in self.compared_metrics
            for scoring in SCORINGS
        }

    def _pairs(self, metric: str, scoring: str) -> Any:
        """Compare pairs, in the order of `combinations`, as a list for each field.

        If some pairs are left out, the field `place` has each one's place in that order.
        """
        verdicts, leaders = self._scores.verdicts(metric, scoring), self._leaders(scoring)
        pairs = {
            place: (a, b)
            for place, (a, b) in enumerate(combinations(self.all, 2))
            if a in leaders or b in leaders
        }
        found = (verdicts.compare(a.part, b.part) for a, b in pairs.values())
        rows = [vars(comparison) if comparison else {} for comparison in found]
        fields = dict.fromkeys(name for row in rows for name in row)
        piece = {name: [_rounded(name, row.get(name)) for row in rows] for name in fields}
        return piece if len(leaders) == len(self.all) else piece | {"place": list(pairs)}

    def _leaders(self, scoring: str) -> set[Run]:
        """Choose the runs that are compared with every other: all, unless there are very many.

        Then they are the best, the best on each pool, and the baseline of `significance`.
        """
        if self._n_for_a_metric <= _MOST_COMPARISONS:
            return set(self.all)
        best_first = sorted(self.all, key=lambda run: -self.score(run, scoring))
        best_of_pool = {run.pool: run for run in reversed(best_first)}
        test = self._study.significance
        tested = (run for run in self.all if test and run.part == (test.baseline, test.pool))
        return {*best_first[:_N_LEADERS], *best_of_pool.values(), *tested}


def _rounded(name: str, value: Any) -> Any:
    """Round a field of a comparison to the digits that the page prints."""
    if not isinstance(value, float):
        return value
    return float(f"{value:.3g}") if name.startswith("p_") else round(value, 4)
