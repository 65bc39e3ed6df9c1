"""Writes a study's results to files: as one HTML report, or in formats for other tools."""

from collections.abc import Collection, Iterator
from itertools import starmap
from pathlib import Path

from crs_assets.catalog.items import described_items
from crs_assets.conversation.chat.transcript import dataset_files, stored_conversations
from crs_assets.core.builder import Builder
from crs_assets.core.part_inputs import Gathered
from crs_assets.core.printing import console
from crs_assets.core.readers.spreadsheets import spreadsheet_csv
from crs_assets.core.settings.fields import as_written
from crs_assets.core.storage.files import hash_of, keep_aside, write_atomically
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.holdings import is_report, sealed
from crs_assets.core.storage.store import WHOLE
from crs_assets.core.storage.versions import source_version
from crs_assets.data.steps import interactions, metadata
from crs_assets.errors import InputError
from crs_assets.evaluation.cells import cells, missing_cells
from crs_assets.evaluation.responses import rankings
from crs_assets.library.finished import finished_runs, open_builder, open_finished
from crs_assets.library.running import build_parts
from crs_assets.report.exports import trec_qrels, trec_run, write_export
from crs_assets.report.page.writing import report_page
from crs_assets.study.components.assets import CATALOG, CATALOG_TABLE, EXAMPLES, METADATA
from crs_assets.text.title_finder import FINDER


def make_report(reference: str, out: Path | None) -> Path:
    builder = open_finished(reference)
    path = out or builder.home.report_page(builder.study.name)
    if out and out.exists() and not is_report(out):
        raise InputError(
            f"--out: {out} exists and is not a report of crs. Name a new file, or remove this one."
        )
    if builder.home.is_read_only and not out:
        raise InputError(f"{builder.home.root} is read-only. Name another place with --out.")
    _refresh(builder)
    write_report(builder, path)
    return path


def _refresh(builder: Builder) -> None:
    """Renew the summaries, tables and figures from the cells that are up to date."""
    nodes = [node for node in builder.graph.nodes() if node[0].is_asset]
    build_parts(builder, [node for node in nodes if node[0].stage == "report"])


def renew_report(builder: Builder) -> Path:
    """Write the report in the home, unless it shows the present results and settings already."""
    study, path = builder.study, builder.home.report_page(builder.study.name)
    digests = [stamp and stamp.digest for stamp in starmap(builder.fresh, builder.graph.nodes())]
    state = hash_of([source_version(), repr(as_written(study)), study.notice, digests])
    if not (is_report(path) and _state_line(state) in path.read_bytes()):
        write_report(builder, path, _state_line(state))
    return path


def _state_line(state: str) -> bytes:
    return f"\n<!-- made from {state} -->".encode()


def write_report(builder: Builder, path: Path, ending: bytes = b"") -> None:
    page = sealed(report_page(builder).encode() + ending)
    if not is_report(path):
        keep_aside(path)
    write_atomically(path, page)


def export(
    reference: str, styles: Collection[str], out: Path | None, scoring: str | None
) -> list[Path]:
    only_chats = set(styles) == {"chats"}
    builder = open_builder(reference) if only_chats else open_finished(reference)
    folder = out or builder.home.data / "exports" / builder.study.name
    if builder.home.is_read_only and not out:
        raise InputError(f"{builder.home.root} is read-only. Name another place with --out.")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out: {folder} is a file. Name a folder.")
    if "chats" in styles and not any(stored_conversations(builder.home, builder.study.name)):
        raise InputError(f"There are no conversations yet. Start with `crs chat {reference}`.")
    if only_chats:
        build_parts(builder, [(interactions, WHOLE), (metadata, WHOLE)])
    else:
        _refresh(builder)
    written = dict(_files(builder, styles, scoring or builder.study.scoring))
    write_export(folder, written, styles)
    console().print(f"Wrote {len(written)} files to {folder}")
    if not only_chats and not (gaps := missing_cells(builder.gather(cells))).passed:
        console(stderr=True).print(f"{gaps.summary} They are left out.", style="yellow")
    return [folder / name for name in written]


def _files(builder: Builder, styles: Collection[str], scoring: str) -> Iterator[tuple[str, bytes]]:
    if "trec" in styles and builder.study.has_cases:
        yield from ((f"trec/{name}", text.encode()) for name, text in _trec_files(builder, scoring))
    if "chats" in styles:
        yield from ((f"chats/{name}", text.encode()) for name, text in _chat_files(builder))
    for step in builder.graph.steps if {"csv", "parquet"} & set(styles) else ():
        table = builder.graph.format(step)
        if isinstance(table, Table) and (rows := builder.gather(step)).height:
            if "csv" in styles:
                yield f"csv/{step.name}.csv", spreadsheet_csv(rows)
            if "parquet" in styles:
                yield f"parquet/{step.name}.parquet", table.encode(rows)[".parquet"]


def _chat_files(builder: Builder) -> Iterator[tuple[str, str]]:
    name, items, finder = builder.study.name, builder.get(CATALOG), builder.get(FINDER)
    described = described_items(builder.get(CATALOG_TABLE), builder.get(METADATA))
    return dataset_files(name, stored_conversations(builder.home, name), described, items, finder)


def _trec_files(builder: Builder, scoring: str) -> Iterator[tuple[str, str]]:
    cases, ranked = builder.get(EXAMPLES), builder.get(Gathered(rankings))
    yield "qrels.txt", trec_qrels(cases, builder.get(CATALOG))
    for part in finished_runs(builder):
        if builder.study.models[part[0]].has_only_ranks:
            continue  # Its lists hold nothing but targets, and would pass for whole ones.
        name, lists = "+".join(part), ranked[part].filter(scoring=scoring)
        yield f"{name}.trec", trec_run(lists, cases, f"{name}+{scoring}")
