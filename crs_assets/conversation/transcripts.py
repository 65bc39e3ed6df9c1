"""The HTML report's browser of simulated conversations."""

from pathlib import Path
from typing import Any

import polars as pl

from crs_assets.conversation.simulation import Starts
from crs_assets.evaluation.figures import distinct
from crs_assets.evaluation.topic import Widget
from crs_assets.study.components.assets import Items

_TEMPLATES = Path(__file__).with_name("templates")
_LONGEST_STEP = 300


def transcripts(simulated_turns: pl.DataFrame, starts: Starts, catalog: Items) -> Widget | None:
    """Make the browser. Its data gives the items by their positions in the catalogue."""
    if simulated_turns.is_empty():
        return None
    targets = {start.case_index: start.targets for start in starts}
    has_repeats = bool(simulated_turns["repeat"].max())

    def conversation(case: int, repeat: int | None, rows: pl.DataFrame) -> dict[str, Any]:
        said = rows["role", "round", "content", "items", "names_target", "steps"].rows()
        return {
            "case": case + (repeat or 0) / 100,  # The chooser takes one number.
            "name": f"{case}, repeat {repeat}" if has_repeats else str(case),
            "targets": catalog.positions(targets[case]),
            "succeeded": rows["is_success"].any(),
            "messages": [
                [*m[:3], catalog.positions(m[3] or ()), m[4], list(map(_shown, m[5] or ()))]
                for m in said
            ],
        }

    data = {
        f"simulation:{pipeline}": [
            conversation(case, repeat, rows)
            for (case, repeat), rows in turns.group_by("case_index", "repeat", maintain_order=True)
        ]
        for (pipeline,), turns in simulated_turns.group_by("pipeline", maintain_order=True)
    }
    values = {"pipelines": distinct(simulated_turns, "pipeline")}
    return Widget(_TEMPLATES / "transcripts.html", values, _TEMPLATES / "transcripts.js", data)


def _shown(step: dict[str, Any]) -> str:
    result = step["output"] or step["notes"] or f"{len(step['item_ids'])} items"
    name = f"{step['step']} ({step['used']})" if step["used"] else step["step"]
    return f"{name}: {result[:_LONGEST_STEP]}{'…' * (len(result) > _LONGEST_STEP)}"
