"""Why each target was missed, and the weak points that lie in an answer."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crs_assets.metrics.accuracy import NO_TARGET, target_grid
from crs_assets.retrieval.pools import Pool
from crs_assets.storage.tables.audit import CAUSES
from crs_assets.storage.tables.common import LIST_LENGTH

Flags = NDArray[np.bool_]
_TOKEN = r"\w+|[^\w\s]"


@dataclass(frozen=True)
class Targets:
    """Each array has a row for each case, and a column for each of its targets."""

    pool: Pool
    prompts: pl.DataFrame

    @cached_property
    def grid(self) -> NDArray[np.intp]:
        return target_grid(self.pool.cases, self.pool.catalog)

    @cached_property
    def are_unretrieved(self) -> Flags:
        if self.pool.is_open:
            return np.zeros(self.grid.shape, bool)
        return ~self.pool.holds(np.arange(len(self.grid))[:, None], self.grid)

    def among(self, lists: pl.Series, width: int = LIST_LENGTH) -> Flags:
        listed = self.pool.catalog.position_grid(lists, width)
        return np.asarray((listed[:, :, None] == self.grid[:, None, :]).any(axis=1))

    @cached_property
    def prompt_lengths(self) -> NDArray[np.int64]:
        """In words and marks, of which tokenizers make about as many tokens, or more."""
        pool, wording = self.pool, self.prompts.filter(with_pool=not self.pool.is_open)
        text = pl.concat_str("system", "head", "tail", separator=" ")
        lengths = wording.select(text.str.count_matches(_TOKEN)).to_series().to_numpy()
        if pool.is_open:
            return lengths.astype(np.int64)
        of_title = np.array([len(re.findall(_TOKEN, title)) + 1 for title in pool.catalog.titles])
        return np.asarray(lengths + [of_title[pool.members(case)].sum() for case in pool.cases])


@dataclass(frozen=True)
class Run:
    """One cell's responses and rankings."""

    responses: pl.DataFrame
    rankings: pl.DataFrame
    targets: Targets

    def flags(self, context_length: int | None) -> pl.DataFrame:
        status = self.responses["status"]
        outcomes = self._links.list.eval(pl.element().struct.field("outcome"))
        is_overlong = self.targets.prompt_lengths > context_length if context_length else False
        return self.responses.select(
            "case_index",
            missed_by_matching=pl.Series((self._found["resolved"] & ~self._found["strict"]).any(1)),
            lists_placeholder=outcomes.list.contains("placeholder").fill_null(False),
            no_answer=status.is_in(["failed", "empty"]),
            cut_off=(status == "truncated").to_numpy() | is_overlong,
        )

    def misses(self) -> pl.DataFrame:
        grid, status = self.targets.grid, self.responses["status"].to_numpy()[:, None]
        is_short = self._links.list.len().fill_null(0).to_numpy()[:, None] < LIST_LENGTH
        holds = {
            "not retrieved": self.targets.are_unretrieved,
            "call failed": status == "failed",
            "unmatched title": self._found["resolved"],
            "cut off": self._listed_anywhere() | ((status == "truncated") & is_short),
            "not chosen": np.ones(grid.shape, bool),
        }
        causes = np.select([holds[cause] for cause in CAUSES], range(len(CAUSES)))
        cases, places = np.nonzero((grid != NO_TARGET) & ~self._found["strict"])
        return pl.DataFrame(
            {
                "case_index": cases,
                "item_id": pl.Series(self.targets.pool.catalog.ids)[grid[cases, places]],
                "cause": pl.Series(CAUSES)[causes[cases, places]],
            }
        )

    def _listed_anywhere(self) -> Flags:
        """Also below the tenth place."""
        linked = self._links.list.eval(pl.element().struct.field("item_id"))
        lists = self._lists("resolved").select(pl.coalesce(linked, "item_ids")).to_series()
        return self.targets.among(lists, int(lists.list.len().to_numpy().max(initial=1)))

    @cached_property
    def _found(self) -> dict[str, Flags]:
        return {s: self.targets.among(self._lists(s)["item_ids"]) for s in ("strict", "resolved")}

    @cached_property
    def _links(self) -> pl.Series:
        return self._lists("resolved")["links"]

    def _lists(self, scoring: str) -> pl.DataFrame:
        return self.rankings.filter(scoring=scoring)
