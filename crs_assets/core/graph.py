"""The steps of one study, with the parts that each has and what each part is made from."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import Any

from crs_assets.core.needs import Need, Ref, Requirements
from crs_assets.core.step import AnyStudy, Node, Step
from crs_assets.core.storage.formats import Format, Table
from crs_assets.core.storage.store import WHOLE, Part


class Graph:
    """The dependency graph of one study's steps and parts.

    It caches its answers, so make a new one when a file that the study names may change.
    """

    def __init__(self, study: AnyStudy, all_steps: Sequence[Step]) -> None:
        self.study, self.all_steps = study, list(all_steps)
        self._by_name = {step.name: step for step in all_steps}
        self.parts = cache(self._parts)
        self.format = cache(self._format)
        self.arguments = cache(self._arguments)
        self.requirements = cache(self._requirements)
        self.inputs = cache(self._inputs)
        self.parents = cache(self._parents)
        self.ancestors = cache(self._ancestors)

    @cached_property
    def steps(self) -> list[Step]:
        """The assets that have at least one part in this study, each after its parents."""
        ordered: dict[Step, None] = {}

        def visit(step: Step) -> None:
            if step not in ordered:
                for parent in sorted(self.parents(step), key=self.all_steps.index):
                    visit(parent)
                ordered[step] = None

        for step in filter(self.parts, self.all_steps):
            if step.is_asset:
                visit(step)
        return list(ordered)

    @property
    def followers(self) -> list[Step]:
        """The study's checks and the user's ops. No built-in asset is made from one of these."""
        return [step for step in self.all_steps if not step.is_asset and self.parts(step)]

    def add_followers(self, steps: Iterable[Step]) -> None:
        """Add steps that are known only once the user's modules have been loaded."""
        for step in steps:
            self.all_steps.append(step)
            self._by_name[step.name] = step

    def nodes(self) -> list[Node]:
        """Every part of the study's assets and followers, each step after its parents."""
        return [(s, part) for s in (*self.steps, *self.followers) for part in self.parts(s)]

    def step(self, name: str) -> Step:
        return self._by_name[name]

    def guests_of(self, step: Step) -> list[Step]:
        """The study's assets whose rows also show in this step's table."""
        tables = ((s, s.format) for s in self.all_steps if isinstance(s.format, Table))
        return [
            other for other, table in tables if table.also_in == step.name and self.parts(other)
        ]

    def node(self, ref: Ref[Any]) -> Node:
        return self.step(ref.asset), ref.part

    def with_inputs(self, targets: Iterable[Node]) -> set[Node]:
        """Find these parts and all their required inputs, however far back."""
        wanted = set(targets)
        waiting = list(wanted)
        while waiting:
            for node, is_required in self.inputs(*waiting.pop()).items():
                if is_required and node not in wanted:
                    wanted.add(node)
                    waiting.append(node)
        return wanted

    def _parts(self, step: Step) -> list[Part]:
        return step.parts(self.study)

    def _format(self, step: Step) -> Format[Any]:
        return step.table_in(self.study) if step.table_in else step.format

    def _arguments(self, step: Step, part: Part) -> dict[str, Need[Any] | None]:
        """The need of each of the step's parameters."""
        arguments: dict[str, Need[Any] | None] = {}
        for name, annotated in step.parameters.items():
            if annotated is None:
                other = self.step(name)
                own = part if other.partitioning is step.partitioning else WHOLE
                arguments[name] = Ref(name, own) if self.parts(other) else None
            elif isinstance(annotated, Need):
                arguments[name] = annotated
            else:
                arguments[name] = annotated(self.study, part)
        return arguments

    def _requirements(self, *needs: Need[Any] | None) -> Requirements:
        # Many parts share most of their needs, so each need is followed only once.
        if len(needs) != 1:
            return Requirements(self.study).merge(map(self.requirements, needs))
        if (need := needs[0]) is None or type(need).declare is not Need.declare:
            return Requirements(self.study).add(need)
        return Requirements(self.study, declared={need}).merge(map(self.requirements, need.needs()))

    def requirements_of(self, step: Step, part: Part) -> Requirements:
        return self.requirements(*self.arguments(step, part).values(), *step.after)

    def _inputs(self, step: Step, part: Part) -> dict[Node, bool]:
        """Map each input of a part to whether that input is required."""
        refs = self.requirements_of(step, part).refs
        return {self.node(ref): is_required for ref, is_required in refs.items()}

    def _parents(self, step: Step) -> set[Step]:
        inputs = (node for part in self.parts(step) for node in self.inputs(step, part))
        return {parent for parent, _ in inputs} - {step}

    def _ancestors(self, step: Step) -> set[Step]:
        return {each for parent in self.parents(step) for each in (parent, *self.ancestors(parent))}
