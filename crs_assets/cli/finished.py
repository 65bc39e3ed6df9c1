"""Opens a study that has results, and builds what a command that reads them still lacks."""

from collections.abc import Iterator

from crs_assets.cli.printing import console
from crs_assets.defs.assets.evaluate import leaderboard
from crs_assets.defs.assets.graph import builder_of
from crs_assets.engine.builder import Builder
from crs_assets.engine.step import Node, Step
from crs_assets.errors import InputError
from crs_assets.storage.home import Home
from crs_assets.storage.store import Part
from crs_assets.storage.views import declared_views
from crs_assets.study.loading import load_study


def open_finished(reference: str) -> Builder:
    builder = builder_of(load_study(reference), Home.from_environment())
    declared_views(builder.home)  # Or a later release's results would only seem stale.
    if not any(finished_runs(builder)):
        raise InputError(
            f"'{builder.study.name}' has no results that are up to date in {builder.home.root}. "
            f"Start with `crs run {reference}`, or set CRS_HOME."
        )
    return builder


def finished_runs(builder: Builder) -> Iterator[Part]:
    for part in builder.graph.parts(leaderboard):
        if (stamp := builder.fresh(leaderboard, part)) and not stamp.skipped:
            yield part


def refresh(builder: Builder) -> int:
    """Renew what spans cells, from those that are up to date. No model is asked."""
    return build_whole(builder, *(step for step in builder.graph.steps if step.stage == "report"))


def build_whole(builder: Builder, *steps: Step) -> int:
    return build_parts(
        builder, [(step, part) for step in steps for part in builder.graph.parts(step)]
    )


def build_parts(builder: Builder, parts: list[Node]) -> int:
    """Build these parts and all that they need, showing progress. Returns the exit status."""
    from crs_assets.cli.run import report_problems
    from crs_assets.cli.watcher import ShellWatcher
    from crs_assets.defs.running import build

    watcher = ShellWatcher(log := console(stderr=True))
    with watcher.bar:
        outcome = build(builder, builder.graph.with_inputs(parts), watcher)
    return report_problems(log, outcome, watcher)
