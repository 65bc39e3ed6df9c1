"""Scores a model on the validation users, as the leaderboard scores it on the cases."""

import polars as pl

from crs_assets.components.queries import validation_cases
from crs_assets.components.retriever import Scorer
from crs_assets.components.training_data import Judge, TrainingData
from crs_assets.metrics.accuracy import score
from crs_assets.recommenders.ranks import ScoringRetriever
from crs_assets.storage.tables.common import LIST_LENGTH
from crs_assets.storage.tables.results import RANKINGS


def judge_on(data: TrainingData) -> Judge:
    catalog = data.catalog
    cases = validation_cases(data.validation, catalog)

    def ndcg_10(scorer: Scorer) -> float:
        lists = [
            list(dict.fromkeys(catalog.scored_as[catalog.ids[item]] for item in items))
            for items in ScoringRetriever(catalog, scorer).retrieve(cases, LIST_LENGTH)
        ]
        rankings = RANKINGS.from_columns({"case_index": range(len(cases)), "item_ids": lists})
        scores = score(rankings.with_columns(scoring=pl.lit("raw")), cases, catalog)
        return float(scores["ndcg_10"].to_numpy().mean())

    return ndcg_10
