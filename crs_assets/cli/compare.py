"""`crs compare` tests the difference between two runs."""

import json
import re
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from crs_assets.cli.finished import (
    FinishedRun,
    cases_of,
    column_named,
    finished_runs,
    open_finished,
)
from crs_assets.cli.printing import console, plain_table, printable
from crs_assets.components.assets import CATALOG
from crs_assets.defs.assets.evaluate import rankings
from crs_assets.engine.builder import Builder
from crs_assets.errors import InputError, suggestion
from crs_assets.metrics.comparison import POWER, VERDICTS, compare, require_same_cases
from crs_assets.metrics.statistics import ALPHA
from crs_assets.reporting.results import pools_by_priority

_TITLES_SHOWN = 3


@dataclass(frozen=True)
class CompareCommand:
    study: str
    a: str
    b: str
    pool: str | None
    metric: str
    scoring: str
    other: str | None
    n_shown: int
    style: str
    slice_name: str | None = None

    def run(self) -> None:
        if self.style == "json":
            print(json.dumps(self.result(), ensure_ascii=False))
        else:
            _print(self.result())

    def result(self) -> dict[str, Any]:
        builder = open_finished(self.study)
        other = open_finished(self.other) if self.other else builder
        (metric,) = {column_named(self.metric, each) for each in (builder, other)}
        return self._result(*self._runs(builder, other), metric)

    def _runs(self, builder: Builder, other: Builder) -> tuple[FinishedRun, FinishedRun]:
        """Choose the two runs. Of the pools that both have, take the one that is featured most."""
        ours, theirs = self._named(builder, self.a), self._named(other, self.b)
        pairs = [(a, b) for a in ours for b in theirs if a.pool == b.pool and a != b]
        if not pairs and len(ours) == len(theirs) == 1 and ours != theirs:
            return ours[0], theirs[0]
        if not pairs:
            raise InputError("Name two different runs, each with its pool, as in MODEL:POOL.")
        return pairs[0]

    def _named(self, builder: Builder, written: str) -> list[FinishedRun]:
        model, _, pool = re.sub("[@/+]", ":", written).partition(":")
        pool, study, finished = pool or self.pool or "", builder.study, set(finished_runs(builder))
        for name, known in ((model, study.models), (pool or next(iter(study.pools)), study.pools)):
            if name not in known:
                raise InputError(f"'{name}' is not in {study.name}. {suggestion(name, known)}")
        own = [key for key in pools_by_priority(study) if (model, key) in finished]
        if not own or (pool and pool not in own):
            has = f"It has one on: {', '.join(own)}." if own else "Run the study first."
            raise InputError(f"'{model}' has no up-to-date run{pool and f' on {pool}'}. {has}")
        return [FinishedRun(builder, model, key) for key in ([pool] if pool else own)]

    def _result(self, a: FinishedRun, b: FinishedRun, metric: str) -> dict[str, Any]:
        own, theirs = (cases_of(run.builder, self.slice_name) for run in (a, b))
        require_same_cases(own, theirs)
        pools = a.pool, b.pool
        rivals = [FinishedRun(a.builder, *p) for p in finished_runs(a.builder) if p[1] in pools]
        runs = dict.fromkeys([a, b, *rivals])
        measured = [run.measured(metric, self.scoring, self.slice_name) for run in runs]
        found, lower_is_better = compare(measured, own), measured[0].lower_is_better
        short = [str(run) for run in (a, b) if not run.reaches_cutoff_of(metric)]
        better = a if (found.difference > 0) != lower_is_better else b
        conclusion = "unfair" if short else found.verdict
        return {
            **{"a": str(a), "b": str(b), "metric": metric, "scoring": self.scoring},
            **{"slice": self.slice_name, "lower_is_better": lower_is_better},
            **asdict(found),
            "conclusion": conclusion,
            "verdict": VERDICTS[conclusion].format(better=better, short=" and ".join(short)),
            "cases": self._that_differ_most(a, b, *(each.values.tolist() for each in measured[:2])),
            "too_short": short,
            "warnings": [
                f"{run}: {problem}." for run in (a, b) for problem in run.reading_problems
            ],
            "notice": a.builder.study.notice,
        }

    def _that_differ_most(
        self, a: FinishedRun, b: FinishedRun, ours: list[float], theirs: list[float]
    ) -> list[dict[str, Any]]:
        """List the cases in which A is higher by most, and as many in which B is."""
        catalog, cases = a.builder.get(CATALOG), cases_of(a.builder, self.slice_name)
        gaps = np.nan_to_num(np.subtract(ours, theirs))
        ends = (
            np.argsort(-each, kind="stable")[: min(self.n_shown, (each > 0).sum())]
            for each in (gaps, -gaps)
        )
        lists = [run.rows(rankings, self.scoring, self.slice_name)["titles"] for run in (a, b)]
        return [
            {
                **{"case_index": case.index, "dialogue_id": case.dialogue_id, "turn": case.turn},
                **{"a": ours[index], "b": theirs[index]},
                "targets": list(map(catalog.title, case.targets)),
                **{"a_titles": lists[0][index].to_list(), "b_titles": lists[1][index].to_list()},
            }
            for index in np.concatenate(list(ends)).tolist()
            if (case := cases[index])
        ]


def _print(result: dict[str, Any]) -> None:
    out, detectable = console(), result["detectable"]
    seeds = {
        side: f", the mean of {n} seeds" if (n := result[f"n_seeds_{side}"]) > 1 else ""
        for side in "ab"
    }
    test = "t-test over dialogues and seeds" if any(seeds.values()) else "Wilcoxon"
    scope = " in the slice {slice}" if result["slice"] else ""
    lines = [
        "{metric}, {scoring} scoring, over {n_cases} cases of {n_dialogues} dialogues"
        + scope
        + "\n",
        "  A  {mean_a:.4f}  {a}" + seeds["a"],
        "  B  {mean_b:.4f}  {b}" + seeds["b"] + "\n",
        "Difference  {difference:+.4f}, 95% interval {low:+.4f} to {high:+.4f}",
        "p-value     {p_value:.3g} (two-sided {test}); {p_holm:.3g} after Holm's correction "
        "for all {n_tests} pairs of runs on the same pools",
        "Cases       A wins {wins}, ties {ties}, loses {losses}",
    ]
    out.print("\n".join(lines).format(**result, test=test))
    smallest = f"{detectable:.4f}" if detectable else "unknown, since the differences do not vary"
    out.print(
        f"Detectable  {smallest} (the smallest difference found {POWER:.0%} of the time at {ALPHA})"
    )
    out.print(f"\n{result['verdict']}")
    for warning in result["warnings"]:
        out.print(f"! {warning}", style="yellow")
    if result["cases"]:
        _print_cases(result["cases"])
    if result["notice"]:
        out.print(f"\n{result['notice']}", style="yellow")


def _print_cases(rows: list[dict[str, Any]]) -> None:
    def listed(titles: list[str]) -> str:
        shown = "; ".join(titles[:_TITLES_SHOWN]) + "; …" * (len(titles) > _TITLES_SHOWN)
        return printable(shown)

    table = plain_table()
    for heading in ("case", "dialogue", "A", "B", "targets", "A's list", "B's list"):
        table.add_column(heading, overflow="fold")
    for row in rows:
        lists = (listed(row[name]) for name in ("targets", "a_titles", "b_titles"))
        table.add_row(
            str(row["case_index"]),
            listed([row["dialogue_id"]]),
            f"{row['a']:.2f}",
            f"{row['b']:.2f}",
            *lists,
        )
    console().print("\nThe cases that differ most")
    console().print(table)
