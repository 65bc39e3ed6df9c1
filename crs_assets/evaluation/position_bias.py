"""The table `position_bias`: how a candidate's place in the prompt relates to its being chosen."""

from typing import Annotated, Any

import numpy as np
import polars as pl

from crs_assets.columns import MODEL, POOL, integer, number, text
from crs_assets.core.part_inputs import Gathered, Parts
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.store import Part
from crs_assets.evaluation.figures import Figure, chart_of, legend_of, lines
from crs_assets.evaluation.paper_table import RUN_LABELS, PaperTable, number_cell, text_cell
from crs_assets.evaluation.responses import rankings
from crs_assets.evaluation.topic import Topic, require
from crs_assets.recommenders.pools import ScoredPool
from crs_assets.recommenders.retrieval import SCORED_POOLS
from crs_assets.study.components.assets import MainScoring
from crs_assets.study.partitionings import run_cell, why_absent
from crs_assets.study.study import Study

_MOST_BANDS = 10
_NO_ROWS = "No language model has chosen from a pool whose order is known."
POSITION_BIAS = Table(
    "position_bias",
    "How often the candidates in each band of places in the prompt are chosen.",
    {
        **MODEL,
        **POOL,
        "order": text("shuffled; or ranked, where the place also tells of relevance"),
        "band": integer("The band's number, from 1 at the top of the list"),
        "first_place": integer("Its first place, from 1"),
        "last_place": integer("Its last place"),
        "n_shown": integer("Candidates that were shown there"),
        "n_chosen": integer("Those that the answer lists"),
        "lift": number("Their share, over that at all places. 1 is no bias"),
        "first_choice_lift": number("The same for being listed first"),
    },
)


def _is_in_known_order(study: Study, part: Part) -> bool:
    cell = run_cell(study, part)
    is_known = cell.pool.is_shortlist and cell.model.sees_order_of(cell.pool)
    return is_known and not why_absent(study, cell)


@step(POSITION_BIAS, "report")
def position_bias(
    lists: Annotated[Parts, Gathered(rankings, _is_in_known_order)],
    pools: Annotated[dict[str, ScoredPool], SCORED_POOLS],
    scoring: MainScoring,
) -> pl.DataFrame:
    rows = [
        {"model": model, "pool": pool, **row}
        for (model, pool), of_run in lists.items()
        for row in position_rows(of_run, pools[pool], scoring)
    ]
    return POSITION_BIAS.frame(rows)


def position_rows(rankings: pl.DataFrame, pool: ScoredPool, scoring: str) -> list[dict[str, Any]]:
    """Measure one run, with a row for each band of places from the top of the list."""
    lists, catalog = rankings.filter(scoring=scoring), pool.catalog
    listed = dict(zip(lists["case_index"], catalog.position_grid(lists["item_ids"]), strict=True))
    size = max(len(pool.members(case)) for case in pool.cases)
    shown, chosen, first = np.zeros((3, size))
    for case in pool.cases:
        is_listed = catalog.scored_positions[pool.members(case)][:, None] == listed[case.index]
        shown[: len(is_listed)] += 1
        chosen[: len(is_listed)] += is_listed.any(axis=1)
        first[: len(is_listed)] += is_listed[:, 0]
    if not chosen.any():
        return []

    def lift(counts: Any, band: Any) -> Any:
        return counts[band].sum() / shown[band].sum() / (counts.sum() / shown.sum())

    return [
        {
            "order": "shuffled" if pool.spec.is_shuffled else "ranked",
            "band": number,
            "first_place": int(band[0]) + 1,
            "last_place": int(band[-1]) + 1,
            "n_shown": int(shown[band].sum()),
            "n_chosen": int(chosen[band].sum()),
            "lift": lift(chosen, band),
            "first_choice_lift": lift(first, band),
        }
        for number, band in enumerate(np.array_split(np.arange(size), min(size, _MOST_BANDS)), 1)
    ]


def _table(position_bias: pl.DataFrame) -> PaperTable:
    rows, lifts = require(position_bias, _NO_ROWS), ["lift", "first_choice_lift"]
    wide = rows.pivot("band", index=["model", "pool", "order"], values=lifts, separator=":")
    columns = RUN_LABELS | {"Order": text_cell("order")}
    columns |= {str(band): number_cell(f"lift:{band}", 2) for band in rows["band"].sort()}
    columns["First, from band 1"] = number_cell("first_choice_lift:1", 2)
    caption = (
        "How many times as often as the average candidate one is listed, by its band of places in "
        "the prompt. In a ranked pool, the place also tells of relevance."
    )
    return PaperTable(caption, wide, columns, 3)


def _figure(position_bias: pl.DataFrame) -> Figure:
    import altair as alt

    rows = require(position_bias, _NO_ROWS)
    rows = rows.with_columns(run=pl.format("{} × {} ({})", "model", "pool", "order"))
    x = alt.X("band:Q", title="Band of places, from the top").axis(tickMinStep=1, format="d")
    even = alt.Chart(alt.Data(values=[{}])).mark_rule(strokeDash=[3, 3]).encode(y=alt.datum(1))

    def panel(metric: str, title: str) -> Any:
        base = chart_of(rows, "run", "band", "first_place", "last_place", metric)
        chart = even + lines(base, legend_of(rows, "run"), x, alt.Y(f"{metric}:Q", title=title))
        return chart.properties(width=250, height=260)

    first = panel("first_choice_lift", "Lift in being first")
    method = "At 1, the place makes no difference. In a ranked pool it also tells of relevance."
    return alt.hconcat(panel("lift", "Lift in being listed"), first), method


TOPIC = Topic(
    "position_bias",
    _table,
    _figure,
    "How a candidate's place in the prompt goes with its being chosen",
    place=170,
)
