"""The steps of one study, with the parts that each has and what each part is made from."""

from collections.abc import Iterable, Sequence

from crs_assets.engine.step import Node, Step
from crs_assets.storage.store import Part
from crs_assets.study.study import Study


class Graph:
    def __init__(self, study: Study, all_steps: Sequence[Step]) -> None:
        self.study, self.all_steps = study, all_steps
        self.steps = [step for step in all_steps if self.parts(step)]
        """Those that have something to make, each after its parents."""

    def step(self, name: str) -> Step:
        return next(step for step in self.all_steps if step.name == name)

    def parts(self, step: Step) -> list[Part]:
        return step.partitioning.parts(self.study)

    def inputs(self, step: Step, part: Part) -> dict[Node, bool]:
        """Each part that this one is made from, and whether it is required."""
        inputs = step.inputs(self.study, part)
        return {node: not need.tolerates_gaps for node, need in inputs.items()}

    def parents(self, step: Step) -> set[Step]:
        return {p for part in self.parts(step) for p, _ in self.inputs(step, part)} - {step}

    def ancestors(self, step: Step) -> set[Step]:
        return step.ancestors

    def with_inputs(self, targets: Iterable[Node]) -> set[Node]:
        """The targets, and all that they cannot be made without."""
        wanted = set(targets)
        waiting = list(wanted)
        while waiting:
            for node, is_required in self.inputs(*waiting.pop()).items():
                if is_required and node not in wanted:
                    wanted.add(node)
                    waiting.append(node)
        return wanted
