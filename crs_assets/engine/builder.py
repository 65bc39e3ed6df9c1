"""One study in one home: which parts are up to date, and building those that are not."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import polars as pl

from crs_assets.engine.graph import Graph
from crs_assets.engine.machine import Machine
from crs_assets.engine.recent import Recent
from crs_assets.engine.step import Node, Step
from crs_assets.engine.task import Incomplete, Task
from crs_assets.errors import CrsError, Skipped
from crs_assets.progress import Progress, silent
from crs_assets.settings.fields import plain
from crs_assets.storage.files import hash_of
from crs_assets.storage.formats import Encoded, Table
from crs_assets.storage.home import Home
from crs_assets.storage.store import WHOLE, Part, Stamp, Store

Value = TypeVar("Value")
Inputs = Mapping[Node, Stamp | None]

_RERUN = "rerun"
_MOST_PARTS_KEPT, _MOST_LOOK_UPS_KEPT = 32, 24


class Builder:
    """It remembers what it has seen on disk, so make a new one for each run."""

    def __init__(self, graph: Graph, home: Home) -> None:
        self.graph, self.study, self.home = graph, graph.study, home
        self.machine = Machine(home)
        self.notes: list[str] = []
        """Messages for the user that came up while building."""
        self._fresh: dict[Step, dict[Part, Stamp | None]] = {}
        self._made_from: dict[Node, set[Part]] = {}
        # Apart, so that reading many cells does not push out what took longer to make.
        self._parts, self._look_ups = Recent(_MOST_PARTS_KEPT), Recent(_MOST_LOOK_UPS_KEPT)

    def store(self, step: Step) -> Store:
        return Store(self.home, self.study.name, step.name, step.format)

    def fresh(self, step: Step, part: Part) -> Stamp | None:
        """The part's stamp, if it and all that it was made from are up to date."""
        known = self._fresh.setdefault(step, {})
        if part not in known:
            inputs, gaps = self._inputs(step, part)
            stamp = None if gaps else self.store(step).stamp(part)
            fits = stamp and _fits(stamp, self._fingerprint(step, part, inputs))
            known[part] = stamp if fits else None
        return known[part]

    def materialize(self, step: Step, part: Part, progress: Progress = silent) -> Stamp:
        """Returns at once if the part is up to date."""
        task = self.task(step, part, progress)
        store = self.store(step)
        with self.machine.holding(store.lock(part)):
            fingerprint = self._fingerprint(step, part, task.inputs)
            stamp = store.stamp(part)
            if stamp is None or not _fits(stamp, fingerprint):
                may_borrow = stamp is None or stamp.fingerprint != _RERUN
                borrowed = _from_another_study(store, part, fingerprint) if may_borrow else None
                if borrowed:
                    stamp = store.write(part, *borrowed)
                else:
                    stamp = self._make(step, task, fingerprint)
        self._forget_what_follows(step, part)
        self._fresh.setdefault(step, {})[part] = None if stamp.failure else stamp
        if stamp.failure:
            raise CrsError(stamp.failure)
        return stamp

    def facts(self, step: Step, part: Part) -> dict[str, str]:
        """All that the part's fingerprint takes from the study's settings and from outside."""
        settings = plain(step.settings(self.study, part)) if step.settings else None
        observed = step.observe(self.study, part, self.home) if step.observe else None
        return {"settings": repr(settings), "observed": repr(observed)}

    def view_of(self, *steps: Step) -> Task:
        """For a reader outside the graph: all parts of these steps, as far as they are fresh."""
        refs = [(step, part) for step in steps for part in step.partitioning.parts(self.study)]
        return Task(self, WHOLE, {ref: self.fresh(*ref) for ref in refs}, silent)

    def view_of_inputs(self, step: Step, part: Part) -> Task:
        """For a plan: what the part would be made from, as far as that is fresh."""
        return Task(self, part, self._inputs(step, part)[0], silent)

    def gather(self, step: Step) -> pl.DataFrame:
        return self.view_of(step).gather(step)

    def task(self, step: Step, part: Part, progress: Progress = silent) -> Task:
        inputs, gaps = self._inputs(step, part)
        for needed, needed_part in gaps:
            raise missing(needed, needed_part)
        return Task(self, part, inputs, progress, step)

    def mark_for_rerun(self, step: Step, part: Part) -> None:
        store = self.store(step)
        with store.lock(part):
            store.put_stamp(part, Stamp(_RERUN))
        self.forget()

    def forget(self) -> None:
        """Look at the disk again, as after another process has made parts."""
        self._fresh.clear()

    def read(self, step: Step, part: Part, stamp: Stamp) -> Any:
        return self._parts.get(
            stamp.digest, lambda: step.format.decode(self.store(step).read(part, stamp))
        )

    def remember(self, key: Hashable, make: Callable[[], Value]) -> Value:
        return self._look_ups.get(key, make)

    def _inputs(self, step: Step, part: Part) -> tuple[Inputs, list[Node]]:
        """The stamp of each input, and those inputs that the step cannot do without but lacks."""
        needs = step.inputs(self.study, part)
        for ref in (ref for ref in needs if ref[0] is step):
            self._made_from.setdefault(ref, set()).add(part)
        inputs = {ref: self.fresh(*ref) for ref in needs}
        return inputs, [ref for ref in needs if not inputs[ref] and not needs[ref].tolerates_gaps]

    def _fingerprint(self, step: Step, part: Part, inputs: Inputs) -> str:
        """It holds neither the study's name nor the home's path."""
        settings = plain(step.settings(self.study, part)) if step.settings else None
        digests = [[ref[0].name, ref[1], stamp and stamp.digest] for ref, stamp in inputs.items()]
        observed = step.observe(self.study, part, self.home) if step.observe else None
        version = [step.code_version, step.format.signature]
        # Settings go in as text, because the order of a study's entries shows in its tables.
        return hash_of([step.name, part, version, repr(settings), observed, digests])

    def _make(self, step: Step, task: Task, fingerprint: str) -> Stamp:
        store = self.store(step)
        try:
            _skip_with_earlier_step(step, task)
            value = step.build(task)
        except Skipped as reason:
            return store.write(task.part, {}, Stamp(fingerprint, skipped=str(reason)))
        if step.observe:
            fingerprint = self._fingerprint(step, task.part, task.inputs)
        stamp = Stamp(fingerprint)
        if isinstance(value, Incomplete):
            value, stamp = value.value, replace(stamp, failure=value.failure)
        if not isinstance(step.format, Table):
            return store.write(task.part, step.format.encode(value), stamp)
        table = step.format.as_stored(_with_keys(value, step, task.part))
        stamp = store.write(task.part, step.format.encode(table), replace(stamp, rows=table.height))
        self._parts.get(stamp.digest, lambda: table)  # The next step need not read it back.
        return stamp

    def _forget_what_follows(self, step: Step, part: Part) -> None:
        for sibling in self._made_from.get((step, part), ()):
            self._fresh.get(step, {}).pop(sibling, None)
        for other, known in self._fresh.items():
            if step in other.ancestors:
                known.clear()


