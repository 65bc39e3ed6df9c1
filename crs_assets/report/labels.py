"""Puts the labels of a study's models, pools and pipelines in place of their keys."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from crs_assets.core.needs import Derived, setting
from crs_assets.evaluation.paper_table import CellWriter, PaperTable

_KINDS = dict.fromkeys(("a", "b", "better"), "pipeline")
"""The kind of key in each column that is not named after its kind."""
_RUN = re.compile(r"(\S+) × (\S+)")


@dataclass(frozen=True)
class Labels:
    """The labels by kind and by key, as `Study.labels` gives them."""

    by_kind: Mapping[str, Mapping[str, str]]

    @classmethod
    def joined(cls, of_studies: Sequence["Labels"]) -> "Labels":
        """Join several studies' labels. Where they differ, the earlier study's holds."""
        by_kind: dict[str, dict[str, str]] = {}
        for labels in reversed(of_studies):
            for kind, given in labels.by_kind.items():
                by_kind.setdefault(kind, {}).update(given)
        return cls(by_kind)

    def of(self, column: str, value: Any) -> Any:
        """Give the label for a value of a column, or the value itself if it has none."""
        if not isinstance(value, str):
            return value
        if column == "run":
            return _RUN.sub(self._of_run, value, count=1)
        return self.by_kind.get(_KINDS.get(column, column), {}).get(value, value)

    def _of_run(self, run: re.Match[str]) -> str:
        return f"{self.of('model', run[1])} × {self.of('pool', run[2])}"

    def in_row(self, row: Mapping[str, Any]) -> dict[str, Any]:
        return {column: self.of(column, value) for column, value in row.items()}

    def in_table(self, table: PaperTable) -> PaperTable:
        """Label a table's printed cells and its headings of pools. Its data keeps the keys."""
        columns = {}
        for number, (heading, write) in enumerate(table.columns.items()):
            labelled = self.of("pool", heading) if number >= table.n_labels else heading
            columns[heading if labelled in table.columns else labelled] = partial(self._cell, write)
        return replace(table, columns=columns)

    def _cell(self, write: CellWriter, row: dict[str, Any]) -> str:
        return write(self.in_row(row))


LABELS = Derived(Labels, setting("labels"))
