"""Uses a second core for `crs run`: a helper builds the free cells, from the last one backwards.

The run itself goes forwards as always. It finds those cells done, and has only to record them.
Meanwhile the helper goes on to the report, if no live model is still to answer.
The parts' locks keep the two apart, and the run reports any error when it gets there itself.
"""

import multiprocessing
import os
import signal
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from unittest.mock import patch

from crs_assets.defs.assets.graph import STEPS, builder_of
from crs_assets.defs.assets.report import tables
from crs_assets.engine.builder import Builder
from crs_assets.engine.step import Node
from crs_assets.hardware import collect_garbage_rarely
from crs_assets.storage.home import Home
from crs_assets.storage.store import Part
from crs_assets.study.study import Study

_PARTS_WORTH_A_PROCESS = 100
_THREAD_COUNTS = ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS")


@contextmanager
def helping_with(
    builder: Builder, stale: Collection[Node], report: Collection[Node]
) -> Iterator[None]:
    work = [
        (step.name, part)
        for partitioning in reversed(
            dict.fromkeys(step.partitioning for step in STEPS if step.partitioning.has_cells)
        )
        for part in reversed(partitioning.parts(builder.study))
        if not ((model := builder.study.models[part[0]]).calls_a_model or model.runs_users_code)
        for step in STEPS
        if step.partitioning is partitioning and (step, part) in stale
    ]
    if len(work) < _PARTS_WORTH_A_PROCESS or (os.cpu_count() or 1) < 2:
        yield
        return
    processes = multiprocessing.get_context("spawn")
    # It leaves the tables to the run, and begins with the last figure.
    summaries = [
        (step.name, part)
        for step in STEPS
        for part in reversed(step.partitioning.parts(builder.study))
        if (step, part) in report and step is not tables
    ]
    work += summaries if len(work) == len(stale) else []
    helper = processes.Process(target=_build, args=(builder.study, builder.home, work))
    # The two have a core each, so further threads would only wait for one another.
    with patch.dict(os.environ, dict.fromkeys(_THREAD_COUNTS, "1")):
        helper.start()
    try:
        yield
    finally:
        helper.kill()
        helper.join()


def _build(study: Study, home: Home, work: list[tuple[str, Part]]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_garbage_rarely()
    builder, steps = builder_of(study, home), {step.name: step for step in STEPS}
    run = multiprocessing.parent_process()
    for name, part in work:
        if run and run.is_alive():
            with suppress(Exception):
                builder.materialize(steps[name], part)
