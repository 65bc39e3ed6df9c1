"""The built-in studies, through the `crs` command."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Figure, Usage, crs, first_release, typical

_GROUNDWORK = "sources,knowledge_graph,prompts,baseline_fits,pool_quality,retriever_recall"
_REPEATS = 3


def startup(folder: Path) -> Iterator[Figure]:
    yield Figure("crs --help", crs("--help", repeats=5).seconds, "s", at_most=0.5)


def paper(folder: Path) -> Iterator[Figure]:
    if not os.environ.get("CRS_SOURCES"):
        print("paper: skipped, since CRS_SOURCES is not set")
        return
    releases = {"old": first_release(folder / "code"), "new": {}}
    whole: dict[str, list[Usage]] = {name: [] for name in releases}
    idle: dict[str, list[Usage]] = {name: [] for name in releases}
    for name, variables in releases.items():
        crs("run", "paper", "--select", _GROUNDWORK, CRS_HOME=str(folder / name), **variables)
    for repeat in range(_REPEATS):  # In turns, so that a slow spell of the machine strikes both.
        for name, variables in releases.items():
            home = shutil.copytree(folder / name, folder / f"{name}-{repeat}", symlinks=True)
            whole[name].append(crs("run", "paper", CRS_HOME=str(home), **variables))
            idle[name].append(crs("run", "paper", CRS_HOME=str(home), **variables))
    yield from _against_the_old("paper, from archived answers to tables and figures", whole, 1.5)
    yield Figure("  peak memory", typical(whole["new"]).gigabytes, "GB", at_most=1.5)
    yield from _against_the_old("paper, with nothing to do", idle, 2)


def _against_the_old(name: str, runs: dict[str, list[Usage]], at_least: float) -> Iterator[Figure]:
    old, new = typical(runs["old"]).seconds, typical(runs["new"]).seconds
    yield Figure(name, new, "s")
    yield Figure("  release 0.1.0", old, "s")
    yield Figure("  speed against that", old / new, "times", at_least=at_least)


def demo(folder: Path) -> Iterator[Figure]:
    usage = crs("run", "demo", CRS_HOME=str(folder), CRS_CACHE=str(folder / "cache"))
    yield Figure("demo, from an empty home and cache", usage.seconds, "s", at_most=180)