def missing(step: Step, part: Part) -> CrsError:
    return CrsError(f"{step.label(part)} is missing or stale. Materialise it first.")


def _fits(stamp: Stamp, fingerprint: str) -> bool:
    return stamp.fingerprint == fingerprint and stamp.failure is None


def _from_another_study(store: Store, part: Part, fingerprint: str) -> tuple[Encoded, Stamp] | None:
    for other in store.in_other_studies():
        if (stamp := other.stamp(part)) and _fits(stamp, fingerprint):
            try:
                return other.read(part, stamp), stamp
            except CrsError:
                continue  # It is being rewritten, so this study makes its own.
    return None


def _skip_with_earlier_step(step: Step, task: Task) -> None:
    """A cell that does not exist has nothing to parse or score."""
    for (earlier, _), stamp in task.inputs.items():
        if (
            step.partitioning.has_cells
            and earlier.partitioning is step.partitioning
            and stamp
            and stamp.skipped
        ):
            raise Skipped(stamp.skipped)


def _with_keys(table: pl.DataFrame, step: Step, part: Part) -> pl.DataFrame:
    assert isinstance(step.format, Table)
    schema = step.format.schema
    keys = zip(step.partitioning.dimensions, part, strict=True)
    return table.with_columns(
        **{name: pl.lit(key).cast(schema[name]) for name, key in keys if name in schema}
    )
