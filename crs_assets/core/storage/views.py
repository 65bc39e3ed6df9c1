"""The views of the warehouse, each over a folder of files.

A view is described by a small file beside its data, so the warehouse can be made again from the
folders alone, without knowing any study.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from crs_assets.core.storage import versions
from crs_assets.core.storage.files import report_damage, write_atomically, write_if_changed
from crs_assets.core.storage.formats import Table, has_our_footer
from crs_assets.core.storage.home import Home

DATA_FOLDER = "{data}"
"""In a view's query, an SQL expression for the path of the data folder."""
EMPTY = "_empty.parquet"
"""The file that has all of a table's columns, and no row."""
_DESCRIPTION = "_view.json"


@dataclass(frozen=True)
class View:
    schema: str
    name: str
    query: str
    comment: str
    column_comments: dict[str, str]
    version: int = 1
    """The format version of the files that the view reads."""

    def statements(self, data_folder: str) -> list[str]:
        name = f"{identifier(self.schema)}.{identifier(self.name)}"
        return [
            f"CREATE SCHEMA IF NOT EXISTS {identifier(self.schema)}",
            f"CREATE VIEW {name} AS {self.query.replace(DATA_FOLDER, data_folder)}",
            f"COMMENT ON VIEW {name} IS {literal(self.comment)}",
            *(
                f"COMMENT ON COLUMN {name}.{identifier(column)} IS {literal(comment)}"
                for column, comment in self.column_comments.items()
            ),
        ]

    def declare(self, folder: Path) -> None:
        write_if_changed(folder / _DESCRIPTION, json.dumps(vars(self)).encode())


def declare_table(
    home: Home, study: str, table: Table, notice: str | None, guests: Sequence[Table] = ()
) -> None:
    """Make a table queryable, with no rows until some are stored.

    It also shows the rows and the columns of `guests`, which must be declared too.
    """
    folder = table.folder(home, study, table.name)
    # Also gives files written with fewer columns the newer ones, as nulls.
    write_if_changed(folder / EMPTY, _empty_file(table))
    folders = (each.folder(home, study, each.name) for each in (table, *guests))
    patterns = (literal(f"/{each.relative_to(home.data).as_posix()}/*.parquet") for each in folders)
    files = ", ".join(f"{DATA_FOLDER} || {pattern}" for pattern in patterns)
    shown = {name: column for each in (table, *guests) for name, column in each.columns.items()}
    columns = "*" if table.is_open else ", ".join(map(identifier, shown))
    View(
        study,
        table.name,
        f"SELECT {columns} FROM read_parquet({f'[{files}]' if guests else files}, "
        "union_by_name = true, hive_partitioning = false)",
        " ".join(filter(None, [table.description, notice])),
        {name: column.comment for name, column in shown.items()},
        versions.TABLE,
    ).declare(folder)


@lru_cache(maxsize=256)
def _empty_file(table: Table) -> bytes:
    return table.encode(table.frame([]))[".parquet"]


def declare_records(
    home: Home,
    folder: Path,
    suffix: str,
    comment: str,
    columns: dict[str, tuple[str, str]],
    ending: str = "",
    selected: str = "*",
) -> None:
    """Declare a view over the JSON records of all studies. The view skips truncated records."""
    # DuckDB refuses a pattern that matches no file.
    if not (empty := folder / f"0.{suffix}").exists():
        write_atomically(empty, b"")
    files = literal(f"/{folder.relative_to(home.data).as_posix()}/[0-9a-f]*.{suffix}")
    types = ", ".join(f"{literal(key)}: {literal(dtype)}" for key, (dtype, _) in columns.items())
    query = (
        f"SELECT {selected} FROM read_ndjson({DATA_FOLDER} || {files}, columns = {{{types}}}, "
        "ignore_errors = true, hive_partitioning = false) "
        f"WHERE {identifier(next(iter(columns)))} IS NOT NULL {ending}"
    )
    comments = {column: about for column, (_, about) in columns.items()}
    View("ledger", folder.name, query.strip(), comment, comments, versions.RECORD).declare(folder)


def declared_views(home: Home) -> list[View]:
    """Read every view's description, and refuse any that a later release has stored."""
    records = (file for top in (home.ledger, home.chats) for file in top.glob(f"*/{_DESCRIPTION}"))
    known = dict.fromkeys(records, versions.RECORD)
    known |= dict.fromkeys(home.tables.glob(f"*/*/{_DESCRIPTION}"), versions.TABLE)
    views = []
    for path in sorted(known):
        try:
            fields = json.loads(path.read_bytes())
            versions.refuse_newer(fields.get("version"), known[path], path.parent)
            views.append(View(**fields))
        except (ValueError, TypeError, AttributeError):
            report_damage(path, "Its table is left out of the warehouse until its study runs.")
    return views


def is_declared(folder: Path) -> bool:
    """Whether the files that describe a table's view can be read."""
    return len(declaring_files(folder)) == 2


def declaring_files(folder: Path) -> list[Path]:
    """The files that describe a table's view, as far as they can be read and crs wrote them."""
    files = [folder / EMPTY] if has_our_footer(folder / EMPTY) else []
    with suppress(OSError, ValueError, TypeError):
        View(**json.loads((folder / _DESCRIPTION).read_bytes()))
        files.append(folder / _DESCRIPTION)
    return files


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def as_typed(schema: str) -> str:
    """Write a schema's name as a user would type it: in quotes only if it is a word of SQL."""
    import duckdb

    try:
        duckdb.extract_statements(f"SELECT * FROM {schema}.name")
    except duckdb.ParserException:
        return identifier(schema)
    return schema


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
