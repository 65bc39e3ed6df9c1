"""The answers that the paper's models gave. Only their keys and their text are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from operator import attrgetter
from pathlib import Path

import polars as pl

from crs_assets.components.queries import Example
from crs_assets.datasets.archived_split import read_test_users
from crs_assets.datasets.protocol import Locate
from crs_assets.errors import InputError, Skipped, suggestion
from crs_assets.llm.backend import Reply
from crs_assets.readers.files import parquet_columns
from crs_assets.recommenders.answers import Answer, Repeats, calls
from crs_assets.settings.fields import files_in
from crs_assets.storage.files import hash_of_file
from crs_assets.study.baselines import BaselineSettings
from crs_assets.study.loading import load_study
from crs_assets.study.models import ArchiveSpec
from crs_assets.study.pools import RetrieverSpec
from crs_assets.study.study import Study

_STABILITY_POOL = "c250"
_NUMBERS = ("prompt_idx", "trial_idx", "temperature")


@dataclass(frozen=True)
class ArchiveRanker:
    spec: ArchiveSpec
    pool: RetrieverSpec
    locate: Locate

    def rank(self, cases: Sequence[Example], repeats: Repeats | None = None) -> list[Answer]:
        rows = self._rows(repeats)
        self._check_case_order(cases)
        texts = {(case, trial): text for case, trial, text in rows.rows()}
        return [
            _answer(case.index, trial, texts.get((case.index, trial)))
            for case, trial in calls(cases, repeats)
        ]

    def _rows(self, repeats: Repeats | None) -> pl.DataFrame:
        """From the last file that has this cell, since a later run replaces an earlier one."""
        wanted = pl.col("pool") == (archived_name(self.pool) or "")
        if repeats:
            wanted &= pl.col("temperature") == repeats.temperature
        files = self.spec.stability_answers if repeats else self.spec.answers
        for file in reversed(files):
            rows = self._of_model(self.locate(file), repeats).filter(wanted)
            if rows.select("prompt_idx", "trial_idx").is_duplicated().any():
                raise InputError(f"{self.locate(file)}: '{self.spec.model}' answers a case twice.")
            if not rows.is_empty():
                return rows.select("prompt_idx", "trial_idx", "response")
        at = f" at temperature {repeats.temperature:g}" if repeats else ""
        raise Skipped(f"The archive has no answers of this model on a pool like this one{at}.")

    def _of_model(self, path: Path, repeats: Repeats | None) -> pl.DataFrame:
        by_model = _read(path, hash_of_file(path), repeats is not None)
        if self.spec.model not in by_model:
            raise InputError(
                f"{path} has no answers of '{self.spec.model}'. "
                + suggestion(self.spec.model, by_model)
            )
        return by_model[self.spec.model]

    def _check_case_order(self, cases: Sequence[Example]) -> None:
        """The archive knows a case only by its position, so other dialogues would fit silently."""
        if self.spec.case_order is None:
            return
        path = self.locate(self.spec.case_order)
        archived = _dialogue_of_case(path, hash_of_file(path))
        for case in cases:
            if archived.get(case.index) != case.dialogue_id:
                raise InputError(
                    f"Case {case.index} is dialogue {case.dialogue_id}, which is not the one that "
                    "the archived models answered. Remove them from a study of other dialogues."
                )


def could_have_seen(model: ArchiveSpec, pool_key: str, study: Study) -> bool:
    """The paper's own answers go only with pools that are made from the paper's inputs."""
    pool = study.pools[pool_key]
    if not pool.retriever or all(file.path for file in (*model.answers, *model.stability_answers)):
        return True
    tables = [
        "catalog",
        *(["interactions"] if pool.baseline else ["metadata"] if pool.size else []),
    ]
    inputs = [list(files_in(study.dataset.settings_for(table))) for table in tables]
    is_pinned = all(files and not any(file.path for file in files) for files in inputs)
    name = pool.baseline or ""
    return is_pinned and (not name or study.baselines.of(name) == _papers_baselines().of(name))


@cache
def _papers_baselines() -> BaselineSettings:
    return load_study("paper").baselines


def archived_name(pool: RetrieverSpec) -> str | None:
    """Going by its settings, not its key: a pool that was redefined is not the one models saw."""
    paper = RetrieverSpec.model_construct(retriever=pool.retriever)
    settings = attrgetter("encoder", "dislike_weight", "is_shuffled")
    if settings(pool) != settings(paper) or pool.index == "approximate":
        return None
    names = {None: "c0", "catalog": "cALL", "semantic": f"c{pool.size}"}
    return names.get(pool.retriever, f"{pool.retriever}_c{pool.size}")


def _answer(case_index: int, trial: int, text: str | None) -> Answer:
    if text is None:
        return Answer(case_index, trial, "failed", error="The archive lacks this answer.")
    return Answer(case_index, trial, Reply(text).status, text)


@lru_cache(maxsize=8)
def _dialogue_of_case(path: Path, checksum: str) -> dict[int, str]:
    return dict(enumerate(read_test_users(path)))


@lru_cache(maxsize=8)
def _read(path: Path, checksum: str, has_trials: bool) -> dict[str, pl.DataFrame]:
    keys = ["temperature", "trial_idx"] if has_trials else ["n_candidates"]
    rows = parquet_columns(path, ["model", "prompt_idx", "response", *keys], ["prompt_source"])
    for column, kind in rows.schema.items():
        if kind.is_numeric() != (column in _NUMBERS) or kind.is_nested():
            wanted = "numbers" if column in _NUMBERS else "text"
            raise InputError(f"{path}: the column '{column}' holds {kind}, but must hold {wanted}.")
    named_by = [column for column in ("prompt_source", "n_candidates") if column in rows.columns]
    rows = rows.with_columns(
        pool=pl.coalesce(*named_by, pl.lit(_STABILITY_POOL)),
        trial_idx=pl.col("trial_idx") if has_trials else 0,
    )
    return {str(model): group for (model,), group in rows.group_by("model", maintain_order=True)}
