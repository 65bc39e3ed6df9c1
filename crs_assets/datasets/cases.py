"""Cases: the test dialogues that can be scored, with their targets hidden."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import is_any_named
from crs_assets.errors import InputError
from crs_assets.storage.tables.inputs import CASES

LABELS = ("liked", "disliked", "rejected", "targets")
MENTION = re.compile(r"@(\d+)")
MASK = re.compile(r"\[HIDDEN \d+\]")


@dataclass(frozen=True)
class Case:
    index: int
    dialogue_id: str
    liked: list[str]
    disliked: list[str]
    rejected: list[str]
    targets: list[str]
    mentioned: Sequence[str] = ()
    turns: Sequence[str] = ()
    """The text of each message, with the targets masked."""
    names_target: bool = False
    user_id: str | None = None
    """The seeker's id among the interactions, for the models that know users only by that."""

    @property
    def known(self) -> list[str]:
        """What the seeker has seen, and so what no retriever offers."""
        return self.liked + self.disliked


def read_cases(table: pl.DataFrame) -> list[Case]:
    turns = pl.col("messages").list.eval(pl.element().struct.field("content"))
    columns = "case_index", "dialogue_id", *LABELS, "mentioned", turns, "names_target"
    return [Case(*row) for row in table.select(columns).rows()]


def is_case(dialogue: dict[str, Any], split: str = "test") -> bool:
    return bool(dialogue["split"] == split and dialogue["liked"] and dialogue["targets"])


def cases_table(dialogues: pl.DataFrame, catalog: Catalog, limit: int | None) -> pl.DataFrame:
    usable = [dialogue for dialogue in dialogues.to_dicts() if is_case(dialogue)][:limit]
    if not usable:
        raise InputError("No test dialogue has both a liked item and a target, so none is a case.")
    return CASES.frame([_case(index, dialogue, catalog) for index, dialogue in enumerate(usable)])


def training_table(dialogues: pl.DataFrame, catalog: Catalog) -> pl.DataFrame:
    """The training dialogues that could be cases, masked in the same way."""
    usable = [dialogue for dialogue in dialogues.to_dicts() if is_case(dialogue, "train")]
    return CASES.frame([_case(index, dialogue, catalog) for index, dialogue in enumerate(usable)])


def training_cases(dialogues: pl.DataFrame, catalog: Catalog) -> list[Case]:
    return read_cases(training_table(dialogues, catalog))


def validation_cases(validation: pl.DataFrame, catalog: Catalog) -> list[Case]:
    """They have no text."""
    users = validation.select("user_id", "liked", "targets").rows()
    return [
        Case(n, "", catalog.canonical(liked), [], [], catalog.canonical(targets), user_id=user)
        for n, (user, liked, targets) in enumerate(users)
    ]


def with_users(cases: Sequence[Case], interactions: pl.DataFrame) -> list[Case]:
    users = dict(interactions.select("dialogue_id", "user_id").unique(maintain_order=True).rows())
    return [replace(case, user_id=users.get(case.dialogue_id)) for case in cases]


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
    written = [item for turn in dialogue["messages"] for item in MENTION.findall(turn["content"])]
    mentioned = catalog.canonical(item for item in written if item in catalog.position)
    text = MASK.sub("", "\n".join(message["content"] for message in messages))
    return {
        "case_index": index,
        "dialogue_id": dialogue["dialogue_id"],
        **labels,
        "messages": messages,
        "mentioned": [item for item in mentioned if item not in masks],
        "names_target": is_any_named(map(catalog.title, masks), text),
    }
