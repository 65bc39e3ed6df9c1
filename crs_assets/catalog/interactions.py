"""The rows of users and items that baselines learn from, and the users held out for validation."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from crs_assets.catalog.dialogues import DIALOGUES, HeldOut, held_out
from crs_assets.catalog.items import ITEM, Catalog
from crs_assets.columns import flag, text, texts
from crs_assets.core.storage.formats import Table

INTERACTIONS = Table(
    "interactions",
    "The training split that baselines are fitted on and that popularity is counted in.",
    {
        "user_id": text("A user, or one dialogue's seeker"),
        **ITEM,
        "dialogue_id": text("The user's dialogue, where it is known"),
        "is_target": flag("Whether a training user accepted the item as a suggestion"),
    },
)
VALIDATION = Table(
    "validation",
    "The training users whose targets decide when training stops, and which settings win.",
    {
        "user_id": text("The user in interactions"),
        "dialogue_id": text("The user's dialogue, where it is known"),
        "liked": texts("Ids of the items that a model is given"),
        "targets": texts("Ids of the items that are held out from it"),
    },
)


def ids_of_tests(dialogues: pl.DataFrame) -> list[str]:
    return dialogues.filter(split="test")["dialogue_id"].to_list()


def without_dialogues(rows: pl.DataFrame, dialogue_ids: list[str]) -> pl.DataFrame:
    return rows.filter(~pl.col("dialogue_id").is_in(dialogue_ids).fill_null(False))


def interactions_from_labels(dialogues: pl.DataFrame) -> pl.DataFrame:
    """Make `interactions` from all splits' liked items and the training dialogues' targets."""
    items = pl.when(split="train").then(pl.concat_list("liked", "targets")).otherwise("liked")
    rows = dialogues.select("dialogue_id", user_id="dialogue_id", item_id=items)
    return with_targets_marked(rows.explode("item_id").drop_nulls("item_id"), dialogues)


def interactions_from_turns(dialogues: pl.DataFrame) -> pl.DataFrame:
    """Make a row of each item that a training dialogue names, in order and whatever its label."""
    rows = [
        {"user_id": dialogue_id, "item_id": item, "dialogue_id": dialogue_id, "is_target": is_new}
        for dialogue_id, items in _items_of_turns(dialogues.filter(split="train")).items()
        for item, is_new in items.items()
    ]
    return INTERACTIONS.frame(rows)


def _items_of_turns(dialogues: pl.DataFrame) -> dict[str, dict[str, bool]]:
    """Map each dialogue's items to whether the recommender was the first to name them."""
    found: dict[str, dict[str, bool]] = {}
    for row in dialogues.iter_rows(named=True):
        of_dialogue = found.setdefault(row["dialogue_id"], {})
        for message, items in zip(row["messages"], row["message_items"], strict=True):
            for item in items:
                of_dialogue.setdefault(item, message["role"] == "assistant")
        for item in row["targets"]:
            of_dialogue.setdefault(item, True)
    return found


def with_labels_of_turns(dialogues: pl.DataFrame) -> pl.DataFrame:
    """Relabel dialogues: items that the seeker names first are liked, and the rest are targets."""
    labels = {split: _items_of_turns(rows) for (split,), rows in dialogues.group_by("split")}
    items = [labels[split][id] for split, id in dialogues["split", "dialogue_id"].rows()]
    columns = {
        "liked": [[item for item in named if not named[item]] for named in items],
        "targets": [[item for item in named if named[item]] for named in items],
    }
    return dialogues.with_columns(DIALOGUES.from_columns(columns))


def with_targets_marked(rows: pl.DataFrame, dialogues: pl.DataFrame) -> pl.DataFrame:
    targets = dialogues.filter(split="train").select("dialogue_id", "targets")
    marked = rows.join(targets.unique("dialogue_id"), "dialogue_id", "left", maintain_order="left")
    is_target = pl.col("targets").list.contains(pl.col("item_id")).fill_null(False)
    return marked.with_columns(is_target=is_target).drop("targets")


def popularity_of(interactions: pl.DataFrame, catalog: Catalog) -> Counter[str]:
    return Counter(catalog.ids[at] for at in catalog.positions(interactions["item_id"]))


