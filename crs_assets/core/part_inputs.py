"""The inputs of one part of a study's asset, and the need for many parts of another asset."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

import polars as pl

from crs_assets.core.graph import Graph
from crs_assets.core.machine import Machine
from crs_assets.core.needs import Derived, Inputs, Need, Ref, Requirements
from crs_assets.core.progress import Progress, silent
from crs_assets.core.step import Step
from crs_assets.core.storage.files import hash_of
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.store import Part, Stamp
from crs_assets.errors import CrsError

Value = TypeVar("Value")


class StoredParts(Protocol):
    """The methods of a `Builder` through which a part reads its inputs."""

    graph: Graph
    machine: Machine

    def fresh(self, step: Step, part: Part) -> Stamp | None: ...

    def read(self, step: Step, part: Part, stamp: Stamp) -> Any: ...

    def remember(self, key: Hashable, make: Callable[[], Value]) -> Value: ...

    def facts_of(self, requirements: Requirements) -> dict[str, str]: ...


class PartInputs(Inputs):
    """The inputs of one part. Only declared needs can be read, so the fingerprint is whole."""

    def __init__(
        self,
        builder: StoredParts,
        requirements: Requirements,
        progress: Progress = silent,
        name: str = "",
    ) -> None:
        super().__init__(builder.graph.study, builder.machine, progress)
        self._builder, self.graph, self._declared = builder, builder.graph, requirements.declared
        self._requirements, self._name = requirements, name
        self.stamps = {ref: builder.fresh(*self.graph.node(ref)) for ref in requirements.refs}
        """The stamp of each input, or None for one that is missing or stale."""

    def read(self, ref: Ref[Any]) -> Any:
        if (stamp := self._stamp(ref)) is None:
            raise missing(*self.graph.node(ref))
        return self._builder.read(*self.graph.node(ref), stamp)

    def remember(self, need: Need[Any], make: Callable[[], Value]) -> Value:
        return self._builder.remember((need, *self._digests(need)), make)

    def require_declared(self, need: Need[Any]) -> None:
        if need not in self._declared:
            raise _undeclared(need)

    def behind(self, ref: Ref[Any]) -> "PartInputs":
        """Give the inputs from which one of this part's inputs was made.

        They are not in this part's fingerprint, so that input's content must hold a hash of them.
        """
        self._stamp(ref)
        return PartInputs(self._builder, self.graph.requirements_of(*self.graph.node(ref)))

    def digest_of(self, *needs: Need[Any]) -> str:
        """A hash of the stored parts behind these needs."""
        return hash_of(self._digests(*needs))

    @property
    def fingerprint(self) -> str:
        """A hash of the part's settings and inputs, by which its unfinished work is found again."""
        digests = [stamp and stamp.digest for stamp in self.stamps.values()]
        return hash_of([self._builder.facts_of(self._requirements), digests])

    def unfinished_work(self, *needs: Need[Any]) -> Path | None:
        """Give the journal for work on these needs, or by default on all of the part's inputs."""
        # A replay is there to find the calls, so it must neither skip a case nor leave work behind.
        if self.machine.replayed is not None:
            return None
        if needs:
            facts = self._builder.facts_of(self.graph.requirements(*needs))
            made_from = hash_of([facts, self._digests(*needs)])
        else:
            made_from = self.fingerprint
        return self.home.checkpoints / f"{self._name}-{made_from[:16]}.jsonl"

    @property
    def is_resumed(self) -> bool:
        """Whether an earlier attempt at the part has left work behind."""
        return any(self.home.checkpoints.glob(f"{self._name}-*.jsonl"))

    def _digests(self, *needs: Need[Any]) -> list[str | None]:
        stamps = map(self._stamp, self.graph.requirements(*needs).refs)
        return [stamp.digest if stamp else None for stamp in stamps]

    def _stamp(self, ref: Ref[Any]) -> Stamp | None:
        if ref not in self.stamps:
            raise _undeclared(ref.asset)
        return self.stamps[ref]


def missing(step: Step, part: Part) -> CrsError:
    return CrsError(f"{step.label(part)} is missing or stale. Materialise it first.")


def _undeclared(what: object) -> CrsError:
    return CrsError(f"A component reads {what}, but does not declare it. List it in `needs`.")


class Parts(Mapping[Part, Any]):
    """The values of an asset's parts that are up to date and not skipped, read on demand."""

    def __init__(self, step: Step, parts: list[Part], task: PartInputs) -> None:
        self._step, self._task = step, task
        self.stamps = {part: task.stamps[Ref(step.name, part)] for part in parts}
        """The stamp of each part that was asked for, or None for one that is missing or stale."""

    def __getitem__(self, part: Part) -> Any:
        return self._task.read(Ref(self._step.name, part))

    def __iter__(self) -> Iterator[Part]:
        return (part for part, stamp in self.stamps.items() if stamp and not stamp.skipped)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def rows(self) -> pl.DataFrame:
        table = self._task.graph.format(self._step)
        assert isinstance(table, Table)
        return table.joined(self.values())


@dataclass(frozen=True)
class Gathered(Need[Parts]):
    """A need for all the up-to-date parts of an asset. A saved pipeline cannot serve it."""

    step: Step
    keep: Callable[[Any, Part], bool] | None = None
    """Given the study and a part, says whether that part is wanted."""
    is_required: bool = False

    def declare(self, requirements: Requirements) -> None:
        parts = self._parts(requirements.setup)
        requirements.add_setting(f"parts of {self.step.name}", hash_of(parts))  # For their order.
        for ref in (Ref[Any](self.step.name, part) for part in parts):
            requirements.refs[ref] = self.is_required or requirements.refs.get(ref, False)

    def build(self, inputs: Inputs) -> Parts:
        assert isinstance(inputs, PartInputs)
        return Parts(self.step, self._parts(inputs.setup), inputs)

    def _parts(self, study: Any) -> list[Part]:
        parts = self.step.parts(study)
        return [part for part in parts if not self.keep or self.keep(study, part)]


def rows_of(step: Step, is_required: bool = False) -> Need[pl.DataFrame]:
    """The rows of all parts of a table that are up to date."""
    return Derived(Parts.rows, Gathered(step, is_required=is_required))
