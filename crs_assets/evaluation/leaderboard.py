"""The table `leaderboard`, which sums up each run in one row for each scoring.

A model that is trained with several seeds gets the mean over them, and `seed_leaderboard` has a row
for each seed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crs_assets.catalog.attributes import Kinds
from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import TOKEN
from crs_assets.columns import CUTOFFS, MODEL, POOL, SCORING, integer, number, text, with_intervals
from crs_assets.core.needs import Derived, Inputs, Need, Ref, setting
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.store import Part
from crs_assets.evaluation.estimates import Measured, Spread, Units, entropy, gini, ratio, units_of
from crs_assets.evaluation.responses import by_seed, has_seeds, with_seed
from crs_assets.evaluation.scores import StudysScoring, step_with_metrics
from crs_assets.recommenders.accuracy import mean_over_unnamed
from crs_assets.recommenders.rankings import has_only_ranks
from crs_assets.study.components.assets import CATALOG, INTERACTIONS, METADATA
from crs_assets.study.components.metric import Columns, MetricColumn, metric_columns
from crs_assets.study.components.queries import Example
from crs_assets.study.study import Study

_TAIL = 0.1


class Exposure:
    """Measures which items a run's lists show.

    With `coverage="trained"`, as in the paper, an item without training interactions is ignored.
    """

    def __init__(
        self,
        catalog: Catalog,
        interactions: pl.DataFrame,
        metadata: pl.DataFrame,
        coverage: str = "all",
    ) -> None:
        self._catalog = catalog
        listed = catalog.positions(catalog.scored_as[item] for item in interactions["item_id"])
        # The extra, last entry stands for an empty place or a title that is not in the catalogue.
        self._popularity = np.bincount(np.array(listed, np.intp), minlength=len(catalog.ids) + 1)
        is_item = np.arange(len(self._popularity)) < len(catalog.ids)
        self._is_counted = self._popularity > 0 if coverage == "trained" else is_item
        # Lists name each title by one id, so full coverage is that of the distinct titles.
        titles = np.unique(catalog.scored_positions)
        self._n_items = catalog.n_ids if coverage == "trained" else len(titles)
        counted = titles[self._is_counted[titles]]
        by_popularity = counted[np.argsort(self._popularity[counted], kind="stable")]
        self._tail = by_popularity[: int(len(counted) * _TAIL)]
        self._kinds = Kinds(metadata).matrix()

    def measure(self, lists: pl.Series) -> dict[str, float | None]:
        positions = self._catalog.position_grid(lists)
        metrics: dict[str, float | None] = {}
        for k in CUTOFFS:
            n_listed = np.count_nonzero(self._times_listed(positions[:, :k]))
            metrics[f"coverage_{k}"] = ratio(n_listed, self._n_items)
            metrics[f"popularity_{k}"] = self._mean_popularity(positions[:, :k])
        counts = self._times_listed(positions)
        kind_counts = counts @ self._kinds
        return metrics | {
            "gini": gini(counts[counts > 0], self._n_items),
            "item_entropy": entropy(counts),
            "tail_share": ratio(counts[self._tail].sum(), counts.sum()),
            "genre_coverage": ratio(np.count_nonzero(kind_counts), len(kind_counts)),
            "genre_entropy": entropy(kind_counts),
        }

    def _times_listed(self, positions: NDArray[np.intp]) -> NDArray[np.intp]:
        counted = positions[self._is_counted[positions]]
        return np.bincount(counted, minlength=len(self._catalog.ids))

    def _mean_popularity(self, positions: NDArray[np.intp]) -> float | None:
        n_counted = self._is_counted[positions].sum(axis=1)
        means = self._popularity[positions].sum(axis=1)[n_counted > 0] / n_counted[n_counted > 0]
        return ratio(means.sum(), len(means))


_SUMMED = ("n_failed", "n_empty", "n_truncated", "cost")
_OF_ALL_LISTS = {
    **{
        f"coverage_{k}": number(f"Share of the catalogue listed among any first {k}")
        for k in CUTOFFS
    },
    **{
        f"popularity_{k}": number(f"Mean training count of the first {k} items of a list")
        for k in CUTOFFS
    },
    "gini": number("Gini index of how often items are listed, over the whole catalogue"),
    "item_entropy": number("Entropy of how often items are listed, in nats"),
    "tail_share": number("Share of listed items that are in the least popular tenth"),
    "genre_coverage": number("Share of the catalogue's genres, or other kinds, that are listed"),
    "genre_entropy": number("Entropy of the listed items' genres, or other kinds, in nats"),
}


def leaderboard_schema(columns: Columns | None = None) -> Table:
    """Declare `leaderboard`, in which each metric's column has a mean and an interval."""
    named = (columns or metric_columns()).items()
    metrics = {name: c.description for name, c in named if not c.next_turn_only}
    next_turn_metrics = {name: c.description for name, c in named if c.next_turn_only}
    return Table(
        "leaderboard",
        "One row for each model, pool and scoring: accuracy, exposure and validity.",
        {
            **MODEL,
            **POOL,
            **SCORING,
            "n_cases": integer("Number of cases"),
            "n_failed": integer("Failed calls within max_failed; they count as misses"),
            "n_empty": integer("Answers with no text"),
            "n_truncated": integer("Answers that were cut off at the token limit"),
            **with_intervals(metrics, "Mean over cases. "),
            "n_unnamed": integer("Number of cases whose text names no target"),
            "ndcg_10_unnamed": number("Mean NDCG@10 over those cases"),
            **_OF_ALL_LISTS,
            "in_pool_share": number("Share of listed titles that are in the pool"),
            "in_catalog_share": number("Share of listed titles that are in the catalogue"),
            "token_entropy": number("Mean entropy of an answer's words and marks, in bits"),
            "distinct_token_share": number("Mean share of an answer's tokens that are distinct"),
            "cost": number("Price of the answers in US dollars; null if any is unknown"),
            "protocol": text("whole-dialogue; or next-turn, where recall is a mean over targets"),
            "n_targets": integer("Number of targets, over all cases"),
            "n_dialogues": integer("Number of the units that intervals count: dialogues, or users"),
            "mean_length": number("Mean number of titles in a list"),
            **with_intervals(next_turn_metrics),
            "n_seeds": integer("Number of seeds over which the row is a mean; 1 without `seeds`"),
            **{
                f"{name}_sd": number(f"Sample standard deviation of {name} over the seeds")
                for name in (*metrics, *next_turn_metrics, *_OF_ALL_LISTS)
            },
        },
    )


