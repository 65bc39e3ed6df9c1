"""A step declares one asset: its parts, what each is made from, and how it is stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from inspect import getdoc
from itertools import product
from typing import TYPE_CHECKING, Any

from crs_assets.engine.code_version import source_version
from crs_assets.storage.formats import Format, Table
from crs_assets.storage.home import Home
from crs_assets.storage.store import WHOLE, Part
from crs_assets.study.study import Study

if TYPE_CHECKING:
    from crs_assets.engine.task import Task

Build = Callable[["Task"], Any]
Settings = Callable[[Study, Part], Any]
Observe = Callable[[Study, Part, Home], Any]
Pick = Callable[[Study, Part], Sequence[Part]]
Node = tuple["Step", Part]
_STAGES = {"cases": "data"} | dict.fromkeys(
    ("summaries", "audit", "crag", "request_results"), "report"
)


@dataclass(frozen=True, eq=False)
class Partitioning:
    """How an asset is divided. A table gets a column for each dimension that it declares."""

    dimensions: dict[str, Callable[[Study], Sequence[str]]]
    job: str | None = None
    """Set where the parts are Dagster partitions, to the job that runs them."""

    @property
    def has_cells(self) -> bool:
        """Whether each part is one model's answers under one condition, or made from them."""
        return "model" in self.dimensions

    def parts(self, study: Study) -> list[Part]:
        return list(product(*(keys(study) for keys in self.dimensions.values())))


UNDIVIDED = Partitioning({"part": lambda study: WHOLE})


@dataclass(frozen=True)
class Need:
    step: "Step"
    pick: Pick | None = None
    """Which of its parts. By default the same part on the same partitioning, or else all of them."""
    tolerates_gaps: bool = False


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    build: Build
    format: Format[Any]
    partitioning: Partitioning
    needs: tuple[Need, ...]
    settings: Settings | None
    """All that `build` takes from the study. A change in it makes the part stale."""
    observe: Observe | None
    """State outside the study, such as a file. Taken again after `build`, which may fetch it."""

    outlives_its_entry: bool = False
    """A part that took hours stays on disk when the study file no longer names it."""

    own_parts: Pick | None = None
    """Other parts of this same asset that a part is made from. Those are made from none."""

    version: str | None = None
    """Of an asset that is dear to make. It is raised by hand, when the code's results change."""

    def __repr__(self) -> str:
        return self.name

    @property
    def stage(self) -> str:
        module = self.build.__module__.rpartition(".")[2]
        return _STAGES.get(module, module)

    @property
    def description(self) -> str:
        return (
            self.format.description if isinstance(self.format, Table) else getdoc(self.build) or ""
        )

    @cached_property
    def code_version(self) -> str:
        return self.version or source_version()

    @cached_property
    def ancestors(self) -> set["Step"]:
        return {step for need in self.needs for step in (need.step, *need.step.ancestors)}

    def picked(self, need: Need, study: Study, part: Part) -> Sequence[Part]:
        if need.pick:
            return need.pick(study, part)
        return (
            [part]
            if need.step.partitioning is self.partitioning
            else need.step.partitioning.parts(study)
        )

    def inputs(self, study: Study, part: Part) -> dict[Node, Need]:
        own = [Need(self, self.own_parts)] if self.own_parts else []
        return {
            (need.step, picked): need
            for need in (*self.needs, *own)
            for picked in self.picked(need, study, part)
        }

    def label(self, part: Part) -> str:
        is_whole = self.partitioning.dimensions.keys() == UNDIVIDED.dimensions.keys()
        return self.name if is_whole else f"{self.name} {' × '.join(part)}"


def step(
    format: Format[Any],
    *,
    partitioning: Partitioning = UNDIVIDED,
    needs: Sequence[Step | Need] = (),
    settings: Settings | None = None,
    observe: Observe | None = None,
    outlives_its_entry: bool = False,
    own_parts: Pick | None = None,
    version: str | None = None,
) -> Callable[[Build], Step]:
    def declare(build: Build) -> Step:
        declared = tuple(need if isinstance(need, Need) else Need(need) for need in needs)
        rarer = outlives_its_entry, own_parts, version
        return Step(
            build.__name__, build, format, partitioning, declared, settings, observe, *rarer
        )

    return declare


def whatever_has_run(*steps: Step) -> list[Need]:
    return [Need(step, tolerates_gaps=True) for step in steps]
