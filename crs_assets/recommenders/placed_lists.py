"""Makes the lists in which a place may be held by no item: from matched names, and from ranks."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from crs_assets.catalog.items import Catalog
from crs_assets.recommenders.pools import Pool
from crs_assets.study.components.queries import Query
from crs_assets.text.nearest_names import Match, NearestNames, name_key

RANKS_TO = 20
"""The last rank that an archive of ranks records."""
_NOT_ARCHIVED = "?"
Row = dict[str, Any]


def matched_list(text: str, query: Query, names: NearestNames, pool: Pool, scoring: str) -> Row:
    """Make an answer's row of `rankings` under `raw` or `strict`, as the key `matching` asks."""
    matches = names.matches(text)
    if scoring == "strict":
        matches = [match for match in matches if match.distance <= names.max_distance]
        matches = matches if pool.is_open else _in_pool(matches, query, pool)
    named = {name_key(pool.catalog.title(item)) for item in query.named}
    new = [match for match in matches if match.key not in named][: pool.depth]
    matches = matches[: pool.depth]
    return {
        "titles": [match.written for match in matches],
        "item_ids": _once_each(match.item_id for match in matches),
        "new_item_ids": _once_each(match.item_id for match in new),
        "n_in_pool": None if pool.is_open else len(_in_pool(matches, query, pool)),
        "n_dropped": 0,
    }


def _in_pool(matches: Sequence[Match], query: Query, pool: Pool) -> list[Match]:
    items = {at: pool.catalog.position[m.item_id] for at, m in enumerate(matches) if m.item_id}
    holds = pool.holds(np.array([query.index]), np.array(list(items.values()), np.intp))
    return [matches[at] for at, is_held in zip(items, holds, strict=True) if is_held]


def _once_each(item_ids: Iterable[str | None]) -> list[str | None]:
    """Blank each later place of an item. It stays in the list, but cannot be a second hit."""
    listed: list[str | None] = []
    for item in item_ids:
        listed.append(None if item in listed else item)
    return listed


def list_of_ranks(target_ranks: Sequence[Row], catalog: Catalog, scoring: str) -> Row:
    """Make a row of `rankings` that has the targets at their ranks, and nothing else.

    No ranks are archived for `resolved`. Its row repeats `strict`, and gives no metric.
    """
    archived = "strict" if scoring == "resolved" else scoring
    rows = [row for row in target_ranks if row["scoring"] == archived]
    item_ids, new_item_ids = (_at_ranks(rows, column) for column in ("rank", "new_rank"))
    return {
        "titles": [catalog.title(item) if item else _NOT_ARCHIVED for item in item_ids],
        "item_ids": item_ids,
        "new_item_ids": new_item_ids,
        "ranks_to": RANKS_TO if scoring == archived else 0,
    }


def _at_ranks(rows: Sequence[Row], column: str) -> list[str | None]:
    item_at = {row[column]: row["item_id"] for row in rows}
    return _once_each(item_at.get(rank) for rank in range(1, RANKS_TO + 1))