@dataclass(frozen=True)
class RunTables:
    """One model's answers on one pool, with their lists and their scores."""

    responses: pl.DataFrame
    rankings: pl.DataFrame
    scores: pl.DataFrame

    def over(self, cases: Sequence[Example]) -> "RunTables":
        is_kept = pl.col("case_index").is_in([case.index for case in cases])
        return RunTables(*(t.filter(is_kept) for t in (self.responses, self.rankings, self.scores)))


def leaderboard_rows(
    run: RunTables, exposure: Exposure, cases: Sequence[Example], columns: Columns
) -> pl.DataFrame:
    of_answers = _outcomes(run.responses) | _token_measures(run.responses)
    of_cases = {
        "protocol": "whole-dialogue" if cases[0].turn is None else "next-turn",
        "n_targets": run.scores["scoring", "n_targets"].filter(scoring="raw")["n_targets"].sum(),
        "n_dialogues": len({case.unit for case in cases}),
        "n_unnamed": sum(not case.names_target for case in cases),
    }
    schema = leaderboard_schema(columns)
    of_seeds = {"n_seeds": 1} | dict.fromkeys(n for n in schema.columns if n.endswith("_sd"))
    all_lists = run.rankings["scoring", "titles", "item_ids", "n_in_pool"]
    rows, last, of_lists = [], None, {}
    for scoring in run.rankings["scoring"].unique(maintain_order=True):
        scores = run.scores.filter(scoring=scoring)
        lists = all_lists.filter(scoring=scoring)["titles", "item_ids", "n_in_pool"]
        measured = lists.hstack(scores[list(columns)])
        if last is None or not measured.equals(last):  # A baseline's scorings are all alike.
            of_lists = {
                **mean_scores(scores, columns, cases),
                "ndcg_10_unnamed": mean_over_unnamed(scores["ndcg_10"].to_numpy(), cases),
                **exposure.measure(lists["item_ids"]),
                **_validity(lists),
            }
        if has_only_ranks(run.rankings):  # The lists' other items are not known.
            of_lists |= dict.fromkeys([*_OF_ALL_LISTS, *_validity(lists)])
        rows.append({"scoring": scoring, **of_answers, **of_cases, **of_lists, **of_seeds})
        last = measured
    # With so many columns, this takes an eighth of the time of `schema.frame`.
    return pl.from_dicts(rows, schema={name: schema.schema[name] for name in rows[0]})


