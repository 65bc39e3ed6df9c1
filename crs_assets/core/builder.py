"""The builder, which tells whether a part of a study is up to date, and makes one that is not."""

import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import polars as pl

from crs_assets.core.graph import Graph
from crs_assets.core.hardware import when_there_is_room
from crs_assets.core.machine import Machine
from crs_assets.core.needs import Need, Requirements
from crs_assets.core.part_inputs import Gathered, PartInputs, missing
from crs_assets.core.progress import Progress, silent
from crs_assets.core.step import Incomplete, Node, Step
from crs_assets.core.storage.files import hash_of
from crs_assets.core.storage.formats import Encoded, Format, Table
from crs_assets.core.storage.home import Home
from crs_assets.core.storage.measurements import Measurements, keep_measurements
from crs_assets.core.storage.store import Part, Stamp, Store
from crs_assets.core.storage.watched_folders import WatchedFolder, ignoring_writes
from crs_assets.core.upgrade_gate import HeldByUpgrade, UpgradeGate
from crs_assets.errors import CrsError, Skipped, SkippedForNow

Value = TypeVar("Value")


class LruCache:
    def __init__(self, most: int) -> None:
        self._most = most
        self._values: OrderedDict[Hashable, Any] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        value: Value = self._values.pop(key) if key in self._values else make()
        self._values[key] = value
        if len(self._values) > self._most:
            self._values.popitem(last=False)
        return value


_MOST_PARTS_KEPT, _MOST_DERIVED_KEPT = 32, 48


class Migration:
    """A source of parts from an earlier release or a bundle. This base class supplies no parts."""

    def stamp(self, builder: "Builder", store: Store, step: Step, part: Part) -> Stamp | None:
        """Read a part's stamp in today's format. The part's inputs must be up to date."""
        return store.stamp(part)

    def has(self, step: Step, part: Part) -> bool:
        """Tell whether the migration can supply a part, so that no model is called for it."""
        return False

    def converted(self, builder: "Builder", step: Step, part: Part) -> Any:
        """The part's value, if it is stored in another form or place, or else None."""
        return None


class Copy(NamedTuple):
    """A part's files from another study, which are stored byte for byte."""

    files: Encoded


Write = Callable[["Builder", Step, Part, Any, Stamp], None]
"""Stores a part's value with its stamp. The value may be a `Copy`, or None for a skipped part."""


