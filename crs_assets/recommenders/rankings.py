"""Turns a model's answers into ranked lists of catalogue items, under each scoring.

Each distinct line of text is parsed once, in Python. Repeats, the pool and the cut-off are then
applied to all answers at once, on arrays with one entry for each listed title.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, count
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import title_key
from crs_assets.columns import CASE, MODEL, POOL, SCORING, integer, texts
from crs_assets.core.needs import LOCATE, Derived, Given, setting
from crs_assets.core.settings.fields import Locate
from crs_assets.core.storage.formats import Column, Table, as_lists
from crs_assets.data.datasets.entity_files import entity_names
from crs_assets.recommenders.placed_lists import list_of_ranks, matched_list
from crs_assets.recommenders.pools import Pool
from crs_assets.study.components.assets import CATALOG
from crs_assets.study.sections import Matching
from crs_assets.text.answer_lines import Line
from crs_assets.text.linking import Link
from crs_assets.text.nearest_names import NearestNames
from crs_assets.text.resolving import listed_titles, resolver_of

PARSER = Given("parser version", "3")
"""The parser's version, needed by rankers that parse answers. Raise it when parsing changes."""

RANKING_COLUMNS = {
    "titles": texts("The ranked titles, as written"),
    "item_ids": texts("The catalogue item of each title; null where there is none"),
    "new_item_ids": texts("Under next-turn, the list without the items that earlier turns name"),
    "n_in_pool": integer("How many of the titles are in the pool; null without a pool"),
    "n_dropped": integer("Lines that were dropped as repeats or as mere punctuation"),
    "links": Column(
        pl.List(pl.Struct(dict.fromkeys(("written", "item_id", "outcome"), pl.String))),
        "Under resolved, each title of a text with its item and how it was linked (exact, respelt, "
        "no year, near year, only candidate) or why not (ambiguous, unknown, placeholder)",
    ),
    "ranks_to": integer("If only the targets' ranks are known, the last rank that is; else null"),
}
OPTIONAL_RANKING_COLUMNS = ("new_item_ids", "ranks_to")
RANKINGS = Table(
    "rankings",
    "The answers, parsed into ranked lists under each scoring.",
    {**MODEL, **POOL, **SCORING, **CASE, **RANKING_COLUMNS},
    optional=OPTIONAL_RANKING_COLUMNS,
)
_NO_KEY = -1
"""The key of an entry that is mere punctuation."""


def _nearest_names(
    matching: Matching | None, catalog: Catalog, locate: Locate
) -> NearestNames | None:
    if matching is None:
        return None
    names = entity_names(locate(matching.entities)).values()
    return NearestNames(catalog, names, matching.max_distance)


NEAREST_NAMES = Derived[NearestNames | None](_nearest_names, setting("matching"), CATALOG, LOCATE)
"""The need for what the study's `matching` reads texts with, if it has that key."""


def rankings_table(
    responses: pl.DataFrame, pool: Pool, keeps_seen: bool = False, names: NearestNames | None = None
) -> pl.DataFrame:
    """A row for each answer and scoring. A failed call gives an empty list.

    Unless `keeps_seen` is set, the items that the seeker has seen leave all but the raw lists.
    Given `names`, the raw and the strict list of a text are read with those.
    """
    by_scoring = exact_rankings(responses, pool, keeps_seen)
    has_text = (responses["item_ids"].is_null() & responses["text"].is_not_null()).any()
    resolved = resolved_rankings(responses, pool, keeps_seen) if has_text else by_scoring["strict"]
    by_scoring["resolved"] = resolved
    return pl.concat(
        _with_rows(rows, _placed(responses, pool, names, name)).with_columns(scoring=pl.lit(name))
        for name, rows in by_scoring.items()
    )


def _placed(
    responses: pl.DataFrame, pool: Pool, names: NearestNames | None, scoring: str
) -> dict[int, dict[str, Any]]:
    """Make the lists that come from archived ranks or from nearest names, by their rows."""
    if responses["target_ranks"].count():
        ranks = responses["target_ranks"].to_list()
        return {at: list_of_ranks(row, pool.catalog, scoring) for at, row in enumerate(ranks)}
    if names is None or scoring == "resolved":
        return {}
    queries = {query.index: query for query in pool.queries}
    texts = responses.with_row_index().filter(pl.col("item_ids").is_null())
    return {
        at: matched_list(text or "", queries[case_index], names, pool, scoring)
        for at, case_index, text in texts["index", "case_index", "text"].rows()
    }