def mean_scores(
    scores: pl.DataFrame,
    columns: Columns,
    cases: Sequence[Example],
    spreads: Mapping[str, Spread] | None = None,
) -> dict[str, float | None]:
    """Average these columns of one run's scores, each with its interval."""
    units, means = units_of(case.unit for case in cases), dict[str, float | None]()
    for name, column in columns.items():
        measured = measured_metric(scores, name, column, units, cases[0].turn is not None)
        means |= (replace(measured, spread=spreads[name]) if spreads else measured).columns(name)
    return means


def measured_metric(
    scores: pl.DataFrame, name: str, column: MetricColumn, units: Units, is_by_turn: bool
) -> Measured:
    """Take one metric from a run's scores. With `is_by_turn`, cases get the metric's weights."""
    metric = column.metric
    return Measured.mean(
        scores[name].to_numpy(),
        units,
        scores[metric.weighted_by].to_numpy() if is_by_turn and metric.weighted_by else 1.0,
        perfect=metric.perfect(column.k) if metric.perfect else None,
        lower_is_better=metric.lower_is_better,
    )


def _outcomes(responses: pl.DataFrame) -> dict[str, Any]:
    statuses = responses["status"].to_list()
    costs = responses.filter(pl.col("status") != "failed")["cost"]
    return {
        "n_cases": responses.height,
        **{f"n_{status}": statuses.count(status) for status in ("failed", "empty", "truncated")},
        "cost": None if costs.has_nulls() else costs.sum(),
    }


def _validity(lists: pl.DataFrame) -> dict[str, float | None]:
    listed = int(lists["titles"].list.len().sum())
    in_catalog = lists["item_ids"].explode().count()
    has_pool = not lists["n_in_pool"].has_nulls()
    return {
        "mean_length": listed / lists.height,
        "in_catalog_share": ratio(in_catalog, listed),
        "in_pool_share": ratio(lists["n_in_pool"].sum(), listed) if has_pool else None,
    }


def _token_measures(responses: pl.DataFrame) -> dict[str, Any]:
    """Measure how varied the answers' tokens are, with words and punctuation marks as tokens."""
    if not responses["item_ids"].has_nulls():
        return dict.fromkeys(("token_entropy", "distinct_token_share"))
    per_answer = (
        responses.lazy()
        .filter(pl.col("item_ids").is_null())
        .select("case_index", token=pl.col("text").str.extract_all(TOKEN))
        .explode("token")
        .drop_nulls("token")
        .group_by("case_index", "token")
        .len()
        .group_by("case_index")
        .agg(
            token_entropy=pl.col("len").entropy(base=2),
            distinct_token_share=pl.len() / pl.sum("len"),
        )
    )
    # Rounded, because the order of a parallel sum would otherwise show in the last digit.
    return per_answer.drop("case_index").mean().select(pl.all().round(9)).collect().to_dicts()[0]


