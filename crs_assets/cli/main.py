"""The commands and their arguments. Each loads what it needs only when it runs."""

import faulthandler
import json
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from crs_assets.core.hardware import collect_garbage_rarely, system_errors_explained
from crs_assets.core.terminal import escaped, guard_output
from crs_assets.errors import CrsError, RunFailed
from crs_assets.study.subjects import built_in_studies

if TYPE_CHECKING:
    from crs_assets.core.printing import Printable
    from crs_assets.library.study import OpenStudy


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="crs-assets")
def crs() -> None:
    """Measure conversational recommenders.

    STUDY is the path of a YAML file, or a built-in name: {studies}.

    Results go under CRS_HOME, which is the current folder by default.
    """


crs.help = str(crs.help).format(studies=", ".join(built_in_studies()))


_table_or_json = click.option(
    "--format", "style", type=click.Choice(["table", "json"]), default="table", show_default=True
)


def _open(study: str) -> "OpenStudy":
    from crs_assets.library.study import OpenStudy

    return OpenStudy(study)


def _print(result: "Printable", style: str = "table") -> None:
    from crs_assets.core.printing import console

    if style == "json":
        print(json.dumps(result, ensure_ascii=False))
    else:
        result.print(console())


def _choosing_cells(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option(
        "--temperature",
        "temperatures",
        multiple=True,
        type=float,
        metavar="T",
        help="Only the stability cells at this temperature.",
    )(command)
    for name, about in (("pool", "Only the cells on this pool."), ("model", "Only this model.")):
        option = click.option(
            f"--{name}", f"{name}s", multiple=True, metavar=name[0].upper(), help=about
        )
        command = option(command)
    return click.argument("study")(command)


@crs.command()
@_choosing_cells
@click.option(
    "--select",
    multiple=True,
    metavar="ASSETS",
    help="Only these assets and what they need, as in pools,scores. NAME+ adds all that follows.",
)
@click.option(
    "--rerun",
    multiple=True,
    metavar="ASSET",
    help="Recompute this asset and all that follows it. No stored model call is repeated.",
)
@click.option(
    "--accept-upgrade",
    is_flag=True,
    help="Agree to the paid calls and the training that an upgrade has made necessary.",
)
@click.option(
    "--traceback", is_flag=True, help="Print the whole traceback of a failure in your own code."
)
def run(study: str, **given: Any) -> None:
    """Materialise what is missing or stale, and print the leaderboard."""
    from crs_assets.core.storage.home import Home

    if Home.from_environment().cluster_file.exists():  # Its workers' runs must be cancelled too.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _open(study).run(**given)
    except KeyboardInterrupt:
        raise CrsError(
            "Interrupted. What was finished is kept, and the same command goes on."
        ) from None


@crs.command()
@_choosing_cells
@click.option(
    "--show-prompt",
    "case",
    is_flag=False,
    flag_value=0,
    default=None,
    type=click.IntRange(0),
    metavar="[CASE]",
    help="Print each live model's finished prompt for this case, or for the first.",
)
@_table_or_json
def plan(study: str, case: int | None, style: str, **given: Any) -> None:
    """List the cells still to run, with calls, tokens and cost. Calls no model."""
    if case is not None:
        _print(_open(study).prompts(case, **given), style)
    elif style == "json":
        print(json.dumps((estimate := _open(study).plan(**given)).rows))
        for warning in estimate.warnings:
            click.echo(f"! {warning}", err=True)
    else:
        _print(_open(study).plan(**given))


@crs.command()
@click.argument("studies", nargs=-1, metavar="[STUDY]...")
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=3000, show_default=True, type=click.IntRange(1, 65535))
def ui(studies: tuple[str, ...], host: str, port: int) -> None:
    """Open the Dagster UI, with demo, paper and the studies given."""
    from crs_assets.cli.serving import ui_command

    ui_command(studies, host, port)


@crs.command()
@click.option(
    "--queue",
    "queues",
    multiple=True,
    type=click.Choice(["cpu", "gateway", "gpu"]),
    help="By default all three.",
)
@click.option(
    "--runs", "n_runs", default=1, show_default=True, type=click.IntRange(1), help="At once."
)
def worker(queues: tuple[str, ...], n_runs: int) -> None:
    """Work on the runs of a home that has a cluster.yaml."""
    from crs_assets.cli.serving import worker_command

    sys.exit(worker_command(queues, n_runs))


