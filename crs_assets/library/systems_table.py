"""The table of systems by studies and metrics, which `crs table` prints."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import polars as pl

from crs_assets.conversation.study import ConversationStudy
from crs_assets.core.builder import Builder
from crs_assets.core.step import Node
from crs_assets.core.storage.store import Part
from crs_assets.errors import InputError, suggestion
from crs_assets.evaluation.leaderboard import leaderboard
from crs_assets.evaluation.paper_table import PaperTable
from crs_assets.evaluation.quoted import Quote
from crs_assets.evaluation.study import EvaluationStudy
from crs_assets.evaluation.table_metrics import (
    TableMetric,
    Values,
    metric_named,
    table_metrics,
)
from crs_assets.library.finished import (
    FinishedRun,
    cases_of,
    finished_runs,
    open_all,
    results_of,
    run_scores,
    shared_sentences,
    size_of,
)
from crs_assets.report.bibliography import bibtex, cited_by, finished_results
from crs_assets.report.labels import Labels
from crs_assets.report.systems_table import MetricOfStudy, System, systems_table
from crs_assets.report.typesetting import as_latex, as_text, typeset


@dataclass(frozen=True, repr=False)
class SystemsTable:
    """The main table of a paper, which can be written as text, Markdown, LaTeX or CSV."""

    _table: PaperTable
    _notes: Sequence[str]
    _bibtex: Callable[[], str]

    @property
    def frame(self) -> pl.DataFrame:
        """The unrounded values."""
        return self._table.data

    def text(self) -> str:
        """Write the table for a terminal."""
        caption = self._table.caption.replace("is bold, and", "is in brackets, and", 1)
        return as_text(replace(self._table, caption=caption))

    def markdown(self) -> str:
        """Write the table and its caption as Markdown."""
        return typeset("systems", self._table, [])[".md"].decode()

    def latex(self, one_column: bool = False) -> str:
        """Write a table that spans the page, or else one that fits one of two columns."""
        return as_latex("systems", self._table, self._table.caption, one_column)

    def csv(self) -> str:
        """Write the values with a column for the notes, which the other forms have in a caption."""
        return typeset("systems", self._table, self._notes)[".csv"].decode()

    def bibtex(self) -> str:
        """Write the BibTeX of the data and the methods that the rows were made from."""
        return self._bibtex()

    __repr__ = text
    _repr_markdown_ = markdown


@dataclass(frozen=True)
class TableRequest:
    """The studies, metrics and systems that a table is to show, as a user names them."""

    studies: Sequence[str]
    metrics: Sequence[str]
    models: Sequence[str]
    pools: Sequence[str]
    baseline: str | None
    scoring: str | None
    slice_name: str | None
    decimals: int

    def table(self) -> SystemsTable:
        for name in self._named if self.slice_name else ():
            if not self._known[name].has_slices:
                raise InputError(f"--slice: {name} is measured only over all cases.")
        for option, given in {"--pool": self.pools, "--scoring": self.scoring}.items():
            if given and not self._shows_runs:
                raise InputError(f"{option} is for runs, and these metrics are of pipelines.")
        columns = [
            self._column(builder, name)
            for builder in self._builders
            for name in self._named or builder.study.evaluation.usual_metrics
        ]
        about = {
            study: [c.values.about for c in columns if c.study == study and c.values.about]
            for study in map(_label_of, self._builders)
        }
        scope = [*self._scope, *shared_sentences(about)]
        table = systems_table(self._systems, columns, scope, self._notes)
        return SystemsTable(table, self._notes, self._bibtex)

    def _bibtex(self) -> str:
        entries = (cited_by(builder, self._results_shown(builder)) for builder in self._builders)
        return bibtex(chain(*entries), (key for row in self._systems for key in row.cites))

    def _results_shown(self, builder: Builder) -> list[Node]:
        """List the parts of one study that hold the results of the table's rows."""
        runs = [(leaderboard, run.part) for run in self._runs if run.builder is builder]
        pipelines = {key for key in self._pipelines if self._row_of_pipeline(key) in self._systems}
        others = finished_results(builder) if pipelines else []
        talks = [
            (s, part) for s, part in others if not s.partitioning.has_cells and pipelines & {*part}
        ]
        return [*runs, *talks]

    @cached_property
    def _builders(self) -> list[Builder]:
        return open_all(self.studies, needs_a_run=not self.metrics)

    @cached_property
    def _models(self) -> list[str]:
        """The chosen rows, with a sweep's variants in place of its key."""
        studies = [builder.study for builder in self._builders]
        chosen = []
        for name in self.models:
            keys = (key for study in studies for key in study.models_named([name]))
            chosen += [key for key in keys if any(key in s.models for s in studies)] or [name]
        return list(dict.fromkeys(chosen))

    @cached_property
    def _known(self) -> dict[str, TableMetric]:
        """The metrics of all the studies, by name."""
        return {n: m for each in self._builders for n, m in table_metrics(each.study).items()}

    @cached_property
    def _named(self) -> list[str]:
        names, tasks = [], self._builders[0].study.own_tasks
        for written in self.metrics or (tasks.metrics if tasks else ()):
            if (name := metric_named(written, list(self._known))) is None:
                hint = suggestion(written.lower().replace("@", "_"), self._known)
                raise InputError(
                    f"--metric: '{written}' is not known. {hint} A study's `metrics` and "
                    "`cutoffs` add others."
                )
            names.append(name)
        return list(dict.fromkeys(names))

    @property
    def _shows_pipelines(self) -> bool:
        return any(self._known[name].of_pipelines for name in self._named)

    @property
    def _shows_runs(self) -> bool:
        return not self._named or not all(self._known[name].of_pipelines for name in self._named)

    @cached_property
    def _runs(self) -> list[FinishedRun]:
        """The finished runs on the chosen pools, of the chosen models."""
        runs = [FinishedRun(each, *part) for each in self._builders for part in finished_runs(each)]
        runs = runs if self._shows_runs else []
        others = [*self._pipelines, *self._quotes]
        for kind, chosen, more in (("model", self._models, others), ("pool", self.pools, [])):
            known = dict.fromkeys([*(getattr(run, kind) for run in runs), *more])
            for name in (name for name in chosen if name not in known):
                raise InputError(f"--{kind}: '{name}' has no result. {suggestion(name, known)}")
            runs = [run for run in runs if not chosen or getattr(run, kind) in chosen]
        return runs

    @cached_property
    def _pipelines(self) -> list[str]:
        """The studies' pipelines, if the table has a metric for them."""
        keys = [key for b in self._builders for key in ConversationStudy.of(b.study).pipelines]
        tasks = filter(None, (builder.study.own_tasks for builder in self._builders))
        keys += [key for each in tasks for key in each.systems]
        if self._shows_pipelines and not keys:
            raise InputError("--metric: replies and simulations need a study with `pipelines`.")
        return list(dict.fromkeys(keys)) if self._shows_pipelines else []

    @cached_property
    def _quotes(self) -> dict[str, dict[Builder, Quote]]:
        """Each quoted system's results in each study. They say nothing about a slice."""
        quotes: dict[str, dict[Builder, Quote]] = {}
        for builder in [] if self.slice_name else self._builders:
            for name, quote in EvaluationStudy.of(builder.study).quotes.items():
                quotes.setdefault(name, {})[builder] = quote
        return quotes

    @cached_property
    def _labels(self) -> Labels:
        return Labels.joined([Labels(builder.study.labels) for builder in self._builders])

    def _row_of_run(self, run: FinishedRun) -> System:
        model, pool = self._labels_of_run(run)
        if self._has_several_pools:
            return System(str(run), f"{model} × {pool}" if self._has_labels else str(run))
        if model == run.model and run.model in self._pipelines:  # They share this row.
            model = self._labels.of("pipeline", run.model)
        return System(run.model, model)

    @cached_property
    def _has_several_pools(self) -> bool:
        return len({run.pool for run in self._runs}) > 1

    @cached_property
    def _has_labels(self) -> bool:
        return any(self._labels_of_run(run) != run.part for run in self._runs)

    def _labels_of_run(self, run: FinishedRun) -> tuple[str, str]:
        return self._labels.of("model", run.model), self._labels.of("pool", run.pool)

    def _row_of_pipeline(self, key: str) -> System:
        """A pipeline shares the row of a model with the same key."""
        shared = (row for row in map(self._row_of_run, self._runs) if row.key == key)
        return next(shared, System(key, self._labels.of("pipeline", key)))

    def _row_of_quote(self, name: str) -> System:
        cites = dict.fromkeys(quote.cite for quote in self._quotes[name].values())
        return System(name, name, tuple(cites))

    @cached_property
    def _systems(self) -> list[System]:
        """The rows, in the order of --model, or else quoted ones, runs and pipelines."""
        rows = [
            *((name, self._row_of_quote(name)) for name in self._quotes),
            *((run.model, self._row_of_run(run)) for run in self._runs),
            *((key, self._row_of_pipeline(key)) for key in self._pipelines),
        ]
        if self._models:
            rows = [row for chosen in self._models for row in rows if row[0] == chosen]
        return list(dict.fromkeys(system for _, system in rows))

    @cached_property
    def _baseline(self) -> System | None:
        if self.baseline is None:
            return None
        measured = {system.key: system for system in self._systems if not system.cites}
        found = {self._row_of_run(r).key for r in self._runs if self.baseline in (r.model, str(r))}
        if len(found := found or {self.baseline} & measured.keys()) == 1:
            return measured[found.pop()]
        if self.baseline in self._quotes:
            raise InputError(
                f"--baseline: '{self.baseline}' is quoted, so it has no cases to test."
            )
        hint = suggestion(self.baseline, sorted(found) or measured)
        raise InputError(f"--baseline: '{self.baseline}' is not one row of the table. {hint}")

    def _column(self, builder: Builder, name: str) -> MetricOfStudy:
        study, own = builder.study, table_metrics(builder.study)
        metric, values = own.get(name, self._known[name]), Values({})
        if name in own:
            values = metric.values(results_of(builder, self.slice_name, self.scoring))
        parts: dict[System, Part]
        if metric.of_pipelines:
            parts = {self._row_of_pipeline(key): (key,) for key in self._pipelines}
        else:
            parts = {self._row_of_run(r): r.part for r in self._runs if r.builder is builder}
        shown = set(self._systems)
        parts = {system: part for system, part in parts.items() if system in shown}
        quoted = {
            self._row_of_quote(system): value
            for system, quotes in self._quotes.items()
            for written, value in (quotes[builder].values.items() if builder in quotes else ())
            if metric_named(written, list(own)) == name
        }
        names = f"{study.name}:{name}", _label_of(builder)
        return MetricOfStudy(*names, metric, values, parts, quoted, self._baseline, self.decimals)

    @property
    def _scope(self) -> list[str]:
        sizes: dict[str, list[str]] = {}
        for builder in self._builders if self._shows_runs else ():
            study, cases = builder.study, cases_of(builder, self.slice_name)
            size = f"{len(cases):,} {study.evaluate_on} cases of {size_of(cases)}"
            scoring = self.scoring or study.scoring
            sizes.setdefault(scoring, []).append(f"{size} in {_label_of(builder)}")
        only = f", only the slice {self.slice_name}," if self.slice_name else ""
        return [
            f"{scoring.capitalize()} scoring{only} over {', and '.join(own)}."
            for scoring, own in sizes.items()
        ]

    @property
    def _notes(self) -> list[str]:
        """The table's notes: each distinct notice, and the chosen cells that lack results."""
        notes = {}
        for builder in self._builders:
            study = builder.study
            absent = [
                ":".join(part)
                for part in (run_scores(builder, None).missing if self._shows_runs else ())
                if part[0] in (self._models or study.models)
                and part[1] in (self.pools or study.pools)
            ]
            missing = [f"Missing or stale: {', '.join(absent)}."] if absent else []
            notes[_label_of(builder)] = [*study.notices, *missing]
        return shared_sentences(notes)


def _label_of(builder: Builder) -> str:
    return str(builder.study.label_of("study", builder.study.name))
