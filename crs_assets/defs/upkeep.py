"""Keeping a home in step with a study's file: what it stores, and what the warehouse shows."""

from crs_assets.engine.builder import Builder
from crs_assets.readers.files import parquet_columns
from crs_assets.storage import warehouse
from crs_assets.storage.formats import Table
from crs_assets.storage.store import WHOLE
from crs_assets.storage.tables.ledger import declare_ledger
from crs_assets.storage.views import declare_table, declared_views


def prune(builder: Builder) -> None:
    """Remove the stored parts that the study no longer has, except those that are dear."""
    declared_views(builder.home)  # Refuses a home that is too new, before anything is removed.
    graph, cases = builder.graph, builder.graph.step("cases")
    # A stale cell keeps its rows until it runs again, and would stand beside the other protocol's.
    is_other_protocol = _has_cases_of_the_other_protocol(builder)
    for step in reversed(graph.all_steps):
        if not step.outlives_its_entry:
            is_void = is_other_protocol and cases in {step, *graph.ancestors(step)}
            builder.store(step).keep_only([] if is_void else graph.parts(step))


def publish(builder: Builder) -> list[str]:
    """Make the warehouse show the study's tables. Returns notes for the user."""
    declared_views(builder.home)  # Refuses a home that is too new, before anything is written.
    for step in builder.graph.steps:
        if isinstance(table := builder.graph.format(step), Table):
            declare_table(builder.home, builder.study.name, table, builder.study.notice)
    declare_ledger(builder.home)
    return warehouse.publish(builder.home)


def refresh_cells(builder: Builder) -> None:
    """Keep the table `cells` true once it exists, also in runs that do not reach the report."""
    cells = builder.graph.step("cells")
    if builder.store(cells).stamp(WHOLE):
        builder.materialize(cells, WHOLE)


def _has_cases_of_the_other_protocol(builder: Builder) -> bool:
    store = builder.store(builder.graph.step("cases"))
    if not store.stamp(WHOLE):
        return False
    turns = parquet_columns(store.path(WHOLE, ".parquet"), optional=["turn"])
    return (turns.width > 0 and not turns["turn"].has_nulls()) != builder.study.is_by_turn
