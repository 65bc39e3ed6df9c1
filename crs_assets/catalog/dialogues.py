"""The tables of dialogues, cases and opinions, and the split into training, validation and test."""

from collections.abc import Iterable, Sequence
from random import Random
from typing import Literal

import polars as pl

from crs_assets.catalog.items import ITEM
from crs_assets.columns import CASE, flag, integer, messages, text, texts, texts_by_message
from crs_assets.core.storage.formats import Table
from crs_assets.errors import InputError

_SEED = 42
_SPLIT = pl.col("split")
HeldOut = Literal["random", "latest"]
"""Which of the training dialogues are held out for validation."""
CORPUS = "corpus"
"""The column of `dialogues` that marks the rows from a study's `also_learn_from`."""
_DIALOGUE = {"dialogue_id": text("The dialogue's id in the dataset")}
_LABELS = {
    "liked": texts("Ids of items that the seeker knows and likes"),
    "disliked": texts("Ids of items that the seeker knows and dislikes"),
    "rejected": texts("Ids of suggestions that the seeker turned down"),
    "targets": texts("Ids of suggestions that the seeker accepted: the right answers"),
}
DIALOGUES = Table(
    "dialogues",
    "Every conversation, with its split and its labels.",
    {
        **_DIALOGUE,
        "split": text(
            "train, valid, test, or unused if it must be kept from training. Under `evaluate_on: "
            "validation`, the validation dialogues take the place of the test ones"
        ),
        "messages": messages("The turns. The seeker is the user, and @id stands for an item"),
        **_LABELS,
        "oddities": texts("Faults in the source record that were tolerated"),
        "message_items": texts_by_message("Ids of the items that each message names"),
        "strategies": texts_by_message("Each message's social strategies, as INSPIRED labels them"),
        "outcome": text("How the seeker took the recommendation, as INSPIRED labels it"),
        "is_one_case": flag("Whether the row is one case of its dialogue: a context and targets"),
        CORPUS: text("Of a dialogue that is not the dataset's own, its key in `also_learn_from`"),
    },
    optional=("is_one_case", CORPUS),
)
CASES = Table(
    "cases",
    "What is scored: test dialogues, or under the next-turn protocol their turns.",
    {
        **CASE,
        **_DIALOGUE,
        **_LABELS,
        "messages": messages("The turns, with titles written out and the targets masked"),
        "mentioned": texts("Ids of the items whose titles are written out in the turns"),
        "names_target": flag("Whether a target's title is in the turns, or that cannot be judged"),
        "turn": integer("Under the next-turn protocol, the number of earlier messages"),
        "position": integer("In a sample, the case's index in the study without `limit`"),
        "user_id": text("Of a request, the user who asks. Intervals and tests count users"),
        "archived_index": integer("With `archived_cases`, the case's place in that file, from 0"),
    },
    optional=("position", "user_id", "archived_index"),
)
OPINIONS = Table(
    "opinions",
    "What the speakers of each training dialogue said of its items. AutoRec learns from it.",
    {
        **_DIALOGUE,
        **ITEM,
        "role": text("Who answered: user, the seeker; or assistant, the recommender"),
        "suggested": text("Whether the recommender suggested the item: yes or no"),
        "seen": text("Whether the seeker has seen it: yes, no or unsaid"),
        "liked": text("Whether the seeker likes it: yes, no or unsaid"),
    },
)


def oldest_first(ids: Iterable[str]) -> list[str]:
    """Sort dialogue ids by age: by number if all are numbers, and otherwise in the order given."""
    distinct = list(dict.fromkeys(ids))
    return sorted(distinct, key=int) if all(map(str.isdecimal, distinct)) else distinct


def own_dialogues(dialogues: pl.DataFrame) -> pl.DataFrame:
    """Leave out the dialogues of further corpora."""
    return dialogues.filter(pl.col(CORPUS).is_null())


def held_out(ids: Sequence[str], share: float, which: HeldOut) -> set[str]:
    """Choose a share of some distinct ids for validation."""
    count = round(share * len(ids))
    if which == "latest":
        return set(oldest_first(ids)[len(ids) - count :])
    return set(Random(_SEED).sample(ids, count))


def without_overlap(dialogues: pl.DataFrame) -> pl.DataFrame:
    """Mark as unused each training or validation row that is a case of a test dialogue.

    Files with a row for each case are often split by row, and a later turn of a test dialogue would
    give its targets away.
    """
    tested = dialogues.filter(split="test")["dialogue_id"].to_list()
    overlaps = pl.col("is_one_case") & pl.col("dialogue_id").is_in(tested) & (_SPLIT != "test")
    return _relabelled(dialogues, overlaps, "unused")


def scored_on_validation(dialogues: pl.DataFrame, share: float, which: HeldOut) -> pl.DataFrame:
    """Make the validation dialogues the test split, and mark the real test dialogues as unused."""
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
    """List the ids of the dialogues all of whose rows are marked as unused."""
    unused = dialogues.filter((_SPLIT == "unused").all().over("dialogue_id"))
    return unused["dialogue_id"].to_list()


def _relabelled(dialogues: pl.DataFrame, chosen: pl.Expr, split: str) -> pl.DataFrame:
    return dialogues.with_columns(split=pl.when(chosen).then(pl.lit(split)).otherwise(_SPLIT))


QUESTIONS = ("suggested", "seen", "liked")
ANSWERS = ("no", "yes", "unsaid")
_ANSWERS_OF_LABELS = {
    "liked": (None, "yes", "yes"),
    "disliked": (None, "yes", "no"),
    "rejected": ("yes", None, "no"),
    "targets": ("yes", None, "yes"),
}


def opinions_from_labels(dialogues: pl.DataFrame) -> pl.DataFrame:
    """Make the table `opinions` from the labels, for a dataset without ReDial's questionnaire."""
    rows = [
        {"dialogue_id": row["dialogue_id"], "item_id": item, "role": "user"}
        | dict(zip(QUESTIONS, answers, strict=True))
        for row in dialogues.select("dialogue_id", *_ANSWERS_OF_LABELS).iter_rows(named=True)
        for label, answers in _ANSWERS_OF_LABELS.items()
        for item in row[label]
    ]
    opinions = OPINIONS.frame(rows)
    return opinions.unique(["dialogue_id", "item_id"], keep="first", maintain_order=True)
