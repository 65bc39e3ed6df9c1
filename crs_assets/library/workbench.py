"""A study's data, kept in memory between the calls that a notebook makes."""

import os
from dataclasses import dataclass
from typing import Any, TypeVar

from crs_assets.core.builder import Builder
from crs_assets.core.needs import Need, Ref, Requirements
from crs_assets.core.part_inputs import PartInputs
from crs_assets.core.preview import ReadOnly
from crs_assets.core.settings.fields import as_written, plain
from crs_assets.core.storage.home import Home
from crs_assets.library.running import build_parts, notebook_machine
from crs_assets.runs.graph import builder_of
from crs_assets.study.loading import load_study
from crs_assets.study.study import Study

Value = TypeVar("Value")


@dataclass
class Workbench:
    """Gives the value of any need in a study, and first makes the stored parts that it lacks."""

    builder: Builder
    state: Any
    """The settings, code and variables from which the builder's cached values were made."""

    @property
    def study(self) -> Study:
        study: Study = self.builder.study
        return study

    def get(self, need: Need[Value]) -> Value:
        return self.inputs_for(need).get(need)

    def inputs_for(self, *needs: Need[Any]) -> PartInputs:
        """Make the stale parts behind these needs, and return the source of their values."""
        requirements, graph = Requirements(self.study).add(*needs), self.builder.graph
        refs = [ref for ref, is_required in requirements.refs.items() if is_required]
        if unused := [ref for ref in refs if ref.part not in graph.parts(graph.step(ref.asset))]:
            self._include(unused)
        nodes = list(map(graph.node, refs))
        if missing := [node for node in nodes if not self.builder.fresh(*node)]:
            build_parts(self.builder, missing)
        return PartInputs(self.builder, requirements)

    def _include(self, refs: list[Ref[Any]]) -> None:
        """Add parts that nothing in the study's file needs, such as another encoder's vectors."""
        self.builder = _builder(self.study.also_needing(refs), self.builder.home)


_latest: dict[str, Workbench] = {}
_MOST_KEPT = 4


def open_workbench(reference: str) -> Workbench:
    """Read a study afresh. If it is as it was at the last call, what was loaded then is reused."""
    study, home = load_study(reference), Home.from_environment()
    written = as_written(study, name_of_local=lambda _, path: str(path))
    state = home, written, plain(study), dict(os.environ)
    bench = _latest.pop(reference, None)
    if bench and bench.state == state:
        bench.builder.forget()  # A data file may have been edited, or a run made meanwhile.
    else:
        bench = Workbench(_builder(study, home), state)
    _latest[reference] = bench
    if len(_latest) > _MOST_KEPT:
        del _latest[next(iter(_latest))]
    bench.builder.machine.unusable_models.clear()  # A server that was down may be up by now.
    return bench


def _builder(study: Study, home: Home) -> Builder:
    builder = builder_of(study, home)
    builder = ReadOnly(builder) if home.is_read_only else builder
    builder.machine = notebook_machine(home)
    builder.notes = builder.machine.notes
    return builder