def _with_rows(lists: pl.DataFrame, rows: dict[int, dict[str, Any]]) -> pl.DataFrame:
    if not rows:
        return lists
    schema = {name: RANKINGS.schema[name] for name in next(iter(rows.values()))}
    new = pl.from_dicts(list(rows.values()), schema=schema)
    new = new.with_columns(index=pl.Series(list(rows), dtype=pl.get_index_type()))
    return lists.with_row_index().update(new, "index", include_nulls=True).drop("index")


def has_only_ranks(rankings: pl.DataFrame) -> bool:
    """Whether a run's lists were made from archived ranks, and so hold nothing but targets."""
    return "ranks_to" in rankings.columns and rankings["ranks_to"].count() > 0


def exact_rankings(
    responses: pl.DataFrame, pool: Pool, keeps_seen: bool = False
) -> dict[str, pl.DataFrame]:
    """Parse answers into lists under `raw` and under `strict` scoring."""
    entries = _exact_entries(responses, pool)
    no_links = pl.Series("links", dtype=RANKINGS.schema["links"]).clear(responses.height)
    return {
        "raw": _ranked(entries, no_links, only_in_pool=False, keeps_seen=True),
        "strict": _ranked(entries, no_links, not pool.is_open, keeps_seen),
    }


def resolved_rankings(
    responses: pl.DataFrame, pool: Pool, keeps_seen: bool = False
) -> pl.DataFrame:
    """Parse answers into lists under `resolved` scoring.

    As under `strict`, a title that is no item keeps its place unless there is a pool.
    """
    catalog, (lengths, links) = pool.catalog, _links(responses, pool)
    items = catalog.position_array(links["item_id"])
    keys, is_unknown = items.copy(), items == len(catalog.ids)
    keys[is_unknown] += _numbered(links["written"].filter(is_unknown).to_list())[0]
    titles = catalog.titles_at(items).fill_null(links["written"])
    listed = as_lists(links.to_struct("links"), lengths, is_null=lengths == 0)
    entries = _Entries(responses, pool, lengths, titles, items, keys)
    return _ranked(entries, listed, not pool.is_open, keeps_seen)


@dataclass(frozen=True)
class _Entries:
    """All titles that some answers list, in order. Each array but `lengths` is indexed by title."""

    responses: pl.DataFrame
    pool: Pool
    lengths: NDArray[np.intp]
    """How many entries each answer has."""
    titles: pl.Series
    items: NDArray[np.intp]
    """Each entry's catalogue position. An unknown title gets the position after the last item."""
    keys: NDArray[np.intp]
    """Each entry's key for finding repeats: within an answer, only a key's first entry counts."""

    @cached_property
    def answers(self) -> NDArray[np.intp]:
        """The row of `responses` that each entry is from."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @cached_property
    def is_in_pool(self) -> NDArray[np.bool_]:
        return self.pool.holds(self._case_indexes, self.items)

    @cached_property
    def unnamed(self) -> NDArray[np.intp]:
        """The entries whose items their conversation has not named."""
        return np.flatnonzero(~self.pool.are_named(self._case_indexes, self.items))

    def top(
        self, among: NDArray[np.intp], only_in_pool: bool
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Cut each answer at the pool's depth. Return the entries kept, and the dropped repeats."""
        answers = self.answers[among]
        top = among[np.arange(len(among)) - np.searchsorted(answers, answers) < self.pool.depth]
        keys = self.keys[top]
        is_distinct = _is_first(keys * len(self.lengths) + self.answers[top]) & (keys != _NO_KEY)
        kept = top[is_distinct]
        return kept[self.is_in_pool[kept]] if only_in_pool else kept, top[~is_distinct]

    def counts(self, entries: NDArray[np.intp]) -> NDArray[np.intp]:
        """How many of these entries each answer has."""
        return np.bincount(self.answers[entries], minlength=len(self.lengths))

    def item_ids(self, entries: NDArray[np.intp]) -> pl.Series:
        """The ids of these entries' items, as a list for each answer."""
        return as_lists(self.pool.catalog.ids_at(self.items[entries]), self.counts(entries))

    @cached_property
    def _case_indexes(self) -> NDArray[np.intp]:
        return np.asarray(self.responses["case_index"].to_numpy()[self.answers])


