"""What `evaluate` returns: one system's answers and scores on some of a study's cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from rich.console import Console

from crs_assets.core.printing import Printable, plain_table
from crs_assets.evaluation.leaderboard import RunTables
from crs_assets.evaluation.paper_table import interval_cell, metric_heading, number_cell
from crs_assets.evaluation.traces import TRACES, traces_table
from crs_assets.recommenders.plugin import PluginRecommender
from crs_assets.study.components.queries import Example
from crs_assets.study.study import Study

_MOST_CASES_SHOWN, _MOST_TITLES_SHOWN = 10, 3


@dataclass(frozen=True, repr=False)
class Evaluation(Printable):
    """A system's results under the study's scoring. It prints its means and its first cases."""

    _study: Study
    pool: str
    """The key of the pool on which the system was scored."""
    _cases: Sequence[Example]
    _run: RunTables
    _leaderboard: pl.DataFrame
    _recommender: PluginRecommender

    @property
    def metrics(self) -> dict[str, float | None]:
        """The mean of each of the study's metrics, by its column's name, such as `ndcg_10`."""
        columns, summary = self._study.metric_columns.items(), self.summary
        is_by_turn = self._study.is_by_turn
        return {name: summary[name] for name, c in columns if is_by_turn or not c.next_turn_only}

    @property
    def summary(self) -> dict[str, Any]:
        """The row that the leaderboard would have, with intervals, coverage and cost."""
        return self._leaderboard.filter(scoring=self._study.scoring).row(0, named=True)

    @property
    def cases(self) -> pl.DataFrame:
        """A row for each case: its targets, the answer, the list that is scored, and the scores."""
        run, scoring = self._run, self._study.scoring
        asked = pl.DataFrame(
            [(c.index, c.dialogue_id, c.turn, list(c.targets)) for c in self._cases],
            {"case_index": pl.Int64, "dialogue_id": pl.String, "turn": pl.Int64}
            | {"targets": pl.List(pl.String)},
            orient="row",
        )
        tables = (
            asked,
            run.rankings.filter(scoring=scoring)["item_ids", "titles"],
            run.responses["text", "status", "error", "cost"],
            run.scores.filter(scoring=scoring)[list(self.metrics)],
        )
        return pl.concat(tables, how="horizontal")

    @property
    def traces(self) -> pl.DataFrame:
        """A row for each step of each case, with the columns of the table `traces`."""
        columns = [name for name in TRACES.columns if name not in ("model", "pool")]
        return traces_table(self._run.responses)[columns]

    @property
    def system(self) -> Any:
        """The object that was evaluated. Pass it to `evaluate` to skip a class's fitting."""
        return self._recommender.instance

    def print(self, out: Console) -> None:
        study, summary, main = self._study, self.summary, self._study.main_metric
        size = "1 case" if len(self._cases) == 1 else f"{len(self._cases):,} cases"
        out.print(
            f"{type(self.system).__name__} on {size} of {study.name} "
            f"(pool {self.pool}, {study.scoring} scoring)\n"
        )
        means = plain_table("metric", "mean", "95% interval")
        for name in dict.fromkeys([main, *study.evaluation.usual_metrics, *study.metrics]):
            interval = interval_cell(f"{name}_low", f"{name}_high")
            means.add_row(metric_heading(name), number_cell(name)(summary), interval(summary))
        out.print(means, "")
        cases, title = self.cases, self._recommender.catalog.title
        shown = plain_table("case", metric_heading(main), "targets", "answer")
        for case in cases.head(_MOST_CASES_SHOWN).to_dicts():
            answer = case["error"] or _first_of(case["titles"]) or "(empty)"
            targets = _first_of(list(map(title, case["targets"])))
            shown.add_row(str(case["case_index"]), number_cell(main)(case), targets, answer)
        out.print(shown)
        if cases.height > _MOST_CASES_SHOWN:
            out.print(f"`.cases` has these and {cases.height - _MOST_CASES_SHOWN:,} more.")


def _first_of(titles: Sequence[str]) -> str:
    more = ["…"] if len(titles) > _MOST_TITLES_SHOWN else []
    return "; ".join([*titles[:_MOST_TITLES_SHOWN], *more])
