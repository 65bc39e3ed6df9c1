"""The leaderboard shows the accuracy of every run."""

from crs_assets.reporting.registry import Topic
from crs_assets.reporting.results import Results
from crs_assets.reporting.tables import RUN, PaperTable, interval, number, starred


def table(results: Results) -> PaperTable:
    others = "Hit", "MRR", "Precision", "Recall", "F1"
    columns = {
        "NDCG@10": starred("ndcg_10", "p_holm"),
        "95% interval": interval("ndcg_10_low", "ndcg_10_high"),
        **{f"{name}@10": number(f"{name.lower()}_10") for name in others},
    }
    return PaperTable(f"All runs. {results.method}", results.runs, RUN | columns, 2)


TOPIC = Topic(table)
