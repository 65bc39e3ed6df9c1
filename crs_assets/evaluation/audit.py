"""The table `audit`, which counts how much of a study each known weak point touches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, NamedTuple

import polars as pl

from crs_assets.columns import integer, text
from crs_assets.core.needs import Given, Need
from crs_assets.core.part_inputs import rows_of
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.store import Part
from crs_assets.evaluation.paper_table import PaperTable, text_cell
from crs_assets.evaluation.significance import significance
from crs_assets.evaluation.stability import stability_scores
from crs_assets.evaluation.topic import Topic
from crs_assets.study.components.assets import Examples, Items
from crs_assets.study.study import Study
from crs_assets.text.named_targets import can_judge

_MOST_NAMED = 4
_CLEAN = "See clean_leaderboard"
AUDIT = Table(
    "audit",
    "Each known weak point of such studies, and how much of this one it touches.",
    {
        "weak_point": text("Its name, which is also that of its check and of its flag"),
        "n_flagged": integer("How many it touches; 0 if the study is free of it"),
        "n_total": integer("Of how many"),
        "unit": text("What is counted: cases, answers, tests, pools or stability cells"),
        "finding": text("What is wrong with those"),
        "remedy": text("The sound alternative"),
        "where_found": text("The cases, runs or pools that it touches most"),
    },
)


@dataclass(frozen=True)
class Evidence:
    """The tables in which the audit looks for weak points."""

    study: Study
    case_flags: pl.DataFrame
    answer_flags: pl.DataFrame
    significance: pl.DataFrame
    stability_scores: pl.DataFrame
    n_unjudged: int
    """The number of cases in a language in which a typed target may go unnoticed."""


class Extent(NamedTuple):
    """How many cases, answers or other units a weak point affects, and where it occurs most."""

    n_flagged: int
    n_total: int
    unit: str
    where: list[str]
    caveat: str = ""
    """What the finding's sentence must add, if some units are flagged for lack of a verdict."""


def _flagged_cases(flag: str, evidence: Evidence) -> Extent:
    flagged = evidence.case_flags.filter(flag)["case_index"]
    named = [f"case {index}" for index in flagged[: _MOST_NAMED + 1]]
    return Extent(len(flagged), evidence.case_flags.height, "cases", named)


def _named_targets(evidence: Evidence) -> Extent:
    extent = _flagged_cases("names_target", evidence)
    if n_unjudged := evidence.n_unjudged:
        caveat = f", or are in a language that this check cannot judge ({n_unjudged:,} of them)"
        return extent._replace(caveat=caveat)
    return extent


def _flagged_answers(flag: str, evidence: Evidence) -> Extent:
    flagged = evidence.answer_flags.filter(flag)
    runs = flagged.group_by("model", "pool").agg(n=pl.len().cast(pl.Int64))
    runs = runs.sort(-pl.col("n"), "model", "pool")
    named = [f"{model} × {pool} ({count})" for model, pool, count in runs.rows()]
    return Extent(flagged.height, evidence.answer_flags.height, "answers", named)


def lost_stars(significance: pl.DataFrame) -> pl.DataFrame:
    """Select the significant results that a test on the model's own pool would not confirm."""
    return significance.filter(
        pl.col("pool") != pl.col("baseline_pool"),
        pl.col("model") != pl.col("baseline"),
        pl.col("is_better") & ~pl.col("is_better_same_pool").fill_null(False),
    )


def _weak_baseline(evidence: Evidence) -> Extent:
    lost = lost_stars(evidence.significance)
    named = [f"{model} × {pool}" for model, pool in lost["model", "pool"].rows()]
    return Extent(lost.height, evidence.significance.height, "tests", named)


def _confounded_order(evidence: Evidence) -> Extent:
    pools, models = evidence.study.pools, evidence.study.models
    runs = evidence.answer_flags["model", "pool"].unique().rows()
    shown = {pool for model, pool in runs if models[model].is_language_model}
    compared = {key: pool for key, pool in pools.items() if key in shown and pool.is_shortlist}
    named = [
        f"{key} ({'shuffled' if pool.is_shuffled else 'ranked'})"
        for key, pool in compared.items()
        if _differs_in_order(key, evidence.study, set(compared))
    ]
    return Extent(len(named), len(compared), "pools", named)


