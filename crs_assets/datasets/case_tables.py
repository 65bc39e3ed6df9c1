"""From dialogues to cases, under either protocol."""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import is_any_named
from crs_assets.components.queries import LABELS, MASK, Example, read_examples
from crs_assets.datasets.mentions import written_out
from crs_assets.errors import InputError
from crs_assets.storage.tables.inputs import CASES

Row = dict[str, Any]


def is_case(dialogue: Row, split: str = "test", needs_likes: bool = True) -> bool:
    is_labelled = dialogue["targets"] and (dialogue["liked"] or not needs_likes)
    return bool(dialogue["split"] == split and is_labelled)


def cases_table(
    dialogues: pl.DataFrame,
    catalog: Catalog,
    limit: int | None,
    by_turn: bool = False,
    needs_likes: bool = True,
) -> pl.DataFrame:
    table = _numbered(islice(_cases(dialogues, "test", catalog, by_turn, needs_likes), limit))
    if table.is_empty():
        wanted = "both a liked item and a target" if needs_likes else "a target"
        wanted = "a recommender's turn that names an item" if by_turn else wanted
        raise InputError(f"No test dialogue has {wanted}, so none is a case.")
    return table


def training_table(
    dialogues: pl.DataFrame, catalog: Catalog, by_turn: bool = False
) -> pl.DataFrame:
    """The cases that the training dialogues would give."""
    return _numbered(_cases(dialogues, "train", catalog, by_turn, needs_likes=True))


def training_cases(
    dialogues: pl.DataFrame, catalog: Catalog, by_turn: bool = False
) -> list[Example]:
    return read_examples(training_table(dialogues, catalog, by_turn))


def _numbered(cases: Iterator[Row]) -> pl.DataFrame:
    return CASES.frame([{"case_index": index, **case} for index, case in enumerate(cases)])


def _cases(
    dialogues: pl.DataFrame, split: str, catalog: Catalog, by_turn: bool, needs_likes: bool
) -> Iterator[Row]:
    for dialogue in dialogues.filter(split=split).iter_rows(named=True):
        if by_turn:
            yield from _turns(dialogue, catalog)
        elif is_case(dialogue, split, needs_likes):
            yield _whole(dialogue, catalog)


def _whole(dialogue: Row, catalog: Catalog) -> Row:
    labels = {name: catalog.canonical(dialogue[name]) for name in LABELS}
    named = catalog.canonical(item for items in dialogue["message_items"] for item in items)
    order = {item: place for place, item in enumerate(named)}
    hidden = sorted(labels["targets"], key=lambda target: order.get(target, len(order)))
    masks = {target: f"[HIDDEN {number}]" for number, target in enumerate(hidden, 1)}
    messages = _written(dialogue, None, catalog, masks)
    return {
        "dialogue_id": dialogue["dialogue_id"],
        "turn": None,
        **labels,
        "messages": messages,
        "mentioned": [item for item in named if item not in masks],
        "names_target": _names_any(hidden, messages, catalog),
    }


def _turns(dialogue: Row, catalog: Catalog) -> Iterator[Row]:
    """A turn is one speaker's messages in a row. Likes are not read: they come afterwards."""
    named, at = dialogue["message_items"], 0
    for role, messages in groupby(message["role"] for message in dialogue["messages"]):
        end = at + len(list(messages))
        if role == "assistant" and (targets := [item for each in named[at:end] for item in each]):
            yield _before(dialogue, at, targets, catalog)
        at = end
    # Targets that no message names are the turn that is still to come.
    said = set(catalog.positions(item for items in named for item in items))
    if coming := [item for item in dialogue["targets"] if catalog.position[item] not in said]:
        yield _before(dialogue, at, coming, catalog)


def _before(dialogue: Row, turn: int, targets: list[str], catalog: Catalog) -> Row:
    earlier = [item for items in dialogue["message_items"][:turn] for item in items]
    history = catalog.canonical(reversed(earlier))[::-1]
    targets, messages = catalog.canonical(targets), _written(dialogue, turn, catalog, {})
    return {
        "dialogue_id": dialogue["dialogue_id"],
        "turn": turn,
        **{"liked": history, "disliked": [], "rejected": [], "targets": targets},
        "messages": messages,
        "mentioned": history,
        "names_target": _names_any([t for t in targets if t not in history], messages, catalog),
    }


def _written(dialogue: Row, end: int | None, catalog: Catalog, masks: dict[str, str]) -> list[Row]:
    def shown_as(item: str) -> str:
        return masks.get(catalog.ids[catalog.position[item]]) or catalog.title(item)

    return [
        {"role": each["role"], "content": written_out(each["content"], named, shown_as)}
        for each, named in zip(dialogue["messages"][:end], dialogue["message_items"], strict=False)
    ]


def _names_any(items: list[str], messages: list[Row], catalog: Catalog) -> bool:
    text = MASK.sub("", "\n".join(message["content"] for message in messages))
    return is_any_named(map(catalog.title, items), text)
