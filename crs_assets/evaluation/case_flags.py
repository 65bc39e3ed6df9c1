"""The table `case_flags`, which marks flawed cases, and `clean_leaderboard`, which omits them."""

import re
from typing import Annotated, Any

import polars as pl

from crs_assets.columns import CASE, MODEL, POOL, SCORING, flag, integer, number, with_intervals
from crs_assets.core.needs import Given, Need
from crs_assets.core.part_inputs import rows_of
from crs_assets.core.settings.fields import SourceFile
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.store import Part
from crs_assets.evaluation.leaderboard import mean_scores
from crs_assets.evaluation.paper_table import (
    RUN_LABELS,
    PaperTable,
    interval_cell,
    metric_heading,
    number_cell,
)
from crs_assets.evaluation.scores import scores
from crs_assets.evaluation.standings import Standings
from crs_assets.evaluation.topic import Topic
from crs_assets.recommenders.trainable.recbole.atomic_files import listed_histories
from crs_assets.study.components.assets import SCORED_DIALOGUES, Examples, Items, Locator
from crs_assets.study.components.metric import metric_columns
from crs_assets.study.components.queries import Example
from crs_assets.study.study import Study

_RAW_ID = re.compile(r"(?<![A-Za-z]@)(?<=@)\d{2,}")
_MASK = re.compile(r"\[HIDDEN (\d+)\]|MASK_ACCEPTED_(\d+)")
_TURNS = re.compile(r"^(?:seeker|recommender): ", re.IGNORECASE | re.MULTILINE)
FLAGS_OF_A_CASE = {
    "names_target": "A target's title is typed out in the conversation, or that cannot be judged",
    "repeats_target": "A target is among the items that the system is given",
    "sees_future": "A liked item is first mentioned after the first target",
    "raw_ids": "The prompt holds an @id that was not written out",
    "masks_out_of_order": "The prompt's masks are not numbered in order of mention",
}
CASE_FLAGS = Table(
    "case_flags",
    "What is wrong with each case, whatever the model.",
    {
        **CASE,
        **{name: flag(comment) for name, comment in FLAGS_OF_A_CASE.items()},
        "is_clean": flag("Whether none of those holds"),
        "history_out_of_order": flag("A sequential baseline gets the likes in another order"),
    },
)


def _test_sequences(study: Study, part: Part) -> Need[SourceFile] | None:
    """The need for the dataset's file of test histories, if a sequential baseline reads one."""
    is_read = "sequential" in study.parts_needed("atomic_files")
    files = study.atomic_files("sequential") if is_read else ()
    return Given("sequences", files[-1]) if files else None


@step(CASE_FLAGS, "report")
def case_flags(
    sequences: Annotated[SourceFile | None, _test_sequences],
    dialogues: Annotated[pl.DataFrame, SCORED_DIALOGUES],
    interactions: pl.DataFrame,
    prompts: pl.DataFrame,
    cases: Examples,
    catalog: Items,
    locate: Locator,
) -> pl.DataFrame:
    histories = listed_histories(locate(sequences), interactions, catalog) if sequences else {}
    named = dict(dialogues.filter(split="test")["dialogue_id", "message_items"].rows())
    wording = dict(prompts.filter(with_pool=False)["case_index", "head"].rows())
    rows = []
    for case in cases:
        order = catalog.canonical(item for items in named[case.dialogue_id] for item in items)
        history = catalog.canonical(histories.get(case.dialogue_id, []))
        rows.append(_dialogue_flags(case, order, history) | _prompt_flags(wording[case.index]))
    return CASE_FLAGS.frame(rows).with_columns(is_clean=~pl.any_horizontal(*FLAGS_OF_A_CASE))


def _dialogue_flags(case: Example, order: list[str], history: list[str]) -> dict[str, Any]:
    """Flag a case, given its dialogue's items in order of mention."""
    places = [order.index(item) for item in history if item in order]
    first_target = next((at for at, item in enumerate(order) if item in case.targets), len(order))
    return {
        "case_index": case.index,
        "names_target": case.names_target,
        "repeats_target": not {*case.targets}.isdisjoint([*case.liked, *case.disliked]),
        "sees_future": case.turn is None
        and not {*case.liked}.isdisjoint(order[first_target + 1 :]),
        "history_out_of_order": places != sorted(places),
    }