def _differs_in_order(key: str, study: Study, compared: set[str]) -> bool:
    """Whether this pool is shuffled and another retriever's of its size are not, or vice versa."""
    orders: dict[str, set[bool]] = {}
    for pool in (study.pools[name] for name in compared):
        if pool.size == study.pools[key].size:
            orders.setdefault(repr(pool.chosen_settings), set()).add(pool.is_shuffled)
    of_key = orders[repr(study.pools[key].chosen_settings)]
    return any(of_key.isdisjoint(other) for other in orders.values())


def _empty_lists_agree(evidence: Evidence) -> Extent:
    cells = (
        evidence.stability_scores.filter(scoring=evidence.study.scoring)
        .group_by("model", "temperature", maintain_order=True)
        .agg(n=(pl.col("n_empty_lists") > 1).sum())
    )
    flagged = cells.filter(pl.col("n") > 0).sort("n", descending=True, maintain_order=True)
    named = ["{} at {:g} ({} cases)".format(*cell) for cell in flagged.rows()]
    return Extent(flagged.height, cells.height, "stability cells", named)


class WeakPoint(NamedTuple):
    """A known flaw of such studies: what it is, its remedy, and how to count it."""

    title: str
    explanation: str
    """The explanation in the HTML report, whose reader has neither study file nor tables."""
    finding: str
    """The end of a sentence that starts with a count, such as "95 of 999 cases"."""
    remedy: str
    measure: Callable[[Evidence], Extent]


WEAK_POINTS = {
    "names_target": WeakPoint(
        "The answer is typed out in the conversation",
        "A title that the system is meant to find is written in the text that it reads. A "
        "system that reads text can copy it, and one that sees only items cannot. A "
        "conversation in a language that the check cannot judge counts too.",
        "have a target's title typed out in the conversation",
        f"{_CLEAN}.",
        _named_targets,
    ),
    "repeats_target": WeakPoint(
        "The answer is among the given items",
        "A target is one of the items that the system is told about. Repeating those scores "
        "well, and recommends nothing new.",
        "have a target that the system is also given",
        f"{_CLEAN}, or under next-turn the recall without repeats.",
        partial(_flagged_cases, "repeats_target"),
    ),
    "sees_future": WeakPoint(
        "The system is told of later likes",
        "The system is told of an item that came up only after the recommendation was made, "
        "often in reply to it. A real recommender could not have known that.",
        "show a like that is first mentioned after a target",
        f"{_CLEAN}, or set `protocol: next-turn`.",
        partial(_flagged_cases, "sees_future"),
    ),
    "raw_ids": WeakPoint(
        "The prompt has an id in place of a title",
        "The prompt shows a number such as @123 where the speaker named a title, so a language "
        "model misses part of the conversation.",
        "have a raw @id in their prompt",
        "Use the built-in wording (`prompts: null`), and ids that the catalogue has.",
        partial(_flagged_cases, "raw_ids"),
    ),
    "masks_out_of_order": WeakPoint(
        "Hidden titles are numbered out of order",
        "Each target is hidden behind a numbered placeholder. In these prompts the numbers do "
        "not follow the conversation, which may mislead a language model.",
        "have masks that are not numbered in order of mention",
        "Use the built-in wording (`prompts: null`).",
        partial(_flagged_cases, "masks_out_of_order"),
    ),
    "history_out_of_order": WeakPoint(
        "Likes reach baselines out of order",
        "Some baselines predict from the order in which items were liked. They are given "
        "another order than that of the conversation. Other systems are not affected.",
        "give sequential baselines their likes in another order than that of mention",
        "Have the sequences built (`sequences: null` in `dataset.split`).",
        partial(_flagged_cases, "history_out_of_order"),
    ),
    "missed_by_matching": WeakPoint(
        "A right title is not counted",
        "The answer names a target, but spells it differently from the catalogue, for instance "
        "without its year. Strict scoring counts that as a miss.",
        "name a target that exact matching misses",
        "Use `resolved` scoring.",
        partial(_flagged_answers, "missed_by_matching"),
    ),
    "lists_placeholder": WeakPoint(
        "A placeholder is recommended",
        "The model lists the placeholder that hides a target, as if it were a title. That "
        "wastes a place in its list.",
        "list a mask in place of a title",
        "Use `decoding: constrained`, or `protocol: next-turn`, which has no masks.",
        partial(_flagged_answers, "lists_placeholder"),
    ),
    "no_answer": WeakPoint(
        "There is no answer",
        "The call failed, was filtered or came back empty. It counts as a miss, so the score "
        "also reflects how reliable the system was.",
        "failed, were filtered or are empty, and count as misses",
        "Retry the calls that failed, or raise `max_tokens`.",
        partial(_flagged_answers, "no_answer"),
    ),
    "cut_off": WeakPoint(
        "An answer or its prompt is cut off",
        "The model ran out of room for its answer, or could not read all of its prompt. It may "
        "be better than its score.",
        "were cut off, or had a prompt beyond the model's context",
        "Raise `max_tokens`, or use a smaller pool.",
        partial(_flagged_answers, "cut_off"),
    ),
    "weak_baseline": WeakPoint(
        "The baseline had other candidates",
        "A model beats a baseline that chose from another pool, but not that baseline on its "
        "own pool. The gain may come from the candidates, and not from the model.",
        "are significant against a baseline on another pool, but not against one on their own",
        "Run the baseline on every pool, and read `significance.is_better_same_pool`.",
        _weak_baseline,
    ),
    "confounded_order": WeakPoint(
        "Compared pools are ordered differently",
        "Some pools are shown best first, and others shuffled. Language models favour early "
        "candidates, so a gap between such pools mixes the retriever's effect with that of the "
        "order.",
        "are shown in another order than a pool of the same size that they are compared with",
        "Give pools of one size the same `order`.",
        _confounded_order,
    ),
    "empty_lists_agree": WeakPoint(
        "Empty lists count as agreeing",
        "Stability is how alike a model's repeated answers are. Two answers without any known "
        "title count as identical, so a model that breaks down looks stable.",
        "count two empty lists as agreeing",
        "Read the columns of `stability` that end in `_valid`.",
        _empty_lists_agree,
    ),
}


