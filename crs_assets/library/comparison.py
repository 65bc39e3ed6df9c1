"""The comparison of two runs or two pipelines, which `crs compare` prints."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from rich.console import Console

from crs_assets.conversation.study import ConversationStudy
from crs_assets.core.builder import Builder
from crs_assets.core.printing import Printable, plain_table, printable
from crs_assets.errors import InputError, suggestion
from crs_assets.evaluation.estimates import POWER
from crs_assets.evaluation.responses import rankings
from crs_assets.evaluation.run_scores import FAMILY
from crs_assets.evaluation.standings import pools_by_priority
from crs_assets.evaluation.table_metrics import metric_named, table_metrics
from crs_assets.evaluation.verdicts import TEST, Verdicts
from crs_assets.library.finished import (
    FinishedRun,
    cases_of,
    column_named,
    finished_runs,
    open_ranked,
    results_of,
    run_scores,
    unit_of,
)
from crs_assets.study.components.assets import CATALOG
from crs_assets.study.components.queries import Example

_TITLES_SHOWN = 3


class Comparison(Printable, dict[str, Any]):
    """The test of a difference between two runs: a dictionary that prints as `crs compare` does."""

    def print(self, out: Console) -> None:
        out.print("\n".join(_lines(self)).format(**self))
        out.print(f"\n{self['verdict']}")
        for warning in self["warnings"]:
            out.print(f"! {warning}", style="yellow")
        if self["cases"]:
            _print_cases(out, self["cases"])
        if self["notice"]:
            out.print(f"\n{self['notice']}", style="yellow")

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(repr(self))  # IPython would list it as any dictionary.


@dataclass(frozen=True)
class ComparisonRequest:
    """Two runs to compare, as a user names them, with the metric and the cases to use."""

    study: str
    a: str
    b: str
    pool: str | None
    metric: str | None
    scoring: str | None
    other: str | None
    n_shown: int
    slice_name: str | None = None

    def result(self) -> Comparison:
        builder = open_ranked(self.study, needs_a_run=False)
        if self._names_pipelines(builder):
            return Comparison(self._of_pipelines(builder))
        other = open_ranked(self.other) if self.other else builder
        _require_same_cases(*(cases_of(each, self.slice_name) for each in (builder, other)))
        written = self.metric or builder.study.main_metric
        (metric,) = {column_named(written, each) for each in (builder, other)}
        if not self.scoring and (ours := builder.study.scoring) != (theirs := other.study.scoring):
            raise InputError(
                f"One study has {ours} scoring, and the other {theirs}. Choose one with --scoring."
            )
        scoring = self.scoring or builder.study.scoring
        return Comparison(self._result(*self._runs(builder, other), metric, scoring))

    def _names_pipelines(self, builder: Builder) -> bool:
        """Whether A and B are pipelines. A key that a model has too needs a metric of pipelines."""
        study, names = ConversationStudy.of(builder.study), {self.a, self.b}
        if study.own_tasks or names & study.pipelines.keys() - study.models.keys():
            return True
        known = table_metrics(study)
        name = self.metric and metric_named(self.metric, list(known))
        return bool(name and known[name].of_pipelines)

    def _of_pipelines(self, builder: Builder) -> dict[str, Any]:
        study, tasks = builder.study, builder.study.own_tasks
        given = {"--pool": self.pool, "--scoring": self.scoring}
        given |= {} if tasks else {"--slice": self.slice_name}
        for option in (key for key, value in (given | {"--b-from": self.other}).items() if value):
            raise InputError(f"{option} is for runs, and not for pipelines. Leave it out.")
        known = {name: m for name, m in table_metrics(study).items() if m.of_pipelines}
        usual = "simulation.success_rate" if study.simulation else "replies.bleu_4"
        usual, systems = (tasks.metrics[0], tasks.systems) if tasks else (usual, study.pipelines)
        if not (name := metric_named(self.metric or usual, list(known))):
            hint = suggestion(str(self.metric), known)
            raise InputError(f"--metric: '{self.metric}' is no metric of pipelines. {hint}")
        values = known[name].values(results_of(builder, self.slice_name, None))
        for key in (key for key in (self.a, self.b) if (key,) not in values.means):
            if key not in systems:
                kind = tasks.dimension if tasks else "pipeline"
                raise InputError(f"'{key}' is no {kind}. {suggestion(key, systems)}")
            raise InputError(f"'{key}' has no up-to-date value of {name}. Run the study first.")
        if not values.verdicts:
            raise InputError(f"--metric: {name} has no test. `crs table` shows its values.")
        if self.a == self.b:
            raise InputError("Name two different pipelines.")
        if not (found := values.verdicts.compare((self.a,), (self.b,))):
            raise InputError(
                f"{name} does not mean the same for these two, so there is no fair test. Choose "
                f"another --metric. {values.about}"
            )
        return {
            **{"a": self.a, "b": self.b, "metric": name, "scoring": None, "slice": self.slice_name},
            **{
                "lower_is_better": known[name].better == "lower",
                "unit": "task" if tasks else unit_of(cases_of(builder, None)),
            },
            **{key: value for key, value in asdict(found).items() if key != "named"},
            **{"verdict": found.verdict(self.a, self.b), "family": values.family},
            **{"cases": [], "too_short": [], "warnings": []},
            "notice": " ".join(filter(None, [values.about, study.notice])) or None,
        }

    def _runs(self, builder: Builder, other: Builder) -> tuple[FinishedRun, FinishedRun]:
        """Choose the two runs, on the pool of highest priority that both models have results on."""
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

    def _result(self, a: FinishedRun, b: FinishedRun, metric: str, scoring: str) -> dict[str, Any]:
        # With --b-from, the family has the runs of both studies.
        systems = {
            FinishedRun(builder, *run): measured
            for builder in dict.fromkeys([a.builder, b.builder])
            for run, measured in run_scores(builder, self.slice_name)
            .systems(metric, scoring, [a.pool, b.pool])
            .items()
        }
        ours, theirs, found = systems[a], systems[b], Verdicts(systems).compare(a, b)
        if not (ours and theirs and found):
            raise InputError(
                "No case of this study has that metric in both runs. Choose another --metric."
            )
        # Two studies can have a run of one name.
        names = [
            f"{run.builder.study.name}/{run}" if str(a) == str(b) else str(run) for run in (a, b)
        ]
        values = ours.values.tolist(), theirs.values.tolist()
        notices = [*a.builder.study.notices, *b.builder.study.notices]
        return {
            **{"a": names[0], "b": names[1], "metric": metric, "scoring": scoring},
            **{"slice": self.slice_name, "lower_is_better": ours.lower_is_better},
            "unit": unit_of(cases_of(a.builder, self.slice_name)),
            **{name: value for name, value in asdict(found).items() if name != "named"},
            "verdict": found.verdict(*names),
            "cases": self._that_differ_most(a, b, scoring, *values),
            "too_short": [str(run) for run, own in ((a, ours), (b, theirs)) if own.is_too_short],
            "warnings": [
                f"{run}: {problem}." for run in (a, b) for problem in run.reading_problems
            ],
            "notice": " ".join(dict.fromkeys(notices)) or None,
        }

    def _that_differ_most(
        self, a: FinishedRun, b: FinishedRun, scoring: str, ours: list[float], theirs: list[float]
    ) -> list[dict[str, Any]]:
        """List the cases in which A leads by the most, and then those in which B does."""
        catalog, cases = a.builder.get(CATALOG), cases_of(a.builder, self.slice_name)
        gaps = np.nan_to_num(np.subtract(ours, theirs))
        ends = (
            np.argsort(-each, kind="stable")[: min(self.n_shown, (each > 0).sum())]
            for each in (gaps, -gaps)
        )
        lists = [run.rows(rankings, scoring, self.slice_name)["titles"] for run in (a, b)]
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


def _require_same_cases(ours: Sequence[Example], theirs: Sequence[Example]) -> None:
    if (ours[0].turn is None) != (theirs[0].turn is None):
        raise InputError("Runs under different protocols cannot be compared.")
    if [(c.name, sorted(c.targets)) for c in ours] != [(c.name, sorted(c.targets)) for c in theirs]:
        raise InputError(
            f"Runs over different cases cannot be compared: {len(ours)} and {len(theirs)} cases, "
            "or other targets. Give both studies the same `dataset`, `limit` and `sample`."
        )


def _lines(result: dict[str, Any]) -> Iterator[str]:
    """The figures of a comparison, as templates for its fields."""
    scope = " in the slice {slice}" if result["slice"] else ""
    scoring = " {scoring} scoring," if result["scoring"] else ""
    yield "{metric}," + scoring + " over {n_cases} cases of {n_dialogues} {unit}s" + scope + "\n"
    for side in "ab":
        seeds = f", the mean of {n} seeds" if (n := result[f"n_seeds_{side}"]) > 1 else ""
        yield f"  {side.upper()}  {result[f'mean_{side}']:.4f}  {{{side}}}{seeds}"
    interval = "" if result["low"] is None else ", 95% interval {low:+.4f} to {high:+.4f}"
    yield "\nDifference  {difference:+.4f}" + interval
    yield "Cases       A wins {wins}, ties {ties}, loses {losses}"
    if result["p_value"] is None:
        return
    over = "{unit}s and seeds" if max(result["n_seeds_a"], result["n_seeds_b"]) > 1 else "{unit}s"
    yield f"p-value     {{p_value:.3g}} ({TEST} over {over})"
    family = "{family}" if "family" in result else FAMILY
    yield f"Corrected   {{p_holm:.3g}} (Holm's method, for {family}: {{n_tests}})"
    if result["detectable"] is None:
        yield "Detectable  none, with so few {unit}s or seeds"
    else:
        meaning = f"a true lead that is shown at least {POWER:.0%} of the time"
        yield f"Detectable  {{detectable:.4f}} ({meaning})"


def _print_cases(out: Console, rows: list[dict[str, Any]]) -> None:
    def listed(titles: list[str]) -> str:
        shown = "; ".join(titles[:_TITLES_SHOWN]) + "; …" * (len(titles) > _TITLES_SHOWN)
        return printable(shown)

    table = plain_table("case", "dialogue", "A", "B", "targets", "A's list", "B's list")
    for row in rows:
        lists = (listed(row[name]) for name in ("targets", "a_titles", "b_titles"))
        scores = f"{row['a']:.2f}", f"{row['b']:.2f}"
        table.add_row(str(row["case_index"]), listed([row["dialogue_id"]]), *scores, *lists)
    out.print("\nThe cases that differ most")
    out.print(table)
