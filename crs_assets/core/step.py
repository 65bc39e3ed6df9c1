"""A step declares one asset: its parts, what each is made from, and how it is stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from inspect import getdoc, signature
from itertools import product
from typing import Any, Literal

from crs_assets.core.needs import Need
from crs_assets.core.storage.formats import Format, Table
from crs_assets.core.storage.store import WHOLE, Part
from crs_assets.core.storage.versions import source_version

AnyStudy = Any
"""A study. The engine reads only `name` and `has_cases`, and hands it to the steps' functions."""
Node = tuple["Step", Part]
"""One part of one asset."""
Pick = Callable[[AnyStudy, Part], Need[Any] | None]
"""A function that chooses a parameter's need for one part, or None to pass None as the argument."""
Stage = Literal[
    "data",
    "content",
    "training",
    "retrieval",
    "adapt",
    "generate",
    "pipelines",
    "converse",
    "judge",
    "evaluate",
    "stability",
    "report",
    "yours",
]


@dataclass(frozen=True, eq=False)
class Partitioning:
    """How an asset is divided. A table gets a column for each dimension that it declares."""

    dimensions: dict[str, Callable[[AnyStudy], Sequence[str]]]
    job: str | None = None
    """The Dagster job that runs the parts, if they are Dagster partitions."""
    is_made_by_default: Callable[[AnyStudy, Part], bool] = lambda study, part: True
    """Whether a run makes the part even if it does not name the asset."""

    @property
    def has_cells(self) -> bool:
        """Whether each part is a cell (a model's answers under one condition), or made from one."""
        return "model" in self.dimensions

    def parts(self, study: AnyStudy) -> list[Part]:
        return list(product(*(keys(study) for keys in self.dimensions.values())))


UNDIVIDED = Partitioning({"part": lambda study: WHOLE})


@dataclass(frozen=True, eq=False)
class Step:
    """The function that makes an asset's parts, whose parameters say what it is made from.

    A parameter is `Annotated` with a need or a `Pick`, or else it is named after another asset.
    Such a parameter gets the same part if both assets are divided alike, and otherwise the whole
    asset. It gets None if the study does not have that asset.
    """

    build: Callable[..., Any]
    format: Format[Any]
    stage: Stage
    partitioning: Partitioning
    version: str | None = None
    """The version of an expensive asset. Raise it when the code's results change."""
    is_trained: bool = False
    """Whether the parts take training. `crs plan` explains a stale one, but does not remake it."""
    outlives_its_entry: bool = False
    """Whether a part stays on disk when the study file no longer names it."""
    exists_in: Callable[[AnyStudy], object] | None = None
    """A function that tells whether a study has the asset. By default, every study has it."""
    needs_cases: bool = True
    """False for a step that also serves a study in which nothing is ranked."""
    table_in: Callable[[AnyStudy], Table] | None = None
    """A function that gives the asset's table in a study, if studies add columns to `format`."""
    is_asset: bool = True
    """False for a check, and for the step that runs one of a user's ops."""
    after: tuple[Need[Any], ...] = ()
    """Further inputs, which the function does not take as arguments."""
    blocks: bool = False
    """Whether a failure of the step stops the run."""
    citations: Sequence[str] = ()
    """The keys of the papers whose method the step follows."""

    def __repr__(self) -> str:
        return self.name

    @cached_property
    def name(self) -> str:
        return self.build.__name__

    @property
    def title(self) -> str:
        """What messages call the step."""
        return self.build.__name__

    @property
    def description(self) -> str:
        if isinstance(self.format, Table):
            return self.format.description
        return getdoc(self.build) or ""

    @property
    def code_version(self) -> str:
        return self.version or source_version()

    @cached_property
    def parameters(self) -> dict[str, Need[Any] | Pick | None]:
        """Each parameter's annotation, or None for one that is named after an asset."""
        return {
            name: getattr(parameter.annotation, "__metadata__", [None])[-1]
            for name, parameter in signature(self.build).parameters.items()
        }

    def parts(self, study: AnyStudy) -> list[Part]:
        if self.needs_cases and not getattr(study, "has_cases", True):
            return []
        exists = self.exists_in is None or self.exists_in(study)
        return self.partitioning.parts(study) if exists else []

    def shares_partitions_with(self, other: "Step") -> bool:
        """Tell whether both steps have the same Dagster partitions, and so are made together."""
        return bool(self.partitioning.job) and self.partitioning is other.partitioning

    def label(self, part: Part) -> str:
        return self.title if self._is_whole else f"{self.title} {' × '.join(part)}"

    @cached_property
    def _is_whole(self) -> bool:
        return self.partitioning.dimensions.keys() == UNDIVIDED.dimensions.keys()


def label_of(node: Node) -> str:
    return node[0].label(node[1])


def step(
    format: Format[Any], stage: Stage, partitioning: Partitioning = UNDIVIDED, **options: Any
) -> Callable[[Callable[..., Any]], Step]:
    """Make a step of a function. The options are other fields of `Step`, such as `version`."""
    return lambda build: Step(build, format, stage, partitioning, **options)


@dataclass(frozen=True)
class Incomplete:
    """A step's result that is stored for inspection, although its part has failed."""

    value: Any
    failure: str
