"""Each run's latency, parameters, training time, tokens and cost, for `crs table`.

They are read from the ledger and from what was measured while the results were made. They are no
asset, so the noise in a time makes nothing stale. None stands for a figure that is not known.
"""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any

import polars as pl

from crs_assets.catalog.hub import loading
from crs_assets.core.builder import Builder
from crs_assets.core.settings.fields import Weights
from crs_assets.core.storage.measurements import Quantity, measurement_of
from crs_assets.core.storage.store import Part
from crs_assets.evaluation.table_metrics import MetricFamily, Results, TableMetric, Values
from crs_assets.llm.hosted.gguf_files import Gguf
from crs_assets.llm.ledger import stored_calls
from crs_assets.llm.local.loading import count_weights
from crs_assets.recommenders.own_class import OwnClass
from crs_assets.study.components.component import seeded
from crs_assets.study.components.learner import Checkpoint
from crs_assets.study.study import Study

_TOKENS = ("prompt_tokens", "completion_tokens")


class Efficiency:
    """Finds the efficiency of a study's runs. A fusion's figures are the sums of its members'."""

    def __init__(self, builder: Builder) -> None:
        self._builder, self._study = builder, builder.study

    def latency(self, run: Part) -> float | None:
        """The mean milliseconds for a case, without the retrieval of its pool."""
        if members := self._members(run):
            return _total(map(self.latency, members))
        if self._call_keys(run):
            seconds = self._per_case(run, _seconds_of)
        elif self._study.models[run[0]].backend == "baseline":
            seconds = self._measured("item_ranks", self._weights(run), "seconds_per_case")
        else:
            seconds = self._measured("responses", run, "seconds_per_case")
        return None if seconds is None else 1000 * seconds

    def parameters(self, run: Part) -> float | None:
        if members := self._members(run):
            return _total(map(self.parameters, members))
        model, weights = self._study.models[run[0]], self._weights(run)
        if model.is_local and isinstance(name := getattr(model, "model", None), Weights):
            if isinstance(name, Gguf):
                return name.count_weights()
            with loading(name):
                return count_weights(name, getattr(model, "revision", None)) or None
        places = ("responses", run), ("baselines", weights), ("item_ranks", weights)
        counts = (self._measured(asset, part, "parameters") for asset, part in places)
        return next((count for count in counts if count is not None), None)

    def training_time(self, run: Part) -> float | None:
        """The seconds of one fit with the final settings."""
        if members := self._members(run):
            return _total(map(self.training_time, members))
        if adapter := self._study.own_adapter(self._study.models[run[0]]):
            return self._measured("adapters", (adapter,), "training_seconds")
        if (stored := self._stored("baselines", weights := self._weights(run))) is None:
            return None
        of_the_fit = self._measured("baselines", weights, "training_seconds")
        if isinstance(self._study.models[run[0]], OwnClass):
            return of_the_fit
        # The epochs' times hold even if the training was interrupted, or was done elsewhere.
        of_epochs = sum(epoch.seconds for epoch in Checkpoint.from_stored(stored).card.curve)
        return of_epochs or of_the_fit

    def tokens(self, run: Part, kinds: Iterable[str] = _TOKENS) -> float | None:
        """The mean tokens of all the calls for a case."""
        if members := self._members(run):
            callers = [member for member in members if self._uses_a_language_model(member)]
            return _total(self.tokens(member, kinds) for member in callers) if callers else None
        return self._per_case(run, lambda call: _total(call.get(kind) for kind in kinds))

    def cost(self, run: Part) -> float | None:
        """The US dollars for a thousand cases."""
        costs = self._answers(run)["cost"].to_list()
        total = _total(costs) if costs else None
        return None if total is None else 1000 * total / len(costs)

    def _uses_a_language_model(self, run: Part) -> bool:
        return self._study.models[run[0]].is_language_model or bool(self._call_keys(run))

    def _members(self, run: Part) -> list[Part]:
        cells = self._study.member_cells(self._study.cell(*run))
        return [(cell.model_key, cell.pool_key) for cell in cells]

    def _weights(self, run: Part) -> Part | None:
        """The part of `baselines` that has the model's own weights, from its first seed."""
        model = self._study.models[run[0]]
        return (seeded(model.own_weights, model.seeds),) if model.own_weights else None

    def _stored(self, asset: str, part: Part | None) -> Any:
        step = self._builder.graph.step(asset) if part else None
        stamp = self._builder.fresh(step, part) if step and part else None
        return self._builder.read(step, part, stamp) if step and part and stamp else None

    def _measured(self, asset: str, part: Part | None, quantity: Quantity) -> float | None:
        if part is None:
            return None
        stamp = self._builder.fresh(self._builder.graph.step(asset), part)
        return measurement_of(self._builder.home, stamp, quantity)

    def _answers(self, run: Part) -> pl.DataFrame:
        answers: pl.DataFrame = self._stored("responses", run)
        return answers.filter(pl.col("status") != "failed")

    def _call_keys(self, run: Part) -> list[str]:
        """List the key of each call behind a run's answers, as often as it was used."""
        answers, keys = self._answers(run), list[str]()
        of_steps = answers["steps"].list.eval(pl.element().struct.field("call_key").drop_nulls())
        for own, steps in zip(answers["call_key"], of_steps.to_list(), strict=True):
            keys += steps or ([own] if own else [])
        return keys

    def _per_case(
        self, run: Part, of_call: Callable[[dict[str, Any]], float | None]
    ) -> float | None:
        if not (keys := self._call_keys(run)):
            return None
        total = _total(of_call(self._calls.get(key, {})) for key in keys)
        return None if total is None else total / self._answers(run).height

    @cached_property
    def _calls(self) -> dict[str, dict[str, Any]]:
        """The ledger's records of the study's calls, read in one pass."""
        step = self._builder.graph.step("responses")
        stamps = {run: self._builder.fresh(step, run) for run in self._builder.graph.parts(step)}
        runs = [run for run, stamp in stamps.items() if stamp and not stamp.skipped]
        keys = {key for run in runs for key in self._call_keys(run)}
        return {call["call_key"]: call for call in stored_calls(self._builder.home, keys)}


