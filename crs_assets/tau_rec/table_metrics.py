"""The agents' figures, as `crs table` and `crs compare` take them."""

from crs_assets.core.part_inputs import Gathered
from crs_assets.errors import InputError, suggestion
from crs_assets.evaluation.table_metrics import (
    Better,
    MetricFamily,
    Results,
    TableMetric,
    Values,
    metrics_of_columns,
)
from crs_assets.study.study import Study
from crs_assets.tau_rec.published import TRIES
from crs_assets.tau_rec.scores import (
    ALL,
    PASSES,
    TAU_SCORES,
    figures_of,
    in_slice,
    measures_of,
    tau_scores,
    tau_trials,
    verdicts_in,
)
from crs_assets.tau_rec.study import TauRecStudy

_FAMILY = "all pairs of the study's agents"
_DESCRIBED: dict[str, tuple[str, Better]] = {
    **{f"pass_{k}": (f"pass^{k}", "higher") for k in TRIES},
    "meets_conditions": ("Conditions met", "higher"),
    "keeps_policy": ("Policy kept", "higher"),
    "tool_calls": ("Tool calls", "lower"),
    "median_tool_calls": ("Median tool calls", "lower"),
    "repeated_share": ("Repeated calls", "lower"),
    "messages": ("Messages", "lower"),
    "rejections": ("Rejections", "lower"),
    "n_timeouts": ("Timeouts", "lower"),
    "latency": ("Seconds", "lower"),
    "cost": ("Cost ($)", "lower"),
    "n_tasks": ("Tasks", None),
    "n_trials": ("Trials", None),
}
_SHARES = (*PASSES, "meets_conditions", "keeps_policy", "repeated_share")


def _values(name: str, results: Results) -> Values:
    builder, chosen = results.builder, results.slice_name or ALL
    if chosen not in (known := builder.gather(tau_scores)["slice"].unique(maintain_order=True)):
        raise InputError(f"--slice: no task is '{chosen}'. {suggestion(chosen, known.to_list())}")
    trials = {k: in_slice(rows, chosen) for (k,), rows in builder.get(Gathered(tau_trials)).items()}
    figures = {(key,): figures_of(rows) for key, rows in trials.items()}
    size, kind = next(iter(figures.values())), "" if chosen == ALL else f"{chosen} "
    about = f"Each agent has {size['n_trials']:,} trials of {size['n_tasks']:,} {kind}tasks."
    measured = {key: measures_of(rows) for key, rows in trials.items()}
    if name not in next(iter(measured.values())):
        return Values({key: row[name] for key, row in figures.items()}, about=about)
    agents = TauRecStudy.of(builder.study).agents
    return Values.tested(verdicts_in(name, measured, agents), _FAMILY, about)


def _metrics(study: Study) -> dict[str, TableMetric]:
    if not TauRecStudy.of(study).tau_rec:
        return {}
    return metrics_of_columns("tau_rec", TAU_SCORES, _values, _DESCRIBED, _SHARES, has_slices=True)


OF_AGENTS = MetricFamily(_metrics)
