"""Keeping a home in step with a study's file: what it stores, and what the warehouse shows."""

from typing import cast

from crs_assets.conversation.chat.transcript import declare_chat
from crs_assets.core.builder import Builder
from crs_assets.core.readers.files import parquet_columns
from crs_assets.core.step import Step
from crs_assets.core.storage import warehouse
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.store import WHOLE, Part
from crs_assets.core.storage.views import declare_table, declared_views
from crs_assets.errors import InputError
from crs_assets.llm.ledger import declare_ledger


def prune(builder: Builder) -> None:
    """Remove the parts that are damaged, and the cheap ones that the study no longer has."""
    if builder.home.is_read_only:
        raise InputError(
            f"{builder.home.root} is read-only, so nothing can be made there. Copy it, and set "
            "CRS_HOME to the copy."
        )
    declared_views(builder.home)  # Refuses a home that is too new, before anything is removed.
    _drop_damaged(builder)
    graph, cases = builder.graph, builder.graph.step("cases")
    # A stale cell keeps its rows until it runs again, and would stand beside the other protocol's.
    is_other_protocol = _has_cases_of_the_other_protocol(builder)
    for step in reversed(graph.all_steps):
        if not step.outlives_its_entry:
            is_void = is_other_protocol and cases in {step, *graph.ancestors(step)}
            builder.store(step).keep_only([] if is_void else _worth_keeping(builder, step))


def publish(builder: Builder) -> list[str]:
    """Make the warehouse show the study's tables. Returns notes for the user."""
    declared_views(builder.home)  # Refuses a home that is too new, before anything is written.
    graph = builder.graph
    for step in graph.all_steps:
        guests = [cast(Table, graph.format(guest)) for guest in graph.guests_of(step)]
        is_shown = graph.parts(step) or guests or builder.store(step).folder.exists()
        if is_shown and isinstance(table := graph.format(step), Table):
            declare_table(builder.home, builder.study.name, table, builder.study.notice, guests)
    declare_ledger(builder.home)
    if builder.home.chats.exists():
        declare_chat(builder.home)
    return warehouse.publish(builder.home)


def refresh_cells(builder: Builder) -> None:
    """Renew the table `cells` if it exists, also in a run that does not make the report."""
    cells = builder.graph.step("cells")
    if builder.store(cells).stamp(WHOLE) and not builder.fresh(cells, WHOLE):
        builder.materialize(cells, WHOLE)


def _worth_keeping(builder: Builder, step: Step) -> list[Part]:
    """List an asset's parts to keep: all but the stale ones that only `--select` would remake."""
    is_made, store = step.partitioning.is_made_by_default, builder.store(step)
    return [
        part
        for part in builder.graph.parts(step)
        if is_made(builder.study, part) or not store.stamp(part) or builder.fresh(step, part)
    ]


def _drop_damaged(builder: Builder) -> None:
    for step, part in builder.graph.nodes():
        if builder.store(step).drop_if_damaged(part):
            builder.forget()


def _has_cases_of_the_other_protocol(builder: Builder) -> bool:
    store = builder.store(builder.graph.step("cases"))
    if not store.stamp(WHOLE):
        return False
    turns = parquet_columns(store.path(WHOLE, ".parquet"), optional=["turn"])
    has_turns = turns.width > 0 and not turns["turn"].has_nulls()
    return bool(has_turns != builder.study.is_by_turn)
