"""The audit counts how much of a study each known weak point of such studies touches."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import polars as pl

from crs_assets.metrics.statistics import ALPHA
from crs_assets.storage.tables.audit import AUDIT
from crs_assets.study.study import Study

_MOST_NAMED = 4
_CLEAN = "See clean_leaderboard"


@dataclass(frozen=True)
class Evidence:
    """These are the tables in which the audit looks for weak points."""

    study: Study
    case_flags: pl.DataFrame
    answer_flags: pl.DataFrame
    significance: pl.DataFrame
    stability_scores: pl.DataFrame


class Count(NamedTuple):
    n_flagged: int
    n_total: int
    unit: str
    where: list[str]


def _flagged_cases(flag: str, evidence: Evidence) -> Count:
    flagged = evidence.case_flags.filter(flag)["case_index"]
    named = [f"case {index}" for index in flagged[: _MOST_NAMED + 1]]
    return Count(len(flagged), evidence.case_flags.height, "cases", named)


def _flagged_answers(flag: str, evidence: Evidence) -> Count:
    flagged = evidence.answer_flags.filter(flag)
    runs = flagged.group_by("model", "pool").agg(n=pl.len().cast(pl.Int64))
    runs = runs.sort(-pl.col("n"), "model", "pool")
    named = [f"{model} × {pool} ({count})" for model, pool, count in runs.rows()]
    return Count(flagged.height, evidence.answer_flags.height, "answers", named)


def _weak_baseline(evidence: Evidence) -> Count:
    """Count the significant results that a test on the model's own pool would not confirm."""
    tests = evidence.significance
    lost = tests.filter(
        pl.col("pool") != pl.col("baseline_pool"),
        pl.col("p_holm") < ALPHA,
        pl.col("p_holm_same_pool").fill_null(1) >= ALPHA,
    )
    named = [f"{model} × {pool}" for model, pool in lost["model", "pool"].rows()]
    return Count(lost.height, tests.height, "tests", named)


def _confounded_order(evidence: Evidence) -> Count:
    pools, models = evidence.study.pools, evidence.study.models
    runs = evidence.answer_flags["model", "pool"].unique().rows()
    shown = {pool for model, pool in runs if models[model].is_language_model}
    compared = {key: pool for key, pool in pools.items() if key in shown and pool.is_shortlist}
    named = [
        f"{key} ({'shuffled' if pool.is_shuffled else 'ranked'})"
        for key, pool in compared.items()
        if _differs_in_order(key, evidence.study, set(compared))
    ]
    return Count(len(named), len(compared), "pools", named)


def _differs_in_order(key: str, study: Study, compared: set[str]) -> bool:
    """Say whether another retriever's pools of this size are all shown in another order."""
    orders: dict[str, set[bool]] = {}
    for pool in (study.pools[each] for each in compared):
        if pool.size == study.pools[key].size:
            orders.setdefault(repr(pool.chosen_settings), set()).add(pool.is_shuffled)
    own = orders[repr(study.pools[key].chosen_settings)]
    return any(own.isdisjoint(other) for other in orders.values())


def _empty_lists_agree(evidence: Evidence) -> Count:
    cells = (
        evidence.stability_scores.filter(scoring="strict")
        .group_by("model", "temperature", maintain_order=True)
        .agg(n=(pl.col("n_empty_lists") > 1).sum())
    )
    flagged = cells.filter(pl.col("n") > 0).sort("n", descending=True, maintain_order=True)
    named = ["{} at {:g} ({} cases)".format(*cell) for cell in flagged.rows()]
    return Count(flagged.height, cells.height, "stability cells", named)


class WeakPoint(NamedTuple):
    """A known flaw of such studies: what it is, its remedy, and how to count it."""

    finding: str
    remedy: str
    measure: Callable[[Evidence], Count]


def _weak_points(
    count: Callable[[str, Evidence], Count], **points: tuple[str, str]
) -> dict[str, WeakPoint]:
    return {flag: WeakPoint(*texts, partial(count, flag)) for flag, texts in points.items()}


WEAK_POINTS = {
    **_weak_points(
        _flagged_cases,
        names_target=("have a target's title typed out in the conversation", f"{_CLEAN}."),
        repeats_target=(
            "have a target that the system is also given",
            f"{_CLEAN}, or under next-turn the recall without repeats.",
        ),
        sees_future=(
            "show a like that is first mentioned after a target",
            f"{_CLEAN}, or set `protocol: next-turn`.",
        ),
        raw_ids=(
            "have a raw @id in their prompt",
            "Use the built-in wording (`prompts: null`), and ids that the catalogue has.",
        ),
        masks_out_of_order=(
            "have masks that are not numbered in order of mention",
            "Use the built-in wording (`prompts: null`).",
        ),
        history_out_of_order=(
            "give sequential baselines their likes in another order than that of mention",
            "Have the sequences built (`sequences: null` in `dataset.split`).",
        ),
    ),
    **_weak_points(
        _flagged_answers,
        missed_by_matching=("name a target that exact matching misses", "Use `resolved` scoring."),
        lists_placeholder=(
            "list a mask in place of a title",
            "Use `decoding: constrained`, or `protocol: next-turn`, which has no masks.",
        ),
        no_answer=(
            "failed, were filtered or are empty, and count as misses",
            "Retry the calls that failed, or raise `max_tokens`.",
        ),
        cut_off=(
            "were cut off, or had a prompt beyond the model's context",
            "Raise `max_tokens`, or use a smaller pool.",
        ),
    ),
    "weak_baseline": WeakPoint(
        "are significant against a baseline on another pool, but not against one on their own",
        "Run the baseline on every pool, and read `significance.p_holm_same_pool`.",
        _weak_baseline,
    ),
    "confounded_order": WeakPoint(
        "are shown in another order than a pool of the same size that they are compared with",
        "Give pools of one size the same `order`.",
        _confounded_order,
    ),
    "empty_lists_agree": WeakPoint(
        "count two empty lists as agreeing",
        "Read the columns of `stability` that end in `_valid`.",
        _empty_lists_agree,
    ),
}


def audit_table(evidence: Evidence) -> pl.DataFrame:
    counts = ((name, point, point.measure(evidence)) for name, point in WEAK_POINTS.items())
    return AUDIT.frame(
        [
            {"weak_point": name, "n_flagged": n_flagged, "n_total": n_total, "unit": unit}
            | {"finding": point.finding, "remedy": point.remedy, "where_found": _first_few(where)}
            for name, point, (n_flagged, n_total, unit, where) in counts
        ]
    )


def _first_few(names: list[str]) -> str:
    return "; ".join(names[:_MOST_NAMED] + ["…"] * (len(names) > _MOST_NAMED))
