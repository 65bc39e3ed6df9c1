"""The built-in studies, through the `crs` command."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.measuring import Figure, crs


def startup(folder: Path) -> Iterator[Figure]:
    yield Figure("crs --help", crs("--help", repeats=5).seconds, "s", at_most=0.5)


def paper(folder: Path) -> Iterator[Figure]:
    if not os.environ.get("CRS_SOURCES"):
        print("paper: skipped, since CRS_SOURCES is not set")
        return
    groundwork = "sources,knowledge_graph,prompts,baseline_fits,pool_quality,retriever_recall"
    crs("run", "paper", "--select", groundwork, CRS_HOME=str(folder / "pools"))
    homes = [shutil.copytree(folder / "pools", folder / str(n), symlinks=True) for n in range(3)]
    runs = [crs("run", "paper", CRS_HOME=str(home)) for home in homes]
    name = "paper, from archived answers to tables and figures"
    yield Figure(name, median(run.seconds for run in runs), "s", at_most=15)
    yield Figure("  peak memory", max(run.gigabytes for run in runs), "GB", at_most=1.5)
    idle = crs("run", "paper", repeats=3, CRS_HOME=str(homes[0]))
    yield Figure("paper, with nothing to do", idle.seconds, "s", at_most=8)


def demo(folder: Path) -> Iterator[Figure]:
    usage = crs("run", "demo", CRS_HOME=str(folder), CRS_CACHE=str(folder / "cache"))
    yield Figure("demo, from an empty home and cache", usage.seconds, "s", at_most=180)