@dataclass(frozen=True)
class SeededRun:
    """A model's run on one pool, and the run of each of its seeds, if it has any."""

    run: RunTables
    by_seed: dict[int, RunTables]

    def over(self, cases: Sequence[Example]) -> "SeededRun":
        by_seed = {seed: run.over(cases) for seed, run in self.by_seed.items()}
        return replace(self, run=self.run.over(cases), by_seed=by_seed)

    def rows_by_seed(
        self, exposure: Exposure, cases: Sequence[Example], columns: Columns
    ) -> pl.DataFrame:
        return pl.concat(
            with_seed(leaderboard_rows(run, exposure, cases, columns), seed)
            for seed, run in self.by_seed.items()
        )

    def rows(self, exposure: Exposure, cases: Sequence[Example], columns: Columns) -> pl.DataFrame:
        """Make the run's rows of the leaderboard. Intervals cover chance in cases and in seeds."""
        rows = leaderboard_rows(self.run, exposure, cases, columns)
        if not self.by_seed:
            return rows
        deviations = [name for name in rows.columns if name.endswith("_sd")]
        intervals = [name for name in rows.columns if name.endswith(("_low", "_high"))]
        summary = (
            self.rows_by_seed(exposure, cases, columns)
            .group_by("scoring", maintain_order=True)
            .agg(
                pl.col(pl.Float64).exclude(*deviations, *intervals, *_SUMMED).mean(),
                pl.when(~pl.col(*_SUMMED).has_nulls()).then(pl.col(*_SUMMED).sum()),
                pl.col(name.removesuffix("_sd") for name in deviations).std().name.suffix("_sd"),
                n_seeds=pl.len().cast(pl.Int64),
            )
        )
        rows = rows.with_columns(summary)
        with_seeds = [
            mean_scores(
                self.run.scores.filter(scoring=row["scoring"]),
                columns,
                cases,
                {name: Spread(row[f"{name}_sd"] or 0.0, row["n_seeds"]) for name in columns},
            )
            for row in rows.to_dicts()
        ]
        return rows.with_columns(leaderboard_schema(columns).frame(with_seeds)[intervals])


def stored_run(study: Study, part: Part) -> Need[SeededRun]:
    names = ["responses", "rankings", "scores"]
    names += [f"seed_{name}" for name in names] if has_seeds(study) else []
    return _StoredRun([Ref(name, part) for name in names])


@dataclass(frozen=True, eq=False)
class _StoredRun(Need[SeededRun]):
    """The need for a run's stored responses, rankings and scores, and for those of its seeds."""

    tables: list[Need[pl.DataFrame]]

    def needs(self) -> Sequence[Need[Any]]:
        return self.tables

    def build(self, inputs: Inputs) -> SeededRun:
        answers, lists, scores, *of_seeds = map(inputs.get, self.tables)
        seeds = of_seeds[0]["seed"].unique(maintain_order=True) if of_seeds else ()
        runs = {seed: RunTables(*(rows.filter(seed=seed) for rows in of_seeds)) for seed in seeds}
        return SeededRun(RunTables(answers, lists, scores), runs)


ThisRun = Annotated[SeededRun, stored_run]
EXPOSURE = Derived(Exposure, CATALOG, INTERACTIONS, METADATA, setting("coverage"))
Exposed = Annotated[Exposure, EXPOSURE]


@step_with_metrics(lambda columns: by_seed(leaderboard_schema(columns)), has_seeds)
def seed_leaderboard(run: ThisRun, exposure: Exposed, scoring: StudysScoring) -> pl.DataFrame:
    if not run.by_seed:
        return by_seed(leaderboard_schema(scoring.columns)).frame([])
    return run.rows_by_seed(exposure, scoring.cases, scoring.columns)


@step_with_metrics(leaderboard_schema)
def leaderboard(run: ThisRun, exposure: Exposed, scoring: StudysScoring) -> pl.DataFrame:
    return run.rows(exposure, scoring.cases, scoring.columns)
