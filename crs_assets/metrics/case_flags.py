"""The weak points that lie in a case, or in its prompt."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.components.queries import Example
from crs_assets.storage.tables.audit import CASE_FLAGS, FLAGS_OF_A_CASE

_RAW_ID = re.compile(r"(?<![A-Za-z]@)(?<=@)\d{2,}")
_MASK = re.compile(r"\[HIDDEN (\d+)\]|MASK_ACCEPTED_(\d+)")
_TURNS = re.compile(r"^(?:seeker|recommender): ", re.IGNORECASE | re.MULTILINE)


def case_flags_table(
    cases: Sequence[Example],
    dialogues: pl.DataFrame,
    prompts: pl.DataFrame,
    histories: Mapping[str, list[str]],
    catalog: Catalog,
) -> pl.DataFrame:
    """`histories` are what sequential baselines get, by dialogue, where a file lays that down."""
    named = dict(dialogues.filter(split="test")["dialogue_id", "message_items"].rows())
    wording = dict(prompts.filter(with_pool=False)["case_index", "head"].rows())
    rows = [
        _of_case(case, named[case.dialogue_id], catalog)
        | _of_prompt(wording[case.index])
        | _of_history(histories.get(case.dialogue_id, []), named[case.dialogue_id], catalog)
        for case in cases
    ]
    return CASE_FLAGS.frame(rows).with_columns(is_clean=~pl.any_horizontal(*FLAGS_OF_A_CASE))


def _of_case(case: Example, named: list[list[str]], catalog: Catalog) -> dict[str, Any]:
    order = catalog.canonical(item for items in named for item in items)
    first_target = next((at for at, item in enumerate(order) if item in case.targets), len(order))
    return {
        "case_index": case.index,
        "names_target": case.names_target,
        "repeats_target": not {*case.targets}.isdisjoint([*case.liked, *case.disliked]),
        "sees_future": case.turn is None
        and not {*case.liked}.isdisjoint(order[first_target + 1 :]),
    }


def _of_prompt(wording: str) -> dict[str, bool]:
    """The instructions above the conversation may cite masks too."""
    conversation = _TURNS.split(wording, maxsplit=1)[-1]
    numbers = list(dict.fromkeys(int(a or b) for a, b in _MASK.findall(conversation)))
    return {
        "raw_ids": bool(_RAW_ID.search(conversation)),
        "masks_out_of_order": numbers != sorted(numbers),
    }


def _of_history(history: list[str], named: list[list[str]], catalog: Catalog) -> dict[str, bool]:
    order = catalog.canonical(item for items in named for item in items)
    places = [order.index(item) for item in catalog.canonical(history) if item in order]
    return {"history_out_of_order": places != sorted(places)}
