"""What a step is handed while it builds one part."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

from crs_assets.engine.step import Node, Step
from crs_assets.progress import Progress
from crs_assets.storage.formats import Table
from crs_assets.storage.home import Home
from crs_assets.storage.store import Part, Stamp
from crs_assets.study.study import Study

if TYPE_CHECKING:
    from crs_assets.engine.builder import Builder

Value = TypeVar("Value")


@dataclass(frozen=True)
class Incomplete:
    """A result that is stored for inspection, although its part has failed."""

    value: Any
    failure: str


@dataclass(frozen=True)
class Task:
    """It can read only the inputs that its step declares, so none can escape the fingerprint."""

    builder: "Builder"
    part: Part
    inputs: Mapping[Node, Stamp | None]
    progress: Progress
    step: Step | None = None
    """The one that is being built, through which a part reads its `own_parts`."""

    @property
    def study(self) -> Study:
        return self.builder.study

    @property
    def home(self) -> Home:
        return self.builder.home

    def stamps(self, step: Step) -> dict[Part, Stamp | None]:
        """None for a part that is missing or stale."""
        return {part: stamp for (owner, part), stamp in self.inputs.items() if owner is step}

    def finished(self, step: Step) -> list[Part]:
        return [part for part, stamp in self.stamps(step).items() if stamp and not stamp.skipped]

    def read(self, step: Step, part: Part | None = None) -> Any:
        if part is None:
            (part,) = self.stamps(step)
        stamp = self.inputs[step, part]
        assert stamp, "use gather for inputs that may have gaps"
        return self.builder.read(step, part, stamp)

    def read_own(self, part: Part) -> Any:
        assert self.step
        return self.read(self.step, part)

    def gather(self, step: Step) -> pl.DataFrame:
        """The rows of all declared parts that are up to date."""
        assert isinstance(step.format, Table)
        parts = self.finished(step)
        return pl.concat([step.format.frame([]), *(self.read(step, part) for part in parts)])

    def remember(self, name: str, sources: list[Step], make: Callable[[], Value]) -> Value:
        """Make a look-up from these inputs once, and not again for each cell."""
        stamps = [stamp for step in sources for stamp in self.stamps(step).values()]
        return self.builder.remember((name, *(stamp and stamp.digest for stamp in stamps)), make)
