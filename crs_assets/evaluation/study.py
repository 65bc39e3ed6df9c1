"""Checks a study's `metrics` and `published` against the columns of the result tables.

The tables are imported only for a study with these keys, so that others load sooner.
"""

from typing import ClassVar, cast

from pydantic import Field

from crs_assets.core.settings.fields import Label
from crs_assets.core.step import Step
from crs_assets.core.storage.formats import Table
from crs_assets.errors import suggestion
from crs_assets.evaluation.quoted import Quote, QuoteEntry, problems_of_quotes
from crs_assets.study.components.metric import metric_columns
from crs_assets.study.components.ranker import Problems
from crs_assets.study.inheritance import as_mapping
from crs_assets.study.sections import PublishedFigures
from crs_assets.study.study import Data, Study
from crs_assets.study.subjects import defined_by_subjects

_OF_THE_TASK = ("protocol", "evaluate_on", "requests")


class EvaluationStudy(Study):
    """A study that checks the column names in its `metrics` and `published` sections.

    It adds the key `quoted`.
    """

    keys_listed_before: ClassVar[str] = "report"

    quoted: dict[Label, QuoteEntry] = Field(default={})

    @property
    def quotes(self) -> dict[str, Quote]:
        """The rows that `crs table` quotes: those of `quoted`, and any that a subject adds."""
        return self.quoted

    @classmethod
    def drop_references(
        cls, parent: Data, child: Data, lost_models: set[str], lost_pools: set[str]
    ) -> None:
        """Drop the quoted results if the child has other data or another protocol."""
        super().drop_references(parent, child, lost_models, lost_pools)
        dataset = as_mapping(parent.get("dataset"))
        is_other = any(child.get(key, parent.get(key)) != parent.get(key) for key in _OF_THE_TASK)
        if is_other or dataset | as_mapping(child.get("dataset")) != dataset:
            parent.pop("quoted", None)

    def problems_after_models(self) -> Problems:
        yield from super().problems_after_models()
        if self.metrics:
            yield from _problems_of_metrics(self)
        if self.quoted:
            yield from problems_of_quotes(self.quoted, self)
        for index, figures in enumerate(self.published.figures if self.published else []):
            for place, problem in _problems_of_figures(figures, self):
                yield ("published", "figures", index, *place), problem


def _problems_of_metrics(study: Study) -> Problems:
    from crs_assets.evaluation.leaderboard import leaderboard_schema
    from crs_assets.evaluation.scores import scores_schema
    from crs_assets.recommenders.rankings import RANKINGS

    taken = {*leaderboard_schema(metric_columns(tuple(study.cutoffs))).columns}
    taken |= {*scores_schema().columns, *RANKINGS.columns, "seed", "slice"}
    for name in study.metrics:
        if name in taken or name.endswith(("_low", "_high", "_sd")):
            yield ("metrics", name), "the tables have their own use for this name. Choose another."


def _problems_of_figures(figures: PublishedFigures, study: Study) -> Problems:
    step = next(step for step in defined_by_subjects(Step) if step.name == figures.table)
    known = cast(Table, step.table_in(study) if step.table_in else step.format).columns
    for metric in set(figures.metrics) - set(known):
        yield ("metrics",), f"no column '{metric}'. {suggestion(metric, known)}"
    if figures.scoring and "scoring" not in known:
        yield ("scoring",), f"{figures.table} is the same under every scoring. Remove this key."
    columns = figures.key_columns + figures.metrics
    for number, row in enumerate(figures.rows):
        values = row[len(figures.key_columns) :]
        if len(row) != len(columns) or any(isinstance(value, str) for value in values):
            yield ("rows", number), f"a row is [{', '.join(columns)}]."
