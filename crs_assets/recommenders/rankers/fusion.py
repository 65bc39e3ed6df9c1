"""Fuses several ranked lists into one: a model's own samples, or the answers of other rankers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import polars as pl
from pydantic import Field, field_validator

from crs_assets.catalog.ties import TieOrder, places_by_id
from crs_assets.columns import LIST_LENGTH
from crs_assets.core.needs import Derived, Inputs, Need, Precomputed, Ref, Resource
from crs_assets.llm.replies import total_cost
from crs_assets.recommenders.answers import answers_table, listing, n_listed
from crs_assets.recommenders.pools import Pool, candidates
from crs_assets.recommenders.rankings import PARSER, resolved_rankings
from crs_assets.study.components.assets import TIE_ORDER
from crs_assets.study.components.queries import Query
from crs_assets.study.components.ranker import (
    Answer,
    Cell,
    Member,
    Problems,
    Ranker,
    RankerSpec,
    Repeats,
)
from crs_assets.study.problems import unknown_key
from crs_assets.study.study import Study

_DAMPING = 60  # As in Cormack et al. (SIGIR 2009): being listed counts for far more than the place.


def fuse(
    lists: pl.DataFrame,
    by: list[str],
    depth: int = LIST_LENGTH,
    among_tied: Mapping[str, int] | None = None,
) -> pl.DataFrame:
    """Fuse the `entries` of the rows that share `by`, by reciprocal rank and each row's `weight`.

    Ties go by the places `among_tied`, or else by the entry itself. So the order of the rows
    changes nothing.
    """
    entry = pl.col("entries")
    tied = entry.replace_strict(among_tied, return_dtype=pl.Int64) if among_tied else entry
    votes = (
        lists.lazy()
        .with_columns(place=pl.int_ranges(1, pl.col("entries").list.len() + 1))
        .explode("entries", "place")
        .drop_nulls("entries")
        .group_by(*by, "entries")
        .agg(score=(pl.col("weight") / (_DAMPING + pl.col("place"))).sum().round(10))
        .sort("score", tied, descending=[True, False])
        .group_by(by)
        .agg(pl.col("entries").head(depth))
    )
    groups = lists.lazy().select(by).unique(maintain_order=True)
    fused = groups.join(votes, by, "left", maintain_order="left")
    return fused.with_columns(pl.col("entries").fill_null([])).collect()


def fuse_answers(
    groups: Sequence[Sequence[Answer]],
    pool: Pool,
    weights: Sequence[float] | None = None,
    ties: TieOrder | None = None,
) -> list[Answer]:
    """Fuse each group of answers into one. Only titles that the pool allows get a vote."""
    answers = answers_table([answer for group in groups for answer in group])
    lists = resolved_rankings(answers, pool).select(
        group=pl.Series([number for number, group in enumerate(groups) for _ in group]),
        weight=pl.Series([*(weights or [1.0] * len(groups[0]))] * len(groups)),
        entries=pl.col("item_ids").list.drop_nulls(),
    )
    among_tied = places_by_id(ties, pool.catalog) if ties else None
    fused = fuse(lists, ["group"], max(map(n_listed, pool.queries)), among_tied)[
        "entries"
    ].to_list()
    return [_as_answer(group, items, pool) for group, items in zip(groups, fused, strict=True)]


def _as_answer(group: Sequence[Answer], item_ids: list[str], pool: Pool) -> Answer:
    cost = total_cost([answer.cost for answer in group])
    case_index, trial = group[0][:2]
    for failed in (answer for answer in group if answer.status == "failed"):
        return Answer(case_index, trial, "failed", error=failed.error, cost=cost)
    calls = [
        {"step": f"answer {number}", "outcome": answer.status, "call_key": step["call_key"]}
        for number, answer in enumerate(group, 1)
        for step in answer.steps or [{"call_key": answer.call_key}]
        if step["call_key"]
    ]
    return listing(case_index, trial, item_ids, pool.catalog, cost)._replace(steps=calls or None)


class FusionSpec(RankerSpec):
    """The backend `fusion`, which fuses the stored answers of other models of the study."""

    citations = ("cormack2009fusion",)
    works_like_a_retriever = True

    of: Annotated[list[Member], Field(min_length=2)]

    @field_validator("of", mode="before")
    @classmethod
    def _a_key_stands_for_its_model(cls, members: Any) -> Any:
        if not isinstance(members, list):
            return members
        return [{"model": member} if isinstance(member, str) else member for member in members]

    @property
    def members(self) -> list[Member]:
        return self.of

    def needs(self, cell: Cell) -> list[Need[Any]]:
        return [self._answers(cell), candidates(cell), PARSER, TIE_ORDER]

    def build(self, inputs: Inputs, cell: Cell) -> Ranker:
        members = zip(inputs.get(self._answers(cell)), (m.weight for m in self.of), strict=True)
        return FusionRanker(list(members), inputs.get(candidates(cell)), inputs.get(TIE_ORDER))

    def problems(self, key: str, study: Study) -> Problems:
        place = "models", key, "of"
        for member in self.of:
            yield from unknown_key(place, member.model, "models", study)
            yield from unknown_key(place, member.pool, "pools", study)
            if study.models[member.model].members:
                yield place, "a fusion cannot be a member. List its members instead."
            if study.models[member.model].has_only_ranks:
                yield place, f"only the targets' ranks are known of '{member.model}'. Take it out."

    def _answers(self, cell: Cell) -> Need[Sequence[pl.DataFrame]]:
        stored = (Ref[Any]("responses", (m.model, m.pool or cell.pool_key)) for m in self.of)
        return Precomputed(Derived(_together, *stored), _ANSWERS_TO_THE_MESSAGE)


_ANSWERS_TO_THE_MESSAGE = Resource[Sequence[pl.DataFrame]](lambda inputs: inputs.message.members)


def _together(*tables: pl.DataFrame) -> Sequence[pl.DataFrame]:
    return tables


@dataclass(frozen=True)
class FusionRanker:
    members: Sequence[tuple[pl.DataFrame, float]]
    """Each member's stored responses, and its weight."""
    pool: Pool
    ties: TieOrder | None

    def rank(self, queries: Sequence[Query], repeats: Repeats | None = None) -> list[Answer]:
        tables, weights = zip(*self.members, strict=True)
        rows = [table.with_columns(trial=0).select(Answer._fields).rows() for table in tables]
        answers = [{row[0]: Answer(*row) for row in of_member} for of_member in rows]
        groups = [[of_member[query.index] for of_member in answers] for query in queries]
        trials = range(repeats.trials if repeats else 1)
        fused = fuse_answers(groups, self.pool, weights, self.ties)
        return [answer._replace(trial=trial) for answer in fused for trial in trials]