@crs.command()
@click.argument("query")
@click.option(
    "--format",
    "style",
    type=click.Choice(["table", "csv", "json", "spreadsheet"]),
    default="table",
    show_default=True,
)
def sql(query: str, style: str) -> None:
    """Query the warehouse, which has a schema for each study."""
    from crs_assets.cli.sql import sql_command

    sql_command(query, style)


@crs.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def init(folder: Path) -> None:
    """Write a small working study, with sample files to replace by your own."""
    from crs_assets.cli.housekeeping import init_command

    init_command(folder)


_scoring = click.option(
    "--scoring",
    type=click.Choice(["raw", "strict", "resolved"]),
    help="By default the study's.",
)
_slice = click.option("--slice", metavar="NAME", help="Only this slice's cases.")


@crs.command()
@click.argument("studies", nargs=-1, required=True, metavar="STUDY...")
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="NAME",
    help="A metric of runs or pipelines, or of efficiency.",
)
@click.option("--model", "models", multiple=True, metavar="M", help="Only these, in this order.")
@click.option("--pool", "pools", multiple=True, metavar="P", help="Only the runs on this pool.")
@click.option("--baseline", metavar="ROW", help="Test against this row, and not against the best.")
@_scoring
@_slice
@click.option("--decimals", default=3, show_default=True, type=click.IntRange(1, 8))
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "markdown", "latex", "csv", "bibtex"]),
    default="text",
    show_default=True,
)
@click.option("--one-column", is_flag=True, help="In LaTeX, fit one column and not the page.")
def table(studies: tuple[str, ...], style: str, one_column: bool, **given: Any) -> None:
    """Print the table for a paper: systems in rows, and studies and metrics in columns."""
    if one_column and style != "latex":
        raise click.UsageError("--one-column needs --format latex.")
    made = _open(studies[0]).systems_table(beside=studies[1:], **given)
    sys.stdout.write(made.latex(one_column) if style == "latex" else getattr(made, style)())


@crs.command()
@click.argument("words", nargs=-1, required=True, metavar="STUDY... NAME")
@click.option("--out", "-o", metavar="FILE", help="A .pdf, .svg or .png. By default NAME.pdf.")
@click.option("--width", default="3.33in", show_default=True, help="In in, cm, mm, pt or bp.")
@click.option("--metric", metavar="NAME", help="A column of scores. By default the main metric.")
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "latex"]),
    default="text",
    show_default=True,
    help="How the caption is printed.",
)
def figure(words: tuple[str, ...], style: str, **given: Any) -> None:
    """Write a figure at a paper's width, and print its caption. Without NAME, list the names."""
    has_name = len(words) > 1 and not words[-1].endswith((".yaml", ".yml"))
    studies, name = (words[:-1], words[-1]) if has_name else (words, None)
    made = _open(studies[0]).figure(name, beside=studies[1:], **given)
    sys.stdout.write(getattr(made, style)())


@crs.command()
@click.argument("study")
@click.option("--out", "-o", type=click.Path(path_type=Path), metavar="FILE", help="STUDY.zip.")
def bundle(study: str, out: Path | None) -> None:
    """Pack a finished study for a reviewer, who can run it with no key and no server."""
    _print(_open(study).bundle(out))


@crs.group()
def leaderboard() -> None:
    """Store a model's lists for others to test against, check such a result, or write the page."""


@leaderboard.command()
@click.argument("study")
@click.argument("model")
@click.option(
    "--out", "-o", type=click.Path(path_type=Path), metavar="FILE", help="MODEL.jsonl.xz."
)
@click.option("--about", metavar="TEXT", help="One line on the system, such as where its code is.")
@click.option(
    "--trained-on",
    multiple=True,
    metavar="FILE",
    help="What it learnt from, if not from the study's training files.",
)
@click.option(
    "--reconstruction", is_flag=True, help="Its own training files stand in for published ones."
)
@click.option("--commit", metavar="ID", help="The commit of crs-assets that made the lists.")
def store(study: str, **given: Any) -> None:
    """Write the lists of a finished run, MODEL or MODEL:POOL, with their provenance."""
    _print(_open(study).store_result(**given))


@leaderboard.command()
@click.argument("study")
@click.argument("files", nargs=-1, type=click.Path(path_type=Path), metavar="[FILE]...")
def check(study: str, files: tuple[Path, ...]) -> None:
    """Score stored results again on a study's cases. By default, those that the study has."""
    _print(_open(study).check_results(files))