class Builder:
    """Finds out which parts of a study are stale, and builds them.

    It caches what it has seen on disk, so make a new one for each run.
    """

    def __init__(
        self,
        graph: Graph,
        home: Home,
        write: Write,
        migration: Migration | None = None,
        gate: UpgradeGate | None = None,
    ) -> None:
        self.graph, self.study, self.home, self.write = graph, graph.study, home, write
        self.machine, self.migration = Machine(home), migration or Migration()
        self.gate, self.notes = gate or UpgradeGate(graph, home), self.machine.notes
        self._stores: dict[Step, Store] = {}
        self._fresh: dict[Node, Stamp | None] = {}
        self._dependents: dict[Node, set[Node]] = defaultdict(set)
        # Two caches, so that reading many cells does not evict the slower derived values.
        self._values, self._derived = LruCache(_MOST_PARTS_KEPT), LruCache(_MOST_DERIVED_KEPT)

    def store(self, step: Step) -> Store:
        if step not in self._stores:
            format = self.graph.format(step)
            self._stores[step] = Store(self.home, self.study.name, step.name, format)
        return self._stores[step]

    def fresh(self, step: Step, part: Part) -> Stamp | None:
        """Return the part's stamp if the part and its inputs are up to date, or else None."""
        if (step, part) not in self._fresh:
            store, has_gaps = self.store(step), self.gaps(step, part)
            stamp = None if has_gaps else self.migration.stamp(self, store, step, part)
            self._fresh[step, part] = stamp if stamp and self._fits(stamp, step, part) else None
        return self._fresh[step, part]

    def gaps(self, step: Step, part: Part) -> list[Node]:
        """List the part's required inputs that are missing or stale."""
        inputs = self.graph.inputs(step, part)
        for node in inputs:
            self._dependents[node].add((step, part))
        return [
            node for node, is_required in inputs.items() if not self.fresh(*node) and is_required
        ]

    def materialize(self, step: Step, part: Part, progress: Progress = silent) -> Stamp:
        """Make and store a part, or return at once if it is up to date."""
        for gap in self.gaps(step, part):
            raise missing(*gap)
        self.gate.begin()
        store = self.store(step)
        self.migration.stamp(self, store, step, part)  # It needs the lock to rewrite an old stamp.
        with self._holding(step, part):
            stamp = self.migration.stamp(self, store, step, part)
            if stamp is None or not self._fits(stamp, step, part):
                is_rerun = bool(stamp and stamp.rerun)
                stored = None if is_rerun else self._stored_elsewhere(step, part)
                started, measured = time.monotonic(), Measurements()
                self.machine.measured = measured
                value, made = stored or self._make(step, part, progress, is_rerun)
                keep = partial(self._keep, step, part, value, self._stamped(step, part, made))
                stamp = when_there_is_room(keep, started, progress) if step.is_trained else keep()
                if isinstance(table := store.format, Table) and isinstance(value, pl.DataFrame):
                    # The next step need not read it back.
                    self._values.get(stamp.digest, lambda: table.as_stored(value))
                if step.version and not stamp.failure:
                    keep_measurements(self.home, stamp, measured)
                    self._drop_unfinished_work(step, part)
        self.forget((step, part))
        self._fresh[step, part] = None if stamp.failure else stamp
        if stamp.failure:
            raise CrsError(stamp.failure)
        return stamp

    def get(self, need: Need[Value]) -> Value:
        """Return a need's value from the up-to-date parts, for a reader outside the graph."""
        return PartInputs(self, self.graph.requirements(need)).get(need)

    def gather(self, step: Step) -> pl.DataFrame:
        """The rows of all parts of a table that are up to date."""
        return self.get(Gathered(step)).rows()

    def read(self, step: Step, part: Part, stamp: Stamp) -> Any:
        return self._values.get(
            stamp.digest, lambda: self.graph.format(step).decode(self._files(step, part, stamp))
        )

    def remember(self, key: Hashable, make: Callable[[], Value]) -> Value:
        return self._derived.get(key, make)

    def facts(self, step: Step, part: Part) -> dict[str, str]:
        """The settings, versions and outside state that a part depends on, by name."""
        return self.facts_of(self.graph.requirements_of(step, part))

    def facts_of(self, requirements: Requirements) -> dict[str, str]:
        observed = {
            (each.name, repr(each.look(self.study, self.home, *each.arguments)))
            for each in requirements.observed
        }
        observed |= {
            (f"folder {folder.path.name}", identity)
            for folder in self._watched(requirements)
            if (identity := folder.identity())
        }
        facts: dict[str, str] = {}
        for name, value in sorted(requirements.facts | observed):
            facts[name] = f"{facts[name]}; {value}" if name in facts else value
        return facts

    def made_from(self, step: Step, part: Part) -> dict[str, str]:
        """List all that goes into a part's fingerprint, which has no study's name and no path."""
        inputs = {
            f"input {other.label(key)}": stamp.digest if (stamp := self.fresh(other, key)) else ""
            for other, key in self.graph.inputs(step, part)
        }
        signature = self.graph.format(step).signature
        own = {f"{step.name} version": repr(step.code_version), "format": signature}
        return self.facts(step, part) | inputs | own

    def failed(self, step: Step, part: Part) -> Stamp | None:
        """The stamp of a part that has failed on its present inputs, but has stored a value."""
        stamp = None if self.gaps(step, part) else self.store(step).stamp(part)
        return stamp if stamp and stamp.failure and self._is_current(stamp, step, part) else None

    def mark_for_rerun(self, step: Step, part: Part) -> None:
        self.gate.begin()
        store = self.store(step)
        with store.lock(part):
            store.mark_for_rerun(part)
            self._drop_unfinished_work(step, part)
        self.forget()

    def forget(self, node: Node | None = None) -> None:
        """Drop the cached staleness of a part and its dependents, or by default of every part."""
        if node is None:
            self._fresh.clear()
            return
        self._fresh.pop(node, None)
        for dependent in self._dependents.pop(node, ()):
            self.forget(dependent)

    def _watched(self, requirements: Requirements) -> list[WatchedFolder]:
        return [WatchedFolder(self.home, path) for path in requirements.folders]

    def _drop_unfinished_work(self, step: Step, part: Part) -> None:
        for path in self.home.checkpoints.glob(f"{self._work_name(step, part)}-*.jsonl"):
            path.unlink(missing_ok=True)

    def _work_name(self, step: Step, part: Part) -> str:
        return f"{step.name}-{hash_of([self.study.name, part])[:16]}"

    def _holding(self, step: Step, part: Part) -> AbstractContextManager[None]:
        return self.machine.holding(self.store(step).lock(part))

    def _fits(self, stamp: Stamp, step: Step, part: Part) -> bool:
        return not (stamp.failure or stamp.rerun) and self._is_current(stamp, step, part)

    def _is_current(self, stamp: Stamp, step: Step, part: Part) -> bool:
        return stamp.fingerprint == hash_of([part, self.made_from(step, part)])

    def _stamped(self, step: Step, part: Part, outcome: Stamp) -> Stamp:
        """Make a part's stamp. Call this after the build, which may fetch a file to be hashed."""
        made_from = self.made_from(step, part)
        return Stamp(
            hash_of([part, made_from]),
            rows=outcome.rows,
            skipped=outcome.skipped,
            failure=outcome.failure,
            rerun=outcome.rerun,
            made_from=made_from if step.version else {},
        )

    def _stored_elsewhere(self, step: Step, part: Part) -> tuple[Copy, Stamp] | None:
        """Find an up-to-date copy of the part in another study, or among replaced weights."""
        for other in self.store(step).elsewhere():
            stamp = self.migration.stamp(self, other, step, part)
            if stamp and self._fits(stamp, step, part):
                try:
                    return Copy(other.read(part, stamp)), stamp
                except CrsError:
                    continue  # It is being rewritten, so this study makes its own.
        return None

    def _make(
        self, step: Step, part: Part, progress: Progress, is_rerun: bool
    ) -> tuple[Any, Stamp]:
        try:
            value = None if is_rerun else self.migration.converted(self, step, part)
            value = self._compute_if_agreed(step, part, progress) if value is None else value
        except SkippedForNow as reason:
            self.notes.append(str(reason))
            return None, Stamp("", skipped=str(reason), rerun=True)
        except Skipped as reason:
            return None, Stamp("", skipped=str(reason))
        stamp = Stamp("")
        if isinstance(value, Incomplete):
            value, stamp = value.value, replace(stamp, failure=value.failure)
        if isinstance(step.format, Table):
            return _with_keys(value, step, part), replace(stamp, rows=value.height)
        return value, stamp

    def _compute_if_agreed(self, step: Step, part: Part, progress: Progress) -> Any:
        node = step, part

        def refuse(n_calls: int, model: str) -> None:
            raise HeldByUpgrade(f"{n_calls:,} or more calls to {model}", why_stale(self, node))

        if self.gate.holds_training_of(node):
            raise HeldByUpgrade("training", why_stale(self, node))
        self.machine.before_buying = refuse if self.gate.holds(node) else None
        try:
            return self.compute(step, part, progress)
        finally:
            self.machine.before_buying = None

    def compute(self, step: Step, part: Part, progress: Progress = silent) -> Any:
        """Work out a part's value from its inputs, without storing it."""
        requirements = self.graph.requirements_of(step, part)
        task = PartInputs(self, requirements, progress, self._work_name(step, part))
        for ref, stamp in task.stamps.items() if step.partitioning.job else ():
            is_same_cell = self.graph.step(ref.asset).partitioning is step.partitioning
            if is_same_cell and stamp and stamp.skipped:
                raise Skipped(stamp.skipped)  # A cell that does not exist has nothing to score.
        needs = self.graph.arguments(step, part).items()
        with ignoring_writes(self._watched(requirements)):
            return step.build(**{name: None if n is None else task.get(n) for name, n in needs})

    def _files(self, step: Step, part: Part, stamp: Stamp) -> Encoded:
        return self.store(step).read(part, stamp)

    def _keep(self, step: Step, part: Part, value: Any, stamp: Stamp) -> Stamp:
        self.write(self, step, part, value, stamp)
        stored = self.store(step).stamp(part)
        assert stored, f"{step.label(part)} was not stored"
        return stored


