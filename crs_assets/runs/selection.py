"""Which parts of which assets a command asks for."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from crs_assets.core.checks import Check
from crs_assets.core.graph import Graph
from crs_assets.core.step import Node, Step
from crs_assets.core.storage.store import Part
from crs_assets.errors import InputError, suggestion
from crs_assets.study.components.component import split_seed
from crs_assets.study.study import OwnTasks, Study, temperature_key


@dataclass(frozen=True, eq=False, kw_only=True)
class UserOp(Step):
    """A step that runs one Dagster op of the user's. Its value is the findings of its checks."""

    needs_cases: bool = False
    op_name: str
    makes: tuple[str, ...]
    """The names of the op's assets."""
    checks: tuple[str, ...]
    """The names of the assets that it checks."""

    @property
    def name(self) -> str:
        return f"yours.{self.op_name}"


@dataclass(frozen=True)
class Selection:
    """The options of `crs run` that choose what to make. Anything left empty selects all."""

    models: Sequence[str] = ()
    pools: Sequence[str] = ()
    temperatures: Sequence[float] = ()
    assets: str = ""
    rerun: Sequence[str] = ()

    def wanted(self, graph: Graph) -> set[Node]:
        """Find the selected parts, all that they cannot be made without, and their checks."""
        if (models := graph.study.models_named(self.models)) != list(self.models):
            return replace(self, models=models).wanted(graph)
        self._validate(graph.study)
        if not self.assets:
            wanted = graph.with_inputs(self._parts_of(graph, set(graph.steps), is_named=False))
            has_cells = any(step.partitioning.has_cells for step, _ in wanted)
            if self._has_filter and not (has_cells or graph.study.own_tasks):
                raise InputError("No cell has all of the chosen --model, --pool and --temperature.")
            wanted = graph.with_inputs([*wanted, *_tables_of_weights(wanted, graph)])
            return with_followers(graph, wanted, set(graph.followers))
        if not (named := _named(self.assets, graph, "--select")):
            raise InputError("--select: name at least one asset.")
        ops = {op for step in named for op in (step, *graph.ancestors(step)) if not op.is_asset}
        assets = {step for step in named.union(*map(graph.parents, ops)) if step.is_asset}
        # A named summary is of little use without what it sums up.
        summed_up = set().union(*(graph.ancestors(s) for s in assets if s.stage == "report"))
        targets = self._parts_of(graph, assets, True) + self._parts_of(graph, summed_up, False)
        return with_followers(graph, graph.with_inputs(targets), ops)

    def to_rerun(self, graph: Graph, wanted: set[Node]) -> list[Node]:
        steps = _named(",".join(f"{name}+" for name in self.rerun), graph, "--rerun")
        nodes = [node for node in wanted if node[0] in steps]
        if steps and not nodes:
            raise InputError("--rerun: that asset is outside what the other options select.")
        return nodes

    @property
    def _has_filter(self) -> bool:
        return bool(self.models or self.pools or self.temperatures)

    def _parts_of(self, graph: Graph, steps: set[Step], is_named: bool) -> list[Node]:
        return [
            (step, part)
            for step in steps
            for part in graph.parts(step)
            if self._includes(graph, step, part, is_named)
        ]

    def _includes(self, graph: Graph, step: Step, part: Part, is_named: bool) -> bool:
        study = graph.study
        if not (is_named or step.partitioning.is_made_by_default(study, part)):
            return False
        keys = dict(zip(step.partitioning.dimensions, part, strict=True))
        if tasks := study.own_tasks:
            system = keys.get(tasks.dimension)
            return not (system and self.models) or system in self.models
        if "temperature" in keys and study.stability:
            keys["pool"] = study.stability.pool
        elif "model" in keys and self.temperatures:
            return False
        if self.models and (fitted := keys.get("baseline") or keys.get("scorer")):
            used = study.trainables_of(*map(study.any_cell, self.models))
            return is_named and split_seed(fitted)[0] in [each.weights_name for each in used]
        temperatures = [temperature_key(temperature) for temperature in self.temperatures]
        filters = {"model": self.models, "pool": self.pools, "temperature": temperatures}
        if any(name in keys and keep and keys[name] not in keep for name, keep in filters.items()):
            return False
        # Under a filter, the groundwork is done only as far as the chosen cells need it.
        is_result = step.partitioning.has_cells or any(
            earlier.partitioning.has_cells for earlier in graph.ancestors(step)
        )
        is_of_chosen_pool = bool(self.pools) and "pool" in keys
        return bool(is_named or is_result or is_of_chosen_pool or not self._has_filter)

    def _validate(self, study: Study) -> None:
        if tasks := study.own_tasks:
            self._validate_systems(tasks)
            return
        known = study.stability.temperatures if study.stability else []
        for flag, given, names in (
            ("--model", self.models, list(study.models)),
            ("--pool", self.pools, list(study.pools)),
        ):
            for name in set(given) - set(names):
                raise InputError(f"{flag}: '{name}' is not in the study. {suggestion(name, names)}")
        for temperature in set(self.temperatures) - set(known):
            listed = ", ".join(map(temperature_key, known)) or "none"
            raise InputError(
                f"--temperature: {temperature:g} is not in the study. Add it to "
                f"`stability.temperatures`, which has {listed}."
            )

    def _validate_systems(self, tasks: OwnTasks) -> None:
        if self.pools or self.temperatures:
            raise InputError("This study has no cells, so leave out --pool and --temperature.")
        for name in (name for name in self.models if name not in tasks.systems):
            hint = suggestion(name, tasks.systems)
            raise InputError(f"--model: '{name}' is no {tasks.dimension} of the study. {hint}")