def _seconds_of(call: dict[str, Any]) -> float | None:
    """A call's share of its request's time. One request can answer with several samples."""
    latency = call.get("latency")
    return None if latency is None else float(latency / call.get("n_choices", 1))


def _total(values: Iterable[float | None]) -> float | None:
    """Add up some values. The sum is unknown if any of them is."""
    listed = list(values)
    return None if None in listed else sum(filter(None, listed))


def _values(
    of_run: Callable[[Efficiency, Part], float | None], about: str, results: Results
) -> Values:
    efficiency = results.builder.remember(Efficiency, lambda: Efficiency(results.builder))
    return Values({run: of_run(efficiency, run) for run in results.runs.summaries}, about=about)


def _metric(
    heading: str,
    of_run: Callable[[Efficiency, Part], float | None],
    about: str,
    form: Any = "significant",
) -> TableMetric:
    return TableMetric(heading, partial(_values, of_run, about), "lower", form, has_slices=False)


_ABOUT_TOKENS = "Tokens are the mean over all cases of the sum over a case's calls."
_METRICS = {
    "latency": _metric(
        "Latency (ms)",
        Efficiency.latency,
        "Latency is the mean wall-clock time for a case, without retrieving its pool: the sum of "
        "its calls' times when they were first made, or else the time to rank it, with any "
        "embeddings already computed.",
    ),
    "parameters": _metric(
        "Parameters",
        Efficiency.parameters,
        "Parameters are a model's own, without those of the models that it uses.",
        "abbreviated",
    ),
    "training_time": _metric(
        "Training (s)",
        Efficiency.training_time,
        "Training is the wall-clock time of one fit, without tuning.",
    ),
    "tokens": _metric("Tokens", Efficiency.tokens, _ABOUT_TOKENS),
    "prompt_tokens": _metric(
        "Tokens read", partial(Efficiency.tokens, kinds=_TOKENS[:1]), _ABOUT_TOKENS
    ),
    "completion_tokens": _metric(
        "Tokens written", partial(Efficiency.tokens, kinds=_TOKENS[1:]), _ABOUT_TOKENS
    ),
    "cost": _metric(
        "Cost ($/1,000)",
        Efficiency.cost,
        "Cost is the price of the calls for 1,000 cases, in US dollars.",
    ),
}


def _of_efficiency(study: Study) -> dict[str, TableMetric]:
    """A study's own metric keeps its name, and ours is then `efficiency.NAME`."""
    return {f"efficiency.{n}" if n in study.metrics else n: m for n, m in _METRICS.items()}


OF_EFFICIENCY = MetricFamily(_of_efficiency)