def files_of(value: Any, format: Format[Any]) -> Encoded:
    """Encode what a builder hands to its `write`. A skipped part has no files."""
    if value is None:
        return {}
    return value.files if isinstance(value, Copy) else format.encode(value)


def _with_keys(table: pl.DataFrame, step: Step, part: Part) -> pl.DataFrame:
    assert isinstance(step.format, Table)
    schema = step.format.schema
    keys = zip(step.partitioning.dimensions, part, strict=True)
    return table.with_columns(
        **{name: pl.lit(key).cast(schema[name]) for name, key in keys if name in schema}
    )


_LONGEST_VALUES = 120


def why_stale(builder: Builder, node: Node) -> str:
    """Say why a part whose inputs are up to date is stale, in words that can follow "because"."""
    step, part = node
    store = builder.store(step)
    if (earlier := store.stamp(part)) is None:
        is_damaged = store.has(part)
        return "its files are not the ones that were stored" if is_damaged else "it is missing"
    if earlier.rerun:
        return "a rerun was asked for"
    if earlier.failure:
        return "it failed last time"
    if earlier.made_from:
        before, now = earlier.made_from, builder.made_from(*node)
        names = [name for name in now | before if before.get(name) != now.get(name)]
        changes = [_change(name, before.get(name), now.get(name)) for name in names]
    else:
        changes = [f"its input {s.label(key)} has changed" for s, key in _upgraded(builder, node)]
    return ", and ".join(changes) or "its settings, a default or its code have changed"


def _upgraded(builder: Builder, node: Node) -> list[Node]:
    """List a part's inputs whose content has changed since before the last upgrade."""
    return [
        each
        for each in builder.graph.inputs(*node)
        if (before := builder.gate.digest_before(each))
        and (stamp := builder.fresh(*each))
        and stamp.digest != before
    ]


def _change(name: str, before: str | None, now: str | None) -> str:
    if name.startswith("input "):
        return f"its {name} has changed"
    if len(f"{before}{now}") > _LONGEST_VALUES:
        return f"{name} has changed"
    if before is None:
        return f"{name} is now {now}"
    return f"{name} was {before} and is now {now or 'the default'}"
