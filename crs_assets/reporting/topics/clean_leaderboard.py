"""This table shows every run without the cases that the audit has flagged."""

from crs_assets.reporting.registry import Topic
from crs_assets.reporting.results import Results
from crs_assets.reporting.tables import RUN, PaperTable, interval, number


def table(results: Results) -> PaperTable:
    clean = results.clean_leaderboard.filter(scoring="strict")
    whole = results.runs.select("model", "pool", ndcg_10_all="ndcg_10")
    columns = {
        "All cases": number("ndcg_10_all"),
        "No target named": number("ndcg_10_without_names_target"),
        "No later like": number("ndcg_10_without_sees_future"),
        "Clean": number("ndcg_10"),
        "95% interval": interval("ndcg_10_low", "ndcg_10_high"),
    }
    rows = whole.join(clean, ["model", "pool"], maintain_order="left")
    caption = f"NDCG@10 without flagged cases. {clean['n_cases'].max()!s} cases have no flag."
    return PaperTable(f"{caption} {results.scope}", rows, RUN | columns, 2)


TOPIC = Topic(table)
