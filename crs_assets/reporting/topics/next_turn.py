"""This table shows recall under the next-turn protocol, with and without repeated targets."""

from crs_assets.errors import Skipped
from crs_assets.reporting.registry import Topic
from crs_assets.reporting.results import Results
from crs_assets.reporting.tables import RUN, PaperTable, interval, number
from crs_assets.storage.tables.common import TURN_CUTOFFS


def table(results: Results) -> PaperTable:
    if not results.study.is_by_turn:
        raise Skipped("It takes `protocol: next-turn`.")
    recalls = {f"R@{k}": f"recall_{k}" for k in TURN_CUTOFFS}
    recalls |= {f"{heading}, new": f"{name}_no_repeats" for heading, name in recalls.items()}
    ends = [name + end for name in recalls.values() for end in ("", "_low", "_high")]
    rows = results.runs.select("model", "pool", "mean_length", *ends)
    columns = {heading: number(name, 3) for heading, name in recalls.items()}
    columns["95% interval of R@10"] = interval("recall_10_low", "recall_10_high")
    columns["Titles"] = number("mean_length", 0)
    caption = "Recall over all targets, and over the new ones that no earlier turn names."
    caption += f" Intervals resample dialogues. {results.scope}"
    return PaperTable(caption, rows, RUN | columns, 2)


TOPIC = Topic(table)
