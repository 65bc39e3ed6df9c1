"""Systems of several steps, and helpers for writing one. They use only what your own class gets."""

from crs_assets.llm.prompts import numbered, transcript
from crs_assets.systems.linking import LEADING_NUMBER, RATING_SCALE, judged, link_titles
from crs_assets.systems.prompting import outcome_of, plain_lines, task_prompt
from crs_assets.systems.query_rewriting import QueryRewriting
from crs_assets.systems.sliding_window import SlidingWindow

__all__ = [
    "LEADING_NUMBER",
    "RATING_SCALE",
    "QueryRewriting",
    "SlidingWindow",
    "judged",
    "link_titles",
    "numbered",
    "outcome_of",
    "plain_lines",
    "task_prompt",
    "transcript",
]
