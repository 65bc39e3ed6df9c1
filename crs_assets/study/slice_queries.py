"""A program that finds the cases which meet SQL conditions, within limits on time and memory.

It is a process of its own, because DuckDB can neither interrupt nor count what happens inside one
function call, such as `range(1e10)`. It reads a request as JSON, and writes a line of JSON for each
condition: the indexes of its cases, or an error's text, after which it ends.
"""

import json
import os
import sys
import time
from threading import Thread
from typing import Any, NoReturn

import duckdb

_SECONDS_BETWEEN_LOOKS = 0.02


def connection_to(tables: dict[str, str]) -> duckdb.DuckDBPyConnection:
    """A database with these Parquet files as its tables, which can read and write no other file."""
    connection = duckdb.connect(config={"threads": 1, "temp_directory": ""})
    connection.execute("SET enable_progress_bar = false")
    for name, path in tables.items():
        connection.execute(f"CREATE TABLE {name} AS FROM read_parquet(?)", [path])
    connection.execute("SET enable_external_access = false")
    return connection


def cause_of(error: duckdb.Error) -> str:
    return " ".join(str(error).split("\n\nLINE")[0].split())


def _answer(
    tables: dict[str, str], conditions: list[str], seconds: float, gigabytes: float
) -> None:
    import psutil

    table, process = connection_to(tables).table("cases"), psutil.Process()
    most_bytes, started = process.memory_info().rss + gigabytes * 1e9, time.process_time()
    cure = "Use a condition without a join or recursion."

    def watch() -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            if time.process_time() - started > seconds:
                _stop(f"it takes over {seconds:g} seconds of CPU time, which is the limit. {cure}")
            if process.memory_info().rss > most_bytes:
                _stop(f"it takes over {gigabytes:g} GB of memory, which is the limit. {cure}")

    Thread(target=watch, daemon=True).start()
    for condition in conditions:
        started = time.process_time()
        try:
            rows = table.filter(condition).select("case_index").fetchall()
        except duckdb.Error as error:
            _stop(f"the condition failed. {cause_of(error)}")
        _write(sorted(index for (index,) in rows))


def _write(answer: Any) -> None:
    print(json.dumps(answer) + "\n", end="", flush=True)


def _stop(problem: str) -> NoReturn:
    try:
        _write(problem)
    finally:
        os._exit(0)


if __name__ == "__main__":
    _answer(**json.load(sys.stdin))
