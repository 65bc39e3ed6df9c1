"""The commands and their arguments. Each loads what it needs only when it runs."""

import sys
from collections.abc import Callable

import click

from crs_assets.errors import CrsError
from crs_assets.hardware import collect_garbage_rarely, configure_libraries


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="crs-assets")
def crs() -> None:
    """Measure conversational recommenders.

    STUDY is a built-in name (demo, paper, paper_live, redial, finetune) or the path of a YAML file.
    Results go under CRS_HOME, which is the current folder by default.
    """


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
def run(
    study: str,
    models: tuple[str, ...],
    pools: tuple[str, ...],
    temperatures: tuple[float, ...],
    select: tuple[str, ...],
    rerun: tuple[str, ...],
) -> None:
    """Materialise what is missing or stale, and print the leaderboard."""
    from crs_assets.cli.run import run_command
    from crs_assets.engine.selection import Selection

    sys.exit(run_command(study, Selection(models, pools, temperatures, ",".join(select), rerun)))


@crs.command()
@_choosing_cells
@click.option(
    "--format", "style", type=click.Choice(["table", "json"]), default="table", show_default=True
)
def plan(
    study: str,
    models: tuple[str, ...],
    pools: tuple[str, ...],
    temperatures: tuple[float, ...],
    style: str,
) -> None:
    """List the cells still to run, with calls, tokens and cost. Calls no model."""
    from crs_assets.cli.plan import plan_command
    from crs_assets.engine.selection import Selection

    sys.exit(plan_command(study, Selection(models, pools, temperatures), style))


@crs.command()
@click.argument("studies", nargs=-1, metavar="[STUDY]...")
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=3000, show_default=True, type=click.IntRange(1, 65535))
def ui(studies: tuple[str, ...], host: str, port: int) -> None:
    """Open the Dagster UI, with demo, paper and the studies given."""
    from crs_assets.cli.ui import ui_command

    ui_command(studies, host, port)


@crs.command()
@click.argument("query")
@click.option(
    "--format",
    "style",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
)
def sql(query: str, style: str) -> None:
    """Query the warehouse, which has a schema for each study."""
    from crs_assets.cli.sql import sql_command

    sql_command(query, style)


def main() -> None:
    configure_libraries()
    collect_garbage_rarely()
    try:
        crs()
    except CrsError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(error.exit_status)
    except OSError as error:
        click.echo(f"Error: {error}. What was finished is kept.", err=True)
        sys.exit(1)
