"""What the commands that read results share."""

from collections.abc import Iterator

from crs_assets.cli.printing import console
from crs_assets.defs.assets.evaluate import leaderboard
from crs_assets.defs.assets.graph import steps_of
from crs_assets.engine.lab import Lab
from crs_assets.engine.selection import with_inputs
from crs_assets.engine.step import Ref, Step
from crs_assets.errors import InputError
from crs_assets.storage.home import Home
from crs_assets.storage.store import Part
from crs_assets.storage.views import declared_views
from crs_assets.study.loading import load_study


def open_finished(reference: str) -> Lab:
    lab = Lab(load_study(reference), Home.from_environment())
    declared_views(lab.home)  # Or a later release's results would only seem stale.
    if not any(finished_runs(lab)):
        raise InputError(
            f"'{lab.study.name}' has no results that are up to date in {lab.home.root}. "
            f"Start with `crs run {reference}`, or set CRS_HOME."
        )
    return lab


def finished_runs(lab: Lab) -> Iterator[Part]:
    for part in leaderboard.axis.parts(lab.study):
        if (stamp := lab.fresh(leaderboard, part)) and not stamp.skipped:
            yield part


def refresh(lab: Lab) -> int:
    """Renews what spans cells, from those that are up to date. No model is asked."""
    return build_whole(lab, *(step for step in steps_of(lab.study) if step.stage == "report"))


def build_whole(lab: Lab, *steps: Step) -> int:
    return build_parts(lab, [(step, part) for step in steps for part in step.axis.parts(lab.study)])


def build_parts(lab: Lab, parts: list[Ref]) -> int:
    """With all that they need, and with progress. Returns the exit status."""
    from crs_assets.cli.run import report_problems
    from crs_assets.cli.watcher import ShellWatcher
    from crs_assets.defs.running import build

    watcher = ShellWatcher(log := console(stderr=True))
    with watcher.bar:
        outcome = build(lab, with_inputs(lab.study, parts), watcher)
    return report_problems(log, outcome, watcher)