def _prompt_flags(wording: str) -> dict[str, bool]:
    """Flag raw ids and misordered masks in a prompt, except in instructions, which cite masks."""
    conversation = _TURNS.split(wording, maxsplit=1)[-1]
    numbers = list(dict.fromkeys(int(a or b) for a, b in _MASK.findall(conversation)))
    return {
        "raw_ids": bool(_RAW_ID.search(conversation)),
        "masks_out_of_order": numbers != sorted(numbers),
    }


_KEYS = ["model", "pool", "scoring"]
_NAMES = (
    *("ndcg_10", "hit_10", "mrr_10", "recall_1", "recall_10", "recall_50"),
    "recall_10_no_repeats",
)
_METRICS = {name: metric_columns()[name] for name in _NAMES}
CLEAN_LEADERBOARD = Table(
    "clean_leaderboard",
    "The leaderboard over the cases that have no flag in case_flags.",
    {
        **MODEL,
        **POOL,
        **SCORING,
        "n_cases": integer("Number of clean cases"),
        **with_intervals(
            {name: c.description for name, c in _METRICS.items()}, "Mean over those. "
        ),
        **{
            f"ndcg_10_without_{name}": number("NDCG@10 over all cases but those with this flag")
            for name in FLAGS_OF_A_CASE
        },
    },
)


@step(CLEAN_LEADERBOARD, "report")
def clean_leaderboard(
    per_case: Annotated[pl.DataFrame, rows_of(scores)], case_flags: pl.DataFrame, cases: Examples
) -> pl.DataFrame:
    flagged = per_case.select(*_KEYS, "case_index", "n_targets", "n_new_targets", *_NAMES).join(
        case_flags, "case_index", maintain_order="left"
    )
    without = {f: pl.col("ndcg_10").filter(~pl.col(f)).mean().round(12) for f in FLAGS_OF_A_CASE}
    table = flagged.group_by(_KEYS, maintain_order=True).agg(
        n_cases=pl.col("is_clean").sum().cast(pl.Int64),
        **{f"ndcg_10_without_{flag}": mean for flag, mean in without.items()},
    )
    clean = [case for case, is_clean in zip(cases, case_flags["is_clean"], strict=True) if is_clean]
    rows = [
        dict(zip(_KEYS, key, strict=True)) | mean_scores(run, _METRICS, clean)
        for key, run in flagged.filter("is_clean").group_by(_KEYS, maintain_order=True)
    ]
    means = CLEAN_LEADERBOARD.frame(rows).drop(*table.drop(_KEYS).columns, strict=False)
    return table.join(means, _KEYS, "left", maintain_order="left")


def _table(clean_leaderboard: pl.DataFrame, standings: Standings) -> PaperTable:
    name = standings.study.main_metric
    clean = clean_leaderboard.filter(scoring=standings.study.scoring)
    whole = standings.runs.select("model", "pool", pl.col(name).alias(f"{name}_all"))
    columns = {"All cases": number_cell(f"{name}_all")}
    if name == "ndcg_10":  # The only metric that is stored for each flag.
        columns["No target named"] = number_cell("ndcg_10_without_names_target")
        columns["No later like"] = number_cell("ndcg_10_without_sees_future")
    columns |= {
        "Clean": number_cell(name),
        "95% interval": interval_cell(f"{name}_low", f"{name}_high"),
    }
    rows, n_clean = whole.join(clean, ["model", "pool"], maintain_order="left"), clean["n_cases"][0]
    caption = f"{metric_heading(name)} without flagged cases. {n_clean} cases have no flag."
    return PaperTable(f"{caption} {standings.scope}", rows, RUN_LABELS | columns, 2)


TOPIC = Topic("clean_leaderboard", _table, place=200)
