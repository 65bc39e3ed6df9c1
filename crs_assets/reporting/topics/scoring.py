"""This table shows every run under raw, strict and resolved scoring."""

from crs_assets.reporting.registry import Topic
from crs_assets.reporting.results import Results
from crs_assets.reporting.tables import RUN, PaperTable, number


def table(results: Results) -> PaperTable:
    run, scored = ["model", "pool"], results.leaderboard.filter
    rows = results.runs.select(*run, "n_empty", "n_truncated", strict_ndcg_10="ndcg_10")
    shares = "in_pool_share", "in_catalog_share"
    raw = scored(scoring="raw").select(*run, *shares, raw_ndcg_10="ndcg_10")
    resolved = scored(scoring="resolved").select(*run, resolved_ndcg_10="ndcg_10")
    rows = rows.join(raw.join(resolved, run), run, maintain_order="left")
    columns = {
        **{f"{s} NDCG@10": number(f"{s.lower()}_ndcg_10") for s in ("Raw", "Strict", "Resolved")},
        "In pool": number("in_pool_share"),
        "In catalogue": number("in_catalog_share"),
        "Empty": number("n_empty", 0),
        "Cut off": number("n_truncated", 0),
    }
    caption = "The three scorings, and the share of listed titles that are valid."
    return PaperTable(caption, rows, RUN | columns, 2)


TOPIC = Topic(table)
