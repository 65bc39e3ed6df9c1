"""These tables compare each two pipelines: by their replies, in simulations, and by votes."""

import polars as pl

from crs_assets.reporting.registry import Topic
from crs_assets.reporting.results import Results, require
from crs_assets.reporting.tables import PaperTable, number, text, with_interval

_PAIR = {"A": text("a"), "B": text("b")}
_PAIRED = "Intervals are 95%, resample the same dialogues for both, and are not corrected."


def _differences(caption: str, rows: pl.DataFrame) -> PaperTable:
    columns = _PAIR | {"Metric": text("metric"), "Of A": number("value_a", 3)}
    columns |= {"Of B": number("value_b", 3), "A − B": with_interval("difference")}
    return PaperTable(f"{caption} {_PAIRED}", rows, columns, 3)


def replies_table(results: Results) -> PaperTable:
    rows = require(results.reply_comparison, "It takes two pipelines whose replies are scored.")
    return _differences("Differences between the pipelines' replies.", rows)


def simulations_table(results: Results) -> PaperTable:
    rows = require(results.simulation_comparison, "It takes a `simulation` of two pipelines.")
    return _differences("Differences between the pipelines after the last round.", rows)


def preferences_table(results: Results) -> PaperTable:
    rows = require(results.preferences, "Nobody has voted in `crs chat --side-by-side`.")
    counts = {
        "Conversations": "n_conversations",
        "For A": "wins_a",
        "Ties": "ties",
        "For B": "wins_b",
    }
    columns = _PAIR | {heading: number(name, 0) for heading, name in counts.items()}
    caption = (
        "Blind votes. A's share counts a tie as half, and each conversation once. Its interval is "
        "Wilson's at 95%, and one that holds 0.5 shows no preference."
    )
    return PaperTable(caption, rows, columns | {"A's share": with_interval("share_a", 2)}, 2)


REPLIES = Topic(replies_table, uses=lambda results: False)
SIMULATIONS = Topic(simulations_table, uses=lambda results: False)
PREFERENCES = Topic(preferences_table, uses=lambda results: False)
