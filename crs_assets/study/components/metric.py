"""Per-case metrics: their types, their registry, and the key `metrics` of a study file."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from inspect import signature
from numbers import Real
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator, PlainValidator, model_validator

from crs_assets.catalog.items import Catalog
from crs_assets.columns import CUTOFFS, LIST_LENGTH
from crs_assets.core.settings.entry_points import installed, installed_names
from crs_assets.core.settings.fields import (
    Section,
    invalid_at,
    named_after_themselves,
    plugin_named,
)
from crs_assets.core.settings.plugins import FAILURES, Plugin
from crs_assets.errors import InputError
from crs_assets.study.components.component import Registry
from crs_assets.study.components.queries import Example

Numbers = NDArray[np.float64]
Positions = NDArray[np.intp]
Flags = NDArray[np.bool_]
NO_TARGET = -1


@dataclass(frozen=True)
class RankedLists:
    """Ranked lists with their targets, as arrays with one row for each list.

    An item is given as its position in `catalog.ids`, `catalog.titles` and `catalog.years`.
    """

    catalog: Catalog
    items: Positions
    """The item at each rank, or `len(catalog.ids)` for an empty rank or an unknown title."""
    targets: Positions
    """The distinct targets, padded with `NO_TARGET`."""
    new_targets: Positions
    """The targets that are not among the case's liked or mentioned items, padded likewise."""
    lengths: NDArray[np.int64]
    """How many titles each list has, whether or not they are in the catalogue."""
    facts: pl.DataFrame | None = None
    """The items' metadata and `popularity`, by position, for the metrics that a study chooses."""
    new_items: Positions | None = None
    """Under next-turn, `items` without those that the conversation has named."""
    cases: Sequence[Example] = ()
    """The case of each list."""
    answers: Sequence[str | None] | None = None
    """The text that each list was read from, for the metrics that a study chooses."""

    @cached_property
    def is_item(self) -> Flags:
        """Whether each rank holds an item of the catalogue."""
        return self.items < len(self.catalog.ids)

    @cached_property
    def is_target(self) -> Flags:
        """Whether each rank holds a target."""
        return is_among(self.items, self.targets)

    @cached_property
    def is_new_target(self) -> Flags:
        """Whether each rank of the list without named items holds a new target."""
        return is_among(self.items if self.new_items is None else self.new_items, self.new_targets)

    @cached_property
    def n_targets(self) -> NDArray[np.int64]:
        return np.asarray((self.targets != NO_TARGET).sum(axis=1))

    @cached_property
    def n_new_targets(self) -> NDArray[np.int64]:
        return np.asarray((self.new_targets != NO_TARGET).sum(axis=1))

    def n_found(self, k: int) -> NDArray[np.int64]:
        """Count the targets among the first `k` of each list."""
        return self._n_found_by_rank[:, :k][:, -1]

    @cached_property
    def _n_found_by_rank(self) -> NDArray[np.int64]:
        return self.is_target.cumsum(axis=1)


@dataclass(frozen=True)
class Metric:
    """A measure of how good each ranked list is, going by its first `k` items."""

    description: str
    """The comment on the metric's columns, in which `{k}` stands for the cut-off."""
    measure: Callable[[RankedLists, int], Numbers]
    """Gives a number for each list at a cut-off. NaN leaves a list out of the means."""
    cutoffs: Sequence[int] = CUTOFFS
    next_turn_only: bool = False
    """Whether the metric's columns are null under every protocol but next-turn."""
    weighted_by: Literal["n_targets", "n_new_targets"] | None = None
    """The count that weights each case under next-turn, to make the mean one over targets."""
    lower_is_better: bool = False
    perfect: Callable[[int], float] | None = None
    """Gives a perfect case's value at a cut-off. Only for a metric that is never negative.

    Intervals and tests allow for one more perfect case than was seen. If this is None, they use
    the range of the observed values.
    """
    needs_only_ranks: bool = False
    """Whether the ranks of the targets decide it, so that a model without lists can have it."""
    for_attribute: Callable[[str], "Metric"] | None = None
    """Gives the same metric for another column of the catalogue, if it measures one."""


def is_among(items: Positions, others: Positions) -> Flags:
    """Say for each entry of `items` whether the same row of `others` holds it."""
    found = np.zeros(items.shape, bool)
    for column in others.T:
        found |= items == column[:, None]
    return found


METRICS: Registry[Metric] = Registry(
    {
        "hit_{k}": "evaluation.metrics:HIT",
        "mrr_{k}": "evaluation.metrics:MRR",
        "precision_{k}": "evaluation.metrics:PRECISION",
        "recall_{k}": "evaluation.metrics:RECALL",
        "f1_{k}": "evaluation.metrics:F1",
        "ndcg_{k}": "evaluation.metrics:NDCG",
        "recall_{k}_no_repeats": "evaluation.metrics:RECALL_WITHOUT_REPEATS",
    }
)
"""Each key is the name of a metric's columns, in which `{k}` stands for the cut-off."""

OPTIONAL_METRICS: Registry[Metric] = Registry(
    {"novelty": "evaluation.metrics:NOVELTY", "diversity": "evaluation.metrics:DIVERSITY"}
)
"""The metrics that a study has only if its `metrics` names them."""


class MetricColumn(NamedTuple):
    """One column of `scores`: a metric at one cut-off."""

    metric: Metric
    k: int

    @property
    def next_turn_only(self) -> bool:
        """Whether only next-turn fills the column. Other protocols have shorter lists."""
        return self.metric.next_turn_only or self.k > LIST_LENGTH

    @property
    def description(self) -> str:
        described = self.metric.description.replace("{k}", str(self.k))
        is_unsaid = self.next_turn_only and not self.metric.next_turn_only
        return f"{described}; null unless next-turn" if is_unsaid else described