def with_followers(graph: Graph, wanted: set[Node], ops: Collection[Step] = ()) -> set[Node]:
    """Add the wanted assets' checks and the user's `ops`, if their inputs are wanted too."""
    wanted = set(wanted)
    for step in graph.followers:
        steps = {earlier for earlier, _ in wanted}
        if isinstance(step, Check):
            is_due = step.asset in steps
        else:
            assert isinstance(step, UserOp)
            is_checking = not step.makes and not set(step.checks).isdisjoint(_by_name(steps))
            is_due = (step in ops or is_checking) and graph.parents(step) <= steps
        for part in graph.parts(step) if is_due else ():
            inputs = graph.inputs(step, part)
            if all(node in wanted for node in inputs if inputs[node]):
                wanted.add((step, part))
    return wanted


def _tables_of_weights(wanted: set[Node], graph: Graph) -> list[Node]:
    """List the parts of the tables that describe the wanted weights, such as `baseline_fits`."""
    tables = "baseline_fits", "hybrid_weights", "generator_fits", "tagger_fits"
    return [
        (step, part)
        for step in map(graph.step, tables)
        for part in graph.parts(step)
        if all(node in wanted for node in graph.inputs(step, part) if node[0].is_trained)
    ]


def _named(written: str, graph: Graph, flag: str) -> set[Step]:
    """Find the steps of names between commas or spaces. A + or * adds all that follows a name."""
    by_name = _by_name([*graph.steps, *graph.followers])
    chosen: set[Step] = set()
    for entry in re.findall(r"[^\s,]+", written):
        name = entry.strip("+*").removeprefix(f"{graph.study.name}/")
        if name not in by_name:
            raise InputError(f"{flag}: there is no asset '{name}'. {suggestion(name, by_name)}")
        chosen.add(by_name[name])
        if entry.endswith(("+", "*")):
            chosen |= {step for step in by_name.values() if by_name[name] in graph.ancestors(step)}
    return chosen


def _by_name(steps: Iterable[Step]) -> dict[str, Step]:
    """Map the name of each asset, built in or the user's, to the step that makes it."""
    by_name: dict[str, Step] = {}
    for step in steps:
        if isinstance(step, UserOp):
            by_name |= dict.fromkeys(step.makes, step)
        elif step.is_asset:
            by_name[step.name] = step
    return by_name