@leaderboard.command()
@click.option(
    "--out",
    "-o",
    type=click.Path(path_type=Path),
    default="docs/results/leaderboard.md",
    show_default=True,
    metavar="FILE",
)
def page(out: Path) -> None:
    """Score the package's stored results, and write the page of the leaderboard."""
    from crs_assets.library.leaderboard import write_page

    write_page(out)
    print(f"Wrote {out}")


@crs.command("list")
@_table_or_json
def list_(style: str) -> None:
    """List the studies in this home, with their results, weights and sizes."""
    from crs_assets.cli.housekeeping import list_command

    list_command(style)


@crs.command()
@click.argument("study")
@click.option("--weights", "with_weights", is_flag=True, help="Its weights and pipelines too.")
@click.option("--dry-run", is_flag=True, help="Only say what would be removed.")
@click.option("--yes", "-y", "is_confirmed", is_flag=True, help="Do not ask.")
def clean(**given: Any) -> None:
    """Remove a study's results, by its name or its file. The ledger and the chats stay."""
    from crs_assets.cli.housekeeping import clean_command

    clean_command(**given)


@crs.command()
@click.argument("study")
@click.argument("a")
@click.argument("b")
@click.option("--pool", metavar="P", help="The pool of a run that names none.")
@click.option("--metric", metavar="NAME", help="A column of scores. By default the main metric.")
@_scoring
@_slice
@click.option("--b-from", metavar="STUDY", help="Take B from this other study.")
@click.option("--cases", default=5, show_default=True, type=click.IntRange(0))
@_table_or_json
def compare(study: str, style: str, **given: Any) -> None:
    """Test the difference between two runs, each MODEL or MODEL:POOL, or two pipelines."""
    _print(_open(study).compare(**given), style)


@crs.command()
@click.argument("study")
@click.option(
    "--format",
    "styles",
    multiple=True,
    type=click.Choice(["trec", "csv", "parquet", "chats"]),
    help="By default the first three. chats is the conversations, as a custom dataset.",
)
@click.option("--out", "-o", type=click.Path(path_type=Path), metavar="DIR", help="The folder.")
@_scoring
def export(study: str, styles: tuple[str, ...], out: Path | None, scoring: str | None) -> None:
    """Write a study's tables as CSV and Parquet, and its lists as TREC runs with their qrels."""
    _open(study).export(styles, out, scoring=scoring)


@crs.command()
@click.argument("study")
@click.option("--out", "-o", type=click.Path(path_type=Path), metavar="FILE", help="The file.")
def report(study: str, out: Path | None) -> None:
    """Write one HTML file with the leaderboard, the audit and every case. It opens offline."""
    path = _open(study).report(out)
    print(f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB)")


def _choosing_pipelines(command: Callable[..., None]) -> Callable[..., None]:
    about = "Talk to this model or pool of the study, with no pipeline of its own."
    command = click.option("--recommender", metavar="KEY", help=about)(command)
    return click.argument("study")(command)


@crs.command()
@_choosing_pipelines
@click.option("--pipeline", "key", metavar="KEY", help="One of the study's pipelines.")
@click.argument("message")
@click.option("--size", "-n", type=click.IntRange(1, 10), help="How many titles.")
@_table_or_json
def recommend(**given: Any) -> None:
    """Print titles for a message, with reasons. STUDY can also be a saved pipeline's folder."""
    from crs_assets.cli.conversing import recommend_command

    recommend_command(**given)


@crs.command()
@_choosing_pipelines
@click.option("--pipeline", "keys", multiple=True, metavar="KEY", help="Only these pipelines.")
@click.option("--side-by-side", is_flag=True, help="Show two blind replies, and store the votes.")
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=7860, show_default=True, type=click.IntRange(1, 65535))
@click.option(
    "--debug", is_flag=True, help="Start with each module's timeline and arguments shown."
)
def chat(**given: Any) -> None:
    """Serve a chat page. STUDY can also be a saved pipeline's folder."""
    from crs_assets.cli.conversing import chat_command

    chat_command(**given)


def main() -> None:
    if any(name.lower().endswith("_proxy") for name in os.environ):
        from crs_assets.core.network import keep_loopback_direct

        keep_loopback_direct()
    faulthandler.enable(2)  # A crash in a user's compiled code then names the file and the line.
    collect_garbage_rarely()
    guard_output()
    try:
        with system_errors_explained():
            crs()
    except CrsError as error:
        click.echo(
            escaped(str(error) if isinstance(error, RunFailed) else f"Error: {error}"), err=True
        )
        sys.exit(error.exit_status)
