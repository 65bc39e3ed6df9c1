"""Cases: the test dialogues that can be scored, with their targets hidden."""

import re
from dataclasses import dataclass
from typing import Any

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.errors import InputError
from crs_assets.storage.tables.inputs import CASES

LABELS = ("liked", "disliked", "rejected", "targets")
MENTION = re.compile(r"@(\d+)")


@dataclass(frozen=True)
class Case:
    index: int
    dialogue_id: str
    liked: list[str]
    disliked: list[str]
    rejected: list[str]
    targets: list[str]

    @property
    def known(self) -> list[str]:
        """What the seeker has seen, and so what no retriever offers."""
        return self.liked + self.disliked


def read_cases(table: pl.DataFrame) -> list[Case]:
    return [Case(*row) for row in table.select("case_index", "dialogue_id", *LABELS).rows()]


def is_case(dialogue: dict[str, Any]) -> bool:
    return bool(dialogue["split"] == "test" and dialogue["liked"] and dialogue["targets"])


def cases_table(dialogues: pl.DataFrame, catalog: Catalog, limit: int | None) -> pl.DataFrame:
    usable = [dialogue for dialogue in dialogues.to_dicts() if is_case(dialogue)][:limit]
    if not usable:
        raise InputError("No test dialogue has both a liked item and a target, so none is a case.")
    return CASES.frame([_case(index, dialogue, catalog) for index, dialogue in enumerate(usable)])


def interactions_from_labels(dialogues: pl.DataFrame) -> pl.DataFrame:
    """As in the paper: everyone's liked items, and the targets of training dialogues."""
    items = pl.when(split="train").then(pl.concat_list("liked", "targets")).otherwise("liked")
    rows = dialogues.select("dialogue_id", user_id="dialogue_id", item_id=items)
    return rows.explode("item_id").drop_nulls("item_id")


def _case(index: int, dialogue: dict[str, Any], catalog: Catalog) -> dict[str, Any]:
    labels = {name: catalog.canonical(dialogue[name]) for name in LABELS}
    masks = {target: f"[HIDDEN {number}]" for number, target in enumerate(labels["targets"], 1)}

    def written_out(mention: re.Match[str]) -> str:
        if mention[1] not in catalog.position:
            return mention[0]
        return masks.get(catalog.canonical([mention[1]])[0]) or catalog.title(mention[1])

    messages = [
        {"role": message["role"], "content": MENTION.sub(written_out, message["content"])}
        for message in dialogue["messages"]
    ]
    return {
        "case_index": index,
        "dialogue_id": dialogue["dialogue_id"],
        **labels,
        "messages": messages,
    }
