"""What every metric must do."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pytest

from crs_assets.catalog.items import Catalog
from crs_assets.columns import LONGEST_LIST
from crs_assets.recommenders.accuracy import score
from crs_assets.study.components.assets import CATALOG, EXAMPLES, ITEM_FACTS
from crs_assets.study.components.metric import OPTIONAL_METRICS, MetricColumn, metric_columns
from crs_assets.study.components.queries import Example
from crs_assets.testing.contract import Contract, Laboratory, make

Lists = dict[int, list[str | None]]
"""A ranked list by the index of its case."""
_NAME = "tested"


@dataclass(frozen=True)
class Measured:
    """A metric, with cases and lists to try it on."""

    column: MetricColumn
    cases: list[Example]
    catalog: Catalog
    facts: pl.DataFrame

    @property
    def lists(self) -> Lists:
        """The first is empty, the second has an unknown title, and some begin with a target."""
        random, ids = np.random.default_rng(1), self.catalog.ids
        lists: Lists = {0: [], 1: [None, ids[3]]}
        for case in self.cases[2:]:
            first = case.targets if case.index % 3 == 0 else []
            drawn = random.permutation(ids)[:LONGEST_LIST].tolist()
            lists[case.index] = list(dict.fromkeys([*first, *drawn]))[:LONGEST_LIST]
        return lists

    def values(self, lists: Lists) -> list[float | None]:
        table = pl.DataFrame(
            {"case_index": list(lists), "item_ids": list(lists.values()), "scoring": "raw"},
            schema_overrides={"item_ids": pl.List(pl.String)},
        )
        columns = {_NAME: self.column}
        return score(table, self.cases, self.catalog, columns, self.facts)[_NAME].to_list()


class MetricContract(Contract):
    """The tests of a metric. `component` is `module:function`, or the name of an entry point."""

    @pytest.fixture(scope="class")
    @classmethod
    def measured(cls, laboratory: Laboratory) -> Measured:
        builder = laboratory.builder(protocol="next-turn")
        for asset in ("cases", "metadata", "interactions"):
            make(builder, asset)
        if not (column := metric_columns().get(cls.component)):
            chosen = {_NAME: {"function": cls.component, **cls.settings}}
            column = laboratory.study(metrics=chosen).metric_columns[_NAME]
        catalog, cases = builder.get(CATALOG), builder.get(EXAMPLES)
        # Cases differ in their number of targets, as real ones do.
        cases = [
            replace(case, targets=list(dict.fromkeys([*case.targets, *catalog.ids[: n % 5]])))
            for n, case in enumerate(cases)
        ]
        return Measured(column, cases, catalog, builder.get(ITEM_FACTS))

    def test_it_gives_finite_numbers_that_tell_lists_apart(self, measured: Measured) -> None:
        values = [value for value in measured.values(measured.lists) if value is not None]
        assert np.isfinite(values).all()
        assert len(set(values)) > 1

    def test_it_is_repeatable(self, measured: Measured) -> None:
        assert measured.values(measured.lists) == measured.values(measured.lists)

    def test_a_list_is_scored_by_itself(self, measured: Measured) -> None:
        some = dict(list(measured.lists.items())[::-3])
        assert measured.values(some) == pytest.approx(measured.values(measured.lists)[::-3])

    def test_a_list_is_scored_only_down_to_the_cutoff(self, measured: Measured) -> None:
        if self.component not in (*metric_columns(), *OPTIONAL_METRICS):
            pytest.skip("A function gets the whole list, and chooses its own cut-off.")
        cut = {index: items[: measured.column.k] for index, items in measured.lists.items()}
        assert measured.values(cut) == pytest.approx(measured.values(measured.lists))
