"""The page's two pieces of HTML. Whatever comes from people or from the data is escaped."""

import json
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from crs_assets.pipelines import Turn

TEMPLATES = Path(__file__).with_name("templates")


def cards(turn: Turn, message_index: int | None) -> str:
    """Render a turn's recommendations. They can be rated once the stored reply has an index."""
    return _templates().get_template("cards.html").render(turn=turn, index=message_index)


def timeline(turn: Turn) -> str:
    total = max((span.start + span.seconds for span in turn.timeline), default=1)
    return _templates().get_template("timeline.html").render(spans=turn.timeline, total=total)


@cache
def _templates() -> Environment:
    loader = FileSystemLoader(TEMPLATES)
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    templates.filters["readable"] = lambda value: json.dumps(value, indent=1, ensure_ascii=False)
    return templates