Columns = Mapping[str, MetricColumn]


@cache
def metric_columns(cutoffs: tuple[int, ...] = ()) -> Columns:
    """Give every metric's columns by name, at its own cut-offs and at these.

    Those that only next-turn fills come last.
    """
    columns: dict[str, MetricColumn] = {}
    for pattern, metric in METRICS.items():
        for k in sorted({*metric.cutoffs, *(cutoffs if "{k}" in pattern else ())}):
            if (name := pattern.format(k=k)) in columns:
                raise ValueError(f"The metric '{pattern}' names the column '{name}' again.")
            columns[name] = MetricColumn(metric, k)
    return dict(sorted(columns.items(), key=lambda entry: entry[1].next_turn_only))


def _function(written: Any) -> str | Plugin:
    if isinstance(written, str) and re.search("[:.]", written):
        return plugin_named(written)
    is_built_in = (name := str(written)) in OPTIONAL_METRICS
    if (offered := installed(name, ["metrics"], is_built_in)) or is_built_in:
        return offered or name
    known = " or ".join([*OPTIONAL_METRICS, *installed_names(["metrics"])])
    raise ValueError(f"must be {known}, or an import path such as my_metrics:surprise")


def _column_name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,49}", name):
        raise ValueError("a metric's name is a column, so use lower-case letters, digits and _")
    return name


class MetricSpec(Section):
    """An entry of `metrics`. A study may write just the function's name in place of the mapping."""

    function: Annotated[str | Plugin, PlainValidator(_function)]
    lower_is_better: bool = False
    attribute: str | None = None
    """The catalogue's column that a built-in metric measures, in place of its usual one."""

    @model_validator(mode="before")
    @classmethod
    def _from_its_function(cls, data: Any) -> Any:
        return data if isinstance(data, dict) else {"function": data}

    @model_validator(mode="after")
    def _measures_an_attribute(self) -> Self:
        name = self.function
        if self.attribute and not (isinstance(name, str) and OPTIONAL_METRICS[name].for_attribute):
            raise invalid_at(("attribute",), f"{name} takes no attribute. Remove this key")
        return self

    @property
    def reads_conversation(self) -> bool:
        function = self.function
        return isinstance(function, Plugin) and "conversation" in _extras(function.load_function())

    @property
    def column(self) -> MetricColumn:
        if isinstance(self.function, str):
            metric = OPTIONAL_METRICS[self.function]
            if self.attribute and metric.for_attribute:
                metric = metric.for_attribute(self.attribute)
        else:
            metric = Metric(f"The value of {self.function}", partial(_values, self.function))
        return MetricColumn(replace(metric, lower_is_better=self.lower_is_better), LIST_LENGTH)


Metrics = Annotated[
    dict[Annotated[str, AfterValidator(_column_name)], MetricSpec],
    BeforeValidator(named_after_themselves),
]


def columns_of(cutoffs: list[int], metrics: dict[str, MetricSpec]) -> Columns:
    """Give the columns of `scores`: the built-in metrics at each cut-off, and the study's own."""
    chosen = {name: spec.column for name, spec in metrics.items()}
    return {**metric_columns(tuple(cutoffs)), **chosen}


def _extras(function: Callable[..., Any]) -> list[str]:
    """Name what a user's metric asks for, after the three arguments that every metric gets."""
    try:
        parameters = list(signature(function).parameters.values())
    except ValueError:  # A compiled function may not say what it takes.
        return []
    named = (p.name for n, p in enumerate(parameters) if n >= 3 or p.kind is p.KEYWORD_ONLY)
    return [name for name in named if name in ("conversation", "answer")]


def _values(plugin: Plugin, lists: RankedLists, k: int) -> Numbers:
    """Call the user's function once for each distinct set of arguments."""
    function, ids = plugin.load_function(), [*lists.catalog.ids, None]
    extras, values, calls = _extras(function), {}, []
    rows = zip(lists.items.tolist(), lists.lengths, lists.targets.tolist(), strict=True)
    for row, (items, length, wanted) in enumerate(rows):
        ranked = tuple(ids[at] for at in items[:length])
        targets = tuple(ids[at] for at in wanted if at != NO_TARGET)
        case = lists.cases[row] if "conversation" in extras else None
        answer = lists.answers[row] if "answer" in extras and lists.answers else None
        calls.append(call := (ranked, targets, case and case.index, answer))
        if call in values:
            continue
        given = {"conversation": case and _conversation(case), "answer": answer}
        try:
            value = function(
                list(ranked), list(targets), lists.facts, **{n: given[n] for n in extras}
            )
        except FAILURES as error:
            hint = _hint_about(ranked)
            raise InputError(f"{plugin} failed. {plugin.describe(error)}.{hint}") from None
        if value is not None and (not isinstance(value, Real | np.bool_) or math.isinf(value)):
            raise InputError(f"{plugin} returned {str(value)[:40]}, and not a number or None.")
        values[call] = value
    return np.array([values[call] for call in calls], np.float64)


def _conversation(case: Example) -> dict[str, Any]:
    """Write the conversation as the systems were given it, with its targets masked."""
    labels = "liked", "disliked", "rejected", "mentioned"
    return {
        "dialogue_id": case.dialogue_id,
        "turn": case.turn,
        "messages": case.messages,
        **{label: list(getattr(case, label)) for label in labels},
    }


def _hint_about(ranked: tuple[str | None, ...]) -> str:
    if None in ranked:
        return " Its `ranked_ids` had None for a title that is not in the catalogue."
    return "" if ranked else " The list was empty."
