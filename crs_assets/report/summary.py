"""The summary that `crs run` prints at its end. A subject adds to it with `SummaryLines`."""

import shlex
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl
from rich.console import Console

from crs_assets.core.builder import Builder
from crs_assets.core.checks import Finding
from crs_assets.core.part_inputs import rows_of
from crs_assets.core.printing import plain_table
from crs_assets.core.storage.views import as_typed
from crs_assets.evaluation.audit import WEAK_POINTS, first_few
from crs_assets.evaluation.cells import cells
from crs_assets.evaluation.leaderboard import leaderboard
from crs_assets.evaluation.paper_table import metric_heading, number_cell, starred_cell
from crs_assets.evaluation.significance import about_stars, significance
from crs_assets.evaluation.stability import stability
from crs_assets.evaluation.standings import LEADERBOARD
from crs_assets.evaluation.topic import Printer, SummaryLines, grid
from crs_assets.llm.budget import Budget
from crs_assets.llm.hosted.batch_collection import about_open_batches
from crs_assets.recommenders.training import baseline_fits
from crs_assets.study.components.component import split_seed
from crs_assets.study.subjects import defined_by_subjects


def print_results(out: Console, builder: Builder) -> pl.DataFrame:
    """Print the up-to-date results, and return the leaderboard's rows under the main scoring."""
    if (runs := builder.get(rows_of(leaderboard))).is_empty():
        _print_all(out, builder, (lines.results for lines in _of_subjects()))
        return runs
    if prints_recalls := bool(builder.study.evaluation.summary_recalls):
        runs = builder.get(LEADERBOARD)  # It takes longer, but blanks the cut-offs out of reach.
    runs, tests = runs.filter(scoring=builder.study.scoring), builder.gather(significance)
    stars = tests.select("model", "pool", "is_better")
    rows = runs.join(stars, on=["model", "pool"], how="left", maintain_order="left")
    (_print_recalls if prints_recalls else _print_main_metric)(out, builder, rows)
    if tests.height:
        out.print(about_stars(tests))
    _print_all(out, builder, (lines.below_leaderboard for lines in _of_subjects()))
    _print_seeds(out, builder, runs)
    _print_all(out, builder, (lines.results for lines in _of_subjects()))
    return runs


def print_short_summary(
    out: Console, builder: Builder, reference: str, findings: dict[str, Finding], report: Path
) -> None:
    """Print a summary of one screen, for a run whose HTML report has the details."""
    runs, repeats = print_results(out, builder), _stability_rows(builder)
    if builder.study.has_cases:
        out.print(builder.study.evaluation.metric_wording.in_summary)
    for (model,), rows in repeats.group_by("model", maintain_order=True):
        steps = (f"{d:.2f} at {t:g}" for t, d in rows["temperature", "jaccard_distance"].rows())
        out.print(
            f"Repeats of {model} differ by {', '.join(steps)} (Jaccard distance, by temperature)."
        )
    if builder.study.notice:
        out.print(builder.study.notice, style="yellow")
    _print_failures_and_spending(out, builder, runs, repeats)
    failed = {name: finding for name, finding in findings.items() if not finding.passed}
    _print_findings(out, {k: v for k, v in failed.items() if k not in WEAK_POINTS})
    content = "every case, the figures and the audit" if builder.study.has_cases else "the details"
    out.print(f"The report has {content}:\n  {report}", soft_wrap=True)
    out.print(f"Try next: {'; '.join(_other_commands(builder, reference))}")


def print_summary(
    out: Console, builder: Builder, reference: str, findings: dict[str, Finding]
) -> None:
    """Print a run's results, spending, checks and audit, and the commands to try next."""
    runs, repeats = print_results(out, builder), _stability_rows(builder)
    if repeats.height:
        out.print(
            f"\nJaccard distance between trials by temperature ({repeats['n_cases'][0]} cases)"
        )
        rounded = pl.col("jaccard_distance").cast(pl.Decimal(scale=4)).cast(pl.String)
        distances = repeats.select("model", "temperature", shown=rounded)
        out.print(grid(distances.with_columns(column=pl.col("temperature").cast(pl.String))))
        out.print("Lists are cut to the pool, and two empty ones count as agreeing.")
    has_results = runs.height or repeats.height or not builder.study.has_cases
    if builder.study.notice and has_results:
        out.print(f"\n{builder.study.notice}", style="yellow")
    _print_training(out, builder)
    _print_failures_and_spending(out, builder, runs, repeats)
    _print_all(out, builder, (lines.details for lines in _of_subjects()))
    _print_skipped(out, builder.gather(cells).filter(status="skipped"))
    _print_findings(out, {k: v for k, v in findings.items() if k not in WEAK_POINTS})
    _print_audit(out, {k: v for k, v in findings.items() if k in WEAK_POINTS})
    if has_results:
        _print_next_steps(out, builder, reference)


@cache
def _of_subjects() -> list[SummaryLines]:
    return defined_by_subjects(SummaryLines)


def _print_all(out: Console, builder: Builder, printers: Iterable[Printer | None]) -> None:
    for printer in filter(None, printers):
        printer(out, builder)


def _stability_rows(builder: Builder) -> pl.DataFrame:
    return builder.gather(stability).filter(scoring=builder.study.scoring)


