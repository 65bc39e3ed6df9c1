"""What all contract tests share: a study of one component, built as `crs run` builds it."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import pytest

from crs_assets.core.builder import Builder
from crs_assets.core.executor import Executor
from crs_assets.core.needs import Need, Requirements
from crs_assets.core.plan import plan_of, stale_parts
from crs_assets.core.settings.document import Document
from crs_assets.core.settings.fields import written_in
from crs_assets.core.storage.files import hash_of
from crs_assets.core.storage.home import Home
from crs_assets.core.storage.store import WHOLE
from crs_assets.pipelines import load_pipeline
from crs_assets.runs.graph import builder_of
from crs_assets.study.loading import study_in
from crs_assets.study.study import Study
from crs_assets.testing.toy_data import toy_dataset

_WITH_TARGETS = {"cases", "dialogues"}


@dataclass(frozen=True)
class Laboratory:
    """Makes studies whose paths are relative to one folder, in a temporary home."""

    folder: Path
    home: Home
    dataset: Mapping[str, Any]

    def study(self, **keys: Any) -> Study:
        keys = {"dataset": self.dataset, "models": {"first": {"backend": "pool"}}} | keys
        data = {"name": f"contract_{hash_of(repr(keys))[:8]}", **keys}
        return study_in(Document(self.folder / "study.yaml", self._as_written(data)))

    def builder(self, **keys: Any) -> Builder:
        return builder_of(self.study(**keys), self.home)

    def _as_written(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {self._as_key(key): self._as_written(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return list(map(self._as_written, value))
        return written_in(self.folder, str(value)) if isinstance(value, str | Path) else value

    def _as_key(self, key: str) -> str:
        return written_in(self.folder, key) if ":" in key else key


class Contract:
    """The base class of the contract tests. A subclass names the component that they test."""

    component: ClassVar[str]
    """The name in a study file: `module:Class`, or the name of an entry point."""
    settings: ClassVar[Mapping[str, Any]] = {}
    """The component's keys. Paths and modules are relative to the test's file."""
    dataset: ClassVar[Mapping[str, Any] | None] = None
    """A study's section `dataset`, to test on. By default, 30 invented films."""

    @pytest.fixture(scope="class")
    @classmethod
    def folder(cls) -> Path:
        return Path(inspect.getfile(cls)).resolve().parent

    @pytest.fixture(scope="class")
    @classmethod
    def laboratory(cls, folder: Path, tmp_path_factory: pytest.TempPathFactory) -> Laboratory:
        # All classes share it, so that what they have in common is made once.
        (shared := tmp_path_factory.getbasetemp() / "crs-contracts").mkdir(exist_ok=True)
        return Laboratory(folder, Home(shared / "home"), cls.dataset or toy_dataset(shared))


def make(builder: Builder, asset: str, *part: str) -> None:
    """Make one part of an asset, and all that it needs."""
    wanted = builder.graph.with_inputs([(builder.graph.step(asset), part or WHOLE)])
    plan = plan_of(builder.graph, stale_parts(builder, wanted))
    for error in Executor(builder, plan).run().values():
        raise error


def tables_with_targets(builder: Builder, *needs: Need[Any]) -> set[str]:
    """Name the tables with the test targets that some needs read."""
    return {ref.asset for ref in Requirements(builder.study).add(*needs).refs} & _WITH_TARGETS


def offered_in_a_chat(builder: Builder, pipeline: str, message: str) -> list[str]:
    """Save one of a study's pipelines, load it again, and give the ids that it recommends."""
    make(builder, "pipelines", pipeline)
    saved = builder.home.models / builder.study.name / "pipelines" / pipeline
    return [each.item_id for each in load_pipeline(saved).recommend(message)]
