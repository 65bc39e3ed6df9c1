"""`crs init` writes a sample study into a folder."""

import shlex
from pathlib import Path

import click

from crs_assets.errors import InputError
from crs_assets.study.loading import BUILT_IN, SAMPLE
from crs_assets.study.study import schema_name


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
