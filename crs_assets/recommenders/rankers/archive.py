"""The backend `archive`, which reads the answers that the paper's models gave.

Only their text is read, and none of the archive's own parsed lists or scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import Field

from crs_assets.core.needs import Given, Inputs, Need
from crs_assets.core.readers.files import parquet_columns
from crs_assets.core.settings.fields import File, Locate, files_in
from crs_assets.core.storage.files import hash_of_file
from crs_assets.data.datasets.archived_split import read_test_users
from crs_assets.errors import InputError, Skipped, suggestion
from crs_assets.recommenders.answers import StoredAnswers, calls
from crs_assets.study.components.kinds import TRAINABLES
from crs_assets.study.components.queries import Query
from crs_assets.study.components.ranker import Answer, Cell, Problems, Ranker, Repeats
from crs_assets.study.components.retriever import RetrieverSpec
from crs_assets.study.loading import load_study
from crs_assets.study.problems import needs_whole_dialogues
from crs_assets.study.study import Study

_STABILITY_POOL = "c250"
_NUMBERS = ("prompt_idx", "trial_idx", "temperature")


class ArchiveSpec(StoredAnswers):
    model: str
    answers: list[File] = Field(default=[])
    stability_answers: list[File] = Field(default=[])
    case_order: File | None = None

    def needs(self, cell: Cell) -> list[Need[Any]]:
        return [Given("archived pool", archived_name(cell.pool))]

    def build(self, inputs: Inputs, cell: Cell) -> Ranker:
        return ArchiveRanker(self, cell.pool, inputs.locate)

    def unused_keys(self, cell: Cell) -> set[str]:
        return {"answers" if cell.repeats else "stability_answers"}

    def unsupported(self, cell: Cell, study: Study) -> str | None:
        is_own = all(file.path for file in (*self.answers, *self.stability_answers))
        if is_own or not cell.pool.retriever or _could_have_seen(cell.pool, study):
            return None
        return "This pool is made from other data or settings than the one that the model saw."

    def problems(self, key: str, study: Study) -> Problems:
        yield from needs_whole_dialogues(f"the archived model '{key}' saw", study)

    def sees_order_of(self, pool: RetrieverSpec) -> bool:
        return not pool.is_shuffled  # The archive does not record its shuffles.


@dataclass(frozen=True)
class ArchiveRanker:
    spec: ArchiveSpec
    pool: RetrieverSpec
    locate: Locate

    def rank(self, queries: Sequence[Query], repeats: Repeats | None = None) -> list[Answer]:
        rows = self._rows(repeats)
        self._check_case_order(queries)
        texts = {(query, trial): text for query, trial, text in rows.rows()}
        return [
            _answer(query.index, trial, texts.get((query.number, trial)))
            for query, trial in calls(queries, repeats)
        ]

    def _rows(self, repeats: Repeats | None) -> pl.DataFrame:
        """Read a cell's rows from the last file that has any, as later files supersede others."""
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

    def _check_case_order(self, queries: Sequence[Query]) -> None:
        """Refuse dialogues other than the archive's.

        The archive only numbers its cases, so its answers would silently fit any dialogues.
        """
        if self.spec.case_order is None:
            return
        path = self.locate(self.spec.case_order)
        archived = _dialogue_of_case(path, hash_of_file(path))
        for query in queries:
            if archived.get(query.number) != query.dialogue_id:
                raise InputError(
                    f"Case {query.index} is dialogue {query.dialogue_id}, which is not the "
                    "one that the archived models answered. Remove them from a study of other "
                    "dialogues."
                )


def _could_have_seen(pool: RetrieverSpec, study: Study) -> bool:
    """Whether a pool is built from the paper's inputs, and so matches what archived models saw."""
    is_trained = pool.kind in TRAINABLES
    tables = ["catalog", *(["interactions"] if is_trained else ["metadata"] if pool.size else [])]
    inputs = [list(files_in(study.dataset.settings_for(table))) for table in tables]
    is_pinned = all(files and not any(file.path for file in files) for files in inputs)
    if not (is_pinned and is_trained):
        return is_pinned
    (fitted,) = study.trainables_of(pool)
    return dict(fitted) == dict(_paper().trainable(pool.kind))


@cache
def _paper() -> Study:
    return load_study("paper")


def archived_name(pool: RetrieverSpec) -> str | None:
    """Return the archive's name for a pool with these settings, or None if it has no such pool."""
    chosen = pool.chosen_settings
    is_redefined = (
        chosen.keys() & {"encoder", "dislike_weight"} or chosen.get("index") == "approximate"
    )
    if is_redefined or pool.is_shuffled != pool.shuffles_by_default:
        return None
    names = {None: "c0", "catalog": "cALL", "semantic": f"c{pool.size}"}
    return names.get(pool.retriever, f"{pool.retriever}_c{pool.size}")


def _answer(case_index: int, trial: int, text: str | None) -> Answer:
    if text is None:
        return Answer(case_index, trial, "failed", error="The archive lacks this answer.")
    return Answer(case_index, trial, "ok" if text.strip() else "empty", text)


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
