"""Which of the steps' inputs Dagster is told of."""

from crs_assets.defs.assets.graph import graph_of
from crs_assets.engine.step import Step
from crs_assets.study.study import Study

Parents = dict[Step, set[Step]]


def edges_of(
    study: Study, steps: list[Step], shell_runs: set[Step] | None
) -> dict[Step, list[Step]]:
    """A run from the shell has only some steps, so only a path through those implies an edge.

    It names no partition, so Dagster cannot follow an edge between two kinds of them.
    """
    graph = graph_of(study)
    parents = {step: graph.parents(step) - set() for step in steps}
    for step in steps:  # Whoever may have to fit something waits for its inputs too.
        parents[step] |= {a for p in parents[step] if is_fitted_for(step, p) for a in parents[p]}
    if shell_runs is not None:
        parents = {s: {p for p in parents[s] if not differ_in_partitions(s, p)} for s in steps}
    paths = {s: parents[s] if shell_runs is None else parents[s] & shell_runs for s in steps}
    implied = {step: _behind(step, paths) for step in steps}
    if shell_runs is not None:  # Of the edges that leave the run, the usual few are enough.
        implied = {s: implied[s] | (_behind(s, parents) - shell_runs) for s in steps}
    return {step: sorted(parents[step] - implied[step], key=repr) for step in steps}


def is_fitted_for(step: Step, parent: Step) -> bool:
    """Whether the parent is a baseline or an adapter, which the step makes if it is missing."""
    is_fitted = (
        parent.partitioning.job
        and not parent.partitioning.has_cells
        and parent.partitioning is not step.partitioning
    )
    return bool(is_fitted) and step.stage != "report"


def differ_in_partitions(step: Step, parent: Step) -> bool:
    return bool(
        step.partitioning.job
        and parent.partitioning.job
        and step.partitioning is not parent.partitioning
    )


def _behind(step: Step, parents: Parents) -> set[Step]:
    """Ancestors of the step's parents. An edge from these would only clutter the graph.

    A path through a baseline or an adapter does not count, since the jobs of cells leave those out.
    """
    kept = [
        parent
        for parent in parents[step]
        if parent.partitioning.has_cells or not parent.partitioning.job
    ]
    return {a for parent in kept for a in parents[parent] | _behind(parent, parents)}
