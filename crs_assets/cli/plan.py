"""`crs plan`."""

import json
from dataclasses import asdict

from rich.console import Console
from rich.progress import track

from crs_assets.cli.finished import build_parts
from crs_assets.cli.printing import console, plain_table
from crs_assets.defs.assets.cases import requests, reworder_of
from crs_assets.defs.assets.graph import builder_of
from crs_assets.defs.planning import PlannedCell, cells_to_run, estimates, groundwork_of, obstacles
from crs_assets.defs.selection import Selection
from crs_assets.engine.builder import Builder
from crs_assets.errors import InputError
from crs_assets.llm.asking import Estimate
from crs_assets.llm.budget import Budget, dollars
from crs_assets.storage.home import Home
from crs_assets.storage.store import WHOLE
from crs_assets.study.loading import load_study
from crs_assets.study.study import temperature_key

_HEADINGS = ("calls", "stored", "tokens in", "tokens out", "cost")


def plan_command(reference: str, selection: Selection, style: str) -> int:
    builder, log = builder_of(load_study(reference), Home.from_environment()), console(stderr=True)
    wanted = selection.wanted(builder.graph)
    if reworder_of(builder.study) and not builder.fresh(requests, WHOLE):
        raise InputError(
            "The prompts depend on the reworded requests, and a plan calls no model. Make those "
            f"first, at one call each and within `budget`: crs run {reference} --select requests"
        )
    live = {ref: cell for ref, cell in cells_to_run(builder, wanted).items() if cell.is_live}
    for cell in live.values():
        cell.live_model(builder.machine).check_price()
    if status := build_parts(builder, groundwork_of(builder, live)):
        return status
    cells = cells_to_run(builder, wanted)
    shown = {"console": log, "transient": True, "disable": not log.is_terminal}
    planned = list(track(estimates(builder, cells), "counting tokens", len(cells), **shown))  # type: ignore[arg-type]
    if style == "json":
        print(json.dumps([_as_row(each) for each in planned]))
    else:
        _print_plan(console(), builder, planned)
    for warning in (*_too_long(planned), *obstacles(builder, cells.values())):
        (log if style == "json" else console()).print(f"! {warning}", style="yellow")
    return 0


def _print_plan(out: Console, builder: Builder, planned: list[PlannedCell]) -> None:
    live = [each for each in planned if each.cell.is_live]
    total = Estimate.total([each.estimate for each in live])
    if live:
        table = plain_table()
        for heading in ("model", "cell", *_HEADINGS):
            table.add_column(
                heading, justify="right" if heading in _HEADINGS else "left", overflow="fold"
            )
        for each in live:
            table.add_row(each.cell.model_key, _where(each), *_figures(each.estimate))
        table.add_section()
        table.add_row("total", "", *_figures(total))
        out.print(table)
        out.print(
            "Stored calls are in the ledger already. Each other is counted at its longest answer."
        )
    else:
        out.print("No calls are needed.")
    if untrained := [
        key for key in builder.study.adapters_in_use if any(each.awaits == key for each in live)
    ]:
        out.print(f"The run first makes these adapters: {', '.join(untrained)}.")
    if free := [each.cell.model_key for each in planned if not each.cell.is_live]:
        out.print(f"{len(free)} cells need no model: those of {', '.join(dict.fromkeys(free))}.")
    budget = Budget(builder.home, builder.study.name, builder.study.budget)
    if budget.cap is not None:
        may_stop = budget.spent + (total.cost or 0) > budget.cap
        ending = " The run may reach the budget and stop." if may_stop else ""
        out.print(f"This study has spent {budget.described}.{ending}")


def _figures(estimate: Estimate) -> list[str]:
    counts = (estimate.calls, estimate.stored, estimate.prompt_tokens, estimate.completion_tokens)
    return [
        *(f"{n:,}" for n in counts),
        "unknown" if estimate.cost is None else dollars(estimate.cost),
    ]


def _too_long(planned: list[PlannedCell]) -> list[str]:
    return [
        f"{each.cell.model_key} × {_where(each)}: {each.estimate.too_long:,} prompts are too long "
        "for the model's context. Use a smaller pool, or take this one out."
        for each in planned
        if each.estimate.too_long
    ]


def _where(planned: PlannedCell) -> str:
    repeats = planned.cell.repeats
    return (
        f"temperature {temperature_key(repeats.temperature)}" if repeats else planned.cell.pool_key
    )


def _as_row(planned: PlannedCell) -> dict[str, object]:
    cell = planned.cell
    temperature = cell.repeats.temperature if cell.repeats else None
    keys = {"model": cell.model_key, "pool": cell.pool_key, "temperature": temperature}
    return {**keys, **asdict(planned.estimate)}
