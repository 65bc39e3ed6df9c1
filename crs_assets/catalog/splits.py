"""Which dialogues a study learns from, validates on and scores."""

from collections.abc import Iterable, Sequence
from random import Random
from typing import Literal

import polars as pl

from crs_assets.errors import InputError

_SEED = 42
_SPLIT = pl.col("split")
HeldOut = Literal["random", "latest"]
"""Which of the training dialogues are held out for validation."""


def oldest_first(ids: Iterable[str]) -> list[str]:
    """Put distinct ids into the order of time: by number if all are numbers, or else as given."""
    distinct = list(dict.fromkeys(ids))
    return sorted(distinct, key=int) if all(map(str.isdecimal, distinct)) else distinct


def held_out(ids: Sequence[str], share: float, which: HeldOut) -> set[str]:
    """Choose a share of some distinct ids for validation."""
    count = round(share * len(ids))
    if which == "latest":
        return set(oldest_first(ids)[len(ids) - count :])
    return set(Random(_SEED).sample(ids, count))


def without_overlap(dialogues: pl.DataFrame) -> pl.DataFrame:
    """Set aside the rows that are cases of a test dialogue, but lie in another split.

    Files with a row for each case are often split by row, so a later turn would give targets away.
    """
    tested = dialogues.filter(split="test")["dialogue_id"].to_list()
    overlaps = pl.col("is_one_case") & pl.col("dialogue_id").is_in(tested) & (_SPLIT != "test")
    return _relabelled(dialogues, overlaps, "unused")


def scored_on_validation(dialogues: pl.DataFrame, share: float, which: HeldOut) -> pl.DataFrame:
    """Put the validation dialogues in the place of the test ones, which nothing then reads."""
    if dialogues.filter(split="valid").is_empty():
        training = dialogues.filter(split="train")["dialogue_id"].unique(maintain_order=True)
        drawn = held_out(training.to_list(), share, which)
        is_drawn = pl.col("dialogue_id").is_in(drawn) & (_SPLIT == "train")
        dialogues = _relabelled(dialogues, is_drawn, "valid")
    if dialogues.filter(split="valid").is_empty():
        raise InputError(
            "`evaluate_on: validation` needs validation dialogues. Add `valid_dialogues`, or "
            "training dialogues from which to draw them."
        )
    dialogues = _relabelled(dialogues, _SPLIT == "test", "unused")
    return without_overlap(_relabelled(dialogues, _SPLIT == "valid", "test"))


def ids_of_unused(dialogues: pl.DataFrame) -> list[str]:
    """List the dialogues of which no row is used."""
    unused = dialogues.filter((_SPLIT == "unused").all().over("dialogue_id"))
    return unused["dialogue_id"].to_list()


def _relabelled(dialogues: pl.DataFrame, chosen: pl.Expr, split: str) -> pl.DataFrame:
    return dialogues.with_columns(split=pl.when(chosen).then(pl.lit(split)).otherwise(_SPLIT))
