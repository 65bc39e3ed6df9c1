"""Timing a command, and reporting a figure against its target."""

import os
import resource
import subprocess
import sys
import tarfile
import time
import timeit
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile

import psutil

CRS = Path(sys.executable).with_name("crs")
_COMMIT_OF_0_2_0 = "cfccf31"


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def is_met(self) -> bool:
        return (self.at_least or 0) <= self.value <= (self.at_most or self.value)

    def __str__(self) -> str:
        target = f"at most {self.at_most:g}" if self.at_most else f"at least {self.at_least}"
        verdict = f"{'met' if self.is_met else 'MISSED'}: {target}"
        has_target = self.at_most or self.at_least
        return f"{self.name:<72}{self.value:>8.2f} {self.unit:<8}{verdict if has_target else ''}"


@dataclass(frozen=True)
class Usage:
    seconds: float
    gigabytes: float
    cpu_seconds: float


def crs(*arguments: str, repeats: int = 1, **variables: str) -> Usage:
    return typical([_run_once(arguments, variables) for _ in range(repeats)])


def typical(runs: list[Usage]) -> Usage:
    """The median times and the highest peak of memory."""
    return Usage(
        median(run.seconds for run in runs),
        max(run.gigabytes for run in runs),
        median(run.cpu_seconds for run in runs),
    )


def last_release(folder: Path) -> dict[str, str]:
    """Unpack release 0.2.0 from git, and give the variables under which `crs` runs that code."""
    command = ["git", "-C", str(Path(__file__).parents[1]), "archive", _COMMIT_OF_0_2_0]
    archive = subprocess.run([*command, "crs_assets"], stdout=subprocess.PIPE, check=True).stdout
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder)
    return {"PYTHONPATH": str(folder)}


def median_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    return median(timeit.repeat(work, number=1, repeat=repeats))


def _run_once(arguments: tuple[str, ...], variables: dict[str, str]) -> Usage:
    with TemporaryFile("w+") as output:
        started, cpu_before = time.perf_counter(), _cpu_of_children()
        process = psutil.Popen(
            [CRS, *arguments], env=os.environ | variables, stdout=output, stderr=output
        )
        peak = 0
        while process.poll() is None:
            peak = max(peak, _memory_with_children(process))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.2)
        if process.returncode:
            output.seek(0)
            raise SystemExit(f"crs {' '.join(arguments)} failed:\n{output.read()}")
    return Usage(time.perf_counter() - started, peak / 1e9, _cpu_of_children() - cpu_before)


def _cpu_of_children() -> float:
    """The processor time of all child processes that have ended, and of theirs."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _memory_with_children(process: psutil.Process) -> int:
    try:
        return sum(each.memory_info().rss for each in [process, *process.children(recursive=True)])
    except psutil.Error:
        return 0