def _ranked(
    entries: _Entries, links: pl.Series, only_in_pool: bool, keeps_seen: bool
) -> pl.DataFrame:
    """Gather the entries into a list per answer. Already named items are dropped before the cut."""
    responses, pool = entries.responses, entries.pool
    allows_repeats = pool.queries[0].allows_repeats
    among = np.arange(len(entries.items)) if allows_repeats or keeps_seen else entries.unnamed
    kept, dropped = entries.top(among, only_in_pool)
    columns = {name: responses[name] for name in ("case_index", "trial") if name in responses}
    columns |= {
        "links": links,
        "n_dropped": pl.Series(entries.counts(dropped)),
        "titles": as_lists(entries.titles[kept], entries.counts(kept)),
        "item_ids": entries.item_ids(kept),
        "n_in_pool": pl.Series(dtype=pl.Int64).clear(responses.height),
        "new_item_ids": pl.Series(dtype=pl.List(pl.String)).clear(responses.height),
        "ranks_to": pl.Series(dtype=pl.Int64).clear(responses.height),
    }
    if not pool.is_open:
        columns["n_in_pool"] = pl.Series(entries.counts(kept[entries.is_in_pool[kept]]))
    if allows_repeats:
        columns["new_item_ids"] = entries.item_ids(entries.top(entries.unnamed, only_in_pool)[0])
    return pl.DataFrame(columns)


def _exact_entries(responses: pl.DataFrame, pool: Pool) -> _Entries:
    """Read each answer as the paper does: a line is a title, which must match exactly."""
    catalog, ranked_ids = pool.catalog, responses["item_ids"]
    n_wanted = {query.index: query.n_wanted for query in pool.queries}
    has_ids = ranked_ids.is_not_null().to_numpy()
    texts = responses["case_index", "text"].filter(~has_ids).rows()
    listed = [listed_titles(text or "", catalog.id_of_key, n_wanted[case]) for case, text in texts]
    lengths = ranked_ids.list.len().fill_null(0).to_numpy().astype(np.intp)
    ids = catalog.position_array(ranked_ids.explode(empty_as_null=False, keep_nulls=False))
    lengths[~has_ids] = list(map(len, listed))

    written = [title for titles in listed for title in titles]
    numbers, distinct = _numbered(map(title_key, written))
    found = catalog.position_array(pl.Series(map(catalog.id_of_key.get, distinct), dtype=pl.String))
    is_id = np.repeat(has_ids, lengths)
    items, keys = np.empty((2, len(is_id)), np.intp)
    items[is_id] = keys[is_id] = catalog.scored_positions[ids]
    items[~is_id] = found[numbers]
    keys[~is_id] = np.where(numbers == distinct.get("", _NO_KEY), _NO_KEY, numbers)
    titles = catalog.titles_at(ids).append(pl.Series(written, dtype=pl.String))
    if len(ids) and written:
        titles = titles[np.where(is_id, is_id.cumsum(), len(ids) + (~is_id).cumsum()) - 1]
    return _Entries(responses, pool, lengths, titles, items, keys)


def _is_first(numbers: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Whether each number occurs for the first time."""
    if np.diff(np.sort(numbers)).all():  # Most lists have no repeats, and this tells much sooner.
        return np.ones(len(numbers), bool)
    return pl.Series(numbers).is_first_distinct().to_numpy()


def _numbered(texts: Iterable[str]) -> tuple[NDArray[np.intp], dict[str, int]]:
    """Number texts so that equal ones share a number. Also return the map from text to number."""
    number_of: dict[str, int] = defaultdict(count().__next__)
    return np.fromiter(map(number_of.__getitem__, texts), np.intp), number_of


def _links(responses: pl.DataFrame, pool: Pool) -> tuple[NDArray[np.intp], pl.DataFrame]:
    """Link the answers' titles. Return how many each answer has, and a row for each title."""
    catalog = pool.catalog
    titles_in = cache(resolver_of(catalog).titles)  # Trials often repeat a whole answer.
    by_answer = [
        titles_in(text or "", status == "truncated")
        if ranked_ids is None
        else [Line(catalog.title(id), Link("exact", (catalog.scored_as[id],))) for id in ranked_ids]
        for text, ranked_ids, status in responses["text", "item_ids", "status"].rows()
    ]
    lengths = np.array(list(map(len, by_answer)), np.intp)
    lines = list(chain.from_iterable(by_answer))
    links = [line.link for line in lines]
    case_indexes = np.repeat(responses["case_index"].to_numpy(), lengths)
    for at in [at for at, link in enumerate(links) if link.outcome == "ambiguous"]:
        links[at] = _disambiguated(links[at], pool, int(case_indexes[at]))
    columns = {
        "written": [line.written for line in lines],
        "item_id": [link.items[0] if link.items else None for link in links],
        "outcome": [link.outcome for link in links],
    }
    return lengths, pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))


def _disambiguated(link: Link, pool: Pool, case_index: int) -> Link:
    """Resolve an ambiguous title to the one namesake among the candidates, if there is just one."""
    offered = pool.offered_among(case_index, link.items) if len(link.items) > 1 else []
    return Link("only candidate", (offered[0],)) if len(offered) == 1 else Link("ambiguous")
