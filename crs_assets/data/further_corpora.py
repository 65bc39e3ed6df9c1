"""Rewrites the training dialogues of a further corpus for a study's own catalogue."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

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
    name: str, corpus: DatasetSpec, catalog: Catalog, locate: Locate
) -> pl.DataFrame:
    """Read the training dialogues of a corpus that name an item of `catalog`, the oldest first."""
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
    return dialogues_table(useful).with_columns(pl.lit(name).alias(CORPUS))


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