def histories(interactions: pl.DataFrame) -> pl.DataFrame:
    """Group the interactions into one row for each user, with the lists `liked` and `targets`."""
    return interactions.group_by("user_id", maintain_order=True).agg(
        pl.first("dialogue_id"),
        liked=pl.col("item_id").filter(~pl.col("is_target")),
        targets=pl.col("item_id").filter("is_target"),
    )


def drawn_validation(
    interactions: pl.DataFrame, dialogues: pl.DataFrame, share: float, which: HeldOut = "random"
) -> pl.DataFrame:
    """Draw a share of the training users for validation.

    Like a test user, a drawn user keeps only the likes that their dialogue states. Users without a
    liked item are drawn only if no user has one.
    """
    with_targets = histories(interactions).filter(pl.col("targets").list.len() > 0)
    with_likes = with_targets.filter(pl.col("liked").list.len() > 0)
    users = with_likes if with_likes.height else with_targets
    chosen = held_out(users["user_id"].to_list(), share, which)
    drawn = users.filter(pl.col("user_id").is_in(list(chosen))).to_dicts()
    their_ids = [user["dialogue_id"] for user in drawn if user["liked"] and user["dialogue_id"]]
    theirs = dialogues.filter(pl.col("dialogue_id").is_in(their_ids), split="train")
    said = dict(theirs["dialogue_id", "liked"].rows())
    return VALIDATION.frame(
        [user | {"liked": said.get(user["dialogue_id"], user["liked"])} for user in drawn]
    )


def given_validation(dialogues: pl.DataFrame) -> pl.DataFrame:
    """Make a validation user of each of a dataset's own validation dialogues that has a target."""
    users = dialogues.unique("dialogue_id", maintain_order=True)
    users = users.filter(pl.col("targets").list.len() > 0)
    return users.select(pl.col("dialogue_id").alias("user_id"), "dialogue_id", "liked", "targets")


def without_validation(interactions: pl.DataFrame, validation: pl.DataFrame) -> pl.DataFrame:
    """Drop the validation users' interactions, except those with their `liked` items."""
    likes = validation.select("user_id", "liked")
    rows = interactions.join(likes, "user_id", "left", maintain_order="left")
    is_kept = pl.col("liked").list.contains(pl.col("item_id")) & ~pl.col("is_target")
    return rows.filter(pl.col("liked").is_null() | is_kept).drop("liked")


def item_rows(item_lists: Iterable[Iterable[str]], catalog: Catalog) -> Any:
    """Make a sparse matrix with a row for each list of ids, and a one in its items' columns."""
    from scipy import sparse

    lists = [sorted(set(catalog.positions(items))) for items in item_lists]
    columns = np.array([item for items in lists for item in items], np.intp)
    stored = np.ones(len(columns), np.float32), columns, np.cumsum([0, *map(len, lists)])
    return sparse.csr_array(stored, shape=(len(lists), len(catalog.ids)))


def users_of(dialogues: pl.DataFrame, rows: pl.DataFrame, catalog: Catalog) -> dict[str, list[str]]:
    """Find each training dialogue's user in the interactions.

    If the interactions have no dialogue ids, these are the users whose items overlap the most with
    the dialogue's labels.
    """
    table = histories(rows)
    by_dialogue = dict(table.select("dialogue_id", "user_id").rows())
    liked, targets = (item_rows(table[name].to_list(), catalog) for name in ("liked", "targets"))
    sizes = (liked + targets).sum(axis=1)

    def most_alike(*labels: list[str]) -> list[str]:
        labelled_rows = item_rows(labels, catalog).toarray()
        shared = liked @ labelled_rows[0] + targets @ labelled_rows[1]
        overlap = shared / (sizes + labelled_rows.sum() - shared)
        return table["user_id"].filter((overlap == overlap.max()) & (overlap > 0)).to_list()

    labelled = dialogues.filter(split="train").select("dialogue_id", "liked", "targets").rows()
    return {
        dialogue: [by_dialogue[dialogue]] if dialogue in by_dialogue else most_alike(*labels)
        for dialogue, *labels in labelled
    }
