"""Which dialogues a study learns from, validates on and scores."""

from random import Random

import polars as pl

from crs_assets.errors import InputError

_SEED = 42
_SPLIT = pl.col("split")


def without_overlap(dialogues: pl.DataFrame) -> pl.DataFrame:
    """Set aside the rows that are cases of a test dialogue, but lie in another split.

    Files with a row for each case are often split by row, so a later turn would give targets away.
    """
    tested = dialogues.filter(split="test")["dialogue_id"].to_list()
    overlaps = pl.col("is_one_case") & pl.col("dialogue_id").is_in(tested) & (_SPLIT != "test")
    return _relabelled(dialogues, overlaps, "unused")


def scored_on_validation(dialogues: pl.DataFrame, share: float) -> pl.DataFrame:
    """Put the validation dialogues in the place of the test ones, which nothing then reads."""
    if dialogues.filter(split="valid").is_empty():
        training = dialogues.filter(split="train")["dialogue_id"].unique(maintain_order=True)
        drawn = Random(_SEED).sample(training.to_list(), round(share * len(training)))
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
