"""The registry of topics names every table and figure, in the order of the report."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from crs_assets.components.registry import Registry
from crs_assets.reporting.figures import Figure
from crs_assets.reporting.results import MAIN_CELLS, Results
from crs_assets.reporting.tables import PaperTable


@dataclass(frozen=True)
class Topic:
    """A topic is a table, a figure or both. Each raises Skipped if the results cannot fill it."""

    table: Callable[[Results], PaperTable] | None = None
    figure: Callable[[Results], Figure] | None = None
    title: str = ""
    """The figure's title."""
    uses: Callable[[Results], pl.Expr | bool] = lambda results: MAIN_CELLS
    """Selects the rows of `cells` that it shows, so that it can name those that are missing."""

    def notes(self, results: Results) -> list[str]:
        return results.notes(self.uses(results))


TOPICS: Registry[Topic] = Registry(
    {
        "rq1_models": "reporting.topics.models:TOPIC",
        "rq2_pool_size": "reporting.topics.pool_size:TOPIC",
        "rq3_retrievers": "reporting.topics.retrievers:TOPIC",
        "rq4_stability": "reporting.topics.stability:TOPIC",
        "leaderboard": "reporting.topics.leaderboard:TOPIC",
        "own_metrics": "reporting.topics.own_choices:OWN_METRICS",
        "slices": "reporting.topics.own_choices:SLICES",
        "seeds": "reporting.topics.own_choices:SEEDS",
        "scoring": "reporting.topics.scoring:TOPIC",
        "beyond_accuracy": "reporting.topics.beyond_accuracy:TOPIC",
        "baselines": "reporting.topics.baselines:TOPIC",
        "recall_by_size": "reporting.topics.recall_by_size:TOPIC",
        "baseline_loss": "reporting.topics.baseline_loss:TOPIC",
        "adapter_loss": "reporting.topics.adapter_loss:TOPIC",
        "adapter_reward": "reporting.topics.adapter_reward:TOPIC",
        "consensus": "reporting.topics.consensus:TOPIC",
        "position_bias": "reporting.topics.position_bias:TOPIC",
        "next_turn": "reporting.topics.next_turn:TOPIC",
        "audit": "reporting.topics.audit:TOPIC",
        "clean_leaderboard": "reporting.topics.clean_leaderboard:TOPIC",
        "miss_causes": "reporting.topics.miss_causes:TOPIC",
        "quality_cost": "reporting.topics.quality_cost:TOPIC",
        "crag_by_k": "reporting.topics.crag:BY_K",
        "crag_steps": "reporting.topics.crag:STEPS",
        "linking": "reporting.topics.crag:LINKING",
        "request_summary": "reporting.topics.requests:SUMMARY",
        "request_conditions": "reporting.topics.requests:CONDITIONS",
        "request_history": "reporting.topics.requests:HISTORY",
        "request_groups": "reporting.topics.requests:GROUPS",
        "generator_loss": "reporting.topics.generator_loss:TOPIC",
        "reply_quality": "reporting.topics.replies:QUALITY",
        "reply_comparison": "reporting.topics.pipeline_pairs:REPLIES",
        "preferences": "reporting.topics.pipeline_pairs:PREFERENCES",
        "strategy_effects": "reporting.topics.strategy_effects:TOPIC",
        "simulation": "reporting.topics.simulation:TOPIC",
        "simulation_comparison": "reporting.topics.pipeline_pairs:SIMULATIONS",
    }
)


def tables() -> dict[str, Callable[[Results], PaperTable]]:
    return {name: topic.table for name, topic in TOPICS.items() if topic.table}


def figures() -> dict[str, Callable[[Results], Figure]]:
    return {name: topic.figure for name, topic in TOPICS.items() if topic.figure}
