"""The progress line of a cell's calls: how many are done, what they cost, and the time left."""

import time
from dataclasses import dataclass, field

from crs_assets.core.progress import Progress, time_left
from crs_assets.llm.budget import Budget
from crs_assets.llm.replies import Reply

_SECONDS_BETWEEN_REPORTS = 0.25
_CALLS_BEFORE_AN_ESTIMATE = 32  # Calls run side by side, so the first take as long as many.


@dataclass
class Tally:
    total: int
    budget: Budget
    progress: Progress
    done: int = 0
    failed: int = 0
    has_unknown_cost: bool = False
    reported: float = 0.0
    started: float = field(default_factory=time.monotonic)

    def add(self, reply: Reply) -> None:
        self.done += 1
        self.failed += reply.error is not None
        self.has_unknown_cost |= reply.error is None and reply.cost is None
        now = time.monotonic()
        if self.done < self.total and now - self.reported < _SECONDS_BETWEEN_REPORTS:
            return
        self.reported = now
        spend = "cost unknown" if self.has_unknown_cost else f"{self.budget.described} spent"
        detail = f"calls, {self.failed} failed, {spend}"
        if self.done >= min(self.total, _CALLS_BEFORE_AN_ESTIMATE):
            detail += f", {time_left(self.started, self.done / self.total)}"
        self.progress(self.done, self.total, detail)
