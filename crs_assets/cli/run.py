"""`crs run`."""

import traceback
from collections import defaultdict

from rich.console import Console

from crs_assets.cli.printing import console
from crs_assets.cli.summary import print_summary
from crs_assets.cli.watcher import ShellWatcher
from crs_assets.defs.running import run_study
from crs_assets.engine.lab import Lab
from crs_assets.engine.selection import Selection
from crs_assets.errors import CrsError
from crs_assets.storage.home import Home
from crs_assets.study.loading import load_study


def run_command(reference: str, selection: Selection) -> int:
    lab = Lab(load_study(reference), Home.from_environment())
    log = console(stderr=True)
    watcher = ShellWatcher(log)
    with watcher.bar:
        outcome = run_study(lab, selection, watcher)
    if watcher.built:
        counts = [name if n == 1 else f"{name} ({n})" for name, n in watcher.built.items()]
        log.print(f"Materialised: {', '.join(counts)}.")
    elif outcome.succeeded:
        log.print("Everything is up to date.")
    print_summary(console(), lab, reference, outcome)
    for message in (*outcome.notes, *outcome.crashes):
        log.print(message)
    _print_errors(log, watcher.errors)
    statuses = [getattr(error, "exit_status", 1) for error in watcher.errors.values()]
    return max(statuses, default=0 if outcome.succeeded else 1)


def _print_errors(log: Console, errors: dict[str, Exception]) -> None:
    """Each message once, however many parts it struck."""
    struck: dict[str, list[str]] = defaultdict(list)
    for label, error in errors.items():
        is_expected = isinstance(error, CrsError)
        struck[str(error) if is_expected else "".join(traceback.format_exception(error))] += [label]
    for message, (first, *others) in struck.items():
        where = f"{first} and {len(others)} more" if others else first
        log.print(f"Error in {where}: {message}", style="red")
