"""`crs init` writes a sample study, `crs list` shows what a home holds, and `crs clean` tidies."""

import json
import shlex
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from rich.filesize import decimal

from crs_assets.core.checks import FINDINGS
from crs_assets.core.printing import console, plain_table
from crs_assets.core.storage import locks, warehouse
from crs_assets.core.storage.holdings import Holding, size_of
from crs_assets.core.storage.home import Home
from crs_assets.core.storage.views import EMPTY, declared_views
from crs_assets.errors import CrsError, InputError, suggestion
from crs_assets.runs.graph import STEPS
from crs_assets.study.loading import BUILT_IN, SAMPLE, load_study
from crs_assets.study.sections import schema_name


def list_command(style: str) -> None:
    home = Home.from_environment()
    declared_views(home)  # Refuses a home that is too new.
    rows, out = list(map(_described, _holdings(home))), console()
    if style == "json":
        print(json.dumps(rows))
        return
    if not rows:
        out.print(
            f"There are no studies in {home.root}. Start with `crs run demo`, or set CRS_HOME."
        )
        return
    table = plain_table("study", "runs", "results", "weights", "last run")
    for row in rows:
        sizes = (decimal(row[name]) for name in ("results_bytes", "weights_bytes"))
        table.add_row(row["study"], str(row["runs"]), *sizes, row["last_run"] or "")
    out.print(table)
    ledger, chats = (decimal(size_of([folder])) for folder in (home.ledger, home.chats))
    out.print(f"In {home.root}, with {ledger} in the ledger and {chats} of chats.")


def _holdings(home: Home) -> list[Holding]:
    of_users_ops = {folder.name: FINDINGS for folder in home.stamps.glob("*/yours.*")}
    return Holding.all_in(home, {step.name: step.format for step in STEPS} | of_users_ops)


def _described(holding: Holding) -> dict[str, Any]:
    boards = (holding.home.tables / holding.study / "leaderboard").glob("*.parquet")
    return {
        "study": holding.study,
        "runs": sum(path.name != EMPTY for path in boards),
        "results_bytes": size_of(holding.results),
        "weights_bytes": size_of(holding.weights),
        "last_run": (last := holding.last_run) and f"{last:%Y-%m-%d %H:%M}",
    }


def clean_command(study: str, with_weights: bool, dry_run: bool, is_confirmed: bool) -> None:
    home, out = Home.from_environment(), console()
    declared_views(home)  # Refuses a home that is too new.
    holding = _holding_of(study, home)
    if not dry_run:
        with locks.removing(home, holding.study):
            pass  # Refuses before the question. Holding it until the answer would stall a new run.
    if not (paths := _to_remove(holding, with_weights)):
        out.print(f"'{holding.study}' has only weights left. To remove them, add --weights.")
        return
    out.print(f"This removes from {home.root}:")
    sizes = Counter[Path]()
    for path in paths:
        sizes[holding.folder_of(path).relative_to(home.root)] += size_of([path])
    for folder, size in sizes.items():
        out.print(f"  {decimal(size):>10}  in {folder}")
    kept = "The ledger and the chats stay"
    if holding.weights and not with_weights:
        kept += (
            f", and so do {decimal(size_of(holding.weights))} of weights, unless you add --weights"
        )
    out.print(f"{kept}. A class of your own is asked for its answers again.")
    if foreign := holding.foreign_files:
        more = f" and {len(foreign) - 1} more" if foreign[1:] else ""
        out.print(f"Files that crs did not write stay: {foreign[0].relative_to(home.root)}{more}.")
    if dry_run:
        return
    if not (is_confirmed or _confirmed()):
        raise CrsError("Nothing was removed. To go ahead without a question, add --yes.")
    with locks.removing(home, holding.study):
        holding = replace(holding)  # Looks at the disk again, which may have changed meanwhile.
        holding.remove(_to_remove(holding, with_weights))
    for note in warehouse.publish(home):
        out.print(note)
    out.print(f"Removed {decimal(sizes.total())}.")


def _to_remove(holding: Holding, with_weights: bool) -> list[Path]:
    return holding.results + (holding.weights if with_weights else [])


def _confirmed() -> bool:
    try:
        return click.confirm("Go ahead?")
    except click.Abort:
        return False


def _holding_of(study: str, home: Home) -> Holding:
    """Find a study by its name, which works even if its file is gone, or else by its file."""
    holdings = {holding.study: holding for holding in _holdings(home)}
    name = load_study(study).name if study not in holdings and Path(study).is_file() else study
    if name not in holdings:
        raise InputError(f"{home.root} holds no study '{name}'. {suggestion(name, holdings)}")
    return holdings[name]


def init_command(folder: Path) -> None:
    files = {folder / path.name: path for path in sorted(SAMPLE.iterdir()) if path.is_file()}
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder.")
    for target in (target for target in files if target.exists() or target.is_symlink()):
        raise InputError(f"{target} exists, and nothing is overwritten. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for target, sample in files.items():
        target.write_bytes(sample.read_bytes().replace(b"name: books", b"name: " + _name(folder)))
    click.echo(f"Wrote {', '.join(path.name for path in files)} to {folder}\n\nTry next")
    for command in ("run {}", "compare {} assistant pop", "report {}"):
        click.echo(f"  crs {command.format(shlex.quote(str(folder / 'study.yaml')))}")


def _name(folder: Path) -> bytes:
    """Name the study after its folder, unless that is no schema name or a built-in study's."""
    name = "".join(each if each.isalnum() else "_" for each in folder.resolve().name.lower())
    try:
        is_free = schema_name(name) not in {
            *BUILT_IN,
            "on",
            "off",
            "yes",
            "no",
            "true",
            "false",
            "null",
        }
    except ValueError:
        is_free = False
    return name.encode() if is_free else b"my_study"
