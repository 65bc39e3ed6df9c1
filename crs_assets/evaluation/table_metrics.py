"""The metrics that `crs table` can show, and those among them that come from the leaderboard.

A subject offers metrics by defining a `MetricFamily`.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Literal

from crs_assets.columns import CUTOFFS
from crs_assets.core.builder import Builder
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.store import Part
from crs_assets.errors import InputError
from crs_assets.evaluation.leaderboard import leaderboard_schema
from crs_assets.evaluation.paper_table import metric_heading
from crs_assets.evaluation.run_scores import FAMILY, RunScores
from crs_assets.evaluation.verdicts import Verdicts
from crs_assets.study.study import Study
from crs_assets.study.subjects import defined_by_subjects

Better = Literal["higher", "lower"] | None


@dataclass(frozen=True)
class Results:
    """A study's stored results, and the cases and the scoring that a table is about."""

    builder: Builder
    scoring: str
    slice_name: str | None
    _runs: RunScores | None

    @property
    def runs(self) -> RunScores:
        """The runs' scores on the chosen cases."""
        if self._runs is None:
            raise InputError(f"{self.builder.study.name} ranks nothing. Choose another --metric.")
        return self._runs


@dataclass(frozen=True)
class Values:
    """A metric's values in one study. A run is (model, pool), and a pipeline is (pipeline,)."""

    means: Mapping[Part, float | None]
    _: KW_ONLY
    deviations: Mapping[Part, tuple[float, int]] = field(default_factory=dict)
    """The standard deviation and the number of seeds, for each system that has several."""
    verdicts: Verdicts[Part] | None = None
    """The comparisons among all of the study's systems, for a metric that has a test."""
    family: str = FAMILY
    """The pairs that Holm's correction covers, in words."""
    about: str = ""
    """Sentences for the caption on the unit, the method or the cases."""

    @classmethod
    def tested(cls, verdicts: Verdicts[Part], family: str = FAMILY, about: str = "") -> "Values":
        measured = {key: m for key, m in verdicts.systems.items() if m and not m.is_too_short}
        means = {key: m.estimate.value for key, m in measured.items() if m.estimate}
        spreads = {key: m.spread for key, m in measured.items() if m.spread.n_seeds > 1}
        return cls(means, deviations=spreads, verdicts=verdicts, family=family, about=about)


@dataclass(frozen=True)
class TableMetric:
    """A metric of runs or of pipelines, with how a table heads and writes it."""

    heading: str
    values: Callable[[Results], Values]
    better: Better
    """Which values are the better ones. With None, no value is bold."""
    form: Literal["decimals", "count", "significant", "abbreviated"] = "decimals"
    """By `--decimals`; as a whole number; to three significant digits; or as in 1.25M."""
    of_pipelines: bool = False
    has_slices: bool = True
    most: float | None = None
    """The highest value that the metric can have, if it has one."""


@dataclass(frozen=True)
class MetricFamily:
    """Some metrics that a subject offers for tables."""

    metrics: Callable[[Study], Mapping[str, TableMetric]]
    """Gives a study's metrics by name. `family.name` is also found as `name`, if that is free."""


def table_metrics(study: Study) -> dict[str, TableMetric]:
    families = defined_by_subjects(MetricFamily)
    found = {name: m for family in families for name, m in family.metrics(study).items()}
    if tasks := study.own_tasks:
        return {name: m for name, m in found.items() if name.startswith(f"{tasks.family}.")}
    return found


def metric_named(written: str, known: Sequence[str]) -> str | None:
    """Find the metric that a user means, also by a name such as NDCG@10 or BLEU-4."""
    name = written.lower().replace("@", "_").replace("-", "_").replace("^", "_")
    in_families = [full for full in dict.fromkeys(known) if full.partition(".")[2] == name]
    return name if name in known else in_families[0] if len(in_families) == 1 else None


def plain_columns(table: Table) -> dict[str, Literal["count", "decimals"]]:
    """Give the form of each numeric column of a table, other than intervals and deviations."""
    return {
        name: "count" if kind.is_integer() else "decimals"
        for name, kind in table.schema.items()
        if kind.is_numeric() and not name.endswith(("_low", "_high", "_sd"))
    }


def metrics_of_columns(
    family: str,
    table: Table,
    values: Callable[[str, Results], Values],
    described: Mapping[str, tuple[str, Better]],
    shares: Collection[str],
    has_slices: bool = False,
) -> dict[str, TableMetric]:
    """Make a metric of each numeric column of a table whose rows are pipelines or agents.

    `described` has the columns' headings, and `shares` names those that are at most 1.
    """
    metrics = {}
    for name, form in plain_columns(table).items():
        heading, better = described.get(name, (f"{family}.{name}", None))
        metrics[f"{family}.{name}"] = TableMetric(
            heading,
            partial(values, name),
            better,
            "significant" if name == "cost" else form,
            of_pipelines=True,
            has_slices=has_slices,
            most=1.0 if name in shares else None,
        )
    return metrics


_OF_ALL_LISTS: dict[str, tuple[str, Better]] = {
    **{f"coverage_{k}": (f"Coverage@{k}", "higher") for k in CUTOFFS},
    **{f"popularity_{k}": (f"Popularity@{k}", None) for k in CUTOFFS},
    "ndcg_10_unnamed": ("NDCG@10, unnamed", "higher"),
    "gini": ("Gini", "lower"),
    "item_entropy": ("Entropy", "higher"),
    "tail_share": ("Tail share", "higher"),
    "genre_coverage": ("Genre coverage", "higher"),
    "genre_entropy": ("Genre entropy", "higher"),
    "in_pool_share": ("In pool", "higher"),
    "in_catalog_share": ("In catalogue", "higher"),
    "token_entropy": ("Token entropy", None),
    "distinct_token_share": ("Distinct tokens", None),
    "mean_length": ("Titles", None),
    "n_cases": ("Cases", None),
    "n_failed": ("Failed", None),
    "n_empty": ("Empty", None),
    "n_truncated": ("Cut off", None),
}
_SHARES = ("coverage_", "genre_coverage", "gini", "ndcg_")
"""How the names of other columns begin that lie between 0 and 1."""


def _of_leaderboard(study: Study) -> dict[str, TableMetric]:
    metrics = {
        name: TableMetric(
            metric_heading(name),
            partial(_scored, name),
            "lower" if column.metric.lower_is_better else "higher",
            most=1.0 if column.metric.perfect and column.metric.perfect(column.k) <= 1 else None,
        )
        for name, column in study.metric_columns.items()
    }
    for name, form in plain_columns(leaderboard_schema(study.metric_columns)).items():
        if name not in (*metrics, "cost"):  # Efficiency has the cost for a thousand cases.
            heading, better = _OF_ALL_LISTS.get(name, (name, None))
            most = 1.0 if name.startswith(_SHARES) or name.endswith("_share") else None
            metrics[name] = TableMetric(heading, partial(_summed_up, name), better, form, most=most)
    return metrics


def _scored(name: str, results: Results) -> Values:
    return Values.tested(results.runs.verdicts(name, results.scoring))


def _summed_up(name: str, results: Results) -> Values:
    rows = {run: results.runs.summary(run, results.scoring) for run in results.runs.summaries}
    deviations = {
        run: (row[f"{name}_sd"], row["n_seeds"])
        for run, row in rows.items()
        if row.get(f"{name}_sd") is not None
    }
    return Values({run: row[name] for run, row in rows.items()}, deviations=deviations)


OF_LEADERBOARD = MetricFamily(_of_leaderboard)
