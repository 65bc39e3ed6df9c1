"""Shows a run's progress: as a live bar on a terminal, and else as a line now and then."""

import time
from collections import Counter

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from crs_assets.catalog.embeddings import Encoder, Prompts, prompts_on_disk
from crs_assets.core.builder import Builder
from crs_assets.core.executor import Result, Watcher
from crs_assets.core.step import Node
from crs_assets.core.upgrade_gate import HeldByUpgrade
from crs_assets.errors import Waiting
from crs_assets.report.summary import print_results
from crs_assets.runs.selection import UserOp

_SECONDS_BETWEEN_LINES = 10
_SECONDS_WORTH_A_LINE = 1
_TEXTS_THAT_TAKE_MINUTES = 3000
_WORKERS = "workers"


class ProgressBar(Watcher):
    """Prints the executor's progress, and counts the parts of each asset that it has made."""

    def __init__(self, console: Console, builder: Builder) -> None:
        self.built: Counter[str] = Counter()
        self.bar = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=20),
            TimeElapsedColumn(),
            TextColumn("{task.fields[detail]}", markup=False),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        self._console, self._builder = console, builder
        self._task = self.bar.add_task("starting", total=None, detail="")
        self._label, self._started, self._printed = "", 0.0, 0.0
        self._has_unseen_results = False

    def started(self, node: Node) -> None:
        if self._has_unseen_results and self._embeds_for_minutes(node):
            print_results(self._console, self._builder)
            self._console.print("These need no embeddings. The other cells follow.\n")
            self._has_unseen_results = False
        self._begin(node[0].label(node[1]))

    def awaiting(self, done: int, total: int, detail: str) -> None:
        if self._label != _WORKERS:
            self._begin(_WORKERS)
        self.advanced(done, total, detail)

    def advanced(self, done: int, total: int, detail: str) -> None:
        text = f"{done:,} of {total:,} {detail}"
        self.bar.update(self._task, completed=done, total=total, detail=text)
        if self.bar.disable and time.monotonic() - self._printed > _SECONDS_BETWEEN_LINES:
            self._printed = time.monotonic()
            self._console.print(f"  {self._label}: {text}")

    def finished(self, node: Node, result: Result, is_new: bool) -> None:
        step, seconds = node[0], time.monotonic() - self._started
        if isinstance(result, Exception):
            if not isinstance(result, HeldByUpgrade | Waiting):  # One message sums those up.
                self._console.print(f"✗ {self._label}", style="red")
        elif is_new and (step.is_asset or isinstance(step, UserOp)):
            self.built.update(step.makes if isinstance(step, UserOp) else [step.name])
            self._has_unseen_results |= step.name == "leaderboard"
            if seconds > _SECONDS_WORTH_A_LINE:
                self._console.print(f"✓ {self._label} ({seconds:.0f} s)")

    def _begin(self, label: str) -> None:
        self._label = label
        self._started = self._printed = time.monotonic()
        self.bar.remove_task(self._task)
        self._task = self.bar.add_task(self._label, total=None, detail="")

    def _embeds_for_minutes(self, node: Node) -> bool:
        (step, part), builder = node, self._builder
        if step.name != "embeddings":
            return False
        texts = builder.gather(builder.graph.step("metadata"))["text"].to_list()
        weights = builder.study.parts_needed("embeddings")[part[0]]
        encoder = Encoder(weights, prompt=(prompts_on_disk(weights) or Prompts()).document)
        return len(encoder.missing(texts)) >= _TEXTS_THAT_TAKE_MINUTES
