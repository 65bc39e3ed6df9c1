"""Makes a stored result of a finished run: its lists, and their provenance."""

import json
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from crs_assets.core.builder import Builder
from crs_assets.core.settings.fields import SourceFile, as_written, files_in
from crs_assets.core.storage import versions
from crs_assets.core.storage.store import Part
from crs_assets.data.sources import Sources
from crs_assets.errors import InputError
from crs_assets.evaluation.leaderboard import RunTables, stored_run
from crs_assets.evaluation.responses import responses
from crs_assets.leaderboard.backend import StoredSpec
from crs_assets.leaderboard.checking import Checker
from crs_assets.leaderboard.result_files import (
    AnsweredCase,
    Card,
    CaseKey,
    StoredResult,
    TrainingFile,
    case_digest,
    case_named,
    cases_digest,
    catalog_digest,
    key_of,
)
from crs_assets.leaderboard.study import name_of
from crs_assets.report.bibliography import as_citations, cited_by
from crs_assets.report.bundles.privacy import Scrubber
from crs_assets.study.components.assets import CATALOG, EXAMPLES
from crs_assets.study.components.ranker import Cell
from crs_assets.study.components.trainable import Trainable
from crs_assets.study.partitionings import random_parts_of_run, run_cell

_LEARNT = {"interactions", "baselines", "adapters"}
"""The assets through which a run can learn from the dataset's training files."""
_CHECKOUT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Declared:
    """What the author of a result says of it, because no study can tell."""

    about: str | None = None
    trained_on: Sequence[SourceFile] = ()
    """The training files, in place of the study's."""
    is_reconstruction: bool = False
    """Whether the training files that are not pinned are reconstructions."""
    commit: str | None = None


@dataclass(frozen=True)
class RunToStore:
    """One model on one pool of a study, with results that are up to date."""

    builder: Builder
    run: Part
    declared: Declared

    def result(self) -> StoredResult:
        self._require_own_lists()
        study, cases = self.builder.study, self.builder.get(EXAMPLES)
        catalog = self.builder.get(CATALOG)
        card = Card(
            version=versions.RESULT,
            system=study.label_of("model", self.run[0]),
            about=self.declared.about,
            settings=self._settings,
            is_trained_at_random=bool(self._seeds or random_parts_of_run(study, self.run)),
            seeds=self._seeds,
            training_files=self._training_files,
            citations=as_citations(cited_by(self.builder, [(responses, self.run)])),
            release=version("crs-assets"),
            commit=self.declared.commit or installed_commit(),
            protocol=study.protocol,
            cases_digest=cases_digest(cases),
            catalog_digest=catalog_digest(catalog),
            figures={},
        )
        result = StoredResult(card, self._answered_cases(card.n_lists))
        figures = Checker(study, cases, catalog).figures(result)
        return replace(result, card=card.model_copy(update={"figures": figures}))

    @property
    def _cell(self) -> Cell:
        return run_cell(self.builder.study, self.run)

    def _require_own_lists(self) -> None:
        for cell in (self._cell, *self.builder.study.member_cells(self._cell)):
            if isinstance(cell.model, StoredSpec):
                raise InputError(
                    f"'{cell.model_key}' is a stored result, whose provenance would be lost. "
                    "Store a model that the study runs."
                )
            if cell.model.has_only_ranks:
                raise InputError(f"Only the targets' ranks are known of '{cell.model_key}'.")

    @property
    def _seeds(self) -> list[int]:
        """The seeds to store. If any part of the run has only one, so has the result."""
        study, model = self.builder.study, self._cell.model
        if model.seeds:
            return model.seeds[:1] if random_parts_of_run(study, self.run) else model.seeds
        own = study.trainable(model.own_weights) if model.own_weights else None
        seed = getattr(own, "seed", None) if own and own.is_trained_at_random else None
        return [] if seed is None else [seed]

    def _answered_cases(self, n_lists: int) -> dict[CaseKey, AnsweredCase]:
        stored = self.builder.get(stored_run(self.builder.study, self.run))
        lists = map(self._lists, [*stored.by_seed.values(), stored.run][:n_lists])
        answered: dict[CaseKey, AnsweredCase] = {}
        for case, *ranked in zip(self.builder.get(EXAMPLES), *lists, strict=True):
            if key_of(case) in answered:
                raise InputError(
                    f"Two cases are {case_named(key_of(case))}, and a stored result could not "
                    "tell them apart."
                )
            answered[key_of(case)] = AnsweredCase(
                dialogue_id=case.dialogue_id,
                turn=case.turn,
                digest=case_digest(case),
                item_ids=ranked,
            )
        return answered

    def _lists(self, run: RunTables) -> list[list[str]]:
        """Take each answer's ids. Of a text, those are the titles that are items."""
        parsed = run.rankings.filter(scoring=self.builder.study.scoring).to_dicts()
        read = ([*row["item_ids"], *(row.get("new_item_ids") or ())] for row in parsed)
        given = zip(run.responses["item_ids"].to_list(), read, strict=True)
        return [list(dict.fromkeys(filter(None, ids or of_text))) for ids, of_text in given]

    @property
    def _trainables(self) -> list[Trainable]:
        study, cell = self.builder.study, self._cell
        return list(study.trainables_of(cell, cell.pool, *study.member_cells(cell)))

    @property
    def _settings(self) -> Any:
        """The run's settings without keys, addresses and folders. Baselines give defaults too."""
        study, cell = self.builder.study, self._cell
        used = [*study.keys_used_by(cell.model), *(member.model for member in cell.model.members)]
        settings = {
            "model": cell.model,
            "pool": cell.pool if cell.pool.retriever else None,
            "models": {key: study.entries[key] for key in used},
            "baselines": {each.weights_name: dict(each) for each in self._trainables},
            "dataset": study.dataset,
            "also_learn_from": study.also_learn_from,
            "ties": study.ties,
        }
        written = as_written({key: value for key, value in settings.items() if value}, name_of)
        return Scrubber().settings(_without_folders(to_jsonable_python(written, fallback=str)))

    @property
    def _training_files(self) -> list[TrainingFile]:
        files, sources = self.declared.trained_on, Sources(self.builder.home)
        inputs = self.builder.graph.with_inputs([(responses, self.run)])
        # Imported lists were made elsewhere, though the training rows settle their ties.
        is_imported = self._cell.model.is_stored
        if not (files or is_imported) and any(step.name in _LEARNT for step, _ in inputs):
            files = [*self.builder.study.training_files, *files_in(self._trainables)]
        if self.declared.is_reconstruction and not any(file.path for file in files):
            raise InputError("--reconstruction: the model learnt from no file of your own.")
        return [
            TrainingFile(
                name=name_of(file),
                sha256=sources.obtain(file)["sha256"],
                is_reconstruction=self.declared.is_reconstruction and file.path is not None,
            )
            for file in dict.fromkeys(files)
        ]


def _without_folders(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_folders(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_without_folders, value))
    is_a_path = isinstance(value, str) and value.startswith(("/", "~/"))
    return Path(value).name if is_a_path else value


def installed_commit() -> str | None:
    """Find the commit of crs-assets, if it runs from a checkout or was installed from git."""
    if (_CHECKOUT / ".git").exists():
        command = "git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"
        with suppress(OSError, subprocess.CalledProcessError):
            return subprocess.check_output(command, cwd=_CHECKOUT, text=True).strip()
    origin = json.loads(distribution("crs-assets").read_text("direct_url.json") or "{}")
    commit: str | None = origin.get("vcs_info", {}).get("commit_id")
    return commit