def first_few(names: Sequence[str]) -> str:
    """Join the first few names, and add an ellipsis if there are more."""
    return "; ".join([*names[:_MOST_NAMED], "…"] if len(names) > _MOST_NAMED else names)


def _audited(study: Study, part: Part) -> Need[Study]:
    pools = {
        key: [pool.chosen_settings, pool.size, pool.is_shuffled]
        for key, pool in study.pools.items()
    }
    backends = {key: model.backend for key, model in study.models.items()}
    return Given("outline", study, [pools, backends, study.scoring])


@step(AUDIT, "report")
def audit(
    study: Annotated[Study, _audited],
    case_flags: pl.DataFrame,
    answer_flags: pl.DataFrame,
    tests: Annotated[pl.DataFrame, rows_of(significance, is_required=True)],
    repeats: Annotated[pl.DataFrame, rows_of(stability_scores)],
    cases: Examples,
    catalog: Items,
) -> pl.DataFrame:
    flagged = (case for case in cases if case.names_target)
    n_unjudged = sum(not can_judge(case.targets, case.turns, catalog) for case in flagged)
    evidence = Evidence(study, case_flags, answer_flags, tests, repeats, n_unjudged)
    counts = ((name, point, point.measure(evidence)) for name, point in WEAK_POINTS.items())
    rows = [
        {"weak_point": name, "n_flagged": n_flagged, "n_total": n_total, "unit": unit}
        | {"finding": point.finding + caveat, "remedy": point.remedy}
        | {"where_found": first_few(where)}
        for name, point, (n_flagged, n_total, unit, where, caveat) in counts
    ]
    return AUDIT.frame(rows)


def _table(audit: pl.DataFrame) -> PaperTable:
    found = "{n_flagged:,} of {n_total:,} {unit}".format_map
    columns = {"Weak point": text_cell("weak_point"), "Found": found, "Those": text_cell("finding")}
    return PaperTable("The known weak points, counted in this study.", audit, columns, 3)


TOPIC = Topic("audit", _table, cells=True, place=190)