def _print_main_metric(out: Console, builder: Builder, runs: pl.DataFrame) -> None:
    study, main = builder.study, builder.study.main_metric
    shown = pl.Series([starred_cell(main)(row).ljust(7) for row in runs.to_dicts()])
    rows = runs.with_columns(shown=shown, column="pool")
    rows = rows.sort(-pl.col(main).max().over("model"), maintain_order=True)
    scope = f"{runs['n_cases'][0]} cases, {study.scoring} scoring"
    out.print(f"\n{study.name}: {metric_heading(main)} by pool ({scope})")
    out.print(grid(rows, [pool for pool in study.pools if pool in rows["pool"]]))


def _print_recalls(out: Console, builder: Builder, runs: pl.DataFrame) -> None:
    study, main = builder.study, builder.study.main_metric
    scope = f"{runs['n_cases'][0]} turns of {runs['n_dialogues'][0]} dialogues"
    groups = dict(study.evaluation.summary_recalls)
    cutoffs = " / ".join(str(study.metric_columns[name].k) for name in next(iter(groups.values())))
    out.print(f"\n{study.name}: Recall@{cutoffs} ({scope}, {study.scoring} scoring)")
    table = plain_table("model", "pool", *groups, "titles")

    def written(name: str, row: dict[str, Any]) -> str:
        return (starred_cell(name, decimals=3) if name == main else number_cell(name, 3))(row)

    for row in runs.sort(main, descending=True, nulls_last=True, maintain_order=True).to_dicts():
        recalls = (" / ".join(written(name, row) for name in names) for names in groups.values())
        table.add_row(row["model"], row["pool"], *recalls, number_cell("mean_length", 0)(row))
    out.print(table)


def _print_seeds(out: Console, builder: Builder, runs: pl.DataFrame) -> None:
    name = builder.study.main_metric
    for row in runs.filter(pl.col("n_seeds") > 1).drop_nulls(name).to_dicts():
        out.print(
            f"{row['model']} × {row['pool']} is the mean of {row['n_seeds']} seeds: "
            f"{metric_heading(name)} {row[name]:.4f} ± {row[f'{name}_sd']:.4f} (sd)."
        )


def _print_training(out: Console, builder: Builder) -> None:
    counts = dict(builder.gather(baseline_fits)["baseline", "n_dialogues"].rows())
    for count_dialogues in filter(None, (lines.training_dialogues for lines in _of_subjects())):
        counts |= count_dialogues(builder)
    names: dict[int, dict[str, None]] = {}
    for name, count in counts.items():
        names.setdefault(count, {})[split_seed(name)[0]] = None
    if names:
        unit = "dialogues or users" if builder.study.dataset.has_own_rows else "dialogues"
        groups = (f"{count:,} for {', '.join(keys)}" for count, keys in names.items())
        out.print(f"\nTraining {unit} learnt from: {'; '.join(groups)}.")


def _print_failures_and_spending(out: Console, builder: Builder, *tables: pl.DataFrame) -> None:
    if n_failed := sum(int(table["n_failed"].sum()) for table in tables):
        out.print(
            f"\n{n_failed} failed calls count as misses, as `max_failed` allows.", style="yellow"
        )
    budget = Budget(builder.home, builder.study.name, builder.study.budget)
    if budget.spent:
        out.print(f"\nThis study has spent {budget.described}.")
    if batches := about_open_batches(builder.home, builder.study.name):
        out.print(batches, style="yellow")


def _print_skipped(out: Console, table: pl.DataFrame) -> None:
    if reasons := table["reason"].drop_nulls().value_counts().sort("reason").rows():
        out.print("\nSkipped cells")
    for reason, count in reasons:
        out.print(f"  {count}: {reason}")


def _print_findings(out: Console, findings: dict[str, Finding]) -> None:
    if findings:
        out.print("\nChecks")
    for name, finding in findings.items():
        named = first_few(finding.offenders)
        line = f"  {'✓' if finding.passed else '!'} {name}: {finding.summary} {named}"
        out.print(line.rstrip(), style=None if finding.passed else "yellow")


def _print_audit(out: Console, findings: dict[str, Finding]) -> None:
    found = {name: finding for name, finding in findings.items() if not finding.passed}
    if findings:
        out.print(f"\nAudit: {len(found)} of {len(findings)} known weak points apply")
    for name, finding in found.items():
        out.print(f"  ! {name}: {finding.summary}", style="yellow")


def _print_next_steps(out: Console, builder: Builder, reference: str) -> None:
    name = builder.study.name
    out.print(f"\nTables and figures: {builder.home.reports / name}")
    out.print(f"Warehouse:          {builder.home.warehouse}")
    out.print("\nTry next")
    columns = f"model, pool, scoring, {builder.study.main_metric}, hit_10"
    if builder.study.has_cases:
        schema = as_typed(name).replace('"', '\\"')  # The shell must pass its quotes on.
        out.print(f'  crs sql "SELECT {columns} FROM {schema}.leaderboard"')
    out.print(f"  crs report {shlex.quote(reference)}")
    for command in _other_commands(builder, reference):
        out.print(f"  {command}")


def _other_commands(builder: Builder, reference: str) -> Iterator[str]:
    yield f"crs ui {shlex.quote(reference)}"
    for commands_for in filter(None, (lines.next_commands for lines in _of_subjects())):
        yield from (f"crs {name} {shlex.quote(reference)}" for name in commands_for(builder.study))
    if builder.study.name == "demo":
        yield "crs run paper"
