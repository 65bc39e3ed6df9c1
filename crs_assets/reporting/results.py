"""A study's results, arranged by research question."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from crs_assets.errors import Skipped
from crs_assets.metrics.integrity import cell_name
from crs_assets.storage.tables.audit import CAUSES
from crs_assets.study.study import Study

_MOST_NAMED = 6
_MOST_FEATURED_BASELINES = 4


def outline(study: Study) -> Any:
    """All that summaries take from the study file."""
    return (
        {key: model.backend for key, model in study.models.items()},
        {key: (pool.retriever, pool.size) for key, pool in study.pools.items()},
        study.significance,
        study.stability and study.stability.pool,
        study.notice,
    )


def pools_by_standing(study: Study) -> list[str]:
    """Shortlists before the others, and among equals that of the significance test."""
    pools, tested = study.pools, [study.significance.pool] if study.significance else []
    keys = dict.fromkeys([*tested, *pools])
    return sorted(keys, key=lambda key: (not pools[key].is_shortlist, not pools[key].retriever))


@dataclass(frozen=True)
class Results:
    """Each question gives the strict rows that answer it, or raises Skipped."""

    study: Study
    cells: pl.DataFrame
    significance: pl.DataFrame
    consensus: pl.DataFrame
    position_bias: pl.DataFrame
    audit: pl.DataFrame
    clean_leaderboard: pl.DataFrame
    misses: pl.DataFrame
    leaderboard: pl.DataFrame
    stability: pl.DataFrame
    pool_quality: pl.DataFrame
    retriever_recall: pl.DataFrame
    training_loss: pl.DataFrame
    crag_sweep: pl.DataFrame
    crag_steps: pl.DataFrame
    linking: pl.DataFrame
    request_summary: pl.DataFrame
    request_breakdown: pl.DataFrame

    @property
    def notes(self) -> list[str]:
        """What a reader of any table or figure must know."""
        missing = [cell_name(cell) for cell in self.cells.filter(status="missing").to_dicts()]
        more = f" and {len(missing) - _MOST_NAMED} more" if len(missing) > _MOST_NAMED else ""
        gaps = f"Missing cells: {', '.join(missing[:_MOST_NAMED])}{more}." if missing else None
        return [note for note in (self.study.notice, gaps) if note]

    @cached_property
    def runs(self) -> pl.DataFrame:
        """Every run with its corrected p-value: by pool, and the best first."""
        strict = self.leaderboard.filter(scoring="strict")
        if strict.is_empty():
            raise Skipped("No model has run.")
        tests = self.significance.select("model", "pool", "p_holm")
        return strict.join(tests, on=["model", "pool"], how="left").sort(
            pl.col("pool").cast(pl.Enum(list(self.study.pools))), -pl.col("ndcg_10"), "model"
        )

    @cached_property
    def main_pool(self) -> str:
        return pools_by_standing(self.study)[0]

    @property
    def open_pools(self) -> list[str]:
        return [key for key, pool in self.study.pools.items() if pool.retriever is None]

    @cached_property
    def featured(self) -> list[str]:
        """The models of the four questions. Of many baselines, the tested one and the best."""
        models, test = self.study.models, self.study.significance
        baselines = [key for key, model in models.items() if model.backend == "baseline"]
        if len(baselines) <= _MOST_FEATURED_BASELINES or len(baselines) == len(models):
            return list(models)
        ranked = self.leaderboard.filter(pl.col("model").is_in(baselines), scoring="strict")
        kept = {*ranked.sort(-pl.col("ndcg_10"), "model")["model"][:1], test and test.baseline}
        return [key for key in models if key not in baselines or key in kept]

    def models(self) -> pl.DataFrame:
        """RQ1: zero-shot, and on the main pool."""
        rows = self._on([*self.open_pools[:1], self.main_pool])
        if rows.is_empty():
            raise Skipped(f"No model has run on {self.main_pool}.")
        return rows

    def pool_sizes(self) -> pl.DataFrame:
        """RQ2: the main retriever's pools from small to large, between none and the catalogue."""
        pools, retriever = self.study.pools, self.study.pools[self.main_pool].retriever
        sized = [key for key, pool in pools.items() if pool.size and pool.retriever == retriever]
        whole = [key for key, pool in pools.items() if pool.retriever == "catalog"]
        rows = self._on(
            [*self.open_pools, *sorted(sized, key=lambda k: pools[k].size or 0), *whole]
        )
        if rows.filter(~pl.col("pool").is_in(self.open_pools))["pool"].n_unique() < 2:
            raise Skipped("It takes results on two sizes of pool.")
        return rows

    def retrievers(self) -> pl.DataFrame:
        """RQ3: the pools of the main one's size, for the models that ran on several of them."""
        pools, size = self.study.pools, self.study.pools[self.main_pool].size
        rows = self._on([key for key, pool in pools.items() if size and pool.size == size])
        rows = rows.filter(pl.len().over("model") > 1)
        if rows.is_empty():
            raise Skipped("It takes a model's results on two pools of the same size.")
        quality = self.pool_quality.select("pool", "recall", "oracle_ndcg_10")
        return rows.join(quality, on="pool", how="left", maintain_order="left")

    def temperatures(self) -> pl.DataFrame:
        """RQ4."""
        rows = self.stability.filter(scoring="strict")
        if rows.is_empty():
            raise Skipped("No stability cell has run.")
        return rows.sort(-pl.col("ndcg_10").max().over("model"), "model", "temperature")

    def baselines(self) -> pl.DataFrame:
        keys = [key for key, model in self.study.models.items() if model.backend == "baseline"]
        rows = self.runs.filter(pl.col("model").is_in(keys))
        if rows.is_empty():
            raise Skipped("No baseline has run.")
        return rows

    def recalls(self) -> pl.DataFrame:
        """By size, with the retrievers in the order of their mean recall."""
        if self.retriever_recall.is_empty():
            raise Skipped("No retriever has been measured.")
        return self.retriever_recall.sort(
            -pl.col("recall").mean().round(9).over("retriever"), "retriever", "size"
        )

    def fused_samples(self) -> pl.DataFrame:
        if self.consensus.is_empty():
            raise Skipped("It takes stability cells with at least six trials.")
        order = pl.Enum(self.temperatures()["model"].unique(maintain_order=True))
        rows = self.consensus.filter(pl.col("model").is_in(order.categories.to_list()))
        return rows.sort(pl.col("model").cast(order), "temperature", "samples")

    def positions(self) -> pl.DataFrame:
        if self.position_bias.is_empty():
            raise Skipped("No language model has chosen from a pool whose order is known.")
        return self.position_bias

    def crag_variants(self) -> pl.DataFrame:
        if self.crag_sweep.is_empty():
            raise Skipped("No CRAG model has run.")
        return self.crag_sweep.sort("variant", "k", "cutoff", "model")

    def request_kinds(self) -> pl.DataFrame:
        if self.request_summary.is_empty():
            raise Skipped("It takes `requests`.")
        best_first = -pl.col("condition_match_rate").fill_null(-1)
        return self.request_summary.sort("kind", best_first, "model", "pool")

    def turn_recalls(self) -> pl.DataFrame:
        if not self.study.is_by_turn:
            raise Skipped("It takes `protocol: next-turn`.")
        return self.runs

    def causes(self) -> pl.DataFrame:
        """For each run, the number of targets that each cause cost it."""
        counts = self.misses.group_by("model", "pool").agg(
            (pl.col("cause") == cause).sum().cast(pl.Int64).alias(cause) for cause in CAUSES
        )
        rows = self.runs.select("model", "pool", "n_targets")
        return rows.join(counts, ["model", "pool"], "left", maintain_order="left").fill_null(0)

    def costs(self) -> pl.DataFrame:
        rows = self.runs.drop_nulls("cost")
        if not (rows["cost"] > 0).any():
            raise Skipped("No run is known to have cost anything.")
        return rows.with_columns(cost_1000=1000 * pl.col("cost") / pl.col("n_cases"))

    def _on(self, pools: list[str]) -> pl.DataFrame:
        runs = self.runs.filter(pl.col("model").is_in(self.featured))
        return pl.concat(runs.filter(pool=pool) for pool in dict.fromkeys(pools or [""]))
