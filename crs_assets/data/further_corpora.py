"""Rewrites a further corpus's training dialogues for a study, and keeps held-out ones from it."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import accumulate
from typing import Any, NamedTuple

import polars as pl

from crs_assets.catalog.dialogues import CORPUS, oldest_first
from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import split_year
from crs_assets.core.settings.fields import Locate
from crs_assets.data.datasets.dialogue_files import require_bounded_length, written_out
from crs_assets.errors import InputError
from crs_assets.study.components.dataset import DatasetSpec, dialogues_table
from crs_assets.study.components.queries import LABELS, Row
from crs_assets.text.linking import linker_of


def further_dialogues(
    name: str, corpus: DatasetSpec, held_out: pl.DataFrame, catalog: Catalog, locate: Locate
) -> pl.DataFrame:
    """Read the training dialogues of a corpus that name an item of `catalog`, the oldest first.

    Those that repeat one of the `held_out` dialogues are marked as unused.
    """
    theirs = Catalog(corpus.read_catalog(locate))
    require_bounded_length(table := corpus.read_dialogues(locate, theirs).filter(split="train"))
    if table.is_empty():
        raise InputError(
            f"`also_learn_from.{name}` has no training dialogue. Add `train_dialogues`."
        )
    matches = matching_items(theirs, catalog)
    places = {id: place for place, id in enumerate(oldest_first(table["dialogue_id"]))}
    ordered = sorted(table.iter_rows(named=True), key=lambda row: places[row["dialogue_id"]])
    rows = (_rewritten(row, name, matches, theirs, catalog) for row in ordered)
    if not (useful := [row for row in rows if row["targets"] or any(row["message_items"])]):
        raise InputError(
            f"No training dialogue of `also_learn_from.{name}` names an item of this study's "
            "catalogue. Items are matched by title and year."
        )
    repeats = _ids_of_repeats(useful, held_out, catalog)
    if repeats == {row["dialogue_id"] for row in useful}:
        raise InputError(
            f"All {len(repeats):,} usable dialogues of `also_learn_from.{name}` repeat a test or "
            "validation dialogue of this study, so none can be learnt from. Name another file."
        )
    marked = (row | {"split": "unused"} if row["dialogue_id"] in repeats else row for row in useful)
    return dialogues_table(marked).with_columns(pl.lit(name).alias(CORPUS))


def matching_items(theirs: Catalog, ours: Catalog) -> dict[str, str]:
    """Map the ids of another catalogue to those of our items with the same title and year."""
    linker, matches, years = linker_of(ours), {}, defaultdict[str, set[int]](set)
    for item, title, year in zip(theirs.ids, theirs.titles, theirs.years, strict=True):
        link = linker.exact(title) or linker.link(split_year(title)[0], str(year or ""))
        if link.item_id:
            matches[item] = link.item_id
            years[link.item_id] |= {year} if year else set()
    # An item without a year could be any of the works that have its title.
    sure = {item for item in years if item in ours.year_of or len(years[item]) <= 1}
    found = ((item, matches.get(theirs.ids[at])) for item, at in theirs.position.items())
    return {item: match for item, match in found if match in sure}


def _rewritten(
    row: Row, name: str, matches: Mapping[str, str], theirs: Catalog, ours: Catalog
) -> dict[str, Any]:
    """Give a dialogue our ids. An item that we lack stays in its text, as a title."""

    def title(item: str) -> str:
        return ours.title(matches[item]) if item in matches else theirs.title(item)

    def matched(items: list[str]) -> list[str]:
        return ours.canonical(matches[item] for item in items if item in matches)

    said = zip(row["messages"], row["message_items"], strict=True)
    return row | {
        "dialogue_id": f"{name}/{row['dialogue_id']}",
        "messages": [m | {"content": written_out(m["content"], named, title)} for m, named in said],
        "message_items": list(map(matched, row["message_items"])),
        **{label: matched(row[label]) for label in LABELS},
    }


_NO_WORD = re.compile(r"\W+")


class _Said(NamedTuple):
    """What is left of a dialogue without its ids, its punctuation and its division into turns."""

    starts: list[int]
    """A hash of the text up to each message's end. The last is that of the whole text."""
    items: set[str]
    telling: set[str]
    """The targets that are still to come, or else all items. A repeat must have one of them."""

    @classmethod
    def of(cls, row: Row, catalog: Catalog) -> "_Said":
        said = zip(row["messages"], row["message_items"], strict=True)
        texts = (written_out(message["content"], named, catalog.title) for message, named in said)
        starts = accumulate(_NO_WORD.sub("", text.casefold()) for text in texts)
        named = set(catalog.canonical(item for items in row["message_items"] for item in items))
        items = named.union(catalog.canonical(row["targets"]))
        return cls([hash(start) for start in starts if start], items, items - named or items)


def _ids_of_repeats(rows: list[dict[str, Any]], held_out: pl.DataFrame, ours: Catalog) -> set[str]:
    """Find the dialogues that are one of `held_out`, or its start, or that start with it.

    Starts count, since some files have a row for each case, with only the messages before it.
    """
    by_start, by_whole = defaultdict[int, set[str]](set), defaultdict[int, set[str]](set)
    for row in held_out.iter_rows(named=True):
        said = _Said.of(row, ours)
        for start in said.starts:
            by_start[start] |= said.items
        for whole in said.starts[-1:]:
            by_whole[whole] |= said.telling

    def is_a_repeat(said: _Said) -> bool:
        is_a_start = any(said.telling & by_start.get(whole, set()) for whole in said.starts[-1:])
        return is_a_start or any(said.items & by_whole.get(start, set()) for start in said.starts)

    return {row["dialogue_id"] for row in rows if is_a_repeat(_Said.of(row, ours))}
