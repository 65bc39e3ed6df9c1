"""What each figure shows. Altair loads only when one is drawn."""

from textwrap import wrap
from typing import Any

from crs_assets.reporting.results import Results

CHARTS = {
    "rq1_models": "Models zero-shot and on a pool",
    "rq2_pool_size": "Accuracy by size of pool",
    "rq3_retrievers": "What the retriever allows, and what rerankers reach",
    "rq4_stability": "Accuracy and stability by temperature",
    "recall_by_size": "How many targets each retriever finds, by size of pool",
    "adapter_loss": "Loss on the answers while each adapter is trained",
    "consensus": "What fusing several samples does to stability and accuracy",
    "position_bias": "How a candidate's place in the prompt goes with its being chosen",
    "miss_causes": "What became of the targets",
    "quality_cost": "Accuracy against cost",
    "crag_by_k": "CRAG by its number of hints",
    "request_summary": "How many recommendations meet the conditions",
}
_FONT = "Liberation Sans, Arial, sans-serif"
_STYLE = {
    "font": _FONT,
    "view": {"stroke": None},
    "axis": {"labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": 400, "gridColor": "#eee"},
    "legend": {"labelFontSize": 11, "titleFontSize": 11, "labelLimit": 320, "symbolLimit": 0},
    "title": {"anchor": "start", "fontSize": 14, "subtitleColor": "#555", "offset": 12},
}


def draw(name: str, results: Results) -> dict[str, Any]:
    """The figure as a Vega-Lite specification."""
    from altair.utils.schemapi import debug_mode

    from crs_assets.reporting import audit_drawing, drawing, further_drawing

    with debug_mode(False):  # Checking each piece against the schema would take most of the time.
        chart, method = (vars(drawing) | vars(further_drawing) | vars(audit_drawing))[name](results)
    subtitle = [line for note in (method, *results.notes) for line in wrap(note, 105)]
    titled = chart.properties(title={"text": CHARTS[name], "subtitle": subtitle})
    return dict(titled.to_dict(validate=False), config=_STYLE)
