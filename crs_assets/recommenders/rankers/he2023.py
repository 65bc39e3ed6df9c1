"""The backend `he2023`, which reads what He et al. (CIKM 2023) archived of a model.

That is either its whole answers, or only the rank at which it listed each target.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import polars as pl
from pydantic import Field, model_validator

from crs_assets.catalog.items import Catalog
from crs_assets.core.needs import Inputs, Need, Ref, setting
from crs_assets.core.readers.files import csv_rows, json_lines, record_at
from crs_assets.core.settings.fields import File, Locate, Section
from crs_assets.data.archived_cases import ArchivedCase, read_archived_cases
from crs_assets.errors import InputError, Skipped
from crs_assets.llm.replies import Reply
from crs_assets.recommenders.answers import StoredAnswers
from crs_assets.recommenders.placed_lists import RANKS_TO
from crs_assets.study.components.assets import CATALOG
from crs_assets.study.components.queries import Query
from crs_assets.study.components.ranker import Answer, Cell, Problems, Ranker, Repeats
from crs_assets.study.study import Study
from crs_assets.text.nearest_names import items_by_name

_RECIPROCAL_RANK = f"mrr@{RANKS_TO}"
_NO_TRIALS = "The archive has one answer to each case, and no repeats of it."


class RankFiles(Section):
    """A model's files `all.csv` under one scoring, with and without the items named earlier."""

    with_repeats: File
    no_repeats: File


class Ranks(Section):
    """The files of a model's ranks under each scoring that `matching` defines."""

    raw: RankFiles
    strict: RankFiles


class He2023Spec(StoredAnswers):
    citations = ("he2023zeroshot",)

    answers: File | None = None
    stop: Annotated[str, Field(min_length=1)] | None = None
    """The mark at which each answer is cut, for a model that went on to write the next turns."""
    ranks: Ranks | None = None

    @model_validator(mode="after")
    def _has_answers_or_ranks(self) -> Self:
        if bool(self.answers) == bool(self.ranks):
            raise ValueError("give either `answers` or `ranks`")
        if self.stop and self.ranks:
            raise ValueError("`stop` cuts `answers`, and ranks have no text. Remove it")
        return self

    @property
    def has_only_ranks(self) -> bool:
        return self.ranks is not None

    def needs(self, cell: Cell) -> list[Need[Any]]:
        return [Ref("cases"), setting("archived_cases"), CATALOG]

    def build(self, inputs: Inputs, cell: Cell) -> Ranker:
        cases, archive, catalog = map(inputs.get, self.needs(cell))
        if self.ranks:
            archived = read_archived_cases(archive, inputs.locate)
            answers = _rank_answers(self.ranks, archived, catalog, inputs.locate)
            return ArchivedAnswers(answers, cases)
        assert self.answers
        return ArchivedAnswers(_text_answers(inputs.locate(self.answers), self.stop), cases)

    def unsupported(self, cell: Cell, study: Study) -> str | None:
        if cell.repeats:
            return _NO_TRIALS
        return "He et al.'s models were shown no candidates." if cell.pool.retriever else None

    def problems(self, key: str, study: Study) -> Problems:
        place = "models", key
        if not study.archived_cases:
            yield place, "it needs `archived_cases`, the file of the cases that it answered."
        elif self.ranks and not study.archived_cases.entities:
            yield place, "its ranks hold only for its own targets. Add `archived_cases.entities`."
        elif self.ranks and (not study.matching or study.scoring == "resolved"):
            yield (
                place,
                "its answers are not archived, so all models must be read as it was. Set "
                "`matching`, and `scoring: strict` or `raw`.",
            )


@dataclass(frozen=True)
class ArchivedAnswers:
    by_archived_index: Mapping[int, Answer]
    cases: pl.DataFrame

    def rank(self, queries: Sequence[Query], repeats: Repeats | None = None) -> list[Answer]:
        if repeats:
            raise Skipped(_NO_TRIALS)
        indexes = self.cases["archived_index"].gather([query.index for query in queries]).to_list()
        if missing := set(indexes) - self.by_archived_index.keys():
            raise InputError(
                f"The model's archive lacks case {min(missing)}, and every model must have every "
                "case. If it ends there, set `archived_cases.first` to that number."
            )
        return [
            self.by_archived_index[index]._replace(case_index=query.index)
            for query, index in zip(queries, indexes, strict=True)
        ]


def _text_answers(path: Path, stop: str | None) -> dict[int, Answer]:
    """Read the text of each answer in `extracted.jsonl`, and none of the archive's own lists."""
    answers = {}
    for line, record in json_lines(path):
        with record_at(path, line):
            index, text = int(record["index"]), record["resp"]["choices"][0]["message"]["content"]
            if index in answers or not isinstance(text, str):
                raise ValueError("each `index` must have one answer, which is text")
            text = text.partition(stop)[0] if stop else text
            answers[index] = Answer(index, 0, Reply(text).status, text)
    return answers


def _rank_answers(
    files: Ranks, archived: Sequence[ArchivedCase], catalog: Catalog, locate: Locate
) -> dict[int, Answer]:
    items = items_by_name(catalog)
    ranks = {
        scoring: [_read_ranks(locate(file), archived) for _, file in of_scoring]
        for scoring, of_scoring in files
    }

    def of_case(index: int) -> Iterator[dict[str, Any]]:
        for scoring, (with_repeats, no_repeats) in ranks.items():
            rows = zip(archived[index].targets, with_repeats[index], no_repeats[index], strict=True)
            for key, rank, new_rank in rows:
                item = items[key][0] if key in items else None
                yield {"scoring": scoring, "item_id": item, "rank": rank, "new_rank": new_rank}

    whole = set.intersection(*(set(by_case) for pair in ranks.values() for by_case in pair))
    return {index: Answer(index, 0, "ok", target_ranks=list(of_case(index))) for index in whole}


def _read_ranks(path: Path, archived: Sequence[ArchivedCase]) -> dict[int, list[int | None]]:
    """Read the rank of each case's targets, or None for one that is not among the first 20."""
    ranks: dict[int, list[int | None]] = {}
    for line, row in csv_rows(path, ["idx", _RECIPROCAL_RANK]):
        with record_at(path, line):
            index, reciprocal = int(row["idx"]), float(row[_RECIPROCAL_RANK])
            if reciprocal and not 1 / (RANKS_TO + 0.5) < reciprocal <= 1:
                raise ValueError(f"`{_RECIPROCAL_RANK}` must be 0, or one over a rank")
            if 0 <= index < len(archived):
                ranks.setdefault(index, []).append(round(1 / reciprocal) if reciprocal else None)
    for index, found in ranks.items():
        if problem := _misfit(found, archived[index].targets):
            raise InputError(
                f"{path}: case {index} has {problem} in `archived_cases.file`. Name the file of "
                "the cases that these ranks are for."
            )
    return ranks


def _misfit(ranks: Sequence[int | None], targets: Sequence[str]) -> str | None:
    """Say why these cannot be the ranks of these targets, of which one may be given twice."""
    if len(ranks) != len(targets):
        return f"{len(ranks)} rows, but {len(targets)} targets"
    hits = {(rank, target) for rank, target in zip(ranks, targets, strict=True) if rank}
    return "one rank for two different targets" if len(dict(hits)) < len(hits) else None
